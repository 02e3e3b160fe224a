"""The pages that report: the overview with its charts, the action log, and the connections."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from itertools import count
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from sayso.desk.classification import IN_PLAIN_WORDS
from sayso.gate.refusal import malformed, not_found
from sayso.processes.server.api.schemas import Cursor
from sayso.processes.server.context import TheServer, TheServices
from sayso.processes.server.health import connections_of
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Viewer
from sayso.review.action_log import TOPICS, ActionLog, Filter, Topic
from sayso.review.action_log_csv import as_csv
from sayso.review.figures import (
    ALL,
    LENGTHS,
    Fate,
    PeriodName,
    Unit,
    Verdict,
    draft_figures,
    mail_figures,
    period_until,
    scopes_of,
)
from sayso.review.requests import capitalised
from sayso.text import counted, duration, percent, storable

LOG_ROWS = 50

Word = Annotated[str, Query(max_length=200)]

_FILL = 0.72  # Of a step's width. The rest is the gap.
_MOST_LABELS = 4  # What a phone has room for.
_VERDICTS: tuple[Verdict, ...] = ("drafted", "stopped", "ignored", "unjudged")
_SEPARATORS = {"comma": ",", "semicolon": ";"}
_KINDS_OF_ACTOR = {
    "reviewer": "Any person",
    "desk": "A desk",
    "agent": "An agent",
    "rule": "A standing rule",
    "system": "Sayso itself",
}

router = APIRouter()


@dataclass(frozen=True)
class Mark:
    series: str
    place: int  # Of its step.
    x: float  # Of its middle.
    y: float  # Of its top.
    height: float


@dataclass(frozen=True)
class Plot:
    """Where a chart's marks go. They are in percent, so it fits any width with unscaled text."""

    marks: list[Mark]
    width: float  # Of a column.
    grid: list[tuple[float, int]]  # Each line's y and value.
    labelled: list[tuple[float, int]]  # The x and the place of the steps that are named.


def stacked(steps: Sequence[Mapping[str, float]], top: int | None = None) -> Plot:
    """Stack each step's values. A step without any is a gap, which is not zero."""
    top = top or _round_top(max(round(sum(step.values()), 6) for step in steps))
    room = 100 / len(steps)
    xs = [round(room * (place + 0.5), 2) for place in range(len(steps))]
    marks = [mark for place, step in enumerate(steps) for mark in _stack(step, place, xs, top)]
    stride = -(-len(steps) // _MOST_LABELS)
    named = range(len(steps) - 1, -1, -stride)
    return Plot(
        marks=marks,
        width=round(room * _FILL, 2),
        grid=[(0, top), (50, top // 2), (100, 0)],
        labelled=[(xs[place], place) for place in named],
    )


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return percent(self.part, self.whole) if self.whole else "–"


@router.get("/overview")
def show_overview(
    request: Request,
    services: TheServices,
    reviewer: Viewer,
    period: PeriodName = "30d",
    desk: Annotated[str, Query(max_length=200)] = ALL,
) -> Response:
    span = period_until(services.database.now(), period, services.config.working_hours)
    with services.database.snapshot() as connection:
        scopes = scopes_of(services, connection, reviewer)
        if desk not in scopes:  # Another person's is refused just like one that never was.
            raise not_found("desk")
        mail = mail_figures(connection, scopes[desk].mailboxes, span)
        drafts = draft_figures(connection, scopes[desk].drafts, span)
    stops = sorted(mail.stops_by_reason.items(), key=lambda pair: (-pair[1], pair[0]))
    return render(
        request,
        "overview.html",
        chosen={"period": period, "desk": desk},
        periods={name: counted(*length) for name, length in LENGTHS.items()},
        scopes=scopes,
        span=span,
        steps=[_names_of(day, span.unit) for day in span.steps],
        mail=mail,
        drafts=drafts,
        volume=stacked([{each: step[each] for each in _VERDICTS} for step in mail.by_step]),
        shares=stacked([_in_percent(drafted=_drafted(step)) for step in mail.by_step], top=100),
        rates=stacked([_in_percent(**_rates(step)) for step in drafts.by_step]),
        stops=[(reason.words, count) for reason, count in stops],
        asked=[(capitalised(IN_PLAIN_WORDS[each]), count) for each, count in mail.mix.by_request],
        drafted=_drafted,
        rates_of=_rates,
        wait_in_words=_wait_in_words,
    )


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
    separator: Literal["comma", "semicolon"] = "comma",
) -> Response:
    today = services.config.working_hours.day_of(services.database.now())
    return StreamingResponse(
        as_csv(ActionLog(services, reviewer, wanted), _SEPARATORS[separator]),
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


def _stack(step: Mapping[str, float], place: int, xs: list[float], top: int) -> Iterator[Mark]:
    y = 100.0
    for series, value in step.items():
        height = 100 * value / top
        y -= height
        yield Mark(series, place, xs[place], round(y, 2), round(height, 2))


def _round_top(highest: float) -> int:
    """Return a round number at least this high, with a whole half for the middle line."""
    tops: Iterator[int] = (n * 10**power for power in count() for n in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)


def _drafted(mail: Counter[Verdict]) -> Share:
    return Share(mail["drafted"], mail["drafted"] + mail["stopped"])


def _rates(drafts: Counter[Fate]) -> dict[str, Share]:
    decided = drafts["unchanged"] + drafts["edited"] + drafts["rejected"]
    return {
        "edited": Share(drafts["edited"], decided),
        "rejected": Share(drafts["rejected"], decided),
    }


def _in_percent(**shares: Share) -> dict[str, float]:
    return {name: 100 * each.part / each.whole for name, each in shares.items() if each.whole}


def _names_of(day: date, unit: Unit) -> tuple[str, str]:
    """Return a step's name on an axis, and in full."""
    if unit == "month":
        return f"{day:%b}", f"{day:%b %Y}"
    short = f"{day.day} {day:%b}"
    return short, f"Week of {short}" if unit == "week" else f"{day:%a} {short}"


def _wait_in_words(wait: timedelta | None) -> str:
    if wait is None:
        return "–"
    return counted(wait.seconds, "second") if wait < timedelta(minutes=1) else duration(wait)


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
