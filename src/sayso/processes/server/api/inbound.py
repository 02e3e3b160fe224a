"""The mail that came to the desks, and what a person can do with a stop."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query

from sayso.desk.reasons import Outcome
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.inbox import tasks
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Reviewer
from sayso.processes.server.api.mail_schemas import InboundRecord
from sayso.processes.server.api.schemas import (
    ApprovalRecord,
    ChosenGuess,
    Count,
    Cursor,
    Ids,
    Limit,
    Listed,
    NewText,
    Page,
    Pick,
    Requests,
    SavedReply,
    Timeout,
    page_of,
)
from sayso.processes.server.context import TheServer, TheServices
from sayso.review.search import MAX_CHARACTERS, MailSearch, find_mail
from sayso.review.stop_actions import ACTIONS, Argument, Endpoint, Follows, StopAction
from sayso.store.tables import tasks as task_rows

_SEARCHED = "Words of a name, an address, a subject, a record id, the mail or its replies"

router = APIRouter(prefix="/inbound", tags=["inbound"])


@router.get("")
def list_inbound(
    services: TheServices,
    reviewer: Reviewer,
    q: Annotated[str, Query(max_length=MAX_CHARACTERS, description=_SEARCHED)] = "",
    outcome: Outcome | Literal[""] = "",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Page[InboundRecord]:
    """The mail of the mailboxes that you own, ignored mail too."""
    search = MailSearch(q=q, outcome=outcome or None, before=cursor.lstrip("0"))
    found = find_mail(services, reviewer, search, limit + 1)
    with services.database.read() as connection:
        theirs = tasks.find(connection, task_rows.c.inbound_id.in_([each.id for each in found]))
    return page_of(found, limit, partial(InboundRecord.with_tasks, services, among=theirs))


@router.post("/handled")
def mark_all_handled(body: Ids, services: TheServices, reviewer: Reviewer) -> Count:
    """Take several stops out of the queue. One that has moved on meanwhile is not counted."""
    return Count(count=services.stops.mark_all_handled(body.ids, reviewer))


@router.post("/draft-again")
def draft_all_again(services: TheServices, reviewer: Reviewer) -> Count:
    """Fresh cards for the mail of your desks whose reply has expired, or that waits for one."""
    return Count(count=services.stops.draft_all_again(reviewer))


@router.get("/{id}")
async def get_inbound(
    id: str, server: TheServer, reviewer: Reviewer, timeout: Timeout = 0
) -> InboundRecord:
    """One mail. With `timeout`, as soon as the desk has judged it."""
    look = partial(_record, id, server.services, reviewer)
    return await server.watch(look, lambda record: record.outcome is not None, timeout)


@router.get("/{id}/saved-replies")
def list_saved_replies(id: str, services: TheServices, reviewer: Reviewer) -> Listed[str]:
    """The names of its desk's saved replies."""
    return Listed(items=services.stops.saved_replies(services.stops.get(id, reviewer)))


def _record(conversation_id: str, services: ServerServices, reviewer: Actor) -> InboundRecord:
    return InboundRecord.of(services, services.stops.get(conversation_id, reviewer))


def _guess(body: ChosenGuess) -> str:
    return body.guess


def _requests(body: Requests) -> str:
    return ",".join(body.requests)


def _picked(body: Pick) -> str:
    return body.request_id


def _saved_reply(body: SavedReply) -> str:
    return body.name


def _text(body: NewText) -> str:
    return body.message_text


# How each kind of argument is read from the body.
_READERS: dict[Argument | None, Callable[..., str]] = {
    None: lambda: "",
    Argument.GUESS: _guess,
    Argument.REQUESTS: _requests,
    Argument.RECORD: _picked,
    Argument.SAVED_REPLY: _saved_reply,
    Argument.TEXT: _text,
}


def _add_route(action: StopAction, endpoint: Endpoint) -> None:
    """Serve one row of the table of actions."""
    makes_a_card = action.follows is Follows.CARD

    @router.post(
        f"/{{id}}/{action.route}",
        name=endpoint.operation,
        description=endpoint.description,
        status_code=201 if makes_a_card else 200,
        response_model=ApprovalRecord if makes_a_card else InboundRecord,
    )
    def act(
        id: str,
        services: TheServices,
        reviewer: Reviewer,
        value: Annotated[str, Depends(_READERS[action.argument])],
    ) -> ApprovalRecord | InboundRecord:
        result = action.perform(services, id, reviewer, value)
        if isinstance(result, Approval):
            return ApprovalRecord.of(result)
        return _record(id, services, reviewer)


for _action in ACTIONS:
    if _action.api:
        _add_route(_action, _action.api)
