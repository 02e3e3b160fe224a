"""Routes for asking the assistant, and its mailbox tools for outside agents."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from anyio import to_thread
from fastapi import APIRouter, Body
from pydantic import BaseModel

from sayso.assistant import answer, mailbox, questions, turns
from sayso.assistant.access import Cause
from sayso.assistant.answer import Source, Step
from sayso.assistant.turns import State, Turn
from sayso.processes.server.api.auth import Bearer, Caller, OutsideAgent
from sayso.processes.server.api.schemas import Request, Timeout, text_field
from sayso.processes.server.context import TheServer, TheServices

router = APIRouter(tags=["assistant"])


class NewQuestion(Request):
    text: str = text_field(questions.MAX_QUESTION)
    agent: str | None = None
    mailbox: str | None = None
    conversation_id: str | None = None


class TurnRecord(BaseModel):
    id: str
    conversation_id: str
    agent: str
    asked_at: datetime
    question: str
    state: State
    answer: str | None  # Null until the state is "done".
    is_answered: bool  # False if all that it can say is why it failed.
    mailbox: str | None
    no_mailbox: Cause | None
    subject: str | None  # The exact subject that the question asks for.
    sources: list[Source]
    steps: list[Step]

    @classmethod
    def of(cls, turn: Turn) -> Self:
        findings, is_done = turn.findings, turn.state == "done"
        settled_by_code = findings.failure == answer.NO_MODEL and answer.verdict(findings)
        derived = {
            "answer": answer.as_text(findings) if is_done else None,
            "is_answered": is_done and bool(settled_by_code or not findings.failure),
            "mailbox": findings.mailbox,
            "no_mailbox": findings.obstacle and findings.obstacle.cause,
            "subject": findings.subject and findings.subject.text,
            "sources": answer.sources(findings),
            "steps": findings.steps,
        }
        return cls.model_validate(vars(turn) | derived)


class Conversation(BaseModel):
    turns: list[TurnRecord]


@router.post("/assistant/turns", status_code=201)
async def ask(
    body: NewQuestion, server: TheServer, caller: Caller, token: Bearer, timeout: Timeout = 0
) -> TurnRecord:
    """Ask a question, and wait up to `timeout` seconds for its answer."""
    question = questions.Question(**vars(body))
    turn = await to_thread.run_sync(questions.ask, server.services, caller, question, token)
    return await get_turn(turn.id, server, caller, timeout)


@router.get("/assistant/turns/{id}")
async def get_turn(id: str, server: TheServer, caller: Caller, timeout: Timeout = 0) -> TurnRecord:
    """One of your own turns, once it is done or else after `timeout` seconds."""
    turn = await server.watch(
        lambda: turns.get(server.services, caller, id), lambda each: each.state == "done", timeout
    )
    return TurnRecord.of(turn)


@router.get("/assistant/conversations/{id}")
def get_conversation(id: str, services: TheServices, caller: Caller) -> Conversation:
    """One of your own conversations, oldest turn first."""
    found = turns.conversation(services, caller, id)
    return Conversation(turns=[TurnRecord.of(turn) for turn in found])


@router.post("/mailbox/{tool}")
def use_mailbox_tool(
    tool: Literal["search_mail", "read_message", "read_thread"],
    arguments: Annotated[dict[str, Any], Body()],
    services: TheServices,
    principal: OutsideAgent,
) -> Any:
    """Read the mailbox that your token's person connected for you. With several, add `mailbox`."""
    chosen = arguments.pop("mailbox", None)
    return mailbox.for_outside_agent(services, principal, tool, chosen and str(chosen), arguments)
