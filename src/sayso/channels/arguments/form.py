"""Arguments as labelled fields, and back again from what a reviewer typed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from sayso.channels.arguments.schemas import Schema, described, inside
from sayso.channels.arguments.values import (
    MAX_DEPTH,
    WHOLE,
    Number,
    Path,
    Value,
    dump,
    members,
    name_of,
    parse,
)
from sayso.channels.channel import FormField, changed_values
from sayso.gate.refusal import Refusal, malformed
from sayso.text import one_line, storable, unaccented, visible

MAX_FIELDS = 200

_LONGEST_NAME = 200
_LONGEST_TITLE = 60
_LONGEST_LINE = 80
_LOST_IN_A_FORM = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def fields_of(text: str, schema: Schema | None = None) -> tuple[FormField, ...]:
    """Show all of the arguments as fields, one for each value, in the order of the text."""
    try:
        value = parse(text)
    except Refusal:  # A stored draft must still be shown.
        return (FormField(WHOLE, "Arguments", text, "json", is_editable=False),)
    return tuple(_field(path, inner, schema or {}) for path, inner in _places(value))


def with_values(text: str, values: Mapping[str, str], schema: Schema | None = None) -> str:
    """Return the arguments with what a reviewer typed, by field name. Raises Refusal.

    A value keeps its type. The caller validates the result, as it does a new draft.
    """
    fields = fields_of(text, schema)
    if not (changed := changed_values(fields, values)):
        return text
    whole = parse(text)
    typed = {
        path: _read(field, changed[field.name])
        for field, (path, _) in zip(fields, _places(whole), strict=True)
        if field.name in changed
    }
    return dump(_replaced(whole, typed))


def _places(value: Value) -> list[tuple[Path, Value]]:
    """Split arguments into single values or, if those are too many, into fewer and larger parts."""
    for depth in (MAX_DEPTH, 1):
        places = list(islice(_split(value, depth), MAX_FIELDS + 1))
        if len(places) <= MAX_FIELDS and all(len(name_of(at)) <= _LONGEST_NAME for at, _ in places):
            return places
    return [((), value)]


def _split(value: Value, depth: int, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    if value and isinstance(value, dict | list) and len(path) < depth:
        for step, inner in members(value):
            yield from _split(inner, depth, (*path, step))
    else:
        yield path, value


def _field(path: Path, value: Value, schema: Schema) -> FormField:
    places = [schema]
    for step in path:
        places = inside(schema, places, step)
    places = described(schema, places)
    field = FormField(name_of(path), _label(path, places), dump(value), "json")
    if isinstance(value, bool):
        return replace(field, kind="boolean")
    if isinstance(value, Number):
        return replace(field, kind="number")
    if not isinstance(value, str):
        return field
    if _LOST_IN_A_FORM.search(value):
        return replace(field, label=f"{field.label}, in JSON's spelling")
    field = replace(field, label=field.label + _remark_on(value), value=value)
    if value in (choices := _choices(places)):
        return replace(field, kind="choice", choices=choices)
    is_long = "\n" in value or len(value) > _LONGEST_LINE
    return replace(field, kind="long_text" if is_long else "text")


def _label(path: Path, places: list[Schema]) -> str:
    """Begin with the real key, since a title is only what the schema's author says of it."""
    if not path:
        return "Arguments"
    name, key = name_of(path), str(path[-1])
    titles = (each["title"] for each in places if isinstance(each.get("title"), str))
    title = one_line(storable(next(titles, "")[:_LONGEST_TITLE]))
    if _letters(title) in ("", _letters(key)):
        title = "" if key.isascii() else one_line(storable(key))  # Its name has it in escapes.
    return f"{name} ({visible(title)})" if title else name


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unaccented(text)))


def _remark_on(text: str) -> str:
    """Say what a reader could not tell from the text alone."""
    if not text:
        return ", empty"
    if text != text.strip():
        is_a_file = text == f"{text.strip()}\n"
        return ", text with a final line break" if is_a_file else ", text with space around it"
    with suppress(Refusal):
        parse(text)
        return ", as text"
    return ""


def _choices(places: list[Schema]) -> tuple[str, ...]:
    listed = (each["enum"] for each in places if isinstance(each.get("enum"), list))
    texts = (each for among in listed for each in among if isinstance(each, str))
    return tuple(dict.fromkeys(each for each in texts if not _LOST_IN_A_FORM.search(each)))


def _read(field: FormField, typed: str) -> Value:
    if field.kind == "json":
        return parse(typed, field.name)
    if field.kind == "boolean":
        if (answer := _BOOLEANS.get(typed.strip().lower())) is not None:
            return answer
        fix = "Write true or false."
    elif field.kind == "number":
        with suppress(Refusal):
            if isinstance(number := parse(typed.strip()), Number):
                return number
        fix = "Write a number such as 1250 or 12.50, with no comma and no unit."
    else:
        return typed
    raise malformed(field.name, "invalid_value", f"{field.name} cannot take this value.", fix)


def _replaced(value: Value, typed: Mapping[Path, Value], path: Path = ()) -> Value:
    if path in typed:
        return typed[path]
    if isinstance(value, dict):
        return {key: _replaced(inner, typed, (*path, key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [_replaced(inner, typed, (*path, n)) for n, inner in enumerate(value)]
    return value
