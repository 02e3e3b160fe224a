"""Ends approvals as time passes: they expire, their leases run out, or their conditions break."""

from sqlalchemy import ColumnElement, bindparam, select

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Broken, Checks
from sayso.gate.claims import record_unknown
from sayso.gate.outcome import Unknown
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import Status
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import Instant, approvals

_LAPSED = Unknown("The courier stopped in the middle of the send.")
_RECHECKS_A_ROUND = 50  # Approving and claiming check again, so a long queue may take its time.

_now, _status = bindparam("now", type_=Instant), approvals.c.status
_IS_PENDING, _IS_APPROVED = _status == Status.PENDING, _status == Status.APPROVED
_OVERDUE = Compiled(
    select(approvals).where(
        _IS_PENDING & (approvals.c.expires_at <= _now)
        | _IS_APPROVED & (approvals.c.send_by <= _now)
    )
)
_RUN_OUT = Compiled(
    select(approvals).where(
        _status == Status.SENDING,
        approvals.c.lease_until.is_(None) | (approvals.c.lease_until <= _now),
    )
)


def expire_overdue(database: Database, state_machine: StateMachine, actor: Actor) -> None:
    """Expire every pending or approved message whose deadline has passed."""
    with database.read() as connection:
        found = queries.fetch(connection, _OVERDUE, now=database.now())
    for approval in found:
        with database.write() as transaction:
            state_machine.expire(transaction, approval, actor)


def give_up_lapsed_claims(database: Database, state_machine: StateMachine, actor: Actor) -> None:
    """Mark each send whose lease has run out as unknown."""
    with database.read() as connection:
        if not queries.fetch(connection, _RUN_OUT, now=database.now()):
            return
    with database.write() as transaction:
        for approval in queries.fetch(transaction.connection, _RUN_OUT, now=transaction.now):
            record_unknown(state_machine, transaction, approval, _LAPSED, actor)


def with_conditions(*where: ColumnElement[bool]) -> Compiled:
    """Return the query by which `recheck_conditions` finds these of the waiting approvals."""
    return Compiled(
        select(approvals)
        .where(_IS_PENDING | _IS_APPROVED, approvals.c.conditions != "{}", *where)
        .where(approvals.c.seq + 0 > bindparam("after"))  # Or the planner would walk the history.
        .order_by(approvals.c.seq + 0)
        .limit(_RECHECKS_A_ROUND)
    )


def recheck_conditions(
    database: Database,
    state_machine: StateMachine,
    checks: Checks,
    actor: Actor,
    among: Compiled,
    after: int = 0,
) -> int:
    """Withdraw approvals whose conditions have broken, in one batch from `after` on.

    Returns the `after` of the next batch. Mail threads are not checked here, but when a message
    joins them.
    """
    with database.read() as connection:
        waiting = queries.fetch(connection, among, after=after)
    for approval in waiting:
        conditions = approval.conditions
        finding = checks.sources(conditions, fresh=False)
        if isinstance(finding, Broken):  # That answer may be the older one.
            finding = checks.sources(conditions)
        if conditions.chat:
            with database.read() as connection:
                finding = checks.news(connection, conditions)
        if isinstance(finding, Broken):
            with database.write() as transaction:
                state_machine.withdraw(transaction, approval, finding, actor)
    return waiting[-1].seq if len(waiting) == _RECHECKS_A_ROUND else 0
