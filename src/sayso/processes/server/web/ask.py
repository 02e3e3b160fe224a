"""The assistant's pages."""

from fastapi import APIRouter, Request, Response

from sayso.assistant import answer, questions, turns
from sayso.assistant import mailbox as mailboxes
from sayso.assistant.access import Principal, connected_by
from sayso.assistant.mail_tools import read_one
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, forbidden
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Session, Submitter, Viewer

ROWS = 30

router = APIRouter(prefix="/ask")


@router.get("")
def show_start(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return _page(request, services, reviewer, "")


@router.get("/message")
def show_message(
    mailbox: str, id: str, request: Request, services: TheServices, reviewer: Viewer
) -> Response:
    if mailbox not in services.config.mailboxes or not services.policy.owns(reviewer, mailbox):
        raise forbidden("Only the owners of its mailbox may see this mail.")
    read = mailboxes.with_browser(services, mailbox, lambda browser: read_one(browser, id))
    return render(
        request, "message.html", message=read.for_its_owner(), at=read.received_at, mailbox=mailbox
    )


@router.get("/{id}")
def show_conversation(
    id: str, request: Request, services: TheServices, reviewer: Viewer
) -> Response:
    return _page(request, services, reviewer, id)


@router.post("")
def ask(
    request: Request,
    services: TheServices,
    session: Session,
    reviewer: Submitter,
    text: FormText = "",
    agent: FormText = "",
    mailbox: FormText = "",
    conversation_id: FormText = "",
) -> Response:
    question = questions.Question(text, agent or None, mailbox or None, conversation_id or None)
    try:
        turn = questions.ask(services, reviewer, question, session)
    except Refusal as refusal:
        return _page(request, services, reviewer, conversation_id, refusal, text)
    return see(f"/ask/{turn.conversation_id}#{turn.id}")


def _page(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    conversation_id: str,
    refusal: Refusal | None = None,
    typed: str = "",
) -> Response:
    config, agents = services.config, questions.assistants(services.config)
    return render(
        request,
        "ask.html",
        status=refusal.status if refusal else 200,
        turns=turns.conversation(services, reviewer, conversation_id) if conversation_id else [],
        earlier=[] if conversation_id else turns.first_turns(services, reviewer, ROWS),
        agents=agents,
        mailboxes=[name for name in config.mailboxes if services.policy.owns(reviewer, name)],
        has_connected=any(connected_by(config, Principal(each, reviewer.name)) for each in agents),
        has_a_model=config.model is not None,
        answer=answer,
        refusal=refusal,
        typed=typed,
    )
