"""Numbers as any country writes them."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from sayso.config.records import DecimalMark

_LONGEST = 40
_UNIT = r"[^\d\s.,'’()+−-]{1,4}"
_NUMBER = re.compile(
    rf"(?P<sign>[-−+]?)(?P<before>{_UNIT})? ?(?P<late_sign>[-−]?)"
    rf"(?P<digits>\d[\d.,'’ ]*?) ?(?P<after>{_UNIT})?"
)
_READINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"([1-9]\d{0,2}(?:[,'’ ]\d{2,3})*[,'’ ]\d{3}|\d+)(?:\.(\d+))?"),
    "comma": re.compile(r"([1-9]\d{0,2}(?:[.'’ ]\d{3})+|\d+)(?:,(\d+))?"),
}


class UnclearNumber(ValueError):
    """1,234 is a thousand in one country, and little more than one in the next."""


def read_number(text: str, mark: DecimalMark | None) -> tuple[Decimal, str] | None:
    """The number, and the currency or unit that stands with it."""
    match = _match(text)
    readings = _readings(match["digits"]) if match else {}
    if match is None or not readings or (match["before"] and match["after"]):
        return None
    if len(set(readings.values())) == 1:
        number = next(iter(readings.values()))
    elif mark is None:
        raise UnclearNumber
    else:
        number = readings[mark]
    is_negative = (match["sign"] + match["late_sign"]).strip("+")
    return -number if is_negative else number, match["before"] or match["after"] or ""


def mark_shown_by(texts: Iterable[str]) -> DecimalMark | None:
    shown: set[DecimalMark] = set()
    for match in filter(None, map(_match, texts)):
        if len(readings := _readings(match["digits"])) == 1:
            shown.update(readings)
    return shown.pop() if len(shown) == 1 else None


def _match(text: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", text).strip()
    return _NUMBER.fullmatch(text) if len(text) <= _LONGEST else None


def _readings(digits: str) -> dict[DecimalMark, Decimal]:
    return {
        mark: Decimal(f"{re.sub(r'[^0-9]', '', match[1]) or 0}.{match[2] or 0}")
        for mark, pattern in _READINGS.items()
        if digits.isascii() or "’" in digits
        if (match := pattern.fullmatch(digits))
    }
