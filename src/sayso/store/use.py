"""Whether a database is in use, for the commands that must not run under a process.

A move needs only the server and the courier stopped, since it ends the old file's sending in a
transaction. A restore replaces the database, so nobody at all may have it open.
"""

import os
import sys
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, event

from sayso.errors import SaysoError
from sayso.roles import Role
from sayso.store.database import Database
from sayso.store.leases import open_leases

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


def share(engine: Engine, folder: Path) -> None:
    """Until the engine is closed. The lock is on the folder: SQLite has its own on the file."""
    descriptor = _lock(folder, alone=False)
    if descriptor is None:
        raise SaysoError("The database is being restored. Start again once that has ended.")
    release = weakref.finalize(engine, os.close, descriptor)
    event.listen(engine, "engine_disposed", lambda _: release())


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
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
