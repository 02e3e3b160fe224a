"""What Sayso asks of a Shopify order, and how that reads to a customer."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from itertools import chain
from string import Template
from zoneinfo import ZoneInfo

from sayso.desk.record import Details, Item
from sayso.desk.statuses import PARTLY_REFUNDED
from sayso.net.shopify.sale import ENDED_FULFILMENTS, MAX_ITEMS, SALE, MoneyBag, Shape, SoldOrder
from sayso.records.rows.cells import Unreadable
from sayso.records.rows.details import address_of, details_of
from sayso.records.rows.items import split_by_shipping
from sayso.records.rows.parcels import read_parcels

FIELDS = (
    *("number", "status", "email", "name", "created", "total", "payment"),
    *("tracking_number", "tracking_url", "carrier", "estimated_delivery", "confirmation_number"),
)

_ORDERS = Template("""
query Orders($$search: String, $$after: String) {
  shop { ianaTimezone }
  orders(first: $count, query: $$search, after: $$after, sortKey: CREATED_AT, reverse: true) {
    pageInfo { hasNextPage endCursor }
    nodes {
      id name confirmationNumber email createdAt cancelledAt
      displayFinancialStatus displayFulfillmentStatus
      billingAddress { name }
      shippingAddress { formatted }
      currentTotalPriceSet { presentmentMoney { amount currencyCode } }
      totalPriceSet { presentmentMoney { amount currencyCode } }
      fulfillments {
        status displayStatus createdAt inTransitAt deliveredAt estimatedDeliveryAt
        trackingInfo { company number url }
      }
      transactions {
        kind status processedAt amountSet { presentmentMoney { amount currencyCode } }
      }
      $items
    }
  }
}
""")
_ITEMS = f"""lineItems(first: {MAX_ITEMS}) {{
  pageInfo {{ hasNextPage endCursor }}
  nodes {{ name quantity currentQuantity unfulfilledQuantity requiresShipping }}
}}"""
# A query may cost 1,000 points, one for each object that it could return. So a page has either
# many orders or their items.
ORDERS = _ORDERS.substitute(count=10, items=_ITEMS)
NEWEST = _ORDERS.substitute(count=50, items="")
ONE_SALE = f"query Sale($id: ID!) {{ order(id: $id) {{ {SALE} }} }}"

_PREPARING, _LABELLED, _SHIPPED = "being prepared", "label created", "shipped"
_DELAYED, _NOT_DELIVERED, _NOTHING_TO_SHIP = "delayed", "not delivered", "nothing to ship"
_PARTLY_SHIPPED, _READY, _PICKED_UP = "partly shipped", "ready for pickup", "picked up"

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
    "READY_FOR_PICKUP": _READY,
    "PICKED_UP": _PICKED_UP,
    "DELIVERED": "delivered",
    **dict.fromkeys(("FAILURE", "NOT_DELIVERED", "ATTEMPTED_DELIVERY"), _NOT_DELIVERED),
    **dict.fromkeys(("LABEL_VOIDED", "CANCELED"), None),  # Its goods still count as fulfilled.
}
OPEN_FULFILMENTS = ("PENDING", "OPEN")
STANDING_PAYMENTS = ("PENDING", "AUTHORIZED", "PARTIALLY_PAID", "PAID", "PARTIALLY_REFUNDED")
ENDED_PAYMENTS = {
    "REFUNDED": "refunded",
    "VOIDED": "payment cancelled",
    "EXPIRED": "payment expired",
}

_UNSURE = "Shopify code "  # No table has words for such a status, so its mail stops.


class _Tracking(Shape):
    company: str | None
    number: str | None
    url: str | None


class _Parcel(Shape):
    status: str
    display_status: str | None
    created_at: datetime | None = None
    in_transit_at: datetime | None = None
    delivered_at: datetime | None = None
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

    @property
    def has_left(self) -> bool:
        return not self.progress.startswith((_PREPARING, _LABELLED, _READY, _UNSURE))


class _Address(Shape):
    name: str | None = None
    formatted: tuple[str, ...] = ()


class _Transaction(Shape):
    kind: str
    status: str
    processed_at: datetime | None
    amount_set: MoneyBag


class _Line(Shape):
    name: str
    quantity: int
    current_quantity: int  # Without those that were refunded or removed.
    unfulfilled_quantity: int
    requires_shipping: bool


class _PageInfo(Shape):
    has_next_page: bool
    end_cursor: str | None


class _Lines(Shape):
    page_info: _PageInfo
    nodes: list[_Line]


class _Order(Shape):
    id: str
    name: str
    confirmation_number: str | None = None
    email: str | None
    created_at: datetime
    cancelled_at: datetime | None
    display_financial_status: str | None
    display_fulfillment_status: str
    billing_address: _Address | None
    current_total_price_set: MoneyBag
    fulfillments: list[_Parcel]
    shipping_address: _Address | None = None
    total_price_set: MoneyBag | None = None
    transactions: tuple[_Transaction, ...] = ()
    line_items: _Lines | None = None

    @property
    def parcels(self) -> list[_Parcel]:
        """The fulfilments that still stand. A cancelled one keeps its tracking number."""
        return [x for x in self.fulfillments if x.status not in ENDED_FULFILMENTS]


class _Orders(Shape):
    page_info: _PageInfo
    nodes: list[_Order]


class _Store(Shape):
    iana_timezone: str


class OneSale(Shape):
    order: SoldOrder | None = None


class Page(Shape):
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
        "details": _details(order, tracking, zone),
    }


def _details(order: _Order, tracking: list[_Tracking], zone: tzinfo) -> Details:
    def last(moments: Iterable[datetime | None]) -> date | None:
        return _day(max(filter(None, moments), default=None), zone)

    sent = [each for each in order.parcels if each.has_left and each.progress != _PICKED_UP]
    arrivals = [each.delivered_at for each in order.parcels]
    # Money has moved only once the refund's transaction has succeeded.
    refunds = [x for x in order.transactions if (x.kind, x.status) == ("REFUND", "SUCCESS")]
    paid_back = [each.amount_set.money for each in refunds]
    amount = sum((each.amount for each in paid_back), Decimal())
    known = Details(
        shipped_on=last(each.in_transit_at or each.created_at for each in sent),
        delivered_on=last(arrivals) if all(arrivals) else None,
        estimated_on=_day(_estimate(order), zone),
        cancelled_on=_day(order.cancelled_at, zone),
        refunded_on=last(each.processed_at for each in refunds) if amount else None,
        total=order.total_price_set.money if order.total_price_set else None,
        refunded=replace(paid_back[0], amount=amount) if amount else None,
    )
    address = order.shipping_address.formatted if order.shipping_address else ()
    return details_of(
        known,
        parcels=lambda: read_parcels((x.company, x.number, x.url) for x in tracking),
        items=lambda: _items(order),
        address=lambda: address_of(address),
    )


def _items(order: _Order) -> tuple[Item, ...]:
    if order.line_items is None:
        return ()
    if order.line_items.page_info.has_next_page:
        raise Unreadable(f"lists over {MAX_ITEMS} items")
    lines, have_left = order.line_items.nodes, {each.has_left for each in order.parcels}

    def shipped(line: _Line) -> int | None:
        """Count those that have left. Shopify calls an item fulfilled once it has a label."""
        if not line.requires_shipping or have_left == {True, False}:
            return None
        return line.current_quantity - line.unfulfilled_quantity if True in have_left else 0

    if not any(line.current_quantity for line in lines):  # All were cancelled or sent back.
        return tuple(x for line in lines for x in split_by_shipping(line.name, line.quantity, None))
    items = (split_by_shipping(x.name, x.current_quantity, shipped(x)) for x in lines)
    return tuple(chain.from_iterable(items))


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
