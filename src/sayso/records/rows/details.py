"""Reads an order's details from its rows: days, parcels, items, amounts, address and invoice."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from sayso.config.records import RecordSettings
from sayso.desk.record import Details, Item, Money, Parcel
from sayso.desk.stages import Stage, stage_in
from sayso.records.rows.cancellations import says_no, says_yes
from sayso.records.rows.cells import Cell, Row, Unreadable, is_link, lines_of, record_id, text_of
from sayso.records.rows.currencies import SHARED_SIGNS, currency_of, split_amount, split_header
from sayso.records.rows.dispatch import item_statuses, status_by_mark
from sayso.records.rows.facts import FactColumn
from sayso.records.rows.items import read_item, read_items
from sayso.records.rows.parcels import read_parcels

MAX_CELL = 10_000  # Characters.

DAYS = ("shipped_on", "delivered_on", "estimated_on", "cancelled_on", "refunded_on")
AMOUNTS = ("total", "refunded")

# The field of `Details` that a key of `columns` fills, where its name is another.
_FIELD_OF = {"carrier": "parcels", "tracking_number": "parcels", "tracking_url": "parcels"}
_LONGEST_ADDRESS = 500

_T = TypeVar("_T")


def details_of(known: Details, **readers: Callable[[], Any]) -> Details:
    """Fill each field by its reader. One that raises Unreadable leaves the others as they are."""
    values: dict[str, Any] = {}
    unreadable = {name: why for name, why in known.unreadable.items() if name not in readers}
    for name, read in readers.items():
        try:
            values[name] = read()
        except Unreadable as error:
            values[name], unreadable[name] = getattr(Details(), name), str(error)
    return replace(known, **values, unreadable=unreadable)


class DetailReader:
    def __init__(
        self, settings: RecordSettings, places: Mapping[str, int], rows: Callable[[], Iterable[Row]]
    ) -> None:
        """Set up the reader. All the source's `rows` are read only for a cell that is ambiguous."""
        self._settings = settings
        self._columns = settings.columns.of_details()
        self._places = {key: [places[name] for name in self._columns[key]] for key in self._columns}
        self._status_place = places[settings.columns.status]
        # A sheet may have no status but a column such as "Shipped".
        self._is_status_a_mark = settings.columns.status == settings.columns.shipped_on

        def cells_under(*names: str | None) -> Iterable[Cell]:
            wanted = [places[name] for name in names if name]
            return (row[place] for row in rows() for place in wanted)

        # A source writes all its dates one way, and one column may be too empty to show which.
        days, amounts = ([getattr(settings.columns, k) for k in keys] for keys in (DAYS, AMOUNTS))
        self._days = FactColumn(
            "date", settings, partial(cells_under, settings.columns.date, *days)
        )
        self._amounts = FactColumn("amount", settings, partial(cells_under, *amounts))

        readers: dict[str, Callable[[Sequence[Row]], object]] = {
            **{key: partial(self._last_day, key) for key in DAYS},
            "delivered_on": self._delivered_on,
            "parcels": self._parcels,
            "items": self._items,
            "total": partial(self._money, "total"),
            "refunded": partial(self._money, "refunded"),
            "address": self._address,
            "invoice": self._invoice,
        }
        filled = {_FIELD_OF.get(key, key) for key in self._columns}
        self._readers = {name: read for name, read in readers.items() if name in filled}

    def read(self, rows: Sequence[Row]) -> Details:
        """Read one order's rows. A row may end with `Details`, which its columns then add to."""
        known = last if isinstance(last := rows[0][-1], Details) else Details()
        readers = {name: partial(read, rows) for name, read in self._readers.items()}
        return details_of(known, **readers) if readers else known

    def has_an_item_each(self, rows: Sequence[Row]) -> bool:
        """Tell whether the rows are of different items, and no order that was entered twice."""
        places = self._places.get("items", ())
        return len({text_of(row[place]) for row in rows for place in places} - {""}) == len(rows)

    def statuses(self, rows: Sequence[Row]) -> list[str]:
        """Return the status that each row of one order has."""
        cells = [text_of(row[self._status_place]) for row in rows]
        return list(map(status_by_mark, cells)) if self._is_status_a_mark else cells

    def _cells(self, key: str, row: Row) -> list[Cell]:
        cells = [row[place] for place in self._places.get(key, ())]
        if any(len(str(cell)) > MAX_CELL for cell in cells):
            raise Unreadable(f"is longer than {MAX_CELL:,} characters")
        return cells

    def _cell(self, key: str, row: Row) -> Cell:
        return next(iter(self._cells(key, row)), None)

    def _filled(self, key: str, rows: Iterable[Row]) -> list[Cell]:
        cells = (self._cell(key, row) for row in rows)
        return [cell for cell in cells if not says_no(text_of(cell))]

    def _last_day(self, key: str, rows: Sequence[Row]) -> date | None:
        cells = self._filled(key, rows)
        if key == "shipped_on" and self._is_status_a_mark:
            cells = [cell for cell in cells if not says_yes(text_of(cell))]
        facts = [self._days.read(line) for cell in cells for line in lines_of(cell)]
        if problem := next(filter(None, (fact.problem for fact in facts)), None):
            raise Unreadable(problem)
        return max((date.fromisoformat(fact.value) for fact in facts), default=None)

    def _delivered_on(self, rows: Sequence[Row]) -> date | None:
        """Return the day of the last delivery, unless a parcel of another row is on its way."""

        def parcel_of(row: Row) -> tuple[str, ...]:
            return tuple(text_of(self._cell(key, row)) for key in ("shipped_on", "tracking_number"))

        arrived = {parcel_of(row) for row in rows if self._filled("delivered_on", [row])}
        day = self._last_day("delivered_on", rows)
        if {Stage.SHIPPED, Stage.DELIVERED} <= set(map(stage_in, self.statuses(rows))):
            return None
        return day if arrived >= {each for each in map(parcel_of, rows) if any(each)} else None

    def _parcels(self, rows: Sequence[Row]) -> tuple[Parcel, ...]:
        return read_parcels([self._cell(key, row) for key in _FIELD_OF] for row in rows)

    def _items(self, rows: Sequence[Row]) -> tuple[Item, ...]:
        cells = [
            (self._cell("items", row), self._cell("quantity", row), status)
            for row, status in zip(rows, self._item_statuses(rows), strict=True)
        ]
        if "quantity" in self._columns:
            return tuple(item for each in cells for item in read_item(*each))
        # An export with a row for each parcel repeats the whole list.
        lists = dict.fromkeys(tuple(read_items(names, status)) for names, _, status in cells)
        return tuple(chain.from_iterable(lists))

    def _item_statuses(self, rows: Sequence[Row]) -> Sequence[Cell]:
        if "item_status" in self._columns:
            return [self._cell("item_status", row) for row in rows]
        if not self.has_an_item_each(rows):
            return [None] * len(rows)
        dispatches = [text_of(self._cell("shipped_on", row)) for row in rows]
        return item_statuses(self.statuses(rows), dispatches)

    def _money(self, key: str, rows: Sequence[Row]) -> Money | None:
        amounts, named = set(), []
        for cell in self._filled(key, rows):
            digits, currencies = split_amount(text_of(cell))
            fact = self._amounts.read(digits if isinstance(cell, str) else cell)
            if fact.problem or not re.fullmatch(r"-?[\d.]+", fact.value):
                raise Unreadable(fact.problem or "is not an amount")
            # Some systems book a refund as a negative amount.
            amounts.add(Decimal(fact.value.removeprefix("-") if key == "refunded" else fact.value))
            named += currencies
        if not any(amounts):
            return None
        if min(amounts) < 0:
            raise Unreadable("is less than nothing")
        return Money(_the_one(amounts), self._currency(key, rows, named))

    def _currency(self, key: str, rows: Sequence[Row], named: list[str]) -> str:
        own = [currency_of(text_of(cell)) for cell in self._filled("currency", rows)]
        if None in own:
            raise Unreadable("has an unknown currency")
        found = {*named, *filter(None, own)} or {*split_header(self._columns[key][0])[1]}
        if not found and key == "refunded" and "total" in self._columns:
            totals = (split_amount(text_of(cell))[1] for cell in self._filled("total", rows))
            return self._currency("total", rows, next(totals, []))
        if len(exact := found.difference(SHARED_SIGNS) or found) > 1:
            raise Unreadable("has two currencies")
        return next(iter(exact), "")

    def _address(self, rows: Sequence[Row]) -> str:
        addresses = {address_of(self._cells("address", row)) for row in rows} - {""}
        return _the_one(addresses) if addresses else ""

    def _invoice(self, rows: Sequence[Row]) -> str:
        invoices = set(map(text_of, self._filled("invoice", rows)))
        invoice = _the_one(invoices) if invoices else ""
        if not invoice or is_link(invoice):
            return invoice
        return _pdf_in(self._settings.invoice_folder(), invoice)


def address_of(cells: Iterable[Cell]) -> str:
    """Join the parts of an address. Exports repeat some, as both street and first line."""
    lines = (line for cell in cells for line in lines_of(cell))
    written = (part.strip() for line in lines for part in re.split(r",|<br ?/?>", line))
    # A postcode may be marked as text, as in '01067, and 's-Hertogenbosch is not.
    parts = (record_id(part) if any(map(str.isdigit, part)) else part for part in written)
    address = ", ".join(dict.fromkeys(part for part in parts if part.strip("-–—")))
    if len(address) > _LONGEST_ADDRESS:
        raise Unreadable(f"is longer than {_LONGEST_ADDRESS} characters")
    if says_no(address):
        return ""
    if not any(map(str.isalpha, address)):
        raise Unreadable("is not an address")
    return address


def _pdf_in(folder: Path | None, written: str) -> str:
    """Resolve an invoice's path. Whoever can fill in a cell must not get any file mailed."""
    if not written.lower().endswith(".pdf") or re.match(r"\w\w+:|www\.", written):
        raise Unreadable("is neither an http or https link nor the path of a PDF")
    if folder is None:
        raise Unreadable("is a path. Set `invoices` to the folder that it is in")
    try:
        path = (folder / written.replace("\\", "/")).resolve()
    except (OSError, RuntimeError):  # Links that lead in a circle.
        raise Unreadable("is a path that leads nowhere") from None
    if not path.is_relative_to(folder.resolve()) or path.suffix.lower() != ".pdf":
        raise Unreadable("is no PDF inside the folder of invoices. Set `invoices` to that folder")
    return str(path)


def _the_one(values: set[_T]) -> _T:
    if len(values) > 1:
        raise Unreadable("differs between the order's rows")
    return next(iter(values))
