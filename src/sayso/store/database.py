"""Opens SQLite or PostgreSQL, and runs transactions on it.

Writers take turns on both databases, so what one reads stays true until it commits. The audit chain
would force that order on them anyway.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, Row, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from sayso.errors import ConfigError, how_to_install

try:
    from pysqlite3 import dbapi2 as sqlite
except ImportError:  # No wheel for this platform.
    import sqlite3 as sqlite

Clock = Callable[[], datetime]
AnyRow = Row[*tuple[Any, ...]]

LOCK_WAIT_SECONDS = 30
_CLOCK_SYNC_SECONDS = 30

# Parameters are mail text, and would otherwise stand in every database error.
_ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_size": 10, "max_overflow": 50}

NOTIFY_CHANNEL = "sayso"
_WRITE_LOCK = 0x5341_5953  # "SAYS"
# PostgreSQL evaluates these from the left, so the time is read once the lock is ours.
_BEGIN_LOCKED = (
    f"SELECT pg_advisory_xact_lock({_WRITE_LOCK}), pg_notify('{NOTIFY_CHANNEL}', ''), "
    "clock_timestamp()"
)
_BEGIN_UNLOCKED = "SELECT set_config('synchronous_commit', 'off', true), clock_timestamp()"


@dataclass
class Transaction:
    """An open write, with the one time that all its changes carry."""

    connection: Connection
    now: datetime
    after_commit: list[Callable[[], object]] = field(default_factory=list)


def system_clock() -> datetime:
    return datetime.now(UTC)


class Database:
    """One database, shared by all threads of a process."""

    def __init__(self, url: str, clock: Clock = system_clock) -> None:
        self.engine = open_engine(url)
        self.is_sqlite = self.engine.dialect.name == "sqlite"
        self.written = threading.Event()  # Set by this process's own writes.
        is_remote = not self.is_sqlite and clock is system_clock
        self._clock = PostgresClock(self.engine) if is_remote else clock
        # Threads queue here, since SQLite's own wait for its lock sleeps in coarse steps.
        self._write_lock: AbstractContextManager[object] = (
            threading.Lock() if self.is_sqlite else nullcontext()
        )

    def now(self) -> datetime:
        """The time by which leases and deadlines are judged, to the millisecond as it is stored."""
        moment = self._clock()
        return moment.replace(microsecond=moment.microsecond // 1000 * 1000)

    def read(self) -> Connection:
        """A connection for reading. Each query may see a later state."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A read whose queries all see the same moment."""
        with self.engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    def write(self) -> AbstractContextManager[Transaction]:
        """A transaction that holds the write lock, and is on disk once it ends."""
        return self._transaction(_BEGIN_LOCKED)

    def write_unlocked(self) -> AbstractContextManager[Transaction]:
        """A transaction for one row that nothing is decided on, such as a heartbeat.

        On PostgreSQL it waits for no other writer and no disk, and wakes nobody.
        """
        return self._transaction(_BEGIN_UNLOCKED)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _transaction(self, on_postgresql: str) -> Iterator[Transaction]:
        with self._write_lock, self.engine.connect() as connection, connection.begin():
            opening = connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self.is_sqlite else on_postgresql
            )
            if isinstance(self._clock, PostgresClock):
                self._clock.set(opening.one()[-1])
            transaction = Transaction(connection, self.now())
            yield transaction
        self.written.set()
        for action in transaction.after_commit:
            action()


class PostgresClock:
    """The database's time, which all machines go by. Between its answers, time is counted on."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._last_answer = (system_clock(), time.monotonic())
        self._asked_at = 0.0

    def set(self, moment: datetime) -> None:
        """Note the time that the database has just given."""
        self._last_answer = (moment.astimezone(UTC), time.monotonic())
        self._asked_at = time.time()

    def __call__(self) -> datetime:
        # By the wall clock, since a monotonic one stands still while the machine sleeps.
        if abs(time.time() - self._asked_at) > _CLOCK_SYNC_SECONDS:
            self._asked_at = time.time()
            with suppress(DBAPIError), self._engine.connect() as connection:
                self.set(connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one())
        moment, counted_from = self._last_answer
        return moment + timedelta(seconds=time.monotonic() - counted_from)


def open_engine(address: str) -> Engine:
    """An engine with the durability and lock settings that the promises need."""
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
    """WAL, unless this SQLite is a release that can corrupt it when several processes write."""
    is_fixed = version >= (3, 51, 3) or any(
        version[:2] == fix[:2] and version >= fix for fix in ((3, 50, 7), (3, 44, 6))
    )
    return "WAL" if is_fixed else "DELETE"


def _sqlite(path: Path) -> Engine:
    if not path.exists():  # Closing a second descriptor would drop this process's locks on it.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        module=sqlite,
        connect_args={"isolation_level": None, "timeout": LOCK_WAIT_SECONDS},
        **_ENGINE_OPTIONS,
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
            **_ENGINE_OPTIONS,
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
