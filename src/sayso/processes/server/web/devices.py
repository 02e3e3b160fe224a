"""The forms under "You" that set a device up: its notifications, passkeys, and a further phone."""

from fastapi import APIRouter, Request, Response

from sayso.gate.tokens import require_active
from sayso.inbox.server_services import SIGN_IN_LIFETIME
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import (
    FormText,
    HeaderText,
    Nonce,
    Session,
    Submitter,
    cookie_of,
)
from sayso.review import credentials, passkeys, sessions
from sayso.review.push import subscriptions
from sayso.review.push.protocol import Address

router = APIRouter(prefix="/me")


@router.post("/push", status_code=204)
def switch_push_on(
    services: TheServices,
    session: Session,
    _: Submitter,
    endpoint: FormText = "",
    p256dh: FormText = "",
    auth: FormText = "",
) -> None:
    subscriptions.subscribe(services, session, Address(endpoint, p256dh, auth))


@router.post("/push/off", status_code=204)
def switch_push_off(services: TheServices, session: Session, _: Submitter) -> None:
    subscriptions.remove(services, session.id)


@router.post("/passkeys/challenge")
def offer_challenge(
    services: TheServices, session: Session, _: Submitter, origin: HeaderText = ""
) -> Response:
    address = passkeys.origin_for(services.config.server, origin)
    options = passkeys.options_for_adding(services, session, address)
    return Response(options, media_type="application/json")


@router.post("/passkeys")
def add_passkey(
    services: TheServices,
    session: Session,
    _: Submitter,
    answer: FormText = "",
    origin: HeaderText = "",
    user_agent: HeaderText = "",
) -> Response:
    address = passkeys.origin_for(services.config.server, origin)
    passkeys.add(services, session, address, answer, sessions.browser_name(user_agent))
    return see("/me", done="passkey-added")


@router.post("/passkeys/{token_id}/name")
def rename_passkey(
    token_id: str, services: TheServices, session: Session, _: Submitter, name: FormText = ""
) -> Response:
    passkeys.rename(services, session, token_id, name)
    return see("/me")


@router.post("/phone")
def add_phone(
    request: Request, services: TheServices, session: Session, reviewer: Submitter, nonce: Nonce
) -> Response:
    """Show a sign-in link as a QR code, in this response alone."""
    server = services.config.server
    if not server.is_reachable_by_phone:
        return see("/me")  # It says what to do.
    link = services.tokens.derive(cookie_of(request, services), nonce)
    with credentials.allowing_a_double_tap(services, link), services.database.write() as writing:
        require_active(writing, session.id)
        services.tokens.issue(
            writing, "signin", session.holder, reviewer, SIGN_IN_LIFETIME, session.id, value=link
        )
    minutes = SIGN_IN_LIFETIME.seconds // 60
    return render(request, "add_phone.html", url=f"{server.url}/signin/{link}", minutes=minutes)
