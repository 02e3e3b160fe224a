"""The index of the settings, their history, and the second look at waiting mail."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, Request, Response

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import second_look
from sayso.inbox.server_services import ServerServices
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import Submitter, Viewer
from sayso.review.settings import history, overview

Seen = Annotated[int, Form(ge=0, lt=2**63)]  # The version of the settings that the page showed.
_Version = Annotated[int, Path(ge=0, lt=2**63)]

router = APIRouter(prefix="/settings")


@router.get("")
def show_index(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    services.settings.require_named(reviewer)
    return render(
        request,
        "settings/index.html",
        groups=overview.groups_for(services, reviewer),
        unused=overview.unused_for(services, reviewer),
        outdated=len(second_look.outdated(services, reviewer)),
    )


@router.post("/look-again")
def look_again(services: TheServices, reviewer: Submitter) -> Response:
    count = second_look.look_again(services, reviewer)
    return see("/settings", "looking-again" if count else "up-to-date")


@router.post("/unused/{version}/discard")
def discard(version: _Version, services: TheServices, reviewer: Submitter) -> Response:
    overview.discard(services, reviewer, version)
    return see("/settings", "discarded")


@router.get("/history")
def show_history(
    request: Request,
    services: TheServices,
    reviewer: Viewer,
    before: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> Response:
    return _history(request, services, reviewer, before)


@router.post("/history/{version}/undo")
def undo(
    version: _Version, seen: Seen, request: Request, services: TheServices, reviewer: Submitter
) -> Response:
    try:
        is_of_a_desk = history.undo(services, reviewer, version, seen)
    except Refusal as refusal:
        return _history(request, services, reviewer, refusal=refusal)
    return see("/settings/history", "saved" if is_of_a_desk else "stored")


def seen_after(refusal: Refusal, services: ServerServices, seen: int) -> int:
    """The version for a refused form. Who has been told of the other change may save over it."""
    return services.settings.current.version if refusal.status == 409 else seen


def _history(
    request: Request,
    services: ServerServices,
    reviewer: Actor,
    before: int = 0,
    refusal: Refusal | None = None,
) -> Response:
    seen = services.settings.current.version
    entries, older = history.page(services, reviewer, before)
    return render(
        request,
        "settings/history.html",
        status=refusal.status if refusal else 200,
        refusal=refusal,
        entries=entries,
        older=older,
        seen=seen,
        zone=services.config.working_hours.zone,
    )
