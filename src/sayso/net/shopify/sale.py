"""Reads a Shopify order as a `Sale`. All amounts are in the currency that the customer paid in."""

from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sayso.desk.record import Money, PostalAddress, Sale, SoldItem

MAX_ITEMS = 50
ENDED_FULFILMENTS = ("CANCELLED", "ERROR", "FAILURE")
FAILED_TRANSACTIONS = ("FAILURE", "ERROR")

MONEY = "{ presentmentMoney { amount currencyCode } }"
ADDRESS = """shippingAddress {
  firstName lastName company address1 address2 zip city provinceCode countryCodeV2 phone
}"""
SALE = f"""
  id displayFulfillmentStatus taxesIncluded presentmentCurrencyCode
  {ADDRESS}
  fulfillments {{ status }}
  transactions {{ kind status manualPaymentGateway amountSet {MONEY} }}
  lineItems(first: {MAX_ITEMS}) {{
    nodes {{
      id name quantity refundableQuantity
      originalTotalSet {MONEY}
      discountAllocations {{ allocatedAmountSet {MONEY} }}
      taxLines {{ priceSet {MONEY} }}
    }}
  }}
"""

# Any other stage, also one that Shopify adds later, may mean that work on the order has begun.
_UNTOUCHED = ("UNFULFILLED", "OPEN", "ON_HOLD", "SCHEDULED", "REQUEST_DECLINED")
_NOTHING_TO_FULFIL = "FULFILLMENT_NOT_REQUIRED"

Node = TypeVar("Node")


class Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class Nodes(Shape, Generic[Node]):
    nodes: list[Node]


class _Money(Shape):
    amount: Decimal
    currency_code: str


class MoneyBag(Shape):
    presentment_money: _Money

    @property
    def money(self) -> Money:
        return Money(self.presentment_money.amount, self.presentment_money.currency_code)


class Address(Shape):
    first_name: str | None = None
    last_name: str | None = None
    company: str | None = None
    address1: str | None = None
    address2: str | None = None
    zip: str | None = None
    city: str | None = None
    province_code: str | None = None
    country_code_v2: str | None = None
    phone: str | None = None

    @property
    def postal(self) -> PostalAddress:
        return PostalAddress(
            name=" ".join(filter(None, (self.first_name, self.last_name))),
            company=self.company or "",
            line1=self.address1 or "",
            line2=self.address2 or "",
            postcode=self.zip or "",
            city=self.city or "",
            region=self.province_code or "",
            country=self.country_code_v2 or "",
            phone=self.phone or "",
        )


class Status(Shape):
    status: str


class _Transaction(Status):
    kind: str
    manual_payment_gateway: bool
    amount_set: MoneyBag


class _Discount(Shape):
    allocated_amount_set: MoneyBag


class _Tax(Shape):
    price_set: MoneyBag


class _Line(Shape):
    id: str
    name: str
    quantity: int
    refundable_quantity: int
    # These three are for the whole quantity, refunded or not.
    original_total_set: MoneyBag
    discount_allocations: list[_Discount]
    tax_lines: list[_Tax]


class SoldOrder(Shape):
    """The answer to the fields of `SALE`."""

    id: str
    display_fulfillment_status: str
    taxes_included: bool
    presentment_currency_code: str
    shipping_address: Address | None
    fulfillments: list[Status]
    transactions: list[_Transaction]
    line_items: Nodes[_Line]

    @property
    def sale(self) -> Sale:
        address = self.shipping_address
        return Sale(
            key=self.id,
            refundable=Money(self._refundable(), self.presentment_currency_code).rounded(),
            items=tuple(self._item(x) for x in self.line_items.nodes if x.refundable_quantity),
            address=address.postal if address and address.address1 else None,
            is_being_fulfilled=(
                self.display_fulfillment_status not in (*_UNTOUCHED, _NOTHING_TO_FULFIL)
                or any(each.status not in ENDED_FULFILMENTS for each in self.fulfillments)
            ),
            is_paid_offline=any(each.manual_payment_gateway for each in self._payments()),
        )

    def _payments(self) -> list[_Transaction]:
        """List the money that has come in. An authorisation only reserves it."""
        return [
            x for x in self.transactions if x.kind in ("SALE", "CAPTURE") and x.status == "SUCCESS"
        ]

    def _refundable(self) -> Decimal:
        # A refund that is still on its way must not be made again.
        returned = (
            each.amount_set
            for each in self.transactions
            if each.kind in ("REFUND", "CHANGE") and each.status not in FAILED_TRANSACTIONS
        )
        return max(_sum(each.amount_set for each in self._payments()) - _sum(returned), Decimal())

    def _item(self, line: _Line) -> SoldItem:
        price = line.original_total_set.money
        discount = _sum(each.allocated_amount_set for each in line.discount_allocations)
        tax = 0 if self.taxes_included else _sum(each.price_set for each in line.tax_lines)
        paid = replace(price, amount=price.amount - discount + tax)
        left = line.refundable_quantity
        return SoldItem(line.id, line.name, left, paid.share(left, line.quantity))


def _sum(amounts: Iterable[MoneyBag]) -> Decimal:
    return sum((each.money.amount for each in amounts), Decimal())
