"""Who has an item of the queue open, so that nobody else is led to it. A hold locks nobody out.

An item is a conversation, or a card that answers none. A reviewer holds one item at a time.
"""

from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from sayso.store import Database, Transaction
from sayso.store.tables import holds

LIFETIME = timedelta(minutes=2)
LONGEST = timedelta(minutes=15)  # A page that is left open all day holds nothing up.


def take(transaction: Transaction, item_id: str, reviewer: str) -> None:
    """Hold an item, and let go of the one before."""
    release(transaction, reviewer)
    times = {"opened_at": transaction.now, "until": transaction.now + LIFETIME}
    transaction.connection.execute(holds.insert().values(reviewer=reviewer, item=item_id, **times))


def release(transaction: Transaction, reviewer: str) -> None:
    transaction.connection.execute(holds.delete().filter_by(reviewer=reviewer))


def prolong(database: Database, item_id: str, reviewer: str) -> None:
    """Keep a hold from lapsing while its page is on a screen."""
    now = database.now()
    is_ending = (
        (holds.c.reviewer == reviewer)
        & (holds.c.item == item_id)
        & holds.c.until.between(now, now + LIFETIME / 2)
        & (holds.c.opened_at > now - LONGEST)
    )
    with database.read() as connection:
        if connection.scalar(select(holds.c.item).where(is_ending)) is None:
            return
    with database.write() as transaction:
        transaction.connection.execute(holds.update().where(is_ending).values(until=now + LIFETIME))


def of_others(connection: Connection, reviewer: str, now: datetime) -> dict[str, list[str]]:
    """Name the other reviewers who hold each item."""
    current = select(holds).where(holds.c.reviewer != reviewer, holds.c.until > now)
    holders: dict[str, list[str]] = {}
    for hold in connection.execute(current.order_by(holds.c.opened_at)):
        holders.setdefault(hold.item, []).append(hold.reviewer)
    return holders
