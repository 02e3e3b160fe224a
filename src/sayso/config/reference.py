"""Every key of `sayso.yaml` as a page of Markdown, from the JSON Schema."""

import json
from collections.abc import Iterator

from sayso.config.json_schema import Schema, json_schema

_INTRODUCTION = """\
# Every key of sayso.yaml

`sayso schema --markdown` prints this page from the code. [The config](config.md) explains the file
itself. `NAME` stands for a name that you choose.
"""


def reference() -> str:
    return "\n".join([_INTRODUCTION, *_tables("", json_schema())])


def _tables(place: str, schema: Schema) -> Iterator[str]:
    if "allOf" in schema:
        yield from _tables_by_kind(place, schema)
    elif "properties" in schema:
        yield from _section(place, place or "The top level", schema["properties"], schema)
    elif isinstance(inner := schema.get("additionalProperties"), dict):
        yield from _tables(f"{place}.NAME", inner)
    elif "items" in schema:
        yield from _tables(place, schema["items"])
    for choice in schema.get("anyOf", ()):
        yield from _tables(place, choice)


def _tables_by_kind(place: str, schema: Schema) -> Iterator[str]:
    """What most kinds share stands once. A kind's own table holds what it adds or changes."""
    kinds = {each["if"]["properties"]["kind"]["const"]: each["then"] for each in schema["allOf"]}
    keys = [kind["properties"] for kind in kinds.values()]
    everywhere = {key: [each.get(key) for each in keys] for key in keys[0]}
    shared = {key: max(each, key=each.count) for key, each in everywhere.items() if all(each)}
    yield from _section(place, place, shared | schema["properties"], next(iter(kinds.values())))
    for name, kind in kinds.items():
        own = {key: value for key, value in kind["properties"].items() if value != shared.get(key)}
        yield from _section(place, f"{place} of kind {name}", own, kind, known=shared)


def _section(
    place: str, heading: str, keys: Schema, schema: Schema, known: Schema | None = None
) -> Iterator[str]:
    rows = [
        f"| `{key}` | {_default(value, key in schema.get('required', ()))} | {_meaning(value)} |"
        for key, value in keys.items()
    ]
    yield "\n".join(
        [f"## {heading}\n", "| Key | Default | Meaning |", "| --- | --- | --- |", *rows, ""]
    )
    for key, value in keys.items():
        if key not in (known or {}):
            yield from _tables(f"{place}.{key}".lstrip("."), value)


def _default(schema: Schema, is_required: bool) -> str:
    if is_required:
        return "required"
    default = schema.get("default", {})
    if isinstance(default, dict):
        return ", ".join(f"`{name}`" for name in default)
    values = default if isinstance(default, list) else [default]
    return ", ".join(f"`{each if isinstance(each, str) else json.dumps(each)}`" for each in values)


def _meaning(schema: Schema) -> str:
    one = schema.get("items", schema)
    choices = next((each["enum"] for each in one.get("anyOf", [one]) if "enum" in each), ())
    among = f" Values: {', '.join(f'`{each}`' for each in choices)}." if choices else ""
    return f"{schema['description']}{among}".strip().replace("|", r"\|")
