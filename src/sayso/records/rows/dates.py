"""Dates in the spellings of spreadsheets, exports and the desk's seven languages."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from functools import cache

from babel.dates import get_day_names, get_month_names

from sayso.config.records import DateOrder
from sayso.config.schema import LANGUAGES
from sayso.text import unaccented

_LONGEST = 80
_DAY_ZERO = date(1899, 12, 30)  # Of spreadsheets.
_SERIALS = range(20_000, 80_000)  # 1954 to 2119.
_TIME = re.compile(
    r"(?:t|,? (?:at |um |a las |a |alle |as |om )?)\d{1,2}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?"
    r" ?(?:[ap]\.?m\.?|uhr)? ?(?:z|utc|gmt|[a-z]{1,3}t)? ?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_IN_DIGITS = re.compile(r"(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{1,4})\.?")
_PART = re.compile(r"(\d+)(?:st|nd|rd|th|er|o)?(?![a-z])|([a-z]+)|[^ ,./-]")
_FILLERS = frozenset(("de", "del", "of", "the", "den", "le", "feira"))


class UnclearDate(ValueError):
    """The text can be read as two different days."""


def read_date(text: str, order: DateOrder | None, *, is_declared: bool) -> date | None:
    """Read a date, or return None. Raises UnclearDate if it needs an `order` and has none.

    A two-digit year counts only if the column `is_declared` to hold dates.
    """
    if len(text) > _LONGEST:
        return None
    text = _TIME.sub("", unaccented(text))
    if match := _IN_DIGITS.fullmatch(text):
        return _from_digits(match, order, is_declared)
    if is_declared and re.fullmatch(r"(19|20)\d{6}", text):
        return _day(text[:4], text[4:6], text[6:])
    if is_declared and re.fullmatch(r"\d{5}([.,]\d+)?", text) and int(text[:5]) in _SERIALS:
        return _DAY_ZERO + timedelta(days=int(text[:5]))
    return _from_words(text, is_declared)


def order_shown_by(texts: Iterable[str]) -> DateOrder | None:
    """Infer a column's date order: a 25 in one cell tells it, unless another cell disagrees."""
    shown: set[DateOrder] = set()
    for text in texts:
        match = _IN_DIGITS.match(text)
        if match and len(match[1]) <= 2 and match[2] != ".":
            if int(match[1]) > 12 >= int(match[3]):
                shown.add("day_first")
            elif int(match[3]) > 12 >= int(match[1]):
                shown.add("month_first")
    return shown.pop() if len(shown) == 1 else None


def is_date(text: str) -> bool:
    """Tell whether text is a date, even if it is unclear which."""
    try:
        return read_date(text, None, is_declared=True) is not None
    except UnclearDate:
        return True


def _from_digits(match: re.Match[str], order: DateOrder | None, is_declared: bool) -> date | None:
    first, mark, second, last = match.groups()
    if len(first) == 4:
        return _day(first, second, last)
    if len(last) != 4 and not is_declared:
        return None
    day_first, month_first = _day(last, second, first), _day(last, first, second)
    if not (day_first and month_first) or day_first == month_first:
        return day_first or month_first
    if order is None and mark != ".":
        raise UnclearDate
    return month_first if order == "month_first" else day_first


def _from_words(text: str, is_declared: bool) -> date | None:
    numbers, words = [], []
    for part in _PART.finditer(text):
        if part[1]:
            numbers.append(part[1])
        elif part[0] not in _FILLERS:
            words.append(part[0])
    # "mar" is a Tuesday and a month, so only a first word can be a weekday.
    if len(words) == 2 and words[0] in _weekdays():
        del words[0]
    if len(words) != 1 or words[0] not in _months() or len(numbers) != 2:
        return None
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _day(year, _months()[words[0]], day) if len(year) == 4 or is_declared else None


def _day(year: str, month: str | int, day: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if len(year) == 2:  # As spreadsheets read it.
            year = f"{20 if int(year) < 69 else 19}{year}"
        if 1900 < int(year) < 2200:  # Exports write 0001-01-01 and 9999-12-31 for "none".
            return date(int(year), int(month), int(day))
    return None


@cache
def _months() -> dict[str, int]:
    return {"sep": 9, "mrz": 3} | {
        unaccented(name).rstrip("."): number
        for language in LANGUAGES
        for names in (get_month_names(w, locale=language) for w in ("wide", "abbreviated"))
        for number, name in names.items()
    }


@cache
def _weekdays() -> frozenset[str]:
    return frozenset(
        unaccented(name).rstrip(".").removesuffix("-feira")
        for language in LANGUAGES
        for names in (get_day_names(w, locale=language) for w in ("wide", "abbreviated"))
        for name in names.values()
    )
