"""The routes behind a mail's buttons: one for each row of the table of actions, and its tasks'."""

from collections.abc import Callable
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response

from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal
from sayso.inbox.tasks import State
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.conversation import conversation_page
from sayso.processes.server.web.render import page_of, see
from sayso.processes.server.web.session import FormText, Submitter
from sayso.review.stop_actions import ACTIONS, CORRECT, Argument, Follows, StopAction
from sayso.review.tasks import end_as_shown

router = APIRouter(prefix="/mail/{id}")


def _guess(guess: FormText) -> str:
    return guess


def _requests(requests: FormText) -> str:
    return requests


def _record(request_id: FormText) -> str:
    return request_id


def _saved_reply(name: FormText) -> str:
    return name


def _text(message_text: FormText = "") -> str:
    return message_text


# How each kind of argument is read from the form.
_READERS: dict[Argument | None, Callable[..., str]] = {
    None: lambda: "",
    Argument.GUESS: _guess,
    Argument.REQUESTS: _requests,
    Argument.RECORD: _record,
    Argument.SAVED_REPLY: _saved_reply,
    Argument.TEXT: _text,
}


@router.post("/tasks/{task_id}/{ending}")
def end_task(
    id: str,
    task_id: str,
    ending: Literal["done", "drop"],
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    version: FormText,
) -> Response:
    try:
        task = end_as_shown(services, task_id, reviewer, version, is_done=ending == "done")
    except Refusal as refusal:
        return conversation_page(request, services, reviewer, id, refusal=refusal)
    if task.state is State.DROPPED:
        return see(f"/mail/{task.inbound_id}", done="dropped")
    is_due_later = task.state is State.DONE
    return see(f"/mail/{task.inbound_id}/result", done="reply-first" if is_due_later else None)


def _add_route(action: StopAction) -> None:
    @router.post(f"/{action.route}")
    def press(
        id: str,
        request: Request,
        services: TheServices,
        reviewer: Submitter,
        value: Annotated[str, Depends(_READERS[action.argument])],
    ) -> Response:
        try:
            result = action.perform(services, id, reviewer, value)
        except Refusal as refusal:  # The mail comes back as it is now, with what they had typed.
            typed = {"message_text": value} if action.argument is Argument.TEXT else {}
            return conversation_page(request, services, reviewer, id, refusal=refusal, typed=typed)
        if isinstance(result, Approval):
            return see(page_of(result))
        if action.follows is Follows.DECISION:
            return see(f"/mail/{id}/result", done="corrected" if action is CORRECT else None)
        return see(action.next_page.format(id=id))


for _action in ACTIONS:
    _add_route(_action)
