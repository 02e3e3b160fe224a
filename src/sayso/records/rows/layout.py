"""Makes records of rows. Only the columns that the config declares ever get this far."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from sayso.config.records import RecordSettings
from sayso.desk.ids import IdShapes
from sayso.desk.record import Record
from sayso.mail.contacts import domain_of, everyone_at
from sayso.records.rows.cells import Cell, contacts_in, record_id, text_of
from sayso.records.rows.dates import is_date
from sayso.records.rows.facts import FactColumn
from sayso.records.rows.payment import with_payment

Row = Sequence[Cell]  # The cells of `declared_columns`, in that order.


def declared_columns(settings: RecordSettings) -> tuple[str, ...]:
    """Each once, and the id first."""
    columns = settings.columns
    named = (columns.id, columns.status, *columns.contacts, columns.name, columns.date)
    facts = (fact.column for fact in settings.facts.values())
    return tuple(dict.fromkeys(filter(None, (*named, columns.cancelled, columns.payment, *facts))))


def column_key(name: str) -> str:
    """What counts of a column's name: neither case, nor spaces, dashes or underscores."""
    return re.sub(r"[\s_\ufeff\u200b-]+", "", unicodedata.normalize("NFKC", name)).casefold()


class Layout:
    def __init__(self, settings: RecordSettings, rows: Callable[[], Iterable[Row]] = tuple) -> None:
        """The source's other `rows` may show how it writes dates and numbers."""
        self._settings = settings
        self._rows = rows
        self._place = {name: place for place, name in enumerate(declared_columns(settings))}
        self.contact_places = [self._place[name] for name in settings.columns.contacts]
        self._made_on = FactColumn("date", settings, partial(self._column, settings.columns.date))
        self._facts = {
            name: FactColumn(fact.type, settings, partial(self._column, fact.column))
            for name, fact in settings.facts.items()
        }

    def shapes(self, ids: Iterable[str]) -> IdShapes:
        pattern = self._settings.id_pattern
        return IdShapes.from_pattern(pattern) if pattern else IdShapes.learn(ids)

    def records(self, rows: Iterable[Row]) -> list[Record]:
        """Of rows that share an id: one each, unless they are the line items of one record."""
        records = [self.record(row) for row in rows]
        if self._settings.line_items and len(records) > 1 and (whole := _merged(records)):
            return [whole]
        return records

    def record(self, row: Row) -> Record:
        columns = self._settings.columns
        return Record(
            id=record_id(row[0]),
            status=self._status(row),
            contacts=self._contacts(row),
            name=text_of(self._cell(row, columns.name)),
            declared={
                name: self._facts[name].read(self._cell(row, fact.column))
                for name, fact in self._settings.facts.items()
            },
            made_on=self._made_on.day(self._cell(row, columns.date)),
        )

    def addresses_standing_for(self, address: str) -> list[str]:
        """What a record of this person may name: the address, or one that it is second to."""
        seconds = self._settings.second_addresses
        return [address, *(first for first in seconds if address in seconds[first])]

    def _status(self, row: Row) -> str:
        """Shopify's export goes on calling a cancelled order unfulfilled."""
        columns = self._settings.columns
        if not (cancelled := text_of(self._cell(row, columns.cancelled))):
            payment = text_of(self._cell(row, columns.payment))
            return with_payment(text_of(self._cell(row, columns.status)), payment)
        return "cancelled" if is_date(cancelled) else ""  # What "no" or "asked" means is unsure.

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
    """Records with no date keep the order that they came in."""
    return sorted(records, key=lambda record: record.made_on or date.min, reverse=True)


def _merged(items: list[Record]) -> Record | None:
    """Exports often fill in an order's cells on its first row alone, so an empty one agrees."""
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
            contacts=whole.contacts or item.contacts,
            name=whole.name or item.name,
            declared={n: f if f.value else item.declared[n] for n, f in whole.declared.items()},
            made_on=whole.made_on or item.made_on,
        )
    return whole
