"""Recognises the traces of what Sayso sent: copies, bounces and replies.

Each proves that a message left, which also settles a send that was unknown, or that a restored
database took for unsent.
"""

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy import Connection, exists, func, select

from sayso.channels import email
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import alerts, audit, mail_draft, queries, restores
from sayso.gate.actor import SERVER
from sayso.gate.approval import LEFT_BEFORE, Approval
from sayso.gate.claims import record_sent
from sayso.gate.outcome import Sent
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, UNCLAIMED, Status
from sayso.inbox import closing, conversations, reopen, stored
from sayso.inbox.conversations import Stage
from sayso.inbox.stored import Kind
from sayso.mail.addresses import is_named_in
from sayso.mail.message import Bounce, Headers, Mail
from sayso.store import Transaction
from sayso.store.tables import approvals, messages

BY_AN_EARLIER_REPLY = "a reply that left before the restore"

_CONFIRMED = "send.confirmed_late"
_MAY_HAVE_LEFT = IN_FLIGHT | {Status.SENT}
_MAX_LOOKED_AT = 50


def approval_copied(
    connection: Connection, mailbox: str, raw: bytes, headers: Headers
) -> Approval | None:
    """Return the approval of which a message from our own address is the copy."""
    if mark := email.mark_of(raw):
        return approval_named(connection, mailbox, [f"<{mark}@"])
    named = approval_named(connection, mailbox, filter(None, [headers.message_id]))
    return named or _with_the_same_text(connection, mailbox, raw, headers)


def approval_named(
    connection: Connection, mailbox: str, message_ids: Iterable[str]
) -> Approval | None:
    """Return the approval that may have been sent under one of these Message-IDs."""
    for message_id in message_ids:
        # Where the provider replaced our Message-ID, the copy in Sent tells which it gave.
        of_copy = select(messages.c.approval_id).where(
            messages.c.message_id == message_id, messages.c.approval_id.is_not(None)
        )
        ours = email.OUR_MESSAGE_ID.match(message_id)
        approval = queries.get(connection, ours[1] if ours else connection.scalar(of_copy) or "")
        is_ours = approval and approval.draft.account == mailbox
        if approval and is_ours and (approval.attempts or restores.was_asked_again(approval)):
            return approval
    return None


def cited_by(mail: Mail) -> tuple[str, ...]:
    """Return the Message-IDs that a bounce reports on, or that any other mail answers."""
    return mail.bounce.message_ids if mail.bounce else mail.headers.in_reply_to


def note_response(
    transaction: Transaction, state_machine: StateMachine, mailbox: str, mail: Mail
) -> None:
    """Take a bounce or an answer as proof that our message left. A failure reopens its mail."""
    cited = cited_by(mail)
    approval = approval_named(transaction.connection, mailbox, cited)
    if approval is None:
        return
    failure = mail.bounce if mail.bounce and mail.bounce.failed else None
    _note_left_before_restore(transaction, state_machine, approval, bounced=failure is not None)
    if approval.status is Status.SEND_UNKNOWN or _was_called_unsent(approval):
        ours = next((each for each in cited if approval.id in each), cited[0])
        record_sent(state_machine, transaction, approval, Sent(ours), SERVER, "reconciled")
    if failure and (approval.status in _MAY_HAVE_LEFT or restores.was_taken_for_unsent(approval)):
        _note_bounce(transaction, approval, failure)


def note_copy(
    transaction: Transaction, state_machine: StateMachine, copied: Approval, headers: Headers
) -> None:
    """Take a copy in Sent as proof that the message left, and check under which address."""
    _note_left_before_restore(transaction, state_machine, copied)
    if _was_called_unsent(copied):  # Nobody searches for such a send any more.
        sent = Sent(headers.message_id or "")
        record_sent(state_machine, transaction, copied, sent, SERVER, "reconciled")
    approved = str(copied.draft.details.get("from_address", "")).lower()
    if approved and headers.sender.address and not is_named_in(headers.sender.address, [approved]):
        message = (
            "A sent message left under another address than the approved one. "
            "Check that the provider may send as that address."
        )
        alerts.raise_alert(transaction, "sender_replaced", copied, message)


def note_earlier_responses(
    transaction: Transaction, state_machine: StateMachine, copied: Approval, message_id: str | None
) -> None:
    """Look again at recent mail, now that a copy tells which Message-ID the provider gave.

    A bounce can arrive before that copy.
    """
    connection, mailbox = transaction.connection, copied.draft.account
    copies = select(func.count()).where(messages.c.message_id == message_id)
    if not message_id or copied.id in message_id or connection.scalar(copies) != 1:
        return
    recent = select(messages.c.seq).where(
        messages.c.mailbox == mailbox,
        messages.c.kind.in_((Kind.AUTOMATED, Kind.PERSON)),
        messages.c.received_at >= (copied.attempted_at or copied.created_at) - email.CLOCK_SKEW,
    )
    newest = recent.order_by(messages.c.seq.desc()).limit(_MAX_LOOKED_AT)
    for seq in connection.scalars(newest).all():
        mail = stored.parsed_mail_of(connection, seq).mail
        if message_id in cited_by(mail):
            note_response(transaction, state_machine, mailbox, mail)


def _note_left_before_restore(
    transaction: Transaction, state_machine: StateMachine, left: Approval, *, bounced: bool = False
) -> None:
    """Cancel the cards that would repeat it, and close its mail or, after a bounce, reopen it."""
    if not restores.was_taken_for_unsent(left):
        return
    connection = transaction.connection
    is_news = all(entry.action != _CONFIRMED for entry in audit.history(connection, [left.id]))
    if is_news:
        audit.record(transaction, SERVER, _CONFIRMED, left.id)
        _cancel_repeats(transaction, state_machine, left)
    conversation = conversations.get(connection, left.inbound_id or "")
    # Unless another reply has left or is due since, or it is judged with a later mail.
    if (
        conversation
        and conversation.step == left.step
        and not conversation.joined_to
        and (conversation.is_unsettled or conversation.outcome is Outcome.MANUAL_REVIEW)
    ):
        if bounced:
            conversations.set_result(transaction, conversation, stage=Stage.DONE)
            reopen.return_to_queue(
                transaction, replace(conversation, reasons=()), Reason.REPLY_BOUNCED
            )
        elif is_news and not conversation.handled_at:
            conversations.set_result(transaction, conversation, reasons=[Reason.ALREADY_ANSWERED])
            closing.close(transaction, conversation, BY_AN_EARLIER_REPLY)


def _cancel_repeats(transaction: Transaction, state_machine: StateMachine, left: Approval) -> None:
    newest = queries.newest_version(transaction.connection, left)
    is_repeat = (approvals.c.id == newest.id) & (approvals.c.step == left.step)
    if left.inbound_id:
        is_repeat |= queries.is_same_reply(left)
    for repeat in queries.find(transaction.connection, is_repeat, queries.has_status(UNCLAIMED)):
        state_machine.move(transaction, repeat, Status.CANCELLED, SERVER, reason=LEFT_BEFORE)


def _with_the_same_text(
    connection: Connection, mailbox: str, raw: bytes, headers: Headers
) -> Approval | None:
    """Match a copy by its text, since a provider may replace our Message-ID and drop our header."""
    if headers.date is None or not headers.to or not 1971 < headers.date.year < 9000:
        return None
    has_a_copy = exists().where(messages.c.approval_id == approvals.c.id)
    candidates = queries.find(
        connection,
        approvals.c.account == mailbox,
        queries.has_status_unindexed(*_MAY_HAVE_LEFT),
        func.lower(approvals.c.recipient_id) == headers.to[0].address,
        approvals.c.attempted_at >= headers.date - email.FILING_TIME,
        approvals.c.attempted_at <= headers.date + email.CLOCK_SKEW,
        ~has_a_copy,
        limit=_MAX_LOOKED_AT,
    )
    for candidate in candidates:
        draft = candidate.draft
        parent = mail_draft.EmailDetails.model_validate(draft.details).in_reply_to
        if email.says_the_same(raw, draft.recipient_id, draft.subject, draft.message_text, parent):
            return candidate
    return None


def _was_called_unsent(approval: Approval) -> bool:
    return approval.status is Status.FAILED and approval.reason == "decided"


def _note_bounce(transaction: Transaction, approval: Approval, bounce: Bounce) -> None:
    audit.record(transaction, SERVER, "send.bounced", approval.id, status=bounce.status or None)
    status = f" with status {bounce.status}" if bounce.status else ""
    message = f"A sent message bounced{status}. Check the address, or reach them another way."
    alerts.raise_alert(transaction, "bounced", approval, message)
    conversation = conversations.get(transaction.connection, approval.inbound_id or "")
    if (
        conversation
        and conversation.approval_id == approval.id
        and conversation.outcome is Outcome.DRAFT
    ):
        reopen.return_to_queue(transaction, conversation, Reason.REPLY_BOUNCED)
