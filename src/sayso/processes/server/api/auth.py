"""Dependencies that identify the caller of a route and refuse the wrong kind of caller."""

import hmac
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from sayso.assistant.access import Principal
from sayso.gate import tokens
from sayso.gate.actor import Actor, Kind
from sayso.gate.refusal import Refusal, forbidden
from sayso.gate.tokens import Token
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices, server_of

_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
_BEARER_KINDS: tuple[tokens.Kind, ...] = ("reviewer", "agent", "worker")


def caller_of(request: Request) -> str:
    """Return who sent a valid token or session. The route still decides what they may do."""
    services: ServerServices = request.app.state.server.services
    bearer = request.headers.get("authorization", "").partition(" ")[2].strip()
    session = request.cookies.get(services.tokens.cookie_name(), "")
    token = services.identify(bearer, _BEARER_KINDS) or services.identify(session, ["session"])
    if not token:
        raise _unauthenticated()
    return str(token.actor)


async def require_scraper(services: TheServices, bearer: _Credentials) -> None:
    """Require the metrics token. It opens nothing else, and no other token replaces it."""
    secret = services.config.monitoring.metrics_token
    given = bearer.credentials.encode() if bearer else b""
    if not (secret and hmac.compare_digest(given, secret.get_secret_value().encode())):
        raise _unauthenticated("Set `monitoring.metrics_token`, and send it as the bearer token.")


def _unauthenticated(
    fix: str = "Send Authorization: Bearer TOKEN. `sayso token create` makes one.",
) -> Refusal:
    return Refusal(401, "unauthenticated", "No valid token was sent.", required_action=fix)


def _token(services: TheServices, bearer: _Credentials) -> Token:
    token = bearer and services.identify(bearer.credentials, _BEARER_KINDS)
    if not token:
        raise _unauthenticated()
    return token


async def _counted_token(
    request: Request, token: Annotated[Token, Depends(_token)]
) -> AsyncIterator[Token]:
    """Yield the caller's token, and count the request among their open ones meanwhile."""
    with (await server_of(request)).open_requests.one_of(token.actor):
        yield token


Bearer = Annotated[Token, Depends(_counted_token)]


def _one_of(*kinds: Kind) -> Callable[[Token], Awaitable[Actor]]:
    """Return a dependency that accepts only these kinds of caller."""

    async def identify(token: Bearer) -> Actor:
        if token.actor.kind not in kinds:
            raise forbidden(f"This takes the token of: {', '.join(kinds)}.")
        if token.kind == "agent":
            return replace(token.actor, person=token.person, token_id=token.id)
        return token.actor

    return identify


Caller = Annotated[Actor, Depends(_one_of("reviewer", "agent"))]
Reviewer = Annotated[Actor, Depends(_one_of("reviewer"))]
Worker = Annotated[Actor, Depends(_one_of("worker"))]


async def _principal(
    token: Bearer, agent: Annotated[Actor, Depends(_one_of("agent"))]
) -> Principal:
    return Principal(agent.name, token.person, token.expires_at, token.id)


OutsideAgent = Annotated[Principal, Depends(_principal)]
