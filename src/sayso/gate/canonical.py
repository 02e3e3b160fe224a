"""One unambiguous spelling for whatever is hashed or signed."""

import json

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical_json(value: object) -> str:
    return _ENCODER.encode(value)


def canonical_bytes(purpose: str, value: object) -> bytes:
    """The bytes to hash or sign.

    `purpose` names the format and its version, so that no digest can pass for another kind.
    """
    return f"{purpose}\n{canonical_json(value)}".encode("ascii")
