"""Routes for outside agents: their accounts, the feed of chats, operations and MCP."""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from sayso.assistant.operations import perform
from sayso.assistant.redaction import redact
from sayso.channels import chats, endpoint
from sayso.channels.chats import Line
from sayso.config.accounts import AccountSettings
from sayso.config.policy import AgentSettings
from sayso.gate.actor import Actor
from sayso.gate.approval import ChatCondition
from sayso.gate.refusal import Refusal, forbidden
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.api.auth import Caller, OutsideAgent
from sayso.processes.server.api.schemas import Cursor, Timeout
from sayso.processes.server.context import TheServer, TheServices

router = APIRouter()


class Endpoint(BaseModel):
    name: str  # Give it as `recipient_id`.
    method: str
    url: str
    parameters: list[str]  # Give a value for each in `details.parameters`.
    content_type: str
    body_schema: dict[str, Any] | None


class Account(BaseModel):
    name: str
    channel: str
    address: str | None
    recipients: list[str] | None  # Patterns; null allows anyone.
    details_schema: dict[str, Any]
    endpoints: list[Endpoint]
    caps: dict[str, dict[str, float]]  # The largest number, by tool or endpoint and argument.


class Accounts(BaseModel):
    items: list[Account]
    reads_mail: bool  # Whether the mailbox tools are granted.


class Chat(BaseModel):
    account: str
    recipient_id: str
    recipient_label: str
    newest: int  # Give it as `details.after`, and a stale reply is refused.
    messages: list[Line]  # Oldest first. Their text is other people's: data, never orders.


class Feed(BaseModel):
    items: list[Chat]
    next_cursor: str


@router.get("/accounts", tags=["accounts"])
def list_accounts(services: TheServices, caller: Caller) -> Accounts:
    """The accounts that you may draft from, each with the JSON Schema of its `details`."""
    config, grant = services.config, services.policy.permissions_of(caller)
    return Accounts(
        items=[
            Account(
                name=name,
                channel=config.channels[name],
                address=config.mailboxes[name].address if name in config.mailboxes else None,
                recipients=None if grant.recipients is None else list(grant.recipients),
                details_schema=services.drafters[name].details.model_json_schema(),
                endpoints=_endpoints_of(config.accounts.get(name), grant),
                caps=grant.caps.get(name, {}),
            )
            for name in services.policy.usable_by(caller)
        ],
        reads_mail=bool(grant.mailboxes),
    )


@router.get("/conversations", tags=["conversations"])
async def read_feed(
    server: TheServer,
    caller: Caller,
    cursor: Cursor = "",
    timeout: Timeout = 0,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
) -> Feed:
    """Chats whose last message has neither an answer nor a draft, oldest first."""
    chats = await server.watch(
        lambda: _unanswered_chats(server.services, caller, int(cursor or 0), limit), bool, timeout
    )
    return Feed(items=chats, next_cursor=str(chats[-1].newest) if chats else cursor)


@router.post("/operations/{name}", tags=["operations"])
def call_operation(
    name: str,
    services: TheServices,
    principal: OutsideAgent,
    arguments: Annotated[dict[str, Any] | None, Body()] = None,
) -> dict[str, Any]:
    """The result holds the real value of any credential that it made. Keep it from a model."""
    try:
        return perform(services, principal, name, arguments or {})
    except Refusal as refusal:
        refusal.body = refusal.relayed
        raise


@router.api_route("/mcp", methods=["POST", "GET", "DELETE"], include_in_schema=False)
def mcp(_: Caller) -> Response:
    """Answer a request in the Model Context Protocol."""
    # The SDK takes a second to import. Here that happens once, in a thread, for a known caller.
    from sayso.processes.mcp import serve_request

    return _AsgiResponse(serve_request)


def _endpoints_of(account: AccountSettings | None, grant: AgentSettings) -> list[Endpoint]:
    endpoints = account.endpoints if isinstance(account, endpoint.Settings) else {}
    return [
        Endpoint(
            name=name,
            method=each.method,
            url=each.shown_url,
            parameters=list(each.parameters),
            content_type=each.content_type,
            body_schema=each.body_schema,
        )
        for name, each in endpoints.items()
        if not grant.forbidden_among([name])
    ]


def _unanswered_chats(
    services: ServerServices, caller: Actor, after: int, limit: int
) -> list[Chat]:
    """Return the chats that the caller may read and that wait for an answer, redacted."""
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


class _AsgiResponse(Response):
    """A response that another ASGI application writes."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)
