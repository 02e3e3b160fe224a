"""What waits for one reviewer and is worth a notification. Only ids and kinds are read."""

from dataclasses import dataclass, replace
from typing import Literal

from sqlalchemy import func, select

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.policy import DIGEST
from sayso.gate.status import Status
from sayso.inbox import conversations, tasks
from sayso.inbox.services import Services
from sayso.review.queue import IS_UNANSWERED, decided_by
from sayso.store import tables
from sayso.store.tables import approvals, inbound

Kind = Literal["card", "stop", "task", "unknown"]

_IS_PENDING = approvals.c.status == Status.PENDING
_MAILS = (
    select(inbound.c.id, inbound.c.is_urgent, approvals.c.id.label("card_id"))
    .outerjoin(approvals, (approvals.c.id == inbound.c.approval_id) & _IS_PENDING)
    .where(IS_UNANSWERED, ~(conversations.IS_OPEN_STOP & conversations.CAN_WAIT))
)
_TASKS = (
    select(inbound.c.id, tables.tasks.c.kind.in_(tasks.URGENT_KINDS).label("is_urgent"))
    .join(tables.tasks, tables.tasks.c.inbound_id == inbound.c.id)
    .where(tasks.IS_OPEN, ~conversations.IS_SNOOZED)
)
_IS_A_FURTHER_CARD = queries.has_status([Status.PENDING, Status.SEND_UNKNOWN]) & (
    approvals.c.inbound_id.is_(None) | ~_IS_PENDING
)


@dataclass(frozen=True)
class Item:
    id: str  # A mail's id stands for its cards and tasks too, so that a fresh card is no news.
    kind: Kind
    path: str
    is_urgent: bool = False

    @property
    def keys(self) -> set[str]:
        """What a device knows once it has been told. A mail that turns urgent is news again."""
        return {self.id, f"{self.id} urgent"} if self.is_urgent else {self.id}


def waiting_for(services: Services, reviewer: Actor) -> list[Item]:
    """List what a reviewer may decide, except what is snoozed, a colleague's, or can wait."""
    theirs = (
        inbound.c.mailbox.in_(decided_by(services, reviewer)),
        func.coalesce(inbound.c.taken_by, reviewer.name) == reviewer.name,
    )
    with services.database.snapshot() as connection:
        mails = connection.execute(_MAILS.where(*theirs)).all()
        to_do = connection.execute(_TASKS.where(*theirs)).all()
        cards = queries.find(connection, services.policy.visible_to(reviewer), _IS_A_FURTHER_CARD)

    items: dict[str, Item] = {}
    for mail_id, is_urgent, card_id in mails:
        path = f"/cards/{card_id}" if card_id else f"/mail/{mail_id}"
        items[mail_id] = Item(mail_id, "card" if card_id else "stop", path, is_urgent)
    for mail_id, is_urgent in to_do:
        item = items.get(mail_id) or Item(mail_id, "task", f"/mail/{mail_id}")
        items[mail_id] = replace(item, is_urgent=item.is_urgent or is_urgent)
    for card in cards:
        if not services.policy.may_decide_on(reviewer, card) or card.creator == DIGEST:
            continue
        if card.status is Status.SEND_UNKNOWN:
            items[card.id] = Item(f"{card.id} unknown", "unknown", f"/cards/{card.id}")
        elif card.creator != reviewer and card.edited_by != reviewer.name:
            items[card.id] = Item(card.id, "card", f"/cards/{card.id}")
    return list(items.values())
