"""The API's requests as plain data, and the two ways they fail. The MCP tools use them too."""

import json
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sayso.errors import SaysoError
from sayso.gate.refusal import Refusal, malformed, not_found
from sayso.gate.status import Until

MAX_WAIT_SECONDS = 300
MAX_FILE_BYTES = 18_000_000


class Refused(SaysoError):
    """Sayso said no, and changed nothing. `refusal` is its object, `status` the HTTP status."""

    def __init__(self, status: int, refusal: Mapping[str, str]) -> None:
        super().__init__(status, refusal)
        self.status = status
        self.refusal = dict(refusal)

    def __str__(self) -> str:
        return f"{self.refusal['message']} {self.refusal.get('required_action', '')}".strip()


class Unavailable(SaysoError):
    """Sayso gave no usable answer. To repeat a draft safely, pass `idempotency_key` with it."""

    def __init__(
        self, cause: str, may_have_happened: bool, idempotency_key: str | None = None
    ) -> None:
        super().__init__(cause, may_have_happened, idempotency_key)
        self._cause = cause
        self.may_have_happened = may_have_happened
        self.idempotency_key = idempotency_key

    def __str__(self) -> str:
        if not self.may_have_happened:
            advice = "Nothing was changed. Check the address, and that Sayso is running."
        elif key := self.idempotency_key:
            advice = f"The draft may exist. Repeat it with the idempotency key {key}."
        else:
            advice = "The request may have been carried out. It is safe to repeat."
        return f"{self._cause} {advice}"


@dataclass(frozen=True)
class Call:
    """One request to the API."""

    method: str
    path: str
    params: Mapping[str, str | float] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes | None = None
    waits: float = 0  # How long the server may hold it on purpose.


def accounts() -> Call:
    """Return the call that lists the caller's accounts."""
    return Call("GET", "/accounts")


def upload(filename: str, content: bytes) -> Call:
    """Return the call that uploads a file."""
    if len(content) > MAX_FILE_BYTES:
        problem = f"A file may hold {MAX_FILE_BYTES:,} bytes at most."
        raise _refused(Refusal(413, "too_large", problem, required_action="Send a smaller one."))
    name = filename.encode(errors="replace").decode()  # A name on disk need not be UTF-8.
    return Call("POST", "/files", {"filename": name}, content=content)


def propose(
    draft: Mapping[str, Any], shortcuts: Mapping[str, str | Sequence[str] | None], key: str | None
) -> Call:
    """Return the call that proposes a draft. `shortcuts`, such as `cc`, go into `details`."""
    key = key or secrets.token_hex(16)
    if not re.fullmatch(r"[!-~]([ -~]{0,253}[!-~])?", key):
        problem, fix = "This is no usable key.", "Use up to 255 printable ASCII characters."
        raise _refused(malformed("idempotency_key", "invalid_value", problem, fix))
    details = dict(draft.get("details") or {})
    for name, value in shortcuts.items():
        if value and name in details:
            problem, fix = f"{name} is also in details.", "Give it once."
            raise _refused(malformed(name, "given_twice", problem, fix))
        if value:
            details[name] = value if isinstance(value, str) else list(value)
    body = {name: value for name, value in draft.items() if value is not None}
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    return Call("POST", "/approvals", {}, headers, json.dumps(body | {"details": details}).encode())


def newest(approval_id: str, wait: float = 0, until: Until = "decided") -> Call:
    """Return the call that gets a draft's newest version, waiting up to `wait` seconds."""
    params: dict[str, str | float] = {"timeout": wait, "until": until}
    return Call("GET", f"{_path_of(approval_id)}/wait", params, waits=wait)


def cancel(approval_id: str) -> Call:
    """Return the call that takes a draft back."""
    return Call("POST", f"{_path_of(approval_id)}/cancel")


def edit(approval_id: str, seen_hash: str, change: str | Mapping[str, str]) -> Call:
    """Return the call that replaces a draft's text, or some of its fields."""
    body = {"message_text": change} if isinstance(change, str) else {"fields": dict(change)}
    headers = {"Content-Type": "application/json", "If-Match": f'"{seen_hash}"'}
    return Call("POST", f"{_path_of(approval_id)}/edit", {}, headers, json.dumps(body).encode())


def renew(approval_id: str) -> Call:
    """Return the call that makes a new card of an expired draft."""
    return Call("POST", f"{_path_of(approval_id)}/renew")


def refund(inbound_id: str, amount: str | None, items: Mapping[str, int]) -> Call:
    """Return the call that makes the card of a refund for a mail's order."""
    body = json.dumps({"amount": amount, "items": dict(items)}).encode()
    path = f"/inbound/{_checked(inbound_id, 'mail')}/refund"
    return Call("POST", path, {}, {"Content-Type": "application/json"}, body)


def _path_of(approval_id: str) -> str:
    return f"/approvals/{_checked(approval_id, 'approval')}"


def _checked(given_id: str, what: str) -> str:
    # With a slash or a dot in it, an id could name another route.
    if not re.fullmatch(r"\w{1,100}", given_id, re.ASCII):
        raise _refused(not_found(what))
    return given_id


def _refused(refusal: Refusal) -> Refused:
    return Refused(refusal.status, refusal.body)
