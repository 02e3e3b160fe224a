"""Wakes a process's loops when any process has written to the database."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sayso.store.database import NOTIFY_CHANNEL, Database

BUSY_SECONDS = 1
CALM_SECONDS = 10

_BUSY_POLL_SECONDS = 0.04  # For the writes of other processes, on SQLite.
_LEAST_GAP_SECONDS = 0.01  # A burst of writes wakes the loops a few times, not once each.
_IS_BUSY = """
    SELECT EXISTS (SELECT 1 FROM approvals WHERE status IN ('pending', 'approved', 'sending'))
        OR EXISTS (SELECT 1 FROM approvals WHERE due_at IS NOT NULL)
        OR EXISTS (SELECT 1 FROM inbound WHERE due_at IS NOT NULL)
"""


class Changes:
    """Watches the database for writes.

    It is only a hint: every waiter also has a timeout, so a missed change only delays work.
    """

    def __init__(
        self, database: Database, stop: threading.Event, calm_poll_seconds: float = 0.1
    ) -> None:
        self._database = database
        self._stop = stop
        self._calm_poll_seconds = calm_poll_seconds
        self._changed = threading.Condition()
        self._callbacks: set[Callable[[], object]] = set()
        self._busy = threading.Event()  # Set while an approval or a mail may fall due.
        self.version = 0
        threading.Thread(target=self._watch, name="changes", daemon=True).start()

    @property
    def stopped(self) -> bool:
        return self._stop.is_set()

    def run_or_wait(self, work: Callable[[], object], timeout: float = BUSY_SECONDS) -> None:
        """Do a piece of work and, if there was none, wait until there may be."""
        seen = self.version
        if not work():
            self.wait(seen, timeout)

    def run_on_change(self, work: Callable[[], object]) -> None:
        """Like `run_or_wait`, with a long timeout while no approval or mail is open."""
        self.run_or_wait(work, BUSY_SECONDS if self._busy.is_set() else CALM_SECONDS)

    def sweep(self, work: Callable[[], object]) -> None:
        """Do timed work, then pause: briefly while an approval or mail is open, else longer."""
        work()
        self._busy.wait(CALM_SECONDS)
        self._stop.wait(BUSY_SECONDS)

    def wait(self, seen_version: int, timeout: float) -> None:
        """Block until the database changes after `seen_version`, or the timeout passes."""
        with self._changed:
            self._changed.wait_for(
                lambda: self.version != seen_version or self._stop.is_set(), timeout
            )

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call back at each change, on the watcher's thread, for a waiter that cannot block."""
        with self._changed:
            self._callbacks.add(callback)
        try:
            yield
        finally:
            with self._changed:
                self._callbacks.discard(callback)

    def _watch(self) -> None:
        signals = self._polled if self._database.is_sqlite else self._notified
        while not self._stop.is_set():
            # The loops report an outage; here it only means connecting again.
            with suppress(Exception):
                pooled = self._database.engine.raw_connection()
                connection: Any = pooled.driver_connection
                try:
                    for _ in signals(connection):
                        self._announce(is_busy=connection.execute(_IS_BUSY).fetchall()[0][0])
                        time.sleep(_LEAST_GAP_SECONDS)
                finally:
                    pooled.invalidate()  # It is still listening, so the pool must not reuse it.
            self._announce(is_busy=True)
            self._stop.wait(1)
        self._announce(is_busy=True)

    def _announce(self, *, is_busy: bool) -> None:
        if is_busy:
            self._busy.set()
        else:
            self._busy.clear()
        with self._changed:
            self.version += 1
            self._changed.notify_all()
            for callback in self._callbacks:
                callback()

    def _polled(self, connection: Any) -> Iterator[None]:
        """Yield at each change to SQLite."""
        seen, written = None, self._database.written
        while not self._stop.is_set():
            if written.wait(_BUSY_POLL_SECONDS if self._busy.is_set() else self._calm_poll_seconds):
                written.clear()
            version = connection.execute("PRAGMA data_version").fetchall()
            if version != seen:
                seen = version
                yield

    def _notified(self, connection: Any) -> Iterator[None]:
        """Yield at each change to PostgreSQL."""
        connection.autocommit = True
        connection.execute(f"LISTEN {NOTIFY_CHANNEL}")
        yield
        while not self._stop.is_set():
            if list(connection.notifies(timeout=1, stop_after=1)):
                list(connection.notifies(timeout=0))  # One wake-up stands for them all.
                yield
