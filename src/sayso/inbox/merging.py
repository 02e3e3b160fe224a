"""Merges conversations of one customer that need one answer. The newest stands for them all."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, select

from sayso.desk.decision import Decision
from sayso.desk.proof import Proven
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import OPEN, UNCLAIMED, Status
from sayso.inbox import conversations, snooze, tasks, threads
from sayso.inbox.checks import NEWER_MAIL
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.stored import Kind
from sayso.mail.addresses import is_among, mailbox_key
from sayso.store import Transaction
from sayso.store.tables import approvals, inbound, messages, thread_links

MAX_MERGED = 20

_STANDS_ALONE = frozenset((Reason.UNREADABLE, Reason.TOO_LARGE, Reason.NEEDS_ACTION))


def merge_if_related(
    state_machine: StateMachine,
    transaction: Transaction,
    conversation: Conversation,
    contacts: Collection[str],
    decision: Decision,
) -> bool:
    """Merge a conversation with its customer's related ones.

    True if it was merged. The newest of them is then classified and decided again.
    """
    connection, about = transaction.connection, decision.request_id
    if Reason.NEEDS_ACTION in decision.reasons or conversation.is_confirming:
        return False
    has_company = not threads.is_alone(connection, conversation)
    later = newer_open(connection, conversation, contacts) if has_company else []
    later = [each for each in later if not each.is_confirming]
    if fitting := _fitting(connection, conversation, later):
        _merge(state_machine, transaction, [conversation, *fitting[:-1]], fitting[-1])
        return True
    older = _older_in_thread(connection, conversation, contacts, decision) if has_company else None
    # A mail that may be forged is not known to come from the same sender.
    may_be_forged = Reason.SENDER_UNVERIFIED in decision.reasons
    # Nor may a forger's mail in another thread keep a customer's code from counting.
    has_the_code = isinstance(decision.proof, Proven) and decision.proof.is_by_code
    if older is None and about and not (may_be_forged or has_the_code):
        older = _older_elsewhere(connection, conversation, decision)
    if older:
        _merge(state_machine, transaction, [older], conversation)
        # A pick vouches for what the reviewer has read, so it holds only if the other was sound.
        if conversation.picked_id and older.request_id == about and older.outcome is Outcome.DRAFT:
            pick = {"picked_id": conversation.picked_id, "picked_by": conversation.picked_by}
            conversations.update(transaction, conversation, **pick)
    return older is not None


def newer_open(
    connection: Connection, conversation: Conversation, contacts: Collection[str]
) -> list[Conversation]:
    """List this customer's later mails in the thread to which no reply has left yet."""
    later = threads.with_contacts(
        connection, conversation.thread_key, Kind.PERSON, contacts, conversation.seq
    )
    if not later:
        return []
    seqs = [message.seq for message in later[:MAX_MERGED]]
    found = conversations.find(connection, inbound.c.seq.in_(seqs), inbound.c.joined_to.is_(None))
    return [each for each in found if _is_open(connection, each)]


def _is_open(connection: Connection, conversation: Conversation) -> bool:
    reply = queries.get(connection, conversation.approval_id or "")
    return (
        conversation.is_unsettled
        or conversation.is_open_stop
        or bool(reply and reply.status in UNCLAIMED)
    )


def _older_in_thread(
    connection: Connection,
    conversation: Conversation,
    contacts: Collection[str],
    decision: Decision,
) -> Conversation | None:
    about = decision.request_id
    for older in _before(connection, conversation, decision, thread_key=conversation.thread_key):
        # It may be in a backoff, and it may hold the second issue.
        is_unjudged = older.is_unsettled and is_among(older.customer, contacts)
        fits = _is_same_customer(older, conversation) and older.request_id in (None, about)
        belongs = is_unjudged or (fits and _is_still_asking(connection, older))
        if belongs and _fitting(connection, conversation, [older]):
            return older
    return None


def _is_still_asking(connection: Connection, conversation: Conversation) -> bool:
    if conversation.is_open_stop:
        return _STANDS_ALONE.isdisjoint(conversation.reasons)
    reply = queries.get(connection, conversation.approval_id or "")
    was_asked = conversation.awaits_number and not conversation.is_erased
    return bool(was_asked and reply and reply.status is Status.SENT)


def _older_elsewhere(
    connection: Connection, conversation: Conversation, decision: Decision
) -> Conversation | None:
    # Anyone can type a contact's address into a form, and must not keep that contact from a card.
    doubts = {Reason.SENDER_UNVERIFIED, Reason.SENDER_NOT_AUTHORIZED}.difference(decision.reasons)
    same = {"mailbox": conversation.mailbox, "request_id": decision.request_id or ""}
    for older in _before(connection, conversation, decision, **same):
        if not (conversation.customer and _is_same_customer(older, conversation)):
            continue
        card = queries.get(connection, older.approval_id or "")
        # What a person has written or approved is not thrown away for a mail in another thread.
        is_plain = card and card.creator_kind == "desk" and not card.edited_by
        has_card = card and is_plain and card.status is Status.PENDING
        is_open = has_card or (older.needs_a_person and doubts.isdisjoint(older.reasons))
        if (
            is_open
            and _fitting(connection, conversation, [older])
            and _has_thread_to_itself(connection, older)
        ):
            return older
    return None


def _has_thread_to_itself(connection: Connection, conversation: Conversation) -> bool:
    """Say whether its own pending card is the only open approval in its thread.

    A merge replaces the thread's key, by which any other approval watches for new mail.
    """
    in_thread = (queries.has_status(OPEN), approvals.c.thread_key == conversation.thread_key)
    return all(
        each.id == conversation.approval_id and each.status is Status.PENDING
        for each in queries.find(connection, *in_thread)
    )


def _is_same_customer(one: Conversation, other: Conversation) -> bool:
    return mailbox_key(one.customer) == mailbox_key(other.customer)


def _before(
    connection: Connection, conversation: Conversation, decision: Decision, **same: str
) -> list[Conversation]:
    """List the earlier conversations that may be merged into this one, newest first."""
    alike = (inbound.c[name] == value for name, value in same.items())
    earlier = (inbound.c.seq + 0 < conversation.seq, inbound.c.joined_to.is_(None))
    found = conversations.find(connection, *alike, *earlier, newest_first=True, limit=MAX_MERGED)
    return [
        each for each in found if not each.is_confirming or _asks_again(connection, each, decision)
    ]


def _asks_again(connection: Connection, confirming: Conversation, decision: Decision) -> bool:
    """Say whether a new draft is about the very thing that an unsent confirmation tells."""
    return any(
        task.request_id == decision.request_id and not task.settles.isdisjoint(decision.playbooks)
        for task in tasks.confirmed_by(connection, confirming)
    )


def _fitting(
    connection: Connection, conversation: Conversation, others: Sequence[Conversation]
) -> Sequence[Conversation]:
    """Return as many of `others`, from the first on, as fit into one merged conversation."""
    if not others:
        return ()
    room = MAX_MERGED - _mail_count(connection, conversation)
    for number, other in enumerate(others):
        room -= _mail_count(connection, other)
        if room < 0:
            return others[:number]
    return others


def _mail_count(connection: Connection, conversation: Conversation) -> int:
    return connection.execute(
        select(func.count()).where(conversations.with_merged(conversation))
    ).scalar_one()


def _merge(
    state_machine: StateMachine,
    transaction: Transaction,
    earlier: list[Conversation],
    newest: Conversation,
) -> None:
    """Withdraw their cards, unite their threads, and have the newest classified with them all."""
    merged = [newest, *reversed(earlier)]
    waiting_since = newest.waits_since
    for conversation in merged:
        reply = queries.get(transaction.connection, conversation.approval_id or "")
        if reply and reply.status in UNCLAIMED:
            state_machine.withdraw(transaction, reply, NEWER_MAIL, SERVER)
        if not (reply and reply.status is Status.SENT):  # Such as the question for a number.
            waiting_since = min(waiting_since, conversation.waits_since)
        snooze.wake(transaction, conversation)
    for older in earlier:
        tasks.hand_over(transaction, older, newest)
        conversations.set_result(
            transaction, older, joined_to=newest.id, stage=Stage.DONE, due_at=None, step=0
        )
        if older.thread_key != newest.thread_key:  # So that news in either thread counts for both.
            for table in (messages, inbound, thread_links):
                merge = table.update().filter_by(thread_key=older.thread_key)
                transaction.connection.execute(merge.values(thread_key=newest.thread_key))
        audit.record(transaction, SERVER, "mail.joined", older.id, to=newest.id)
    afresh = dict.fromkeys(("answer", "chosen", "overruled_by", "picked_id", "picked_by"))
    is_wanted = any(conversation.attention is Attention.WANTED for conversation in merged)
    kept = {
        "taken_by": next(
            (conversation.taken_by for conversation in merged if conversation.taken_by), None
        ),
        "attention": Attention.WANTED if is_wanted else None,
        "waiting_since": waiting_since,
    }
    conversations.send_back(transaction, newest, Stage.CLASSIFY, **kept, **afresh)
