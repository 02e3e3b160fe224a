"""What in one reviewer's queue is worth a notification."""

from dataclasses import dataclass
from typing import Literal

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.policy import DIGEST
from sayso.gate.status import Status
from sayso.inbox.server_services import ServerServices
from sayso.review.queue import decided_by
from sayso.review.queue_order import Entry, Part, entries_of
from sayso.store.tables import approvals

Kind = Literal["card", "stop", "task", "unknown"]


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


def waiting_for(services: ServerServices, reviewer: Actor) -> list[Item]:
    """List what a reviewer may decide, except what is snoozed, a colleague's, or spam."""
    mailboxes = decided_by(services, reviewer)
    with services.database.snapshot() as connection:
        entries = [
            entry
            for entry in entries_of(services, connection, reviewer)
            if not entry.is_snoozed and entry.assignee in (None, reviewer.name)
        ]
        alone = [each.card_id for each in entries if each.part in (Part.CARDS, Part.UNKNOWN)]
        cards = queries.find(connection, approvals.c.id.in_(alone))
    mail = (each for each in entries if each.mailbox in mailboxes and each.part is not Part.SPAM)
    theirs = (card for card in cards if services.policy.may_decide_on(reviewer, card))
    return [*map(_of_mail, mail), *(_of_card(card) for card in theirs if _is_news(card, reviewer))]


def _of_mail(entry: Entry) -> Item:
    kind: Kind = "card" if entry.card_id else "stop" if entry.is_unanswered else "task"
    path = f"/cards/{entry.card_id}" if entry.card_id else f"/mail/{entry.item_id}"
    return Item(entry.item_id, kind, path, entry.part is Part.URGENT)


def _of_card(card: Approval) -> Item:
    kind: Kind = "unknown" if card.status is Status.SEND_UNKNOWN else "card"
    return Item(f"{card.id} {kind}", kind, f"/cards/{card.id}")


def _is_news(card: Approval, reviewer: Actor) -> bool:
    """Leave out the mailed digest, on which nobody decides, and what they have just written."""
    is_their_own = card.creator == reviewer or card.edited_by == reviewer.name
    return card.creator != DIGEST and (card.status is Status.SEND_UNKNOWN or not is_their_own)
