"""The end of an absence, as a person types it. What could be read in two ways is refused."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from sayso.gate.refusal import Refusal, malformed

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LENGTH = re.compile(r"([0-9]{1,3})([dw])")
_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DOTTED = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})(?:\.([0-9]{4})?)?")

FORMS = "Name the day on which you are back: 2027-03-15, 15.3., monday, tomorrow, 3d or 2w."


def read_until(word: str, now: datetime) -> datetime:
    """`now` is in the team's time zone. A day means its start."""
    word = word.lower()
    if length := _LENGTH.fullmatch(word):
        return now + timedelta(days=int(length[1]) * (7 if length[2] == "w" else 1))
    return datetime.combine(_day(word, now.date()), time(), now.tzinfo)


def _day(word: str, today: date) -> date:
    if word == "tomorrow":
        return today + timedelta(days=1)
    for weekday, name in enumerate(_DAYS):
        if len(word) > 2 and name.startswith(word):
            if weekday == today.weekday():
                raise _unclear(f"Today is {name.title()}, so that could be today or in a week.")
            return today + timedelta(days=(weekday - today.weekday()) % 7)
    with suppress(ValueError):
        if _ISO.fullmatch(word):
            return date.fromisoformat(word)
        if dotted := _DOTTED.fullmatch(word):
            day, month = int(dotted[1]), int(dotted[2])
            has_passed = (month, day) < (today.month, today.day)
            return date(int(dotted[3] or today.year + has_passed), month, day)
    if "/" in word:
        raise _unclear("With slashes, either the day or the month could come first.")
    raise _unclear("That is not a day that I can be sure of.")


def _unclear(problem: str) -> Refusal:
    return malformed("until", "invalid_value", f"{problem} Nothing was changed.", FORMS)
