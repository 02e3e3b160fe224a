"""The action log: its page, and its export."""

from dataclasses import asdict
from datetime import date
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from sayso.gate.refusal import malformed
from sayso.review.action_log.entries import TOPICS, ActionLog, Filter, Topic
from sayso.review.action_log.export import as_csv
from sayso.server.api.shapes import Cursor
from sayso.server.context import TheOffice
from sayso.server.web.render import render
from sayso.server.web.session import Viewer
from sayso.text import storable

ROWS = 50

Word = Annotated[str, Query(max_length=200)]

_SEPARATORS = {"comma": ",", "semicolon": ";"}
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
    request: Request, office: TheOffice, reviewer: Viewer, wanted: Wanted, before: Cursor = ""
) -> Response:
    lines = ActionLog(office, reviewer, wanted).page(ROWS + 1, int(before or 0))
    people = {f"reviewer:{name}": name for name in office.config.reviewers}
    return render(
        request,
        "action_log.html",
        lines=lines[:ROWS],
        has_more=len(lines) > ROWS,
        before=before,
        wanted=wanted,
        query=urlencode({name: value for name, value in asdict(wanted).items() if value}),
        topics={name: label for name, (label, _) in TOPICS.items()},
        actors=people | _KINDS_OF_ACTOR,
        accounts={name: name for name in office.policy.accounts_of(reviewer)},
        zone=office.config.working_hours.time_zone,
    )


@router.get("/log.csv")
def export_log(
    office: TheOffice,
    reviewer: Viewer,
    wanted: Wanted,
    separator: Literal["comma", "semicolon"] = "comma",
) -> Response:
    today = office.config.working_hours.day_of(office.database.now())
    return StreamingResponse(
        as_csv(ActionLog(office, reviewer, wanted), _SEPARATORS[separator]),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="sayso-log-{today}.csv"'},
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
