"""The figures of the overview page, counted by the database. docs/overview.md defines each."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Executable,
    Subquery,
    Text,
    case,
    cast,
    exists,
    func,
    select,
)
from sqlalchemy import type_coerce as read_as

from sayso.config.reviewers import WorkingHours
from sayso.desk.classification import RequestType
from sayso.desk.reasons import Outcome, Reason, main_reasons
from sayso.gate.actor import Actor
from sayso.gate.queries import has_status_unindexed
from sayso.gate.status import Status
from sayso.inbox.services import Services
from sayso.review.search import desks_of
from sayso.store.tables import IS_ORDER_ACTION, approvals, audit, inbound

ALL = ""
AGENTS = ":agents"  # No desk's name has a colon.

Unit = Literal["day", "week", "month"]
PeriodName = Literal["7d", "30d", "13w", "12m"]
Verdict = Literal["drafted", "stopped", "ignored", "unjudged"]
Fate = Literal["unchanged", "edited", "rejected", "by_rule", "expired"]

LENGTHS: dict[PeriodName, tuple[int, Unit]] = {
    "7d": (7, "day"),
    "30d": (30, "day"),
    "13w": (13, "week"),
    "12m": (12, "month"),
}

_VERDICTS: dict[str, Verdict] = {
    f"mail.{Outcome.DRAFT}": "drafted",
    f"mail.{Outcome.MANUAL_REVIEW}": "stopped",
}

# Each band of waits, and the wait at which the next one begins.
_BANDS = {
    "Under 1 minute": timedelta(minutes=1),
    "1 to 5 minutes": timedelta(minutes=5),
    "5 to 15 minutes": timedelta(minutes=15),
    "15 minutes to 1 hour": timedelta(hours=1),
    "1 to 4 hours": timedelta(hours=4),
    "4 hours to 1 day": timedelta(days=1),
}
_LAST_BAND = "1 day or more"
_MILLISECOND = timedelta(milliseconds=1)

# Of a draft's versions only the last has a fate, so that each draft counts once.
FATE = case(
    (has_status_unindexed(Status.SUPERSEDED), None),
    (has_status_unindexed(Status.REJECTED), "rejected"),
    (approvals.c.approved_by.startswith("rule:"), "by_rule"),
    (approvals.c.approved_at.is_not(None) & approvals.c.edited_by.is_not(None), "edited"),
    (approvals.c.approved_at.is_not(None), "unchanged"),
    (has_status_unindexed(Status.EXPIRED), "expired"),
)
_DECIDED_AT = case(
    (has_status_unindexed(Status.REJECTED), approvals.c.changed_at),
    else_=func.coalesce(approvals.c.approved_at, approvals.c.changed_at),
)


@dataclass(frozen=True)
class Period:
    """A period that ends today, cut into the business's days, weeks or months."""

    hours: WorkingHours
    unit: Unit
    steps: list[date]  # The first day of each, oldest first. The last has not ended.

    @property
    def start(self) -> datetime:
        return self.hours.start_of(self.steps[0])

    def step_of(self, moment: ColumnElement[datetime]) -> ColumnElement[int]:
        """Select a moment's place in `steps`. SQLite has no zones, so Python finds midnight."""
        ends = enumerate(map(self.hours.start_of, self.steps[1:]))
        return case(*((moment < end, place) for place, end in ends), else_=len(self.steps) - 1)


def period_until(now: datetime, name: PeriodName, hours: WorkingHours) -> Period:
    count, unit = LENGTHS[name]
    steps = [_first_day(hours.day_of(now), unit)]
    while len(steps) < count:
        steps.insert(0, _first_day(steps[0] - timedelta(days=1), unit))
    return Period(hours, unit, steps)


@dataclass(frozen=True)
class Scope:
    """Which mail and drafts an overview counts."""

    label: str
    mailboxes: list[str]
    drafts: ColumnElement[bool]


def scopes_of(services: Services, connection: Connection, reviewer: Actor) -> dict[str, Scope]:
    """Return the scopes that a reviewer can choose.

    None counts a person's reply, a digest or an action on an order.
    """
    visible = services.policy.visible_to(reviewer) & ~IS_ORDER_ACTION
    creator = approvals.c.creator_kind
    desks = {name: services.config.desks[name].mailbox for name in desks_of(services, reviewer)}
    scopes = {ALL: Scope("All", list(desks.values()), visible & creator.in_(("desk", "agent")))}
    for name, mailbox in desks.items():
        of_desk = (approvals.c.account == mailbox) & (creator == "desk")
        scopes[name] = Scope(name, [mailbox], of_desk)
    of_agents = visible & (creator == "agent")
    if connection.execute(select(approvals.c.seq).where(of_agents).limit(1)).first():
        scopes[AGENTS] = Scope("Agents' drafts", [], of_agents)
    return scopes


@dataclass(frozen=True)
class Mix:
    """What some mails ask for. Merged mails count as one, and spam under no request."""

    by_request: list[tuple[RequestType, int]]  # The commonest first.
    urgent: int
    spam: int


def mix_of(connection: Connection, *where: ColumnElement[bool]) -> Mix:
    groups = cast(inbound.c.requests, Text), inbound.c.is_urgent, inbound.c.is_spam
    query = select(*groups, func.count()).where(inbound.c.joined_to.is_(None), *where)
    by_request, urgent, spam = Counter[RequestType](), 0, 0
    for requests, is_urgent, is_spam, count in connection.execute(query.group_by(*groups)):
        urgent += count if is_urgent else 0
        if is_spam:
            spam += count
        else:
            by_request.update(dict.fromkeys(json.loads(requests or "[]") or (), count))
    return Mix(sorted(by_request.items(), key=lambda pair: (-pair[1], pair[0])), urgent, spam)


@dataclass(frozen=True)
class MailFigures:
    by_step: list[Counter[Verdict]]
    stops_by_reason: Counter[Reason]  # A mail stands under each of its reasons.
    mix: Mix

    @property
    def total(self) -> Counter[Verdict]:
        return sum(self.by_step, Counter())


def mail_figures(connection: Connection, mailboxes: list[str], period: Period) -> MailFigures:
    """Count the mail that came, by what the desk first made of it.

    That verdict is read from the audit log, where it never changes. A conversation's row tells only
    how it stands now: an answered stop looks drafted, and a rejected draft looks stopped.
    """
    mix = mix_of(connection, came_in(mailboxes, period))
    figures = MailFigures([Counter() for _ in period.steps], Counter(), mix)
    for step, is_ignored, action, data, count in connection.execute(_counts(mailboxes, period)):
        verdict = _VERDICTS.get(action, "ignored" if is_ignored else "unjudged")
        figures.by_step[step][verdict] += count
        if verdict == "stopped":
            reasons = [Reason(code) for code in json.loads(data).get("reasons", ())]
            figures.stops_by_reason.update(dict.fromkeys(main_reasons(reasons), count))
    return figures


@dataclass(frozen=True)
class Waits:
    """How long it took from a draft's first card until a person approved it."""

    by_band: dict[str, int]
    median: timedelta | None
    nine_in_ten: timedelta | None


@dataclass(frozen=True)
class DraftFigures:
    by_step: list[Counter[Fate]]
    waits: Waits

    @property
    def total(self) -> Counter[Fate]:
        return sum(self.by_step, Counter())


def draft_figures(
    connection: Connection, which: ColumnElement[bool], period: Period
) -> DraftFigures:
    """Count what people made of the drafts, and how long they took."""
    in_period = which & decided_in(period)
    fates = select(period.step_of(_DECIDED_AT).label("step"), FATE.label("fate"))
    each = fates.where(in_period, FATE.is_not(None)).subquery().c
    counts = select(each.step, each.fate, func.count()).group_by(each.step, each.fate)
    by_step: list[Counter[Fate]] = [Counter() for _ in period.steps]
    for step, fate, count in connection.execute(counts):
        by_step[step][fate] = count
    return DraftFigures(by_step, _waits(connection, in_period))


# These pick out the rows behind a figure, for the list that it links to.


def came_in(mailboxes: list[str], period: Period) -> ColumnElement[bool]:
    return inbound.c.mailbox.in_(mailboxes) & (inbound.c.received_at >= period.start)


def decided_in(period: Period) -> ColumnElement[bool]:
    return period.start <= _DECIDED_AT


def judged_as(verdict: Verdict) -> ColumnElement[bool]:
    if action := next((action for action, each in _VERDICTS.items() if each == verdict), None):
        return _has_verdict(audit.c.action == action)
    is_ignored = func.coalesce(inbound.c.outcome, "") == Outcome.IGNORED
    return _verdict().is_(None) & (is_ignored if verdict == "ignored" else ~is_ignored)


def stopped_for(reason: Reason) -> ColumnElement[bool]:
    def has(each: Reason) -> ColumnElement[bool]:
        return audit.c.data.contains(f'"{each}"', autoescape=True)

    is_always_counted = reason in main_reasons((reason, Reason.OUT_OF_SCOPE))
    counts = has(reason) if is_always_counted else has(reason) & ~has(Reason.OUT_OF_SCOPE)
    return _has_verdict(audit.c.action == f"mail.{Outcome.MANUAL_REVIEW}", counts)


def asks_for(request: RequestType) -> ColumnElement[bool]:
    has_it = cast(inbound.c.requests, Text).contains(f'"{request}"', autoescape=True)
    return has_it & inbound.c.joined_to.is_(None) & ~inbound.c.is_spam


def _first_day(day: date, unit: Unit) -> date:
    if unit == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if unit == "week" else day


def _counts(mailboxes: list[str], period: Period) -> Executable:
    """Build a query with one row for each step and set of reasons, however many mails there are."""
    mails = (
        select(
            period.step_of(inbound.c.received_at).label("step"),
            (inbound.c.outcome == Outcome.IGNORED).label("is_ignored"),
            _verdict().label("verdict"),
        )
        .where(came_in(mailboxes, period))
        .cte("mails")
        .prefix_with("MATERIALIZED")  # Or PostgreSQL looks each verdict up twice.
    )
    groups = (mails.c.step, mails.c.is_ignored, audit.c.action, audit.c.data)
    with_verdicts = mails.outerjoin(audit, audit.c.seq == mails.c.verdict)
    return select(*groups, func.count()).select_from(with_verdicts).group_by(*groups)


def _verdict() -> ColumnElement[int]:
    # A mail that was joined to another before its turn came has no verdict of its own.
    return func.coalesce(_first_verdict(inbound.c.id), _first_verdict(inbound.c.joined_to))


def _has_verdict(*where: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(audit.c.seq == _verdict(), *where)


def _first_verdict(mail_id: ColumnElement[str]) -> ColumnElement[int]:
    entry = audit.alias()
    # Adding 0 keeps PostgreSQL from walking through the whole log in the order of its key.
    first = select(func.min(entry.c.seq + 0)).where(entry.c.action.in_(_VERDICTS))
    return first.where(entry.c.subject_id == mail_id).correlate(inbound).scalar_subquery()


def _waits(connection: Connection, which: ColumnElement[bool]) -> Waits:
    wait = _milliseconds_waited(which).c.wait
    rank, of = func.row_number().over(order_by=wait), func.count().over()
    bands = ((wait < end // _MILLISECOND, name) for name, end in _BANDS.items())
    band = case(*bands, else_=_LAST_BAND)
    ranked = select(wait, band.label("band"), rank.label("rank"), of.label("of")).subquery().c

    def shortest_that_covers(percent: int) -> ColumnElement[int]:
        return func.min(case((ranked.rank * 100 >= ranked.of * percent, ranked.wait)))

    query = select(ranked.band, func.count(), shortest_that_covers(50), shortest_that_covers(90))
    rows = connection.execute(query.group_by(ranked.band)).all()
    counts = dict.fromkeys((*_BANDS, _LAST_BAND), 0) | {row[0]: row[1] for row in rows}
    median, nine_in_ten = (
        min((row[n] * _MILLISECOND for row in rows if row[n] is not None), default=None)
        for n in (2, 3)
    )
    return Waits(counts, median, nine_in_ten)


def _milliseconds_waited(which: ColumnElement[bool]) -> Subquery:
    """Select each approved draft's wait. An edit, a redraft or an expiry does not restart it."""
    card, earlier = approvals.alias(), approvals.alias()
    # The card after an expiry does not name the one before it. They share their mail and step.
    first_for_its_mail = select(func.min(card.c.created_at)).where(
        card.c.inbound_id == approvals.c.inbound_id, card.c.step == approvals.c.step
    )
    since = func.coalesce(first_for_its_mail.scalar_subquery(), approvals.c.created_at)
    versions = (
        select(approvals.c.seq.label("last"), approvals.c.approved_at, since.label("since"))
        .add_columns(approvals.c.seq, approvals.c.supersedes)
        .where(which, FATE.in_(("unchanged", "edited")))
        .cte("versions", recursive=True)
    )
    versions = versions.union_all(
        select(versions.c.last, versions.c.approved_at, earlier.c.created_at)
        .add_columns(earlier.c.seq, earlier.c.supersedes)
        .where(earlier.c.id == versions.c.supersedes, earlier.c.seq < versions.c.seq)
    )
    wait = read_as(versions.c.approved_at, BigInteger) - read_as(versions.c.since, BigInteger)
    longest = func.max(case((wait > 0, wait), else_=0))  # A clock may have been put back.
    return select(longest.label("wait")).group_by(versions.c.last).subquery()
