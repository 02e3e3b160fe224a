"""Gathers from the database all that the desk needs to judge a conversation."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection, bindparam, func, or_, select

from sayso.desk.case import MAX_EARLIER, Case, Earlier, ParsedMail, SentReply, own_text
from sayso.desk.classification import REQUEST_TYPES
from sayso.desk.decision import reply_address
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import queries
from sayso.gate.approval import RESTORED
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, proof, stored, threads
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.store.compiled import Compiled
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound, messages

_MAX_SENT = 20
# Unlike a mail whose record is unknown, such a mail casts no doubt on the thread's record.
_IS_ABOUT_NO_RECORD = or_(
    conversations.has_reason(Reason.OUT_OF_SCOPE),
    conversations.asks_only("thanks"),
    conversations.asks_only("question") & ~conversations.has_reason(Reason.UNCLEAR),
    conversations.WAS_DRAFTED_BY_THE_DESK,
)
_SENT_TO_CUSTOMER = Compiled(
    select(approvals.c.id, inbound.c.request_id, inbound.c.thread_key)
    .join_from(inbound, approvals, approvals.c.inbound_id == inbound.c.id)
    .where(inbound.c.customer == bindparam("customer"), inbound.c.mailbox == bindparam("mailbox"))
    .where(approvals.c.attempts > 0, ~IS_ORDER_ACTION)
    .order_by(approvals.c.seq.desc())
    .limit(_MAX_SENT)
)
_MAILS_IN_THE_HOUR = Compiled(
    select(func.count().label("mails")).where(
        inbound.c.customer == bindparam("customer"),
        inbound.c.mailbox == bindparam("mailbox"),
        inbound.c.seq + 0 <= bindparam("seq"),
        inbound.c.received_at.between(bindparam("since"), bindparam("until")),
    )
)


def mails_of(connection: Connection, conversation: Conversation) -> Case:
    """Return the part of the case that the classifier sees: its mails, and the earlier ones."""
    is_alone = threads.is_alone(connection, conversation)
    merged = [conversation] if is_alone else conversations.merged(connection, conversation)
    mails = (stored.parsed_mail_of(connection, each.seq) for each in merged)
    return Case(
        tuple(proof.without_codes(connection, conversation, each) for each in mails),
        earlier=() if is_alone else tuple(_earlier(connection, conversation)),
    )


def case_of(services: Services, connection: Connection, conversation: Conversation) -> Case:
    """Return the whole case: the mails, and what the database knows about them."""
    case = mails_of(connection, conversation)
    cap = services.desks[conversation.mailbox].settings.mails_per_sender_per_hour
    is_merged = len(case.parsed_mails) > 1
    first = conversations.merged(connection, conversation)[0] if is_merged else conversation
    codes = proof.codes_for(services, connection, conversation)
    coded_id = codes.answer.challenge.request_id if codes.answer else None
    return replace(
        case,
        already_answered=_was_answered(connection, conversation, case.newest),
        over_rate_cap=_mails_in_the_hour(connection, conversation) > cap,
        lies_in_spam=stored.lies_in_junk(connection, conversation.seq),
        sent=tuple(_sent_replies(connection, conversation)),
        today=services.today(),
        received_on=services.config.working_hours.day_of(first.received_at),
        chosen=conversation.chosen,
        picked_id=conversation.picked_id or coded_id,
        codes=codes,
    )


def _earlier(connection: Connection, conversation: Conversation) -> Iterator[Earlier]:
    found = conversations.find(
        connection,
        inbound.c.thread_key == conversation.thread_key,
        inbound.c.seq + 0 < conversation.seq,
        inbound.c.joined_to.is_distinct_from(conversation.id),
        inbound.c.outcome.in_((Outcome.DRAFT, Outcome.MANUAL_REVIEW)),
        inbound.c.request_id.is_not(None) | ~_IS_ABOUT_NO_RECORD,
        newest_first=True,
        limit=MAX_EARLIER,
    )
    sent = select(approvals.c.inbound_id).where(
        approvals.c.inbound_id.in_([each.joined_to or each.id for each in found]),
        queries.has_status_unindexed(Status.SENT),
        ~IS_ORDER_ACTION,
    )
    answered = set(connection.scalars(sent))
    for each in found:
        is_answered = each.request_id and (each.joined_to or each.id) in answered
        parsed = stored.parsed_mail_of(connection, each.seq)
        text = own_text(parsed) if is_answered else None
        yield Earlier(each.customer, each.subject, each.request_id, text, parsed.passed_dmarc)


def _sent_replies(connection: Connection, conversation: Conversation) -> Iterator[SentReply]:
    """Yield the latest replies that have left for this customer, or may have."""
    whose = {"customer": conversation.customer, "mailbox": conversation.mailbox}
    for row in _SENT_TO_CUSTOMER.rows(connection, whose):
        reply = queries.get(connection, row["id"])
        if reply and reply.status in (Status.SENT, *IN_FLIGHT):
            by_desk = reply.conditions.desk.playbooks if reply.conditions.desk else ()
            yield SentReply(
                reply.draft.message_text,
                row["request_id"],
                playbooks=tuple(each for each in REQUEST_TYPES if each in by_desk),
                is_in_thread=row["thread_key"] == conversation.thread_key,
            )


def _was_answered(connection: Connection, conversation: Conversation, parsed: ParsedMail) -> bool:
    return not threads.is_alone(connection, conversation) and (
        threads.colleague_answered(
            connection, conversation, (conversation.customer, reply_address(parsed))
        )
        or _was_answered_in_another_copy(connection, conversation, parsed)
        or _was_answered_before_a_restore(connection, conversation)
    )


def _was_answered_in_another_copy(
    connection: Connection, conversation: Conversation, parsed: ParsedMail
) -> bool:
    """Say whether a copy of the mail has a reply.

    A group or a filter can add a footer, which gives the same mail another fingerprint.
    """
    headers = parsed.mail.headers
    answered = (
        select(inbound.c.seq)
        .join(messages, messages.c.seq == inbound.c.seq)
        .join(approvals, approvals.c.inbound_id == func.coalesce(inbound.c.joined_to, inbound.c.id))
        .where(
            inbound.c.thread_key == conversation.thread_key,
            inbound.c.customer.in_((conversation.customer, stored.ERASED.customer)),
            inbound.c.seq < conversation.seq,
            messages.c.message_id == (headers.message_id or ""),
            queries.has_status_unindexed(Status.SENT, *IN_FLIGHT),
            ~IS_ORDER_ACTION,
        )
    )
    copies = (stored.parsed_mail_of(connection, seq) for seq in connection.scalars(answered).all())
    return any(copy is stored.ERASED or copy.mail.headers.date == headers.date for copy in copies)


def _was_answered_before_a_restore(connection: Connection, conversation: Conversation) -> bool:
    """Say whether Sent holds the copy of a reply that was still pending in the backup."""
    asked_again = (
        select(approvals.c.id)
        .filter_by(inbound_id=conversation.id, step=conversation.step, reason=RESTORED)
        .where(queries.has_status_unindexed(Status.SUPERSEDED))
    )
    copies = select(messages.c.seq).where(
        messages.c.thread_key == conversation.thread_key, messages.c.approval_id.in_(asked_again)
    )
    return connection.execute(copies.limit(1)).first() is not None


def _mails_in_the_hour(connection: Connection, conversation: Conversation) -> int:
    # By the time of arrival, so that a backlog after downtime is not taken for a flood.
    hour = {
        "since": conversation.received_at - timedelta(hours=1),
        "until": conversation.received_at,
    }
    whose = {
        "customer": conversation.customer,
        "mailbox": conversation.mailbox,
        "seq": conversation.seq,
    }
    return int(_MAILS_IN_THE_HOUR.rows(connection, whose | hour)[0]["mails"])
