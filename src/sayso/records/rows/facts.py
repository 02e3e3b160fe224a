"""Reads one column's cells as facts: text, dates, and numbers as any country writes them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property

from sayso.config.records import DateOrder, DecimalMark, FactType, RecordSettings
from sayso.desk.record import Fact
from sayso.records.rows import dates
from sayso.records.rows.cells import MAX_LENGTH, Cell, exact, text_of

_LONGEST_NUMBER = 40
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
    """The text can be read as two numbers: 1,234 is a thousand here, and about one there."""


class FactColumn:
    def __init__(
        self, kind: FactType, settings: RecordSettings, column: Callable[[], Iterable[Cell]]
    ) -> None:
        """Set up the reader. `column` is called only for a cell that can be read in two ways."""
        self._kind = kind
        self._settings = settings
        self._column = column

    def read(self, cell: Cell) -> Fact:
        text = text_of(cell)
        if len(text) > MAX_LENGTH:
            return Fact("", problem=f"is longer than {MAX_LENGTH:,} characters")
        if not text or self._kind == "text":
            return Fact(text)
        try:
            if self._kind in ("auto", "date"):
                return self._as_date(text)
            return self._as_number(cell, text)
        except dates.UnclearDate:
            return Fact(text, problem="may be day first or month first. Set `date_order`")
        except UnclearNumber:
            return Fact(text, problem="may have a decimal point or comma. Set `decimal_mark`")

    def day(self, cell: Cell) -> date | None:
        fact = self.read(cell)
        return date.fromisoformat(fact.value) if fact.kind == "date" else None

    def _as_date(self, text: str) -> Fact:
        is_declared = self._kind == "date"
        try:
            day = dates.read_date(text, self._settings.date_order, is_declared=is_declared)
        except dates.UnclearDate:
            day = dates.read_date(text, self._order, is_declared=is_declared)
        if day is None:
            return Fact(text, problem="is not a date" if is_declared else None)
        return Fact(day.isoformat(), "date")

    def _as_number(self, cell: Cell, text: str) -> Fact:
        if isinstance(cell, float | Decimal) and exact(cell).is_finite():
            return self._number(exact(cell), "")
        try:
            found = read_number(text, self._settings.decimal_mark)
        except UnclearNumber:
            found = read_number(text, self._mark)
        return self._number(*found) if found else Fact(text, problem="is not a number")

    def _number(self, number: Decimal, unit: str) -> Fact:
        whole, _, fraction = f"{number:f}".partition(".")
        fraction = fraction.rstrip("0").ljust(2 if self._kind == "amount" else 0, "0")
        digits = f"{whole}.{fraction}" if fraction else whole
        return Fact(f"{digits} {unit}".strip(), "number")

    @cached_property
    def _order(self) -> DateOrder | None:
        return dates.order_shown_by(self._texts())

    @cached_property
    def _mark(self) -> DecimalMark | None:
        return mark_shown_by(self._texts())

    def _texts(self) -> set[str]:
        return {cell.strip() for cell in self._column() if isinstance(cell, str)}


def read_number(text: str, mark: DecimalMark | None) -> tuple[Decimal, str] | None:
    """Read a number and its currency or unit. Raises UnclearNumber if it needs a `mark`."""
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
    """Infer a column's decimal mark from the cells that can be read in only one way."""
    shown: set[DecimalMark] = set()
    for match in filter(None, map(_match, texts)):
        if len(readings := _readings(match["digits"])) == 1:
            shown.update(readings)
    return shown.pop() if len(shown) == 1 else None


def _match(text: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", text).strip()
    return _NUMBER.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None


def _readings(digits: str) -> dict[DecimalMark, Decimal]:
    return {
        mark: Decimal(f"{re.sub(r'[^0-9]', '', match[1]) or 0}.{match[2] or 0}")
        for mark, pattern in _READINGS.items()
        if digits.isascii() or "’" in digits
        if (match := pattern.fullmatch(digits))
    }
