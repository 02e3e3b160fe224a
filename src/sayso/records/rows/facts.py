"""Reads one column's cells as facts."""

from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property

from sayso.config.records import DateOrder, DecimalMark, FactType, RecordSettings
from sayso.desk.record import Fact
from sayso.records.rows import dates, numbers
from sayso.records.rows.cells import Cell, exact, text_of

MAX_LENGTH = 2000


class FactColumn:
    def __init__(
        self, kind: FactType, settings: RecordSettings, column: Callable[[], Iterable[Cell]]
    ) -> None:
        """The rest of the `column` is asked only for a cell that can be read in two ways."""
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
        except numbers.UnclearNumber:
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
            found = numbers.read_number(text, self._settings.decimal_mark)
        except numbers.UnclearNumber:
            found = numbers.read_number(text, self._mark)
        return self._number(*found) if found else Fact(text, problem="is not a number")

    def _number(self, number: Decimal, unit: str) -> Fact:
        whole, _, fraction = f"{number:f}".partition(".")
        fraction = fraction.rstrip("0").ljust(2 if self._kind == "amount" else 0, "0")
        return Fact(f"{whole}{'.' * bool(fraction)}{fraction} {unit}".strip(), "number")

    @cached_property
    def _order(self) -> DateOrder | None:
        return dates.order_shown_by(self._texts())

    @cached_property
    def _mark(self) -> DecimalMark | None:
        return numbers.mark_shown_by(self._texts())

    def _texts(self) -> set[str]:
        return {cell.strip() for cell in self._column() if isinstance(cell, str)}
