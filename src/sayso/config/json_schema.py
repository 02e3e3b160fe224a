"""Describes `sayso.yaml`: as a JSON Schema for editors, and as a page of Markdown.

The schema accepts whatever the loader accepts. Rules that take code, such as that a desk's mailbox
exists, are the loader's alone.
"""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from sayso import plugins
from sayso.config.accounts import AccountSettings
from sayso.config.records import RecordSettings
from sayso.config.schema import Config
from sayso.config.section import VARIABLE
from sayso.config.sources import MailboxSettings

Schema = dict[str, Any]

_KINDS_OF: dict[type, str] = {
    MailboxSettings: plugins.MAILBOXES,
    AccountSettings: plugins.CHANNELS,
    RecordSettings: plugins.RECORDS,
}

# The loader reads every scalar as text, where an editor sees `0123` as a number and `no` as text.
_SCALAR = ["string", "number", "boolean"]
_AS_TEXT = {
    "integer": r"^\s*[-+]?[0-9_]+(\.0*)?\s*$",
    "number": r"^\s*[-+]?[0-9_.]+([eE][-+]?[0-9]+)?\s*$",
    "boolean": r"^([01yYnNtTfF]|[yY][eE][sS]|[nN][oO]|[oO]([nN]|[fF]{2})"
    r"|[tT][rR][uU][eE]|[fF][aA][lL][sS][eE])$",
}
_BEYOND_ASCII = r"\u00aa-\uffff"

_INTRODUCTION = """\
# Every key of sayso.yaml

`sayso schema --markdown` prints this page from the code. [The config](config.md) explains the file
itself. `NAME` stands for a name that you choose.
"""


def json_schema() -> Schema:
    """The JSON Schema, with every installed kind of mailbox, account and record source."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sayso.yaml",
        **_as_typed(_declared(Config), variables=False),
    }


def markdown_reference() -> str:
    """Every key as Markdown tables: the text of `docs/config-keys.md`."""
    return "\n".join([_INTRODUCTION, *_tables("", json_schema())])


def _description_of(section: type[BaseModel], key: str) -> str:
    """A key's help: the docstring under it, in its class or in one that it inherits from."""
    found = (_docstrings(each.__module__).get((each.__name__, key)) for each in section.__mro__)
    return section.model_fields[key].description or next(filter(None, found), "")


# pydantic's `use_attribute_docstrings` collects these at import, which makes `sayso.config` a sixth
# slower to import in every process. It also drops the help of a key that a kind declares again.
@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    try:
        tree = ast.parse(inspect.getsource(import_module(module)))
    except (OSError, TypeError):  # It is built in, or was installed without its source.
        return {}
    found = {}
    for section in (node for node in tree.body if isinstance(node, ast.ClassDef)):
        for pair in pairwise(section.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[section.name, key] = " ".join(text.split())
    return found


def _declared(section: type[BaseModel]) -> Schema:
    """pydantic's own schema of a section, with references written out."""
    schema = section.model_json_schema(schema_generator=_Generator)
    inlined: Schema = _without_references(schema, schema.pop("$defs", {}))
    return inlined


def _without_references(part: Any, definitions: Schema) -> Any:
    """Write each `$ref` out, since draft 7 ignores a description that stands beside one."""
    if isinstance(part, list):
        return [_without_references(each, definitions) for each in part]
    if not isinstance(part, dict):
        return part
    whole = definitions[part["$ref"].rpartition("/")[2]] | part if "$ref" in part else part
    return {k: _without_references(v, definitions) for k, v in whole.items() if k != "$ref"}


class _Generator(GenerateJsonSchema):
    """Adds each key's help, and expands a section that has a `kind` into all its kinds."""

    def model_schema(self, schema: ModelSchema) -> Schema:
        section = schema["cls"]
        if section in _KINDS_OF:
            return _any_kind(_KINDS_OF[section], _description_of(section, "kind"))
        found = super().model_schema(schema)
        found.pop("description", None)  # A class's docstring is for programmers.
        for key, value in found["properties"].items():
            value["description"] = _description_of(section, key)
        return found


def _any_kind(group: str, description: str) -> Schema:
    kinds = sorted(plugins.kinds(group))
    return {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"description": description, "enum": kinds}},
        "allOf": [
            {
                "if": {"required": ["kind"], "properties": {"kind": {"const": kind}}},
                "then": _declared(plugins.load(group, kind).Settings),
            }
            for kind in kinds
        ],
    }


def _as_typed(declared: Schema, *, variables: bool) -> Schema:
    """Widen a declared type to all that may be typed for it, and `${NAME}` if `variables`."""
    schema = {k: v for k, v in declared.items() if k not in ("title", "format", "writeOnly")}
    if "allOf" in schema:
        kinds = [each | {"then": _section(each["then"])} for each in schema["allOf"]]
        return schema | {"allOf": kinds}
    if "anyOf" in schema:
        choices = [each for each in schema.pop("anyOf") if each.get("type") != "null"]
        if len(choices) == 1:
            return _as_typed(choices[0] | schema, variables=variables)
        return schema | {"anyOf": [_as_typed(each, variables=variables) for each in choices]}
    if "properties" in schema:
        return _section(schema)
    if schema.get("type") == "object":
        return _mapping(schema)
    if schema.get("type") == "array":
        return schema | {"items": _as_typed(schema.get("items", {}), variables=variables)}
    return _scalar(schema, variables=variables)


def _section(declared: Schema) -> Schema:
    schema = {k: v for k, v in declared.items() if k != "title"}
    if "default" in schema and schema.pop("default"):  # It fills in the keys that are left out.
        schema.pop("required", None)
    required = schema.get("required", ())
    keys = {key: _as_typed(value, variables=True) for key, value in schema["properties"].items()}
    schema["properties"] = {k: v if k in required else _or_empty(v) for k, v in keys.items()}
    return schema if required else _or_empty(schema)


def _mapping(schema: Schema) -> Schema:
    """Widen a mapping whose keys the user chooses."""
    values = schema.get("additionalProperties")
    for pattern, matching in schema.pop("patternProperties", {}).items():
        schema["propertyNames"], values = {"pattern": _for_any_script(pattern)}, matching
    if isinstance(values, dict):
        schema["additionalProperties"] = _as_typed(values, variables=False)
    return schema


def _scalar(schema: Schema, *, variables: bool) -> Schema:
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "enum" in schema:
        if not variables:
            return schema
        choices = {k: schema.pop(k) for k in ("type", "enum") if k in schema}
        return schema | {"anyOf": [choices, {"type": "string", "pattern": VARIABLE.pattern}]}
    match schema.get("type"):
        case "string":
            schema["type"] = _SCALAR
            if variables:  # Its value may be of any length.
                schema.pop("minLength", None)
        case "boolean":
            schema |= {"type": ["boolean", "integer", "string"], "minimum": 0, "maximum": 1}
            schema["pattern"] = _AS_TEXT["boolean"]
        case "integer" | "number" as kind:
            schema |= {"type": [kind, "string"], "pattern": _AS_TEXT[kind]}
    if "pattern" in schema:
        pattern = _for_any_script(schema["pattern"])
        schema["pattern"] = f"{pattern}|{VARIABLE.pattern}" if variables else pattern
    return schema


def _or_empty(schema: Schema) -> Schema:
    """Also allow null, since a key with no value counts as left out."""
    schema = {k: v for k, v in schema.items() if k != "default" or v not in (None, "", [], {})}
    if "anyOf" in schema:
        return schema | {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if "type" not in schema:
        return schema
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    return schema | {"type": list(dict.fromkeys([*types, "null"]))}


def _for_any_script(pattern: str) -> str:
    """Widen a pattern's word characters, which in an editor's JavaScript are only ASCII."""

    def widened(match: re.Match[str]) -> str:
        letters = match[0] if match[0].startswith("[") else f"[{match[0]}]"
        return letters.replace(r"\w", rf"\w{_BEYOND_ASCII}")

    return re.sub(r"\[[^\]]*\]|\\w", widened, pattern)


def _tables(place: str, schema: Schema) -> Iterator[str]:
    if "allOf" in schema:
        yield from _tables_by_kind(place, schema)
    elif schema.get("properties"):
        yield from _key_table(place, place or "The top level", schema["properties"], schema)
    elif isinstance(inner := schema.get("additionalProperties"), dict):
        yield from _tables(f"{place}.NAME", inner)
    elif "items" in schema:
        yield from _tables(place, schema["items"])
    for choice in schema.get("anyOf", ()):
        yield from _tables(place, choice)


def _tables_by_kind(place: str, schema: Schema) -> Iterator[str]:
    """One table of the keys that the kinds share, then one for what each adds or changes."""
    kinds = {each["if"]["properties"]["kind"]["const"]: each["then"] for each in schema["allOf"]}
    keys = [kind["properties"] for kind in kinds.values()]
    everywhere = {key: [each.get(key) for each in keys] for key in keys[0]}
    shared = {key: max(each, key=each.count) for key, each in everywhere.items() if all(each)}
    yield from _key_table(place, place, shared | schema["properties"], next(iter(kinds.values())))
    for name, kind in kinds.items():
        own = {key: value for key, value in kind["properties"].items() if value != shared.get(key)}
        yield from _key_table(place, f"{place} of kind {name}", own, kind, known=shared)


def _key_table(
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
