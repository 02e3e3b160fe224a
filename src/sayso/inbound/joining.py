"""Mails of one customer that need one answer become one item: the newest speaks for them all."""

from collections.abc import Collection

from sqlalchemy import Connection, func, select

from sayso.desk.decision import Decision
from sayso.desk.reasons import Reason
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER
from sayso.gate.ledger import Ledger
from sayso.gate.status import OPEN, UNCLAIMED, Status
from sayso.inbound import items, threads
from sayso.inbound.checks import NEWER_MAIL
from sayso.inbound.items import Attention, Item, Stage
from sayso.inbound.stored import Kind
from sayso.mail.contacts import is_among
from sayso.store import Transaction
from sayso.store.tables import approvals, inbound, messages, thread_links

MAX_JOINED = 20

_UNREAD = frozenset((Reason.UNREADABLE, Reason.TOO_LARGE))


def join_if_related(
    ledger: Ledger,
    transaction: Transaction,
    item: Item,
    contacts: Collection[str],
    decision: Decision,
) -> bool:
    """True if the item has been joined, and so is settled later or by another."""
    connection, about = transaction.connection, decision.request_id
    has_company = not threads.is_alone(connection, item)
    if has_company and (newer := _newer_open(connection, item, contacts)):
        _join(ledger, transaction, item, newer)
        return True
    older = _older_in_thread(connection, item, contacts, about) if has_company else None
    # A mail that may be forged is not known to come from the same sender.
    if older is None and about and Reason.SENDER_UNVERIFIED not in decision.reasons:
        older = _older_elsewhere(connection, item, about)
    if older:
        _join(ledger, transaction, older, item)
    return older is not None


def _newer_open(connection: Connection, item: Item, contacts: Collection[str]) -> Item | None:
    """A later mail of this customer in the thread, to which no reply has left yet."""
    later = threads.with_contacts(connection, item.thread_key, Kind.PERSON, contacts, item.seq)
    if not later:
        return None
    seqs = [message.seq for message in later[:MAX_JOINED]]
    for newer in items.find(connection, inbound.c.seq.in_(seqs), inbound.c.joined_to.is_(None)):
        reply = queries.get(connection, newer.approval_id or "")
        if newer.is_unsettled or newer.is_open_stop or (reply and reply.status in UNCLAIMED):
            return newer
    return None


def _older_in_thread(
    connection: Connection, item: Item, contacts: Collection[str], about: str | None
) -> Item | None:
    for older in _before(connection, item, thread_key=item.thread_key):
        # It may be in a backoff, and it may hold the second issue.
        if older.is_unsettled and is_among(older.customer, contacts):
            return older
        fits = older.customer == item.customer and older.request_id in (None, about)
        if fits and _has_room(connection, older) and _is_still_asking(connection, older):
            return older
    return None


def _is_still_asking(connection: Connection, item: Item) -> bool:
    if item.is_open_stop:
        return _UNREAD.isdisjoint(item.reasons)
    reply = queries.get(connection, item.approval_id or "")
    was_asked = item.awaits_number and not item.is_erased
    return bool(was_asked and reply and reply.status is Status.SENT)


def _older_elsewhere(connection: Connection, item: Item, about: str) -> Item | None:
    same = {"mailbox": item.mailbox, "customer": item.customer, "request_id": about}
    for older in _before(connection, item, **same) if item.customer else ():
        card = queries.get(connection, older.approval_id or "")
        # What a person has written or approved is not thrown away for a mail in another thread.
        is_plain = card and card.creator_kind == "desk" and not card.edited_by
        has_card = card and is_plain and card.status is Status.PENDING
        is_open = has_card or (
            older.needs_a_person and Reason.SENDER_UNVERIFIED not in older.reasons
        )
        if is_open and _has_room(connection, older) and _is_all_that_goes_on(connection, older):
            return older
    return None


def _is_all_that_goes_on(connection: Connection, item: Item) -> bool:
    """Its thread is about to lose its key, by which another open approval would watch it."""
    in_thread = (queries.has_status(OPEN), approvals.c.thread_key == item.thread_key)
    return all(
        each.id == item.approval_id and each.status is Status.PENDING
        for each in queries.find(connection, *in_thread)
    )


def _before(connection: Connection, item: Item, **same: str) -> list[Item]:
    alike = (inbound.c[name] == value for name, value in same.items())
    earlier = (inbound.c.seq + 0 < item.seq, inbound.c.joined_to.is_(None))
    return items.find(connection, *alike, *earlier, newest_first=True, limit=MAX_JOINED)


def _has_room(connection: Connection, item: Item) -> bool:
    joined = select(func.count()).where(items.with_joined(item))
    return connection.execute(joined).scalar_one() < MAX_JOINED


def _join(ledger: Ledger, transaction: Transaction, older: Item, newer: Item) -> None:
    """The newer mail is classified again, with both in view."""
    for item in (older, newer):
        reply = queries.get(transaction.connection, item.approval_id or "")
        if reply and reply.status in UNCLAIMED:
            ledger.withdraw(transaction, reply, NEWER_MAIL, SERVER)
    items.set_result(transaction, older, joined_to=newer.id, stage=Stage.DONE, due_at=None)
    if older.thread_key != newer.thread_key:  # So that news in either thread counts for both.
        for table in (messages, inbound, thread_links):
            merge = table.update().filter_by(thread_key=older.thread_key)
            transaction.connection.execute(merge.values(thread_key=newer.thread_key))
    afresh = dict.fromkeys(("answer", "overruled_by", "picked_id", "picked_by"))
    is_wanted = Attention.WANTED in (older.attention, newer.attention)
    kept = {
        "taken_by": newer.taken_by or older.taken_by,
        "attention": Attention.WANTED if is_wanted else None,
    }
    items.send_back(transaction, newer, Stage.CLASSIFY, **kept, **afresh)
    audit.record(transaction, SERVER, "mail.joined", older.id, to=newer.id)
