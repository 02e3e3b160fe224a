"""The overview, the lists behind its counts, and its export."""

import codecs
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, func, select

from sayso.desk.classification import IN_PLAIN_WORDS, RequestType
from sayso.desk.reasons import Reason
from sayso.gate import queries
from sayso.gate.refusal import not_found
from sayso.inbox import conversations
from sayso.inbox.services import Services
from sayso.processes.server.context import TheServices
from sayso.processes.server.web.charts import stacked
from sayso.processes.server.web.render import render
from sayso.processes.server.web.session import Viewer
from sayso.review import figures
from sayso.review.action_log_csv import SEPARATORS, Separator, as_text, encoded
from sayso.review.figures import ALL, LENGTHS, Fate, Period, PeriodName, Scope, Unit, Verdict
from sayso.review.kept_answers import can_be_kept
from sayso.review.open_questions import OpenQuestion, open_questions
from sayso.review.playbook_figures import Replies, is_written_by, playbook_figures
from sayso.review.queue_rows import rows_of
from sayso.review.requests import capitalised
from sayso.store.tables import approvals, inbound
from sayso.text import counted, duration, percent

ROWS = 100
QUESTIONS = 10

_VERDICTS: tuple[Verdict, ...] = ("drafted", "stopped", "ignored", "unjudged")
_FATES: dict[Fate, str] = {"unchanged": "Unchanged", "edited": "Edited", "rejected": "Rejected"}
_REQUEST_NAMES: dict[str, str] = {name: capitalised(w) for name, w in IN_PLAIN_WORDS.items()}

router = APIRouter()


@dataclass(frozen=True)
class View:
    """The desk and the period that a reviewer has chosen."""

    chosen: dict[str, str]
    scopes: dict[str, Scope]
    span: Period

    @property
    def scope(self) -> Scope:
        return self.scopes[self.chosen["desk"]]

    def link(self, path: str, **terms: object) -> str:
        return f"{path}?{urlencode(self.chosen | terms)}"


def _view(
    services: TheServices,
    reviewer: Viewer,
    period: PeriodName = "30d",
    desk: Annotated[str, Query(max_length=200)] = ALL,
) -> View:
    with services.database.read() as connection:
        scopes = figures.scopes_of(services, connection, reviewer)
    if desk not in scopes:  # Another person's is refused just like one that never was.
        raise not_found("desk")
    span = figures.period_until(services.database.now(), period, services.config.working_hours)
    return View({"period": period, "desk": desk}, scopes, span)


TheView = Annotated[View, Depends(_view)]


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    def __str__(self) -> str:
        return percent(self.part, self.whole) if self.whole else "–"


@router.get("/overview")
def show_overview(
    request: Request, services: TheServices, reviewer: Viewer, view: TheView
) -> Response:
    scope, span = view.scope, view.span
    with services.database.snapshot() as connection:
        mail = figures.mail_figures(connection, scope.mailboxes, span)
        drafts = figures.draft_figures(connection, scope.drafts, span)
        replies = playbook_figures(connection, scope, span)
        questions = _questions(services, connection, view)[:QUESTIONS]
    return render(
        request,
        "overview.html",
        view=view,
        periods={name: counted(*length) for name, length in LENGTHS.items()},
        steps=[_names_of(day, span.unit) for day in span.steps],
        mail=mail,
        drafts=drafts,
        replies=replies,
        questions=[(each, can_be_kept(services, each.mails[0], reviewer)) for each in questions],
        volume=stacked([{each: step[each] for each in _VERDICTS} for step in mail.by_step]),
        shares=stacked([_in_percent(drafted=_drafted(step)) for step in mail.by_step], top=100),
        rates=stacked([_in_percent(**_rates(step)) for step in drafts.by_step]),
        stops=[
            (reason.words, count, view.link("/overview/list", reason=reason))
            for reason, count in sorted(mail.stops_by_reason.items(), key=lambda x: (-x[1], x[0]))
        ],
        asked=[
            (_REQUEST_NAMES[each], count, view.link("/overview/list", request=each))
            for each, count in mail.mix.by_request
        ],
        names=_REQUEST_NAMES,
        fate_names=_FATES,
        drafted=_drafted,
        rates_of=_rates,
        wait_in_words=_wait_in_words,
    )


class Count(BaseModel):
    """Names one of the overview's counts: of drafts if it has a `fate`, and else of mails."""

    verdict: Verdict | None = None
    request: RequestType | None = None
    reason: Reason | None = None
    question: str = Field("", max_length=100)  # The id of the newest mail that asks it.
    place: int = Field(0, ge=0, le=100)  # Which of that mail's questions.
    fate: Fate | None = None
    playbook: str = Field("", pattern=r"^\w{0,100}$")
    before: int | None = Field(None, ge=0, lt=2**63)  # The last `seq` of the page before.

    def conditions(self, view: View) -> Iterator[ColumnElement[bool]]:
        if self.fate:
            yield from (
                view.scope.drafts,
                figures.decided_in(view.span),
                figures.FATE.in_([self.fate]),
            )
            if self.playbook:
                yield is_written_by(self.playbook)
            return
        yield figures.came_in(view.scope.mailboxes, view.span)
        if self.verdict:
            yield figures.judged_as(self.verdict)
        if self.request:
            yield figures.asks_for(self.request)
        if self.reason:
            yield figures.stopped_for(self.reason)

    @property
    def words(self) -> list[str]:
        named = (self.verdict, self.fate, self.playbook, self.request)
        labels = [_REQUEST_NAMES.get(each) or capitalised(each) for each in named if each]
        return [*labels, self.reason.words] if self.reason else labels


@router.get("/overview/list")
def list_counted(
    request: Request, services: TheServices, view: TheView, count: Annotated[Count, Query()]
) -> Response:
    """List exactly what one of the overview's counts has counted."""
    where, words = list(count.conditions(view)), count.words
    table, find = (approvals, queries.find) if count.fate else (inbound, conversations.find)
    with services.database.snapshot() as connection:
        if count.question and not count.fate:
            question = _question(services, connection, view, count)
            where.append(inbound.c.id.in_([each.id for each in question.mails]))
            words.append(f"Questions like “{question.words}”")
        total = connection.scalar(select(func.count()).select_from(table).where(*where)) or 0
        older = [table.c.seq < count.before] if count.before else []
        found = find(connection, *where, *older, limit=ROWS + 1, newest_first=True)
    terms = count.model_dump(mode="json", exclude_defaults=True)
    return render(
        request,
        "overview_list.html",
        view=view,
        title=counted(total, "draft" if count.fate else "mail"),
        words=words,
        found=rows_of(services, found[:ROWS]),
        older=len(found) > ROWS and view.link("", **terms | {"before": found[ROWS - 1].seq}),
    )


@router.get("/overview.csv")
def export_overview(
    services: TheServices, view: TheView, separator: Separator = "comma"
) -> Response:
    """One row for each playbook, then one for each question that the help pages leave open."""
    with services.database.snapshot() as connection:
        replies = playbook_figures(connection, view.scope, view.span)
        questions = _questions(services, connection, view)
    heads = ["Kind", "Name", *_FATES.values(), "Median minutes to first reply", "Times asked"]
    rows = [
        heads,
        *(["Playbook", as_text(name), *_cells(x), ""] for name, x in replies.by_playbook.items()),
        ["People", "Your own words", *_cells(replies.by_people), ""],
        *(["Question", as_text(x.words), "", "", "", "", str(len(x.mails))] for x in questions),
    ]
    name = f"sayso-overview-{view.span.steps[0]}-to-{services.today()}.csv"
    return Response(
        codecs.BOM_UTF8 + encoded(rows, SEPARATORS[separator]),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


def _questions(services: Services, connection: Connection, view: View) -> list[OpenQuestion]:
    answered = {mail for desk in services.config.desks.values() for mail in desk.kept_answers}
    return open_questions(connection, view.scope.mailboxes, view.span, answered)


def _question(services: Services, connection: Connection, view: View, count: Count) -> OpenQuestion:
    for each in _questions(services, connection, view):
        if (each.mails[0].id, each.place) == (count.question, count.place):
            return each
    raise not_found("question")


def _cells(replies: Replies) -> list[str]:
    wait = replies.time_to_first_reply
    minutes = "" if wait is None else wait // timedelta(minutes=1)
    return [*(str(replies.fates[fate]) if replies.fates else "" for fate in _FATES), str(minutes)]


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
