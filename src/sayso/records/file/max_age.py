"""Lengths of time, as a config gives them and as a message says them."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator

_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = rf"(\d{{1,6}}(?:\.\d{{1,3}})?) ?({_UNIT}) ?"


def _read(given: Any) -> Any:
    if isinstance(given, timedelta):
        return given
    text = str(given).strip().lower()
    by_initial = {name[0]: seconds for name, seconds in _UNITS.items()}
    if re.fullmatch(rf"(?:{_PART}){{1,3}}", text):
        seconds = sum(float(count) * by_initial[unit[0]] for count, unit in re.findall(_PART, text))
        if seconds:
            return timedelta(seconds=seconds)
    raise ValueError("write a length of time with its unit, such as 90m, 26h or 2d")


def in_words(age: timedelta) -> str:
    """Rounded down, in the largest unit of which there are two."""
    seconds = int(age.total_seconds())
    for name, size in list(_UNITS.items())[1:]:
        if seconds >= 2 * size:
            return f"{seconds // size} {name}s"
    return "a second"


Age = Annotated[timedelta, BeforeValidator(_read)]
