"""A table that was read whole, with only the columns that count. It never changes."""

import re
from collections.abc import Iterator
from operator import itemgetter

from sayso.config.records import RecordSettings
from sayso.desk.ids import id_key
from sayso.desk.record import Record, SourceMisconfigured
from sayso.mail.contacts import is_named_in, mailbox_key
from sayso.records.rows.layout import Layout, Row, column_key, declared_columns, newest_first
from sayso.records.tables.header import Body
from sayso.records.tables.ids import SpoiltId, saved_id
from sayso.records.tables.packed_rows import PackedRows
from sayso.records.tables.totals import is_totals

MAX_ROWS = 2_000_000

_MOST_SEARCHES = 1000
_ROWS_AT_EACH_END = 500  # Of one contact's. An export is sorted one way or the other.


class Table:
    def __init__(self, settings: RecordSettings, body: Body, where: str) -> None:
        """Its rows hold text and floats. Only an id may be of another type."""
        self.where = where
        self.rows = PackedRows()
        self._settings = settings
        self._searched: dict[str, list[int]] = {}
        self._layout = Layout(settings, self.rows.__iter__, [*body.header.further.values()])
        self.side_columns = tuple(each.name for each in self._layout.beside.values())
        self.status_place = declared_columns(settings).index(settings.columns.status)
        ids = self._keep(body)
        self.shapes = self._layout.shapes(ids)
        for _ in ids:  # With an `id_pattern`, nothing has asked for them.
            pass
        self.rows.finish()

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def last_id(self) -> str:
        return str(self.rows[len(self) - 1][0]) if self else ""

    def lookup(self, record_id: str) -> list[Record]:
        return self._layout.records(self.rows_of(record_id))

    def rows_of(self, record_id: str) -> list[Row]:
        key = id_key(record_id)
        rows = (self.rows[place] for place in self.rows.places_of(key))
        return [row for row in rows if id_key(str(row[0])) == key]

    def of_contact(self, address: str, limit: int) -> list[Record]:
        rows = (self.rows[place] for place in reversed(self._places_naming(address)))
        if self._settings.line_items:
            keys = dict.fromkeys(id_key(str(row[0])) for row in rows)
            records = [record for key in keys for record in self.lookup(key)]
        else:
            records = list(map(self._layout.record, rows))
        return newest_first(each for each in records if is_named_in(address, each.contacts))[:limit]

    def __iter__(self) -> Iterator[Record]:
        for place, row in enumerate(self.rows):
            key = id_key(str(row[0]))
            if not self._settings.line_items:
                yield self._layout.record(row)
            elif place == next(self.rows.places_of(key)):
                yield from self.lookup(key)

    def _places_naming(self, address: str) -> list[int]:
        """Remembered, since it takes a search of all the rows."""
        if (places := self._searched.get(address)) is None:
            named = set(map(_pattern_of, self._layout.addresses_standing_for(address)))
            places = sorted({at for each in named for at in self.rows.places_holding(each)})
            del places[_ROWS_AT_EACH_END:-_ROWS_AT_EACH_END]
            if len(self._searched) >= _MOST_SEARCHES:
                self._searched.clear()
            self._searched[address] = places
        return places

    def _keep(self, body: Body) -> Iterator[str]:
        """Yields each id as its row is stored, so that they are never all held at once."""
        append, contact = self.rows.append, self._layout.contact_places[0]
        places = (*body.header.places(self.where), *body.header.further)
        pick = itemgetter(*places, places[0])  # With one place it would give no tuple.
        for count, (number, cells) in enumerate(body.rows):
            if count == MAX_ROWS:
                fix = "Leave out the old records."
                raise SourceMisconfigured(f"{self.where} has over {MAX_ROWS:,} rows. {fix}")
            row = pick(cells)[:-1]
            address = str(row[contact])
            is_plain = "@" in address and " " not in address
            if not is_plain and is_totals(cells, row[0], row[self.status_place]):
                continue
            written = str(row[0])
            key = written.removeprefix("#").replace("-", "").upper()
            # Most ids are this plain, and the full reading would double the time to load.
            if not (written is row[0] and key.isascii() and key.isalnum()):
                written = self._id_in(row, number)
                key, row = id_key(written), [written, *row[1:]]
            if key and (is_plain or self._is_record(written, row)):
                append(key, row)
                yield written

    def _id_in(self, row: Row, number: int) -> str:
        try:
            return saved_id(row[0])
        except SpoiltId as spoilt:
            raise SourceMisconfigured(
                f"{self.where}, row {number}: the id {spoilt}. Format the column "
                f"'{self._settings.columns.id}' as text, and enter or export the ids again."
            ) from None

    def _is_record(self, written: str, row: Row) -> bool:
        """Not the header again, nor a line such as "Page 2"."""
        if written.isdigit() or any("@" in str(row[at]) for at in self._layout.contact_places):
            return True
        if column_key(written) == column_key(self._settings.columns.id):
            return False
        is_worded = " " in written or not any(map(str.isdigit, written))
        return not is_worded or any(map(str.isalpha, str(row[self.status_place])))


def _pattern_of(address: str) -> str:
    """An expression for as much of the address as a cell must hold."""
    local, _, domain = mailbox_key(address).rpartition("@")
    if domain == "gmail.com":  # With any dots, any tag, and either domain.
        return r"\.?".join(map(re.escape, local)) + "[+@]"
    is_accented = "xn--" in domain or not domain.isascii()
    return re.escape(f"{local}@" if is_accented else address)
