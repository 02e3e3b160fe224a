"""The queue, and the poll that keeps pages current."""

import re
from functools import partial
from hashlib import sha256
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, Cookie, Form, Query, Request, Response
from fastapi.responses import PlainTextResponse
from pydantic import AwareDatetime, Field, ValidationError
from sqlalchemy import func, select

from sayso.gate import approval, audit, queries
from sayso.gate.actor import Actor
from sayso.gate.alerts import clear, open_alerts
from sayso.inbox import conversations, holds, spam
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.schemas import MAX_AT_ONCE
from sayso.processes.server.context import ServerContext, TheServer, TheServices
from sayso.processes.server.web.opening import is_opened_by_a_person
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import Submitter, Viewer
from sayso.review.card import may_renew
from sayso.review.health import visible_problems
from sayso.review.queue import Work, decided_by, hold_if_free, next_for, presence_of, queue_of
from sayso.review.queue_order import NOBODY, Filter, Part
from sayso.review.queue_rows import REQUEST_NAMES
from sayso.review.teamwork import item_id_of
from sayso.store.tables import alerts, audit_head, notes, turns

FIRST_ROWS = 50  # Of each part, where all are shown together.
ROWS = 100
MAX_SKIPPED = 100  # What a cookie holds.
SKIP_SECONDS = 600
FILTER_SECONDS = 7200
WAIT_SECONDS = 50  # Less than the minute after which proxies give up.

_ID = re.compile(f"{approval.ID_PATTERN}|{conversations.ID_PATTERN}")
_Skipped = Annotated[str, Cookie(alias="sayso_skipped")]
_Chosen = Annotated[str, Cookie(alias="sayso_filter")]
_Ids = Annotated[list[str], Form(default_factory=list, max_length=MAX_AT_ONCE)]

# Nearly all that a page shows comes with an entry in the audit log. These others do not.
_VERSIONS = select(
    select(audit_head.c.seq).scalar_subquery(),
    select(func.max(alerts.c.seq)).scalar_subquery(),
    select(func.count()).where(alerts.c.cleared_at.is_(None)).scalar_subquery(),
    select(func.max(notes.c.seq)).scalar_subquery(),
    select(func.max(turns.c.seq)).scalar_subquery(),
    select(func.count()).where(turns.c.state.in_(("waiting", "running"))).scalar_subquery(),
)

router = APIRouter()


class View(Filter, frozen=True):
    """A filter, and which page of which part is shown."""

    only: Part | Literal[""] = ""
    after: str = Field(default="", pattern=r"^(-?[0-9]{1,18}\.[0-9]{1,18})?$")

    def link(self, **changes: object) -> str:
        """Return the address of the queue with this view, but for these changes."""
        terms = {name: value for name, value in (self.model_dump() | changes).items() if value}
        return f"/?{urlencode(terms)}".removesuffix("?")

    def filtered(self, **changes: object) -> str:
        """Like `link`, from the top of the queue."""
        return self.link(only="", after="", **changes)


@router.get("/")
def show_queue(
    request: Request, server: TheServer, reviewer: Viewer, view: Annotated[View, Query()]
) -> Response:
    services, done = server.services, request.query_params.get("done")
    after = tuple(map(int, view.after.split("."))) if view.after else ()
    decided = decided_by(services, reviewer)
    response = render(
        request,
        "queue.html",
        queue=queue_of(services, reviewer, view, ROWS if view.only else FIRST_ROWS, after),
        view=view,
        decided=decided,
        team=sorted({name for each in decided for name in services.team.deciders_of(each)}),
        request_names=REQUEST_NAMES,
        nobody=NOBODY,
        cleared=spam.last_clearing(services, reviewer) if done == "cleared" else None,
        may_renew=partial(may_renew, services, reviewer),
        presence=presence_of(services),
        health_problems=visible_problems(services, reviewer, server.health_problems()),
    )
    if is_opened_by_a_person(request):
        with services.database.write() as transaction:
            holds.release(transaction, reviewer.name)
        terms = view.filtered().partition("?")[2]  # For Next to follow.
        seconds = FILTER_SECONDS if terms else 0
        response.set_cookie("sayso_filter", terms, seconds, path="/next", httponly=True)
    return response


@router.get("/next")
def show_next(
    request: Request,
    services: TheServices,
    reviewer: Viewer,
    done: str = "",
    skip: str = "",
    after: str = "",
    skipped: _Skipped = "",
    chosen: _Chosen = "",
) -> Response:
    """Go to the next card, stop or task, or else to the queue.

    `after` is passed over this once, so that a reply does not lead to the task that it opened. A
    cookie remembers for a while what was skipped.
    """
    view = _view_from(chosen)
    passed = [*_ID.findall(skipped), *_items_named(services, skip)][-MAX_SKIPPED:]
    just_left = _items_named(services, after)
    found = _hold_next(request, services, reviewer, [*passed, *just_left], view)
    if found:
        response = see(page_of(found), done)
    else:
        left = next_for(services, reviewer, just_left, view)
        done = "all" if left is None else "only-spam" if _is_spam(left) else "skipped"
        response = see(view.link(done=done))
    if skip or not found:
        seconds = SKIP_SECONDS if found else 0
        response.set_cookie("sayso_skipped", ".".join(passed), seconds, path="/next", httponly=True)
    return response


def _hold_next(
    request: Request, services: ServerServices, reviewer: Actor, passed: list[str], view: View
) -> Work | None:
    """Find what is next and hold it. Spam is left to the queue, where one tap clears it all."""
    while (found := next_for(services, reviewer, passed, view)) and not _is_spam(found):
        if not is_opened_by_a_person(request) or hold_if_free(services, reviewer, found):
            return found
    return None


def _is_spam(work: Work) -> bool:
    return isinstance(work, Conversation) and spam.is_spam(work)


def _items_named(services: ServerServices, text: str) -> list[str]:
    """Return the id that a parameter holds, if any. A card's stands for its conversation."""
    with services.database.read() as connection:
        return [
            item_id_of(card) if (card := queries.get(connection, named)) else named
            for named in _ID.findall(text)[:1]
        ]


def _view_from(cookie: str) -> View:
    try:
        return View.model_validate(dict(parse_qsl(cookie)))
    except ValidationError:
        return View()


@router.post("/queue/handled")
def mark_handled(
    services: TheServices, reviewer: Submitter, ticked: _Ids, view: Annotated[View, Query()]
) -> Response:
    count = services.stops.mark_all_handled(ticked, reviewer)
    return see(view.link(done="handled" if count else "none-ticked"))


@router.post("/queue/spam/clear")
def clear_spam(
    services: TheServices, reviewer: Submitter, shown: _Ids, view: Annotated[View, Query()]
) -> Response:
    spam.clear(services, shown, reviewer)
    return see(view.filtered(done="cleared"))


@router.post("/queue/spam/undo")
def bring_spam_back(
    services: TheServices, reviewer: Submitter, cleared_at: Annotated[AwareDatetime, Form()]
) -> Response:
    spam.bring_back(services, cleared_at, reviewer)
    return see("/", done="brought-back")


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
