"""Answers a return or an exchange. The two differ only in their window and their words."""

import re
from datetime import timedelta
from typing import Literal

from sayso.config.playbooks import WindowSettings
from sayso.desk.help_pages.topics import DAYS
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Policy, Voice, note, paragraph
from sayso.desk.playbooks.progress import delivery
from sayso.desk.playbooks.request import Request, Stop
from sayso.desk.reasons import Reason
from sayso.desk.stages import Stage
from sayso.text import fold

Kind = Literal["return", "exchange"]

# These do not say how the customer got the goods, which a return need not know.
_HANDED_OVER = ("completed", "picked up")
_DAYS = re.compile(rf"(\d+)[ -](?:{DAYS})\b")


def answer(
    kind: Kind, request: Request, order: Order, settings: WindowSettings, say: Voice
) -> Part | Stop:
    """Inside the window, the last day and the owner's instructions. Outside it, a kind no."""
    if order.stage is Stage.UNKNOWN:
        if order.doubt or order.sense not in _HANDED_OVER:
            return order.unknown_stage()
    elif not order.has_left:
        return order.misfit(f"to {kind} something")
    if not (days := settings.within_days):
        fix = f"Set `within_days` under `playbooks.{kind}`."
        return Stop(Reason.MISSING_POLICY, f"It is not known how long customers have. {fix}")
    if order.stage is Stage.DELIVERED and (delivered_on := order.details.delivered_on):
        last_day = delivered_on + timedelta(days)
        told = delivery(order, say)
        if request.received_on > last_day:
            return paragraph(told, say(f"{kind}.outside", days=days, last_day=last_day))
        if request.today > last_day:
            late = f"It was asked in time, but the last day, {last_day}, has passed since."
            return Stop(Reason.NEEDS_JUDGEMENT, late)
        window = paragraph(told, say(f"{kind}.inside", last_day=last_day))
    elif is_surely_inside(request, order, days):
        window = paragraph(say(f"{kind}.from_delivery", days=days))
        window += note("The record has no day of delivery, so the reply names no last day.")
    else:
        fix = "Add it to the record, or answer by hand."
        return Stop(Reason.MISSING_FACT, f"The window counts from the day of delivery. {fix}")
    policy = say.policy(settings.instructions, request.policies.get(kind))
    if not policy:
        fix = f"Write `instructions` under `playbooks.{kind}`, or add them to your help pages."
        return Stop(Reason.MISSING_POLICY, f"It is not known what the customer is to do. {fix}")
    return window + say.quote(policy, say(f"{kind}.how")) + _warnings(order, policy, days)


def is_surely_inside(request: Request, order: Order, days: int) -> bool:
    """Whether the order left or was made too recently to be outside, whenever it arrived."""
    earliest = order.details.shipped_on or order.made_on
    return bool(earliest and request.today <= earliest + timedelta(days))


def _warnings(order: Order, policy: Policy, days: int) -> Part:
    warnings = Part()
    if order.has_a_refund:
        warnings += note("This order has had a refund already.")
    if (stated := _DAYS.findall(fold(policy.text))) and str(days) not in stated:
        warnings += note(f"Your words speak of {stated[0]} days, and `within_days` is {days}.")
    return warnings
