import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.channels import arguments
from sayso.channels.arguments import schemas
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal

ORDER = {
    "type": "object",
    "properties": {
        "total": {"type": "number", "title": "Price in euros", "multipleOf": 0.01, "maximum": 99.9},
        "speed": {"anyOf": [{"enum": ["slow", "fast"]}, {"type": "null"}], "title": "Speed"},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}, "uniqueItems": True},
    },
    "required": ["total"],
    "additionalProperties": False,
    "$defs": {"item": {"properties": {"n": {"type": "integer", "title": "How many"}}}},
}
KEYS = st.sampled_from(["a", "b", "a.b", "0", "[0]", "", "$", "a "])
VALUES = st.recursive(
    st.sampled_from([None, True, 5, "5", "true", "null", "", " ", "[]", "\r", '"\\r"', "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


def refusal(call, *given):
    with pytest.raises(Refusal) as raised:
        call(*given)
    return str(raised.value)


def complaint(text, schema=ORDER):
    return refusal(arguments.validate, arguments.parse(text), schema)


def shown(text, schema=None):
    return [(each.label, each.value) for each in arguments.fields_of(text, schema)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": {"n": 1, "\\u006e": 2}}', "same key twice"),
        ("[Infinity]", "no number"),
        ("[1e99999999999999999999]", "exponent"),
        ("[" * 66 + "]" * 66, "nested too deeply"),
        ("[" * 90_000, "nested too deeply"),
        (" " * 100_001, "longer than"),
    ],
    ids=range(6),
)
def test_json_with_no_single_reading_is_refused(text, cause):
    assert cause in refusal(arguments.parse, text)


def test_a_value_that_python_would_change_is_not_passed_on():
    assert arguments.plain('{"a": 1.10, "b": 12345678901234567890}')["b"] == 12345678901234567890
    for text in ('{"a": 0.1234567890123456789}', '{"a": 1e999}', '{"a": "\\ud800"}'):
        assert "Argument a:" in refusal(arguments.plain, text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{}", "'total' is a required"),
        ('{"total": "5"}', "Argument total: '5' is not of type"),
        ('{"total": 99.900000000000000001}', "Argument total:"),
        ('{"total": 1, "tip": 1}', "Argument tip: there is no such argument"),
        ('{"total": 1, "items": [{"n": 1}, {"n": 1.5}]}', "Argument items[1].n: 1.5 is not"),
        ('{"total": 1, "items": [{"n": 1}, {"n": 1.0}]}', "same item twice"),
        ('{"total": 1e999999}', "too large"),
    ],
)
def test_a_refusal_names_the_argument(text, words):
    arguments.validate(arguments.parse('{"total": 19.99, "items": [{"n": 2.0}]}'), ORDER)
    assert words in complaint(text)


SLOW = "^(a|a)+$"
DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    "schema",
    [
        {"additionalProperties": {"pattern": SLOW}},
        {"additionalProperties": {"$schema": DRAFT_7, "pattern": SLOW}},
        {"additionalProperties": False, "patternProperties": {SLOW: {}}},
        {"unevaluatedProperties": False, "patternProperties": {SLOW: {}}},
        {"additionalProperties": {"pattern": "((a{9999}){9999}){9999}"}},
        {"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d40": {}}},
        {"$ref": "#"},
        {"$ref": "https://schemas.example/order.json"},
        {"properties": 5},
    ],
)
def test_a_schema_that_cannot_be_checked_refuses_the_draft(schema, monkeypatch):
    monkeypatch.setattr(schemas, "MAX_SECONDS", 0.05)
    word = "a" * 60 + "!"
    assert "cannot be checked" in complaint(json.dumps({word: word}), schema)


def test_common_patterns_are_not_taken_for_costly_ones():
    uuid = "^([0-9a-f]{8})(-[0-9a-f]{4}){3}-([0-9a-f]{12})$"
    host = r"^([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.){1,10}\p{L}{2,63}$"
    ipv6 = "|".join(f"([0-9a-f]{{1,4}}:){{{n}}}(:[0-9a-f]{{1,4}}){{1,7}}" for n in range(1, 8))
    arguments.check_schema({"anyOf": [{"pattern": uuid}, {"pattern": host}, {"pattern": ipv6}]})
    arguments.validate("shop.example", {"pattern": host})
    arguments.validate("Zoë", {"pattern": r"^\p{L}+$"})
    assert "does not match" in complaint(r'"shop.example\n"', {"pattern": host})


def test_a_sound_schema_is_accepted_whatever_its_examples_hold():
    arguments.check_schema(ORDER | {"$schema": DRAFT_7, "default": {"pattern": "*.py"}})


def test_each_value_is_a_field_whose_label_begins_with_its_key():
    text = '{"total": 1.10, "speed": "slow", "items": [{"n": 2}, {"n": "2"}], "\\u0061\\u0430": {}}'
    assert shown(text, ORDER) == [
        ("total (Price in euros)", "1.10"),
        ("speed", "slow"),
        ("items[0].n (How many)", "2"),
        ("items[1].n (How many), as text", "2"),
        ('["a\\u0430"] (a\u0430)', "{}"),
    ]
    assert arguments.fields_of(text, ORDER)[1].choices == ("slow", "fast")


@given(st.lists(VALUES, min_size=2, max_size=20))
def test_different_arguments_never_look_the_same(values):
    texts = {json.dumps(each) for each in values}
    assert len({tuple(shown(each)) for each in texts}) == len(texts)


@given(VALUES)
def test_a_form_that_is_sent_back_untouched_changes_nothing(value):
    text = json.dumps(value, indent=1)
    typed = {each.name: each.value.replace("\n", "\r\n") for each in arguments.fields_of(text)}
    assert arguments.with_values(text, typed) == text


def test_many_values_are_shown_in_fewer_fields_and_none_is_left_out():
    text = json.dumps({"to": "Ada", "ids": list(range(500))})
    assert shown(text) == [("to", "Ada"), ("ids", json.dumps(list(range(500))))]


def test_an_edit_keeps_each_type_and_every_other_value_as_written():
    text = '{"id": "7", "price": 1.10, "n": 1, "gift": false, "to": {"note": null}, "x": "\\ud800"}'
    typed = {"id": "8", "n": " 2.50 ", "gift": "Yes", "to.note": '"Hi"'}
    assert arguments.with_values(text, typed) == (
        '{"id": "8", "price": 1.10, "n": 2.50, "gift": true, "to": {"note": "Hi"}, "x": "\\ud800"}'
    )
    assert "no comma" in refusal(arguments.with_values, text, {"n": "2,50"})
    assert "no field m" in refusal(arguments.with_values, text, {"m": "2"})


def test_an_argument_that_is_left_out_or_null_is_typed_as_the_schema_has_it():
    optional = {"n": {"type": "integer"}, "gift": {"type": "boolean"}, "tags": {"type": "array"}}
    texts = {key: {"anyOf": [{"type": "string"}, {"type": "null"}]} for key in ("zip", "note")}
    schema, text = {"properties": optional | texts}, '{"note": null}'
    untouched = {each.name: each.value for each in arguments.fields_of(text, schema)}
    assert arguments.with_values(text, untouched, schema) == text

    typed = {"n": "2", "gift": "no", "tags": '["a"]', "zip": "10115", "note": "Hi"}
    assert arguments.with_values(text, typed, schema) == (
        '{"note": "Hi", "n": 2, "gift": false, "tags": ["a"], "zip": "10115"}'
    )
    assert arguments.with_values("{}", {"n": "2"}, schema) == '{"n": 2}'


def within(text, name):
    arguments.check_caps(Draft("mcp", "a", "pay", "", text), {name: Decimal(50)})


@pytest.mark.parametrize(
    "inner",
    [
        *(f'{{"sum": {each}}}' for each in ("50.000000000000000001", "-1", "1e999", "9999e-3")),
        *(f'{{"sum": {each}}}' for each in ('"5"', "[5]", "true", "null", '5, "SUM": 500')),
        *("{}", '[{"sum": 5}]', "5"),
    ],
)
def test_nothing_but_a_number_within_the_cap_passes(inner):
    within('{"pay": {"sum": 50.00}}', "pay.sum")
    assert "from 0 to 50" in refusal(within, f'{{"pay": {inner}}}', "pay.sum")


def test_a_cap_holds_for_each_item_of_a_list():
    within('{"items": [{"n": 1}, {"n": 50}]}', "items[].n")
    assert "items[].n" in refusal(within, '{"items": [{"n": 1}, {"n": 51}]}', "items[].n")
    assert arguments.declares(ORDER, "items[].n")
    assert not arguments.declares(ORDER, "items.n")
