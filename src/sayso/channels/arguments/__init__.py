"""The JSON arguments of a tool call or a request: read, checked, shown and edited by field."""

from sayso.channels.arguments.caps import check_caps, declares
from sayso.channels.arguments.form import fields_of, with_values
from sayso.channels.arguments.schemas import Schema, check_schema, validate
from sayso.channels.arguments.values import Number, Value, dump, parse, plain

__all__ = [
    "Number",
    "Schema",
    "Value",
    "check_caps",
    "check_schema",
    "declares",
    "dump",
    "fields_of",
    "parse",
    "plain",
    "validate",
    "with_values",
]
