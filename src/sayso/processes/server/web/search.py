"""The searchable lists of mail and drafts."""

from collections.abc import Sequence
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Request, Response

from sayso.desk.reasons import Outcome, Reason
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import search_index
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Viewer
from sayso.review.queue_rows import rows_of
from sayso.review.search import (
    MAX_CHARACTERS,
    DraftSearch,
    MailSearch,
    Search,
    desks_of,
    find_drafts,
    find_mail,
    snippets_of,
)

SEARCH_ROWS = 50

_OUTCOMES = {
    Outcome.DRAFT: "Got a reply",
    Outcome.MANUAL_REVIEW: "Needed a person",
    Outcome.IGNORED: "Ignored",
}

router = APIRouter()


@router.get("/mail")
def list_mail(
    request: Request,
    services: TheServices,
    reviewer: Viewer,
    search: Annotated[MailSearch, Query()],
) -> Response:
    found = find_mail(services, reviewer, search, SEARCH_ROWS + 1)
    choices = {
        "outcome": _OUTCOMES,
        "reason": {each: each.words.partition(". ")[0].rstrip(".") for each in Reason},
        "desk": {each: each for each in desks_of(services, reviewer)},
    }
    with services.database.read() as connection:
        is_indexing = bool(search.q) and not search_index.is_complete(connection)
    shown = {"snippets": snippets_of(services, search, found), "is_indexing": is_indexing}
    return _search_page(request, services, "mails.html", search, found, choices, **shown)


@router.get("/cards")
def list_drafts(
    request: Request,
    services: TheServices,
    reviewer: Viewer,
    search: Annotated[DraftSearch, Query()],
) -> Response:
    found = find_drafts(services, reviewer, search, SEARCH_ROWS + 1)
    choices = {
        "status": {each: each.replace("_", " ").capitalize() for each in Status},
        "desk": {each: each for each in desks_of(services, reviewer)},
    }
    return _search_page(request, services, "cards.html", search, found, choices)


def _search_page(
    request: Request,
    services: Services,
    template: str,
    search: Search,
    found: Sequence[Conversation | Approval],
    choices: object,
    **shown: Any,
) -> Response:
    rows = found[:SEARCH_ROWS]
    older = urlencode(search.terms | {"before": rows[-1].seq}) if len(found) > SEARCH_ROWS else None
    return render(
        request,
        template,
        search=search,
        found=rows_of(services, rows),
        older=older,
        choices=choices,
        longest=MAX_CHARACTERS,
        **shown,
    )
