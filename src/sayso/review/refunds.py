"""The refund that a reviewer starts, by typing how many of which items, or an amount."""

import re
from collections.abc import Mapping

from sayso.gate.actor import Actor
from sayso.gate.approval import ACTION_STEP, Approval
from sayso.gate.refusal import malformed
from sayso.inbox import conversations
from sayso.inbox.refunds import read_amount
from sayso.inbox.server_services import ServerServices
from sayso.inbox.tasks import Task
from sayso.review.tasks import to_do_of
from sayso.store.tables import approvals

IS_REVIEWERS_REFUND = (approvals.c.step == ACTION_STEP) & (approvals.c.creator_kind == "reviewer")

_QUANTITY = re.compile("[0-9]{1,6}")


def is_reviewers_refund(card: Approval) -> bool:
    """Say whether a card only stands beside its mail. Any other is that mail's answer."""
    return card.step == ACTION_STEP and card.creator_kind == "reviewer"


def offers_a_refund(services: ServerServices, task: Task) -> bool:
    """Say whether a task waits for a refund that can be started here."""
    if not to_do_of(task).wants_a_refund:
        return False
    with services.database.read() as connection:
        conversation = conversations.get(connection, task.inbound_id)
    return bool(conversation and services.refunds.may_refund(conversation))


def start_as_typed(
    services: ServerServices,
    conversation_id: str,
    reviewer: Actor,
    amount: str,
    quantities: Mapping[str, str],
) -> Approval:
    """Make a refund's card. `quantities` is by the items' keys."""
    counts = {key: count for key, typed in quantities.items() if (count := _quantity(typed))}
    if not (counts or amount.strip()):
        raise malformed("amount", "empty", "Nothing is chosen.", "Choose items, or type an amount.")
    _, sale = services.refunds.sale_of(conversation_id, reviewer)
    currency = sale.refundable.currency if sale.refundable else ""
    total = read_amount(amount, currency) if amount.strip() else None
    return services.refunds.start(conversation_id, reviewer, amount=total, quantities=counts)


def _quantity(typed: str) -> int:
    if not _QUANTITY.fullmatch(digits := typed.strip() or "0"):
        raise malformed("items", "invalid_value", "A quantity is a whole number, such as 1.")
    return int(digits)
