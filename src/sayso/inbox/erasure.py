"""Blanks what was said, and to whom.

Ids, hashes, states and times stay. The audit chain rests on them, and an old mail that turns up
again is recognised by its fingerprint.
"""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, or_, select

from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.status import OPEN
from sayso.inbox import search_index
from sayso.inbox.stored import ERASED_NOTE
from sayso.store import Transaction
from sayso.store.tables import (
    DRAFT_HAS_FILES,
    approvals,
    bodies,
    callbacks,
    files,
    inbound,
    lessons,
    messages,
    notes,
    tasks,
    uploads,
)
from sayso.store.tables import conversation_lines as lines

BATCH_ROWS = 50
BATCH_BYTES = 20_000_000

IS_OPEN = queries.has_status(OPEN)
LINE_IS_KEPT = lines.c.account != ""

_BLANK_DRAFT = {
    **dict.fromkeys(("recipient_id", "recipient_label", "subject", "message_text"), ""),
    "attachments": "[]",
    "details": "{}",
    "conditions": "{}",
    **dict.fromkeys(("agent_reason", "agent_mail", "result", "note", "due_at")),
}
_BLANK_CONVERSATION = {
    **dict.fromkeys(("sender", "customer", "subject"), ""),
    "answer": None,
    "facts": None,
    "choices": None,
    "guesses": None,
    "chosen": None,
    "picked_id": None,
    "due_at": None,
    "note": ERASED_NOTE,
}


def erase_drafts(transaction: Transaction, ids: Collection[str], actor: Actor) -> int:
    """Erase those of the drafts that are final, with their files. Returns how many."""
    connection = transaction.connection
    found = queries.find(connection, approvals.c.id.in_(list(ids)))
    final = [each for each in found if each.status not in OPEN and not each.erased_at]
    for approval in final:
        # A desk's thread key is random, and ties the customer's next mail to the thread.
        key = approval.thread_key if approval.inbound_id and not approval.conditions.action else ""
        blank = _BLANK_DRAFT | {"thread_key": key, "erased_at": transaction.now}
        connection.execute(approvals.update().filter_by(seq=approval.seq).values(blank))
        connection.execute(callbacks.delete().filter_by(approval_id=approval.id))
        audit.record(transaction, actor, "text.erased", approval.id)
    if answered := {each.inbound_id for each in final if each.inbound_id}:
        search_index.update(transaction, inbound.c.id.in_(answered))
    drop_files(connection, {file.sha256 for each in final for file in each.draft.attachments})
    return len(final)


def drop_files(connection: Connection, digests: Collection[str]) -> None:
    """Delete the files and their uploads, except those that another draft cites."""
    if not digests:
        return
    cites_one = or_(*(approvals.c.attachments.contains(digest) for digest in digests))
    citing = select(approvals.c.attachments).where(DRAFT_HAS_FILES, cites_one).distinct()
    cited = "".join(connection.scalars(citing))
    unused = [digest for digest in digests if digest not in cited]
    for table in (uploads, files):
        connection.execute(table.delete().where(table.c.sha256.in_(unused)))


def erase_mail(transaction: Transaction, seqs: Collection[int], actor: Actor) -> None:
    """Erase stored messages' text, subject and addresses, with their tasks, notes and lessons."""
    connection, seqs = transaction.connection, list(seqs)
    indexed = search_index.holding(connection, seqs)
    connection.execute(bodies.delete().where(bodies.c.message_seq.in_(seqs)))
    connection.execute(
        messages.update().where(messages.c.seq.in_(seqs)).values(correspondents=None)
    )
    theirs = select(inbound.c.id).where(inbound.c.seq.in_(seqs))
    for table in (tasks, notes):
        connection.execute(table.delete().where(table.c.inbound_id.in_(theirs)))
    # The lesson of merged mails was made from them all.
    taught = theirs.union(theirs.with_only_columns(inbound.c.joined_to))
    connection.execute(lessons.delete().where(lessons.c.inbound_id.in_(taught)))
    blank = inbound.update().where(inbound.c.seq.in_(seqs)).values(_BLANK_CONVERSATION)
    for conversation_id in connection.scalars(blank.returning(inbound.c.id)).all():
        audit.record(transaction, actor, "text.erased", conversation_id)
    search_index.update(transaction, inbound.c.seq.in_(indexed))


def erase_lines(transaction: Transaction, seqs: Collection[int]) -> None:
    """Erase lines of chats."""
    connection = transaction.connection
    # SQLite would give the last line's number out again, and a newer message would pass for old.
    last = connection.scalar(select(func.max(lines.c.seq)))
    connection.execute(lines.delete().where(lines.c.seq.in_(list(seqs)), lines.c.seq != last))
    if last in seqs:
        blank = dict.fromkeys(("account", "recipient_id", "message_id", "name", "text"), "")
        connection.execute(lines.update().filter_by(seq=last).values(**blank, event=str(last)))


def first_few_megabytes(connection: Connection, seqs: Sequence[int]) -> list[int]:
    """Return as many of the mails as fit one batch. Erasing holds the write lock for each byte."""
    query = select(bodies.c.message_seq, func.length(bodies.c.raw))
    rows = connection.execute(query.where(bodies.c.message_seq.in_(seqs)))
    sizes = {row[0]: row[1] for row in rows}
    batch, room = [], BATCH_BYTES
    for seq in seqs:
        if room <= 0:
            break
        batch.append(seq)
        room -= sizes.get(seq, 0)
    return batch
