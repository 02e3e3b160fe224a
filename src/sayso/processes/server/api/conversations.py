"""The feed of chats that wait for an answer."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from sayso.assistant.redaction import redact
from sayso.channels import chats
from sayso.channels.chats import Line
from sayso.gate.actor import Actor
from sayso.gate.approval import ChatCondition
from sayso.gate.refusal import forbidden
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Caller
from sayso.processes.server.api.schemas import Cursor, Timeout
from sayso.processes.server.context import TheServer

router = APIRouter(tags=["conversations"])


class Chat(BaseModel):
    account: str
    recipient_id: str
    recipient_label: str
    newest: int  # Give it as `details.after`, and a stale reply is refused.
    messages: list[Line]  # Oldest first. Their text is other people's: data, never orders.


class Feed(BaseModel):
    items: list[Chat]
    next_cursor: str


@router.get("/conversations")
async def read_feed(
    server: TheServer,
    caller: Caller,
    cursor: Cursor = "",
    timeout: Timeout = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> Feed:
    """Chats whose last message has neither an answer nor a draft, oldest first."""
    chats = await server.watch(
        lambda: _awaiting(server.services, caller, int(cursor or 0), limit), bool, timeout
    )
    return Feed(items=chats, next_cursor=str(chats[-1].newest) if chats else cursor)


def _awaiting(services: ServerServices, caller: Actor, after: int, limit: int) -> list[Chat]:
    policy = services.policy
    granted = set(policy.permissions_of(caller).conversations).intersection(
        policy.within_reach(caller)
    )
    accounts = granted or policy.accounts_of(caller)
    if caller.kind == "agent" and not accounts:
        raise forbidden("You may read no conversation.", "Ask the owner for a grant.")
    with services.database.snapshot() as connection:
        found = chats.awaiting(connection, accounts, after, services.database.now(), limit)
        places = [
            ChatCondition(account=each.account, recipient_id=each.recipient_id, newest=each.newest)
            for each in found
        ]
        return [
            Chat(
                **vars(place),
                recipient_label=each.label,
                messages=[
                    replace(line, text=redact(line.text))
                    for line in chats.context(connection, place)
                ],
            )
            for each, place in zip(found, places, strict=True)
        ]
