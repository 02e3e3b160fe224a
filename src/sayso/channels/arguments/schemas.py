"""Checks arguments against a JSON schema, which may come from a server that nobody trusts.

No reference is fetched, and a check that takes too long refuses the draft.
"""

import json
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, TypeAlias

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from sayso.channels.arguments.patterns import compiled
from sayso.channels.arguments.values import Number, Value, invalid, members, parse, walk
from sayso.gate.refusal import Refusal
from sayso.text import storable

MAX_SECONDS = 2

Schema: TypeAlias = Mapping[str, Any]
_Errors: TypeAlias = Iterator[ValidationError]
_Keyword: TypeAlias = Callable[[Any, Any, Any, Any], _Errors]

_EXAMPLES = frozenset(("const", "default", "enum", "examples"))  # They hold data, not keywords.
_LONGEST_COMPLAINT = 200
_MOST_ALTERNATIVES = 50  # That are read for titles.


def check_schema(schema: Schema) -> None:
    """Raise ValueError, with the cause, unless arguments can be checked against this schema."""
    exact = _exact(schema)
    try:
        _dialect(schema).check_schema(dict(schema), format_checker=None)
    except SchemaError as error:
        cause = f"{error.json_path}: {_shortened(error.message)}"
        raise ValueError(f"this is no JSON schema ({cause})") from None
    for path, value in walk(exact):
        if isinstance(value, str) and _EXAMPLES.isdisjoint(path):
            if path[-1] == "$ref":
                _require_inside(schema, value)
            elif path[-1] == "pattern":
                compiled(value)


def validate(value: Value, schema: Schema) -> None:
    """Raise a Refusal that names the argument, unless the arguments fit the schema."""
    try:
        validator = _TimedKeywords().extend(_dialect(schema))(_exact(schema), registry=Registry())
        error = best_match(validator.iter_errors(value))
    except TimeoutError:
        cause = f"that takes over {MAX_SECONDS} seconds"
    except Unresolvable:
        cause = "it has a $ref to something that it does not hold"
    except ArithmeticError:
        cause = "a number is too large"
    except Exception:  # A faulty schema makes the library fail in many ways.
        cause = "it is faulty"
    else:
        if error:
            raise invalid(error.absolute_path, _shortened(error.message))
        return
    fix = "Simplify them, or tell the owner."
    raise invalid((), f"they cannot be checked against the schema, since {cause}", fix)


def described(root: Schema, places: list[Schema]) -> list[Schema]:
    """List the given parts of a schema, with those that they refer to or combine."""
    found = list(places)
    for part in found:
        lists = (part.get(key) for key in ("allOf", "anyOf", "oneOf"))
        further = [each for among in lists if isinstance(among, list) for each in among]
        for each in (_referred(root, part.get("$ref")), *further):
            if isinstance(each, Mapping) and len(found) < _MOST_ALTERNATIVES:
                found.append(each)
    return found


def inside(root: Schema, places: list[Schema], step: str | int) -> list[Schema]:
    """List what these parts of a schema say of one property, or of a list's items."""
    found = []
    for part in described(root, places):
        properties = part.get("properties")
        if isinstance(step, int):
            found.append(part.get("items"))
        elif isinstance(properties, Mapping):
            found.append(properties.get(step))
    return [each for each in found if isinstance(each, Mapping)]


class _TimedKeywords:
    """The keywords of one check, which all stop at its deadline.

    The library's own match with `re`, which cannot be interrupted, and compare items in pairs.
    """

    def __init__(self) -> None:
        self._deadline = time.monotonic() + MAX_SECONDS

    def extend(self, dialect: Any) -> Any:
        keywords = dialect.VALIDATORS | {
            "pattern": self._pattern,
            "patternProperties": self._pattern_properties,
            "additionalProperties": self._additional_properties,
            "uniqueItems": _unique_items,
        }
        timed = {name: self._timed(keyword) for name, keyword in keywords.items()}
        types = dialect.TYPE_CHECKER.redefine("integer", _is_integer)
        return validators.extend(dialect, timed, type_checker=types)  # type: ignore[no-untyped-call]

    def _seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _timed(self, keyword: _Keyword) -> _Keyword:
        def timed(validator: Any, rule: Any, value: Value, schema: Schema) -> _Errors:
            self._seconds_left()
            for error in keyword(validator, rule, value, schema) or ():
                self._seconds_left()
                yield error

        return timed

    def _matches(self, pattern: str, text: str) -> bool:
        return bool(compiled(pattern).search(text, timeout=self._seconds_left(), concurrent=True))

    def _pattern(self, _: Any, pattern: str, value: Value, schema: Schema) -> _Errors:
        if isinstance(value, str) and not self._matches(pattern, value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    def _pattern_properties(self, validator: Any, rules: Any, value: Value, _: Schema) -> _Errors:
        for key, inner in value.items() if isinstance(value, dict) else ():
            for pattern, rule in rules.items():
                if self._matches(pattern, key):
                    yield from validator.descend(inner, rule, path=key)

    def _additional_properties(
        self, validator: Any, rule: Any, value: Value, schema: Schema
    ) -> _Errors:
        named, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        for key, inner in value.items() if isinstance(value, dict) else ():
            if key in named or any(self._matches(pattern, key) for pattern in patterns):
                continue
            if rule is False:
                yield ValidationError("there is no such argument", path=[key])
            else:
                yield from validator.descend(inner, rule, path=key)


def _dialect(schema: Schema) -> Any:
    named = {"$schema": str(schema.get("$schema"))}
    return validators.validator_for(named, default=Draft202012Validator)


def _require_inside(schema: Schema, reference: str) -> None:
    root = Registry[Any]().resolver_with_root(Resource.from_contents(schema, DRAFT202012))
    try:
        root.lookup(reference)
    except Unresolvable:
        problem = f"the $ref {_shortened(reference)!r} names no part of the schema"
        raise ValueError(f"{problem}, and is never fetched") from None


def _exact(schema: Schema) -> Value:
    """Copy a schema with exact numbers. Raises ValueError if no check could be held to its time."""
    try:
        copy = parse(json.dumps(schema, ensure_ascii=False, separators=(",", ":")), "the schema")
    except (Refusal, TypeError, RecursionError):
        raise ValueError("the schema is too large, too deeply nested, or not JSON") from None
    objects = [value for _, value in walk(copy) if isinstance(value, dict)]
    # With either of these, the library would fall back on its own keywords.
    for each in objects:
        if isinstance(each.get("$schema"), str):
            del each["$schema"]
    if {"unevaluatedProperties", "patternProperties"} <= {key for each in objects for key in each}:
        raise ValueError("unevaluatedProperties cannot be checked beside patternProperties")
    return copy


def _referred(root: Schema, reference: object) -> object:
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    place: object = root
    for key in reference.split("/")[1:]:
        place = place.get(key) if isinstance(place, Mapping) else None
    return place


def _is_integer(_: object, value: object) -> bool:
    return isinstance(value, Number) and value == value.to_integral_value()


def _unique_items(_: Any, is_required: bool, value: Value, schema: Schema) -> _Errors:
    if is_required and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
        yield ValidationError("it has the same item twice")


def _hashable(value: Value) -> Hashable:
    if isinstance(value, dict | list):
        return type(value), frozenset((step, _hashable(inner)) for step, inner in members(value))
    return isinstance(value, bool), value  # Python takes true for 1.


def _shortened(complaint: str) -> str:
    """Cut out the middle, since the library's complaints begin with the value and end with why."""
    half = _LONGEST_COMPLAINT // 2
    is_long = len(complaint) > _LONGEST_COMPLAINT
    return storable(f"{complaint[:half]} … {complaint[-half:]}" if is_long else complaint)
