"""Routes by which a reviewer refunds the order of a conversation."""

from decimal import Decimal
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from sayso.desk.record import Money, SoldItem
from sayso.processes.server.api.approvals import record_with_etag
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.openapi import with_etag
from sayso.processes.server.api.schemas import ApprovalRecord, Request
from sayso.processes.server.context import TheServices

router = APIRouter(prefix="/inbound/{id}/refund", tags=["inbound"])


def _whole(number: object) -> object:
    """Read 2.0 as 2, since JSON does not tell them apart."""
    return int(number) if isinstance(number, float) and number.is_integer() else number


Quantity = Annotated[int, Field(ge=0, strict=True), BeforeValidator(_whole)]


class Refundable(BaseModel):
    request_id: str
    refundable: Money | None = Field(description="Paid, and neither refunded nor on another card")
    items: list[SoldItem]


class NewRefund(Request):
    model_config = ConfigDict(json_schema_extra={"minProperties": 1})

    amount: str | None = Field(
        default=None,
        pattern=r"^[0-9]{1,12}(\.[0-9]{1,4})?$",
        description='All that is paid back, such as "12.50". By default, what the items cost',
    )
    items: dict[str, Quantity] = Field(
        default={}, description="How many of each item, by its `key`"
    )


@router.get("")
def get_refundable(id: str, services: TheServices, reviewer: Reviewer) -> Refundable:
    """What is left to refund of the mail's order, as its shop shows it now."""
    request_id, sale = services.refunds.sale_of(id, reviewer)
    return Refundable(request_id=request_id, refundable=sale.refundable, items=list(sale.items))


@router.post("", status_code=201, responses=with_etag(201))
def start_refund(
    id: str, body: NewRefund, services: TheServices, reviewer: Reviewer, response: Response
) -> ApprovalRecord:
    """Make the card of a refund. No money moves until it is approved.

    While that card is open, the same request returns it and makes no other.
    """
    amount = None if body.amount is None else Decimal(body.amount)
    card = services.refunds.start(id, reviewer, amount=amount, quantities=body.items)
    return record_with_etag(card, response)
