"""A card's page and its buttons."""

from collections.abc import Callable, Mapping

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.status import Status
from sayso.inbox import renewals
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.approvals import Number, attachment_response
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.mail import buttons_of
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Inputs, Submitter, Viewer, starting_with
from sayso.review.card import card_of, note_opened
from sayso.review.diff import diff_of
from sayso.review.refunds import is_reviewers_refund
from sayso.review.situation import situation_of
from sayso.review.timeline import steps_of_card
from sayso.text import unix_newlines

router = APIRouter(prefix="/cards")


@router.get("/{id}")
def show_card(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return _card_page(request, services, id, reviewer)


@router.get("/{id}/attachments/{number}")
def download(id: str, number: Number, services: TheServices, reviewer: Viewer) -> Response:
    return attachment_response(services, reviewer, id, number)


@router.post("/{id}/approve")
def approve(
    id: str, request: Request, services: TheServices, reviewer: Submitter, message_hash: FormText
) -> Response:
    return _decide(
        request,
        services,
        id,
        reviewer,
        lambda: services.decisions.approve(id, reviewer, message_hash),
    )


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


@router.post("/{id}/reject")
def reject(
    id: str, request: Request, services: TheServices, reviewer: Submitter, note: FormText = ""
) -> Response:
    return _decide(
        request,
        services,
        id,
        reviewer,
        lambda: services.decisions.reject(id, reviewer, note),
        note=note,
    )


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
        return _card_page(request, services, id, reviewer, refusal, note=note)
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
    approval_id: str,
    reviewer: Actor,
    decision: Callable[[], Approval],
    typed: Mapping[str, str] | None = None,
    note: str = "",
) -> Response:
    try:
        return see(f"/cards/{decision().id}")
    except Refusal as refusal:  # The card comes back as it is now, with what they had typed.
        return _card_page(request, services, approval_id, reviewer, refusal, typed, note)


def _card_page(
    request: Request,
    services: ServerServices,
    approval_id: str,
    reviewer: Actor,
    refusal: Refusal | None = None,
    typed: Mapping[str, str] | None = None,
    note: str = "",
) -> Response:
    approval = services.decisions.get(approval_id, reviewer)
    if may_decide := services.policy.may_decide_on(reviewer, approval):
        note_opened(services, approval)
    mail = services.stops.get(approval.inbound_id, reviewer) if approval.inbound_id else None
    is_in_hand = (
        may_decide and approval.status is Status.PENDING and not is_reviewers_refund(approval)
    )
    card = card_of(services, approval)
    unchanged = {(each.name, unix_newlines(each.value)) for each in card.form}
    return render(
        request,
        "card.html",
        status=refusal.status if refusal else 200,
        card=card,
        may_decide=may_decide,
        conversation=mail,
        buttons=buttons_of(situation_of(services, mail, reviewer) if mail and is_in_hand else None),
        diff=diff_of(services, approval),
        steps=steps_of_card(services, approval),
        refusal=refusal,
        typed={
            name: value
            for name, value in (typed or {}).items()
            if (name, unix_newlines(value)) not in unchanged
        },
        note=note,
    )
