"""Rate limits: on drafting, on sending, and on what a standing rule approves."""

from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam, func, select

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.gate.status import WITHDRAWN
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals

_HOUR = timedelta(hours=1)
_DRAFTED_SINCE = Compiled(
    select(func.count().label("drafts")).where(
        approvals.c.creator_kind == bindparam("kind"),
        approvals.c.created_by == bindparam("name"),
        approvals.c.created_at > bindparam("since"),
    )
)


def check_draft_rate(transaction: Transaction, creator: Actor, per_minute: int) -> None:
    """Refuse a draft if its creator has reached the limit in the last minute."""
    since = transaction.now - timedelta(minutes=1)
    whose = {"kind": creator.kind, "name": creator.name, "since": since}
    if _DRAFTED_SINCE.rows(transaction.connection, whose)[0]["drafts"] >= per_minute:
        problem = f"The cap is {per_minute} drafts a minute."
        raise Refusal(429, "rate_limited", problem, required_action="Wait a minute.")


def rule_has_room(transaction: Transaction, creator: Actor, rule: Actor, per_hour: int) -> bool:
    """Whether a standing rule may approve one more draft in this hour."""
    # A rule approves at the moment of drafting.
    recent = approvals.c.created_at > transaction.now - _HOUR
    by_rule = approvals.c.approved_by == str(rule)
    return _count(transaction, queries.created_by(creator), recent, by_rule) < per_hour


def next_send_time(transaction: Transaction, creator: Actor, per_hour: int | None) -> datetime:
    """The earliest time at which the creator's next approved message may leave.

    It is fixed on approval, and the signed deadline starts from it, so the limit drops nothing.
    """
    if per_hour is None:
        return transaction.now
    turns = select(approvals.c.send_after).where(
        queries.created_by(creator),
        approvals.c.send_after > transaction.now - _HOUR,
        ~queries.has_status(WITHDRAWN),
    )
    oldest_in_the_way = turns.order_by(approvals.c.send_after.desc()).offset(per_hour - 1).limit(1)
    taken: datetime | None = transaction.connection.scalar(oldest_in_the_way)
    return taken + _HOUR if taken else transaction.now


def _count(transaction: Transaction, *where: ColumnElement[bool]) -> int:
    return transaction.connection.execute(select(func.count()).where(*where)).scalar_one()
