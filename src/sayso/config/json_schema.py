"""The JSON Schema of `sayso.yaml`, for editors.

It accepts whatever the loader accepts. Rules that take code, such as that a desk's mailbox exists,
are the loader's alone.
"""

import re
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

from sayso import plugins
from sayso.config.accounts import AccountSettings
from sayso.config.descriptions import description_of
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


def json_schema() -> Schema:
    """With every kind of mailbox, account and record source that is installed."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "sayso.yaml",
        **_as_typed(_declared(Config), variables=False),
    }


def _declared(section: type[BaseModel]) -> Schema:
    schema = section.model_json_schema(schema_generator=_Generator)
    inlined: Schema = _without_references(schema, schema.pop("$defs", {}))
    return inlined


def _without_references(part: Any, definitions: Schema) -> Any:
    """Draft 7, which every editor knows, ignores a description that stands beside a reference."""
    if isinstance(part, list):
        return [_without_references(each, definitions) for each in part]
    if not isinstance(part, dict):
        return part
    whole = definitions[part["$ref"].rpartition("/")[2]] | part if "$ref" in part else part
    return {k: _without_references(v, definitions) for k, v in whole.items() if k != "$ref"}


class _Generator(GenerateJsonSchema):
    def model_schema(self, schema: ModelSchema) -> Schema:
        section = schema["cls"]
        if section in _KINDS_OF:
            return _any_kind(_KINDS_OF[section], description_of(section, "kind"))
        found = super().model_schema(schema)
        found.pop("description", None)  # A class's docstring is for programmers.
        for key, value in found["properties"].items():
            value["description"] = description_of(section, key)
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
    """Widens a declared type to what may be typed for it. `variables`: if `${NAME}` may be."""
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
    """Of names that the user chooses."""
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
    """A key with no value counts as left out."""
    schema = {k: v for k, v in schema.items() if k != "default" or v not in (None, "", [], {})}
    if "anyOf" in schema:
        return schema | {"anyOf": [*schema["anyOf"], {"type": "null"}]}
    if "type" not in schema:
        return schema
    types = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    return schema | {"type": list(dict.fromkeys([*types, "null"]))}


def _for_any_script(pattern: str) -> str:
    r"""Editors run JavaScript, whose `\w` does not match the ü of Müller."""

    def widened(match: re.Match[str]) -> str:
        letters = match[0] if match[0].startswith("[") else f"[{match[0]}]"
        return letters.replace(r"\w", rf"\w{_BEYOND_ASCII}")

    return re.sub(r"\[[^\]]*\]|\\w", widened, pattern)
