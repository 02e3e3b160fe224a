"""The changes that the desk can ask of an order: to cancel it, readdress it, or refund it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from sayso.desk.record import Money, PostalAddress

ActionKind = Literal["cancel", "address_change", "refund"]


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
