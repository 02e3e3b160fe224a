"""Asks for the working hours and their time zone, in one line."""

import re
from contextlib import suppress
from zoneinfo import available_timezones

from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.plan import Plan
from sayso.config.section import nearest
from sayso.text import one_line

_INTRO = (
    "When do you work? At other times your phone stays quiet, and replies wait for your next "
    "working hour. Write it as in: mon-fri 9-17, sat 10-14. Your time zone seems to be {}; "
    "for another, add its name, such as America/Chicago."
)
_ALWAYS = "always"
_ZONE = re.compile(r"(?<!\S)(utc|[a-z]+/[\w/+-]+)(?!\S)", re.IGNORECASE)
_DAYS_AND_HOURS = re.compile(r"([a-z][a-z ,-]*+):? *(\d[\d:., -]*+);? *")
_TWELVE_HOURS = re.compile(r"(\d\d?)([:.]\d\d)? ?([ap])\.?m\b\.?")
_OTHER_WORDS = {"to": "-", "weekdays": "mon-fri", "weekends": "sat-sun", "daily": "mon-sun"}


def ask_for_hours(dialogue: Dialogue, plan: Plan) -> None:
    zone = dialogue.given("--time-zone", _zone_named) or local_zone()

    def read(text: str) -> None:
        named = _ZONE.search(text)
        days = _week(_ZONE.sub("", text, count=1))
        hours = {"time_zone": _zone_named(named[0]) if named else zone, "days": days or None}
        plan.adopt(working_hours=hours)

    dialogue.ask(Question("--hours", "Working hours", _INTRO.format(zone), _ALWAYS), read)


def local_zone() -> str:
    with suppress(LookupError, ValueError, OSError):  # Babel looks already when it is imported.
        from babel.localtime import get_localzone

        return _zone_named(str(get_localzone()))
    return "UTC"


def _zone_named(text: str) -> str:
    known = {each.lower(): each for each in available_timezones()} | {"etc/utc": "UTC"}
    if text.lower() not in known:
        hint = nearest(text, known.values(), 0.6)
        raise ValueError(f"write a time zone such as Europe/Berlin.{hint}")
    return known[text.lower()]


def _week(text: str) -> dict[str, str]:
    """The config itself checks the days and the times."""
    text = re.sub(r"[a-z]+", lambda word: _OTHER_WORDS.get(word[0], word[0]), text.lower())
    text = re.sub(" ?[-–] ?", "-", one_line(text).strip(" ,"))
    text = _TWELVE_HOURS.sub(_on_the_24_hour_clock, text)
    if text in ("", _ALWAYS):
        return {}
    if _DAYS_AND_HOURS.sub("", text):
        raise ValueError(f"write days and hours, as in mon-fri 9-17, or {_ALWAYS}")
    week: dict[str, list[str]] = {}
    for days, hours in _DAYS_AND_HOURS.findall(text):
        whole_hours = re.sub(r"(?<![\d:.])(\d\d?)(?![\d:.])", r"\1:00", hours.strip(" ,"))
        week.setdefault(days.strip(" ,"), []).append(whole_hours)
    return {days: ", ".join(hours) for days, hours in week.items()}


def _on_the_24_hour_clock(match: re.Match[str]) -> str:
    hour = int(match[1]) % 12 + 12 * (match[3] == "p")
    is_midnight_at_the_end = not (hour or match[2]) and match.string[: match.start()].endswith("-")
    return f"{24 if is_midnight_at_the_end else hour}{match[2] or ''}"
