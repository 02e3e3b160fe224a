"""Chats that write to an account: storing their lines, and what a new line does to a reply."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select

from sayso.gate.approval import Approval, Broken, ChatCondition
from sayso.gate.status import Status
from sayso.store import Transaction
from sayso.store.tables import conversation_lines as lines
from sayso.store.tables import conversations

# A note neither asks nor answers: an automatic message, or a change that needs no reply.
Author = Literal["them", "owner", "sayso", "note"]
Change = Literal["edited", "deleted"]

CONTEXT_LINES = 20
AWAITS_FOR = timedelta(days=1)

_LOOK_BACK_LINES = 200  # For the message that a change is about.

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
class IncomingLine:
    """A line as it comes from a provider, with its chat."""

    recipient_id: str
    label: str
    route: str | None
    event: str
    line: Line
    change: Change | None = None  # What happened to the earlier message with the line's id.
    opens_window: bool = True  # Whether the time in which the chat can be answered starts anew.


@dataclass(frozen=True)
class Chat:
    """The state of one chat. `newest` and `awaiting` are sequence numbers of its lines."""

    account: str
    recipient_id: str
    label: str
    route: str | None
    newest: int
    heard_at: datetime | None
    awaiting: int | None


def store_line(transaction: Transaction, account: str, incoming: IncomingLine) -> None:
    """Store a line, and note whether its chat now awaits an answer."""
    connection = transaction.connection
    chat = {"account": account, "recipient_id": incoming.recipient_id}
    if connection.execute(select(lines.c.seq).filter_by(**chat, event=incoming.event)).first():
        return  # A provider delivers again whatever was not confirmed.
    earlier = _last_lines(connection, _LOOK_BACK_LINES, **chat) if incoming.change else []
    line = _line_of_change(incoming, earlier) if incoming.change else incoming.line
    if line is None:
        return
    insert = lines.insert().values(**chat, event=incoming.event, **vars(line))
    seq = connection.execute(insert.returning(lines.c.seq)).scalar_one()
    state: dict[str, object] = {"label": incoming.label, "route": incoming.route}
    if line.author != "note":
        state |= {"newest": seq, "awaiting": seq if _unanswered([*earlier, line]) else None}
    if line.author == "them" and incoming.opens_window:
        state["heard_at"] = line.at
    if not connection.execute(conversations.update().filter_by(**chat).values(state)).rowcount:
        connection.execute(conversations.insert().values({"newest": 0} | chat | state))


def _line_of_change(incoming: IncomingLine, earlier: list[Line]) -> Line | None:
    """Make the line that reports an edit or a deletion, or None if nothing has changed."""
    line = incoming.line
    before = next((each for each in earlier[::-1] if each.message_id == line.message_id), None)
    if incoming.change == "deleted":
        if before is None:
            return None
        author: Author = "them" if line.message_id in _unanswered(earlier) else "note"
        return replace(line, author=author, name=before.name, text=_deleted(line))
    if before and before.text.removeprefix("[edited] ") == line.text:
        return None  # A reaction, or a live location that moves, comes as an edit too.
    author = "them" if line.author == "them" else "note"
    return replace(line, author=author, text=f"[edited] {line.text}")


def _unanswered(history: list[Line]) -> set[str]:
    """Return the ids of their messages that came after our last one and are not deleted."""
    ids: set[str] = set()
    for line in history:
        if line.author in ("owner", "sayso"):
            ids.clear()
        elif line.text == _deleted(line):
            ids.discard(line.message_id)
        elif line.author == "them":
            ids.add(line.message_id)
    return ids


def _deleted(line: Line) -> str:
    return f"[deleted: message {line.message_id}]"


def set_route(transaction: Transaction, account: str, prefix: str, route: str | None) -> None:
    """Set the route by which to answer the chats whose `recipient_id` has that prefix."""
    update = conversations.update().where(
        conversations.c.account == account,
        conversations.c.recipient_id.startswith(prefix),
        conversations.c.route.is_distinct_from(route),
    )
    transaction.connection.execute(update.values(route=route))


def get(connection: Connection, account: str, recipient_id: str) -> Chat | None:
    query = select(conversations).filter_by(account=account, recipient_id=recipient_id)
    row = connection.execute(query).first()
    return Chat(**row._mapping) if row else None


def awaiting(
    connection: Connection, accounts: Collection[str], after: int, now: datetime, limit: int
) -> list[Chat]:
    """List the chats whose unanswered line is recent and comes after the line `after`."""
    query = select(conversations).where(
        conversations.c.awaiting > after,
        conversations.c.account.in_(list(accounts)),
        conversations.c.heard_at > now - AWAITS_FOR,
    )
    rows = connection.execute(query.order_by(conversations.c.awaiting).limit(limit))
    return [Chat(**row._mapping) for row in rows]


def context(connection: Connection, chat: ChatCondition) -> list[Line]:
    """Return the last lines up to `chat.newest`, and any notes since, oldest first."""
    is_shown = (lines.c.seq <= chat.newest) | (lines.c.author == "note")
    place = {"account": chat.account, "recipient_id": chat.recipient_id}
    return _last_lines(connection, CONTEXT_LINES, is_shown, **place)


def _last_lines(
    connection: Connection, count: int, *conditions: ColumnElement[bool], **place: str
) -> list[Line]:
    query = select(*(lines.c[name] for name in Line.__annotations__)).filter_by(**place)
    rows = connection.execute(query.where(*conditions).order_by(lines.c.seq.desc()).limit(count))
    return [Line(**row._mapping) for row in reversed(rows.all())]


def broken_condition(connection: Connection, chat: ChatCondition) -> Broken | None:
    """Tell why a reply is out of date, if someone has written since it was drafted."""
    since = select(lines.c.author).distinct().where(lines.c.seq > chat.newest)
    authors = connection.scalars(
        since.filter_by(account=chat.account, recipient_id=chat.recipient_id)
    ).all()
    return OWNER_ANSWERED if "owner" in authors else NEWER_MESSAGE if "them" in authors else None


def record_reply(transaction: Transaction, approval: Approval) -> None:
    """Follow a reply's status: a draft takes its chat off the feed, and a sent one is a line."""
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
