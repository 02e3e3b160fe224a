"""What Sayso asks of a Shopify order, and how that reads to a customer."""

from datetime import UTC, date, datetime, tzinfo
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sayso.records.rows.payment import with_payment

FIELDS = (
    *("number", "status", "email", "name", "created", "total", "payment"),
    *("tracking_number", "tracking_url", "carrier", "estimated_delivery"),
)

QUERY = """
query Orders($search: String, $after: String) {
  shop { ianaTimezone }
  orders(first: 50, query: $search, after: $after, sortKey: CREATED_AT, reverse: true) {
    pageInfo { hasNextPage endCursor }
    nodes {
      id name email createdAt cancelledAt displayFinancialStatus displayFulfillmentStatus
      billingAddress { name }
      currentTotalPriceSet { presentmentMoney { amount currencyCode } }
      fulfillments { status displayStatus estimatedDeliveryAt trackingInfo { company number url } }
    }
  }
}
"""

_PREPARING = "being prepared"
_PROGRESS = {
    **dict.fromkeys(("UNFULFILLED", "OPEN", "IN_PROGRESS", "PENDING_FULFILLMENT"), _PREPARING),
    "PARTIALLY_FULFILLED": "partly shipped",
    "FULFILLED": "shipped",
    "REQUEST_DECLINED": "on hold",
    "RESTOCKED": "cancelled",
}
_NOT_DELIVERED = frozenset(("FAILURE", "NOT_DELIVERED", "ATTEMPTED_DELIVERY"))
_ARRIVING = frozenset(("DELIVERED", "OUT_FOR_DELIVERY", "READY_FOR_PICKUP", "PICKED_UP"))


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
        """A cancelled fulfilment keeps its tracking number."""
        return [x for x in self.fulfillments if x.status not in ("CANCELLED", "ERROR", "FAILURE")]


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
    tracking = [each for parcel in order.parcels for each in parcel.tracking_info]
    estimates = filter(None, (parcel.estimated_delivery_at for parcel in order.parcels))
    total = order.current_total_price_set.presentment_money
    return {
        "number": order.name,
        "status": _status(order),
        "email": order.email,
        "name": order.billing_address and order.billing_address.name,
        "created": _day(order.created_at, zone),
        "total": f"{total.amount} {total.currency_code}",
        "payment": _in_words(order.display_financial_status or ""),
        "tracking_number": [each.number for each in tracking],
        "tracking_url": [each.url for each in tracking],
        "carrier": [each.company for each in tracking],
        "estimated_delivery": _day(max(estimates, default=None), zone),
    }


def _day(moment: datetime | None, zone: tzinfo) -> date | None:
    return moment.astimezone(zone).date() if moment else None


def _status(order: _Order) -> str:
    """Shopify goes on calling a cancelled order unfulfilled."""
    payment = order.display_financial_status or ""
    if order.cancelled_at:
        return "cancelled"
    progress = _progress(order)
    if (payment, progress) == ("PENDING", _PREPARING):
        return "awaiting payment"
    return with_payment(progress, payment)


def _progress(order: _Order) -> str:
    stage = order.display_fulfillment_status
    parcels = {parcel.display_status or "" for parcel in order.parcels}
    if parcels & _NOT_DELIVERED:
        return "not delivered"
    if stage == "FULFILLED" and len(parcels) == 1 and parcels <= _ARRIVING:
        return _in_words(parcels.pop())
    return _PROGRESS.get(stage) or _in_words(stage)


def _in_words(constant: str) -> str:
    return constant.lower().replace("_", " ")
