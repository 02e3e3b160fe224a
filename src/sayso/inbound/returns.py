"""Keeps an item in step with its reply. One that ends unsent goes back to a person."""

from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, restores
from sayso.gate.actor import SERVER
from sayso.gate.approval import Approval
from sayso.gate.conditions import Broken
from sayso.gate.status import Status
from sayso.inbound import items
from sayso.inbound.items import Item, Stage
from sayso.store import Transaction

UNSEEN = Broken(Status.SUPERSEDED, "unseen")

_UNSENT = {
    Status.EXPIRED: Reason.DRAFT_EXPIRED,
    Status.REJECTED: Reason.DRAFT_REJECTED,
    Status.CANCELLED: Reason.DRAFT_CANCELLED,
    Status.FAILED: Reason.SEND_FAILED,
}
_REPLACED_AT_ONCE = ("edited", restores.RESTORED)
_ANSWERED = (Reason.ALREADY_ANSWERED, restores.LEFT_BEFORE)
_RETURNED = frozenset((*_UNSENT.values(), Reason.REPLY_BOUNCED))


def follow_approval(transaction: Transaction, approval: Approval) -> None:
    """A ledger listener, so that no crash can come between the end of a reply and its return."""
    item = items.get(transaction.connection, approval.inbound_id or "")
    if item is None:
        return
    if approval.status is Status.PENDING:
        card = {"outcome": Outcome.DRAFT, "approval_id": approval.id, "attention": None}
        items.set_result(transaction, item, **card)
    elif item.approval_id != approval.id:
        return
    elif approval.reason == UNSEEN.reason:
        items.leave_waiting(transaction, item)
    elif approval.status is Status.SUPERSEDED and approval.reason not in _REPLACED_AT_ONCE:
        items.send_back(transaction, item, Stage.DECIDE)
    elif approval.status in _UNSENT:
        answered = approval.reason in _ANSWERED
        to_a_person(
            transaction, item, Reason.ALREADY_ANSWERED if answered else _UNSENT[approval.status]
        )


def to_a_person(transaction: Transaction, item: Item, reason: Reason) -> None:
    if item.is_erased:  # There is nothing left to read, and nobody to write to.
        return
    reasons = [*(each for each in item.reasons if each not in _RETURNED | {reason}), reason]
    items.set_result(
        transaction,
        item,
        outcome=Outcome.MANUAL_REVIEW,
        reasons=reasons,
        handled_by=None,
        handled_at=None,
    )
    audit.record(transaction, SERVER, "mail.returned", item.id, reasons=[reason.value])
