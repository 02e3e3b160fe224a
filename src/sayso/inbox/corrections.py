"""The mails on which a reviewer has corrected the classifier."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, func, select

from sayso.desk.case import Case
from sayso.desk.reasons import Outcome, Reason
from sayso.gate.actor import Actor
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.store import Transaction
from sayso.store.tables import corrections, inbound


class Correction(StrEnum):
    STATUS_ONLY = "status_only"
    SECOND_ISSUE = "second_issue"


# Adding "" keeps SQLite off the index of `corrections`, with which it would scan all mail.
_OF_MAIL = corrections.join(inbound, inbound.c.id == corrections.c.inbound_id + "")


def record(
    transaction: Transaction, conversation: Conversation, kind: Correction, actor: Actor
) -> None:
    """Store a correction, in place of any earlier one for the same conversation."""
    transaction.connection.execute(corrections.delete().filter_by(inbound_id=conversation.id))
    row = {"kind": kind, "corrected_by": actor.name, "corrected_at": transaction.now}
    transaction.connection.execute(corrections.insert().values(inbound_id=conversation.id, **row))


def counts(connection: Connection, mailboxes: list[str]) -> dict[Correction, int]:
    query = select(corrections.c.kind, func.count()).select_from(_OF_MAIL)
    query = query.where(inbound.c.mailbox.in_(mailboxes)).group_by(corrections.c.kind)
    found = {row[0]: row[1] for row in connection.execute(query)}
    return {kind: found.get(kind, 0) for kind in Correction}


def examples(connection: Connection, mailboxes: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the corrections as cases for `sayso eval`. Erased mail is left out."""
    query = select(corrections).select_from(_OF_MAIL).where(inbound.c.mailbox.in_(mailboxes))
    for row in connection.execute(query.order_by(inbound.c.seq)).all():
        conversation = conversations.get(connection, row.inbound_id)
        if conversation and not conversation.is_erased:
            yield _example(connection, conversation, Correction(row.kind))


def _example(
    connection: Connection, conversation: Conversation, kind: Correction
) -> dict[str, Any]:
    merged = conversations.merged(connection, conversation)
    case = Case(tuple(stored.parsed_mail_of(connection, each.seq) for each in merged))
    found = conversation.answer.classification
    label: dict[str, Any] = {"outcome": Outcome.DRAFT, "request_id": conversation.request_id}
    if kind is Correction.SECOND_ISSUE:
        label = {"outcome": Outcome.MANUAL_REVIEW, "reasons": [Reason.SECOND_ISSUE]}
    mail = {
        "id": conversation.id,
        "from": conversation.customer,
        "subject": case.subject,
        "body": case.text,
    }
    return mail | label | {"kind": kind, "lang": found.language if found else None}
