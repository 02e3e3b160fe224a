"""Reads a WooCommerce order as a `Sale`."""

import html
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator

from sayso.desk.record import Money, PostalAddress, Sale, SoldItem

TRACKING_KEY = "_wc_shipment_tracking_items"
ALL_REFUNDS = {"per_page": "100"}  # The query for an order's refunds, which come ten to a page.
# The keys of `shipping`, by the part of a `PostalAddress` that each holds. The name has two.
ADDRESS_KEYS = {
    "company": "company",
    "line1": "address_1",
    "line2": "address_2",
    "postcode": "postcode",
    "city": "city",
    "region": "state",
    "country": "country",
    "phone": "phone",
}

# Any other status, such as a plugin's "packed", may mean that work on the order has begun.
_UNTOUCHED = ("pending", "on-hold", "processing", "failed", "cancelled", "refunded")
_OFFLINE_METHODS = ("bacs", "cheque", "cod", "other", "")

_Amount = Annotated[Decimal, BeforeValidator(lambda given: given or 0)]  # PHP writes none as "".


class _Meta(BaseModel):
    key: str
    value: Any


class WithMeta(BaseModel):
    meta_data: list[_Meta]

    def meta(self, key: str) -> Any:
        return next((each.value for each in self.meta_data if each.key == key), None)


class _Tax(BaseModel):
    id: int  # Of the rate.
    total: _Amount


class Line(WithMeta):
    id: int = 0
    name: str = ""
    quantity: Decimal = Decimal(1)  # Plugins sell by weight. Below zero in a refund.
    total: _Amount = Decimal()  # After discounts, and without tax.
    total_tax: _Amount = Decimal()
    taxes: list[_Tax] = []
    meta_data: list[_Meta] = []


class Refund(BaseModel):
    id: int = 0
    amount: Decimal
    date_created: datetime  # In the site's time zone.
    reason: str = ""
    refunded_payment: bool = False  # Whether the gateway has paid it.
    line_items: list[Line] = []


class _RefundTotal(BaseModel):
    total: Decimal  # Below zero, or 0.00 if it only restocks.


class SoldOrder(WithMeta):
    id: int
    status: str
    total: Decimal  # Also after a refund.
    refunds: list[_RefundTotal]
    currency: str = ""
    date_paid: str | None = None
    payment_method: str | None = None
    shipping: dict[str, Any] = {}
    line_items: list[Line] = []
    shipments: Any = None  # Of the plugins Germanized and Shiptastic.

    @property
    def fulfilment_status(self) -> str:
        return str(self.meta("_fulfillment_status") or "no_fulfillments")

    @property
    def refunded(self) -> Decimal:
        return sum((abs(each.total) for each in self.refunds), Decimal())

    @property
    def names(self) -> tuple[str, str]:
        """The first and the last name of whom it is sent to."""
        return self._of_address("first_name"), self._of_address("last_name")

    def sale(self, refunds: Sequence[Refund]) -> Sale:
        """Read it as a sale. Only its `refunds` tell which items have been paid back."""
        # A card that is only authorised has no day of payment.
        refundable = max(self.total - self.refunded, Decimal()) if self.date_paid else Decimal()
        items = (self._item(x, refunds) for x in self.line_items if not x.quantity % 1)
        return Sale(
            key=str(self.id),
            refundable=Money(refundable, self.currency),
            items=tuple(filter(None, items)),
            address=self._address(),
            is_being_fulfilled=self._is_being_fulfilled(),
            is_paid_offline=bool(self.date_paid) and self.payment_method in _OFFLINE_METHODS,
        )

    def _is_being_fulfilled(self) -> bool:
        shipments = (x for x in objects_in(self.shipments) if x.get("type") != "return")
        return (
            self.status not in _UNTOUCHED
            or self.fulfilment_status not in ("no_fulfillments", "unfulfilled")
            or bool(objects_in(self.meta(TRACKING_KEY)))
            or any(each.get("status") not in ("draft", "processing") for each in shipments)
        )

    def _item(self, line: Line, refunds: Sequence[Refund]) -> SoldItem | None:
        taken_back = [
            each
            for refund in refunds
            for each in refund.line_items
            if refund.amount and str(each.meta("_refunded_item_id")) == str(line.id)
        ]
        quantity = int(line.quantity - sum(abs(each.quantity) for each in taken_back))
        amount = line.total + line.total_tax - sum(abs(x.total + x.total_tax) for x in taken_back)
        if quantity <= 0:
            return None
        paid = Money(max(amount, Decimal()), self.currency).rounded()
        return SoldItem(str(line.id), html.unescape(line.name), quantity, paid)

    def _address(self) -> PostalAddress | None:
        parts = {part: self._of_address(key) for part, key in ADDRESS_KEYS.items()}
        # An order with nothing to ship may still have a country.
        return PostalAddress(" ".join(self.names).strip(), **parts) if parts["line1"] else None

    def _of_address(self, key: str) -> str:
        return str(self.shipping.get(key) or "")


def objects_in(value: Any) -> list[dict[str, Any]]:
    """Read a PHP list, which is written as an object once an item has been taken out of it."""
    entries = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return [each for each in entries if isinstance(each, dict)]
