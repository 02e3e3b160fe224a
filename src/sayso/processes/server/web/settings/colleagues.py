"""The page on which colleagues are invited and removed."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from sayso.config.colleagues import shareable, tidy_name
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox.colleagues import INVITATION_LIFETIME
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Nonce, Submitter, Viewer, cookie_of
from sayso.review.credentials import allowing_a_double_tap
from sayso.review.settings.overview import team_for
from sayso.review.wording import kind_in_words

router = APIRouter(prefix="/settings/colleagues")


@router.get("")
def show_colleagues(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    services.settings.require_named(reviewer)
    offered = shareable(services.settings.file, reviewer.name)
    return _page(request, services, reviewer, "", offered if len(offered) == 1 else [])


@router.post("")
def invite(
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    nonce: Nonce,
    name: FormText = "",
    accounts: Annotated[tuple[str, ...], Form()] = (),
) -> Response:
    services.settings.require_named(reviewer)
    link = services.tokens.derive("invite", cookie_of(request, services), nonce, name, *accounts)
    try:
        with allowing_a_double_tap(services, link):
            services.colleagues.invite(reviewer, name, accounts, link)
    except Refusal as refusal:
        return _page(request, services, reviewer, name, accounts, refusal)
    return _invitation(request, services, tidy_name(name), link)


@router.post("/link")
def make_link(
    name: FormText, request: Request, services: TheServices, reviewer: Submitter, nonce: Nonce
) -> Response:
    link = services.tokens.derive("link", cookie_of(request, services), nonce, name)
    with allowing_a_double_tap(services, link):
        services.colleagues.renew_link(reviewer, name, link)
    return _invitation(request, services, name, link)


@router.post("/remove")
def remove(name: FormText, services: TheServices, reviewer: Submitter) -> Response:
    services.colleagues.remove(reviewer, name)
    return see("/settings/colleagues", "colleague-removed")


def _page(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    name: str,
    ticked: Sequence[str],
    refusal: Refusal | None = None,
) -> Response:
    file = services.settings.file
    return render(
        request,
        "settings/colleagues.html",
        status=refusal.status if refusal else 200,
        refusal=refusal,
        team=team_for(services, reviewer),
        offered={
            each: file.mailboxes[each].address
            if each in file.mailboxes
            else kind_in_words(file.channels[each])
            for each in shareable(file, reviewer.name)
        },
        typed_name=name,
        ticked=ticked,
    )


def _invitation(request: Request, services: ServerServices, name: str, link: str) -> Response:
    """Show the link, in this response alone."""
    server = services.config.server
    return render(
        request,
        "settings/invitation.html",
        colleague=name,
        address=f"{server.url}/signin/{link}",
        days=INVITATION_LIFETIME.days,
        is_reachable=server.is_reachable_by_phone,
    )
