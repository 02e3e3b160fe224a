"""Who is signed in, and whether a form came from our own page."""

import hmac
import secrets
from typing import Annotated

from fastapi import Depends, Form, Header, Request

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, forbidden
from sayso.gate.tokens import Token
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.review import sessions

FormText = Annotated[str, Form()]
HeaderText = Annotated[str, Header()]


async def _inputs(request: Request) -> dict[str, str]:
    return {name: each for name, each in (await request.form()).items() if isinstance(each, str)}


Inputs = Annotated[dict[str, str], Depends(_inputs)]  # For a form whose names vary.


def starting_with(prefix: str, inputs: dict[str, str]) -> dict[str, str]:
    """Return the inputs whose names start so, by the rest of their names."""
    return {key.removeprefix(prefix): inputs[key] for key in inputs if key.startswith(prefix)}


def require_same_site(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise forbidden("This form was sent from another site. Nothing was changed.")


def cookie_of(request: Request, services: ServerServices) -> str:
    return request.cookies.get(services.tokens.cookie_name(), "")


def _session(request: Request, services: TheServices, user_agent: HeaderText = "") -> Token:
    session = services.identify(cookie_of(request, services), ["session"])
    if session is None:
        fix = "Run “sayso login” where Sayso is installed, and open the link that it prints."
        raise Refusal(401, "unauthenticated", "You are not signed in.", required_action=fix)
    sessions.note_use(services, session, user_agent)
    request.state.reviewer = session.holder
    request.state.csrf = services.tokens.csrf_value(session)
    return session


Session = Annotated[Token, Depends(_session)]


def _viewer(session: Session) -> Actor:
    return session.actor


def _submitter(request: Request, session: Session, csrf: Annotated[str, Form()] = "") -> Actor:
    require_same_site(request)
    if not hmac.compare_digest(csrf.encode(errors="replace"), request.state.csrf.encode()):
        raise forbidden("This form is out of date. Nothing was changed.", "Load the page again.")
    return session.actor


Viewer = Annotated[Actor, Depends(_viewer)]
Submitter = Annotated[Actor, Depends(_submitter)]


def _nonce(nonce: FormText = "") -> str:
    return nonce or secrets.token_hex(16)


# A random value that a form was served with. Both taps of a double tap bring the same one.
Nonce = Annotated[str, Depends(_nonce)]
