"""A refused request, in the one shape that the API, pages, chats and commands all show."""

from sayso.errors import SaysoError


class Refusal(SaysoError):
    """Nothing was changed or sent on the caller's behalf. `status` is the HTTP status."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        field: str | None = None,
        reason: str | None = None,
        required_action: str | None = None,
    ) -> None:
        super().__init__(f"{message} {required_action or ''}".strip())
        self.status = status
        self.code = code
        parts = {
            "code": code,
            "message": message,
            "field": field,
            "reason": reason,
            "required_action": required_action,
        }
        self.body = {key: value for key, value in parts.items() if value}

    @property
    def relayed(self) -> dict[str, str]:
        """The body with the status in it, for an agent that does not see the HTTP response."""
        return self.body | {"upstream_status": str(self.status)}


def malformed(field: str, reason: str, message: str, fix: str | None = None) -> Refusal:
    """A 400 refusal that names the field at fault."""
    return Refusal(
        400, "malformed_request", message, field=field, reason=reason, required_action=fix
    )


def forbidden(message: str, fix: str | None = None) -> Refusal:
    return Refusal(403, "forbidden", message, required_action=fix)


def not_found(what: str) -> Refusal:
    return Refusal(404, "not_found", f"There is no such {what}.")


def conflict(reason: str, message: str, fix: str | None = None) -> Refusal:
    return Refusal(409, "conflict", message, reason=reason, required_action=fix)
