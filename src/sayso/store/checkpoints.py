"""Named values by which a routine remembers, across restarts, where it has got to."""

from sqlalchemy import Connection, select

from sayso.store.database import Transaction
from sayso.store.tables import marks


def get(connection: Connection, name: str) -> str | None:
    value: str | None = connection.scalar(select(marks.c.value).filter_by(name=name))
    return value


def put(transaction: Transaction, name: str, value: str) -> None:
    transaction.connection.execute(marks.delete().filter_by(name=name))
    transaction.connection.execute(marks.insert().values(name=name, value=value))
