"""When each process, mailbox and record source last worked, and what is wrong with it now."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection, bindparam, select
from sqlalchemy.dialects import postgresql, sqlite

from sayso.store.compiled import Compiled
from sayso.store.database import Database
from sayso.store.tables import health

Kind = Literal["process", "mailbox", "account", "records", "chat"]

HEARTBEAT_INTERVAL = timedelta(seconds=4)
HEARTBEAT_TIMEOUT = (
    3 * HEARTBEAT_INTERVAL
)  # After this long without a heartbeat, a process counts as stopped.

_ALL = Compiled(select(health))
_UPDATE = Compiled(
    health.update().filter_by(kind=bindparam("its_kind"), name=bindparam("its_name"))
)


@dataclass(frozen=True)
class Health:
    """The last report on one process, mailbox, account, source or chat."""

    kind: Kind
    name: str
    ok_at: datetime | None
    problem: str | None

    def last_ok(self, now: datetime) -> datetime | None:
        """When it last worked. None for a time in the future, which a wrong clock wrote."""
        return self.ok_at if self.ok_at and self.ok_at <= now + HEARTBEAT_INTERVAL else None

    def was_ok_within(self, span: timedelta, now: datetime) -> bool:
        last = self.last_ok(now)
        return last is not None and now - last <= span


def report(
    database: Database, kind: Kind, name: str, problem: str | None = None, *, ok: bool = True
) -> None:
    """Record its present problem, if any. With `ok`, also record that it has just worked."""
    with database.write_unlocked() as transaction:
        values = {"problem": problem} | ({"ok_at": transaction.now} if ok else {})
        if not _UPDATE.run(transaction.connection, {"its_kind": kind, "its_name": name} | values):
            # Another process may be making the same first report.
            dialect = sqlite if database.is_sqlite else postgresql
            first = dialect.insert(health).values(kind=kind, name=name, **values)
            transaction.connection.execute(first.on_conflict_do_nothing())


def reports(connection: Connection) -> dict[tuple[Kind, str], Health]:
    """Every report, by kind and name."""
    return {(row["kind"], row["name"]): Health(**row) for row in _ALL.rows(connection)}
