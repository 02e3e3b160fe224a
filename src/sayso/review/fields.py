"""Labelled values on a card or a notice. Each is one line, with nothing unseen in it."""

from sayso.channels.channel import Fields
from sayso.gate.draft import MAX_SUBJECT
from sayso.text import visible


def fields_of(*pairs: tuple[str, str]) -> Fields:
    return tuple((label, line(value)) for label, value in pairs if value)


def record_fields(request_id: str, facts: dict[str, str]) -> Fields:
    named = ((name.replace("_", " ").capitalize(), value) for name, value in facts.items())
    return fields_of(("Record", request_id), *named)


def shortened(subject: str) -> str:
    """A stranger's subject, cut to the longest that a mail may properly have."""
    return subject if len(subject) <= MAX_SUBJECT else f"{subject[: MAX_SUBJECT - 1]}…"


def line(text: str) -> str:
    return visible(text).replace("\n", "⟦U+000A⟧")
