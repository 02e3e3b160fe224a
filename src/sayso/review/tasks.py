"""A task, as the pages, the chats, the terminal and the API all show it."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from sqlalchemy import Connection

from sayso.channels.channel import Fields
from sayso.desk.playbooks.request import TaskKind
from sayso.desk.stages import Stage
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict, not_found
from sayso.gate.status import OPEN, Status
from sayso.inbox import tasks
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.inbox.tasks import BY_THE_RECORD, State, Task
from sayso.review.quotes import field_line, fields_of
from sayso.review.requests import record_in_words
from sayso.store.tables import tasks as task_rows
from sayso.text import one_line

_TO_DO: dict[TaskKind, str] = {
    "status": "Chase {}, which is late",
    "cancel": "Cancel {}",
    "address_change": "Change the address of {}",
    "damaged": "Put right the damaged or missing item in {}",
    "refund_status": "See to the refund for {}",
    "refund": "Refund {}, which was cancelled with nothing refunded",
}
_TAKEN = (*OPEN, Status.SENT)
_BY_HAND = "Once it is done, say so, and the confirmation gets its card."
_UNPROVEN = (
    "The request may be forged: the customer has not confirmed it with a code. "
    "Leave the order as it is until they do."
)
_UNDER_WAY = "Its action is approved. The confirmation gets its card once the shop shows it."
# What comes next for an open task, by the status of its action.
_BY_ACTION: dict[Status | None, str] = {
    Status.PENDING: "Its action waits for approval. Press Done only if you did it by hand.",
    Status.APPROVED: _UNDER_WAY,
    Status.SENDING: _UNDER_WAY,
    Status.SENT: "Its action is done. The confirmation gets its card once the shop shows it.",
    Status.SEND_UNKNOWN: "Its action may have been done. Say on its card whether it was.",
    Status.FAILED: f"Its action failed. {_BY_HAND}",
}


@dataclass(frozen=True)
class ToDo:
    """A task in words. Each string has passed `visible`."""

    task: Task
    title: str
    details: Fields  # The new address or the item, as the customer wrote it.
    state: str

    @property
    def is_open(self) -> bool:
        return self.task.is_open

    @property
    def has_a_card(self) -> bool:
        """Whether an action that takes its step waits for approval, or is under way."""
        return self.task.action_status in OPEN

    @property
    def wants_a_refund(self) -> bool:
        is_about_money = self.task.kind in ("refund", "refund_status", "damaged")
        return self.is_open and is_about_money and self.task.action_status not in _TAKEN

    @property
    def departure(self) -> str:
        return _departure(self.task)

    @property
    def version(self) -> str:
        return version_of(self.task)

    @property
    def in_words(self) -> str:
        """Its title and details on one line."""
        return "".join((self.title, *(f": “{value}”" for _, value in self.details)))


def to_do_of(task: Task) -> ToDo:
    record = record_in_words(task, task.request_id)
    if task.kind == "refund" and task.detail:  # The amount of one that a reviewer has started.
        return ToDo(
            task, f"Refund {field_line(task.detail)} of {record}", (), _state_in_words(task)
        )
    label = "New address" if task.kind == "address_change" else "Item"
    details = fields_of((label, one_line(task.detail)))
    return ToDo(task, _TO_DO[task.kind].format(record), details, _state_in_words(task))


def to_dos_of(services: Services, conversation: Conversation) -> tuple[ToDo, ...]:
    """List the tasks of a conversation, open or not, the oldest first."""
    with services.database.read() as connection:
        return tuple(map(to_do_of, tasks.of(connection, conversation)))


def tasks_beside(connection: Connection, conversation: Conversation) -> Iterator[str]:
    """Name the customer's tasks from other mails that are open, or were when this one came."""
    is_recent = tasks.IS_OPEN | (task_rows.c.closed_at >= conversation.received_at)
    is_elsewhere = task_rows.c.inbound_id != conversation.id
    for task in tasks.of_customer(connection, conversation, is_recent, is_elsewhere):
        to_do = to_do_of(task)
        if task.is_open:
            yield f"This customer has an open task: {to_do.in_words}."
            if task.is_unproven:
                yield _UNPROVEN
        elif task.state is not State.DROPPED:
            yield f"Since this mail came, a task of this customer was done: {to_do.in_words}."


def version_of(task: Task) -> str:
    """Return a digest of what there is to do. A new one voids old buttons, and is posted afresh."""
    return sha256(f"{task.opened_at} {task.stage} {task.detail}".encode()).hexdigest()[:16]


def end_as_shown(
    services: ServerServices, task_id: str, reviewer: Actor, version: str, *, is_done: bool
) -> Task:
    """Finish or drop a task, unless it has changed since the reviewer was shown it."""
    with services.database.read() as connection:
        task = tasks.get(connection, task_id)
    if task is None:
        raise not_found("task")
    if version_of(task) != version:
        raise conflict("changed", "This task has changed since it was shown. Nothing was done.")
    end = services.stops.finish_task if is_done else services.stops.drop_task
    return end(task_id, reviewer)


def _departure(task: Task) -> str:
    if task.is_urgent and task.stage is Stage.PARTLY_SHIPPED:
        return "A part of the order has left."
    return "The order has left meanwhile." if task.is_too_late else ""


def _state_in_words(task: Task) -> str:
    if task.is_open:
        next_step = _UNPROVEN if task.is_unproven else _BY_ACTION.get(task.action_status, _BY_HAND)
        return f"{_departure(task)} {next_step}".lstrip()
    is_by_the_record = task.closed_by == BY_THE_RECORD
    if task.state is State.DROPPED:
        return f"Dropped by {task.closed_by}. No confirmation is sent."
    done = "Done, as the record shows." if is_by_the_record else f"Done, says {task.closed_by}."
    if task.state is State.DONE and not task.is_told_by_the_answer:
        return f"{done} Its confirmation follows once the mail's card or stop is dealt with."
    return done
