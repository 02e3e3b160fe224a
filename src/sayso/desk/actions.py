"""The changes that the desk can ask of an order: to cancel it, readdress it, or refund it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from sayso.desk.record import Money, PostalAddress


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _OnAnOrder(_Frozen):
    order_id: str  # The record's id, which the customer knows.
    order_key: str  # What the shop's own API calls it.


class Cancel(_OnAnOrder):
    kind: Literal["cancel"] = "cancel"
    refundable: Money | None  # Paid and not yet refunded. None if the source does not say.
    refunds: bool  # Whether all of that goes back to the customer.
    restocks: bool = True
    is_paid_offline: bool = False  # As by bank transfer, so that the shop cannot pay it back.

    @property
    def can_refund(self) -> bool:
        """Whether a shop has anything to pay back, and the means to."""
        return bool(self.refundable and self.refundable.amount > 0) and not self.is_paid_offline


class ChangeAddress(_OnAnOrder):
    kind: Literal["address_change"] = "address_change"
    old: PostalAddress
    new: PostalAddress


class RefundedItem(_Frozen):
    key: str  # That of the order's line.
    name: str
    quantity: int
    amount: Money


class Refund(_OnAnOrder):
    kind: Literal["refund"] = "refund"
    refundable: Money  # Before this refund.
    amount: Money  # All that moves, the items included.
    items: tuple[RefundedItem, ...] = ()


Action = Annotated[Cancel | ChangeAddress | Refund, Field(discriminator="kind")]
ACTION: TypeAdapter[Action] = TypeAdapter(Action)


def title_of(action: Action) -> str:
    match action:
        case Cancel():
            return f"Cancel order {action.order_id}"
        case ChangeAddress():
            return f"Change the address of order {action.order_id}"
        case Refund():
            return f"Refund {action.amount} of order {action.order_id}"


def describe(action: Action) -> tuple[tuple[str, str], ...]:
    """What changes, from what to what, and what money moves: each line with its label."""
    match action:
        case Cancel():
            new = "Cancelled, with its items back in stock" if action.restocks else "Cancelled"
            return (("From", "Not shipped"), ("To", new), ("Money", _money_of(action)))
        case ChangeAddress():
            old = on_one_line(action.old) or "(the record does not say)"
            return (("From", old), ("To", on_one_line(action.new)), ("Money", "None moves."))
        case Refund():
            return tuple(_lines_of(action))


def on_one_line(address: PostalAddress) -> str:
    town = " ".join(filter(None, (address.postcode, address.city)))
    street = (address.name, address.company, address.line1, address.line2)
    return ", ".join(filter(None, (*street, town, address.region, address.country, address.phone)))


def _money_of(action: Cancel) -> str:
    if action.refundable and not action.refundable.amount:
        return "None moves: nothing paid is left to refund."
    paid = action.refundable or "all that was paid"
    if action.refunds:
        return f"It also refunds {paid} to the original payment."
    why = ", since it was paid outside the shop" if action.is_paid_offline else ""
    return f"It refunds nothing{why}. A task stays open to refund {paid}."


def _lines_of(action: Refund) -> Iterator[tuple[str, str]]:
    for item in action.items:
        yield "For", f"{item.quantity} x {item.name}, {item.amount}"
    left = replace(action.refundable, amount=action.refundable.amount - action.amount.amount)
    yield "From", f"{action.refundable} paid and not refunded"
    yield "To", f"{left} paid and not refunded"
    yield "Money", f"It refunds {action.amount} to the original payment."
