"""A length of time as `max_age` gives it, such as 90m or "1 day 2 hours"."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import BeforeValidator

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = rf"(\d{{1,6}}(?:\.\d{{1,3}})?) ?({_UNIT}) ?"


def _read(given: Any) -> Any:
    if isinstance(given, timedelta):
        return given
    text = str(given).strip().lower()
    if re.fullmatch(rf"(?:{_PART}){{1,3}}", text):
        seconds = sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_PART, text))
        if seconds:
            return timedelta(seconds=seconds)
    raise ValueError("write a length of time with its unit, such as 90m, 26h or 2d")


Age = Annotated[timedelta, BeforeValidator(_read)]
