"""Named values by which a background job remembers, across restarts, how far it has got."""

from sqlalchemy import Connection, select

from sayso.store.database import Transaction
from sayso.store.tables import marks


def get(connection: Connection, name: str) -> str | None:
    """The saved value, or None."""
    value: str | None = connection.scalar(select(marks.c.value).filter_by(name=name))
    return value


def put(transaction: Transaction, name: str, value: str) -> None:
    """Save a value in place of the last."""
    transaction.connection.execute(marks.delete().filter_by(name=name))
    transaction.connection.execute(marks.insert().values(name=name, value=value))
