"""Locks between processes: leases on jobs, and checks that nobody else uses the database.

A lease gives a job, such as reading a mailbox, to one process at a time. It only spares work: no
promise rests on it. On SQLite it is a lock on a file. On PostgreSQL it is an advisory lock, which
the database frees when its holder dies or has been silent for too long.

A move to PostgreSQL needs only the server and the courier stopped, since it ends the old file's
sending in a transaction. A restore replaces the database, so nobody may have it open.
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

_TRY_LOCK = "SELECT pg_try_advisory_lock(%s::bigint)"
_PEERS = (
    "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = %s AND objsubid = 2 "
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)

_IN_USE = "Sayso is running on this database. Nothing was changed. Stop it first."
_OTHER_SESSIONS = (
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND pid <> pg_backend_pid() AND usesysid IS NOT NULL"
)


class Leases(Protocol):
    """The leases that one process holds."""

    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        """Whether this process has the job, which it takes if that is free.

        Jobs that are `one_of` many are shared out among the processes of a role.
        """

    def close(self) -> None: ...


def open_leases(database: Database, role: Role) -> Leases:
    return _FileLeases(database) if database.is_sqlite else _SessionLeases(database, role)


def require_stopped(database: Database) -> None:
    """Refuse if a server or a courier runs. Each holds the lease of its role's name."""
    with closing(open_leases(database, Role.CONSOLE)) as leases:
        if not (leases.holds(Role.SERVER) and leases.holds(Role.COURIER)):
            raise SaysoError(_IN_USE)


def lock_shared(engine: Engine, folder: Path) -> None:
    """Mark a SQLite database as in use until the engine is closed.

    The lock is on the folder, since SQLite has its own on the file.
    """
    descriptor = _lock(folder, exclusive=False)
    if descriptor is None:
        raise SaysoError("The database is being restored. Start again once that has ended.")
    release = weakref.finalize(engine, os.close, descriptor)
    event.listen(engine, "engine_disposed", lambda _: release())


@contextmanager
def lock_exclusive(folder: Path) -> Iterator[None]:
    """Keep every other process out of a SQLite database, or refuse if one has it open."""
    descriptor = _lock(folder, exclusive=True)
    if descriptor is None:
        raise SaysoError(_IN_USE)
    try:
        yield
    finally:
        os.close(descriptor)


def require_sole_session(connection: Connection) -> None:
    """Refuse if any other session, on any machine, has this PostgreSQL database open."""
    if connection.exec_driver_sql(_OTHER_SESSIONS).scalar():
        raise SaysoError(_IN_USE)


def _lock_id(name: str, size: int) -> int:
    """A lock's number for a name: a positive integer of `size` bytes."""
    return int.from_bytes(sha256(name.encode()).digest()[:size]) >> 1


class _FileLeases:
    def __init__(self, database: Database) -> None:
        self._path = database.engine.url.database
        self._held: dict[str, FileLock] = {}
        self._lock = threading.Lock()

    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        with self._lock, suppress(Timeout):
            if job not in self._held:
                file = FileLock(f"{self._path}-{_lock_id(job, 6):012x}.lock", thread_local=False)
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
        self._role_id = _lock_id(role, 4)
        self._session: Any = None
        self._held: dict[str, bool] = {}  # Whether each is one of many.
        self._peers = 1
        self._heartbeat_at = -math.inf
        self._lock = threading.Lock()

    def holds(self, job: str, *, one_of: int | None = None) -> bool:
        """Take or keep a lease. Any call renews them all, so make one every few seconds."""
        with self._lock:
            try:
                if time.monotonic() - self._heartbeat_at > 1:
                    self._heartbeat()
                return self._take(job, one_of)
            except self._engine.dialect.loaded_dbapi.Error:  # The locks went with the session.
                self._disconnect()
                return False

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _take(self, job: str, one_of: int | None) -> bool:
        room = math.ceil(one_of / self._peers) - sum(self._held.values()) if one_of else 1
        if job in self._held and room < 0:
            self._scalar("SELECT pg_advisory_unlock(%s::bigint)", _lock_id(job, 8))
            del self._held[job]
        elif job not in self._held and room > 0 and self._scalar(_TRY_LOCK, _lock_id(job, 8)):
            self._held[job] = one_of is not None
        return job in self._held

    def _heartbeat(self) -> None:
        if self._session is None:
            self._session = self._engine.raw_connection()
            self._session.driver_connection.autocommit = True
            self._scalar(
                "SELECT set_config('idle_session_timeout', %s, false)", f"{SILENCE_SECONDS}s"
            )
            self._scalar("SELECT pg_advisory_lock_shared(%s::int, 0)", self._role_id)
        self._peers = max(1, self._scalar(_PEERS, self._role_id))
        self._heartbeat_at = time.monotonic()

    def _scalar(self, query: str, parameter: object) -> Any:
        return self._session.driver_connection.execute(query, [parameter]).fetchone()[0]

    def _disconnect(self) -> None:
        session, self._session, self._held, self._heartbeat_at = self._session, None, {}, -math.inf
        if session is not None:
            session.invalidate()


def _lock(folder: Path, *, exclusive: bool) -> int | None:
    """A descriptor that holds a lock on the folder. None if another lock is in the way."""
    if sys.platform == "win32":  # It has no shared locks, and refuses to replace an open file.
        return os.open(os.devnull, os.O_RDONLY)
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor
