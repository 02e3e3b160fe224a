"""The routes behind snoozing, assigning and private notes."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import AwareDatetime

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import page_of, render, see
from sayso.processes.server.web.session import FormText, Submitter
from sayso.review.situation import result_of

router = APIRouter(prefix="/mail/{id}")


@router.post("/snooze")
def snooze(
    id: str, services: TheServices, reviewer: Submitter, until: Annotated[AwareDatetime, Form()]
) -> Response:
    services.team.snooze(id, reviewer, until)
    return see(f"/next?after={id}&done=snoozed")


@router.post("/wake")
def wake(id: str, services: TheServices, reviewer: Submitter) -> Response:
    services.team.wake(id, reviewer)
    return _back_to(services, id, reviewer)


@router.post("/assign")
def assign(
    id: str, services: TheServices, reviewer: Submitter, assignee: FormText = ""
) -> Response:
    services.team.assign(id, reviewer, assignee or None)
    if assignee in ("", reviewer.name):
        return _back_to(services, id, reviewer)
    return see(f"/next?after={id}&done=assigned")


@router.post("/notes")
def add_note(
    id: str,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    private_note: FormText = "",
) -> Response:
    try:
        services.team.add_note(id, reviewer, private_note)
    except Refusal as refusal:  # On a page of its own, so that its words never reach a reply's box.
        return render(
            request,
            "note_refused.html",
            status=refusal.status,
            refusal=refusal,
            mail_id=id,
            typed=private_note,
        )
    return _back_to(services, id, reviewer, done="noted")


@router.post("/notes/{note_id}/delete")
def delete_note(id: str, note_id: int, services: TheServices, reviewer: Submitter) -> Response:
    services.team.delete_note(id, reviewer, note_id)
    return _back_to(services, id, reviewer)


def _back_to(
    services: ServerServices, conversation_id: str, reviewer: Actor, done: str | None = None
) -> Response:
    return see(page_of(result_of(services, conversation_id, reviewer)), done)
