"""The one order of a reviewer's work, which the queue, Next and the terminal all follow.

It reads a few columns of what is open, through indexes, so the size of the history does not matter.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from sayso.desk.classification import RequestType
from sayso.desk.playbooks.request import TaskKind
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.status import Status
from sayso.inbox import conversations, renewals, snooze, spam, tasks
from sayso.inbox.conversations import Stage
from sayso.inbox.server_services import ServerServices
from sayso.store import AnyRow, tables
from sayso.store.tables import approvals, inbound, to_milliseconds

LATELY = timedelta(days=7)  # An older expired draft is found by a search.
NOBODY = "-"  # As a filter's assignee.


class Part(StrEnum):
    """The parts of the queue, from the top. Within each, the longest wait comes first."""

    URGENT = "urgent"
    UNKNOWN = "unknown"  # It may have been sent, or done.
    CARDS = "cards"  # They answer no mail, so nothing remakes them once they expire.
    WAITING = "waiting"
    TASKS = "tasks"  # Their customers have had a reply.
    LEAVING = "leaving"
    RENEWABLE = "renewable"
    SPAM = "spam"


_RANKS = {part: rank for rank, part in enumerate(Part)}
_PARTS_BY_STATUS = {
    Status.PENDING: Part.CARDS,
    Status.SEND_UNKNOWN: Part.UNKNOWN,
    Status.APPROVED: Part.LEAVING,
    Status.SENDING: Part.LEAVING,
    Status.EXPIRED: Part.RENEWABLE,
}
_MAIL = select(
    *inbound.c["id", "seq", "mailbox", "requests", "is_urgent", "taken_by", "approval_id"],
    conversations.WAITS_SINCE.label("since"),
    (conversations.IS_OPEN_STOP | conversations.IS_WAITING).label("needs_a_person"),
    spam.IS_SPAM.label("is_spam"),
).where(conversations.IS_UNFINISHED, (inbound.c.stage + "").in_((Stage.WAITING, Stage.DONE)))
_CARDS = select(*approvals.c["id", "seq", "status", "inbound_id", "created_at"])
_TASKS = select(*tables.tasks.c["inbound_id", "kind"]).where(tasks.IS_OPEN)


@dataclass(frozen=True)
class Entry:
    """One place in the queue: a conversation with its card and tasks, or a card alone."""

    part: Part
    since: datetime
    seq: int
    item_id: str  # Under which it is held and skipped: its conversation's id, if it has one.
    card_id: str | None = None
    # Only of a conversation:
    mailbox: str | None = None
    is_unanswered: bool = False
    requests: tuple[RequestType, ...] = ()
    task_kinds: tuple[TaskKind, ...] = ()
    assignee: str | None = None
    is_snoozed: bool = False

    @property
    def place(self) -> tuple[int, int]:
        """Where it stands in its part."""
        return to_milliseconds(self.since), self.seq


class Filter(BaseModel, frozen=True):
    request: RequestType | Literal[""] = ""
    task: TaskKind | Literal["", "any"] = ""
    assignee: str = Field(default="", max_length=200)
    snoozed: bool = False

    def admits(self, entry: Entry) -> bool:
        return (
            self.snoozed == entry.is_snoozed
            and (not self.request or self.request in entry.requests)
            and (not self.task or any(self.task in ("any", each) for each in entry.task_kinds))
            and self.assignee in ("", entry.assignee or NOBODY)
        )


EVERYTHING = Filter()


def entries_of(services: ServerServices, connection: Connection, reviewer: Actor) -> list[Entry]:
    """List all that is open and that a reviewer may read, in order. Snoozed mail is among it."""
    now, visible = services.database.now(), _CARDS.where(services.policy.visible_to(reviewer))
    is_open = queries.has_status(_PARTS_BY_STATUS.keys() - {Status.EXPIRED})
    has_just_expired = renewals.is_renewable(now) & (approvals.c.changed_at > now - LATELY)
    cards = {
        card.id: card
        for which in (is_open, has_just_expired)
        for card in connection.execute(visible.where(which))
    }
    pending = {card.id for card in cards.values() if card.status == Status.PENDING}
    mail = list(_mail_entries(services, connection, reviewer, pending))
    alone = cards.keys() - {entry.card_id for entry in mail}
    entries = [*mail, *(_card_entry(cards[card_id]) for card_id in alone)]
    return sorted(entries, key=lambda entry: (_RANKS[entry.part], entry.since, entry.seq))


def _mail_entries(
    services: ServerServices, connection: Connection, reviewer: Actor, pending: set[str]
) -> Iterator[Entry]:
    mailboxes = services.policy.accounts_of(reviewer)
    deciders = {each: services.team.deciders_of(each) for each in mailboxes}
    task_kinds: defaultdict[str, list[TaskKind]] = defaultdict(list)
    for task in connection.execute(_TASKS):
        task_kinds[task.inbound_id].append(task.kind)
    is_snoozed = conversations.IS_SNOOZED & ~snooze.is_over(services.database.now())
    theirs = _MAIL.add_columns(is_snoozed.label("is_snoozed"))
    for mail in connection.execute(theirs.where(inbound.c.mailbox.in_(mailboxes))):
        card_id, kinds = (
            mail.approval_id if mail.approval_id in pending else None,
            task_kinds[mail.id],
        )
        is_unanswered = bool(card_id or mail.needs_a_person)
        if is_unanswered or kinds:
            yield Entry(
                part=_part_of(mail, is_unanswered, kinds),
                since=mail.since,
                seq=mail.seq,
                item_id=mail.id,
                card_id=card_id,
                mailbox=mail.mailbox,
                is_unanswered=is_unanswered,
                requests=tuple(mail.requests or ()),
                task_kinds=tuple(kinds),
                # One who has left the team has nothing any more.
                assignee=mail.taken_by if mail.taken_by in deciders[mail.mailbox] else None,
                is_snoozed=bool(mail.is_snoozed),
            )


def _part_of(mail: AnyRow, is_unanswered: bool, task_kinds: list[TaskKind]) -> Part:
    if (is_unanswered and mail.is_urgent) or any(each in tasks.URGENT_KINDS for each in task_kinds):
        return Part.URGENT
    if not is_unanswered:
        return Part.TASKS
    return Part.SPAM if mail.is_spam else Part.WAITING


def _card_entry(card: AnyRow) -> Entry:
    part = _PARTS_BY_STATUS[card.status]
    return Entry(part, card.created_at, card.seq, card.inbound_id or card.id, card.id)
