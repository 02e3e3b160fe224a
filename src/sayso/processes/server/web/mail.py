"""A mail's page: its stop notice, its tasks, its replies and its timeline."""

from functools import partial
from typing import get_args

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import can_be_acted_on
from sayso.processes.server.context import TheServer, TheServices
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import Viewer
from sayso.review.notice import notice_of
from sayso.review.queue import presence_of
from sayso.review.situation import Situation, is_settled, result_of, situation_of
from sayso.review.stop_actions import Offer, PageButton, Section, offers_of
from sayso.review.tasks import to_dos_of
from sayso.review.timeline import story_of

SETTLE_SECONDS = 5

router = APIRouter(prefix="/mail")


@router.get("/{id}")
def show_mail(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return mail_page(request, services, id, reviewer)


@router.get("/{id}/result")
async def show_result(id: str, server: TheServer, reviewer: Viewer, done: str = "") -> Response:
    """Wait a moment for the desk, so that its card is shown without a further tap."""
    look = partial(result_of, server.services, id, reviewer)
    result = await server.watch(look, is_settled, SETTLE_SECONDS)
    has_stopped = isinstance(result, Conversation) and result.is_open_stop
    return see(page_of(result), done=done or ("stopped" if has_stopped else None))


def buttons_of(situation: Situation | None) -> dict[Section, list[Offer[PageButton]]]:
    """Sort the buttons that a mail offers into their sections. With no situation, all are empty."""
    offers = offers_of(situation, PageButton) if situation else []
    return {
        section: [offer for offer in offers if offer.control.section == section]
        for section in get_args(Section)
    }


def mail_page(
    request: Request,
    services: ServerServices,
    conversation_id: str,
    reviewer: Actor,
    refusal: Refusal | None = None,
    typed: str = "",
) -> Response:
    """Render a mail's page. After a refusal it shows why, and keeps what was typed."""
    conversation = services.stops.get(conversation_id, reviewer)
    may_decide = services.stops.may_act(conversation, reviewer)
    situation = situation_of(services, conversation, reviewer)
    return render(
        request,
        "mail.html",
        status=refusal.status if refusal else 200,
        conversation=conversation,
        notice=notice_of(services, conversation),
        story=story_of(services, conversation),
        situation=situation,
        buttons=buttons_of(situation if may_decide else None),
        to_dos=to_dos_of(services, conversation),
        may_decide=may_decide,
        may_refund=may_decide and services.refunds.may_refund(conversation),
        can_act=may_decide and can_be_acted_on(conversation),
        presence=presence_of(services),
        refusal=refusal,
        typed=typed,
    )
