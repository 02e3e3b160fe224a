"""The row-count guard: a source that has lost most rows, or its end, counts as unavailable.

Otherwise a broken export would look like deleted records. The last good count is in the database,
so that a process which starts later knows it too.
"""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import bindparam, select

from sayso.desk.ids import IdShapes
from sayso.desk.record import Extent, Record, RecordSource, SourceUnavailable, all_of, why_hidden
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import record_counts

FEWEST_LOST = 3  # Or deleting two of three rows would count.
FEWEST_CUT_OFF = 2  # A last row that goes alone was more likely deleted.

_COUNT = Compiled(select(record_counts.c.rows).filter_by(source=bindparam("name")))


class RowsVanished(SourceUnavailable):
    """The source has lost over half of its rows."""


class RowCountGuard:
    """A `RecordSource` that wraps another, and compares its size with the last good count."""

    def __init__(self, source: RecordSource, name: str, database: Database) -> None:
        self._source = source
        self._name = name
        self._database = database
        self._accept = f"`sayso records accept --source {shlex.quote(name)}`"

    def id_shapes(self) -> IdShapes:
        self.extent()
        return self._source.id_shapes()

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Record]:
        records = self._source.lookup(record_id, fresh=fresh)
        extent = self.extent()  # Afterwards, since the lookup may be what read the shorter file.
        if extent and extent.cut and all(each.id == extent.cut.open_id for each in records):
            raise self._stalled()
        return records

    def all_of(self, address: str, *, fresh: bool = True) -> list[Record] | None:
        records = all_of(self._source, address, fresh=fresh)
        if (extent := self.extent()) and extent.cut:
            raise self._stalled()
        return records

    def why_hidden(self, record_id: str) -> str | None:
        return why_hidden(self._source, record_id)

    def of_contact(self, address: str, limit: int) -> list[Record]:
        return self._source.of_contact(address, limit)

    def sample(self) -> Iterator[Record]:
        return self._source.sample()

    def extent(self) -> Extent | None:
        """Return the source's size, or its former size while it may be cut short.

        Raises RowsVanished if most rows are gone.
        """
        if (extent := self._source.extent()) is None:
            return None
        had = last_count(self._database, self._name) or 0
        if extent.rows * 2 < had and had - extent.rows >= FEWEST_LOST:
            raise RowsVanished(
                f"'{self._name}' has {extent.rows:,} rows, and had {had:,}. Restore them or, "
                f"if that is right, run {self._accept}."
            )
        if extent.cut and had - extent.rows >= FEWEST_CUT_OFF:
            return replace(extent, rows=had)
        return replace(extent, cut=None)

    def _stalled(self) -> SourceUnavailable:
        return SourceUnavailable(
            f"'{self._name}' ends earlier than it did, so its export may have stalled. "
            f"Finish it or, if the rows were deleted, run {self._accept}."
        )


def last_count(database: Database, name: str) -> int | None:
    with database.read() as connection:
        found = _COUNT.rows(connection, {"name": name})
    return int(found[0]["rows"]) if found else None


def note_count(database: Database, name: str, rows: int) -> None:
    """Store the count that the source is compared with from now on."""
    if last_count(database, name) != rows:
        with database.write() as transaction:
            transaction.connection.execute(record_counts.delete().filter_by(source=name))
            transaction.connection.execute(record_counts.insert().values(source=name, rows=rows))
