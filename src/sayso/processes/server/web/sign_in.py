"""Signing in with a one-time link or a passkey, and signing out."""

import re

from fastapi import APIRouter, Depends, Request, Response

from sayso.gate.refusal import Refusal
from sayso.gate.tokens import TOKEN, id_of
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import (
    FormText,
    HeaderText,
    Nonce,
    Session,
    Submitter,
    cookie_of,
    require_same_site,
)
from sayso.review import passkeys, sessions

_OWN_PATH = re.compile(r"(/[\w-]+)+", re.ASCII)  # No browser reads this as another site's address.
_FROM_OUR_PAGE = [Depends(require_same_site)]  # Before a session there is no CSRF value.

router = APIRouter()


@router.post("/signin/challenge", dependencies=_FROM_OUR_PAGE)
def offer_challenge(services: TheServices, origin: HeaderText = "") -> Response:
    address = passkeys.origin_for(services.config.server, origin)
    return Response(
        passkeys.options_for_signing_in(services, address), media_type="application/json"
    )


@router.post("/signin/passkey", dependencies=_FROM_OUR_PAGE)
def sign_in_by_passkey(
    services: TheServices,
    answer: FormText = "",
    onward: FormText = "",
    origin: HeaderText = "",
    user_agent: HeaderText = "",
) -> Response:
    address = passkeys.origin_for(services.config.server, origin)
    return signed_in(services, passkeys.sign_in(services, address, answer, user_agent), onward)


@router.post("/signin", dependencies=_FROM_OUR_PAGE)
def sign_in_by_pasted_link(
    request: Request,
    services: TheServices,
    nonce: Nonce,
    link: FormText = "",
    onward: FormText = "",
) -> Response:
    """Sign an installed app in. On an iPhone, a link opens in Safari, which has other cookies."""
    if not (found := TOKEN.search(link)):
        problem, fix = "That is not a sign-in link.", "Copy the whole link, and paste it here."
        raise Refusal(401, "not_a_link", problem, required_action=fix)
    return _redeem(request, services, found[0], nonce, onward)


@router.api_route("/signin/{link}", methods=["GET", "HEAD"])
def offer_sign_in(link: str, request: Request, services: TheServices) -> Response:
    """Show a button and change nothing, since link scanners open every link that they see."""
    if token := services.identify(link, ["signin"]):
        return render(request, "signin_link.html", holder=token.holder, days=sessions.LIFETIME.days)
    if _has_used(request, services, link):
        return see("/")
    raise sessions.link_is_used_up()


@router.post("/signin/{link}", dependencies=_FROM_OUR_PAGE)
def sign_in(link: str, request: Request, services: TheServices, nonce: Nonce) -> Response:
    return _redeem(request, services, link, nonce)


@router.post("/signout")
def sign_out(services: TheServices, session: Session, _: Submitter) -> Response:
    sessions.sign_out(services, session)
    response = see("/")
    response.delete_cookie(services.tokens.cookie_name())
    return response


def signed_in(services: ServerServices, session: str, onward: str = "") -> Response:
    """Hand a browser its session, and lead it to the page that it wanted."""
    response = see(onward if _OWN_PATH.fullmatch(onward) else "/")
    response.set_cookie(
        services.tokens.cookie_name(),
        session,
        max_age=int(sessions.LIFETIME.total_seconds()),
        httponly=True,
        secure=services.config.server.is_https,
        samesite="lax",
    )
    return response


def _redeem(
    request: Request, services: ServerServices, link: str, nonce: str, onward: str = ""
) -> Response:
    if _has_used(request, services, link):
        return see("/")
    user_agent = request.headers.get("user-agent", "")
    return signed_in(services, sessions.redeem(services, link, nonce, user_agent), onward)


def _has_used(request: Request, services: ServerServices, link: str) -> bool:
    """Say whether this browser is signed in, and by this very link."""
    session = services.identify(cookie_of(request, services), ["session"])
    return session is not None and sessions.came_by(services, session, id_of(link))
