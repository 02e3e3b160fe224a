"""Arguments as labelled fields, and back again from what a reviewer typed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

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
from sayso.text import letters_and_digits, one_line, storable, visible

MAX_FIELDS = 200
MAX_LEFT_OUT = 50

_LONGEST_NAME = 200
_LONGEST_TITLE = 60
_LONGEST_LINE = 80
_LOST_IN_A_FORM = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
_KIND_OF_TYPE: dict[str, Any] = {
    "string": "text",
    "number": "number",
    "integer": "number",
    "boolean": "boolean",
}


def fields_of(text: str, schema: Schema | None = None) -> tuple[FormField, ...]:
    """Return a field for each value, in the order of the text, then for each that is left out."""
    try:
        value = parse(text)
    except Refusal:  # A stored draft must still be shown.
        return (FormField(WHOLE, "Arguments", text, "json", is_editable=False),)
    return tuple(_fields(value, schema or {}).values())


def with_values(text: str, values: Mapping[str, str], schema: Schema | None = None) -> str:
    """Return the arguments with what a reviewer typed, by field name. Raises Refusal.

    A value keeps its type. The caller validates the result, as it does a new draft.
    """
    if not (changed := changed_values(fields_of(text, schema), values)):
        return text
    whole = parse(text)
    fields = _fields(whole, schema or {})
    typed = {
        path: _read(field, changed[field.name])
        for path, field in fields.items()
        if field.name in changed
    }
    edited = _replaced(whole, typed)
    if isinstance(edited, dict):
        edited |= {str(path[0]): each for path, each in typed.items() if fields[path].is_left_out}
    return dump(edited)


def _fields(value: Value, schema: Schema) -> dict[Path, FormField]:
    fields = {path: _field(path, inner, schema) for path, inner in _places(value)}
    if isinstance(value, dict):
        lacking = (key for key in _keys_of(schema) if key not in value)
        fields |= {(key,): _left_out(key, schema) for key in islice(lacking, MAX_LEFT_OUT)}
    return fields


def _keys_of(schema: Schema) -> Iterator[str]:
    for part in described(schema, [schema]):
        if isinstance(properties := part.get("properties"), Mapping):
            yield from (key for key in properties if len(key) <= _LONGEST_NAME)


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
    places = _said_of(path, schema)
    field = FormField(name_of(path), _label(path, places), dump(value), "json")
    if value is None and _types(places) == {"string"}:  # So that it is typed without quotes.
        return replace(field, kind="text")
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


def _left_out(key: str, schema: Schema) -> FormField:
    """Return an empty field, of the kind that the schema asks for."""
    places = _said_of((key,), schema)
    label = f"{_label((key,), places)}, not given"
    field = FormField(name_of((key,)), label, "", "json", is_left_out=True)
    if choices := _choices(places):
        return replace(field, kind="choice", choices=choices)
    kinds = {_KIND_OF_TYPE.get(each, "json") for each in _types(places)}
    return replace(field, kind=kinds.pop()) if len(kinds) == 1 else field


def _said_of(path: Path, schema: Schema) -> list[Schema]:
    """List the parts of the schema that describe one value."""
    places = [schema]
    for step in path:
        places = inside(schema, places, step)
    return described(schema, places)


def _types(places: list[Schema]) -> set[str]:
    """Return the types that a value may have, apart from null."""
    named = (each.get("type") for each in places)
    listed = (each if isinstance(each, list) else [each] for each in named)
    return {each for among in listed for each in among if isinstance(each, str)} - {"null"}


def _label(path: Path, places: list[Schema]) -> str:
    """Begin with the real key, since a title is only what the schema's author says of it."""
    if not path:
        return "Arguments"
    name, key = name_of(path), str(path[-1])
    titles = (each["title"] for each in places if isinstance(each.get("title"), str))
    title = one_line(storable(next(titles, "")[:_LONGEST_TITLE]))
    if letters_and_digits(title) in ("", letters_and_digits(key)):
        title = "" if key.isascii() else one_line(storable(key))  # Its name has it in escapes.
    return f"{name} ({visible(title)})" if title else name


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
