"""A card's address, and the routes that edit, renew and resolve it."""

from collections.abc import Callable, Mapping

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal, conflict
from sayso.inbox import renewals
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.approvals import Number, attachment_response
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.conversation import conversation_page
from sayso.processes.server.web.opening import on_opening
from sayso.processes.server.web.render import see
from sayso.processes.server.web.session import FormText, Inputs, Submitter, Viewer, starting_with

router = APIRouter(prefix="/cards")


@router.get("/{id}")
def show_card(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    fresh = on_opening(request, services, reviewer, services.decisions.get(id, reviewer))
    return fresh or conversation_page(request, services, reviewer, id)


@router.get("/{id}/attachments/{number}")
def download(id: str, number: Number, services: TheServices, reviewer: Viewer) -> Response:
    return attachment_response(services, reviewer, id, number)


@router.post("/{id}/edit")
def edit(
    id: str,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    message_hash: FormText,
    inputs: Inputs,
) -> Response:
    fields, text = starting_with("field.", inputs), inputs.get("message_text")
    typed = fields if text is None else fields | {"message_text": text}

    def make_new_version() -> Approval:
        change = typed if fields else text or ""
        return services.decisions.edit(id, reviewer, message_hash, change)

    return _decide(request, services, id, reviewer, make_new_version, typed)


@router.post("/{id}/renew")
def renew(id: str, request: Request, services: TheServices, reviewer: Submitter) -> Response:
    return _decide(request, services, id, reviewer, lambda: renewals.renew(services, id, reviewer))


@router.post("/{id}/second-issue")
def reject_for_a_second_issue(
    id: str, request: Request, services: TheServices, reviewer: Submitter, note: FormText = ""
) -> Response:
    """Reject a card and go to its mail, where the reply to that issue can be written."""
    try:
        card = services.decisions.get(id, reviewer)
        if card.creator_kind != "desk" or not card.inbound_id:
            raise conflict("not_the_desks", "The desk did not write this.", "Just reject it.")
        services.decisions.reject(id, reviewer, note)
        services.stops.report_second_issue(card.inbound_id, reviewer)
    except Refusal as refusal:
        return conversation_page(request, services, reviewer, id, refusal=refusal, note=note)
    return see(f"/mail/{card.inbound_id}", done="second-issue")


@router.post("/{id}/resolve")
def resolve(
    id: str, request: Request, services: TheServices, reviewer: Submitter, outcome: FormText
) -> Response:
    def take_their_word() -> Approval:
        if outcome not in ("sent", "unsent"):
            raise Refusal(400, "malformed_request", "Say whether it happened or not.")
        return services.decisions.resolve(id, reviewer, was_sent=outcome == "sent")

    return _decide(request, services, id, reviewer, take_their_word)


def _decide(
    request: Request,
    services: ServerServices,
    id: str,
    reviewer: Actor,
    decision: Callable[[], Approval],
    typed: Mapping[str, str] | None = None,
) -> Response:
    try:
        return see(f"/cards/{decision().id}")
    except Refusal as refusal:  # The card comes back as it is now, with what they had typed.
        return conversation_page(request, services, reviewer, id, refusal=refusal, typed=typed)
