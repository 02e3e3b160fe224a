"""Assigning and snoozing a mail, and its private notes. No agent's token reaches any of them."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import AwareDatetime, Field

from sayso.inbox import notes
from sayso.inbox.notes import Note
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.mail_schemas import InboundRecord
from sayso.processes.server.api.schemas import AS_TEXT, Listed, Request, text_field
from sayso.processes.server.context import TheServices

router = APIRouter(prefix="/inbound/{id}", tags=["inbound"])


class Assignment(Request):
    assignee: str | None = Field(description="A reviewer who may decide it, or null for nobody")


class Snooze(Request):
    until: Annotated[AwareDatetime, AS_TEXT]


class NewNote(Request):
    text: str = text_field(notes.MAX_CHARACTERS)


@router.post("/assign")
def assign(id: str, body: Assignment, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Say who deals with a mail. It locks nobody out."""
    services.team.assign(id, reviewer, body.assignee)
    return InboundRecord.of(services, services.stops.get(id, reviewer))


@router.post("/snooze")
def snooze(id: str, body: Snooze, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Take a mail out of the queue until then, or until its customer writes or it turns urgent."""
    services.team.snooze(id, reviewer, body.until)
    return InboundRecord.of(services, services.stops.get(id, reviewer))


@router.post("/wake")
def wake(id: str, services: TheServices, reviewer: Reviewer) -> InboundRecord:
    """Bring a snoozed mail back now."""
    services.team.wake(id, reviewer)
    return InboundRecord.of(services, services.stops.get(id, reviewer))


@router.get("/notes")
def list_notes(id: str, services: TheServices, reviewer: Reviewer) -> Listed[Note]:
    """A mail's private notes, the oldest first."""
    return Listed(items=services.team.notes_on(id, reviewer))


@router.post("/notes", status_code=201)
def add_note(id: str, body: NewNote, services: TheServices, reviewer: Reviewer) -> Note:
    """Add a note that only reviewers see. It is never sent."""
    return services.team.add_note(id, reviewer, body.text)


@router.delete("/notes/{note_id}", status_code=204)
def delete_note(id: str, note_id: int, services: TheServices, reviewer: Reviewer) -> None:
    """Delete a note of your own."""
    services.team.delete_note(id, reviewer, note_id)
