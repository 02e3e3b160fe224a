"""The credentials screen, and the pages on which a person finishes what their agent started."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Request, Response

from sayso.errors import SaysoError
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.gate.tokens import Token, id_of
from sayso.office import Office
from sayso.operations import enrolment, handoffs
from sayso.operations.connection import LONGEST_ADDRESS, Connection
from sayso.operations.handoffs import Handoff
from sayso.review import credentials, sign_ins
from sayso.review.chat.people import CODE_LIFETIME
from sayso.server.context import TheOffice
from sayso.server.web.render import render, see
from sayso.server.web.session import FormText, Session, Submitter, Viewer

Holder = Annotated[Literal["agent", "reviewer"], Form()]
Days = Annotated[Literal["1", "30", "365", "never"], Form()]

_ENDED = {
    "token": "The token is revoked. So is any that was made with it.",
    "session": "That browser is signed out. Any token made in it has ended.",
    "sessions": "All your other browsers are signed out. Any token made in them has ended.",
    "chat": "That chat account is no longer yours here.",
}

router = APIRouter()


@router.get("/credentials")
def show_credentials(
    request: Request, office: TheOffice, session: Session, ended: str = ""
) -> Response:
    return _credentials_page(request, office, session, ended=_ENDED.get(ended))


@router.post("/credentials")
def create(
    request: Request,
    office: TheOffice,
    session: Session,
    reviewer: Submitter,
    holder: Holder,
    lifetime: Days,
    agent: FormText = "",
) -> Response:
    lasts = None if lifetime == "never" else timedelta(days=int(lifetime))
    name = agent.strip() if holder == "agent" else None
    try:
        value = credentials.create(office, session, name, lasts)
    except Refusal as refusal:
        typed = {"holder": holder, "agent": agent, "lifetime": lifetime}
        return _credentials_page(
            request, office, session, refusal.status, refusal=refusal, typed=typed
        )
    return _new_token_page(request, office, reviewer, value)


@router.post("/credentials/{token_id}/rotate")
def rotate(
    token_id: str, request: Request, office: TheOffice, session: Session, reviewer: Submitter
) -> Response:
    old = credentials.managed(office, reviewer, token_id)
    value = credentials.rotate(office, old, reviewer, session.id)
    return _new_token_page(request, office, reviewer, value, old)


@router.post("/credentials/{token_id}/revoke")
def revoke(token_id: str, office: TheOffice, reviewer: Submitter) -> Response:
    token = credentials.managed(office, reviewer, token_id)
    credentials.revoke(office, token.id, reviewer)
    return see(f"/credentials?ended={'session' if token.kind == 'session' else 'token'}")


@router.post("/credentials/other-browsers")
def sign_others_out(office: TheOffice, session: Session, _: Submitter) -> Response:
    credentials.end_other_sessions(office, session)
    return see("/credentials?ended=sessions")


@router.post("/credentials/chats/{service}/forget")
def forget_chat_account(service: str, office: TheOffice, reviewer: Submitter) -> Response:
    sign_ins.forget_chat_account(office, reviewer, service)
    return see("/credentials?ended=chat")


@router.get("/handoffs/{link}")
def show_handoff(link: str, request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return _handoff_page(request, office, handoffs.find(office, reviewer, link))


@router.post("/handoffs/{link}")
def finish_handoff(
    link: str,
    request: Request,
    office: TheOffice,
    session: Session,
    reviewer: Submitter,
    address: FormText = "",
) -> Response:
    handoff, invitation = handoffs.find(office, reviewer, link), None
    try:
        if handoff.purpose == "connection":
            Connection(office, handoff).complete(address)
        else:
            invitation = enrolment.invitation(office, handoff, session)
    except SaysoError as error:
        status = error.status if isinstance(error, Refusal) else 400
        return _handoff_page(request, office, handoff, status, problem=str(error))
    return _handoff_page(request, office, handoff, is_done=True, invitation=invitation)


@router.post("/handoffs/{link}/decline")
def decline_handoff(link: str, office: TheOffice, reviewer: Submitter) -> Response:
    handoffs.close(office, handoffs.find(office, reviewer, link), "declined")
    return see("/credentials")


def _credentials_page(
    request: Request, office: Office, session: Token, status: int = 200, **outcome: Any
) -> Response:
    reviewer = session.actor
    listed = credentials.managed_by(office, reviewer)[::-1]
    sessions = [each for each in listed if each.token.kind == "session"]
    typed = {"holder": "agent", "agent": "", "lifetime": "30"}
    values: dict[str, Any] = {"ended": None, "refusal": None, "typed": typed} | outcome
    return render(
        request,
        "credentials.html",
        status=status,
        handoffs=handoffs.open_for(office, reviewer),
        tokens=[
            (each, credentials.why_not_rotate(office, each.token))
            for each in listed
            if each.token.kind != "session"
        ],
        sessions=sorted(sessions, key=lambda each: each.token.id != session.id),
        this_session=session.id,
        chats=sign_ins.chat_accounts_of(office, reviewer),
        grants=sign_ins.grants_of(office, reviewer),
        **values,
    )


def _new_token_page(
    request: Request, office: Office, reviewer: Actor, value: str, old: Token | None = None
) -> Response:
    """The value is in this response alone: a redirect would have to store it."""
    new = credentials.managed(office, reviewer, id_of(value))
    return render(request, "credential_new.html", value=value, new=new, old=old)


def _handoff_page(
    request: Request, office: Office, handoff: Handoff, status: int = 200, **outcome: Any
) -> Response:
    values: dict[str, Any] = {"handoff": handoff, "problem": None, "is_done": False} | outcome
    if handoff.purpose == "connection":
        values |= {"connection": Connection(office, handoff), "longest": LONGEST_ADDRESS}
    else:
        values |= {"minutes": CODE_LIFETIME.seconds // 60}
    return render(request, f"handoff_{handoff.purpose}.html", status=status, **values)
