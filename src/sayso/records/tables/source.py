"""The port's five calls, for any source that is read whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sayso.desk.ids import IdShapes
from sayso.desk.record import Cut, Extent, Record, SourceUnavailable
from sayso.records.tables.table import Table


@dataclass(frozen=True)
class Copy:
    table: Table
    saved_at: datetime | None = None
    cut: Cut | None = None


class WholeSource:
    def __init__(self, current: Callable[[bool], Copy]) -> None:
        """`current` is told whether the copy must be fresh."""
        self._current = current

    def id_shapes(self) -> IdShapes:
        return self._current(False).table.shapes

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Record]:
        return self._current(fresh).table.lookup(record_id)

    def of_contact(self, address: str, limit: int) -> list[Record]:
        return self._current(False).table.of_contact(address, limit)

    def sample(self) -> Iterator[Record]:
        return iter(self._current(False).table)

    def extent(self) -> Extent:
        copy = self._current(False)
        return Extent(len(copy.table), copy.saved_at, copy.table.side_columns, copy.cut)


def refuse_if_emptied(table: Table, before: Table | None) -> None:
    if before and not table:
        fix = "It may be in the middle of a save. If it is meant to be empty, restart Sayso."
        raise SourceUnavailable(f"{table.where} has lost all its rows. {fix}")
