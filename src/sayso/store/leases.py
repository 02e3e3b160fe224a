"""Jobs that one process alone should do at a time, such as reading a mailbox.

A lease only spares work: no promise rests on it. On SQLite it is a lock on a file. On PostgreSQL it
is an advisory lock, which the database frees when its holder dies or has been silent for too long.
"""

import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, event

from sayso.errors import SaysoError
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


# MERGED: Whether a database is in use, for the commands that must not run under a process.
#
# A move needs only the server and the courier stopped, since it ends the old file's sending in a
# transaction. A restore replaces the database, so nobody at all may have it open.


_IN_USE = "Sayso is running on this database. Nothing was changed. Stop it first."
_OTHER_SESSIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND usesysid IS NOT NULL"
)


def require_stopped(database: Database) -> None:
    """One server and one courier each hold the lease of their role's name."""
    with closing(open_leases(database, Role.CONSOLE)) as leases:
        if not (leases.holds(Role.SERVER) and leases.holds(Role.COURIER)):
            raise SaysoError(_IN_USE)


def lock_shared(engine: Engine, folder: Path) -> None:
    """Until the engine is closed. The lock is on the folder: SQLite has its own on the file."""
    descriptor = _lock(folder, alone=False)
    if descriptor is None:
        raise SaysoError("The database is being restored. Start again once that has ended.")
    release = weakref.finalize(engine, os.close, descriptor)
    event.listen(engine, "engine_disposed", lambda _: release())


@contextmanager
def lock_exclusive(folder: Path) -> Iterator[None]:
    descriptor = _lock(folder, alone=True)
    if descriptor is None:
        raise SaysoError(_IN_USE)
    try:
        yield
    finally:
        os.close(descriptor)


def require_sole_session(connection: Connection) -> None:
    """On PostgreSQL, where the processes may be on any machine."""
    if connection.exec_driver_sql(_OTHER_SESSIONS).scalar():
        raise SaysoError(_IN_USE)


def _lock(folder: Path, *, alone: bool) -> int | None:
    if sys.platform == "win32":  # It has no shared locks, and refuses to replace an open file.
        return os.open(os.devnull, os.O_RDONLY)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if alone else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
