"""The append-only, hash-chained audit log. It holds ids, actors, hashes and states, never text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import Any

import structlog
from sqlalchemy import Connection, func, select

from sayso.errors import SaysoError
from sayso.gate.actor import Actor
from sayso.gate.canonical import canonical_bytes, canonical_json
from sayso.store import AnyRow, Database, Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, audit, audit_head, to_milliseconds

GENESIS = "0" * 64

log = structlog.get_logger()

_HEAD = select(audit_head.c.seq, audit_head.c.hash)
_READ_HEAD = Compiled(_HEAD)
_APPEND = Compiled(audit.insert().inline())
_MOVE_HEAD = Compiled(audit_head.update())


class BrokenChain(SaysoError):
    """The audit log, or an approval, was changed behind Sayso's back."""


@dataclass(frozen=True)
class Entry:
    at: datetime
    actor: str
    action: str
    subject_id: str
    data: dict[str, Any]


def record(
    transaction: Transaction, actor: Actor, action: str, subject_id: str, **facts: object
) -> None:
    """Append an entry, chained to the last one. It is also logged, once it is committed."""
    connection = transaction.connection
    facts = {name: value for name, value in facts.items() if value is not None}
    (head,) = _READ_HEAD.rows(connection)
    row = {
        "seq": head["seq"] + 1,
        "at": transaction.now,
        "actor": str(actor),
        "action": action,
        "subject_id": subject_id,
        "data": canonical_json(facts),
    }
    link = _link(head["hash"], row)
    _APPEND.run(connection, row | {"hash": link})
    _MOVE_HEAD.run(connection, {"seq": row["seq"], "hash": link})
    transaction.after_commit.append(lambda: log.info(action, id=subject_id, by=str(actor), **facts))


def history(connection: Connection, subject_ids: Iterable[str]) -> list[Entry]:
    """The entries about these subjects, oldest first."""
    query = select(audit).where(audit.c.subject_id.in_(list(subject_ids))).order_by(audit.c.seq)
    return [entry_of(row) for row in connection.execute(query)]


def entry_of(row: AnyRow) -> Entry:
    return Entry(row.at, row.actor, row.action, row.subject_id, _facts(row.data))


def verify(database: Database) -> tuple[int, str]:
    """Check the whole chain, and return its length and its last hash.

    Raises `BrokenChain`, naming the first bad entry.
    """
    with database.snapshot() as connection:
        length, link = 0, GENESIS
        query = select(audit).order_by(audit.c.seq).execution_options(yield_per=1000)
        for row in connection.execute(query):
            length += 1
            if row.seq != length:
                raise BrokenChain(f"The audit chain is broken: entry {length} is missing.")
            link = _link(link, row._asdict())
            if row.hash != link:
                raise BrokenChain(f"The audit chain is broken: entry {length} was changed.")
        if [tuple(head) for head in connection.execute(_HEAD)] != [(length, link)]:
            raise BrokenChain(f"The audit chain is broken: it should not end at entry {length}.")
        _verify_approvals(connection)
    return length, link


def _verify_approvals(connection: Connection) -> None:
    """Check that each approval is as its last audited move left it."""
    is_its_move = (audit.c.subject_id == approvals.c.id) & audit.c.action.startswith("approval.")
    last = select(func.max(audit.c.seq)).where(is_its_move).correlate(approvals).scalar_subquery()
    entry = audit.alias()
    query = select(
        approvals.c.id, approvals.c.status, approvals.c.message_hash, entry.c.action, entry.c.data
    ).select_from(approvals.outerjoin(entry, entry.c.seq == last))
    for row in connection.execute(query.execution_options(yield_per=1000)):
        if not _agrees(row):
            raise BrokenChain(f"The audit chain is whole, but {row.id} was changed outside it.")


def _agrees(row: AnyRow) -> bool:
    same_status = row.action == f"approval.{row.status}"
    return bool(same_status and _facts(row.data).get("hash") == row.message_hash)


def _facts(data: str) -> dict[str, Any]:
    try:
        return dict(json.loads(data))
    except (TypeError, ValueError):
        return {}


def _link(previous: str, row: dict[str, Any]) -> str:
    """An entry's hash, which covers the hash before it."""
    fields = [str(row[name]) for name in ("seq", "actor", "action", "subject_id", "data")]
    entry = [previous, to_milliseconds(row["at"]), *fields]
    return sha256(canonical_bytes("sayso.audit.v1", entry)).hexdigest()
