"""Stops all sending at once. Mail still comes in, and cards can still be decided."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, exists, select

from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict
from sayso.store import Transaction
from sayso.store.tables import pauses

# Only "asked" can be resumed. A database that was moved elsewhere never sends again.
Cause = Literal["asked", "moved", "rolled_back"]

IS_RUNNING = ~exists().select_from(pauses)


@dataclass(frozen=True)
class Pause:
    cause: Cause
    paused_by: str
    paused_at: datetime

    @property
    def words(self) -> str:
        if self.cause == "moved":
            return "This database was moved to PostgreSQL, and sends nothing. Set `database`."
        if self.cause == "rolled_back":
            return "The database has gone back in time. Nothing leaves until the server has run."
        return f"Sending was paused by {self.paused_by}. Nothing leaves until it is resumed."


def current(connection: Connection) -> Pause | None:
    """The pause that is in force, if any."""
    row = connection.execute(select(pauses).order_by(pauses.c.cause.desc())).first()
    return Pause(**row._mapping) if row else None


def pause(transaction: Transaction, actor: Actor, cause: Cause = "asked") -> bool:
    """Stop all sending. False if it was stopped for this cause already."""
    if transaction.connection.execute(select(pauses).filter_by(cause=cause)).first():
        return False
    row = {"cause": cause, "paused_by": actor.name, "paused_at": transaction.now}
    transaction.connection.execute(pauses.insert().values(row))
    audit.record(transaction, actor, "sending.paused", "sending", cause=cause)
    return True


def resume(transaction: Transaction, actor: Actor) -> bool:
    """End a pause that a person asked for. False if there was none; refuses any other cause."""
    paused = current(transaction.connection)
    if paused and paused.cause != "asked":
        raise conflict(paused.cause, paused.words)
    if paused:
        transaction.connection.execute(pauses.delete())
        audit.record(transaction, actor, "sending.resumed", "sending")
    return paused is not None
