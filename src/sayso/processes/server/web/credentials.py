"""The credentials screen, and the pages on which a person finishes what their agent started."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from sayso.assistant import handoffs
from sayso.assistant.handoffs import LONGEST_ADDRESS, Connection, Handoff
from sayso.errors import SaysoError
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.gate.tokens import Token, id_of
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import (
    FormText,
    Nonce,
    Session,
    Submitter,
    Viewer,
    cookie_of,
)
from sayso.review import credentials
from sayso.review.chat.people import CODE_LIFETIME
from sayso.review.push import subscriptions

Holder = Annotated[Literal["agent", "reviewer"], Form()]
Days = Annotated[Literal["1", "30", "365", "never"], Form()]

_ENDED = {
    "token": "The token is revoked. So is any that was made with it.",
    "session": "That browser is signed out. Tokens and passkeys that were made in it have ended.",
    "sessions": "All your other browsers are signed out. What was made in them has ended.",
    "chat": "That chat account is no longer yours here.",
}

router = APIRouter()


@router.get("/credentials")
def show_credentials(
    request: Request, services: TheServices, session: Session, ended: str = ""
) -> Response:
    return _credentials_page(request, services, session, ended=_ENDED.get(ended))


@router.post("/credentials")
def create(
    request: Request,
    services: TheServices,
    session: Session,
    reviewer: Submitter,
    holder: Holder,
    lifetime: Days,
    nonce: Nonce,
    agent: FormText = "",
) -> Response:
    lasts = None if lifetime == "never" else timedelta(days=int(lifetime))
    name = agent.strip() if holder == "agent" else None
    # The cookie is stored nowhere, so not even a backup with the keys gives the value away.
    value = services.tokens.derive(cookie_of(request, services), nonce, holder, agent, lifetime)
    try:
        with credentials.allowing_a_double_tap(services, value):
            credentials.create(services, session, name, lasts, value)
    except Refusal as refusal:
        typed = {"holder": holder, "agent": agent, "lifetime": lifetime}
        return _credentials_page(
            request, services, session, refusal.status, refusal=refusal, typed=typed
        )
    return _new_token_page(request, services, reviewer, value)


@router.post("/credentials/{token_id}/rotate")
def rotate(
    token_id: str, request: Request, services: TheServices, session: Session, reviewer: Submitter
) -> Response:
    value = services.tokens.derive(cookie_of(request, services), token_id)
    with credentials.allowing_a_double_tap(services, value):
        old = credentials.managed(services, reviewer, token_id)
        credentials.rotate(services, old, reviewer, session.id, value)
    return _new_token_page(request, services, reviewer, value, replaces=token_id)


@router.post("/credentials/{token_id}/revoke")
def revoke(token_id: str, services: TheServices, session: Session, _: Submitter) -> Response:
    token = credentials.revoke_in_browser(services, session, token_id)
    if token.kind == "passkey":
        return see("/me", done="passkey-removed")
    return see(f"/credentials?ended={'session' if token.kind == 'session' else 'token'}")


@router.post("/credentials/other-browsers")
def sign_others_out(services: TheServices, session: Session, _: Submitter) -> Response:
    credentials.end_other_sessions(services, session)
    return see("/credentials?ended=sessions")


@router.post("/credentials/chats/{service}/forget")
def forget_chat_account(service: str, services: TheServices, reviewer: Submitter) -> Response:
    credentials.forget_chat_account(services, reviewer, service)
    return see("/credentials?ended=chat")


@router.get("/handoffs/{link}")
def show_handoff(link: str, request: Request, services: TheServices, reviewer: Viewer) -> Response:
    return _handoff_page(request, services, handoffs.find(services, reviewer, link))


@router.post("/handoffs/{link}")
def finish_handoff(
    link: str,
    request: Request,
    services: TheServices,
    session: Session,
    reviewer: Submitter,
    address: FormText = "",
) -> Response:
    handoff, invitation = handoffs.find(services, reviewer, link), None
    try:
        if handoff.purpose == "connection":
            Connection(services, handoff).complete(address)
        else:
            invitation = handoffs.invitation(services, handoff, session)
    except SaysoError as error:
        status = error.status if isinstance(error, Refusal) else 400
        return _handoff_page(request, services, handoff, status, problem=str(error))
    return _handoff_page(request, services, handoff, is_done=True, invitation=invitation)


@router.post("/handoffs/{link}/decline")
def decline_handoff(link: str, services: TheServices, reviewer: Submitter) -> Response:
    handoffs.close(services, handoffs.find(services, reviewer, link), "declined")
    return see("/credentials")


def _credentials_page(
    request: Request, services: ServerServices, session: Token, status: int = 200, **outcome: Any
) -> Response:
    reviewer = session.actor
    listed = credentials.managed_by(services, reviewer)[::-1]
    sessions = [each for each in listed if each.token.kind == "session"]
    typed = {"holder": "agent", "agent": "", "lifetime": "30"}
    values: dict[str, Any] = {"ended": None, "refusal": None, "typed": typed} | outcome
    return render(
        request,
        "credentials.html",
        status=status,
        handoffs=handoffs.open_for(services, reviewer),
        tokens=[
            (each, credentials.why_not_rotate(services, each.token))
            for each in listed
            if each.token.kind not in ("session", "passkey")
        ],
        sessions=sorted(sessions, key=lambda each: each.token.id != session.id),
        notified=subscriptions.subscribed_sessions(services),
        this_session=session.id,
        chats=credentials.chat_accounts_of(services, reviewer),
        grants=credentials.grants_of(services, reviewer),
        **values,
    )


def _new_token_page(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    value: str,
    replaces: str | None = None,
) -> Response:
    """Show a new token's value, in this response alone: a redirect would have to store it."""
    new = credentials.managed(services, reviewer, id_of(value))
    return render(request, "credential_new.html", value=value, new=new, replaces=replaces)


def _handoff_page(
    request: Request, services: ServerServices, handoff: Handoff, status: int = 200, **outcome: Any
) -> Response:
    values: dict[str, Any] = {"handoff": handoff, "problem": None, "is_done": False} | outcome
    if handoff.purpose == "connection":
        values |= {"connection": Connection(services, handoff), "longest": LONGEST_ADDRESS}
    else:
        values |= {"minutes": CODE_LIFETIME.seconds // 60}
    return render(request, f"handoff_{handoff.purpose}.html", status=status, **values)
