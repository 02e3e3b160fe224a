"""A reviewer's own page: absences, ignored senders and corrections."""

from datetime import date, timedelta

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.inbox import absences, closing, corrections
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.team import MAX_ADDRESS, examples_response
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Submitter, Viewer
from sayso.review import queue
from sayso.review.queue import decided_by

router = APIRouter(prefix="/me")


@router.get("")
def show_page(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return _page(request, services, reviewer)


@router.post("/away")
def go_away(
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    until: FormText = "",
    deputy: FormText = "",
) -> Response:
    try:
        queue.go_away(services, reviewer, _day(until), deputy or None)
    except Refusal as refusal:
        return _page(request, services, reviewer, refusal, until, deputy)
    return see("/me")


@router.post("/back")
def come_back(services: TheServices, reviewer: Submitter) -> Response:
    queue.come_back(services, reviewer)
    return see("/", done="back")


@router.post("/unignore")
def stop_ignoring(
    services: TheServices, reviewer: Submitter, mailbox: FormText, address: FormText
) -> Response:
    check_text("address", address, MAX_ADDRESS)
    services.stops.stop_ignoring(mailbox, address, reviewer)
    return see("/me", done="unignored")


@router.get("/corrections.jsonl")
def download_corrections(services: TheServices, reviewer: Viewer) -> Response:
    return examples_response(services, reviewer)


def _day(typed: str) -> date:
    try:
        return date.fromisoformat(typed.strip())
    except ValueError:
        fix = "Write the day on which you are back as YYYY-MM-DD."
        raise malformed("until", "invalid_value", "That is not a day.", fix) from None


def _page(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    refusal: Refusal | None = None,
    until: str = "",
    deputy: str = "",
) -> Response:
    mailboxes, team = services.policy.accounts_of(reviewer), queue.presence_of(services)
    with services.database.read() as connection:
        ignored = closing.ignored_in(connection, mailboxes)
        counts = corrections.counts(connection, mailboxes)
    return render(
        request,
        "me.html",
        status=refusal.status if refusal else 200,
        presence=team,
        first_day=team.day_of(team.now) + timedelta(days=1),
        last_day=team.day_of(team.now + absences.LONGEST),
        ignored=ignored,
        decided=decided_by(services, reviewer),
        corrections=counts,
        refusal=refusal,
        until=until,
        deputy=deputy,
    )
