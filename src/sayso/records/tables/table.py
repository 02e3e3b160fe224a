"""A table that was read whole, with only the columns that count. It never changes."""

import marshal
import re
import zlib
from array import array
from collections.abc import Collection, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from operator import itemgetter

from sayso.config.records import RecordSettings
from sayso.desk.ids import id_key
from sayso.desk.record import Record, SourceMisconfigured
from sayso.mail.addresses import domain_of, everyone_at, is_named_in, mailbox_key
from sayso.records.rows.cells import EXACT_BELOW, Cell, record_id
from sayso.records.rows.layout import Layout, Row, column_key, declared_columns, newest_first
from sayso.records.tables.header import Body, is_totals

_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d{1,3})")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.'’ ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
_ZERO_DECIMALS = re.compile(r"(\d{4,})[.,]0+")

_ROWS_PER_BLOCK = 32  # A lookup unpacks one block.

MAX_ROWS = 2_000_000

_MOST_SEARCHES = 1000
_ROWS_AT_EACH_END = 500  # Of one contact's. An export is sorted one way or the other.


class DamagedId(ValueError):
    """A spreadsheet has changed an id for good. The text finishes "The id ..."."""


class Table:
    def __init__(self, settings: RecordSettings, body: Body, where: str) -> None:
        """Read all rows of `body`. They hold text and floats; only an id may be of another type."""
        self.where = where
        self.rows = PackedRows()
        self._settings = settings
        self._searched: dict[frozenset[str], list[int]] = {}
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
        places = self._places_naming(self._layout.addresses_standing_for(address))
        records = self._records_at(places)
        return newest_first(each for each in records if is_named_in(address, each.contacts))[:limit]

    def all_of(self, address: str) -> list[Record] | None:
        domain = domain_of(address)
        company = f"@{domain}" if domain in self._settings.company_domains else everyone_at(domain)
        places = self._places_naming([*self._layout.addresses_standing_for(address), company])
        if len(places) == 2 * _ROWS_AT_EACH_END:
            return None
        return newest_first(each for each in self._records_at(places) if each.has_contact(address))

    def __iter__(self) -> Iterator[Record]:
        for place, row in enumerate(self.rows):
            key = id_key(str(row[0]))
            if not self._settings.line_items:
                yield self._layout.record(row)
            elif place == next(self.rows.places_of(key)):
                yield from self.lookup(key)

    def _records_at(self, places: list[int]) -> list[Record]:
        rows = (self.rows[place] for place in reversed(places))
        if not self._settings.line_items:
            return list(map(self._layout.record, rows))
        keys = dict.fromkeys(id_key(str(row[0])) for row in rows)
        return [record for key in keys for record in self.lookup(key)]

    def _places_naming(self, addresses: list[str]) -> list[int]:
        """Find the rows that may name one of these. It searches all rows, so it is cached."""
        patterns = frozenset(map(_pattern_of, addresses))
        if (places := self._searched.get(patterns)) is None:
            places = list(self.rows.places_holding(patterns))
            del places[_ROWS_AT_EACH_END:-_ROWS_AT_EACH_END]
            if len(self._searched) >= _MOST_SEARCHES:
                self._searched.clear()
            self._searched[patterns] = places
        return places

    def _keep(self, body: Body) -> Iterator[str]:
        """Store the rows, and yield each id meanwhile, so that the ids are never all held."""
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
            return _saved_id(row[0])
        except DamagedId as damage:
            raise SourceMisconfigured(
                f"{self.where}, row {number}: the id {damage}. Format the column "
                f"'{self._settings.columns.id}' as text, and enter or export the ids again."
            ) from None

    def _is_record(self, written: str, row: Row) -> bool:
        """Tell a record from a repeated header, or from a line such as "Page 2"."""
        if written.isdigit() or any("@" in str(row[at]) for at in self._layout.contact_places):
            return True
        if column_key(written) == column_key(self._settings.columns.id):
            return False
        is_worded = " " in written or not any(map(str.isdigit, written))
        return not is_worded or any(map(str.isalpha, str(row[self.status_place])))


class PackedRows:
    """Many rows in little memory: compressed blocks, with a hash table over their keys.

    Append rows of text and floats, call `finish` once, and from then on only read.

    In bench/records.py, an indexed sqlite3 table in memory was no faster and needed 150 MB more for
    a million rows, and 300 MB more during a reload. One on disk would leave customers' records in a
    temporary file.
    """

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._pending: list[Row] = []
        self._hashes = array("q")
        self._first_in_bucket = array("i")
        self._next_in_bucket = array("i")

    def __len__(self) -> int:
        return len(self._hashes)

    def __getitem__(self, place: int) -> Row:
        block, within = divmod(place, _ROWS_PER_BLOCK)
        return _rows_in(self._blocks[block])[within]

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(map(_rows_in, self._blocks))

    def append(self, key: str, row: Row) -> None:
        self._hashes.append(hash(key))
        self._pending.append(row)
        if len(self._pending) == _ROWS_PER_BLOCK:
            self._pack()

    def finish(self) -> None:
        self._pack()
        buckets, hashes = 2 * len(self) + 1, self._hashes
        first = self._first_in_bucket = array("i", [-1]) * buckets
        following = self._next_in_bucket = array("i", [-1]) * len(self)
        for place in reversed(range(len(self))):
            bucket = hashes[place] % buckets
            following[place] = first[bucket]
            first[bucket] = place

    def places_of(self, key: str) -> Iterator[int]:
        """Yield in order the places of rows with this key's hash. The caller compares the keys."""
        wanted = hash(key)
        place = self._first_in_bucket[wanted % len(self._first_in_bucket)]
        while place >= 0:
            if self._hashes[place] == wanted:
                yield place
            place = self._next_in_bucket[place]

    def places_holding(self, patterns: Collection[str]) -> Iterator[int]:
        """Yield the places of rows that match one of these lower-case patterns, in any case."""
        in_block = [re.compile(each.encode()).search for each in patterns]  # Quicker than one.
        in_cell = re.compile("|".join(patterns)).search
        for number, block in enumerate(self._blocks):
            text = zlib.decompress(block).lower()
            if any(search(text) for search in in_block):
                rows = enumerate(_rows_in(block), number * _ROWS_PER_BLOCK)
                yield from (at for at, row in rows if any(in_cell(str(c).lower()) for c in row))

    def _pack(self) -> None:
        self._blocks.append(zlib.compress(marshal.dumps(self._pending), 1))
        self._pending = []


def _saved_id(cell: Cell) -> str:
    """Restore an id that a spreadsheet took for a number. Raises DamagedId if that is not safe."""
    if isinstance(cell, date | time | timedelta):
        raise DamagedId("was turned into a date")
    if isinstance(cell, float | int) and abs(cell) >= EXACT_BELOW:
        raise DamagedId("is stored as a number, which keeps only 15 digits")
    text = record_id(cell)
    if not text[:1].isdigit() or text.isalnum():
        return text
    if match := _SCIENTIFIC.fullmatch(text):
        first, decimals, exponent = match.groups("")
        if len(decimals) < int(exponent):
            raise DamagedId(f"{text} has lost digits to scientific notation")
        return _saved_id(float(Decimal(f"{first}.{decimals}0e{exponent}")))
    if match := _GROUPED.fullmatch(text):
        return match[1].replace(match[2], "")
    return match[1] if (match := _ZERO_DECIMALS.fullmatch(text)) else text


def _rows_in(block: bytes) -> list[Row]:
    rows: list[Row] = marshal.loads(zlib.decompress(block))
    return rows


def _pattern_of(address: str) -> str:
    """Make a pattern for as much of the address as a cell must hold."""
    local, _, domain = mailbox_key(address).rpartition("@")
    if domain == "gmail.com":  # With any dots, any tag, and either domain.
        return r"\.?".join(map(re.escape, local)) + "[+@]"
    is_accented = "xn--" in domain or not domain.isascii()
    return re.escape(f"{local}@" if is_accented else address)
