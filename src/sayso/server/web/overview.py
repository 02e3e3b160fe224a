"""The overview page: how much mail came, and what the desk and its reviewers made of it."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from sayso.gate.refusal import not_found
from sayso.review.figures.drafts import Fate, draft_figures
from sayso.review.figures.mail import Verdict, mail_figures
from sayso.review.figures.periods import LENGTHS, PeriodName, Unit, period_until
from sayso.review.figures.scopes import ALL, scopes_of
from sayso.server.context import TheOffice
from sayso.server.web.charts import stacked
from sayso.server.web.render import render
from sayso.server.web.session import Viewer
from sayso.text import counted, duration, percent

_VERDICTS: tuple[Verdict, ...] = ("drafted", "stopped", "ignored", "unjudged")

router = APIRouter()


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return percent(self.part, self.whole) if self.whole else "–"


@router.get("/overview")
def show_overview(
    request: Request,
    office: TheOffice,
    reviewer: Viewer,
    period: PeriodName = "30d",
    desk: Annotated[str, Query(max_length=200)] = ALL,
) -> Response:
    span = period_until(office.database.now(), period, office.config.working_hours)
    with office.database.snapshot() as connection:
        scopes = scopes_of(office, connection, reviewer)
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
        drafted=_drafted,
        rates_of=_rates,
        wait_in_words=_wait_in_words,
        counted=counted,
    )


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
    """A step's name on an axis, and in full."""
    if unit == "month":
        return f"{day:%b}", f"{day:%b %Y}"
    short = f"{day.day} {day:%b}"
    return short, f"Week of {short}" if unit == "week" else f"{day:%a} {short}"


def _wait_in_words(wait: timedelta | None) -> str:
    if wait is None:
        return "–"
    return counted(wait.seconds, "second") if wait < timedelta(minutes=1) else duration(wait)
