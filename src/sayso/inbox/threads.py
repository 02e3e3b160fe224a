"""Which messages belong together, and what has happened in a thread."""

import secrets
from collections.abc import Collection, Sequence
from hashlib import sha256

from sqlalchemy import Connection, bindparam, func, select

from sayso.gate.approval import ThreadCondition
from sayso.inbox import stored
from sayso.inbox.conversations import Conversation
from sayso.inbox.stored import Kind
from sayso.mail.addresses import is_among, mailbox_key
from sayso.mail.message import Headers
from sayso.store import AnyRow, Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import IS_ORDER_ACTION, approvals, inbound, messages, thread_links

MAX_LINKS = 50
MAX_LINK_LENGTH = 1000
MAX_EARLIER_TEXTS = 10
MAX_SENDERS = 5  # Contacts of one record share a thread. With more, it began with a newsletter.

_IN_THREAD = select(messages.c.seq).filter_by(thread_key=bindparam("thread"))
_ANOTHER = Compiled(first_of(_IN_THREAD.where(messages.c.seq != bindparam("own"))))


def parents_of(headers: Headers) -> list[str]:
    """List the ids of the messages that this one follows, nearest first."""
    return list(dict.fromkeys((*headers.in_reply_to, *reversed(headers.references))))[:MAX_LINKS]


def links_of(headers: Headers, provider_thread_id: str | None) -> list[str]:
    """List all the ids by which a message can belong to a thread."""
    links = (*parents_of(headers), headers.message_id, provider_thread_id)
    return list(dict.fromkeys(link for link in links if link and len(link) <= MAX_LINK_LENGTH))


def find_thread(connection: Connection, mailbox: str, links: Sequence[str]) -> str | None:
    known = _known_links(connection, mailbox, links)
    return next((known[link] for link in links if link in known), None)


def own_links(
    connection: Connection, mailbox: str, links: list[str], correspondent: str
) -> list[str]:
    """Return the links to file a message under. A newcomer to a crowded thread gets a new one.

    Otherwise every answer to a newsletter would cost more than the last, and one unknown send would
    hold up the replies to all of them.
    """
    known = _known_links(connection, mailbox, links)
    nearest = next((link for link in links if link in known), None)
    if nearest is None:
        return links
    key = known[nearest]
    in_thread = select(inbound.c.customer).filter_by(thread_key=key)
    senders = connection.scalars(in_thread.distinct()).all()
    if len(senders) < MAX_SENDERS or is_among(correspondent, senders):
        return links
    answers_a_customer = select(messages.c.seq).filter_by(message_id=nearest, kind=Kind.PERSON)
    if connection.execute(answers_a_customer.limit(1)).first():
        return links
    branch = sha256(f"{key} {mailbox_key(correspondent)}".encode(errors="replace")).hexdigest()
    return [branch, *(link for link in links if link not in known)]


def join_thread(
    transaction: Transaction, mailbox: str, links: Sequence[str], key: str | None = None
) -> str:
    """File the links under one thread, and return its key.

    Ids of mails not seen yet are linked too, so the order of arrival does not matter.
    """
    known = _known_links(transaction.connection, mailbox, links)
    key = key or next((known[link] for link in links if link in known), secrets.token_hex(12))
    if new := [link for link in links if link not in known]:
        rows = [{"mailbox": mailbox, "link": link, "thread_key": key} for link in new]
        transaction.connection.execute(thread_links.insert(), rows)
    return key


def is_alone(connection: Connection, conversation: Conversation) -> bool:
    """Say whether its mail is the only message in its thread. Most are, which saves queries."""
    return not _ANOTHER.rows(
        connection, {"thread": conversation.thread_key, "own": conversation.seq}
    )


def earlier_texts(connection: Connection, thread_key: str | None) -> tuple[str, ...]:
    """Return the thread's latest texts, by which a new mail's quotes are recognised."""
    if thread_key is None:
        return ()
    held = select(messages.c.seq).where(messages.c.thread_key == thread_key)
    seqs = connection.scalars(held.order_by(messages.c.seq.desc()).limit(MAX_EARLIER_TEXTS)).all()
    theirs = [stored.parsed_mail_of(connection, seq).mail.full_text for seq in seqs]
    # Our own reply is known before its copy turns up in Sent, if one ever does.
    ours = (
        select(approvals.c.message_text)
        .join(inbound, approvals.c.inbound_id == inbound.c.id)
        .where(inbound.c.thread_key == thread_key, approvals.c.attempts > 0, ~IS_ORDER_ACTION)
        .order_by(approvals.c.seq.desc())
    )
    return tuple(filter(None, (*theirs, *connection.scalars(ours.limit(MAX_EARLIER_TEXTS)))))


def colleague_answered(
    connection: Connection, conversation: Conversation, contacts: Collection[str]
) -> bool:
    """Say whether someone wrote to the customer after this mail, from their own mail client."""
    if is_alone(connection, conversation):
        return False
    mail = connection.execute(select(messages).where(messages.c.seq == conversation.seq)).one()
    return any(
        mail.message_id in reply.parents
        or (reply.received_at >= mail.received_at and reply.message_id not in mail.parents)
        for reply in with_contacts(connection, conversation.thread_key, Kind.COLLEAGUE, contacts)
    )


def with_contacts(
    connection: Connection, thread_key: str, kind: Kind, contacts: Collection[str], after: int = 0
) -> list[AnyRow]:
    """List the thread's messages from a contact or, for colleagues' messages, to one."""
    query = select(messages).where(
        messages.c.thread_key == thread_key, messages.c.seq > after, messages.c.kind == kind
    )
    rows = connection.execute(query.order_by(messages.c.seq))
    return [row for row in rows if is_with(row.correspondents, kind, contacts)]


def as_it_stands(
    connection: Connection, conversation: Conversation, contacts: Collection[str]
) -> ThreadCondition:
    """Return the condition that a card is signed with: the thread as it is now."""
    newest = select(func.max(messages.c.seq)).where(
        messages.c.thread_key == conversation.thread_key
    )
    return ThreadCondition(
        key=conversation.thread_key,
        newest=connection.execute(newest).scalar_one(),
        contacts=tuple(sorted(set(contacts))),
    )


def is_with(correspondents: Collection[str] | None, kind: Kind, contacts: Collection[str]) -> bool:
    """Say whether a message is from one of the contacts or, for a colleague's, to one."""
    if correspondents is None:  # Erased. A colleague's may have been the answer.
        return kind is Kind.COLLEAGUE
    return any(is_among(each, contacts) for each in correspondents)


def _known_links(connection: Connection, mailbox: str, links: Sequence[str]) -> dict[str, str]:
    query = select(thread_links.c.link, thread_links.c.thread_key).where(
        thread_links.c.mailbox == mailbox, thread_links.c.link.in_(links)
    )
    return {row.link: row.thread_key for row in connection.execute(query)}
