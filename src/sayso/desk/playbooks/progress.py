"""The sentences that say how far an order has come. Several playbooks share them."""

from collections.abc import Iterable, Iterator

from sayso.desk.phrases import Value, with_quantity
from sayso.desk.playbooks.order import Order
from sayso.desk.playbooks.part import Part, Voice, paragraph
from sayso.desk.record import Details
from sayso.desk.stages import Stage
from sayso.desk.statuses import translated

_WHY_NOT_SHIPPED = {
    "processing": "status.preparing",
    "being prepared": "status.preparing",
    "awaiting payment": "status.awaiting_payment",
    "waiting for stock": "status.waiting_for_stock",
    "packed": "status.packed",
    "ready to ship": "status.ready",
}
# The sentence for the stage says all that these do.
_SAID_BY_THE_STAGE = (
    "not shipped yet",
    "partly shipped",
    "shipped",
    "delivered",
    "cancelled",
    "refunded",
)
_SAID_BY_THE_DATES = ("new", "open", "paid", "completed", "closed", "partly refunded")


def progress(order: Order, say: Voice) -> Part:
    """Where the order stands, with its tracking."""
    told = _of_an_order(order, say) if order.is_of_a_shop else _of_a_case(order, say)
    return paragraph(*told) + tracking(order, say)


def tracking(order: Order, say: Voice) -> Part:
    """The numbers and links of the parcels that have left."""
    parcels = [each for each in order.details.parcels if each.tracking_number or each.tracking_url]
    if not parcels or order.has_ended or order.stage is Stage.NOT_SHIPPED:
        return Part()
    if len(parcels) > 1:
        return paragraph(say("parcel.several", parcels=_listed(map(str, parcels))))
    number, link = parcels[0].tracking_number, parcels[0].tracking_url
    # The owner's wording of the status may have them already.
    worded = say.fill("{status}") if say.rewords_status else ""
    return paragraph(
        say("parcel.number", number=number) if number not in worded else "",
        say("parcel.link", link=link) if link not in worded else "",
    )


def delivery(order: Order, say: Voice) -> str:
    if day := order.details.delivered_on:
        return say("status.delivered_on", date=day)
    return say("status.delivered")


def cancellation(order: Order, say: Voice) -> str:
    if day := order.details.cancelled_on:
        return say("status.cancelled_on", date=day)
    return say("status.cancelled")


def refund(order: Order, say: Voice) -> str:
    """The refund that the record shows. Empty if there is none."""
    amount, day = order.details.refunded, order.details.refunded_on
    if amount and day:
        return say("refund_status.amount_on", amount=amount, date=day)
    if amount:
        return say("refund_status.amount", amount=amount)
    if day:
        return say("refund_status.made_on", date=day)
    if order.has_a_refund:
        return say("refund_status.in_full" if order.is_refunded else "refund_status.in_part")
    return ""


def dispatch(details: Details, say: Voice, phrase: str = "parcel.sent") -> str:
    """When it left and with which carrier. Empty if neither is known."""
    carriers = {each.carrier for each in details.parcels}
    known: dict[str, Value] = {}
    if details.shipped_on:
        phrase, known["date"] = f"{phrase}_on", details.shipped_on
    if len(carriers) == 1 and (carrier := carriers.pop()):
        phrase, known["carrier"] = f"{phrase}_with", carrier
    return say(phrase, **known) if known else ""


def _of_an_order(order: Order, say: Voice) -> Iterator[str]:
    details, has_own_words = order.details, say.rewords_status
    if has_own_words and order.stage is order.stated:  # They stand in place of ours.
        yield from _of_a_case(order, say)
        return
    match order.stage:
        case Stage.NOT_SHIPPED:
            yield say("status.not_shipped")
        case Stage.PARTLY_SHIPPED:
            yield say("status.partly_shipped")
            yield dispatch(details, say)
            yield from _items(details, say)
        case Stage.SHIPPED if not order.is_only_completed:
            yield dispatch(details, say, "status.shipped") or say("status.shipped")
        case Stage.DELIVERED:
            yield dispatch(details, say, "status.shipped")
            yield delivery(order, say)
        case Stage.CANCELLED:
            yield cancellation(order, say)
    if order.stage is Stage.NOT_SHIPPED and order.sense in _WHY_NOT_SHIPPED:
        yield say(_WHY_NOT_SHIPPED[order.sense])
    elif not order.is_overtaken and (has_own_words or not _is_said(order)):
        yield _status(order, say)
    yield refund(order, say)


def _of_a_case(order: Order, say: Voice) -> Iterator[str]:
    """The status in the owner's words, and such dates as there are, with no word for "order"."""
    details = order.details
    days = {"shipped": details.shipped_on, "delivered": details.delivered_on}
    is_said_with_its_day = order.has_left and days.get(order.sense or "")
    if say.rewords_status or not is_said_with_its_day:
        yield _status(order, say)
    if order.has_left:
        yield dispatch(details, say)
    if order.stage is Stage.PARTLY_SHIPPED:
        yield from _items(details, say)
    if order.stage is Stage.DELIVERED and details.delivered_on:
        yield say("parcel.arrived_on", date=details.delivered_on)
    if order.stage is Stage.CANCELLED and details.cancelled_on:
        yield say("status.ended_on", date=details.cancelled_on)
    if details.refunded or details.refunded_on or details.refund:
        yield refund(order, say)


def _is_said(order: Order) -> bool:
    """Whether the status adds nothing to the sentences about its stage."""
    if order.stage is Stage.UNKNOWN or order.is_only_completed:
        return False
    if any(map(str.isdigit, order.status)):
        return False
    if order.stage in (Stage.CANCELLED, Stage.DELIVERED) and order.stated is not Stage.UNKNOWN:
        return True
    return order.sense in (*_SAID_BY_THE_STAGE, *_SAID_BY_THE_DATES)


def _status(order: Order, say: Voice) -> str:
    """The status in the owner's words. One that Sayso knows is translated."""
    if say.rewords_status:
        worded = say("status.worded")
        ends_in_a_word = worded[-1:].isalnum() and "/" not in worded.split()[-1]
        return f"{worded}." if ends_in_a_word else worded
    if words := translated(order.status, say.language):
        return say("status.marked", status=words)
    return say("status.marked")


def _items(details: Details, say: Voice) -> Iterator[str]:
    if left := [item for item in details.items if item.has_shipped]:
        yield say("status.items_shipped", items=_listed(map(with_quantity, left)))
    if waiting := [item for item in details.items if item.has_shipped is False]:
        yield say("status.items_to_come", items=_listed(map(with_quantity, waiting)))
    else:
        yield say("status.rest_to_come")


def _listed(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
