"""Stores and finds turns. Whatever is stored is redacted first."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, case, func, select

from sayso.assistant.access import Principal, connected_by, may_read
from sayso.assistant.answer import Findings
from sayso.assistant.redaction import redact
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict, forbidden, not_found
from sayso.inbox.services import Services
from sayso.store import Database
from sayso.store.tables import turns

State = Literal["waiting", "running", "done"]

OUT_OF_TIME = (
    "The turn ran out of time. Check that Sayso's agent process and the model are running."
)

_ID = re.compile(r"(?:turn|conv)_[0-9a-f]{24}")


@dataclass(frozen=True)
class Turn:
    """One question to the assistant, with what has been found out for its answer."""

    seq: int
    id: str
    conversation_id: str
    asker: str
    agent: str
    person: str | None
    grant_ends_at: datetime | None
    chosen: str | None
    question: str
    matches: list[dict[str, Any]] | None
    findings: Findings
    state: State
    lease_id: str | None
    asked_at: datetime
    deadline: datetime
    token_id: str | None

    @property
    def principal(self) -> Principal:
        return Principal(self.agent, self.person, self.grant_ends_at, self.token_id)


def find(
    connection: Connection, now: datetime, *where: ColumnElement[bool], limit: int | None = None
) -> list[Turn]:
    """Return the matching turns, oldest first. One that is past its deadline counts as done."""
    rows = connection.execute(select(turns).where(*where).order_by(turns.c.seq).limit(limit))
    return [_turn(row._asdict(), now) for row in rows]


def get(services: Services, asker: Actor, turn_id: str) -> Turn:
    """Return one of the asker's turns, if they may still read all the mail it could rest on."""
    (turn,) = _of_asker(services.database, asker, turns.c.id, turn_id)
    if not turn.findings.mailbox_is_gone:
        with services.database.read() as connection:
            earlier = earlier_than(connection, services.database.now(), turn)
        _require_readable(services, asker, [*earlier, turn])
    return turn


def conversation(services: Services, asker: Actor, conversation_id: str) -> list[Turn]:
    """Return one of the asker's conversations, if they may still read each of its mailboxes."""
    found = to_continue(services.database, asker, conversation_id)
    _require_readable(services, asker, found)
    return found


def to_continue(database: Database, asker: Actor, conversation_id: str) -> list[Turn]:
    """Return the turns that a new one follows. Do not show them: access is not checked."""
    return _of_asker(database, asker, turns.c.conversation_id, conversation_id)


def first_turns(services: Services, asker: Actor, limit: int) -> list[Turn]:
    """Return the first turn of each conversation that a reviewer may read, newest first."""
    first, read = func.min(turns.c.seq), turns.c.findings["mailbox"].as_string()
    is_lost = read.is_not(None) & read.not_in(services.policy.accounts_of(asker))
    mine = select(first).where(turns.c.asker == asker.scope).group_by(turns.c.conversation_id)
    readable = mine.having(func.count(case((is_lost, 1))) == 0)
    with services.database.read() as connection:
        seqs = connection.scalars(readable.order_by(first.desc()).limit(limit)).all()
        return find(connection, services.database.now(), turns.c.seq.in_(seqs))[::-1]


def lost_mailbox(services: Services, asker: Actor, found: list[Turn]) -> str | None:
    """Return a mailbox that one of these turns read and that the asker may no longer read."""
    for turn in found:
        if (name := turn.findings.mailbox) is not None:
            is_granted = asker.kind != "agent" or name in connected_by(
                services.config, turn.principal
            )
            if not (is_granted and may_read(services.config, turn.person, name)):
                return name
    return None


def earlier_than(connection: Connection, now: datetime, turn: Turn) -> list[Turn]:
    """Return the turns before this one in its conversation."""
    same = turns.c.conversation_id == turn.conversation_id
    return find(connection, now, same, turns.c.seq < turn.seq)


def running(connection: Connection, now: datetime, turn_id: str, lease_id: str) -> Turn:
    """Return the turn if it is running under this lease, or else refuse."""
    for turn in find(connection, now, turns.c.id == turn_id) if _ID.fullmatch(turn_id) else ():
        if turn.state == "running" and turn.lease_id == lease_id:
            return turn
    raise conflict("turn_over", "This turn is over.")


@contextmanager
def amending(database: Database, turn: Turn, **values: Any) -> Iterator[Findings]:
    """Yield a running turn's findings and store them, in one transaction so no change is lost."""
    with database.write() as transaction:
        connection = transaction.connection
        findings = running(connection, transaction.now, turn.id, turn.lease_id or "").findings
        yield findings
        update = turns.update().filter_by(seq=turn.seq)
        connection.execute(update.values(findings=as_stored(findings), **values))


def as_stored(findings: Findings) -> Any:
    return redact(findings.model_dump(mode="json"))


def _of_asker(
    database: Database, asker: Actor, column: ColumnElement[str], value: str
) -> list[Turn]:
    mine = turns.c.asker == asker.scope
    with database.read() as connection:
        if found := _ID.fullmatch(value) and find(
            connection, database.now(), mine, column == value
        ):
            return found
    raise not_found("conversation")


def _require_readable(services: Services, asker: Actor, found: list[Turn]) -> None:
    if lost_mailbox(services, asker, found):
        problem = "This conversation read a mailbox that is gone or is no longer yours."
        raise forbidden(problem, "Start a new conversation.")


def _turn(values: dict[str, Any], now: datetime) -> Turn:
    values["findings"] = Findings.model_validate(values["findings"])
    turn = Turn(**values)
    if turn.state == "done" or now < turn.deadline:
        return turn
    # It is never run a second time, since its tools may have done something.
    turn.findings.failure = OUT_OF_TIME
    return replace(turn, state="done")
