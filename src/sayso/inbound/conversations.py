"""Chats that write to an account: storing what is said, and what that does to a reply."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, select

from sayso.gate.approval import Approval
from sayso.gate.conditions import Broken, ChatCondition
from sayso.gate.status import Status
from sayso.store import Transaction
from sayso.store.tables import conversation_lines as lines
from sayso.store.tables import conversations

Author = Literal["them", "owner", "sayso"]

CONTEXT_LINES = 20
AWAITS_FOR = timedelta(days=1)

NEWER_MESSAGE = Broken(Status.SUPERSEDED, "newer_message")
OWNER_ANSWERED = Broken(Status.CANCELLED, "already_answered")


@dataclass(frozen=True)
class Line:
    message_id: str
    author: Author
    name: str
    text: str
    at: datetime


@dataclass(frozen=True)
class Heard:
    """A line as it comes from a provider."""

    recipient_id: str
    label: str
    route: str | None
    event: str
    line: Line


@dataclass(frozen=True)
class Conversation:
    account: str
    recipient_id: str
    label: str
    route: str | None
    newest: int
    heard_at: datetime | None
    awaiting: int | None


def hear(transaction: Transaction, account: str, heard: Heard) -> None:
    connection, chat = (
        transaction.connection,
        {"account": account, "recipient_id": heard.recipient_id},
    )
    if connection.execute(select(lines.c.seq).filter_by(**chat, event=heard.event)).first():
        return  # A provider delivers again whatever was not confirmed.
    insert = lines.insert().values(**chat, event=heard.event, **vars(heard.line))
    seq = connection.execute(insert.returning(lines.c.seq)).scalar_one()
    is_theirs = heard.line.author == "them"
    state: dict[str, object] = {"label": heard.label, "route": heard.route, "newest": seq}
    state |= {"awaiting": seq, "heard_at": heard.line.at} if is_theirs else {"awaiting": None}
    if not connection.execute(conversations.update().filter_by(**chat).values(state)).rowcount:
        connection.execute(conversations.insert().values(chat | state))


def get(connection: Connection, account: str, recipient_id: str) -> Conversation | None:
    query = select(conversations).filter_by(account=account, recipient_id=recipient_id)
    row = connection.execute(query).first()
    return Conversation(**row._mapping) if row else None


def awaiting(
    connection: Connection, accounts: Collection[str], after: int, now: datetime, limit: int
) -> list[Conversation]:
    query = select(conversations).where(
        conversations.c.awaiting > after,
        conversations.c.account.in_(list(accounts)),
        conversations.c.heard_at > now - AWAITS_FOR,
    )
    rows = connection.execute(query.order_by(conversations.c.awaiting).limit(limit))
    return [Conversation(**row._mapping) for row in rows]


def context(connection: Connection, chat: ChatCondition) -> list[Line]:
    """The last lines up to `chat.newest`, oldest first."""
    query = select(*(lines.c[name] for name in Line.__annotations__)).where(
        lines.c.account == chat.account,
        lines.c.recipient_id == chat.recipient_id,
        lines.c.seq <= chat.newest,
    )
    rows = connection.execute(query.order_by(lines.c.seq.desc()).limit(CONTEXT_LINES)).all()
    return [Line(**row._mapping) for row in reversed(rows)]


def news(connection: Connection, chat: ChatCondition) -> Broken | None:
    since = select(lines.c.author).distinct().where(lines.c.seq > chat.newest)
    authors = connection.scalars(
        since.filter_by(account=chat.account, recipient_id=chat.recipient_id)
    ).all()
    return OWNER_ANSWERED if "owner" in authors else NEWER_MESSAGE if "them" in authors else None


def follow_reply(transaction: Transaction, approval: Approval) -> None:
    """A ledger listener. A draft takes its chat off the feed, and a sent one joins the context."""
    chat = approval.conditions.chat
    if chat is None:
        return
    place = {"account": chat.account, "recipient_id": chat.recipient_id}
    if approval.status is Status.PENDING:
        answered = conversations.update().filter_by(**place, awaiting=chat.newest)
        transaction.connection.execute(answered.values(awaiting=None))
    elif approval.status is Status.SENT:
        text, message_id = approval.draft.message_text, approval.provider_message_id or ""
        line = Line(message_id, "sayso", "", text, transaction.now)
        transaction.connection.execute(
            lines.insert().values(**place, event=approval.id, **vars(line))
        )
