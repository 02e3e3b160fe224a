"""Answers a cancellation. Before dispatch it opens a task, and proposes the action if it may."""

from datetime import timedelta

from sayso.config.playbooks import ChangeSettings
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import TRIED, Part, Voice, paragraph
from sayso.desk.playbooks.progress import cancellation, progress, refund
from sayso.desk.playbooks.proven import once_proven
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.playbooks.returns import is_surely_inside
from sayso.desk.stages import Stage

_TASK = Task("cancel")


def answer(
    request: Request, order: Order, settings: ChangeSettings, return_days: int | None, say: Voice
) -> Part | Stop:
    """`return_days` is the desk's window for returns, if it has one."""
    match order.stage:
        case Stage.UNKNOWN:
            return order.unknown_stage()
        case Stage.NOT_SHIPPED:
            return _before_dispatch(request, order, say)
        case Stage.PARTLY_SHIPPED:
            promise = paragraph(say("cancel.rest_requested")) + Part(tasks=(_TASK,))
            return progress(order, say) + promise
        case Stage.CANCELLED:
            return progress(order, say)
        case Stage.REFUNDED:
            return order.misfit("to cancel")
    told = progress(order, say)
    if {"return", "exchange"}.intersection(request.types):  # That says what they can do.
        return told + paragraph(say("cancel.too_late"))
    if policy := say.policy(settings.after_dispatch):
        return told + paragraph(say("cancel.too_late")) + say.quote(policy)
    return told + paragraph(say("cancel.too_late"), _way_out(request, order, return_days, say))


def is_shown_done(order: Order) -> bool:
    return order.stage is Stage.CANCELLED


def confirm(order: Order, say: Voice) -> Part | Stop:
    if order.stage is Stage.PARTLY_SHIPPED:
        return progress(order, say) + paragraph(say("cancel.rest_done"), refund(order, say))
    if order.has_left:
        return order.misfit("to cancel")
    return paragraph(cancellation(order, say), refund(order, say))


def _before_dispatch(request: Request, order: Order, say: Voice) -> Part | Stop:
    promise = paragraph(say("cancel.requested")) + Part(tasks=(_TASK,))
    if request.has_tried(_TASK):
        return promise + TRIED
    if action := request.system and request.system.cancellation(order.id, order.sale):
        return once_proven(promise + Part(actions=(action,)), _TASK, request, say)
    return promise


def _way_out(request: Request, order: Order, days: int | None, say: Voice) -> str:
    """The return that is still open, or else an offer to talk."""
    delivered_on = order.details.delivered_on
    if days and delivered_on and request.today <= (last_day := delivered_on + timedelta(days)):
        return say("cancel.return_until", last_day=last_day)
    if days and is_surely_inside(request, order, days):
        return say("cancel.return_instead", days=days)
    return say("cancel.write_back")
