"""Clears spam and pitches out of the queue together, and brings them back. Nothing is deleted."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, select

from sayso.desk.reasons import Outcome
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.inbox import closing, conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.known_recipients import is_known_recipient
from sayso.inbox.server_services import ServerServices
from sayso.store.tables import inbound

OFFER_UNDO_FOR = timedelta(hours=1)

# `CAN_WAIT` leaves out what is urgent, and what a person has begun to answer.
IS_SPAM = conversations.IS_OPEN_STOP & conversations.CAN_WAIT & inbound.c.is_spam


@dataclass(frozen=True)
class Clearing:
    at: datetime
    count: int


def is_spam(conversation: Conversation) -> bool:
    """Say whether it meets `IS_SPAM`."""
    is_idle = conversation.is_open_stop and conversation.can_wait_for_the_digest
    return is_idle and conversation.is_spam


def clear(services: ServerServices, conversation_ids: Collection[str], actor: Actor) -> None:
    """Mark as handled those that are still spam. One whose sender is known by now stays."""
    with services.database.write() as transaction:
        connection = transaction.connection
        for conversation_id in conversation_ids:
            mail = services.stops.decidable(connection, conversation_id, actor)
            if not is_spam(mail):
                continue
            if is_known_recipient(connection, "email", mail.customer):
                conversations.set_result(transaction, mail, is_spam=False, is_known=True)
            else:
                closing.close(transaction, mail, actor.name, actor)


def last_clearing(services: ServerServices, actor: Actor) -> Clearing | None:
    """Return what the reviewer has just cleared. All of one clearing share its moment."""
    at = inbound.c.handled_at
    recent = _cleared_by(actor), at > services.database.now() - OFFER_UNDO_FOR
    query = select(at, func.count()).where(*recent).group_by(at).order_by(at.desc()).limit(1)
    with services.database.read() as connection:
        row = connection.execute(query).first()
    return Clearing(*row) if row else None


def bring_back(services: ServerServices, cleared_at: datetime, actor: Actor) -> None:
    """Undo one of the reviewer's clearings."""
    with services.database.write() as transaction:
        cleared = _cleared_by(actor), inbound.c.handled_at == cleared_at
        for mail in conversations.find(transaction.connection, *cleared):
            if services.stops.may_act(mail, actor) and not mail.is_erased:
                conversations.set_result(transaction, mail, handled_by=None, handled_at=None)
                audit.record(transaction, actor, "mail.returned", mail.id, reasons=mail.reasons)


def _cleared_by(actor: Actor) -> ColumnElement[bool]:
    is_handled = (inbound.c.outcome == Outcome.MANUAL_REVIEW) & (inbound.c.handled_by == actor.name)
    return is_handled & inbound.c.is_spam & inbound.c.joined_to.is_(None)
