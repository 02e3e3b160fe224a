"""Tells when money has gone back. No mail asks for this: a reviewer or a cancellation starts it."""

from dataclasses import replace

from sayso.desk.actions import Action, Cancel, Refund
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.request import Task
from sayso.desk.record import Money


def is_shown_done(task: Task, order: Order) -> bool:
    """Whether the record shows the refund that was made for the task, or else nothing left."""
    left = order.sale.refundable
    if isinstance(made := task.action, Refund) and left:
        return left.amount <= made.refundable.amount - made.amount.amount
    return order.has_a_refund and (left is None or not left.amount)


def as_confirmed(task: Task, order: Order) -> Order:
    """The order with the task's own refund in place of the sum of all, once it shows that one."""
    moved = _moved_by(task.action)
    if moved and moved.amount and is_shown_done(task, order):
        return replace(order, details=replace(order.details, refunded=moved))
    return order


def _moved_by(action: Action | None) -> Money | None:
    if isinstance(action, Cancel) and action.refunds:
        return action.refundable
    return action.amount if isinstance(action, Refund) else None
