"""Takes mail out of the queue that was dealt with somewhere else."""

from sqlalchemy import Connection

from sayso.desk.decision import reply_address
from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit
from sayso.gate.actor import SERVER, Actor
from sayso.inbound import items, stored, threads
from sayso.inbound.items import Item, Stage
from sayso.store import Transaction
from sayso.store.tables import inbound

# These stand where a reviewer's name would, and read after "Marked handled by".
BY_A_REPLY = "a reply from the mail client"
BY_A_MOVE = "a move to spam or trash"
BY_ITS_ARRIVAL = "its late arrival"


def close(transaction: Transaction, item: Item, by: str, actor: Actor = SERVER) -> None:
    """An open stop, or a mail that waits for its card."""
    done = {"outcome": Outcome.MANUAL_REVIEW, "stage": Stage.DONE, "due_at": None}
    items.set_result(transaction, item, **done, handled_by=by, handled_at=transaction.now)
    audit.record(transaction, actor, "mail.handled", item.id)


def reopen(transaction: Transaction, item: Item, actor: Actor) -> None:
    """Put back what a move to spam or trash closed, unless it has been answered since."""
    is_closed = item.handled_by == BY_A_MOVE and item.outcome is Outcome.MANUAL_REVIEW
    if not is_closed or item.is_erased:
        return
    if threads.colleague_answered(transaction.connection, item, (item.customer,)):
        items.set_result(transaction, item, handled_by=BY_A_REPLY)
    elif item.reasons:
        items.set_result(transaction, item, handled_by=None, handled_at=None)
        audit.record(transaction, actor, "mail.returned", item.id, reasons=list(item.reasons))
    else:  # It was waiting for its card.
        items.send_back(transaction, item, Stage.DECIDE)
        audit.record(transaction, actor, "mail.rerun", item.id)


def close_answered(transaction: Transaction, thread_key: str) -> None:
    for item in items.find(transaction.connection, inbound.c.thread_key == thread_key):
        if item.needs_a_person and _was_answered(transaction.connection, item):
            if not item.reasons:
                items.set_result(transaction, item, reasons=[Reason.ALREADY_ANSWERED])
            close(transaction, item, BY_A_REPLY)


def _was_answered(connection: Connection, item: Item) -> bool:
    customer = (item.customer, reply_address(stored.reading_of(connection, item.seq)))
    return threads.colleague_answered(connection, item, customer)
