"""Creates the database, brings it up to date, and fills an empty one with another's rows."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, func, inspect, select
from sqlalchemy.exc import DBAPIError

from sayso.errors import SaysoError
from sayso.log import storage_fault
from sayso.store import leases
from sayso.store.database import Clock, Database, journal_mode, system_clock
from sayso.text import one_line

_SCRIPTS = Path(__file__).parent / "migrations"
_REVISION = "SELECT version_num FROM alembic_version"

_BATCH_ROWS = 500
_BATCH_BYTES = 20_000_000
_INSERT_GUARD = "approval_starts_pending"


def open_database(url: str, clock: Clock = system_clock) -> Database:
    """Open the database and migrate it. Several processes may do so at once."""
    try:
        database = Database(url, clock)
        try:
            _prepare(database)
        except BaseException:
            database.close()
            raise
    except DBAPIError as error:
        cause = storage_fault(error) or f"{one_line(str(error.orig))}. Check `database`."
        raise SaysoError(f"Cannot open the database: {cause}") from None
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
        raise SaysoError(f"Cannot open the database: {cause}. Check `state_dir`.") from None
    return database


def revisions() -> list[str]:
    """The ids of this release's migrations, oldest first."""
    return sorted(path.name.partition("_")[0] for path in _SCRIPTS.glob("versions/[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    """The database's last migration, or None if it is empty. Refuses a newer release's."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision = str(connection.exec_driver_sql(_REVISION).scalar())
    _require_known(revision)
    return revision


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Run the migrations up to `revision`, inside the caller's transaction."""
    from alembic import command, config  # Slow to import, and seldom needed.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(settings, revision)


def load_table(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> int:
    """Replace a table's rows, which a migration may have begun. Returns how many were loaded."""
    connection.execute(table.delete())
    batch, size, count = [], 0, 0
    for row in rows:
        batch.append(dict(row))
        size += sum(len(value) for value in row.values() if isinstance(value, str | bytes))
        count += 1
        if len(batch) >= _BATCH_ROWS or size >= _BATCH_BYTES:
            connection.execute(table.insert(), batch)
            batch, size = [], 0
    if batch:
        connection.execute(table.insert(), batch)
    return count


@contextmanager
def bulk_loading(connection: Connection) -> Iterator[None]:
    """Let approvals be inserted in any status while tables are loaded.

    Use it inside a transaction, so that a failure brings the guard back.
    """
    if connection.dialect.name == "sqlite":
        query = f"SELECT sql FROM sqlite_master WHERE name = '{_INSERT_GUARD}'"
        definition = connection.exec_driver_sql(query).scalar_one()
        connection.exec_driver_sql(f"DROP TRIGGER {_INSERT_GUARD}")
        yield
        connection.exec_driver_sql(definition)
        return
    connection.exec_driver_sql(f"ALTER TABLE approvals DISABLE TRIGGER {_INSERT_GUARD}")
    yield
    connection.exec_driver_sql(f"ALTER TABLE approvals ENABLE TRIGGER {_INSERT_GUARD}")
    _move_sequences_on(connection)


def _prepare(database: Database) -> None:
    if database.is_sqlite:
        path = Path(database.engine.url.database or "")
        leases.lock_shared(database.engine, path.parent)
        _check_revision_read_only(path, database.engine.dialect.loaded_dbapi)
    with database.read() as connection:
        is_current = revision_of(connection) == revisions()[-1]
    if not is_current:
        with database.write() as transaction:
            revision_of(transaction.connection)  # A newer release may have come first.
            upgrade(transaction.connection)
    if database.is_sqlite:
        _set_journal_mode(database)


def _check_revision_read_only(path: Path, sqlite: Any) -> None:
    """Refuse a newer release's SQLite file without changing a byte of it.

    A connection that may write would fold a crashed writer's log into the file when it closes.
    """
    if path.with_name(f"{path.name}-wal").exists():
        address = f"{path.absolute().as_uri()}?mode=ro"
        with suppress(sqlite.Error), closing(sqlite.connect(address, uri=True)) as connection:
            for (revision,) in connection.execute(_REVISION).fetchall():
                _require_known(revision)


def _require_known(revision: str) -> None:
    if revision not in revisions():
        raise SaysoError("This database was written by a newer Sayso. Upgrade Sayso to open it.")


def _set_journal_mode(database: Database) -> None:
    # Changing the mode does not wait for the lock as other statements do.
    for tries_left in reversed(range(20)):
        try:
            with database.read() as connection:
                connection.exec_driver_sql(f"PRAGMA journal_mode={journal_mode()}")
        except DBAPIError:
            if not tries_left:
                raise
            with database.write():
                continue
        return


def _move_sequences_on(connection: Connection) -> None:
    """Set each PostgreSQL sequence past the rows that were loaded."""
    serials = connection.exec_driver_sql(
        "SELECT table_name, column_name FROM information_schema.columns "
        "WHERE table_schema = current_schema() AND starts_with(column_default, 'nextval(')"
    )
    quote = connection.dialect.identifier_preparer.quote
    for table, column in serials.all():
        highest = f"SELECT max({quote(column)}) FROM {quote(table)}"
        if last := connection.exec_driver_sql(highest).scalar():
            connection.execute(
                select(func.setval(func.pg_get_serial_sequence(table, column), last))
            )
