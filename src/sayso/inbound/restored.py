"""Settles a mail whose reply a restored database took for unsent, once it shows that it left."""

from dataclasses import replace

from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, queries, restores
from sayso.gate.actor import SERVER
from sayso.gate.approval import Approval
from sayso.gate.ledger import Ledger
from sayso.gate.status import UNCLAIMED, Status
from sayso.inbound import closing, items, returns
from sayso.inbound.items import Stage
from sayso.store import Transaction
from sayso.store.tables import approvals

BY_AN_EARLIER_REPLY = "a reply that left before the restore"

_CONFIRMED = "send.confirmed_late"


def note_left(
    transaction: Transaction, ledger: Ledger, left: Approval, *, bounced: bool = False
) -> None:
    """Cancels what would repeat it, and closes its mail or, after a bounce, returns it."""
    if not restores.was_taken_for_unsent(left):
        return
    connection = transaction.connection
    is_news = all(entry.action != _CONFIRMED for entry in audit.history(connection, [left.id]))
    if is_news:
        audit.record(transaction, SERVER, _CONFIRMED, left.id)
        _cancel_repeats(transaction, ledger, left)
    item = items.get(connection, left.inbound_id or "")
    # Unless another reply has left since, or it is judged with a later mail.
    if item and not item.joined_to and (item.is_unsettled or item.outcome is Outcome.MANUAL_REVIEW):
        if bounced:
            items.set_result(transaction, item, stage=Stage.DONE)
            returns.to_a_person(transaction, replace(item, reasons=()), Reason.REPLY_BOUNCED)
        elif is_news and not item.handled_at:
            items.set_result(transaction, item, reasons=[Reason.ALREADY_ANSWERED])
            closing.close(transaction, item, BY_AN_EARLIER_REPLY)


def _cancel_repeats(transaction: Transaction, ledger: Ledger, left: Approval) -> None:
    is_repeat = approvals.c.id == queries.newest_version(transaction.connection, left).id
    if left.inbound_id:
        is_repeat |= approvals.c.inbound_id == left.inbound_id
    for repeat in queries.find(transaction.connection, is_repeat, queries.has_status(UNCLAIMED)):
        ledger.move(transaction, repeat, Status.CANCELLED, SERVER, reason=restores.LEFT_BEFORE)
