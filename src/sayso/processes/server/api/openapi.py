"""What `/openapi.json` says of the answers that all routes share."""

from typing import Any

from fastapi import Request

from sayso.processes.server.api.schemas import RefusalBody

Responses = dict[int | str, dict[str, Any]]


def _header(description: str) -> dict[str, Any]:
    return {"description": description, "schema": {"type": "string"}}


def refusal(description: str, **headers: str) -> dict[str, Any]:
    """Describe a refusal. It is JSON, whatever the route returns otherwise."""
    as_json = {"schema": {"$ref": f"#/components/schemas/{RefusalBody.__name__}"}}
    return {
        "description": description,
        "content": {"application/json": as_json, "text/html": {}},
        "headers": {name.replace("_", "-"): _header(text) for name, text in headers.items()},
    }


def with_etag(status: int) -> Responses:
    """Describe the header of an answer that is one approval."""
    return {status: {"headers": {"ETag": _header("The quoted `message_hash`")}}}


REFUSALS: Responses = {
    400: refusal("It is malformed, or a value does not fit the config, the clock or the record"),
    401: refusal("No valid token was sent", WWW_Authenticate="Bearer"),
    403: refusal("This token may not do that"),
    404: refusal("There is no such record, or this token may not see it"),
    409: refusal("The record's state rules it out. `reason` says how"),
    413: refusal("Over a limit of size"),
    429: refusal("Over a rate limit", Retry_After="Seconds to wait"),
    "4XX": refusal("A refusal. Without a token, a browser gets it as a page"),
    "5XX": refusal("Sayso failed, or cannot reach its database"),
}
HASH_REFUSALS: Responses = {
    412: refusal("`If-Match` is not the hash of this message"),
    428: refusal("`If-Match` is missing"),
}


def methods_at(request: Request) -> list[str]:
    """Return all the described methods of the path at which a request found the wrong one."""
    template = getattr(request.scope.get("route"), "path", None)
    return sorted(map(str.upper, request.app.openapi()["paths"].get(template, ())))
