"""A reviewer's own page: devices, absences, ignored senders and corrections."""

from datetime import date, timedelta

from fastapi import APIRouter, Request, Response

from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.gate.tokens import Token
from sayso.inbox import absences, closing, corrections
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.team import MAX_ADDRESS, examples_response
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Session, Submitter, Viewer
from sayso.review import credentials, passkeys, queue
from sayso.review.push import protocol, subscriptions
from sayso.review.queue import decided_by

router = APIRouter(prefix="/me")


@router.get("")
def show_page(request: Request, services: TheServices, session: Session) -> Response:
    return _page(request, services, session)


@router.post("/away")
def go_away(
    request: Request,
    services: TheServices,
    session: Session,
    reviewer: Submitter,
    until: FormText = "",
    deputy: FormText = "",
) -> Response:
    try:
        queue.go_away(services, reviewer, _day(until), deputy or None)
    except Refusal as refusal:
        return _page(request, services, session, refusal, until, deputy)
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
    session: Token,
    refusal: Refusal | None = None,
    until: str = "",
    deputy: str = "",
) -> Response:
    reviewer = session.actor
    theirs = credentials.managed_by(services, reviewer)
    mailboxes, team = services.policy.accounts_of(reviewer), queue.presence_of(services)
    with services.database.read() as connection:
        ignored = closing.ignored_in(connection, mailboxes)
        counts = corrections.counts(connection, mailboxes)
    return render(
        request,
        "me.html",
        status=refusal.status if refusal else 200,
        server=services.config.server,
        has_push=session.id in subscriptions.subscribed_sessions(services),
        push_key=protocol.public_key(services),
        passkeys=[each for each in theirs if each.token.kind == "passkey"],
        longest_name=passkeys.MAX_NAME,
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
