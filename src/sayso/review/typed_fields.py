"""Reads an edit that is typed in a chat or the terminal, as lines such as "amount: 12.50"."""

from collections.abc import Sequence

from sayso.channels.channel import FormField
from sayso.gate.refusal import Refusal, malformed
from sayso.review.quotes import field_line
from sayso.review.requests import quoted

_MOST_NAMED = 12


def how_to_type(form: Sequence[FormField]) -> str:
    """Explain the lines, and name the fields."""
    names = ", ".join(field_line(_short_name(each)[:30]) for each in form[:_MOST_NAMED])
    more = " and others" if form[_MOST_NAMED:] else ""
    return f"one line for each field to change, as “field: new value”. It has {names}{more}."


def values_in(text: str, form: Sequence[FormField]) -> dict[str, str]:
    """Return the typed values by field name. A line that names no field refuses them all."""
    values: dict[str, str] = {}
    for line in filter(None, map(str.strip, text.split("\n"))):
        name, value = _read(line, form)
        if name in values:
            raise _unclear("A field is named twice.", form)
        values[name] = value
    if not values:
        raise _unclear("No field is named.", form)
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
    raise _unclear(f"{quoted(line, 40)} does not name one field.", form)


def _short_name(field: FormField) -> str:
    """An argument's label begins with its name, and adds remarks that nobody should retype."""
    return field.name if field.label.startswith(field.name) else field.label


def _unclear(problem: str, form: Sequence[FormField]) -> Refusal:
    fix = f"Nothing was changed. Write {how_to_type(form)}"
    return malformed("fields", "unknown_field", problem, fix)
