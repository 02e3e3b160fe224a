"""Routes for absences, ignored senders and corrections of the classifier."""

import json
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from sayso.gate.actor import Actor
from sayso.gate.draft import check_text
from sayso.inbox import closing, corrections
from sayso.inbox.absences import Absence
from sayso.inbox.closing import Ignored
from sayso.inbox.corrections import Correction
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.schemas import AS_TEXT, Count, Listed, Request
from sayso.processes.server.context import TheServices
from sayso.review import queue

MAX_ADDRESS = 1000

_LINES = "application/jsonl"

router = APIRouter(tags=["team"])


class NewAbsence(Request):
    until: Annotated[date, AS_TEXT] = Field(
        description="The day on which you are back, within a year, in the desk's time zone"
    )
    deputy: str | None = Field(default=None, max_length=100)


class BegunAbsence(BaseModel):
    desks_with_nobody: list[str]


class Sender(Request):
    mailbox: str = Field(max_length=100)
    address: str


@router.get("/absences")
def list_absences(services: TheServices, _: Reviewer) -> Listed[Absence]:
    """Who is away now."""
    return Listed(items=list(queue.presence_of(services).away.values()))


@router.put("/absences/mine")
def go_away(body: NewAbsence, services: TheServices, reviewer: Reviewer) -> BegunAbsence:
    """Be away from now. The deputy gets the stops that you had taken."""
    deserted = queue.go_away(services, reviewer, body.until, body.deputy)
    return BegunAbsence(desks_with_nobody=deserted)


@router.delete("/absences/mine", status_code=204)
def come_back(services: TheServices, reviewer: Reviewer) -> None:
    """Be back."""
    queue.come_back(services, reviewer)


@router.get("/ignored-senders")
def list_ignored(services: TheServices, reviewer: Reviewer) -> Listed[Ignored]:
    """Those of the mailboxes that you own, the newest first."""
    with services.database.read() as connection:
        return Listed(items=closing.ignored_in(connection, services.policy.accounts_of(reviewer)))


@router.post("/ignored-senders/undo")
def stop_ignoring(body: Sender, services: TheServices, reviewer: Reviewer) -> Count:
    """Stop ignoring a sender. It counts their mails, which the desk judges again."""
    check_text("address", body.address, MAX_ADDRESS)
    return Count(count=services.stops.stop_ignoring(body.mailbox, body.address, reviewer))


@router.get("/corrections")
def count_corrections(services: TheServices, reviewer: Reviewer) -> dict[Correction, int]:
    """How often reviewers have put the classifier right, in the mailboxes that you own."""
    with services.database.read() as connection:
        return corrections.counts(connection, services.policy.accounts_of(reviewer))


@router.get(
    "/corrections/examples", response_class=Response, responses={200: {"content": {_LINES: {}}}}
)
def export_corrections(services: TheServices, reviewer: Reviewer) -> Response:
    """The corrected mails as JSON lines, for `sayso eval`."""
    return examples_response(services, reviewer)


def examples_response(services: ServerServices, reviewer: Actor) -> Response:
    """Return the corrected mails of the reviewer's mailboxes as a download."""
    mailboxes = services.policy.accounts_of(reviewer)
    with services.database.read() as connection:
        examples = corrections.examples(connection, services.config, mailboxes)
        lines = "".join(f"{json.dumps(each)}\n" for each in examples)
    as_a_file = {"Content-Disposition": 'attachment; filename="corrections.jsonl"'}
    return Response(lines, media_type=_LINES, headers=as_a_file)
