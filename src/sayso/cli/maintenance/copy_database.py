"""Moves an installation from SQLite to PostgreSQL."""

from contextlib import closing

from sqlalchemy import Connection, make_url, select
from sqlalchemy.exc import DBAPIError

from sayso.errors import ConfigError, SaysoError
from sayso.gate import audit, pause
from sayso.gate.actor import CONSOLE
from sayso.log import describe
from sayso.store import Database, leases, migrate
from sayso.store.migrate import open_database
from sayso.store.tables import audit_head, metadata, pauses


def move_to_postgresql(source_url: str, target_url: str) -> int:
    """Copies every table, and returns the number of rows. At no moment can both databases send."""
    if not source_url.startswith("sqlite:"):
        raise ConfigError("`database` is not SQLite. Move PostgreSQL with its own tools.")
    if not target_url.startswith(("postgresql://", "postgres://")):
        raise ConfigError("Name the target as postgresql://user:password@host/name.")
    with closing(open_database(source_url)) as source, closing(open_database(target_url)) as target:
        leases.require_stopped(source)
        audit.verify(source)
        try:
            count = _copy(source, target)
        except DBAPIError as error:
            database = make_url(target_url).database
            fix = f"Connect as the owner of {database}, and run this again."
            raise SaysoError(f"The copy failed. {describe(error)} {fix}") from None
        audit.verify(target)
    return count


def _copy(source: Database, target: Database) -> int:
    with target.write() as new:
        _require_empty(new.connection)
        with source.write() as old, migrate.bulk_loading(new.connection):
            was_moved = old.connection.execute(select(pauses).filter_by(cause="moved")).first()
            count = 0
            for table in metadata.sorted_tables:
                rows = old.connection.execute(select(table).execution_options(yield_per=20))
                count += migrate.load_table(new.connection, table, (row._asdict() for row in rows))
            if was_moved:  # The first copy may be in use, and have sent what is approved here.
                new.connection.execute(pauses.delete().filter_by(cause="moved"))
                pause.pause(new, CONSOLE)
            # Committed before the target is, so a crash between leaves neither able to send.
            pause.pause(old, CONSOLE, "moved")
    return count


def _require_empty(connection: Connection) -> None:
    tables = (table for table in metadata.sorted_tables if table is not audit_head)
    if any(connection.execute(select(table).limit(1)).first() for table in tables):
        raise SaysoError("The target holds data already. Name a new, empty database.")
