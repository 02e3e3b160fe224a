"""Holds numeric arguments to the caps of an agent's grant.

A cap names `amount`, `payment.total`, `items[].quantity` for each item of a list, or `{amount}`
for a parameter of an endpoint's URL.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

from sayso.channels.arguments.schemas import Schema, inside
from sayso.channels.arguments.values import Number, Value, parse
from sayso.gate.draft import Draft
from sayso.gate.refusal import Refusal

_EACH_ITEM = "[]"
_STEP = re.compile(r"\[\]|[^.\[\]]+")
# No exponent: a careless reader takes 9999e-3 for 9999.
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")


def check_caps(draft: Draft, caps: Mapping[str, Decimal]) -> None:
    """Refuse a draft unless each capped argument is there, and is a number from 0 to its cap."""
    for name, cap in caps.items():
        if not all(
            _PLAIN_NUMBER.fullmatch(each) and Decimal(each) <= cap for each in _written(draft, name)
        ):
            problem = f"The grant caps {name}: it must be a number from 0 to {cap:f}."
            fix = (
                "Give it once, in plain digits and within the cap, or ask the owner to raise that."
            )
            raise Refusal(
                403,
                "forbidden",
                problem,
                field="message_text",
                reason="over_cap",
                required_action=fix,
            )


def declares(schema: Schema, name: str) -> bool:
    """Tell whether a schema has the argument that a cap names."""
    places = [schema]
    for step in _STEP.findall(name):
        places = inside(schema, places, 0 if step == _EACH_ITEM else step)
    return bool(places)


def _written(draft: Draft, name: str) -> list[str]:
    """List the numbers that a cap covers, as written. Where there is none, the text is empty."""
    if name.startswith("{"):
        return [draft.details.get("parameters", {}).get(name.strip("{}"), "")]
    found = _at(parse(draft.message_text), _STEP.findall(name))
    return [each.written if isinstance(each, Number) else "" for each in found]


def _at(value: Value, steps: list[str]) -> Iterator[Value]:
    if not steps:
        yield value
    elif steps[0] == _EACH_ITEM and isinstance(value, list):
        for item in value:
            yield from _at(item, steps[1:])
    elif isinstance(value, dict) and steps[0] in value:
        for key, inner in value.items():
            if key.casefold() == steps[0].casefold():  # Some servers read "Amount" as "amount".
                yield from _at(inner, steps[1:])
    else:
        yield None
