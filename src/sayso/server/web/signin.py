"""Signing in by a one-time link, and out."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response

from sayso.gate import tokens
from sayso.gate.refusal import Refusal
from sayso.office import SIGN_IN_LIFETIME, Office
from sayso.server.context import TheOffice
from sayso.server.web.render import render, see
from sayso.server.web.session import Session, Submitter, require_same_site

SESSION_LIFETIME = timedelta(days=30)

router = APIRouter()


@router.api_route("/signin/{link}", methods=["GET", "HEAD"])
def offer_sign_in(link: str, request: Request, office: TheOffice) -> Response:
    """Only shows a button, since link scanners open every link that they see."""
    token = office.identify(link, ["signin"])
    if token is None:
        raise _used_up()
    return render(request, "signin.html", holder=token.holder)


@router.post("/signin/{link}")
def sign_in(link: str, request: Request, office: TheOffice) -> Response:
    require_same_site(request)
    return redeem(office, link)


@router.post("/signout")
def sign_out(office: TheOffice, session: Session, reviewer: Submitter) -> Response:
    with office.database.write() as transaction:
        tokens.end(transaction, session, reviewer)
    response = see("/")
    response.delete_cookie(office.tokens.cookie_name())
    return response


def redeem(office: Office, link: str) -> Response:
    if office.identify(link, ["signin"]) is None:  # A stranger's guess takes no write lock.
        raise _used_up()
    with office.database.write() as transaction:
        token = office.tokens.identify(transaction.connection, link, ["signin"], transaction.now)
        if token is None:
            raise _used_up()
        office.tokens.revoke(transaction, token, token.actor)
        session = office.tokens.issue(
            transaction, "session", token.holder, token.actor, SESSION_LIFETIME, token.id
        )
    response = see("/")
    response.set_cookie(
        office.tokens.cookie_name(),
        session,
        max_age=int(SESSION_LIFETIME.total_seconds()),
        httponly=True,
        secure=office.config.server.url.startswith("https:"),
        samesite="lax",
    )
    return response


def _used_up() -> Refusal:
    problem = f"A sign-in link works once, for {SIGN_IN_LIFETIME.seconds // 60} minutes."
    return Refusal(401, "link_used", problem, required_action="Run “sayso login” for a new one.")
