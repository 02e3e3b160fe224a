"""All mail and all drafts, with search and filters."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from sayso.desk.reasons import Outcome, Reason
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbound.items import Item
from sayso.review.search import (
    MAX_CHARACTERS,
    DraftSearch,
    MailSearch,
    Search,
    desks_of,
    find_drafts,
    find_mail,
)
from sayso.server.context import TheOffice
from sayso.server.web.render import render
from sayso.server.web.session import Viewer

ROWS = 50

router = APIRouter()


@router.get("/mail")
def list_mail(
    request: Request, office: TheOffice, reviewer: Viewer, search: Annotated[MailSearch, Query()]
) -> Response:
    found = find_mail(office, reviewer, search, ROWS + 1)
    choices = {"outcome": [*Outcome], "reason": sorted(Reason), "desk": desks_of(office, reviewer)}
    return _page(request, "mails.html", search, found, choices)


@router.get("/cards")
def list_drafts(
    request: Request, office: TheOffice, reviewer: Viewer, search: Annotated[DraftSearch, Query()]
) -> Response:
    found = find_drafts(office, reviewer, search, ROWS + 1)
    choices = {"status": [*Status], "desk": desks_of(office, reviewer)}
    return _page(request, "cards.html", search, found, choices)


def _page(
    request: Request,
    template: str,
    search: Search,
    found: Sequence[Item | Approval],
    choices: object,
) -> Response:
    rows = found[:ROWS]
    older = urlencode(search.terms | {"before": rows[-1].seq}) if len(found) > ROWS else None
    return render(
        request,
        template,
        search=search,
        found=rows,
        older=older,
        choices=choices,
        longest=MAX_CHARACTERS,
    )
