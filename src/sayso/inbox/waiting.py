"""Puts cards off while nobody would see them, so that they do not expire.

The conversation waits, and gets its card when work starts or when someone asks for it.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from sayso.desk.reasons import Reason
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox import absences, conversations, replies
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.reopen import UNSEEN
from sayso.inbox.services import Services
from sayso.store import Transaction, checkpoints
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, inbound

_AHEAD = timedelta(seconds=5)  # Of the sweep that would expire it.
_STARTED = "work started"

_HELD_AND_ENDING = Compiled(
    select(approvals)
    .where(approvals.c.status == Status.PENDING, approvals.c.expires_at <= bindparam("soon"))
    .where(approvals.c.creator_kind + "" == "desk", approvals.c.edited_by.is_(None))
    .where(
        select(inbound.c.attention).filter_by(id=approvals.c.inbound_id).scalar_subquery()
        == Attention.HELD
    )
)


def is_worth_a_card(
    services: Services, transaction: Transaction, conversation: Conversation
) -> bool:
    """Say whether to make its card now: someone has asked for it, or is at work."""
    if conversation.attention is Attention.WANTED:
        return True
    return is_staffed(services, transaction.connection, conversation.mailbox, transaction.now)


def is_staffed(services: Services, connection: Connection, mailbox: str, now: datetime) -> bool:
    """Say whether it is working time and one of the mailbox's approvers is not away."""
    approvers = services.config.approvers_of(mailbox, services.config.desk_of(mailbox))
    is_open = services.config.working_hours.is_open(now)
    return is_open and not approvers <= absences.current(connection, now).keys()


def note_held(transaction: Transaction, conversation: Conversation) -> None:
    """Note that a chat holds its card back, unless another has shown it already."""
    unshown = inbound.update().filter_by(
        seq=conversation.seq, approval_id=conversation.approval_id, attention=None
    )
    transaction.connection.execute(unshown.values(attention=Attention.HELD))


def note_shown(transaction: Transaction, card: Approval) -> None:
    its_row = inbound.update().filter_by(id=card.inbound_id, approval_id=card.id, stage=Stage.DONE)
    transaction.connection.execute(its_row.values(attention=Attention.SHOWN))


def withdraw_unseen(services: Services) -> None:
    """Withdraw the desk's cards that are about to expire and that no chat has shown."""
    with services.database.read() as connection:
        if not queries.fetch(connection, _HELD_AND_ENDING, soon=services.database.now() + _AHEAD):
            return
    with services.database.write() as transaction:
        soon = transaction.now + _AHEAD
        for card in queries.fetch(transaction.connection, _HELD_AND_ENDING, soon=soon):
            services.state_machine.withdraw(transaction, card, UNSEEN, SERVER)


def start_work(services: Services) -> None:
    """Make the cards that were put off, once at the start of each staffed stretch of work."""
    now = services.database.now()
    hours = services.config.working_hours
    stretch = str(hours.open_since(now) if hours.days else hours.is_open(now))
    for mailbox in services.desks:
        name = f"{_STARTED}: {mailbox}"
        with services.database.read() as connection:
            state = stretch if is_staffed(services, connection, mailbox, now) else ""
            if (before := checkpoints.get(connection, name)) == state:
                continue
        if state and before is not None:
            with services.database.read() as connection:
                found = without_a_card(connection, [mailbox])
                the_desks = [each for each in found if _desk_would_answer(connection, each)]
            for conversation in the_desks:
                draft_again(services, conversation, SERVER)
        with services.database.write() as transaction:
            checkpoints.put(transaction, name, state)


def without_a_card(connection: Connection, mailboxes: list[str]) -> list[Conversation]:
    """List the mail that waits for its card, or whose card has expired, unless snoozed."""
    of_theirs = inbound.c.mailbox.in_(mailboxes) & ~conversations.IS_SNOOZED
    stops = conversations.find(connection, of_theirs, conversations.IS_OPEN_STOP)
    expired = [each for each in stops if has_expired(each)]
    return sorted(
        expired + conversations.find(connection, of_theirs, conversations.IS_WAITING),
        key=lambda i: i.seq,
    )


def draft_again(services: Services, conversation: Conversation, actor: Actor) -> None:
    """Make a fresh card: with a person's text if that expired, or else by the desk."""
    reply = replies.carried_text(services, conversation)
    with services.database.write() as transaction:
        if conversations.get(transaction.connection, conversation.id) != conversation:
            return
        with suppress(Refusal):  # The mailbox's addresses may have changed since.
            if reply:
                replies.add_card(services, transaction, conversation, actor, reply)
                return
        _decide_again(transaction, conversation, actor)


def freshen(services: Services, opened: Approval | Conversation, reviewer: Actor) -> bool:
    """Have the card made for a mail that a reviewer opens, if it has expired or was put off.

    True if one is on its way. An earlier card of the mail is only looked at, and changes nothing.
    """
    is_a_card = isinstance(opened, Approval)
    mail_id = opened.inbound_id if isinstance(opened, Approval) else opened.id
    with services.database.read() as connection:
        conversation = conversations.get(connection, mail_id or "")
        if conversation is None or conversation.mailbox not in services.desks:
            return False
        card = queries.get(connection, conversation.approval_id or "")
    if is_a_card and opened.id != conversation.approval_id:
        return False
    if card and card.status is Status.PENDING and card.ends_at <= services.database.now():
        with services.database.write() as transaction:  # The sweep has not come by yet.
            services.state_machine.expire(transaction, card, SERVER)
        return freshen(services, opened, reviewer)
    if not (conversation.is_waiting or has_expired(conversation)):
        return False
    with services.database.read() as connection:
        has_own_words = replies.expired_own_card(connection, conversation) is not None
    # Only a tap gives up a person's words that may no longer go to this customer.
    if has_own_words and replies.carried_text(services, conversation) is None:
        return False
    draft_again(services, conversation, reviewer)
    return True


def has_expired(conversation: Conversation) -> bool:
    return conversation.is_open_stop and Reason.DRAFT_EXPIRED in conversation.reasons


def _decide_again(transaction: Transaction, conversation: Conversation, actor: Actor) -> None:
    """Have the desk decide again, on the record and the thread as they are now."""
    audit.record(transaction, actor, "mail.rerun", conversation.id)
    attention = Attention.WANTED if actor.kind == "reviewer" else None
    conversations.decide_again(transaction, conversation, attention=attention)


def make_card(
    services: Services, transaction: Transaction, conversation: Conversation, actor: Actor
) -> bool:
    """Have a card made if there is none, or if it has aged while held back. True if one is."""
    card = queries.get(transaction.connection, conversation.approval_id or "")
    if card and conversation.attention is Attention.HELD and _has_aged(card, transaction):
        services.state_machine.withdraw(transaction, card, UNSEEN, actor)
    elif not conversation.is_waiting:
        return False
    _decide_again(transaction, conversation, actor)
    return True


def _has_aged(card: Approval, transaction: Transaction) -> bool:
    is_the_desks = card.status is Status.PENDING and card.creator_kind == "desk"
    half_time = card.created_at + (card.expires_at - card.created_at) / 2
    return is_the_desks and not card.edited_by and transaction.now > half_time


def _desk_would_answer(connection: Connection, conversation: Conversation) -> bool:
    card = queries.get(connection, conversation.approval_id or "")
    return card is None or card.creator_kind == "desk"
