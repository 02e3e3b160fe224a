"""Removes credentials from whatever goes to a model or into a stored conversation."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

MARKER = "[hidden: see Credentials in Sayso, at /credentials]"
SECRET_KEYS = frozenset(("secret", "enrollment_token", "handoff_token", "csrf_token"))

_SHORTEST_SECRET = 8  # A shorter value would be found in ordinary words.
_OUR_TOKEN = r"sayso_[0-9a-f]{16}_[0-9a-f]{48}"
_IN_A_QUERY = rf"[?&#](?:{'|'.join(sorted(SECRET_KEYS))})="
_LINK = re.compile(r"(?:https?|tg|slack)://[^\s\"'<>]+", re.IGNORECASE)


def redact(value: Any) -> Any:
    """Return a copy of a JSON value with its secrets replaced by a marker.

    That covers the values of secret keys at any depth, the same values anywhere else, links that
    hold one, and Sayso's own tokens.
    """
    secrets = {
        spelling for secret in _secrets(value) for spelling in (secret, quote(secret, safe=""))
    }
    known = "|".join([*map(re.escape, sorted(secrets, key=len, reverse=True)), _OUR_TOKEN])
    return _without(value, re.compile(known), re.compile(f"{known}|{_IN_A_QUERY}", re.IGNORECASE))


def _secrets(value: Any, *, is_secret: bool = False) -> Iterator[str]:
    """Yield the values under secret keys."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _secrets(inner, is_secret=is_secret or key in SECRET_KEYS)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _secrets(inner, is_secret=is_secret)
    elif is_secret and len(str(value)) >= _SHORTEST_SECRET:
        yield str(value)


def _without(value: Any, secret: re.Pattern[str], in_a_link: re.Pattern[str]) -> Any:
    if isinstance(value, dict):
        return {
            key: MARKER if key in SECRET_KEYS else _without(inner, secret, in_a_link)
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without(inner, secret, in_a_link) for inner in value]
    if not isinstance(value, str):
        return value
    text = _LINK.sub(lambda link: MARKER if in_a_link.search(link[0]) else link[0], value)
    return secret.sub(MARKER, text)
