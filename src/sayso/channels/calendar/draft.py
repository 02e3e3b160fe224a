"""Drafts an invitation, whose start and end must each name exactly one moment."""

import html
import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, Field, ValidationInfo, field_validator

from sayso.channels.calendar import Settings
from sayso.channels.channel import Ask, Context, Details, Fields, Prepared
from sayso.config.section import EmailAddresses
from sayso.gate.draft import Draft, check_text
from sayso.gate.refusal import malformed
from sayso.mail.addresses import deliverable_address
from sayso.text import unix_newlines

MAX_TEXT = 8000  # Google cuts a longer description short, and says nothing.
MAX_GUESTS = 50
_TIME = re.compile(r"2\d{3}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?", re.ASCII)


def _zone_name(name: str) -> str:
    if name not in _zones():
        raise ValueError("write a zone that the system's tzdata has, such as Europe/Berlin")
    return name


class EventDetails(Details):
    time_zone: Annotated[str, AfterValidator(_zone_name)] = Field(
        description="Such as Europe/Berlin"
    )
    start: str = Field(description="The time in that zone, such as 2027-03-01T14:30")
    end: str
    guests: EmailAddresses = Field(
        default=(), max_length=MAX_GUESTS, description="Besides `recipient_id`"
    )
    location: str = Field(default="", max_length=1000, pattern=r"^[^\x00-\x1f\x7f]*$")

    @field_validator("start", "end")
    @classmethod
    def _is_one_moment(cls, text: str, info: ValidationInfo) -> str:
        if "time_zone" not in info.data:  # That mistake is the one reported.
            return text
        moment, start = _with_offset(text, info.data["time_zone"]), info.data.get("start")
        if start and datetime.fromisoformat(moment) <= datetime.fromisoformat(start):
            raise ValueError("it must come after the start")
        return moment


def guests_of(draft: Draft) -> tuple[str, ...]:
    return (draft.recipient_id, *draft.details.get("guests", ()))


def description_of(draft: Draft) -> str:
    """Escape the text, since Google reads it as HTML, where a link could hide its target."""
    return html.escape(draft.message_text, quote=False)


class Drafter:
    details: type[BaseModel] = EventDetails

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("attachments")
        asked, first = ask.parsed(EventDetails), _first_guest(ask.recipient_id)
        if not ask.subject.strip():
            problem, fix = "An invitation needs a title.", "Send it as the subject."
            raise malformed("subject", "required_field_missing", problem, fix)
        others = [each for each in dict.fromkeys(asked.guests) if each != first]
        details = asked.model_dump() | {"guests": others} | self._settings.origin
        blank = Draft("calendar", ask.account, first, ask.subject, "", details=details)
        more = f" and {len(others)} more" if others else ""
        label = f"calendar guest {first}{more}"
        return Prepared(self.with_text(blank, ask.text), label, thread_key=first)

    def with_text(self, draft: Draft, text: str) -> Draft:
        draft = replace(draft, message_text=unix_newlines(text))
        check_text("message_text", description_of(draft), MAX_TEXT)
        return draft

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return guests_of(draft)

    def envelope(self, draft: Draft) -> Fields:
        details = draft.details
        return (
            ("From", f"{details['address']} at {details['api_url']}"),
            ("Calendar", details["calendar_id"]),
            ("Guests", ", ".join(guests_of(draft))),
            ("Title", draft.subject),
            ("Start", _in_words(details["start"])),
            ("End", _in_words(details["end"])),
            ("Time zone", details["time_zone"]),
            ("Location", details["location"]),
            ("Invitations", "Google mails every guest. They see each other, and can add nobody."),
            ("Sayso adds", "An event id, made from this approval's id"),
        )


def _with_offset(text: str, zone: str) -> str:
    """Add the zone's UTC offset, so that no later change to its rules moves what was approved."""
    if not _TIME.fullmatch(text):
        raise ValueError("write a date and a time of day, such as 2027-03-01T14:30")
    given = datetime.fromisoformat(text)
    readings = _readings(given.replace(tzinfo=None), ZoneInfo(zone))
    if not readings:
        raise ValueError(f"the clocks of {zone} skip this time. Choose another")
    fitting = [each for each in readings if given.tzinfo is None or each == given.isoformat()]
    if len(fitting) == 1:
        return fitting[0]
    problem = f"this time comes twice in {zone}" if fitting else f"{zone} has another offset then"
    raise ValueError(f"{problem}. Write {' or '.join(readings)}")


def _in_words(moment: str) -> str:
    return f"{datetime.fromisoformat(moment):%A} {moment[:10]} {moment[11:19]} (UTC{moment[19:]})"


@cache
def _zones() -> frozenset[str]:
    # A bare name, such as EST or localtime, seldom means what its writer thinks.
    return frozenset(name for name in available_timezones() if "/" in name or name == "UTC")


def _readings(wall: datetime, zone: ZoneInfo) -> list[str]:
    """List the moments at which the zone's clocks show this time: none, one or two."""
    moments = (wall.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    shown = (each.astimezone(zone) for each in moments)
    return sorted({each.isoformat() for each in shown if each.replace(tzinfo=None) == wall})


def _first_guest(recipient_id: str) -> str:
    try:
        return deliverable_address(recipient_id).lower()
    except ValueError:
        problem, fix = "This is no guest's address.", "Write one, such as name@example.com."
        raise malformed("recipient_id", "invalid_value", problem, fix) from None
