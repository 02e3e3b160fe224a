"""Reviewers' private notes on a conversation.

Their text has a table of its own, and is handed to reviewers alone. So no draft, prompt, agent,
webhook or audit entry can come by it. A note is erased with its mail.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from sayso.gate.refusal import Refusal, conflict, forbidden, malformed
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.store import Transaction
from sayso.store.tables import inbound, notes
from sayso.text import storable, unix_newlines

MAX_CHARACTERS = 4000
MAX_NOTES = 100  # On one conversation.


# The API serves this class, so its name and fields are part of the OpenAPI schema.
@dataclass(frozen=True)
class Note:
    id: int
    author: str
    text: str
    written_at: datetime


def of(connection: Connection, conversation: Conversation) -> list[Note]:
    """List the notes on a conversation and on its customer's others in the thread, oldest first."""
    same_customer = (inbound.c.thread_key == conversation.thread_key) & (
        inbound.c.customer == conversation.customer
    )
    mails = select(inbound.c.id).where(same_customer | conversations.with_merged(conversation))
    found = select(notes.c.seq, notes.c.author, notes.c.text, notes.c.written_at)
    rows = connection.execute(found.where(notes.c.inbound_id.in_(mails)).order_by(notes.c.seq))
    return [Note(*row) for row in rows]


def add(transaction: Transaction, conversation: Conversation, author: str, text: str) -> Note:
    """Add a note. If it only repeats the last one, as after a double tap, return that."""
    text = storable(unix_newlines(text)).strip()
    if not text:
        raise malformed("text", "empty", "The note is empty.", "Type something first.")
    if len(text) > MAX_CHARACTERS:
        problem = f"A note has at most {MAX_CHARACTERS:,} characters."
        raise Refusal(413, "too_large", problem, field="text", required_action="Shorten it.")
    if conversation.is_erased:
        raise conflict("erased", "This mail has been erased, so it takes no note.")
    earlier = of(transaction.connection, conversation)
    if earlier and (earlier[-1].author, earlier[-1].text) == (author, text):
        return earlier[-1]
    if len(earlier) >= MAX_NOTES:
        raise conflict("too_many_notes", f"This has {MAX_NOTES} notes already.", "Delete one.")
    row = {"author": author, "text": text, "written_at": transaction.now}
    transaction.connection.execute(notes.insert().values(inbound_id=conversation.id, **row))
    return of(transaction.connection, conversation)[-1]


def delete(transaction: Transaction, conversation: Conversation, author: str, note_id: int) -> None:
    """Delete one of the author's own notes, if it is still there."""
    for note in of(transaction.connection, conversation):
        if note.id == note_id:
            if note.author != author:
                raise forbidden("Only its author can delete a note.")
            transaction.connection.execute(notes.delete().filter_by(seq=note.id))
