"""The page on which a reviewer starts a refund of a mail's order."""

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import FormText, Inputs, Submitter, Viewer, starting_with
from sayso.review.refunds import start_as_typed

router = APIRouter(prefix="/mail/{id}/refund")


@router.get("")
def show_refund(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return _refund_page(request, services, id, reviewer)


@router.post("")
def start_refund(
    id: str,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    inputs: Inputs,
    amount: FormText = "",
) -> Response:
    quantities = starting_with("item.", inputs)
    try:
        return see(page_of(start_as_typed(services, id, reviewer, amount, quantities)))
    except Refusal as refusal:  # The form comes back with what they had typed.
        return _refund_page(request, services, id, reviewer, refusal, amount, quantities)


def _refund_page(
    request: Request,
    services: ServerServices,
    conversation_id: str,
    reviewer: Actor,
    refusal: Refusal | None = None,
    amount: str = "",
    quantities: dict[str, str] | None = None,
) -> Response:
    order_id, sale = services.refunds.sale_of(conversation_id, reviewer)
    return render(
        request,
        "refund.html",
        status=refusal.status if refusal else 200,
        conversation=services.stops.get(conversation_id, reviewer),
        order_id=order_id,
        sale=sale,
        refusal=refusal,
        amount=amount,
        quantities=quantities or {},
    )
