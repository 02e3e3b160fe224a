"""A mail's address, and the one that waits for what the desk makes of it."""

from functools import partial

from fastapi import APIRouter, Request, Response

from sayso.inbox.conversations import Conversation
from sayso.processes.server.context import TheServer, TheServices
from sayso.processes.server.web.conversation import conversation_page
from sayso.processes.server.web.opening import on_opening
from sayso.processes.server.web.render import page_of, see
from sayso.processes.server.web.session import Viewer
from sayso.review.situation import is_settled, result_of

SETTLE_SECONDS = 5

router = APIRouter(prefix="/mail")


@router.get("/{id}")
def show_mail(id: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    fresh = on_opening(request, services, reviewer, services.stops.get(id, reviewer))
    return fresh or conversation_page(request, services, reviewer, id)


@router.get("/{id}/result")
async def show_result(id: str, server: TheServer, reviewer: Viewer, done: str = "") -> Response:
    """Wait a moment for the desk, so that its card is shown without a further tap."""
    look = partial(result_of, server.services, id, reviewer)
    result = await server.watch(look, is_settled, SETTLE_SECONDS)
    has_stopped = isinstance(result, Conversation) and result.is_open_stop
    return see(page_of(result), done=done or ("stopped" if has_stopped else None))
