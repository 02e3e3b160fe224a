"""A reviewer's word on which record a mail is about. The desk then checks it like a named one."""

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import SourceUnavailable
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Broken
from sayso.gate.refusal import conflict, malformed
from sayso.gate.status import UNCLAIMED, Status
from sayso.inbox import conversations, tasks
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.corrections import may_be_corrected
from sayso.inbox.services import Services
from sayso.store import Transaction
from sayso.text import one_line, storable

MAX_TYPED = 100
OTHER_RECORD = Broken(Status.SUPERSEDED, "other_record")


def may_pick(connection: Connection, desk: Desk | None, conversation: Conversation) -> bool:
    """Say whether a mail is still to be answered, by a desk that has records."""
    has_records = desk is not None and bool(desk.sources.by_name)
    if not has_records or conversation.is_confirming or not may_be_corrected(conversation):
        return False
    card = queries.get(connection, conversation.approval_id or "")
    has_no_card = conversation.outcome is Outcome.MANUAL_REVIEW or conversation.is_waiting
    return has_no_card or bool(card and card.status in UNCLAIMED)


def id_of(desk: Desk, conversation: Conversation, typed: str) -> str:
    """Return the id of the sender's record that a reviewer has tapped or typed, or refuse.

    A typing error thus costs no card. This may ask a source, so call it outside a transaction.
    """
    if any(each.id == typed for each in conversation.choices):
        return typed
    typed = one_line(storable(typed))
    if not 0 < len(typed) <= MAX_TYPED:
        problem = f"A record's number has 1 to {MAX_TYPED} characters."
        raise malformed("request_id", "invalid", problem, "Type the number alone.")
    try:
        records = [match.record for match in desk.sources.lookup(typed)]
    except SourceUnavailable:
        fix = "Try again in a moment."
        raise conflict("lookup_failed", Reason.LOOKUP_FAILED.words, fix) from None
    if not records:
        raise conflict("not_offered", f"No record has the number {typed}.", "Check the number.")
    if not any(record.has_contact(conversation.customer) for record in records):
        problem = f"The sender is not a contact of {records[0].id}."
        raise conflict("not_offered", problem, "Choose one of their own records.")
    return records[0].id


def pick(
    services: Services,
    transaction: Transaction,
    conversation: Conversation,
    actor: Actor,
    record_id: str,
) -> None:
    """Withdraw the card and the tasks that were for another record, and have the desk decide."""
    connection = transaction.connection
    if conversation.outcome is None and conversation.picked_id == record_id:  # A second tap.
        return
    if not may_pick(connection, services.desks.get(conversation.mailbox), conversation):
        raise conflict("not_stopped", "This mail is not waiting for a reply about a record.")
    card = queries.get(connection, conversation.approval_id or "")
    if card and card.status in UNCLAIMED:
        if card.conditions.record and card.conditions.record.request_id == record_id:
            return
        services.state_machine.withdraw(transaction, card, OTHER_RECORD, actor)
    audit.record(transaction, actor, "mail.record_picked", conversation.id)
    tasks.drop_unasked(transaction, conversation, conversation.requests, actor, record_id)
    chosen = conversation.chosen and conversation.chosen.model_dump()
    if chosen and chosen["request_id"]:  # That of a guess would win over the pick.
        chosen["request_id"] = record_id
    conversations.send_back(
        transaction,
        conversation,
        Stage.DECIDE,
        attention=Attention.WANTED,
        chosen=chosen,
        picked_id=record_id,
        picked_by=actor.name,
    )
