"""The assistant's pages."""

from fastapi import APIRouter, Request, Response

from sayso.assistant import answer
from sayso.assistant.mail_tools import read_one
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, forbidden
from sayso.office import Office
from sayso.server.context import TheOffice
from sayso.server.web.render import render, see
from sayso.server.web.session import FormText, Session, Submitter, Viewer
from sayso.turns import asking, stored
from sayso.turns import mailbox as mailboxes

ROWS = 30

router = APIRouter(prefix="/ask")


@router.get("")
def show_start(request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return _page(request, office, reviewer, "")


@router.get("/message")
def show_message(
    mailbox: str, id: str, request: Request, office: TheOffice, reviewer: Viewer
) -> Response:
    if mailbox not in office.config.mailboxes or not office.policy.owns(reviewer, mailbox):
        raise forbidden("Only the owners of its mailbox may see this mail.")
    read = mailboxes.look(office, mailbox, lambda browser: read_one(browser, id))
    return render(
        request, "message.html", message=read.for_its_owner(), at=read.received_at, mailbox=mailbox
    )


@router.get("/{id}")
def show_conversation(id: str, request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return _page(request, office, reviewer, id)


@router.post("")
def ask(
    request: Request,
    office: TheOffice,
    session: Session,
    reviewer: Submitter,
    text: FormText = "",
    agent: FormText = "",
    mailbox: FormText = "",
    conversation_id: FormText = "",
) -> Response:
    question = asking.Question(text, agent or None, mailbox or None, conversation_id or None)
    try:
        turn = asking.ask(office, reviewer, question, session)
    except Refusal as refusal:
        return _page(request, office, reviewer, conversation_id, refusal, text)
    return see(f"/ask/{turn.conversation_id}#{turn.id}")


def _page(
    request: Request,
    office: Office,
    reviewer: Actor,
    conversation_id: str,
    refusal: Refusal | None = None,
    typed: str = "",
) -> Response:
    return render(
        request,
        "ask.html",
        status=refusal.status if refusal else 200,
        turns=stored.conversation(office, reviewer, conversation_id) if conversation_id else [],
        earlier=[] if conversation_id else stored.first_turns(office, reviewer, ROWS),
        agents=asking.assistants(office.config),
        mailboxes=[name for name in office.config.mailboxes if office.policy.owns(reviewer, name)],
        answer=answer,
        refusal=refusal,
        typed=typed,
    )
