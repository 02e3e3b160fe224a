"""Keeps each conversation's entry in the search index, in the transaction that changes its words.

An entry is always made afresh from what is stored, so what is erased leaves the index with it.
"""

import json
import re
import time
from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, Text, cast, exists, func, select

from sayso.desk.case import ParsedMail, writer_name
from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.stored import Kind
from sayso.mail.codes import HIDDEN_CODE, HIDDEN_LINK, Secrets
from sayso.store import Database, Transaction
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound, messages, search_entries
from sayso.store.text_search import Entry

MAX_TEXT = 250_000  # Characters of one mail or reply.
MAX_REPLIES = 20  # Of each kind, to one mail.

_CLOSELY_READ = 50_000  # Characters. Telling codes from other numbers is slow, and writers wait.
_BATCH_ROWS = 50
_BATCH_PAUSE_SECONDS = 0.05  # SQLite's waiting writers poll, and would miss a shorter gap.
_LINK_OR_NUMBER = re.compile(r"https?://\S+|\b\d+\b")
_HAS_NO_ENTRY = ~exists().where(search_entries.c.seq == inbound.c.seq)


def update(transaction: Transaction, *where: ColumnElement[bool]) -> None:
    """Bring the entries of these conversations up to date."""
    connection = transaction.connection
    for conversation in conversations.find(connection, *where):
        entry, its = _entry_of(connection, conversation), {"seq": conversation.seq}
        old = connection.execute(select(search_entries).filter_by(**its)).first()
        if old is None:
            connection.execute(search_entries.insert(), its | entry._asdict())
        elif Entry(old.head, old.words) != entry:
            connection.execute(search_entries.update().filter_by(**its), entry._asdict())


def follow_approval(transaction: Transaction, approval: Approval) -> None:
    """Index a new reply. The state machine calls this once its conversation has taken it up."""
    if approval.status is Status.PENDING and approval.inbound_id:
        update(transaction, inbound.c.id == approval.inbound_id)


def holding(connection: Connection, message_seqs: Collection[int]) -> list[int]:
    """Return the `seq` of each conversation whose entry may hold words of these messages."""
    found = list(message_seqs)
    answers = select(messages).where(
        messages.c.seq.in_(found), messages.c.kind + "" == Kind.COLLEAGUE
    )
    for answer in connection.execute(answers).all():
        answered = select(inbound.c.seq).where(
            inbound.c.thread_key == answer.thread_key,
            inbound.c.customer.in_(answer.correspondents or ()),
        )
        found += connection.scalars(answered)
    return found


def texts_of(connection: Connection, conversation: Conversation) -> Iterator[str]:
    """Yield the text of a mail, then of its replies, without one-time codes and sign-in links."""
    mail = stored.parsed_mail_of(connection, conversation.seq).mail
    yield _without_secrets(conversation.subject, mail.full_text)
    for reply in _replies_to(connection, conversation):
        yield _without_secrets(conversation.subject, reply)


def is_complete(connection: Connection) -> bool:
    """Say whether the mail from before there was an index is all in it. The oldest comes last."""
    oldest = select(func.min(inbound.c.seq)).correlate(None).scalar_subquery()
    return not connection.scalar(select(exists().where(inbound.c.seq == oldest, _HAS_NO_ENTRY)))


class Backfill:
    """Indexes a batch of the mail that has no entry at each call, the newest first."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._before = 2**63 - 1

    def __call__(self) -> bool:
        """Return whether there was any."""
        if not self._before:
            return False
        missing = select(inbound.c.seq).where(inbound.c.seq < self._before, _HAS_NO_ENTRY)
        with self._database.read() as connection:
            newest = missing.order_by(inbound.c.seq.desc()).limit(_BATCH_ROWS)
            seqs = connection.scalars(newest).all()
        if seqs:
            with self._database.write() as transaction:
                update(transaction, inbound.c.seq.in_(seqs))
            time.sleep(_BATCH_PAUSE_SECONDS)
        self._before = min(seqs, default=0)
        return bool(seqs)


def _entry_of(connection: Connection, conversation: Conversation) -> Entry:
    subject, record = conversation.subject, conversation.request_id or ""
    heads = (conversation.sender, conversation.customer, record, subject)
    if conversation.is_erased:
        return Entry.of(heads, ())
    names = _names_in(stored.parsed_mail_of(connection, conversation.seq), conversation)
    return Entry.of(heads, (*names, subject, *texts_of(connection, conversation)))


def _names_in(parsed: ParsedMail, conversation: Conversation) -> Iterator[str]:
    """Yield what the mail and its record call the customer, and the names of its files."""
    yield parsed.mail.headers.sender.name
    yield writer_name(parsed)
    yield (conversation.facts or {}).get("name", "")
    yield from (each.filename for each in parsed.mail.attachments)


def _replies_to(connection: Connection, conversation: Conversation) -> Iterator[str]:
    """Yield Sayso's replies that have left, its newest draft, and the answers written by hand."""
    counts = queries.has_status_unindexed(Status.SENT, *IN_FLIGHT) | (
        approvals.c.id == conversation.approval_id
    )
    ours = select(approvals.c.message_text).filter_by(inbound_id=conversation.id)
    yield from connection.scalars(ours.where(counts, ~IS_ORDER_ACTION).limit(MAX_REPLIES)).all()
    for seq in _answers_by_hand(connection, conversation):
        yield stored.parsed_mail_of(connection, seq).mail.text


def _answers_by_hand(connection: Connection, conversation: Conversation) -> Iterator[int]:
    """Yield what colleagues wrote to the customer in its thread, until the customer wrote again."""
    customer = json.dumps(conversation.customer)
    later = select(messages.c.seq, messages.c.kind).where(
        messages.c.thread_key == conversation.thread_key,
        messages.c.seq > conversation.seq,
        cast(messages.c.correspondents, Text).contains(customer, autoescape=True),
    )
    for seq, kind in connection.execute(later.order_by(messages.c.seq).limit(MAX_REPLIES)).all():
        if kind == Kind.PERSON:
            return
        if kind == Kind.COLLEAGUE:
            yield seq


def _without_secrets(subject: str, text: str) -> str:
    """Hide the codes and sign-in links. Far down in a long text, every number and link goes."""
    start, rest = text[:_CLOSELY_READ], text[_CLOSELY_READ:MAX_TEXT]
    start = Secrets(subject, start).hide(start).replace(HIDDEN_CODE, "…").replace(HIDDEN_LINK, "…")
    return start + _LINK_OR_NUMBER.sub("…", rest)
