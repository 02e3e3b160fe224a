"""Takes mail out of the queue without a reply: it was dealt with, or its sender is ignored.

Ignored mail stays visible, and is judged again when its sender is no longer ignored.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from sayso.desk.decision import reply_address
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit
from sayso.gate.actor import SERVER, Actor
from sayso.inbox import conversations, stored, threads
from sayso.inbox.conversations import Conversation, Stage
from sayso.mail.addresses import MAX_ADDRESS_CHARS
from sayso.store import Transaction
from sayso.store.tables import ignored_senders, inbound

# These stand where a reviewer's name would, and read after "Marked handled by".
BY_A_REPLY = "a reply from the mail client"
BY_A_MOVE = "a move to spam or trash"
BY_ITS_ARRIVAL = "its late arrival"


def close(
    transaction: Transaction, conversation: Conversation, by: str, actor: Actor = SERVER
) -> None:
    """Mark an open stop, or a conversation that waits for its card, as handled."""
    done = {
        "outcome": Outcome.MANUAL_REVIEW,
        "stage": Stage.DONE,
        "due_at": None,
        "snoozed_until": None,
    }
    conversations.set_result(
        transaction, conversation, **done, handled_by=by, handled_at=transaction.now
    )
    audit.record(transaction, actor, "mail.handled", conversation.id)


def close_answered(transaction: Transaction, thread_key: str) -> None:
    """Close the conversations of a thread that a colleague has answered from their mail client."""
    for conversation in conversations.find(
        transaction.connection, inbound.c.thread_key == thread_key
    ):
        # A colleague's "will do" is no confirmation, and nothing tells it from a "done".
        may_close = conversation.needs_a_person and not conversation.is_confirming
        if may_close and _was_answered(transaction.connection, conversation):
            if not conversation.reasons:
                conversations.set_result(
                    transaction, conversation, reasons=[Reason.ALREADY_ANSWERED]
                )
            close(transaction, conversation, BY_A_REPLY)


# The API serves this class, so its name and fields are part of the OpenAPI schema.
@dataclass(frozen=True)
class Ignored:
    mailbox: str
    address: str
    ignored_by: str
    ignored_at: datetime


def author_of(connection: Connection, conversation: Conversation) -> str:
    """Return whom "Ignore this sender" means: a form's visitor, never the form. May be empty."""
    return stored.parsed_mail_of(connection, conversation.seq).author[:MAX_ADDRESS_CHARS]


def is_ignored(connection: Connection, mailbox: str, address: str) -> bool:
    query = select(ignored_senders.c.address).filter_by(mailbox=mailbox, address=address)
    return connection.execute(query).first() is not None


def ignored_in(connection: Connection, mailboxes: list[str]) -> list[Ignored]:
    """List the ignored senders of these mailboxes, the newest first."""
    query = select(ignored_senders).where(ignored_senders.c.mailbox.in_(mailboxes))
    rows = connection.execute(query.order_by(ignored_senders.c.ignored_at.desc()))
    return [Ignored(**row._mapping) for row in rows]


def ignore_sender(transaction: Transaction, mailbox: str, address: str, actor: Actor) -> None:
    """Ignore an address's open stops and all its further mail."""
    if not is_ignored(transaction.connection, mailbox, address):
        row = Ignored(mailbox, address, actor.name, transaction.now)
        transaction.connection.execute(ignored_senders.insert().values(vars(row)))
    for conversation in _mail_in(transaction.connection, mailbox, conversations.IS_OPEN_STOP):
        if author_of(transaction.connection, conversation) == address:
            reasons = [Reason.IGNORED_SENDER]
            conversations.set_result(
                transaction, conversation, outcome=Outcome.IGNORED, reasons=reasons, due_at=None
            )
            audit.record(transaction, actor, "mail.ignored", conversation.id, reasons=reasons)


def stop_ignoring(transaction: Transaction, mailbox: str, address: str, actor: Actor) -> int:
    """Stop ignoring an address, and have its ignored mail judged again. Returns how many mails."""
    connection = transaction.connection
    connection.execute(ignored_senders.delete().filter_by(mailbox=mailbox, address=address))
    ignored = [
        conversation
        for conversation in _mail_in(
            connection, mailbox, conversations.has_reason(Reason.IGNORED_SENDER)
        )
        # An entry may name a form's own address, under which its visitors' mail was ignored.
        if address in (conversation.customer, author_of(connection, conversation))
    ]
    for conversation in ignored:
        conversations.start_over(transaction, conversation)
        audit.record(transaction, actor, "mail.rerun", conversation.id)
    return len(ignored)


def _was_answered(connection: Connection, conversation: Conversation) -> bool:
    customer = (
        conversation.customer,
        reply_address(stored.parsed_mail_of(connection, conversation.seq)),
    )
    return threads.colleague_answered(connection, conversation, customer)


def _mail_in(
    connection: Connection, mailbox: str, condition: ColumnElement[bool]
) -> list[Conversation]:
    is_here = inbound.c.mailbox == mailbox
    return conversations.find(connection, is_here, condition, inbound.c.joined_to.is_(None))
