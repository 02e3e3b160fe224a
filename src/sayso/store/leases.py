"""Jobs that one process alone should do at a time, such as reading a mailbox.

A lease only spares work: no promise rests on it. On SQLite it is a lock on a file. On PostgreSQL it
is an advisory lock, which the database frees when its holder dies or has been silent for too long.
"""

import math
import threading
import time
from contextlib import suppress
from hashlib import sha256
from typing import Any, Protocol

from filelock import FileLock, Timeout

from sayso.roles import Role
from sayso.store.database import Database

SILENCE_SECONDS = 10

_TRY = "SELECT pg_try_advisory_lock(%s::bigint)"
_PEERS = (
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objsubid = 2 "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class Leases(Protocol):
    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        """Takes it if it is free. Jobs that are `one_of` many are shared out among the peers."""

    def close(self) -> None: ...


def open_leases(database: Database, role: Role) -> Leases:
    return _FileLeases(database) if database.is_sqlite else _SessionLeases(database, role)


def _number(name: str, size: int) -> int:
    return int.from_bytes(sha256(name.encode()).digest()[:size]) >> 1


class _FileLeases:
    def __init__(self, database: Database) -> None:
        self._path = database.engine.url.database
        self._held: dict[str, FileLock] = {}
        self._lock = threading.Lock()

    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        with self._lock, suppress(Timeout):
            if job not in self._held:
                file = FileLock(f"{self._path}-{_number(job, 6):012x}.lock", thread_local=False)
                file.acquire(blocking=False)
                self._held[job] = file
        return job in self._held

    def close(self) -> None:
        with self._lock:
            while self._held:
                self._held.popitem()[1].release()


class _SessionLeases:
    def __init__(self, database: Database, role: Role) -> None:
        self._engine = database.engine
        self._team = _number(role, 4)
        self._session: Any = None
        self._held: dict[str, bool] = {}  # Whether each is one of many.
        self._peers = 1
        self._heard_at = -math.inf
        self._lock = threading.Lock()

    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        """Any call is the sign of life that keeps them all, so make one every few seconds."""
        with self._lock:
            try:
                if time.monotonic() - self._heard_at > 1:
                    self._show_life()
                return self._take(job, one_of)
            except self._engine.dialect.loaded_dbapi.Error:  # The locks went with the session.
                self._hang_up()
                return False

    def close(self) -> None:
        with self._lock:
            self._hang_up()

    def _take(self, job: str, one_of: int | None) -> bool:
        room = math.ceil(one_of / self._peers) - sum(self._held.values()) if one_of else 1
        if job in self._held and room < 0:
            self._ask("SELECT pg_advisory_unlock(%s::bigint)", _number(job, 8))
            del self._held[job]
        elif job not in self._held and room > 0 and self._ask(_TRY, _number(job, 8)):
            self._held[job] = one_of is not None
        return job in self._held

    def _show_life(self) -> None:
        if self._session is None:
            self._session = self._engine.raw_connection()
            self._session.driver_connection.autocommit = True
            self._ask("SELECT set_config('idle_session_timeout', %s, false)", f"{SILENCE_SECONDS}s")
            self._ask("SELECT pg_advisory_lock_shared(%s::int, 0)", self._team)
        self._peers = max(1, self._ask(_PEERS, self._team))
        self._heard_at = time.monotonic()

    def _ask(self, query: str, parameter: object) -> Any:
        return self._session.driver_connection.execute(query, [parameter]).fetchone()[0]

    def _hang_up(self) -> None:
        session, self._session, self._held, self._heard_at = self._session, None, {}, -math.inf
        if session is not None:
            session.invalidate()
