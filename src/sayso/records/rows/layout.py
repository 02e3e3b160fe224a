"""Makes records of rows. Only the declared columns, and those that bear on the status, get here."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, partial
from itertools import chain, islice
from typing import cast

from sayso.config.records import RecordSettings
from sayso.desk.ids import IdShapes
from sayso.desk.record import Details, Record, Sale
from sayso.desk.statuses import PARTLY_REFUNDED, are_codes, meaning_of
from sayso.mail.addresses import domain_of, everyone_at, is_named_in, spellings_of
from sayso.records.rows.cancellations import (
    EVENTS,
    Cells,
    Kind,
    SideColumn,
    is_refund_pending,
    kind_of,
    refund_beside,
    says_no,
    status_beside,
)
from sayso.records.rows.cells import Cell, contacts_in, record_id, text_of
from sayso.records.rows.cells import Row as Row
from sayso.records.rows.details import DetailReader
from sayso.records.rows.dispatch import joint_status
from sayso.records.rows.facts import FactColumn

_ROWS_THAT_SHOW_CODES = 2000


def declared_columns(settings: RecordSettings) -> tuple[str, ...]:
    """List the columns that the settings name, each once and the id first."""
    details = chain.from_iterable(settings.columns.of_details().values())
    return tuple(dict.fromkeys((*essential_columns(settings), *details)))


def essential_columns(settings: RecordSettings) -> tuple[str, ...]:
    """List the columns of all but the details, which a record can do without."""
    columns = settings.columns
    named = (columns.id, columns.status, *columns.contacts, columns.name, columns.date)
    facts = (fact.column for fact in settings.facts.values())
    return tuple(filter(None, (*named, columns.cancelled, columns.payment, *facts)))


def column_key(name: str) -> str:
    """Normalise a column's name: case, spaces, dashes and underscores do not count."""
    return re.sub(r"[\s_\ufeff\u200b-]+", "", unicodedata.normalize("NFKC", name)).casefold()


class Layout:
    """Knows where each part of a record stands in a row."""

    def __init__(
        self,
        settings: RecordSettings,
        rows: Callable[[], Iterable[Row]] = tuple,
        further: Sequence[str] = (),
    ) -> None:
        """Set up the layout. `further` names the cells that follow the declared ones in each row.

        The source's other `rows` may show how it writes dates, numbers and statuses.
        """
        self._settings = settings
        self._rows = rows
        self._place = {name: place for place, name in enumerate(declared_columns(settings))}
        self.contact_places = [self._place[name] for name in settings.columns.contacts]
        self.beside = _side_columns(settings, further)
        self._made_on = FactColumn("date", settings, partial(self._column, settings.columns.date))
        self._facts = {
            name: FactColumn(fact.type, settings, partial(self._column, fact.column))
            for name, fact in settings.facts.items()
        }
        self._details = DetailReader(settings, self._place, rows)

    def shapes(self, ids: Iterable[str]) -> IdShapes:
        pattern = self._settings.id_pattern
        return IdShapes.from_pattern(pattern) if pattern else IdShapes.learn(ids)

    def records(self, rows: Sequence[Row]) -> list[Record]:
        """Make records of rows that share an id: one each, or one in all if they are line items."""
        if self._settings.line_items and len(rows) > 1 and (whole := self._whole(rows)):
            return [whole]
        return list(map(self.record, rows))

    def record(self, row: Row) -> Record:
        return cast(Record, self._whole([row]))  # One row cannot disagree.

    def addresses_standing_for(self, address: str) -> list[str]:
        """List the addresses that this person's records may name, by `second_addresses` too."""
        seconds = self._settings.second_addresses
        return [*spellings_of(address), *(x for x in seconds if is_named_in(address, seconds[x]))]

    def _whole(self, rows: Sequence[Row]) -> Record | None:
        """Make one record of an order's rows, or return None if they disagree."""
        details, statuses = self._details.read(rows), self._details.statuses(rows)
        if len(set(statuses) - {""}) > 1 and self._details.has_an_item_each(rows):
            statuses = [joint_status(statuses) or each for each in statuses]
        beside = [cell for row in rows for cell in self._beside(row)]
        if (details.refunded or details.refunded_on) and is_refund_pending(statuses[0], beside):
            details = replace(details, refunded=None, refunded_on=None)
        whole = _merged([self._record(*each, details) for each in zip(rows, statuses, strict=True)])
        if whole and (refund := refund_beside(whole.status, beside, details)):
            return replace(whole, details=replace(details, refund=refund))
        return whole

    def _beside(self, row: Row) -> Cells:
        return [(column, text_of(row[place])) for place, column in self.beside.items()]

    def _record(self, row: Row, written: str, details: Details) -> Record:
        columns = self._settings.columns
        status = status_beside(written, self._beside(row), details)
        is_as_written = status in (written, written + PARTLY_REFUNDED)
        return Record(
            id=record_id(row[0]),
            status=status,
            has_code=self._is_code(written) if is_as_written else True,
            contacts=self._contacts(row),
            name=text_of(self._cell(row, columns.name)),
            declared={
                name: self._facts[name].read(self._cell(row, fact.column))
                for name, fact in self._settings.facts.items()
            },
            made_on=self._made_on.day(self._cell(row, columns.date)),
            details=details,
            notes_dispatch=self._notes_dispatch,
            sale=next((cell for cell in row[len(self._place) :] if isinstance(cell, Sale)), None),
        )

    @cached_property
    def _notes_dispatch(self) -> bool:
        column = self._settings.columns.shipped_on
        return bool(column) and not all(says_no(text_of(each)) for each in self._column(column))

    def _is_code(self, status: str) -> bool:
        if self._settings.is_status_code(status):
            return bool(status)
        return bool(meaning_of(status)) and self._has_codes

    @cached_property
    def _has_codes(self) -> bool:
        cells = islice(self._column(self._settings.columns.status), _ROWS_THAT_SHOW_CODES)
        return are_codes(set(filter(None, map(text_of, cells))))

    def _contacts(self, row: Row) -> tuple[str, ...]:
        named = contacts_in([row[place] for place in self.contact_places])
        seconds = (
            each for first in named for each in self._settings.second_addresses.get(first, ())
        )
        companies = set(map(domain_of, named)).intersection(self._settings.company_domains)
        return tuple(sorted({*named, *seconds, *map(everyone_at, companies)}))

    def _cell(self, row: Row, column: str | None) -> Cell:
        return row[self._place[column]] if column else None

    def _column(self, column: str | None) -> Iterable[Cell]:
        return (self._cell(row, column) for row in self._rows())


def newest_first(records: Iterable[Record]) -> list[Record]:
    """Sort records by date. Those with none keep the order that they came in."""
    return sorted(records, key=lambda record: record.made_on or date.min, reverse=True)


def _side_columns(settings: RecordSettings, further: Sequence[str]) -> dict[int, SideColumn]:
    """Find the columns that bear on the status, by their place in a row."""
    columns, declared = settings.columns, declared_columns(settings)
    # An earlier `sayso init` may have taken the day of a cancellation for that of the order.
    made_on = None if kind_of(columns.date or "") in EVENTS else columns.date
    parts = filter(None, (columns.id, columns.status, columns.name, made_on))
    passed_over = set(map(column_key, (*parts, *columns.contacts, *settings.ignored_columns)))
    found = {
        place: SideColumn(name, kind)
        for place, name in enumerate((*declared, *further))
        if column_key(name) not in passed_over and (kind := kind_of(name))
    }
    for name, kind in ((columns.cancelled, Kind.CANCELLED), (columns.payment, Kind.PAYMENT_STATE)):
        if name:
            found[declared.index(name)] = SideColumn(name, kind, is_declared=True)
    return found


def _merged(items: list[Record]) -> Record | None:
    """Merge line items into one record, or return None if they disagree.

    Exports often fill in an order's cells on its first row alone, so an empty cell agrees.
    """
    whole = items[0]
    for item in items[1:]:
        pairs = [
            (whole.id, item.id),
            (whole.contacts, item.contacts),
            *zip(whole.facts.values(), item.facts.values(), strict=True),
        ]
        if any(one and other and one != other for one, other in pairs):
            return None
        whole = replace(
            whole,
            status=whole.status or item.status,
            has_code=whole.has_code or item.has_code,
            contacts=whole.contacts or item.contacts,
            name=whole.name or item.name,
            declared={n: f if f.value else item.declared[n] for n, f in whole.declared.items()},
            made_on=whole.made_on or item.made_on,
        )
    return whole
