"""What reviewers have said about their work: absences, ignored senders and corrections."""

import json
from datetime import date

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from sayso.gate.actor import Actor
from sayso.gate.draft import check_text
from sayso.inbound import corrections, ignoring
from sayso.inbound.absences import Absence
from sayso.inbound.corrections import Correction
from sayso.inbound.ignoring import Ignored
from sayso.office import Office
from sayso.review import presence
from sayso.server.api.access import Reviewer
from sayso.server.api.shapes import Count, Listed, Request
from sayso.server.context import TheOffice

MAX_ADDRESS = 1000

router = APIRouter(tags=["team"])


class NewAbsence(Request):
    until: date = Field(description="The day on which you are back, in the desk's time zone")
    deputy: str | None = Field(default=None, max_length=100)


class BegunAbsence(BaseModel):
    desks_with_nobody: list[str]


class Sender(Request):
    mailbox: str = Field(max_length=100)
    address: str


@router.get("/absences")
def list_absences(office: TheOffice, _: Reviewer) -> Listed[Absence]:
    """Who is away now."""
    return Listed(items=list(presence.presence_of(office).away.values()))


@router.put("/absences/mine")
def go_away(body: NewAbsence, office: TheOffice, reviewer: Reviewer) -> BegunAbsence:
    """Be away from now. The deputy gets the stops that you had taken."""
    deserted = presence.go_away(office, reviewer, body.until, body.deputy)
    return BegunAbsence(desks_with_nobody=deserted)


@router.delete("/absences/mine", status_code=204)
def come_back(office: TheOffice, reviewer: Reviewer) -> None:
    """Be back."""
    presence.come_back(office, reviewer)


@router.get("/ignored-senders")
def list_ignored(office: TheOffice, reviewer: Reviewer) -> Listed[Ignored]:
    """Those of the mailboxes that you own, the newest first."""
    with office.database.read() as connection:
        return Listed(items=ignoring.in_mailboxes(connection, office.policy.accounts_of(reviewer)))


@router.post("/ignored-senders/undo")
def stop_ignoring(body: Sender, office: TheOffice, reviewer: Reviewer) -> Count:
    """Stop ignoring a sender. It counts their mails, which the desk judges again."""
    check_text("address", body.address, MAX_ADDRESS)
    return Count(count=office.stops.stop_ignoring(body.mailbox, body.address, reviewer))


@router.get("/corrections")
def count_corrections(office: TheOffice, reviewer: Reviewer) -> dict[Correction, int]:
    """How often reviewers have put the classifier right, in the mailboxes that you own."""
    with office.database.read() as connection:
        return corrections.counts(connection, office.policy.accounts_of(reviewer))


@router.get("/corrections/examples", response_class=Response)
def export_corrections(office: TheOffice, reviewer: Reviewer) -> Response:
    """The corrected mails as JSON lines, for `sayso eval`."""
    return examples_response(office, reviewer)


def examples_response(office: Office, reviewer: Actor) -> Response:
    with office.database.read() as connection:
        examples = corrections.examples(connection, office.policy.accounts_of(reviewer))
        lines = "".join(f"{json.dumps(each)}\n" for each in examples)
    as_a_file = {"Content-Disposition": 'attachment; filename="corrections.jsonl"'}
    return Response(lines, media_type="application/jsonl", headers=as_a_file)
