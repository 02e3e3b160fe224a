"""Signing in by a one-time link, who is signed in, and whether a form came from our own page."""

import hmac
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response

from sayso.gate import tokens
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal, forbidden
from sayso.gate.tokens import Token
from sayso.inbox.server_services import SIGN_IN_LIFETIME, ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see

SESSION_LIFETIME = timedelta(days=30)

FormText = Annotated[str, Form()]

router = APIRouter()


async def _inputs(request: Request) -> dict[str, str]:
    return {name: each for name, each in (await request.form()).items() if isinstance(each, str)}


Inputs = Annotated[dict[str, str], Depends(_inputs)]  # For a form whose names vary.


def starting_with(prefix: str, inputs: dict[str, str]) -> dict[str, str]:
    """Return the inputs whose names start so, by the rest of their names."""
    return {key.removeprefix(prefix): inputs[key] for key in inputs if key.startswith(prefix)}


def require_same_site(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise forbidden("This form was sent from another site. Nothing was changed.")


def _session(request: Request, services: TheServices) -> Token:
    session = services.identify(request.cookies.get(services.tokens.cookie_name(), ""), ["session"])
    if session is None:
        fix = "Run “sayso login” where Sayso is installed, and open the link that it prints."
        raise Refusal(401, "unauthenticated", "You are not signed in.", required_action=fix)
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


@router.api_route("/signin/{link}", methods=["GET", "HEAD"])
def offer_sign_in(link: str, request: Request, services: TheServices) -> Response:
    """Show a button and change nothing, since link scanners open every link that they see."""
    token = services.identify(link, ["signin"])
    if token is None:
        raise _used_up()
    return render(request, "signin.html", holder=token.holder)


@router.post("/signin/{link}")
def sign_in(link: str, request: Request, services: TheServices) -> Response:
    require_same_site(request)
    return redeem(services, link)


@router.post("/signout")
def sign_out(services: TheServices, session: Session, reviewer: Submitter) -> Response:
    with services.database.write() as transaction:
        tokens.end(transaction, session, reviewer)
    response = see("/")
    response.delete_cookie(services.tokens.cookie_name())
    return response


def redeem(services: ServerServices, link: str) -> Response:
    """Use a sign-in link up, and start a session."""
    if services.identify(link, ["signin"]) is None:  # A stranger's guess takes no write lock.
        raise _used_up()
    with services.database.write() as transaction:
        token = services.tokens.identify(transaction.connection, link, ["signin"], transaction.now)
        if token is None:
            raise _used_up()
        services.tokens.revoke(transaction, token, token.actor)
        session = services.tokens.issue(
            transaction, "session", token.holder, token.actor, SESSION_LIFETIME, token.id
        )
    response = see("/")
    response.set_cookie(
        services.tokens.cookie_name(),
        session,
        max_age=int(SESSION_LIFETIME.total_seconds()),
        httponly=True,
        secure=services.config.server.url.startswith("https:"),
        samesite="lax",
    )
    return response


def _used_up() -> Refusal:
    problem = f"A sign-in link works once, for {SIGN_IN_LIFETIME.seconds // 60} minutes."
    return Refusal(401, "link_used", problem, required_action="Run “sayso login” for a new one.")
