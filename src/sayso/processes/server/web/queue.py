"""The queue, and the poll that keeps pages current."""

import re
from functools import partial
from hashlib import sha256
from typing import Annotated, Literal

from fastapi import APIRouter, Cookie, Form, Query, Request, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy import func, select

from sayso.gate import approval, audit
from sayso.gate.alerts import clear, open_alerts
from sayso.inbox import conversations, tasks
from sayso.processes.server.api.schemas import MAX_AT_ONCE, Cursor
from sayso.processes.server.context import ServerContext, TheServer, TheServices
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import Submitter, Viewer
from sayso.review.card import may_renew
from sayso.review.health import visible_problems
from sayso.review.queue import decided_by, next_for, presence_of, queue_of
from sayso.review.tasks import to_do_of
from sayso.store.tables import alerts, audit_head, turns

FIRST_ROWS = 20  # Of each line, where all are shown together.
ROWS = 100
MAX_SKIPPED = 100  # What a cookie holds.
SKIP_SECONDS = 600
WAIT_SECONDS = 50  # Less than the minute after which proxies give up.

LineName = Literal[
    "",
    "urgent",
    "urgent-tasks",
    "unknown",
    "unknown-actions",
    "cards",
    "renewable",
    "leaving",
    "pressing",
    "waiting",
    "tasks",
    "later",
    "spam",
]

_ID = re.compile(f"{approval.ID_PATTERN}|{conversations.ID_PATTERN}|{tasks.ID_PATTERN}")
_Skipped = Annotated[str, Cookie(alias="sayso_skipped")]

# Nearly all that a page shows comes with an entry in the audit log. Alerts and turns do not.
_VERSIONS = select(
    select(audit_head.c.seq).scalar_subquery(),
    select(func.max(alerts.c.seq)).scalar_subquery(),
    select(func.count()).where(alerts.c.cleared_at.is_(None)).scalar_subquery(),
    select(func.max(turns.c.seq)).scalar_subquery(),
    select(func.count()).where(turns.c.state.in_(("waiting", "running"))).scalar_subquery(),
)

router = APIRouter()


@router.get("/")
def show_queue(
    request: Request, server: TheServer, reviewer: Viewer, only: LineName = "", after: Cursor = ""
) -> Response:
    services = server.services
    return render(
        request,
        "queue.html",
        queue=queue_of(services, reviewer, ROWS if only else FIRST_ROWS, int(after or 0)),
        to_do_of=to_do_of,
        may_renew=partial(may_renew, services, reviewer),
        only=only,
        after=after,
        decided=decided_by(services, reviewer),
        presence=presence_of(services),
        health_problems=visible_problems(services, reviewer, server.health_problems()),
    )


@router.get("/next")
def show_next(
    services: TheServices, reviewer: Viewer, done: str = "", skip: str = "", skipped: _Skipped = ""
) -> Response:
    """Go to the next card, stop or task. A cookie remembers for a while which were skipped."""
    passed = _ID.findall(f"{skipped} {skip}")[-MAX_SKIPPED:]
    found = next_for(services, reviewer, passed)
    if found:
        response = see(page_of(found), done)
    else:
        response = see("/", done="skipped" if passed and next_for(services, reviewer) else "all")
    if skip or not found:
        seconds = SKIP_SECONDS if found else 0
        response.set_cookie("sayso_skipped", ".".join(passed), seconds, path="/next", httponly=True)
    return response


@router.post("/queue/handled")
def mark_handled(
    services: TheServices,
    reviewer: Submitter,
    ticked: Annotated[list[str], Form(default_factory=list, max_length=MAX_AT_ONCE)],
    only: LineName = "",
    after: Cursor = "",
) -> Response:
    count = services.stops.mark_all_handled(ticked, reviewer)
    done = "handled" if count else "none-ticked"
    return see(f"/?only={only}&after={after}&done={done}")


@router.post("/queue/draft-again")
def draft_all_again(services: TheServices, reviewer: Submitter) -> Response:
    count = services.stops.draft_all_again(reviewer)
    return see("/", done="drafting" if count else "none-to-draft")


@router.post("/alerts/{seq}/clear")
def clear_alert(seq: int, services: TheServices, reviewer: Submitter) -> Response:
    with services.database.write() as transaction:
        for alert in open_alerts(transaction.connection):
            if alert.seq == seq and services.policy.is_notified_of(reviewer, alert.account):
                clear(transaction, alert)
                subject = alert.approval_id or alert.account
                audit.record(transaction, reviewer, "alert.cleared", subject, kind=alert.kind)
    return see("/")


@router.get("/live")
async def wait_for_news(
    server: TheServer, reviewer: Viewer, seen: Annotated[str, Query(max_length=64)] = ""
) -> Response:
    """Return a version of all that pages show, once it is not `seen` or the wait is over."""
    with server.open_requests.one_of(reviewer):
        version = await server.watch(
            partial(_version, server), lambda version: version != seen, WAIT_SECONDS
        )
    return PlainTextResponse(version)


def _version(server: ServerContext) -> str:
    with server.services.database.read() as connection:
        versions = tuple(connection.execute(_VERSIONS).one())
    return sha256(repr((versions, server.health_problems())).encode()).hexdigest()[:16]
