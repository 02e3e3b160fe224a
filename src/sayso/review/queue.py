"""What is waiting for one reviewer, what comes next, and who is at work."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection, func, select, union_all

from sayso.config import Config
from sayso.desk.classification import RequestType
from sayso.gate import alerts, queries
from sayso.gate.actor import Actor
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.gate.draft import ACTION_CHANNELS
from sayso.gate.status import OPEN, Status
from sayso.inbox import absences, conversations, holds, tasks
from sayso.inbox.absences import Absence
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.inbox.tasks import Task
from sayso.review.card import may_renew
from sayso.review.queue_order import EVERYTHING, Entry, Filter, Part, entries_of
from sayso.review.queue_rows import Row, row_of_entry
from sayso.review.refunds import IS_REVIEWERS_REFUND
from sayso.review.teamwork import item_id_of
from sayso.store import tables
from sayso.store.tables import approvals, inbound

Work = Approval | Conversation | Task

IS_ACTION = approvals.c.channel.in_(ACTION_CHANNELS)
# Stopped, waiting for its card, or with a card that waits for approval, and not snoozed.
IS_UNANSWERED = ~conversations.IS_SNOOZED & inbound.c.id.in_(
    union_all(  # Each part has an index, which an OR of them would not use.
        select(inbound.c.id).where(conversations.IS_OPEN_STOP).correlate(None),
        select(inbound.c.id).where(conversations.IS_WAITING).correlate(None),
        select(approvals.c.inbound_id).where(
            approvals.c.status == Status.PENDING, ~IS_REVIEWERS_REFUND
        ),
    )
)

_TO_DECIDE = (Part.URGENT, Part.UNKNOWN, Part.CARDS, Part.WAITING, Part.TASKS)
_UNREAD = select(func.count()).where(inbound.c.stage.in_((Stage.CLASSIFY, Stage.DECIDE)))


@dataclass(frozen=True)
class Line:
    """One page of one part of the queue."""

    rows: list[tuple[Entry, Row]]
    count: int  # Of the whole part.
    has_more: bool


@dataclass(frozen=True)
class Queue:
    alerts: list[Alert]
    lines: dict[Part, Line]
    holders: dict[str, list[str]]  # The colleagues who have an item open, by its id.
    unread_count: int
    # Of all that waits, whatever the filter:
    requests: Counter[RequestType]
    task_count: int
    snoozed_count: int

    @property
    def is_empty(self) -> bool:
        return not any(line.count for line in self.lines.values())

    @property
    def count(self) -> int:
        """How much there is to decide, spam aside."""
        return sum(self.lines[part].count for part in _TO_DECIDE)


def queue_of(
    services: ServerServices,
    reviewer: Actor,
    chosen: Filter = EVERYTHING,
    limit: int | None = None,
    after: tuple[int, ...] = (),
) -> Queue:
    """Return a reviewer's queue. `after` is the last `place` of the page before."""
    with services.database.snapshot() as connection:
        entries = entries_of(services, connection, reviewer)
        awake = list(filter(EVERYTHING.admits, entries))
        admitted = list(filter(chosen.admits, entries))

        def line(part: Part) -> Line:
            whole = [entry for entry in admitted if entry.part is part]
            rest = [entry for entry in whole if entry.place > after] if after else whole
            page = rest[:limit]
            rows = [
                (each, row) for each in page if (row := row_of_entry(services, connection, each))
            ]
            return Line(rows, len(whole), has_more=len(rest) > len(page))

        unread = _UNREAD.where(inbound.c.mailbox.in_(services.policy.accounts_of(reviewer)))
        return Queue(
            alerts=alerts_for(services, connection, reviewer)[:limit],
            lines={part: line(part) for part in Part},
            holders=holds.of_others(connection, reviewer.name, services.database.now()),
            unread_count=connection.execute(unread).scalar_one(),
            requests=Counter(request for entry in awake for request in entry.requests),
            task_count=sum(bool(entry.task_kinds) for entry in awake),
            snoozed_count=len(entries) - len(awake),
        )


def alerts_for(services: Services, connection: Connection, reviewer: Actor) -> list[Alert]:
    raised = alerts.open_alerts(connection)
    return [each for each in raised if services.policy.is_notified_of(reviewer, each.account)]


def decided_by(services: Services, reviewer: Actor) -> list[str]:
    """List the mailboxes on whose mail a reviewer may act."""
    config, may_decide = services.config, services.policy.may_decide
    return [name for name in config.mailboxes if may_decide(reviewer, name, config.desk_of(name))]


def next_for(
    services: ServerServices,
    reviewer: Actor,
    passed: Collection[str] = (),
    chosen: Filter = EVERYTHING,
) -> Work | None:
    """Return the first thing in the queue that a reviewer can get on with.

    It is not what a colleague has open or is assigned, nor a task that waits for something else.
    A conversation's id in `passed` also stands for its card and its tasks.
    """
    with services.database.snapshot() as connection:
        held = holds.of_others(connection, reviewer.name, services.database.now())
        for entry in filter(chosen.admits, entries_of(services, connection, reviewer)):
            is_theirs = entry.assignee in (None, reviewer.name, chosen.assignee)
            is_free = is_theirs and entry.item_id not in held
            if not is_free or entry.item_id in passed or entry.part is Part.RENEWABLE:
                continue
            for work in _work_in(services, connection, reviewer, entry):
                if work.id not in passed and not _waits_for_something_else(work):
                    return work
    return None


def leftover_for(services: ServerServices, reviewer: Actor, seen: Collection[str]) -> Work | None:
    """Return the first thing that a reviewer could decide, though `next_for` passes it over."""
    with services.database.snapshot() as connection:
        held = holds.of_others(connection, reviewer.name, services.database.now())
        entries = filter(EVERYTHING.admits, entries_of(services, connection, reviewer))
        for entry in (each for each in entries if each.item_id not in held):
            for work in _work_in(services, connection, reviewer, entry):
                if work.id not in seen:
                    return work
    return None


def hold_if_free(services: Services, reviewer: Actor, work: Work) -> bool:
    """Hold what a reviewer is being led to. False if a colleague was quicker."""
    item_id = work.inbound_id if isinstance(work, Task) else item_id_of(work)
    with services.database.write() as transaction:
        if item_id in holds.of_others(transaction.connection, reviewer.name, transaction.now):
            return False
        holds.take(transaction, item_id, reviewer.name)
    return True


def _work_in(
    services: ServerServices, connection: Connection, reviewer: Actor, entry: Entry
) -> Iterator[Work]:
    """Yield what a reviewer may decide of an entry: its card or its stop, and then its tasks."""
    if card := queries.get(connection, entry.card_id or ""):
        if entry.part is Part.RENEWABLE:
            may_decide = may_renew(services, reviewer, card)
        else:
            may_decide = services.policy.may_decide_on(reviewer, card)
        if may_decide and entry.part is not Part.LEAVING:
            yield card
    if entry.mailbox not in decided_by(services, reviewer):
        return
    if entry.is_unanswered and card is None:
        yield from conversations.find(connection, inbound.c.id == entry.item_id)
    yield from tasks.find(connection, tables.tasks.c.inbound_id == entry.item_id, tasks.IS_OPEN)


def _waits_for_something_else(work: Work) -> bool:
    """Say whether it is a task that the customer has yet to confirm, or that an action takes."""
    return isinstance(work, Task) and (
        work.is_unproven or work.action_status in (*OPEN, Status.SENT)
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
