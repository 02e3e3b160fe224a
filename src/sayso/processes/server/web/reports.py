"""The pages that report: the action log, and the connections."""

from dataclasses import asdict
from datetime import date
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from sayso.gate.refusal import malformed
from sayso.processes.server.api.schemas import Cursor
from sayso.processes.server.context import TheServer, TheServices
from sayso.processes.server.health import connections_of
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Viewer
from sayso.review.action_log import TOPICS, ActionLog, Filter, Topic
from sayso.review.action_log_csv import SEPARATORS, Separator, as_csv
from sayso.text import storable

LOG_ROWS = 50

Word = Annotated[str, Query(max_length=200)]

_KINDS_OF_ACTOR = {
    "reviewer": "Any person",
    "desk": "A desk",
    "agent": "An agent",
    "rule": "A standing rule",
    "system": "Sayso itself",
}

router = APIRouter()


def _filter(
    topic: Topic = "",
    actor: Word = "",
    account: Word = "",
    since: Word = "",
    until: Word = "",
    about: Word = "",
) -> Filter:
    first, last = _day("since", since), _day("until", until)
    # The address of a card or a mail will do for its id.
    subject_id = storable(about).strip().partition("?")[0].rpartition("/")[2]
    return Filter(topic, storable(actor), storable(account), first, last, subject_id)


Wanted = Annotated[Filter, Depends(_filter)]


@router.get("/log")
def show_log(
    request: Request, services: TheServices, reviewer: Viewer, wanted: Wanted, before: Cursor = ""
) -> Response:
    lines = ActionLog(services, reviewer, wanted).page(LOG_ROWS + 1, int(before or 0))
    people = {f"reviewer:{name}": name for name in services.config.reviewers}
    return render(
        request,
        "action_log.html",
        lines=lines[:LOG_ROWS],
        has_more=len(lines) > LOG_ROWS,
        before=before,
        wanted=wanted,
        query=urlencode({name: value for name, value in asdict(wanted).items() if value}),
        topics={name: label for name, (label, _) in TOPICS.items()},
        actors=people | _KINDS_OF_ACTOR,
        accounts={name: name for name in services.policy.accounts_of(reviewer)},
        zone=services.config.working_hours.time_zone,
    )


@router.get("/log.csv")
def export_log(
    services: TheServices,
    reviewer: Viewer,
    wanted: Wanted,
    separator: Separator = "comma",
) -> Response:
    today = services.config.working_hours.day_of(services.database.now())
    return StreamingResponse(
        as_csv(ActionLog(services, reviewer, wanted), SEPARATORS[separator]),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="sayso-log-{today}.csv"'},
    )


@router.get("/connections")
def show_connections(request: Request, server: TheServer, reviewer: Viewer) -> Response:
    health_problems = server.health_problems()
    groups = connections_of(server.services, reviewer, health_problems)
    return render(
        request,
        "connections.html",
        groups=groups,
        ailing=[part for parts in groups.values() for part in parts if part.problems],
        pause=next((each for each in health_problems if each.name == "pause"), None),
    )


def _day(field: str, text: str) -> date | None:
    if not text.strip():
        return None
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        day = date.min
    if not 1970 <= day.year <= 9998:
        problem = f"“{field}” is no day from 1970 on."
        raise malformed(field, "invalid_value", problem, "Write it as in 2027-01-31.")
    return day
