"""What is waiting for one reviewer, and who is at work."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, exists, func, select, union_all

from sayso.config import Config
from sayso.desk.reasons import Reason
from sayso.gate import alerts, queries
from sayso.gate.actor import Actor
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.gate.draft import ACTION_CHANNELS
from sayso.gate.status import Status
from sayso.inbox import absences, conversations, renewals, tasks
from sayso.inbox.absences import Absence
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.services import Services
from sayso.inbox.tasks import Task
from sayso.review.refunds import IS_REVIEWERS_REFUND
from sayso.store import tables
from sayso.store.tables import approvals, inbound

Row = TypeVar("Row", Approval, Conversation, Task)

LATELY = timedelta(days=7)  # An older expired draft is found by a search.
IS_ACTION = approvals.c.channel.in_(ACTION_CHANNELS)

_WITH_A_CARD = select(approvals.c.inbound_id).where(
    approvals.c.status == Status.PENDING, ~IS_REVIEWERS_REFUND
)
_WITHOUT_A_CARD = union_all(  # Each part has an index, which an OR of the two would not use.
    select(inbound.c.id).where(conversations.IS_OPEN_STOP).correlate(None),
    select(inbound.c.id).where(conversations.IS_WAITING).correlate(None),
)
# Stopped, waiting for its card, or with a card that waits for approval.
IS_UNANSWERED = inbound.c.id.in_(union_all(*_WITHOUT_A_CARD.selects, _WITH_A_CARD))

_IS_URGENT_CARD = ~IS_REVIEWERS_REFUND & exists().where(
    inbound.c.id == approvals.c.inbound_id, inbound.c.is_urgent
)
_IS_URGENT_TASK = tables.tasks.c.kind.in_(tasks.URGENT_KINDS)
_IS_CALM_STOP = conversations.IS_OPEN_STOP & ~inbound.c.is_urgent
_IS_PRESSING = _IS_CALM_STOP & ~conversations.CAN_WAIT
_IS_WAITING = conversations.IS_WAITING & ~inbound.c.is_urgent
_IS_FOR_LATER = _IS_CALM_STOP & conversations.CAN_WAIT & ~inbound.c.is_spam
_IS_SPAM = _IS_CALM_STOP & conversations.CAN_WAIT & inbound.c.is_spam
_IS_EXPIRED = conversations.IS_OPEN_STOP & conversations.has_reason(Reason.DRAFT_EXPIRED)
_IS_UNREAD = inbound.c.stage.in_((Stage.CLASSIFY, Stage.DECIDE))


@dataclass(frozen=True)
class Line(Generic[Row]):
    """One page of one part of the queue, the oldest first."""

    rows: list[Row]
    count: int  # Of the whole line.
    has_more: bool


@dataclass(frozen=True)
class Queue:
    alerts: list[Alert]
    urgent: Line[Conversation]  # With a card, or without. It is in no other line.
    urgent_tasks: Line[Task]
    unknown: Line[Approval]
    unknown_actions: Line[Approval]
    leaving: Line[Approval]
    cards: Line[Approval]
    renewable: Line[Approval]  # Drafts that expired lately, and answer no mail.
    pressing: Line[Conversation]
    waiting: Line[Conversation]  # For its card.
    tasks: Line[Task]
    later: Line[Conversation]  # Strangers' mail, and thank-yous.
    spam: Line[Conversation]
    mail_of: dict[str, Conversation]  # That of `cards`, by its id.
    expired_count: int
    unread_count: int


def queue_of(
    services: Services, reviewer: Actor, limit: int | None = None, after: int = 0
) -> Queue:
    """Return a reviewer's queue. `after` is the last `seq` of the page before."""
    mine = services.policy.visible_to(reviewer)
    my_mail = inbound.c.mailbox.in_(services.policy.accounts_of(reviewer))
    one_more, now = limit and limit + 1, services.database.now()
    with services.database.snapshot() as connection:

        def line(found: list[Row], where: ColumnElement[bool]) -> Line[Row]:
            rows = found[:limit]
            has_more = len(found) > len(rows)
            count = _count(connection, where) if has_more or after else len(rows)
            return Line(rows, count, has_more)

        def mail(where: ColumnElement[bool]) -> Line[Conversation]:
            # Adding 0 keeps SQLite from walking through all mail in the order of its key.
            found = conversations.find(
                connection, my_mail, where, inbound.c.seq + 0 > after, limit=one_more
            )
            return line(found, my_mail & where)

        def to_do(which: ColumnElement[bool]) -> Line[Task]:
            where = my_mail & tasks.IS_OPEN & which
            found = tasks.find(connection, where, tables.tasks.c.seq > after, limit=one_more)
            return line(found, where & (inbound.c.id == tables.tasks.c.inbound_id))

        def cards(which: ColumnElement[bool]) -> Line[Approval]:
            where = mine & which
            found = queries.find(connection, where, approvals.c.seq + 0 > after, limit=one_more)
            return line(found, where)

        raised = alerts.open_alerts(connection)
        heard = [each for each in raised if services.policy.is_notified_of(reviewer, each.account)]
        pending = cards(queries.has_status([Status.PENDING]) & ~_IS_URGENT_CARD)
        answered = inbound.c.id.in_([each.inbound_id for each in pending.rows])
        return Queue(
            alerts=heard[:limit],
            urgent=mail(IS_UNANSWERED & inbound.c.is_urgent),
            urgent_tasks=to_do(_IS_URGENT_TASK),
            unknown=cards(queries.has_status([Status.SEND_UNKNOWN]) & ~IS_ACTION),
            unknown_actions=cards(queries.has_status([Status.SEND_UNKNOWN]) & IS_ACTION),
            leaving=cards(queries.has_status([Status.APPROVED, Status.SENDING])),
            cards=pending,
            renewable=cards(renewals.is_renewable(now) & (approvals.c.changed_at > now - LATELY)),
            pressing=mail(_IS_PRESSING),
            waiting=mail(_IS_WAITING),
            tasks=to_do(~_IS_URGENT_TASK),
            later=mail(_IS_FOR_LATER),
            spam=mail(_IS_SPAM),
            mail_of={each.id: each for each in conversations.find(connection, answered)},
            expired_count=_count(connection, my_mail & _IS_EXPIRED),
            unread_count=_count(connection, my_mail & _IS_UNREAD),
        )


def decided_by(services: Services, reviewer: Actor) -> list[str]:
    """List the mailboxes on whose mail a reviewer may act."""
    config, may_decide = services.config, services.policy.may_decide
    return [name for name in config.mailboxes if may_decide(reviewer, name, config.desk_of(name))]


def next_for(
    services: Services, reviewer: Actor, passed: Collection[str] = (), *, also_taken: bool = False
) -> Approval | Conversation | Task | None:
    """Return the first thing that a reviewer can decide.

    What is urgent comes first. Then come cards, since they expire, and spam comes last.
    """
    decided = inbound.c.mailbox.in_(decided_by(services, reviewer))
    theirs = decided & inbound.c.id.not_in(passed)
    if not also_taken:
        theirs &= func.coalesce(inbound.c.taken_by, reviewer.name) == reviewer.name
    unseen = services.policy.visible_to(reviewer) & approvals.c.id.not_in(passed)
    with services.database.snapshot() as connection:

        def card(where: ColumnElement[bool]) -> Approval | None:
            found = _cards(connection, unseen & where)
            return next((c for c in found if services.policy.may_decide_on(reviewer, c)), None)

        def mail(where: ColumnElement[bool]) -> Conversation | None:
            return next(iter(conversations.find(connection, theirs, where, limit=1)), None)

        def task(which: ColumnElement[bool]) -> Task | None:
            where = decided, tasks.IS_OPEN, which, tables.tasks.c.id.not_in(passed)
            return next(iter(tasks.find(connection, *where, limit=1)), None)

        is_pending = approvals.c.status == Status.PENDING
        return (
            card(is_pending & _IS_URGENT_CARD)
            or mail(inbound.c.id.in_(_WITHOUT_A_CARD) & inbound.c.is_urgent)
            or task(_IS_URGENT_TASK)
            or card(approvals.c.status == Status.SEND_UNKNOWN)
            or card(is_pending)
            or mail(_IS_PRESSING)
            or mail(_IS_WAITING)
            or task(~_IS_URGENT_TASK)
            or mail(_IS_FOR_LATER)
            or mail(_IS_SPAM)
        )


@dataclass(frozen=True)
class Presence:
    """Who is at work now, in the business's own time zone."""

    config: Config
    now: datetime
    away: dict[str, Absence]

    @property
    def is_open(self) -> bool:
        return self.config.working_hours.is_open(self.now)

    @property
    def opens_at(self) -> datetime | None:
        return self.config.working_hours.next_opening(self.now)

    def day_of(self, moment: datetime) -> date:
        return self.config.working_hours.day_of(moment)

    def why_no_card(self, mailbox: str) -> str:
        if self.config.approvers_of(mailbox, self.config.desk_of(mailbox)) <= self.away.keys():
            return "All its approvers are away."
        if not self.is_open:
            return "Its card is made when work starts."
        return "Its card was held back until someone asks for it."

    def deputies_for(self, reviewer: str) -> list[str]:
        return sorted(absences.possible_deputies(self.config, reviewer, self.away.keys()))

    def deserted_desks_of(self, reviewer: str) -> list[str]:
        return absences.deserted_desks(self.config, reviewer, self.away.keys())


def presence_of(services: Services) -> Presence:
    now = services.database.now()
    with services.database.read() as connection:
        return Presence(services.config, now, absences.current(connection, now))


def go_away(services: Services, reviewer: Actor, back_on: date, deputy: str | None) -> list[str]:
    """Mark a reviewer as away until that day begins. Returns the desks left with nobody."""
    until = services.config.working_hours.start_of(back_on)
    with services.database.write() as transaction:
        return absences.begin(services.config, transaction, reviewer, until, deputy)


def come_back(services: Services, reviewer: Actor) -> None:
    with services.database.write() as transaction:
        absences.end(transaction, reviewer)


def _cards(connection: Connection, where: ColumnElement[bool]) -> Iterator[Approval]:
    """Yield the cards a few at a time, since the first is nearly always the one."""
    after = 0
    while found := queries.find(connection, where, approvals.c.seq + 0 > after, limit=50):
        yield from found
        after = found[-1].seq


def _count(connection: Connection, where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(where)).scalar_one()
