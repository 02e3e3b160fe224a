"""What is waiting for one reviewer, and who is at work."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.config import Config
from sayso.desk.reasons import Reason
from sayso.gate import alerts, queries
from sayso.gate.actor import Actor
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import absences, conversations
from sayso.inbox.absences import Absence
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.services import Services
from sayso.store.tables import approvals, inbound

Row = TypeVar("Row", Approval, Conversation)
_IS_PRESSING = conversations.IS_OPEN_STOP & ~conversations.CAN_WAIT
_IS_FOR_LATER = conversations.IS_OPEN_STOP & conversations.CAN_WAIT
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
    unknown: Line[Approval]
    leaving: Line[Approval]
    cards: Line[Approval]
    pressing: Line[Conversation]
    waiting: Line[Conversation]  # For its card.
    later: Line[Conversation]  # Strangers, and mail that asks for no status.
    expired_count: int
    unread_count: int


def queue_of(
    services: Services, reviewer: Actor, limit: int | None = None, after: int = 0
) -> Queue:
    """Return a reviewer's queue. `after` is the last `seq` of the page before."""
    mine = services.policy.visible_to(reviewer)
    my_mail = inbound.c.mailbox.in_(services.policy.accounts_of(reviewer))
    one_more = limit and limit + 1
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

        def cards(*statuses: Status) -> Line[Approval]:
            where = mine & queries.has_status(statuses)
            found = queries.find(connection, where, approvals.c.seq + 0 > after, limit=one_more)
            return line(found, where)

        raised = alerts.open_alerts(connection)
        heard = [each for each in raised if services.policy.is_notified_of(reviewer, each.account)]
        return Queue(
            alerts=heard[:limit],
            unknown=cards(Status.SEND_UNKNOWN),
            leaving=cards(Status.APPROVED, Status.SENDING),
            cards=cards(Status.PENDING),
            pressing=mail(_IS_PRESSING),
            waiting=mail(conversations.IS_WAITING),
            later=mail(_IS_FOR_LATER),
            expired_count=_count(connection, my_mail & _IS_EXPIRED),
            unread_count=_count(connection, my_mail & _IS_UNREAD),
        )


def decided_by(services: Services, reviewer: Actor) -> list[str]:
    """List the mailboxes on whose mail a reviewer may act."""
    config, may_decide = services.config, services.policy.may_decide
    return [name for name in config.mailboxes if may_decide(reviewer, name, config.desk_of(name))]


def next_for(
    services: Services, reviewer: Actor, passed: Collection[str] = (), *, also_taken: bool = False
) -> Approval | Conversation | None:
    """Return the first thing that a reviewer can decide. Cards come first, since they expire."""
    theirs = inbound.c.mailbox.in_(decided_by(services, reviewer)) & inbound.c.id.not_in(passed)
    if not also_taken:
        theirs &= func.coalesce(inbound.c.taken_by, reviewer.name) == reviewer.name
    with services.database.snapshot() as connection:
        for status in (Status.SEND_UNKNOWN, Status.PENDING):
            unseen = services.policy.visible_to(reviewer) & approvals.c.id.not_in(passed)
            for card in _cards(connection, unseen & (approvals.c.status == status)):
                if services.policy.may_decide_on(reviewer, card):
                    return card
        for where in (_IS_PRESSING, conversations.IS_WAITING, _IS_FOR_LATER):
            if found := conversations.find(connection, theirs, where, limit=1):
                return found[0]
    return None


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
