"""What is waiting for one reviewer."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.core import Core
from sayso.desk.reasons import Reason
from sayso.gate import alerts, queries
from sayso.gate.actor import Actor
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbound import items
from sayso.inbound.items import Item, Stage
from sayso.store.tables import approvals, inbound

Row = TypeVar("Row", Approval, Item)


_IS_PRESSING = items.IS_OPEN_STOP & ~items.CAN_WAIT
_IS_FOR_LATER = items.IS_OPEN_STOP & items.CAN_WAIT
_IS_EXPIRED = items.IS_OPEN_STOP & items.has_reason(Reason.DRAFT_EXPIRED)
_IS_UNREAD = inbound.c.stage.in_((Stage.CLASSIFY, Stage.DECIDE))


@dataclass(frozen=True)
class Line(Generic[Row]):
    """One page of it, the oldest first."""

    rows: list[Row]
    count: int  # Of the whole line.
    has_more: bool


@dataclass(frozen=True)
class Queue:
    alerts: list[Alert]
    unknown: Line[Approval]
    leaving: Line[Approval]
    cards: Line[Approval]
    pressing: Line[Item]
    waiting: Line[Item]  # For its card.
    later: Line[Item]  # Strangers, and mail that asks for no status.
    expired_count: int
    unread_count: int


def queue_of(core: Core, reviewer: Actor, limit: int | None = None, after: int = 0) -> Queue:
    """`after` is the last `seq` of the page before."""
    mine = core.policy.visible_to(reviewer)
    my_mail = inbound.c.mailbox.in_(core.policy.accounts_of(reviewer))
    one_more = limit and limit + 1
    with core.database.snapshot() as connection:

        def line(found: list[Row], where: ColumnElement[bool]) -> Line[Row]:
            rows = found[:limit]
            has_more = len(found) > len(rows)
            count = _count(connection, where) if has_more or after else len(rows)
            return Line(rows, count, has_more)

        def mail(where: ColumnElement[bool]) -> Line[Item]:
            # The sum keeps SQLite from walking through all mail in the order of its key.
            found = items.find(
                connection, my_mail, where, inbound.c.seq + 0 > after, limit=one_more
            )
            return line(found, my_mail & where)

        def cards(*statuses: Status) -> Line[Approval]:
            where = mine & queries.has_status(statuses)
            found = queries.find(connection, where, approvals.c.seq + 0 > after, limit=one_more)
            return line(found, where)

        raised = alerts.open_alerts(connection)
        heard = [each for each in raised if core.policy.hears_of(reviewer, each.account)]
        return Queue(
            alerts=heard[:limit],
            unknown=cards(Status.SEND_UNKNOWN),
            leaving=cards(Status.APPROVED, Status.SENDING),
            cards=cards(Status.PENDING),
            pressing=mail(_IS_PRESSING),
            waiting=mail(items.IS_WAITING),
            later=mail(_IS_FOR_LATER),
            expired_count=_count(connection, my_mail & _IS_EXPIRED),
            unread_count=_count(connection, my_mail & _IS_UNREAD),
        )


def decided_by(core: Core, reviewer: Actor) -> list[str]:
    """The mailboxes on whose mail they may act."""
    config, may_decide = core.config, core.policy.may_decide
    return [name for name in config.mailboxes if may_decide(reviewer, name, config.desk_of(name))]


def next_for(
    core: Core, reviewer: Actor, passed: Collection[str] = (), *, also_taken: bool = False
) -> Approval | Item | None:
    """The first thing that they can decide. Cards come first, since they expire."""
    theirs = inbound.c.mailbox.in_(decided_by(core, reviewer)) & inbound.c.id.not_in(passed)
    if not also_taken:
        theirs &= func.coalesce(inbound.c.taken_by, reviewer.name) == reviewer.name
    with core.database.snapshot() as connection:
        for status in (Status.SEND_UNKNOWN, Status.PENDING):
            unseen = core.policy.visible_to(reviewer) & approvals.c.id.not_in(passed)
            for card in _cards(connection, unseen & (approvals.c.status == status)):
                if core.policy.may_decide_on(reviewer, card):
                    return card
        for where in (_IS_PRESSING, items.IS_WAITING, _IS_FOR_LATER):
            if found := items.find(connection, theirs, where, limit=1):
                return found[0]
    return None


def _cards(connection: Connection, where: ColumnElement[bool]) -> Iterator[Approval]:
    """A few at a time, since the first is nearly always the one."""
    after = 0
    while found := queries.find(connection, where, approvals.c.seq + 0 > after, limit=50):
        yield from found
        after = found[-1].seq


def _count(connection: Connection, where: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(where)).scalar_one()
