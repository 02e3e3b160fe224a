"""A reviewer's own page: absences, ignored senders and corrections."""

from datetime import date, timedelta

from fastapi import APIRouter, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.inbound import absences, corrections, ignoring
from sayso.office import Office
from sayso.review import presence
from sayso.review.queue import decided_by
from sayso.server.api.team import MAX_ADDRESS, examples_response
from sayso.server.context import TheOffice
from sayso.server.web.render import render, see
from sayso.server.web.session import FormText, Submitter, Viewer

router = APIRouter(prefix="/me")


@router.get("")
def show_page(request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return _page(request, office, reviewer)


@router.post("/away")
def go_away(
    request: Request,
    office: TheOffice,
    reviewer: Submitter,
    until: FormText = "",
    deputy: FormText = "",
) -> Response:
    try:
        presence.go_away(office, reviewer, _day(until), deputy or None)
    except Refusal as refusal:
        return _page(request, office, reviewer, refusal, until, deputy)
    return see("/me")


@router.post("/back")
def come_back(office: TheOffice, reviewer: Submitter) -> Response:
    presence.come_back(office, reviewer)
    return see("/", done="back")


@router.post("/unignore")
def stop_ignoring(
    office: TheOffice, reviewer: Submitter, mailbox: FormText, address: FormText
) -> Response:
    check_text("address", address, MAX_ADDRESS)
    office.stops.stop_ignoring(mailbox, address, reviewer)
    return see("/me", done="unignored")


@router.get("/corrections.jsonl")
def download_corrections(office: TheOffice, reviewer: Viewer) -> Response:
    return examples_response(office, reviewer)


def _day(typed: str) -> date:
    try:
        return date.fromisoformat(typed.strip())
    except ValueError:
        fix = "Write the day on which you are back as YYYY-MM-DD."
        raise malformed("until", "invalid_value", "That is not a day.", fix) from None


def _page(
    request: Request,
    office: Office,
    reviewer: Actor,
    refusal: Refusal | None = None,
    until: str = "",
    deputy: str = "",
) -> Response:
    mailboxes, team = office.policy.accounts_of(reviewer), presence.presence_of(office)
    with office.database.read() as connection:
        ignored = ignoring.in_mailboxes(connection, mailboxes)
        counts = corrections.counts(connection, mailboxes)
    return render(
        request,
        "me.html",
        status=refusal.status if refusal else 200,
        presence=team,
        first_day=team.day_of(team.now) + timedelta(days=1),
        last_day=team.day_of(team.now + absences.LONGEST),
        ignored=ignored,
        decided=decided_by(office, reviewer),
        corrections=counts,
        refusal=refusal,
        until=until,
        deputy=deputy,
    )
