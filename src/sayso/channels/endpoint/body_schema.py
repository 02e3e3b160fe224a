"""Reads a JSON schema that is written in `sayso.yaml`, where every value arrives as text."""

import json
from contextlib import suppress
from typing import Any

from sayso.channels import arguments
from sayso.config.section import did_you_mean

_SCHEMAS_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
)
_NUMBERS_AND_FLAGS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains"),
    *("minProperties", "maxProperties", "uniqueItems", "deprecated", "readOnly", "writeOnly"),
)
_VALUES = ("enum", "const", "default", "examples", "example")
_TEXTS = (
    *("type", "required", "dependentRequired", "pattern", "format", "title", "description"),
    *("$schema", "$id", "$ref", "$anchor", "$comment", "contentMediaType", "contentEncoding"),
)
_KEYWORDS = (*_SCHEMAS_BY_NAME, *_SCHEMAS, *_NUMBERS_AND_FLAGS, *_VALUES, *_TEXTS)


def read_schema(written: dict[str, Any]) -> dict[str, Any]:
    """Give each value the type that its keyword calls for. Raises ValueError."""
    schema: dict[str, Any] = _schema(written)
    arguments.check_schema(schema)
    return schema


def _schema(written: Any) -> Any:
    if isinstance(written, list):
        return [_schema(each) for each in written]
    if not isinstance(written, dict):
        return _literal(written)
    return {keyword: _rule(keyword, written) for keyword in written}


def _rule(keyword: str, schema: dict[str, Any]) -> Any:
    rule = schema[keyword]
    if keyword in _SCHEMAS_BY_NAME and isinstance(rule, dict):
        return {name: _schema(each) for name, each in rule.items()}
    if keyword in _SCHEMAS:
        return _schema(rule)
    if keyword in _NUMBERS_AND_FLAGS:
        return _literal(rule)
    if keyword in _VALUES:
        return _value(keyword, rule, schema.get("type"))
    if keyword == "type":  # YAML reads a bare null as no value.
        return [each or "null" for each in rule] if isinstance(rule, list) else rule or "null"
    if keyword in _KEYWORDS or keyword.startswith("x-"):
        return rule
    # JSON Schema ignores what it does not know, so a misspelt bound would bound nothing.
    hint = did_you_mean(keyword, _KEYWORDS, likeness=0.7) or " Leave it out."
    raise ValueError(f"'{keyword}' is no keyword of JSON Schema.{hint}")


def _value(keyword: str, written: Any, of_type: Any) -> Any:
    if isinstance(written, list):
        return [_value(keyword, each, of_type) for each in written]
    if of_type is None and keyword in ("enum", "const") and _literal(written) != written:
        raise ValueError(f"add `type` beside this `{keyword}`, to say whether {written} is text")
    is_text = "string" in (of_type if isinstance(of_type, list) else [of_type])
    return written if is_text else _literal(written)


def _literal(written: Any) -> Any:
    """Read a number, true or false. Anything else stays as it is."""
    with suppress(ValueError, AttributeError):
        if isinstance(value := json.loads(written.lower()), int | float):
            return value
    return written
