"""The pages for the working hours and for the digest."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from sayso.config.live import DIGEST_DAILY, DIGEST_TIME, HOURS
from sayso.gate.refusal import Refusal
from sayso.inbox.server_services import ServerServices
from sayso.inbox.settings import RESET
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.render import render, see
from sayso.processes.server.web.session import FormText, Inputs, Submitter, Viewer
from sayso.processes.server.web.settings.index import Seen, seen_after
from sayso.review.settings.hours import (
    HoursForm,
    clock_time,
    digest_in_words,
    hours_in_words,
    zones,
)

Ticked = Annotated[bool, Form()]

router = APIRouter(prefix="/settings")


@router.get("/hours")
def show_hours(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    services.settings.require_editor(reviewer, HOURS)
    now = services.settings.current
    form = HoursForm.of(now.config.working_hours, services.today())
    return _hours(request, services, form, now.version)


@router.post("/hours")
def save_hours(
    seen: Seen, inputs: Inputs, request: Request, services: TheServices, reviewer: Submitter
) -> Response:
    services.settings.require_editor(reviewer, HOURS)
    form = HoursForm.typed(inputs)
    try:
        value = form.value(services.config.working_hours, services.today())
        services.settings.save(reviewer, seen, {HOURS: value})
    except Refusal as refusal:
        return _hours(request, services, form, seen_after(refusal, services, seen), refusal)
    return see("/settings/hours", "stored")


@router.post("/hours/reset")
def reset_hours(seen: Seen, services: TheServices, reviewer: Submitter) -> Response:
    services.settings.save(reviewer, seen, {HOURS: RESET})
    return see("/settings/hours", "stored")


@router.get("/digest")
def show_digest(request: Request, services: TheServices, reviewer: Viewer) -> Response:
    services.settings.require_editor(reviewer, DIGEST_TIME)
    now = services.settings.current
    digest = now.config.digest
    return _digest(request, services, digest.daily, clock_time(digest.time_of_day), now.version)


@router.post("/digest")
def save_digest(
    seen: Seen,
    request: Request,
    services: TheServices,
    reviewer: Submitter,
    at: FormText = "",
    daily: Ticked = False,
) -> Response:
    services.settings.require_editor(reviewer, DIGEST_TIME)
    try:
        services.settings.save(reviewer, seen, {DIGEST_TIME: at, DIGEST_DAILY: daily})
    except Refusal as refusal:
        return _digest(request, services, daily, at, seen_after(refusal, services, seen), refusal)
    return see("/settings/digest", "stored")


def _hours(
    request: Request,
    services: ServerServices,
    form: HoursForm,
    seen: int,
    refusal: Refusal | None = None,
) -> Response:
    hours, settings = services.config.working_hours, services.settings
    return render(
        request,
        "settings/hours.html",
        status=refusal.status if refusal else 200,
        refusal=refusal,
        form=form,
        seen=seen,
        zones=zones(form.time_zone),
        stored=hours_in_words(hours),
        in_the_file=settings.read(HOURS).is_changed and hours_in_words(settings.file.working_hours),
    )


def _digest(
    request: Request,
    services: ServerServices,
    daily: bool,
    at: str,
    seen: int,
    refusal: Refusal | None = None,
) -> Response:
    config = services.config
    mailed = [name for name, each in config.reviewers.items() if each.email]
    return render(
        request,
        "settings/digest.html",
        status=refusal.status if refusal else 200,
        refusal=refusal,
        daily=daily,
        at=at,
        seen=seen,
        stored=digest_in_words(config.digest),
        is_allowed=services.settings.file.digest.daily,
        zone=config.working_hours.time_zone,
        chats=[name for name, on in (("Telegram", config.telegram), ("Slack", config.slack)) if on],
        mailed=mailed if config.digest.mail_from else [],
    )
