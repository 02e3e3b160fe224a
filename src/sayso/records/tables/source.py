"""The `RecordSource` of a table that is read whole, and the polling of a remote one."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from sayso.desk.ids import IdShapes
from sayso.desk.record import Cut, Extent, Record, SourceUnavailable
from sayso.errors import SaysoError
from sayso.records.clock import Clock
from sayso.records.errors import copy_of
from sayso.records.tables.table import Table

MAX_BACKOFF_SECONDS = 60


@dataclass(frozen=True)
class Snapshot:
    """A table as it was last read."""

    table: Table
    saved_at: datetime | None = None
    cut: Cut | None = None


class TableSource:
    def __init__(self, current: Callable[[bool], Snapshot]) -> None:
        """Set up the source. `current` gives the snapshot, and is told whether it must be fresh."""
        self._current = current

    def id_shapes(self) -> IdShapes:
        return self._current(False).table.shapes

    def lookup(self, record_id: str, *, fresh: bool = True) -> list[Record]:
        return self._current(fresh).table.lookup(record_id)

    def of_contact(self, address: str, limit: int) -> list[Record]:
        return self._current(False).table.of_contact(address, limit)

    def all_of(self, address: str, *, fresh: bool = True) -> list[Record] | None:
        return self._current(fresh).table.all_of(address)

    def sample(self) -> Iterator[Record]:
        return iter(self._current(False).table)

    def extent(self) -> Extent:
        snapshot = self._current(False)
        return Extent(
            len(snapshot.table), snapshot.saved_at, snapshot.table.side_columns, snapshot.cut
        )


def refuse_if_emptied(table: Table, before: Table | None) -> None:
    if before and not table:
        fix = "It may be in the middle of a save. If it is meant to be empty, restart Sayso."
        raise SourceUnavailable(f"{table.where} has lost all its rows. {fix}")


class Quota:
    """Lets a burst through and spaces out the rest, so that no minute has over `per_minute`."""

    def __init__(self, per_minute: int, clock: Clock) -> None:
        burst = max(1, per_minute * 2 // 5)
        self._gap = 60 / (per_minute - burst)
        self._lead = (burst - 1) * self._gap
        self._clock = clock
        self._due = -math.inf
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            now = self._clock.now()
            due = max(self._due, now)
            self._due = due + self._gap
        self._clock.sleep(max(0, due - self._lead - now))


class Poller:
    """Keeps a snapshot of a remote table, and decides when to read it again."""

    def __init__(
        self, read: Callable[[], Snapshot], every: float, quota: Quota, clock: Clock
    ) -> None:
        self._read = read
        self._every = every
        self._quota = quota
        self._now = clock.now
        self._lock = threading.Lock()
        self._outcome: Snapshot | SourceUnavailable | None = None
        self._reads_begun = 0
        self._failures = 0
        self._due = -math.inf

    def current(self, fresh: bool) -> Snapshot:
        begun = self._reads_begun
        # Whoever can do with the last snapshot does not queue behind a slow request.
        if self._lock.acquire(blocking=fresh or self._outcome is None):
            try:
                # A read that began while we waited is fresh enough. One failure may be chance.
                must_ask = fresh and begun == self._reads_begun and self._failures <= 1
                if must_ask or self._now() >= self._due:
                    self._refresh()
            finally:
                self._lock.release()
        outcome = self._outcome
        if isinstance(outcome, SourceUnavailable):
            raise copy_of(outcome)
        assert outcome is not None
        return outcome

    def _refresh(self) -> None:
        self._quota.wait()
        self._reads_begun += 1
        try:
            self._outcome = self._read()
        except SaysoError as error:
            kind = type(error) if isinstance(error, SourceUnavailable) else SourceUnavailable
            self._outcome = kind(str(error))
            self._failures += 1
            self._due = self._now() + min(2 ** min(self._failures, 10), MAX_BACKOFF_SECONDS)
        except BaseException:
            self._reads_begun -= 1  # Or those who wait would take the old snapshot for a fresh one.
            raise
        else:
            self._failures = 0
            self._due = self._now() + self._every
