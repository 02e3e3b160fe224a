"""Reads an edit that is typed in a chat or the terminal, as lines such as "amount: 12.50"."""

from collections.abc import Sequence

from sayso.channels.channel import FormField
from sayso.gate.refusal import Refusal, malformed

HOW_TO_TYPE = "one line for each field to change, as “field: new value”"


def values_in(text: str, form: Sequence[FormField]) -> dict[str, str]:
    """Return the typed values by field name. A line that names no field refuses them all."""
    values: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.split("\n"))):
        name, value = _read(line, form)
        if name in values:
            raise _unclear("A field is named twice.")
        values[name] = value
    if not values:
        raise _unclear("No field is named.")
    return values


def _read(line: str, form: Sequence[FormField]) -> tuple[str, str]:
    # A phone capitalises each line, so case counts only where it tells two fields apart.
    for spelling in (str, str.lower):
        found = {
            each.name: line[len(name) + 1 :].strip()
            for each in form
            for name in (each.name, each.label)
            if spelling(line[: len(name) + 1]) == spelling(f"{name}:")
        }
        if len(found) == 1:
            return found.popitem()
    raise _unclear("A line does not start with the name of one field.")


def _unclear(problem: str) -> Refusal:
    return malformed(
        "fields", "unknown_field", problem, f"Nothing was changed. Write {HOW_TO_TYPE}."
    )
