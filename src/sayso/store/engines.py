"""Opens SQLite or PostgreSQL with the settings that the promises need."""

import os
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from sayso.errors import ConfigError, how_to_install

try:
    from pysqlite3 import dbapi2 as sqlite
except ImportError:  # No wheel for this platform.
    import sqlite3 as sqlite

LOCK_WAIT_SECONDS = 30

# Parameters are mail text, and would otherwise stand in every database error.
_COMMON: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 50}


def open_engine(address: str) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.drivername == "sqlite" and url.database:
        return _sqlite(Path(url.database))
    if url.get_backend_name() in ("postgresql", "postgres") and "@" not in (url.host or ""):
        return _postgresql(url)
    raise ConfigError(
        "database: write postgresql://user:password@host/name, with any @ in the password as %40, "
        "or leave it out to use SQLite."
    )


def journal_mode(version: tuple[int, ...] = sqlite.sqlite_version_info) -> str:
    """Older releases can, rarely, corrupt a WAL database that several processes write."""
    mended = version >= (3, 51, 3) or any(
        version[:2] == fix[:2] and version >= fix for fix in ((3, 50, 7), (3, 44, 6))
    )
    return "WAL" if mended else "DELETE"


def _sqlite(path: Path) -> Engine:
    if not path.exists():  # Closing a second descriptor would drop this process's locks on it.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        module=sqlite,
        connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
        **_COMMON,
    )

    @event.listens_for(engine, "connect")
    def be_durable(connection: Any, _: object) -> None:
        connection.execute("PRAGMA synchronous=FULL")
        # On macOS, fsync alone leaves a commit in the drive's cache.
        connection.execute("PRAGMA fullfsync=ON")
        connection.execute("PRAGMA secure_delete=ON")  # Erased text is overwritten.

    return engine


def _postgresql(url: URL) -> Engine:
    try:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10},
            **_COMMON,
        )
    except ImportError:
        fix = how_to_install("postgres")
        raise ConfigError(f"database: the PostgreSQL driver is missing. {fix}") from None

    @event.listens_for(engine, "connect")
    def bound_the_write_lock(connection: Any, _: object) -> None:
        # A frozen process must not keep the write lock from the others.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'")
        connection.execute(f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'")
        connection.commit()

    return engine
