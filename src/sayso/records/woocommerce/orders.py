"""What Sayso reads of a WooCommerce order and of what plugins add to it."""

import html
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import partial
from typing import Any

from pydantic import BaseModel

from sayso.desk.record import Details, Item, Money
from sayso.desk.statuses import PARTLY_REFUNDED
from sayso.net.woocommerce.sale import TRACKING_KEY, Refund, SoldOrder, WithMeta, objects_in
from sayso.records.rows.cells import Unreadable, is_link, text_of
from sayso.records.rows.details import address_of, details_of
from sayso.records.rows.items import split_by_shipping
from sayso.records.rows.parcels import carrier_name, read_parcels

_STATUSES = {"pending": "awaiting payment", "failed": "payment failed"}
# With WooCommerce's own fulfilments, an order stays `processing` when it has been shipped.
_FULFILMENT = {
    **dict.fromkeys(("no_fulfillments", "unfulfilled", "preparing"), "being prepared"),
    "partially_fulfilled": "partly shipped",
    "fulfilled": "shipped",
    "ready_for_pickup": "ready for pickup",
    "picked_up": "picked up",
}
_INVOICE_KEYS = ("invoice_url", "invoice_link", "invoice_pdf_url")  # After any prefix.
_ADDRESS = ("address_1", "address_2", "postcode", "city", "state", "country")


class _Billing(BaseModel):
    first_name: str
    last_name: str


class Order(SoldOrder):
    billing: _Billing
    date_created: str | None = None
    date_created_gmt: str | None = None
    transaction_id: str | None = None

    @property
    def utc_offset(self) -> timedelta:
        """The site's, when the order was made. The API names no time zone."""
        try:
            local, utc = (str(each) for each in (self.date_created, self.date_created_gmt))
            return datetime.fromisoformat(local) - datetime.fromisoformat(utc)
        except ValueError:  # An imported order may have no real date.
            return timedelta()


class Fulfilment(WithMeta):
    is_fulfilled: bool
    date_deleted: str | None = None


@dataclass(frozen=True)
class _Parcel:
    """A parcel as it is stored. A plugin may have put anything there."""

    carrier: Any
    number: Any
    url: Any
    shipped: Any = None
    expected: Any = None
    contents: Any = None
    ahead_by: timedelta = timedelta()  # What to add to its times, to get the site's.


def derived_fields(
    order: Order, fulfilments: Sequence[Fulfilment] = (), refunds: Sequence[Refund] = ()
) -> dict[str, Any]:
    """Work out the fields that Sayso adds to an order. `details` is the record's `Details`."""
    parcels = [*_parcels_of_plugins(order), *_own_parcels(order, fulfilments)]
    return {
        "status_text": _status(order),
        "customer_name": f"{order.billing.first_name} {order.billing.last_name}",
        "tracking_number": [each.number for each in parcels],
        "tracking_url": [each.url for each in parcels],
        "carrier": [each.carrier for each in parcels],
        "details": _details(order, parcels or _shipments(order), refunds),
    }


def _details(order: Order, parcels: list[_Parcel], refunds: Sequence[Refund]) -> Details:
    known = Details(
        refunded_on=max((x.date_created.date() for x in refunds if x.amount), default=None),
        total=Money(order.total, order.currency) if order.total else None,
        refunded=Money(order.refunded, order.currency) if order.refunded else None,
    )
    return details_of(
        known,
        shipped_on=lambda: _last_day([(each.shipped, each.ahead_by) for each in parcels]),
        estimated_on=lambda: _last_day([(each.expected, each.ahead_by) for each in parcels]),
        parcels=lambda: read_parcels((each.carrier, each.number, each.url) for each in parcels),
        items=partial(_items, order, parcels),
        address=partial(_address, order),
        invoice=partial(_invoice, order),
    )


def _parcels_of_plugins(order: Order) -> list[_Parcel]:
    lists = (each.value for each in order.meta_data if each.key == TRACKING_KEY)
    return [
        _Parcel(
            item.get("custom_tracking_provider") or _carrier(item.get("tracking_provider")),
            item.get("tracking_number"),
            item.get("custom_tracking_link"),
            shipped=item.get("date_shipped"),
            contents=item.get("products_list"),
        )
        for each in lists
        for item in objects_in(each)
    ]


def _own_parcels(order: Order, fulfilments: Sequence[Fulfilment]) -> list[_Parcel]:
    return [
        _Parcel(
            each.meta("_provider_name") or _carrier(each.meta("_shipment_provider")),
            each.meta("_tracking_number"),
            each.meta("_tracking_url"),
            shipped=each.meta("_date_fulfilled"),
            contents=each.meta("_items"),
            ahead_by=order.utc_offset,
        )
        for each in fulfilments
        if each.is_fulfilled and not each.date_deleted
    ]


def _shipments(order: Order) -> list[_Parcel]:
    return [
        _Parcel(
            each.get("shipping_provider"),
            each.get("tracking_id"),
            each.get("tracking_url"),
            shipped=each.get("date_sent"),
            expected=each.get("est_delivery_date"),
        )
        for each in objects_in(order.shipments)
        if each.get("type") != "return" and each.get("status") in ("shipped", "delivered")
    ]


def _carrier(stored: Any) -> Any:
    return carrier_name(stored) if isinstance(stored, str) else stored


def _last_day(times: list[tuple[Any, timedelta]]) -> date | None:
    """Read times as plugins store them, in ISO 8601 or in seconds since 1970."""

    def moment(text: str) -> datetime:
        is_count = re.fullmatch(r"\d{9,10}", text)
        return datetime.fromtimestamp(int(text), UTC) if is_count else datetime.fromisoformat(text)

    try:
        days = [(moment(text_of(time)) + ahead_by).date() for time, ahead_by in times if time]
    except (ValueError, OverflowError):
        raise Unreadable("is not a date") from None
    return max(days, default=None)


def _items(order: Order, parcels: list[_Parcel]) -> tuple[Item, ...]:
    if any(line.quantity % 1 for line in order.line_items):
        raise Unreadable("has a quantity that is no whole number")
    contents = [objects_in(each.contents) for each in parcels]
    shipped: Counter[str] = Counter()
    for entry in (each for entries in contents for each in entries):
        count = text_of(entry.get("qty"))
        shipped[text_of(entry.get("item_id"))] += (
            int(count) if re.fullmatch(r"\d{1,6}", count) else 0
        )
    # A refunded item stays on the order, and would seem to wait.
    is_known = bool(contents) and all(contents) and "" not in shipped and not order.refunds
    return tuple(
        item
        for line in order.line_items
        for item in split_by_shipping(
            html.unescape(line.name),
            int(line.quantity),
            shipped[str(line.id)] if is_known and _is_partly_shipped(order) else None,
        )
    )


def _is_partly_shipped(order: Order) -> bool:
    """Tell whether the shop says so. Otherwise an item that is in no parcel may be a download."""
    return order.fulfilment_status == "partially_fulfilled" or order.status == "partial-shipped"


def _address(order: Order) -> str:
    # An order with nothing to ship may still have a country.
    return address_of(map(order.shipping.get, _ADDRESS)) if order.shipping.get("address_1") else ""


def _invoice(order: Order) -> str:
    named = (each for each in order.meta_data if each.key.endswith(_INVOICE_KEYS))
    stored = (text_of(each.value) for each in named if "proforma" not in each.key)
    link = next(filter(None, stored), "")
    if link and not is_link(link):
        raise Unreadable("is no http or https link")
    return link


def _status(order: Order) -> str:
    """Return the status with any refund, which WooCommerce's own status need not show."""
    refunded = order.refunded
    if not refunded or order.status in ("refunded", "cancelled"):
        return _progress(order)
    return "refunded" if refunded >= order.total else _progress(order) + PARTLY_REFUNDED


def _progress(order: Order) -> str:
    if order.status == "processing":
        fulfilment = order.fulfilment_status
        return _FULFILMENT.get(fulfilment) or f"fulfilment {fulfilment}"
    # A card that is only authorised has a transaction, and cash is not due before delivery.
    is_due = not (order.date_paid or order.transaction_id or order.payment_method == "cod")
    if order.status == "on-hold" and is_due and order.total:
        return "awaiting payment"
    return _STATUSES.get(order.status) or order.status.replace("-", " ")
