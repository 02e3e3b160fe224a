"""The queue: all that waits for a person."""

import re
from typing import Annotated, Literal

from fastapi import APIRouter, Cookie, Form, Request, Response

from sayso.gate import alerts, approval, audit
from sayso.inbound import items
from sayso.review.presence import presence_of
from sayso.review.queue import decided_by, next_for, queue_of
from sayso.review.troubles import heard_by
from sayso.server.api.shapes import MAX_AT_ONCE, Cursor
from sayso.server.context import TheOffice, TheServer
from sayso.server.web.render import page_of, render, see
from sayso.server.web.session import Submitter, Viewer

FIRST_ROWS = 20  # Of each line, where all are shown together.
ROWS = 100
MAX_SKIPPED = 100  # What a cookie holds.
SKIP_SECONDS = 600

_ID = re.compile(f"{approval.ID_PATTERN}|{items.ID_PATTERN}")
_Skipped = Annotated[str, Cookie(alias="sayso_skipped")]

LineName = Literal["", "unknown", "cards", "leaving", "pressing", "waiting", "later"]

router = APIRouter()


@router.get("/")
def show_queue(
    request: Request, server: TheServer, reviewer: Viewer, only: LineName = "", after: Cursor = ""
) -> Response:
    office = server.office
    return render(
        request,
        "queue.html",
        queue=queue_of(office, reviewer, ROWS if only else FIRST_ROWS, int(after or 0)),
        only=only,
        after=after,
        decided=decided_by(office, reviewer),
        presence=presence_of(office),
        troubles=heard_by(office, reviewer, server.troubles()),
    )


@router.get("/next")
def show_next(
    office: TheOffice, reviewer: Viewer, done: str = "", skip: str = "", skipped: _Skipped = ""
) -> Response:
    """The browser remembers what was skipped, until the end of the queue or for a while."""
    passed = _ID.findall(f"{skipped} {skip}")[-MAX_SKIPPED:]
    found = next_for(office, reviewer, passed)
    if found:
        response = see(page_of(found), done)
    else:
        response = see("/", done="skipped" if passed and next_for(office, reviewer) else "all")
    if skip or not found:
        seconds = SKIP_SECONDS if found else 0
        response.set_cookie("sayso_skipped", ".".join(passed), seconds, path="/next", httponly=True)
    return response


@router.post("/queue/handled")
def mark_handled(
    office: TheOffice,
    reviewer: Submitter,
    ticked: Annotated[list[str], Form(default_factory=list, max_length=MAX_AT_ONCE)],
    only: LineName = "",
    after: Cursor = "",
) -> Response:
    count = office.stops.mark_all_handled(ticked, reviewer)
    done = "handled" if count else "none-ticked"
    return see(f"/?only={only}&after={after}&done={done}")


@router.post("/queue/draft-again")
def draft_all_again(office: TheOffice, reviewer: Submitter) -> Response:
    count = office.stops.draft_all_again(reviewer)
    return see("/", done="drafting" if count else "none-to-draft")


@router.post("/alerts/{seq}/clear")
def clear_alert(seq: int, office: TheOffice, reviewer: Submitter) -> Response:
    with office.database.write() as transaction:
        for alert in alerts.open_alerts(transaction.connection):
            if alert.seq == seq and office.policy.hears_of(reviewer, alert.account):
                alerts.clear(transaction, alert)
                subject = alert.approval_id or alert.account
                audit.record(transaction, reviewer, "alert.cleared", subject, kind=alert.kind)
    return see("/")
