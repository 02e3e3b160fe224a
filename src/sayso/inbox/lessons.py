"""The stored lessons of each desk: corrected mails and imported examples.

A corrected mail's text stays where all mail is kept. Its lesson holds only the model's reading.
"""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, true

from sayso.desk import lessons as protocol
from sayso.desk.case import Case
from sayso.desk.classification import Question, RequestType
from sayso.desk.decision import Desk
from sayso.desk.lessons import MAX_LESSONS, Check, Learnt, Use
from sayso.errors import SaysoError
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.inbox import conversations
from sayso.inbox.cases import mails_of
from sayso.inbox.conversations import Conversation
from sayso.store import AnyRow, Database, Transaction, checkpoints
from sayso.store.compiled import Compiled
from sayso.store.tables import corrections, lessons
from sayso.text import one_line

ID_PATTERN = r"(?:lsn|imp)_[0-9a-f]{24}"
PAGE = 50

_EXCERPT = 200
_CHECK = "check of the lessons"
# Any lesson that is added is the newest, and any that goes changes the count.
_VERSION = Compiled(
    select(func.count().label("lessons"), func.max(lessons.c.taught_at).label("newest")).where(
        lessons.c.mailbox == bindparam("mailbox")
    )
)


@dataclass(frozen=True)
class Example:
    """A text and its requests, as an owner imports them."""

    subject: str
    text: str
    requests: tuple[RequestType, ...]


@dataclass(frozen=True)
class Lesson:
    """A lesson as its owner sees it."""

    seq: int
    id: str
    mailbox: str
    inbound_id: str | None  # The corrected mail. None if it was imported.
    import_id: str | None
    file: str | None
    excerpt: str
    predicted: tuple[RequestType, ...]
    requests: tuple[RequestType, ...]
    taught_by: str
    taught_at: datetime
    use: Use


@dataclass(frozen=True)
class Import:
    id: str
    file: str
    count: int
    taught_at: datetime


@dataclass(frozen=True)
class Summary:
    """What a desk has learnt."""

    uses: dict[Use, int]  # Only those that some lesson has.
    imports: list[Import]  # The newest first.
    check: Check | None


def version(connection: Connection, mailbox: str) -> str:
    """Return a word that changes whenever the desk's lessons do. Empty if it has none."""
    (row,) = _VERSION.rows(connection, {"mailbox": mailbox})
    return f"{row['lessons']} {row['newest']}" if row["lessons"] else ""


def add_mail(
    transaction: Transaction,
    conversation: Conversation,
    requests: tuple[RequestType, ...],
    actor: Actor,
) -> None:
    """Add a corrected mail. If the desk is at its limit, its oldest lesson makes room."""
    connection, mailbox = transaction.connection, conversation.mailbox
    row = _new_row(transaction, mailbox, requests, actor) | {"inbound_id": conversation.id}
    connection.execute(lessons.insert().values(row))
    newest_first = select(lessons.c.seq).filter_by(mailbox=mailbox).order_by(lessons.c.seq.desc())
    connection.execute(lessons.delete().where(lessons.c.seq.in_(newest_first.offset(MAX_LESSONS))))


def add_import(
    transaction: Transaction, mailbox: str, file: str, examples: Iterable[Example], actor: Actor
) -> Import:
    """Add the examples that the desk lacks. Each replaces an imported one of the same words."""
    connection = transaction.connection
    columns = (lessons.c.seq, lessons.c.subject, lessons.c.text, lessons.c.requests)
    rows = connection.execute(select(*columns).filter_by(mailbox=mailbox)).all()
    held = {(row.subject, row.text): row for row in rows}
    latest = {(each.subject, each.text): each for each in examples}
    new = {
        words: each
        for words, each in latest.items()
        if words not in held or set(held[words].requests) != set(each.requests)
    }
    replaced = [held[words].seq for words in new if words in held]
    if (total := len(rows) + len(new) - len(replaced)) > MAX_LESSONS:
        raise SaysoError(
            f"A desk keeps {MAX_LESSONS:,} lessons at most, and this would make {total:,}. "
            "Nothing was imported. Shorten the file, or undo an earlier import."
        )
    added = Import(f"imp_{secrets.token_hex(12)}", file, len(new), transaction.now)
    if new:
        origin = {"import_id": added.id, "file": file}
        values = [
            _new_row(transaction, mailbox, each.requests, actor) | vars(each) | origin
            for each in new.values()
        ]
        connection.execute(lessons.delete().where(lessons.c.seq.in_(replaced)))
        connection.execute(lessons.insert(), values)
        audit.record(transaction, actor, "lessons.imported", added.id, count=added.count)
    return added


def undo(transaction: Transaction, mailboxes: list[str], what: str, actor: Actor) -> int:
    """Delete a lesson, an import or "all", with the corrections behind them. Returns how many."""
    connection = transaction.connection
    chosen = lessons.c.mailbox.in_(mailboxes) & (true() if what == "all" else _has_id(what))
    of_their_mails = corrections.c.inbound_id.in_(select(lessons.c.inbound_id).where(chosen))
    connection.execute(corrections.delete().where(of_their_mails))
    if count := connection.execute(lessons.delete().where(chosen)).rowcount:
        audit.record(transaction, actor, "lessons.undone", what, count=count)
    return count


def mailbox_of(connection: Connection, lesson_or_import: str) -> str | None:
    query = select(lessons.c.mailbox).where(_has_id(lesson_or_import)).limit(1)
    mailbox: str | None = connection.scalar(query)
    return mailbox


def find(
    connection: Connection, mailboxes: list[str], limit: int = PAGE, before: int = 0
) -> list[Lesson]:
    """Return one page of lessons, newest first. `before` is the last `seq` seen, or 0."""
    query = (
        select(lessons, corrections.c.predicted)
        .outerjoin(corrections, corrections.c.inbound_id == lessons.c.inbound_id)
        .where(lessons.c.mailbox.in_(mailboxes))
    )
    if before:
        query = query.where(lessons.c.seq < before)
    rows = connection.execute(query.order_by(lessons.c.seq.desc()).limit(limit)).all()
    return [_as_seen(connection, row) for row in rows]


def summary(connection: Connection, mailbox: str) -> Summary:
    uses = Counter(connection.scalars(select(lessons.c.use).filter_by(mailbox=mailbox)))
    origin = (lessons.c.import_id, lessons.c.file)
    imports = (
        select(*origin, func.count(), lessons.c.taught_at)
        .where(lessons.c.mailbox == mailbox, lessons.c.import_id.is_not(None))
        .group_by(*origin, lessons.c.taught_at)
        .order_by(lessons.c.taught_at.desc())
    )
    check = checkpoints.get(connection, f"{_CHECK}: {mailbox}")
    is_checked = uses.keys() - {Use.WAITING}
    return Summary(
        uses={use: uses[use] for use in Use if uses[use]},
        imports=[Import(*row) for row in connection.execute(imports)],
        check=Check.model_validate_json(check) if check and is_checked else None,
    )


def for_learning(database: Database, desk: Desk, model: str, after: int) -> list[protocol.Lesson]:
    """Return one page of lessons, oldest first, with the text of those that `model` must read."""
    query = select(lessons).where(lessons.c.mailbox == desk.settings.mailbox, lessons.c.seq > after)
    with database.read() as connection:
        rows = connection.execute(query.order_by(lessons.c.seq).limit(PAGE)).all()
    return [
        protocol.Lesson(
            seq=row.seq,
            id=row.id,
            requests=row.requests,
            import_id=row.import_id,
            question=None if row.model == model else _question(database, desk, row),
            reading=row.reading if row.model == model else None,
        )
        for row in rows
    ]


def keep(database: Database, desk: Desk, learnt: Learnt) -> None:
    """Store what the classifier has made of the lessons. Those that have gone stay gone."""
    mailbox = desk.settings.mailbox
    update = lessons.update().filter_by(mailbox=mailbox, id=bindparam("its_id"))
    readings = [
        {"its_id": key, "model": learnt.model, "reading": reading}
        for key, reading in learnt.readings.items()
    ]
    uses = [{"its_id": key, "use": use} for key, use in learnt.uses.items()]
    with database.write() as transaction:
        for values in filter(None, (readings, uses)):
            transaction.connection.execute(update, values)
        if learnt.check:
            checkpoints.put(transaction, f"{_CHECK}: {mailbox}", learnt.check.model_dump_json())


def _new_row(
    transaction: Transaction, mailbox: str, requests: tuple[RequestType, ...], actor: Actor
) -> dict[str, object]:
    return {
        "id": f"lsn_{secrets.token_hex(12)}",
        "mailbox": mailbox,
        "requests": requests,
        "taught_by": actor.name,
        "taught_at": transaction.now,
        "use": Use.WAITING,
    }


def _has_id(lesson_or_import: str) -> ColumnElement[bool]:
    return (lessons.c.id == lesson_or_import) | (lessons.c.import_id == lesson_or_import)


def _mails(connection: Connection, row: AnyRow) -> Case | None:
    """Return the mails of a lesson. None if it was imported."""
    conversation = conversations.get(connection, row.inbound_id or "")
    return mails_of(connection, conversation) if conversation else None


def _question(database: Database, desk: Desk, row: AnyRow) -> Question:
    with database.read() as connection:
        case = _mails(connection, row)
    if case is None:
        return Question(subject=row.subject or "", text=row.text or "")
    return case.question(desk.sources)


def _as_seen(connection: Connection, row: AnyRow) -> Lesson:
    case = _mails(connection, row)
    words = (case.text or case.subject) if case else (row.text or row.subject)
    return Lesson(
        seq=row.seq,
        id=row.id,
        mailbox=row.mailbox,
        inbound_id=row.inbound_id,
        import_id=row.import_id,
        file=row.file,
        excerpt=one_line(words)[:_EXCERPT],
        predicted=tuple(row.predicted or ()),
        requests=tuple(row.requests),
        taught_by=row.taught_by,
        taught_at=row.taught_at,
        use=Use(row.use),
    )
