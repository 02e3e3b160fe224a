"""Makes a restored database safe to run: all that it takes for unsent may have left since."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

from sayso.gate import queries, restores, tokens
from sayso.gate.actor import CONSOLE
from sayso.gate.approval import Approval, Proposal
from sayso.gate.claims import record_unknown
from sayso.gate.ledger import Ledger
from sayso.gate.outcome import Unknown
from sayso.gate.policy import Policy
from sayso.gate.status import OPEN, Status
from sayso.gate.tokens import Tokens
from sayso.inbound.returns import follow_approval
from sayso.store import Transaction
from sayso.store.tables import health, turns

_UNKNOWN = Unknown("Sayso was restored from a backup in which this had been approved.")
_KEPT_FOR_PROGRAMS = ("reviewer", "agent", "worker")
_CARRIED_OVER = ("draft", "recipient_label", "thread_key", "conditions", "desk", "inbound_id")


def reopen(
    transaction: Transaction, policy: Policy, backup_at: datetime, revoked: Collection[str]
) -> Counter[Status]:
    """Returns how many approvals now wait in each state."""
    connection, ledger = transaction.connection, Ledger([follow_approval, restores.note_doubt])
    restores.begin(transaction, backup_at, CONSOLE)
    for approval in queries.find(connection, queries.has_status(OPEN)):
        if approval.status is Status.PENDING:
            _ask_again(transaction, ledger, policy, approval)
        elif approval.status is not Status.SEND_UNKNOWN:
            _call_unknown(transaction, ledger, approval)
    # A link that works once may have been used, and a browser signed out.
    for token in tokens.active(connection, transaction.now):
        if token.kind not in _KEPT_FOR_PROGRAMS or token.id in revoked:
            Tokens.revoke(transaction, token, CONSOLE)
    # A turn's tools may have done their work.
    unfinished = turns.update().where(turns.c.state != "done", turns.c.deadline > transaction.now)
    connection.execute(unfinished.values(deadline=transaction.now))
    connection.execute(health.delete())
    return Counter(each.status for each in queries.find(connection, queries.has_status(OPEN)))


def _ask_again(transaction: Transaction, ledger: Ledger, policy: Policy, old: Approval) -> None:
    """Under a new id, so that no button or page from before approves it without the warning."""
    if old.draft.digest() != old.message_hash:
        ledger.cancel_as_tampered(transaction, old, CONSOLE)
        return
    ledger.move(transaction, old, Status.SUPERSEDED, CONSOLE, reason=restores.RESTORED)
    proposal = Proposal(
        **{name: getattr(old, name) for name in _CARRIED_OVER},
        creator=old.creator,
        lifetime=policy.lifetime(old.desk),
        supersedes=old.id,
        edited_by=old.edited_by,
    )
    ledger.add(transaction, proposal, CONSOLE)


def _call_unknown(transaction: Transaction, ledger: Ledger, approval: Approval) -> None:
    """No courier claims an unknown send, however good its signature. It only searches for it."""
    if approval.status is Status.APPROVED:
        approval = (
            ledger.move(
                transaction,
                approval,
                Status.SENDING,
                CONSOLE,
                reason=restores.RESTORED,
                attempt_id=restores.RESTORED,
                attempts=approval.attempts + 1,
                attempted_at=approval.approved_at,  # The search starts from here.
            )
            or approval
        )
    record_unknown(ledger, transaction, approval, _UNKNOWN, CONSOLE)
