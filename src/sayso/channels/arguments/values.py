"""Reads and writes JSON so that a reviewer and the other system cannot see different values."""

import json
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn, Self, TypeAlias

from sayso.gate.draft import MAX_TEXT, check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.text import UNSTORABLE

MAX_DEPTH = 64
WHOLE = "$"  # The name of the arguments as a whole.

_PLAIN_KEY = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")
_LONGEST_NAME = 100  # In a refusal.


class Number(Decimal):
    """A JSON number that remembers how it was written."""

    written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number.written = written
        return number

    def __repr__(self) -> str:
        return self.written


Value: TypeAlias = "dict[str, Value] | list[Value] | str | Number | bool | None"
Path: TypeAlias = tuple[str | int, ...]


def parse(text: str, field: str = "message_text") -> Value:
    """Read JSON strictly, with exact numbers. Raises a Refusal that names `field`."""
    check_text(field, text, MAX_TEXT)
    try:
        value: Value = json.loads(
            text,
            object_pairs_hook=_each_once,
            parse_constant=_no_number,
            parse_int=Number,
            parse_float=Number,
        )
        if all(len(path) <= MAX_DEPTH for path, _ in walk(value)):
            return value
        raise RecursionError
    except RecursionError:
        cause = f"it is nested too deeply, past {MAX_DEPTH} levels"
    except InvalidOperation:
        cause = "a number's exponent is too large"
    except ValueError as error:
        cause = str(error)
    raise malformed(field, "invalid_json", f"The text is not valid JSON: {cause}.", "Correct it.")


def plain(text: str) -> Any:
    """Read JSON as Python's own values, for a library that writes it out again.

    Raises Refusal if that would change a value on its way.
    """
    for path, value in walk(parse(text)):
        if isinstance(value, Number) and not _survives(value):
            raise invalid(path, "this number cannot be passed on exactly", "Use fewer digits.")
        if any(isinstance(each, str) and not _is_unicode(each) for each in (*path[-1:], value)):
            raise invalid(path, "it holds half a surrogate pair", "Remove it.")
    return json.loads(text)


def dump(value: Value) -> str:
    """Write JSON on one line, with each number as it was written."""
    if isinstance(value, dict):
        members = (f"{dump(key)}: {dump(inner)}" for key, inner in value.items())
        return f"{{{', '.join(members)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(dump, value))}]"
    if isinstance(value, Number):
        return value.written
    text = json.dumps(value, ensure_ascii=False)
    return UNSTORABLE.sub(lambda half: json.dumps(half[0])[1:-1], text)


def members(value: Value) -> Iterable[tuple[str | int, Value]]:
    """List what an object or a list holds, by key or position. Nothing for any other value."""
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def walk(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Yield a value and all that is inside it, in the order of the text."""
    yield path, value
    for step, inner in members(value):
        yield from walk(inner, (*path, step))


def name_of(path: Iterable[str | int]) -> str:
    """Name a place, such as `items[0].sku`.

    Any unusual key is quoted in ASCII, so no two places have names that look the same.
    """
    steps = (
        f".{step}" if _PLAIN_KEY.fullmatch(str(step)) else f"[{json.dumps(step)}]" for step in path
    )
    return "".join(steps).removeprefix(".") or WHOLE


def invalid(path: Iterable[str | int], problem: str, fix: str = "Correct it.") -> Refusal:
    """The refusal of one argument."""
    name = name_of(path)[:_LONGEST_NAME]
    subject = "The arguments" if name == WHOLE else f"Argument {name}"
    return malformed("message_text", "invalid_arguments", f"{subject}: {problem}.", fix)


def _each_once(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    # The reviewer might read one value, and the other system the other.
    if len(unique := dict(pairs)) < len(pairs):
        raise ValueError("an object has the same key twice")
    return unique


def _no_number(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def _survives(number: Number) -> bool:
    try:
        return Decimal(repr(json.loads(number.written))) == number
    except ValueError:  # Python reads no integer of thousands of digits.
        return False


def _is_unicode(text: str) -> bool:
    return not UNSTORABLE.search(text.replace("\0", ""))
