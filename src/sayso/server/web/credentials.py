"""The credentials screen, and the pages on which a person finishes what their agent started."""

from typing import Any

from fastapi import APIRouter, Request, Response

from sayso.errors import SaysoError
from sayso.gate.refusal import Refusal
from sayso.gate.tokens import id_of
from sayso.office import Office
from sayso.operations import enrolment, handoffs
from sayso.operations.connection import LONGEST_ADDRESS, Connection
from sayso.operations.handoffs import Handoff
from sayso.review import credentials
from sayso.review.chat.people import CODE_LIFETIME
from sayso.server.context import TheOffice
from sayso.server.web.render import render, see
from sayso.server.web.session import FormText, Session, Submitter, Viewer

router = APIRouter()


@router.get("/credentials")
def show_credentials(request: Request, office: TheOffice, session: Session) -> Response:
    reviewer = session.actor
    listed = credentials.managed_by(office, reviewer)[::-1]
    return render(
        request,
        "credentials.html",
        handoffs=handoffs.open_for(office, reviewer),
        tokens=[
            (each, credentials.why_not_rotate(office, each.token))
            for each in listed
            if each.token.kind != "session"
        ],
        sessions=[each for each in listed if each.token.kind == "session"],
        this_session=session.id,
    )


@router.post("/credentials/{token_id}/rotate")
def rotate(token_id: str, request: Request, office: TheOffice, reviewer: Submitter) -> Response:
    """The value is in this response alone: a redirect would have to store it."""
    old = credentials.managed(office, reviewer, token_id)
    value = credentials.rotate(office, old, reviewer)
    return render(request, "credential_rotated.html", old=old, value=value, new_id=id_of(value))


@router.post("/credentials/{token_id}/revoke")
def revoke(token_id: str, office: TheOffice, reviewer: Submitter) -> Response:
    credentials.revoke(office, credentials.managed(office, reviewer, token_id).id, reviewer)
    return see("/credentials")


@router.get("/handoffs/{link}")
def show_handoff(link: str, request: Request, office: TheOffice, reviewer: Viewer) -> Response:
    return _handoff_page(request, office, handoffs.find(office, reviewer, link))


@router.post("/handoffs/{link}")
def finish_handoff(
    link: str, request: Request, office: TheOffice, reviewer: Submitter, address: FormText = ""
) -> Response:
    handoff, invitation = handoffs.find(office, reviewer, link), None
    try:
        if handoff.purpose == "connection":
            Connection(office, handoff).complete(address)
        else:
            invitation = enrolment.invitation(office, handoff)
    except SaysoError as error:
        status = error.status if isinstance(error, Refusal) else 400
        return _handoff_page(request, office, handoff, status, problem=str(error))
    return _handoff_page(request, office, handoff, is_done=True, invitation=invitation)


@router.post("/handoffs/{link}/decline")
def decline_handoff(link: str, office: TheOffice, reviewer: Submitter) -> Response:
    handoffs.close(office, handoffs.find(office, reviewer, link), "declined")
    return see("/credentials")


def _handoff_page(
    request: Request, office: Office, handoff: Handoff, status: int = 200, **outcome: Any
) -> Response:
    values: dict[str, Any] = {"handoff": handoff, "problem": None, "is_done": False} | outcome
    if handoff.purpose == "connection":
        values |= {"connection": Connection(office, handoff), "longest": LONGEST_ADDRESS}
    else:
        values |= {"minutes": CODE_LIFETIME.seconds // 60}
    return render(request, f"handoff_{handoff.purpose}.html", status=status, **values)
