"""Makes a restored database safe to run: whatever it takes for unsent may have left since."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection, func, select

from sayso.gate import alerts, pause, queries, restores, tokens
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import RESTORED, Approval
from sayso.gate.claims import record_unknown
from sayso.gate.outcome import Unknown
from sayso.gate.policy import Policy
from sayso.gate.restores import RollbackGuard
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import OPEN, Status
from sayso.gate.tokens import Tokens
from sayso.inbox.reopen import follow_approval
from sayso.inbox.services import Services
from sayso.store import Transaction
from sayso.store.tables import approvals, turns

_UNKNOWN = Unknown("Sayso was restored to an earlier state, in which this had been approved.")
_ROLLED_BACK = (
    "The database has gone back in time, or was lost, and has forgotten what was sent. Check the "
    "cards that have a warning, and `sayso token list` for tokens that you had revoked. Standing "
    "rules wait for `sayso restore --settled`."
)
_KEPT_FOR_PROGRAMS = ("reviewer", "agent", "worker")


def recover_if_rolled_back(services: Services) -> None:
    """Treat a rollback as a restore. The server calls this before it changes any approval."""
    with suppress(PermissionError):  # The file is another user's, whose courier will notice.
        RollbackGuard(services.database, services.config.state_dir).pause_if_rolled_back(SERVER)
    with services.database.read() as connection:
        if not _is_rolled_back(connection):
            return
    with services.database.write() as transaction:
        if _is_rolled_back(transaction.connection):  # Another server may have come first.
            last_send = transaction.connection.scalar(select(func.max(approvals.c.attempted_at)))
            recover(transaction, services.policy, last_send or restores.THE_BEGINNING, SERVER)
            # One that is still open would hide this one.
            alerts.clear_for_account(transaction, restores.THE_DATABASE, "rolled_back")
            alerts.raise_for_account(
                transaction, "rolled_back", restores.THE_DATABASE, _ROLLED_BACK
            )


def recover(
    transaction: Transaction,
    policy: Policy,
    backup_at: datetime,
    actor: Actor,
    revoked: Collection[str] = (),
) -> Counter[Status]:
    """Replace pending cards, mark approved sends as unknown, and revoke tokens that may be spent.

    Returns how many approvals now wait in each state.
    """
    connection, state_machine = (
        transaction.connection,
        StateMachine([follow_approval, restores.flag_possible_repeat]),
    )
    restores.begin(transaction, backup_at, actor)
    for approval in queries.find(connection, queries.has_status(OPEN)):
        if approval.status is Status.PENDING:
            _ask_again(transaction, state_machine, policy, approval, actor)
        elif approval.status is not Status.SEND_UNKNOWN:
            _call_unknown(transaction, state_machine, approval, actor)
    # A link that works once may have been used, and a browser signed out.
    for token in tokens.active(connection, transaction.now):
        if token.kind not in _KEPT_FOR_PROGRAMS or token.id in revoked:
            Tokens.revoke(transaction, token, actor)
    # A turn's tools may have done their work.
    unfinished = turns.update().where(turns.c.state != "done", turns.c.deadline > transaction.now)
    connection.execute(unfinished.values(deadline=transaction.now))
    return Counter(each.status for each in queries.find(connection, queries.has_status(OPEN)))


def _is_rolled_back(connection: Connection) -> bool:
    paused = pause.current(connection)
    return paused is not None and paused.cause == "rolled_back"


def _ask_again(
    transaction: Transaction,
    state_machine: StateMachine,
    policy: Policy,
    old: Approval,
    actor: Actor,
) -> None:
    """Make the card again under a new id, so that no old button approves it without a warning."""
    if old.draft.digest() != old.message_hash:
        state_machine.cancel_as_tampered(transaction, old, actor)
        return
    state_machine.move(transaction, old, Status.SUPERSEDED, actor, reason=RESTORED)
    lifetime = old.lifetime_left(transaction.now, policy.lifetime(old.desk))
    state_machine.add(transaction, old.successor(lifetime), actor)


def _call_unknown(
    transaction: Transaction, state_machine: StateMachine, approval: Approval, actor: Actor
) -> None:
    """Mark a send as unknown. The courier then searches for it, and never sends it."""
    if approval.status is Status.APPROVED:
        approval = (
            state_machine.move(
                transaction,
                approval,
                Status.SENDING,
                actor,
                reason=RESTORED,
                attempt_id=RESTORED,
                attempts=approval.attempts + 1,
                attempted_at=approval.approved_at,  # The search starts from here.
            )
            or approval
        )
    record_unknown(state_machine, transaction, approval, _UNKNOWN, actor)
