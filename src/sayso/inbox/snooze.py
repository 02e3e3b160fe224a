"""Puts a conversation out of sight until a time, and brings it back.

It is back earlier if its customer writes again, if it turns urgent, or if something goes wrong
with its reply.
"""

from datetime import datetime

from sqlalchemy import ColumnElement, select

from sayso.gate import audit
from sayso.gate.actor import SERVER, Actor
from sayso.inbox import conversations
from sayso.inbox.conversations import IS_SNOOZED, Conversation
from sayso.mail.addresses import is_among
from sayso.store import Database, Transaction
from sayso.store.tables import inbound


def begin(
    transaction: Transaction, conversation: Conversation, until: datetime, actor: Actor
) -> None:
    conversations.update(
        transaction, conversation, snoozed_until=until, snoozed_as_urgent=conversation.is_urgent
    )
    audit.record(transaction, actor, "mail.snoozed", conversation.id, until=until.isoformat())


def wake(transaction: Transaction, conversation: Conversation, actor: Actor = SERVER) -> None:
    """Bring a conversation back, if it is snoozed."""
    if conversation.snoozed_until:
        conversations.update(transaction, conversation, snoozed_until=None)
        audit.record(transaction, actor, "mail.woken", conversation.id)


def is_over(now: datetime) -> ColumnElement[bool]:
    """The condition for the snoozes that have ended, though `wake_due` is yet to see to them."""
    has_turned_urgent = inbound.c.is_urgent & ~inbound.c.snoozed_as_urgent
    return IS_SNOOZED & ((inbound.c.snoozed_until <= now) | has_turned_urgent)


def wake_due(database: Database) -> None:
    """Bring back the conversations whose time has come, or that have turned urgent."""
    with database.read() as connection:
        if not conversations.find(connection, _among_snoozed(is_over(database.now())), limit=1):
            return
    with database.write() as transaction:
        due = _among_snoozed(is_over(transaction.now))
        for conversation in conversations.find(transaction.connection, due):
            wake(transaction, conversation)


def wake_for_mail(transaction: Transaction, mailbox: str, thread_key: str, customer: str) -> None:
    """Bring back what is snoozed in a new mail's thread, and all else of its customer."""
    snoozed = select(inbound.c.id, inbound.c.mailbox, inbound.c.thread_key, inbound.c.customer)
    theirs = [
        each.id
        for each in transaction.connection.execute(snoozed.where(IS_SNOOZED))
        if each.mailbox == mailbox
        and (each.thread_key == thread_key or (customer and is_among(each.customer, [customer])))
    ]
    for conversation_id in theirs:
        if conversation := conversations.get(transaction.connection, conversation_id):
            wake(transaction, conversation)


def _among_snoozed(where: ColumnElement[bool]) -> ColumnElement[bool]:
    """As a subquery, SQLite reads it from the index of snoozes, whatever the order asked for."""
    return inbound.c.seq.in_(select(inbound.c.seq).where(where).correlate(None))
