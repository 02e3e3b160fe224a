"""What Sayso asks of a Shopify order, and how that reads to a customer."""

from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sayso.desk.statuses import PARTLY_REFUNDED

FIELDS = (
    *("number", "status", "email", "name", "created", "total", "payment"),
    *("tracking_number", "tracking_url", "carrier", "estimated_delivery", "confirmation_number"),
)

ORDERS = """
query Orders($search: String, $after: String) {
  shop { ianaTimezone }
  orders(first: 50, query: $search, after: $after, sortKey: CREATED_AT, reverse: true) {
    pageInfo { hasNextPage endCursor }
    nodes {
      id name confirmationNumber email createdAt cancelledAt
      displayFinancialStatus displayFulfillmentStatus
      billingAddress { name }
      currentTotalPriceSet { presentmentMoney { amount currencyCode } }
      fulfillments { status displayStatus estimatedDeliveryAt trackingInfo { company number url } }
    }
  }
}
"""

_PREPARING, _LABELLED, _SHIPPED = "being prepared", "label created", "shipped"
_DELAYED, _NOT_DELIVERED, _NOTHING_TO_SHIP = "delayed", "not delivered", "nothing to ship"
_PARTLY_SHIPPED = "partly shipped"

# Each of Shopify's enums, whole. No reply states a value that is None here, or missing.
STAGES = {
    **dict.fromkeys(("UNFULFILLED", "OPEN", "IN_PROGRESS", "PENDING_FULFILLMENT"), _PREPARING),
    **dict.fromkeys(("ON_HOLD", "REQUEST_DECLINED"), "on hold"),
    "SCHEDULED": "scheduled",
    "PARTIALLY_FULFILLED": _PARTLY_SHIPPED,
    "FULFILLED": _SHIPPED,
    "FULFILLMENT_NOT_REQUIRED": _NOTHING_TO_SHIP,
    "RESTOCKED": None,  # The order may be cancelled, or may be sent again.
}
PARCELS = {
    "SUBMITTED": _PREPARING,
    # CONFIRMED: the carrier knows of the parcel, and does not have it yet.
    **dict.fromkeys(("LABEL_PURCHASED", "LABEL_PRINTED", "CONFIRMED"), _LABELLED),
    **dict.fromkeys(("FULFILLED", "MARKED_AS_FULFILLED"), _SHIPPED),
    **dict.fromkeys(("CARRIER_PICKED_UP", "IN_TRANSIT"), _SHIPPED),
    "DELAYED": _DELAYED,
    "OUT_FOR_DELIVERY": "out for delivery",
    "READY_FOR_PICKUP": "ready for pickup",
    "PICKED_UP": "picked up",
    "DELIVERED": "delivered",
    **dict.fromkeys(("FAILURE", "NOT_DELIVERED", "ATTEMPTED_DELIVERY"), _NOT_DELIVERED),
    **dict.fromkeys(("LABEL_VOIDED", "CANCELED"), None),  # Its goods still count as fulfilled.
}
OPEN_FULFILMENTS = ("PENDING", "OPEN")
ENDED_FULFILMENTS = ("CANCELLED", "ERROR", "FAILURE")
STANDING_PAYMENTS = ("PENDING", "AUTHORIZED", "PARTIALLY_PAID", "PAID", "PARTIALLY_REFUNDED")
ENDED_PAYMENTS = {
    "REFUNDED": "refunded",
    "VOIDED": "payment cancelled",
    "EXPIRED": "payment expired",
}

_UNSURE = "Shopify code "  # No table has words for such a status, so its mail stops.


class _Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Tracking(_Shape):
    company: str | None
    number: str | None
    url: str | None


class _Parcel(_Shape):
    status: str
    display_status: str | None
    estimated_delivery_at: datetime | None
    tracking_info: list[_Tracking]

    @property
    def progress(self) -> str:
        if self.status != "SUCCESS" and self.status not in OPEN_FULFILMENTS:
            return _UNSURE + self.status
        shown = self.display_status or "FULFILLED"
        progress = PARCELS.get(shown) or _UNSURE + shown
        is_only_requested = self.status in OPEN_FULFILMENTS and shown == "FULFILLED"
        return _PREPARING if is_only_requested else progress


class _Money(_Shape):
    amount: str
    currency_code: str


class _Total(_Shape):
    presentment_money: _Money


class _Address(_Shape):
    name: str | None


class _Order(_Shape):
    id: str
    name: str
    confirmation_number: str | None = None
    email: str | None
    created_at: datetime
    cancelled_at: datetime | None
    display_financial_status: str | None
    display_fulfillment_status: str
    billing_address: _Address | None
    current_total_price_set: _Total
    fulfillments: list[_Parcel]

    @property
    def parcels(self) -> list[_Parcel]:
        """The fulfilments that still stand. A cancelled one keeps its tracking number."""
        return [x for x in self.fulfillments if x.status not in ENDED_FULFILMENTS]


class _PageInfo(_Shape):
    has_next_page: bool
    end_cursor: str | None


class _Orders(_Shape):
    page_info: _PageInfo
    nodes: list[_Order]


class _Store(_Shape):
    iana_timezone: str


class Page(_Shape):
    shop: _Store
    orders: _Orders

    @property
    def next_cursor(self) -> str | None:
        info = self.orders.page_info
        return (info.end_cursor or "") if info.has_next_page else None

    def fields_by_order(self) -> dict[str, dict[str, object]]:
        zone = _zone(self.shop.iana_timezone)
        return {order.id: _fields(order, zone) for order in self.orders.nodes}


def _zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return UTC


def _fields(order: _Order, zone: tzinfo) -> dict[str, object]:
    parcels = [each for each in order.parcels if not each.progress.startswith(_UNSURE)]
    tracking = [each for parcel in parcels for each in parcel.tracking_info]
    total = order.current_total_price_set.presentment_money
    return {
        "number": order.name,
        "confirmation_number": order.confirmation_number,
        "status": _status(order),
        "email": order.email,
        "name": order.billing_address and order.billing_address.name,
        "created": _day(order.created_at, zone),
        "total": f"{total.amount} {total.currency_code}",
        "payment": (order.display_financial_status or "").lower().replace("_", " "),
        "tracking_number": [each.number for each in tracking],
        "tracking_url": [each.url for each in tracking],
        "carrier": [each.company for each in tracking],
        "estimated_delivery": _day(_estimate(order), zone),
    }


def _day(moment: datetime | None, zone: tzinfo) -> date | None:
    return moment.astimezone(zone).date() if moment else None


def _estimate(order: _Order) -> datetime | None:
    """Return the estimated delivery, unless a parcel is late or never left.

    Shopify keeps the old estimate for those.
    """
    behind = (_PREPARING, _LABELLED, _DELAYED, _NOT_DELIVERED, _UNSURE)
    if order.cancelled_at or any(each.progress.startswith(behind) for each in order.parcels):
        return None
    return max(filter(None, (each.estimated_delivery_at for each in order.parcels)), default=None)


def _status(order: _Order) -> str:
    """Return the status to report. Shopify still calls a cancelled order unfulfilled."""
    payment = order.display_financial_status or ""
    if order.cancelled_at:
        return "cancelled"
    if payment and payment not in STANDING_PAYMENTS:
        return ENDED_PAYMENTS.get(payment) or _UNSURE + payment
    progress = _progress(order)
    if payment == "PENDING" and progress in (_PREPARING, _NOTHING_TO_SHIP):
        return "awaiting payment"
    return progress + PARTLY_REFUNDED if payment == "PARTIALLY_REFUNDED" else progress


def _progress(order: _Order) -> str:
    """Tell how far the order is, by its parcels. Shopify says fulfilled once it has a label."""
    stage = STAGES.get(order.display_fulfillment_status)
    if stage is None:
        return _UNSURE + order.display_fulfillment_status
    parcels = {each.progress for each in order.parcels}
    unsure = sorted(each for each in parcels if each.startswith(_UNSURE))
    if bad_news := [each for each in (*unsure, _NOT_DELIVERED, _DELAYED) if each in parcels]:
        return bad_news[0]
    if stage not in (_SHIPPED, _PARTLY_SHIPPED) or not order.fulfillments:
        return stage
    if not parcels:
        return _UNSURE + order.fulfillments[-1].status
    if stage == _SHIPPED and len(parcels) == 1:
        return parcels.pop()
    waiting = parcels & {_PREPARING, _LABELLED}
    if waiting == parcels:
        return _PREPARING
    return _PARTLY_SHIPPED if waiting else stage
