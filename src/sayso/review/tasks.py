"""A task, as the pages, the chats, the terminal and the API all show it."""

from dataclasses import dataclass
from hashlib import sha256

from sayso.channels.channel import Fields
from sayso.desk.playbooks.request import TaskKind
from sayso.gate.actor import Actor
from sayso.gate.refusal import conflict, not_found
from sayso.inbox import tasks
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.inbox.tasks import BY_THE_RECORD, State, Task
from sayso.review.quotes import fields_of
from sayso.review.requests import record_in_words
from sayso.text import one_line

_TO_DO: dict[TaskKind, str] = {
    "status": "Chase {}, which is late",
    "cancel": "Cancel {}",
    "address_change": "Change the address of {}",
    "damaged": "Put right the damaged or missing item in {}",
    "refund_status": "See to the refund for {}",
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
        return self.task.state is State.OPEN

    @property
    def version(self) -> str:
        return version_of(self.task)

    @property
    def in_words(self) -> str:
        """Its title and details on one line."""
        return "".join((self.title, *(f": “{value}”" for _, value in self.details)))


def to_do_of(services: Services, task: Task) -> ToDo:
    record = record_in_words(services.desks.get(task.mailbox), task.request_id)
    label = "New address" if task.kind == "address_change" else "Item"
    details = fields_of((label, one_line(task.detail)))
    return ToDo(task, _TO_DO[task.kind].format(record), details, _state_in_words(task))


def to_dos_of(services: Services, conversation: Conversation) -> tuple[ToDo, ...]:
    """List the tasks of a conversation, open or not, the oldest first."""
    with services.database.read() as connection:
        return tuple(to_do_of(services, each) for each in tasks.of(connection, conversation))


def version_of(task: Task) -> str:
    """Return a digest of what there is to do, which changes if the customer names a new address."""
    return sha256(task.detail.encode()).hexdigest()[:16]


def end_as_shown(
    services: ServerServices, task_id: str, reviewer: Actor, version: str, *, is_done: bool
) -> Task:
    """Finish or drop a task, unless it has changed since the reviewer was shown it."""
    with services.database.read() as connection:
        task = tasks.get(connection, task_id)
    if task is None:
        raise not_found("task")
    if version_of(task) != version:
        raise conflict("changed", "The customer has changed this task since. Nothing was changed.")
    end = services.stops.finish_task if is_done else services.stops.drop_task
    return end(task_id, reviewer)


def _state_in_words(task: Task) -> str:
    if task.state is State.OPEN:
        too_late = "The order has left meanwhile. " if task.is_too_late else ""
        return f"{too_late}Once it is done, say so, and the confirmation gets its card."
    is_by_the_record = task.closed_by == BY_THE_RECORD
    if task.state is State.DROPPED:
        return f"Dropped by {task.closed_by}. No confirmation is sent."
    done = "Done, as the record shows." if is_by_the_record else f"Done, says {task.closed_by}."
    if task.state is State.DONE:
        return f"{done} Its confirmation follows once the mail's card or stop is dealt with."
    return done
