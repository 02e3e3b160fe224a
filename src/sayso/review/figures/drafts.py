"""What people made of the desks' and the agents' drafts, and how long they took."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import BigInteger, ColumnElement, Connection, Subquery, case, func, select
from sqlalchemy import type_coerce as read_as

from sayso.gate.queries import happens_to_be
from sayso.gate.status import Status
from sayso.review.figures.periods import Period
from sayso.store.tables import approvals

Fate = Literal["unchanged", "edited", "rejected", "by_rule", "expired"]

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
_FATE = case(
    (happens_to_be(Status.SUPERSEDED), None),
    (happens_to_be(Status.REJECTED), "rejected"),
    (approvals.c.approved_by.startswith("rule:"), "by_rule"),
    (approvals.c.approved_at.is_not(None) & approvals.c.edited_by.is_not(None), "edited"),
    (approvals.c.approved_at.is_not(None), "unchanged"),
    (happens_to_be(Status.EXPIRED), "expired"),
)
_DECIDED_AT = case(
    (happens_to_be(Status.REJECTED), approvals.c.changed_at),
    else_=func.coalesce(approvals.c.approved_at, approvals.c.changed_at),
)


@dataclass(frozen=True)
class Waits:
    """From a draft's first card until a person approved it."""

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
    in_period = which & (period.start <= _DECIDED_AT)
    fates = select(period.step_of(_DECIDED_AT).label("step"), _FATE.label("fate"))
    each = fates.where(in_period, _FATE.is_not(None)).subquery().c
    counts = select(each.step, each.fate, func.count()).group_by(each.step, each.fate)
    by_step: list[Counter[Fate]] = [Counter() for _ in period.steps]
    for step, fate, count in connection.execute(counts):
        by_step[step][fate] = count
    return DraftFigures(by_step, _waits(connection, in_period))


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
    """An edit, a redraft or an expiry does not start the clock anew."""
    card, earlier = approvals.alias(), approvals.alias()
    # The card after an expiry does not name the one before it. They share their mail.
    first_for_its_mail = select(func.min(card.c.created_at)).where(
        card.c.inbound_id == approvals.c.inbound_id
    )
    since = func.coalesce(first_for_its_mail.scalar_subquery(), approvals.c.created_at)
    versions = (
        select(approvals.c.seq.label("last"), approvals.c.approved_at, since.label("since"))
        .add_columns(approvals.c.seq, approvals.c.supersedes)
        .where(which, _FATE.in_(("unchanged", "edited")))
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
