"""Turns another system's answer into an approval's `result`: bounded, and without credentials."""

import json
import math
import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from urllib.parse import unquote

from pydantic import JsonValue

from sayso.text import storable

MAX_RESULT = 64_000  # Characters.
MAX_DEPTH = 32
HIDDEN = "[redacted]"
CUT = " [cut: the answer was longer]"

_SHORTEST_SECRET = 4
_SHORTEST_PART = 8  # A shorter part of a secret would be found in ordinary words.
_NOT_FOR_PAGING = "".join(
    f"(?<!{word})(?<!{word}[-_])" for word in ("page", "next", "continuation", "pagination")
)
_CREDENTIAL = (
    rf"(?:{_NOT_FOR_PAGING}token|secret|passw(?:or)?d|passphrase|authori[sz]ation|cookie"
    r"|\bauth|jwt|credentials?|(?:api|access|private|secret|signing|consumer)[-_ ]?key)"
)
_CREDENTIAL_KEY = re.compile(rf"{_CREDENTIAL}(?P<plural>s)?$", re.IGNORECASE)
_CREDENTIAL_IN_TEXT = re.compile(
    rf"""
    # "password": "x", also where the quotes are escaped
    (?P<lead> {_CREDENTIAL} \\?["']? [ ]? [:=] \s{{0,9}} (?P<quote>\\?["']) )
        (?: (?!(?P=quote)) (?:\\.|.) )+
    # token=x, Authorization: Bearer x, or a long word after "token:" or "Bearer"
    | (?P<lead_bare>
        {_CREDENTIAL} (?: = | :[ ]? (?=\S{{8}}|bearer[ ]|basic[ ]) ) (?:bearer[ ]|basic[ ])?
        | \bbearer[ ] (?=[\w.~+/-]{{16}})
    ) [^\s"'&<>,;\\]+
    # The login in a URL, and a token of Sayso's own
    | (?<=://) [^\s/:@]{{0,100}} : [^\s/@]{{1,200}} (?=@)
    | sayso_[0-9a-f]{{16}}_[0-9a-f]{{48}}
    """,
    re.IGNORECASE | re.VERBOSE,
)


def result_of_text(text: str, secrets: Iterable[str]) -> JsonValue:
    """Keep an answer as JSON if it is JSON, and else as text. An empty one is None."""
    answer: JsonValue = text if text.strip() else None
    with suppress(ValueError, RecursionError):
        answer = json.loads(text)
    return result_of(answer, secrets)


def result_of(answer: JsonValue, secrets: Iterable[str]) -> JsonValue:
    """Remove the account's `secrets` and all else that looks like a credential.

    A secret is given as configured, such as "Bearer x" or a whole URL. An answer that is too long
    becomes a text, which says that it was cut.
    """
    parts = sorted({part for each in secrets for part in _parts(each)}, key=len, reverse=True)
    known = re.compile("|".join(map(_in_any_spelling, parts)) or "(?!)")
    result = _without(answer, known, MAX_DEPTH)
    # Cut last, or most of a secret could be left.
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return result if len(text) <= MAX_RESULT else text[: MAX_RESULT - len(CUT)] + CUT


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Remove whole secrets alone, from a text whose other words must stay as they are."""
    tokens = {each.rpartition(" ")[2] for each in secrets}
    for token in sorted(tokens, key=len, reverse=True):
        if len(token) >= _SHORTEST_PART:
            text = text.replace(token, HIDDEN)
    return text


def _without(value: JsonValue, known: re.Pattern[str], depth: int) -> JsonValue:
    if isinstance(value, dict | list) and not depth:
        return CUT.strip()
    if isinstance(value, dict):
        return {
            _text_without(key, known): HIDDEN
            if _is_a_credential(key, inner)
            else _without(inner, known, depth - 1)
            for key, inner in value.items()
        }
    if isinstance(value, list):
        return [_without(inner, known, depth - 1) for inner in value]
    if isinstance(value, str):
        return _text_without(value, known)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # JSON has no such number.
    return HIDDEN if known.fullmatch(str(value)) else value


def _is_a_credential(key: str, value: JsonValue) -> bool:
    named = _CREDENTIAL_KEY.search(key)
    if named is None or not value or value is True:
        return False
    return not (named["plural"] and isinstance(value, int))  # As in "max_tokens": 100.


def _text_without(text: str, known: re.Pattern[str]) -> str:
    def hide(match: re.Match[str]) -> str:
        return (match["lead"] or match["lead_bare"] or "") + HIDDEN

    return storable(_CREDENTIAL_IN_TEXT.sub(hide, known.sub(HIDDEN, text)))


def _parts(secret: str) -> Iterator[str]:
    """Yield a secret, and each part of it that an answer might repeat alone."""
    scheme, _, token = secret.rpartition(" ")
    wholes = [secret, token]
    if scheme.lower() == "basic":
        with suppress(ValueError):
            login = b64decode(token).decode()
            wholes += [login, login.partition(":")[2]]
    yield from (each for each in wholes if len(each) >= _SHORTEST_SECRET)
    for whole in wholes:
        for part in re.split(r"[\s/?&=;,:@]", re.sub(r"^https?://[^/?@]*(?![^/?])", "", whole)):
            if len(part) >= _SHORTEST_PART:
                yield from (part, unquote(part))


def _in_any_spelling(secret: str) -> str:
    """Return a pattern for a secret, whose characters may be escaped for JSON, a URL or HTML."""

    def spellings(char: str) -> str:
        code, in_json = ord(char), re.escape(json.dumps(char)[1:-1])
        in_url = "".join(f"%{byte:02x}" for byte in char.encode(errors="replace"))
        escapes = rf"\\{{1,2}}u{code:04x}|{in_url}|&#{code};|&#x{code:x};"
        own = {"/": r"|\\{1,3}/", " ": r"|\+", "&": "|&amp;"}.get(char, "")
        return f"(?:(?i:{escapes}){own}|{in_json}|{re.escape(char)})"

    return "".join(map(spellings, secret))
