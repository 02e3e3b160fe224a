"""Turns pydantic's first complaint about a request into a refusal that names the field."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from sayso.gate.refusal import Refusal, malformed

Arguments = TypeVar("Arguments", bound=BaseModel)


def refusal_of(kind: str, place: Sequence[str | int], complaint: str) -> Refusal:
    """The refusal for one of pydantic's errors, given its type, location and message."""
    # Encoded and cut, since an unknown key is the caller's own text.
    field = ".".join(map(str, place)).encode(errors="replace").decode()[:100]
    if kind == "json_invalid" or not field:
        fix = "Send a JSON object, with Content-Type: application/json."
        return malformed("body", "invalid_json", "The body is not a JSON object.", fix)
    if kind == "missing":
        return malformed(field, "required_field_missing", f"{field} is missing.", f"Send {field}.")
    if kind == "extra_forbidden":
        return malformed(field, "unknown_field", f"There is no field {field}.", "Leave it out.")
    return malformed(field, "invalid_value", f"{field}: {complaint}.", f"Correct {field}.")


def validated(shape: type[Arguments], arguments: Mapping[str, Any]) -> Arguments:
    """Check a tool's arguments, or refuse them. A null, which models often write, is left out."""
    try:
        return shape.model_validate({k: v for k, v in arguments.items() if v is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise refusal_of(first["type"], first["loc"], first["msg"]) from None
