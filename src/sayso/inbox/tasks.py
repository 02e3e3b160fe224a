"""Tasks: the steps that replies have promised. Only the record or a person closes one.

A task belongs to the customer's newest conversation about it, which `confirmations` later uses to
say that it is done.
"""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, func, select

from sayso.desk.decision import Decision
from sayso.desk.playbooks.request import Task as Promise
from sayso.desk.playbooks.request import TaskKind
from sayso.desk.record import Record
from sayso.desk.stages import Stage
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.status import IN_FLIGHT, Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.addresses import mailbox_key
from sayso.store import Transaction
from sayso.store.tables import approvals, inbound, tasks

ID_PATTERN = r"tsk_[0-9a-f]{24}"
URGENT_KINDS = ("cancel", "address_change")  # They have to be done before the order leaves.
BY_THE_RECORD = "the record"  # It stands where a reviewer's name would.

News = Literal["done", "too late"]


class State(StrEnum):
    OPEN = "open"
    DONE = "done"  # Its confirmation waits for the conversation's reply before it.
    CLOSED = "closed"  # Its confirmation is, or was, the conversation's card.
    DROPPED = "dropped"


@dataclass(frozen=True)
class Task:
    seq: int
    id: str
    inbound_id: str
    request_id: str
    kind: TaskKind
    detail: str  # The new address or the item, in the customer's words.
    state: State
    is_too_late: bool  # The order left while it was open.
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    step: int | None  # That of the reply which confirms it.
    # Of its conversation:
    mail_seq: int
    mailbox: str
    customer: str

    @property
    def is_urgent(self) -> bool:
        return self.kind in URGENT_KINDS

    @property
    def is_unfinished(self) -> bool:
        return self.state in (State.OPEN, State.DONE)

    @property
    def promise(self) -> Promise:
        """The task as the playbooks know it."""
        return Promise(self.kind, self.detail)


IS_OPEN = tasks.c.state == State.OPEN
_IS_DONE = tasks.c.state == State.DONE
_OWNERS = select(tasks.c.inbound_id).correlate(None)
HAS_OPEN_TASK = inbound.c.id.in_(_OWNERS.where(IS_OPEN))
HAS_DONE_TASK = inbound.c.id.in_(_OWNERS.where(_IS_DONE))
# Also true of the mails that were merged into such a conversation.
HAS_UNFINISHED_TASK = func.coalesce(inbound.c.joined_to, inbound.c.id).in_(
    _OWNERS.where(IS_OPEN | _IS_DONE)
)

_TASKS = select(
    tasks, inbound.c.seq.label("mail_seq"), inbound.c.mailbox, inbound.c.customer
).join_from(tasks, inbound, inbound.c.id == tasks.c.inbound_id)


def get(connection: Connection, task_id: str) -> Task | None:
    if not re.fullmatch(ID_PATTERN, task_id):
        return None
    return next(iter(find(connection, tasks.c.id == task_id)), None)


def find(
    connection: Connection, *where: ColumnElement[bool], limit: int | None = None
) -> list[Task]:
    """List the tasks that meet these conditions on `tasks` and `inbound`, oldest first."""
    rows = connection.execute(_TASKS.where(*where).order_by(tasks.c.seq).limit(limit))
    return [replace(Task(**row._mapping), state=State(row.state)) for row in rows]


def of(connection: Connection, conversation: Conversation) -> list[Task]:
    return find(connection, tasks.c.inbound_id == conversation.id)


def confirmed_by(connection: Connection, conversation: Conversation) -> list[Task]:
    """List the tasks that the reply which a conversation has in hand confirms."""
    return [each for each in of(connection, conversation) if each.step == conversation.step]


def update(transaction: Transaction, task: Task, **values: Any) -> None:
    transaction.connection.execute(tasks.update().filter_by(seq=task.seq).values(values))


def end(transaction: Transaction, task: Task, state: State, actor: Actor = SERVER) -> None:
    """End a task, on a reviewer's word or else on the record's."""
    by = BY_THE_RECORD if actor == SERVER else actor.name
    update(transaction, task, state=state, closed_at=transaction.now, closed_by=by)
    _log(transaction, task, "task.dropped" if state is State.DROPPED else "task.done", actor)


def news_in(services: Services, task: Task, record: Record) -> News | None:
    """Tell what a record says of a task: that its step is taken, or that it is now too late."""
    playbooks = services.desks[task.mailbox].playbooks
    today = services.config.working_hours.day_of(services.database.now())
    if playbooks.is_shown_done(task.promise, record, today):
        return "done"
    has_left = playbooks.stage_of(record, today) in (Stage.SHIPPED, Stage.DELIVERED)
    return "too late" if has_left and task.is_urgent and not task.is_too_late else None


def note_too_late(transaction: Transaction, task: Task) -> None:
    """Flag a task whose order has left. It stays open: a person may yet stop the parcel."""
    update(transaction, task, is_too_late=True)
    _log(transaction, task, "task.too_late", SERVER)


def follow_draft(
    services: Services, transaction: Transaction, conversation: Conversation, decision: Decision
) -> None:
    """Open the tasks that a draft promises, and take over the customer's earlier ones on it."""
    if decision.match is None:
        return
    record, customer = decision.match.record, mailbox_key(conversation.customer)
    promised = {each.kind: each for each in decision.tasks}
    on_record = (tasks.c.request_id == record.id, inbound.c.mailbox == conversation.mailbox)
    unfinished = {
        task.kind: task
        for task in find(transaction.connection, *on_record)
        if task.is_unfinished and mailbox_key(task.customer) == customer
    }
    for kind, promise in promised.items():
        if kind not in unfinished:
            _open(transaction, conversation, promise, record)
    for kind, task in unfinished.items():
        if kind in decision.playbooks and task.mail_seq <= conversation.seq:
            update(transaction, task, inbound_id=conversation.id)
            moved, news = replace(task, inbound_id=conversation.id), news_in(services, task, record)
            _bring_up_to_date(transaction, moved, promised.get(kind), news)


def hand_over(transaction: Transaction, older: Conversation, newest: Conversation) -> None:
    """Move the tasks of a conversation that is merged. An unsent confirmation is owed again."""
    for task in of(transaction.connection, older):
        if task.is_unfinished:
            update(transaction, task, inbound_id=newest.id)
        elif task.step == older.step:
            update(transaction, task, inbound_id=newest.id, state=State.DONE, step=None)


def drop_unasked(
    transaction: Transaction, conversation: Conversation, requests: Collection[str], actor: Actor
) -> None:
    """Drop the tasks that came of misreading a mail, unless a reply has promised them by now."""
    has_left = queries.has_status_unindexed(Status.SENT, *IN_FLIGHT)
    if queries.find(transaction.connection, approvals.c.inbound_id == conversation.id, has_left):
        return
    for task in of(transaction.connection, conversation):
        is_its_own = task.opened_at >= conversation.received_at  # Not taken over.
        if task.state is State.OPEN and is_its_own and task.kind not in requests:
            end(transaction, task, State.DROPPED, actor)


def _open(
    transaction: Transaction, conversation: Conversation, promise: Promise, record: Record
) -> None:
    task_id = f"tsk_{secrets.token_hex(12)}"
    about = {"inbound_id": conversation.id, "request_id": record.id} | vars(promise)
    transaction.connection.execute(
        tasks.insert().values(id=task_id, state=State.OPEN, opened_at=transaction.now, **about)
    )
    audit.record(
        transaction, SERVER, "task.opened", conversation.id, task=task_id, kind=promise.kind
    )


def _bring_up_to_date(
    transaction: Transaction, task: Task, promise: Promise | None, news: News | None
) -> None:
    """Square a task with a new draft on the same matter, which may promise it again."""
    if promise and promise.detail not in ("", task.detail):  # Such as yet another address.
        afresh = {"state": State.OPEN, "closed_at": None, "closed_by": None}
        update(transaction, task, detail=promise.detail, **afresh)
    elif news == "done" and not promise:  # The draft itself says so.
        if task.state is State.OPEN:
            end(transaction, task, State.DONE)
        update(transaction, task, state=State.CLOSED)
    elif news == "too late":
        note_too_late(transaction, task)


def _log(transaction: Transaction, task: Task, action: str, actor: Actor) -> None:
    audit.record(transaction, actor, action, task.inbound_id, task=task.id, kind=task.kind)
