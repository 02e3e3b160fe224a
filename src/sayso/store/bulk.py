"""Fills an empty database with the rows of another."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Table, func, select

_BATCH_ROWS = 500
_BATCH_BYTES = 20_000_000
_INSERT_GUARD = "approval_starts_pending"


def load(connection: Connection, table: Table, rows: Iterable[Mapping[str, Any]]) -> int:
    """In place of what it holds, since a migration may have put a first row there."""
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
def loading(connection: Connection) -> Iterator[None]:
    """Lets approvals in as they are. Inside a transaction, so a failure restores the guard."""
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


def _move_sequences_on(connection: Connection) -> None:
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
