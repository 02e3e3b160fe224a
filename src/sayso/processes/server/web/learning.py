"""The page that shows what the desks have learnt, and undoes it."""

from fastapi import APIRouter, Request, Response

from sayso.inbox import lessons
from sayso.processes.server.api.schemas import Cursor
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Submitter, Viewer
from sayso.review.queue import decided_by
from sayso.review.search import desks_of

ROWS = 50

router = APIRouter(prefix="/learning")


@router.get("")
def show_lessons(
    request: Request, services: TheServices, reviewer: Viewer, before: Cursor = ""
) -> Response:
    desks = {name: services.config.desks[name] for name in desks_of(services, reviewer)}
    mailboxes = [desk.mailbox for desk in desks.values()]
    with services.database.snapshot() as connection:
        found = lessons.find(connection, mailboxes, ROWS + 1, int(before or 0))
        summaries = {each: lessons.summary(connection, each) for each in mailboxes}
    return render(
        request,
        "learning.html",
        desks=desks,
        summaries=summaries,
        lessons=found[:ROWS],
        has_more=len(found) > ROWS,
        decided=decided_by(services, reviewer),
    )


@router.post("/undo")
def undo(services: TheServices, reviewer: Submitter, id: FormText) -> Response:
    services.corrections.undo(id, reviewer)
    return see("/learning", done="unlearnt")


@router.post("/undo-all")
def undo_all(services: TheServices, reviewer: Submitter) -> Response:
    services.corrections.undo_all(reviewer)
    return see("/learning", done="unlearnt")
