"""A mail's page: its stop notice and its timeline."""

from functools import partial

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import closing
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServer, TheServices
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import Viewer
from sayso.review.notice import notice_of
from sayso.review.queue import presence_of
from sayso.review.stop_actions import is_settled, offers_for, result_of
from sayso.review.timeline import story_of

SETTLE_SECONDS = 5

router = APIRouter(prefix="/mail")


@router.get("/{id}")
def show_mail(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return mail_page(request, services, id, reviewer)


@router.get("/{id}/result")
async def show_result(id: str, server: TheServer, reviewer: Viewer) -> Response:
    """Waits a moment for the desk, so that its card takes no further tap."""
    look = partial(result_of, server.services, id, reviewer)
    result = await server.watch(look, is_settled, SETTLE_SECONDS)
    has_stopped = isinstance(result, Conversation) and result.is_open_stop
    return see(page_of(result), done="stopped" if has_stopped else None)


def mail_page(
    request: Request,
    services: ServerServices,
    conversation_id: str,
    reviewer: Actor,
    refusal: Refusal | None = None,
    typed: str = "",
) -> Response:
    conversation = services.stops.get(conversation_id, reviewer)
    author = services.stops.author_of(conversation)
    with services.database.read() as connection:
        is_ignored = closing.is_ignored(connection, conversation.mailbox, author)
    return render(
        request,
        "mail.html",
        status=refusal.status if refusal else 200,
        notice=notice_of(services, conversation),
        story=story_of(services, conversation),
        offers=offers_for(services, conversation, reviewer),
        may_decide=services.stops.may_act(conversation, reviewer),
        author=author,
        is_ignored=is_ignored,
        presence=presence_of(services),
        refusal=refusal,
        typed=typed,
    )
