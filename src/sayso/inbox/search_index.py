"""Keeps each conversation's entry in the search index, in the transaction that changes its words.

An entry is always made afresh from what is stored, so what is erased leaves the index with it.
"""

import json
import re
import time
from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, Connection, Text, bindparam, cast, exists, func, or_, select

from sayso.desk.case import ParsedMail, writer_name
from sayso.gate.approval import Approval
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox import conversations, stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.stored import Kind
from sayso.mail.codes import HIDDEN_CODE, HIDDEN_LINK, Secrets
from sayso.store import Database, Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound, messages, search_entries
from sayso.store.text_search import Entry

MAX_TEXT = 250_000  # Characters of one mail or reply.
MAX_REPLIES = 20  # Of each kind, to one mail.

_CLOSELY_READ = 50_000  # Characters. Telling codes from other numbers is slow, and writers wait.
_BATCH_ROWS = 50
_BATCH_PAUSE_SECONDS = 0.05  # SQLite's waiting writers poll, and would miss a shorter gap.
_LINK_OR_NUMBER = re.compile(r"https?://\S+|\b\d+\b")
_HAS_NO_ENTRY = ~exists().where(search_entries.c.seq == inbound.c.seq)

_ITS_ENTRY = search_entries.c.seq == bindparam("its_seq")
_ENTRY = Compiled(select(search_entries.c.head, search_entries.c.words).where(_ITS_ENTRY))
_ADD_ENTRY = Compiled(search_entries.insert())
_CHANGE_ENTRY = Compiled(search_entries.update().where(_ITS_ENTRY))
_OUR_REPLIES = Compiled(
    select(approvals.c.message_text)
    .where(approvals.c.inbound_id == bindparam("mail"), ~IS_ORDER_ACTION)
    .where(
        or_(
            approvals.c.id == bindparam("newest"),
            *(approvals.c.status + "" == each for each in (Status.SENT, *sorted(IN_FLIGHT))),
        )
    )
    .suffix_with(f"LIMIT {MAX_REPLIES}")
)
_LATER_WITH_CUSTOMER = Compiled(
    select(messages.c.seq, messages.c.kind)
    .where(messages.c.thread_key == bindparam("thread"), messages.c.seq > bindparam("after"))
    .where(cast(messages.c.correspondents, Text).contains(bindparam("customer"), escape="/"))
    .order_by(messages.c.seq)
    .suffix_with(f"LIMIT {MAX_REPLIES}")
)


def update(transaction: Transaction, *where: ColumnElement[bool]) -> None:
    """Bring the entries of these conversations up to date."""
    connection = transaction.connection
    for conversation in conversations.find(connection, *where):
        entry, its = _entry_of(connection, conversation)._asdict(), {"its_seq": conversation.seq}
        old = _ENTRY.rows(connection, its)
        if not old:
            _ADD_ENTRY.run(connection, {"seq": conversation.seq} | entry)
        elif old != [entry]:
            _CHANGE_ENTRY.run(connection, its | entry)


def follow_decision(transaction: Transaction, conversation: Conversation) -> None:
    """Index the record that a decision has found. For a mail with a card, that has been done."""
    is_left = inbound.c.approval_id.is_(None) | inbound.c.joined_to.is_not(None)
    update(transaction, conversations.with_merged(conversation), is_left)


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
    whose = {"mail": conversation.id, "newest": conversation.approval_id or ""}
    yield from (each["message_text"] for each in _OUR_REPLIES.rows(connection, whose))
    for seq in _answers_by_hand(connection, conversation):
        yield stored.parsed_mail_of(connection, seq).mail.text


def _answers_by_hand(connection: Connection, conversation: Conversation) -> Iterator[int]:
    """Yield what colleagues wrote to the customer in its thread, until the customer wrote again."""
    customer = re.sub("[/%_]", r"/\g<0>", json.dumps(conversation.customer))  # Escaped for LIKE.
    which = {"thread": conversation.thread_key, "after": conversation.seq, "customer": customer}
    for later in _LATER_WITH_CUSTOMER.rows(connection, which):
        if later["kind"] == Kind.PERSON:
            return
        if later["kind"] == Kind.COLLEAGUE:
            yield later["seq"]


def _without_secrets(subject: str, text: str) -> str:
    """Hide the codes and sign-in links. Far down in a long text, every number and link goes."""
    start, rest = text[:_CLOSELY_READ], text[_CLOSELY_READ:MAX_TEXT]
    start = Secrets(subject, start).hide(start).replace(HIDDEN_CODE, "…").replace(HIDDEN_LINK, "…")
    return start + _LINK_OR_NUMBER.sub("…", rest)
