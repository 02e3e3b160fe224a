"""A mail's page: its stop notice and its timeline."""

from functools import partial

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbound import ignoring
from sayso.inbound.items import Item
from sayso.office import Office
from sayso.review.notice import notice_of
from sayso.review.offers import is_settled, offers_for, result_of
from sayso.review.presence import presence_of
from sayso.review.timeline import story_of
from sayso.server.context import TheOffice, TheServer
from sayso.server.web.render import page_of, render, see
from sayso.server.web.session import Viewer

SETTLE_SECONDS = 5

router = APIRouter(prefix="/mail")


@router.get("/{id}")
def show_mail(id: str, request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return mail_page(request, office, id, reviewer)


@router.get("/{id}/result")
async def show_result(id: str, server: TheServer, reviewer: Viewer) -> Response:
    """Waits a moment for the desk, so that its card takes no further tap."""
    look = partial(result_of, server.office, id, reviewer)
    result = await server.watch(look, is_settled, SETTLE_SECONDS)
    has_stopped = isinstance(result, Item) and result.is_open_stop
    return see(page_of(result), done="stopped" if has_stopped else None)


def mail_page(
    request: Request,
    office: Office,
    item_id: str,
    reviewer: Actor,
    refusal: Refusal | None = None,
    typed: str = "",
) -> Response:
    item = office.stops.get(item_id, reviewer)
    author = office.stops.author_of(item)
    with office.database.read() as connection:
        is_ignored = ignoring.is_ignored(connection, item.mailbox, author)
    return render(
        request,
        "mail.html",
        status=refusal.status if refusal else 200,
        notice=notice_of(office, item),
        story=story_of(office, item),
        offers=offers_for(office, item, reviewer),
        may_decide=office.stops.may_act(item, reviewer),
        author=author,
        is_ignored=is_ignored,
        presence=presence_of(office),
        refusal=refusal,
        typed=typed,
    )
