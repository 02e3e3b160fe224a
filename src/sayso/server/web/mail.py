"""The list of all mail, and each mail's page: its stop notice and its log."""

from functools import partial
from typing import Literal

from fastapi import APIRouter, Request, Response

from sayso.desk.reasons import Outcome
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbound import ignoring, items
from sayso.inbound.items import Item
from sayso.office import Office
from sayso.review.card import notice_of
from sayso.review.log import log_of
from sayso.review.offers import is_settled, offers_for, result_of
from sayso.review.presence import presence_of
from sayso.server.api.shapes import Cursor
from sayso.server.context import TheOffice, TheServer
from sayso.server.web.render import page_of, render, see
from sayso.server.web.session import Viewer

ROWS = 50
SETTLE_SECONDS = 5

router = APIRouter(prefix="/mail")


@router.get("")
def list_mail(
    request: Request,
    office: TheOffice,
    reviewer: Viewer,
    outcome: Outcome | Literal[""] = "",
    before: Cursor = "",
) -> Response:
    mailboxes = office.policy.accounts_of(reviewer)
    with office.database.read() as connection:
        found = items.newest(connection, mailboxes, outcome or None, int(before or 0), ROWS + 1)
    return render(
        request, "mails.html", mails=found[:ROWS], has_more=len(found) > ROWS, outcome=outcome
    )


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
    with office.database.read() as connection:
        is_ignored = ignoring.is_ignored(connection, item.mailbox, item.customer)
    return render(
        request,
        "mail.html",
        status=refusal.status if refusal else 200,
        notice=notice_of(office, item),
        log=log_of(office, item),
        offers=offers_for(office, item, reviewer),
        may_decide=office.stops.may_act(item, reviewer),
        is_ignored=is_ignored,
        presence=presence_of(office),
        refusal=refusal,
        typed=typed,
    )
