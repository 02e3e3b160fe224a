"""Senders whose mail a reviewer does not want to be stopped for. It stays visible as ignored."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.inbound import items, stored
from sayso.inbound.items import Item
from sayso.mail.recipient import MAX_LENGTH as MAX_ADDRESS
from sayso.store import Transaction
from sayso.store.tables import ignored_senders, inbound


@dataclass(frozen=True)
class Ignored:
    mailbox: str
    address: str
    ignored_by: str
    ignored_at: datetime


def author_of(connection: Connection, item: Item) -> str:
    """Whom "Ignore this sender" means: a form's visitor, never the form. Empty if nobody."""
    return stored.reading_of(connection, item.seq).author[:MAX_ADDRESS]


def is_ignored(connection: Connection, mailbox: str, address: str) -> bool:
    query = select(ignored_senders.c.address).filter_by(mailbox=mailbox, address=address)
    return connection.execute(query).first() is not None


def in_mailboxes(connection: Connection, mailboxes: list[str]) -> list[Ignored]:
    query = select(ignored_senders).where(ignored_senders.c.mailbox.in_(mailboxes))
    rows = connection.execute(query.order_by(ignored_senders.c.ignored_at.desc()))
    return [Ignored(**row._mapping) for row in rows]


def ignore(transaction: Transaction, mailbox: str, address: str, actor: Actor) -> None:
    if not is_ignored(transaction.connection, mailbox, address):
        row = Ignored(mailbox, address, actor.name, transaction.now)
        transaction.connection.execute(ignored_senders.insert().values(vars(row)))
    for item in _mail_in(transaction.connection, mailbox, items.IS_OPEN_STOP):
        if author_of(transaction.connection, item) == address:
            reasons = [Reason.IGNORED_SENDER]
            items.set_result(
                transaction, item, outcome=Outcome.IGNORED, reasons=reasons, due_at=None
            )
            audit.record(transaction, actor, "mail.ignored", item.id, reasons=reasons)


def undo(transaction: Transaction, mailbox: str, address: str, actor: Actor) -> int:
    """All that was ignored for it is judged again. Returns how many mails that is."""
    connection = transaction.connection
    connection.execute(ignored_senders.delete().filter_by(mailbox=mailbox, address=address))
    ignored = [
        item
        for item in _mail_in(connection, mailbox, items.has_reason(Reason.IGNORED_SENDER))
        # An entry may name a form's own address, under which its visitors' mail was ignored.
        if address in (item.customer, author_of(connection, item))
    ]
    for item in ignored:
        items.start_over(transaction, item)
        audit.record(transaction, actor, "mail.rerun", item.id)
    return len(ignored)


def _mail_in(connection: Connection, mailbox: str, condition: ColumnElement[bool]) -> list[Item]:
    is_here = inbound.c.mailbox == mailbox
    return items.find(connection, is_here, condition, inbound.c.joined_to.is_(None))
