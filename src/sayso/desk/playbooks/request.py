"""What a playbook is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from sayso.desk.actions import Action
from sayso.desk.classification import RequestType
from sayso.desk.help_pages import Passage
from sayso.desk.order_system import OrderSystem
from sayso.desk.proof import Proof, Sender
from sayso.desk.reasons import Reason
from sayso.desk.record import Record

# The playbook that opens it. That of `status` is to chase a late parcel. A `refund` is one that
# a reviewer has started, or that a cancellation has left to be made.
TaskKind = Literal["status", "cancel", "address_change", "damaged", "refund_status", "refund"]


@dataclass(frozen=True)
class Request:
    """A mail that has passed the desk's checks."""

    types: tuple[RequestType, ...]  # All that it asks for. Each has a playbook that is on.
    language: str
    today: date
    received_on: date
    name: str = ""  # The writer's whole name, if it is known.
    record: Record | None = None  # The writer is its contact. Set if a playbook needs one.
    address: str = ""  # The new one, as the customer wrote it.
    item: str = ""  # As the customer wrote it.
    is_missing: bool = False  # `damaged` is about something that never came.
    has_photos: bool = False
    passages: tuple[Passage, ...] = ()  # Those that answer its questions.
    # What the help pages say on returns, exchanges, damage and refunds.
    policies: Mapping[RequestType, Passage] = field(default_factory=dict)
    sent_before: tuple[str, ...] = ()  # The replies to this customer about this record.
    was_thanked: bool = False  # A thank-you in this thread has had its line already.
    wording: str | None = None  # An LLM's wording of a status reply, not yet checked.
    sender: Sender = field(default_factory=Sender)
    system: OrderSystem | None = None  # Set if the desk may propose to change the order.
    tried: tuple["Task", ...] = ()  # The record's unfinished tasks that have had their action.

    def has_tried(self, task: "Task") -> bool:
        return any((each.kind, each.detail) == (task.kind, task.detail) for each in self.tried)


@dataclass(frozen=True)
class Task:
    """A step that a reply promises, and that a person or an action has to take."""

    kind: TaskKind
    detail: str = ""  # The new address, the item, or the amount that a reviewer refunds.
    action: Action | None = None  # The one that has taken the step, or may have.

    @property
    def request(self) -> RequestType:
        """How a mail would ask about it."""
        return "refund_status" if self.kind == "refund" else self.kind


@dataclass(frozen=True)
class File:
    """A file that goes with a reply."""

    name: str
    content_type: str
    content: bytes
    path: str  # Where it was read.


@dataclass(frozen=True)
class Reply:
    """A whole reply, with all that comes of it."""

    text: str
    tasks: tuple[Task, ...] = ()
    files: tuple[File, ...] = ()
    passages: tuple[Passage, ...] = ()  # Those that it quotes.
    notes: tuple[str, ...] = ()  # For the reviewer, on the card.
    proof: Proof | None = None  # If it would change an order.
    action: Action | None = None  # It takes the step that the text would promise.
    # The phrases that were filled in for it, by key. One that repeats another is not in the text.
    phrases: Mapping[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Stop:
    """Why a playbook cannot answer."""

    reason: Reason
    note: str | None = None  # For the reviewer: what is lacking, and how to supply it.
