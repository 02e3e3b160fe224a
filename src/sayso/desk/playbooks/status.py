"""Says where an order or a case stands. A late one is called late, and opens a task."""

from datetime import date, timedelta

from sayso.config.playbooks import StatusSettings
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.playbooks.progress import progress
from sayso.desk.playbooks.request import Request, Stop, Task
from sayso.desk.stages import Stage, tells_of_trouble

_ABOUT_GOODS = frozenset(("return", "exchange", "damaged"))
_UNDER_WAY = (Stage.NOT_SHIPPED, Stage.PARTLY_SHIPPED, Stage.SHIPPED)
# After these, nothing is expected any more, though they tell no stage.
_OVER = ("completed", "closed", "failed", "payment cancelled")
# With these, an earlier estimate no longer holds.
_OFF_COURSE = ("not delivered", "ready for pickup", "picked up", "payment failed", "on hold")
# In these, the next move is the customer's.
_NEVER_LATE = (
    "awaiting payment",
    "payment failed",
    "waiting for your reply",
    "ready for pickup",
    "picked up",
    "partly returned",
)


def answer(request: Request, order: Order, settings: StatusSettings, say: Voice) -> Part | Stop:
    if order.doubt:
        return order.unknown_stage()
    if "cancel" in request.types and not order.has_left:
        return Part()  # That reply says where it stands, and nobody wants to hear when it comes.
    told = progress(order, say)
    has_the_goods = not request.is_missing and not _ABOUT_GOODS.isdisjoint(request.types)
    if has_the_goods and order.stage is not Stage.PARTLY_SHIPPED:
        return told
    if order.stage is Stage.DELIVERED and order.is_of_a_shop and "damaged" not in request.types:
        return told + paragraph(say("status.if_not_there"))
    if (delay := lateness(request.today, order, settings, say)).tasks:
        return told + delay
    return told + estimate(request.today, order, say)


def estimate(today: date, order: Order, say: Voice) -> Part:
    """The day by which it is expected, if that is still to come."""
    day = order.details.estimated_on
    is_open = order.stage in _UNDER_WAY or (
        order.stage is Stage.UNKNOWN and order.sense not in _OVER
    )
    is_off_course = order.sense in _OFF_COURSE or tells_of_trouble(order.status)
    if not (day and day >= today and is_open) or is_off_course:
        return Part()
    will_arrive = order.is_of_a_shop or order.has_left
    return paragraph(say("status.estimate" if will_arrive else "status.expected", date=day))


def lateness(today: date, order: Order, settings: StatusSettings, say: Voice) -> Part:
    """An apology and a task if it is overdue, else nothing."""
    if not _can_be_late(order):
        return Part()
    if (day := order.details.estimated_on) and day < today:
        apology = say("status.late_since", date=day)
    elif order.sense == "delayed" or _is_slow(today, order, settings):
        apology = say("status.late")
    else:
        return Part()
    return paragraph(apology, say("status.will_chase")) + Part(tasks=(Task("status"),))


def is_shown_done(order: Order) -> bool:
    return order.stage is Stage.DELIVERED or order.has_ended


def confirm(request: Request, order: Order, say: Voice) -> Part | Stop:
    if order.doubt:
        return order.unknown_stage()
    told = progress(order, say) + estimate(request.today, order, say)
    return told if is_shown_done(order) else paragraph(say("status.chased")) + told


def _can_be_late(order: Order) -> bool:
    if order.stage is Stage.UNKNOWN:
        return order.sense == "delayed"
    if order.is_only_completed or (order.sense in _NEVER_LATE and not order.is_overtaken):
        return False
    # Once it has left, unknown words such as "with a neighbour" may say that it has come.
    is_understood = bool(order.sense) or order.stated is not Stage.UNKNOWN
    return order.stage in _UNDER_WAY and (is_understood or not order.has_left)


def _is_slow(today: date, order: Order, settings: StatusSettings) -> bool:
    """Whether a parcel with no estimate has been on its way for too long."""
    left_on = order.details.shipped_on
    # Where no delivery is ever recorded, what an office has posted is not under way for good.
    is_a_parcel = order.is_of_a_shop or order.details.parcels
    if order.stage is not Stage.SHIPPED or order.details.estimated_on or not is_a_parcel:
        return False
    return bool(left_on and today - left_on > timedelta(settings.late_after_days))
