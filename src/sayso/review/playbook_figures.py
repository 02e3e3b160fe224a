"""How each playbook's replies fared, and how long customers waited for their first."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import median_low
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Result,
    Select,
    Text,
    cast,
    exists,
    func,
    select,
)
from sqlalchemy import type_coerce as read_as

from sayso.gate.approval import ACTION_STEP
from sayso.gate.status import Status
from sayso.inbox.conversations import WAITS_SINCE
from sayso.review.figures import FATE, Fate, Period, Scope, decided_in
from sayso.store.tables import approvals, inbound

_PLAYBOOKS = cast(approvals.c.playbooks, Text)
_MINUTE_MILLISECONDS = 60_000


@dataclass
class Replies:
    """The replies of one playbook, of people, or of all."""

    fates: Counter[Fate] = field(default_factory=Counter)
    first_by_minutes: Counter[int] = field(default_factory=Counter)  # That the customer waited.

    @property
    def time_to_first_reply(self) -> timedelta | None:
        """The median."""
        waits = list(self.first_by_minutes.elements())
        return timedelta(minutes=median_low(waits)) if waits else None


@dataclass(frozen=True)
class PlaybookFigures:
    by_playbook: dict[str, Replies]  # The busiest first. A reply stands under each that wrote it.
    by_people: Replies
    in_all: Replies


def playbook_figures(connection: Connection, scope: Scope, period: Period) -> PlaybookFigures:
    found, by_people, in_all = defaultdict[str, Replies](Replies), Replies(), Replies()
    decided = select(_PLAYBOOKS.label("playbooks"), FATE.label("fate")).where(
        scope.drafts, decided_in(period), FATE.in_(("unchanged", "edited", "rejected"))
    )
    for playbooks, fate, count in _counted(connection, decided):
        for name in _names(playbooks):
            found[name].fates[fate] += count

    wait = read_as(approvals.c.sent_at, BigInteger) - read_as(WAITS_SINCE, BigInteger)
    first = select(_PLAYBOOKS.label("playbooks"), (wait // _MINUTE_MILLISECONDS).label("minutes"))
    first = first.join_from(approvals, inbound, inbound.c.id == approvals.c.inbound_id)
    first = first.where(_is_first_reply(scope, period))
    for playbooks, minutes, count in _counted(connection, first):
        for replies in (in_all, *([found[name] for name in _names(playbooks)] or [by_people])):
            replies.first_by_minutes[max(minutes, 0)] += count  # A clock may have been put back.

    busiest_first = sorted(found.items(), key=lambda pair: (-pair[1].fates.total(), pair[0]))
    return PlaybookFigures(dict(busiest_first), by_people, in_all)


def is_written_by(playbook: str) -> ColumnElement[bool]:
    return _PLAYBOOKS.contains(json.dumps(playbook), autoescape=True)


def _counted(connection: Connection, pairs: Select[str, Any]) -> Result[Any, Any, int]:
    """Count how often each pair occurs."""
    first, second = pairs.subquery().c
    return connection.execute(select(first, second, func.count()).group_by(first, second))


def _is_first_reply(scope: Scope, period: Period) -> ColumnElement[bool]:
    earlier = approvals.alias()
    has_an_earlier = exists().where(
        earlier.c.inbound_id == approvals.c.inbound_id,
        earlier.c.seq + 0 < approvals.c.seq,
        earlier.c.step != ACTION_STEP,
        earlier.c.status + "" == Status.SENT,
    )
    is_a_reply = approvals.c.account.in_(scope.mailboxes) & (approvals.c.step != ACTION_STEP)
    return is_a_reply & (approvals.c.sent_at >= period.start) & ~has_an_earlier


def _names(playbooks: str | None) -> list[str]:
    return json.loads(playbooks or "[]") or []
