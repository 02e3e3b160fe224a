"""Tasks: the steps that replies have promised. Only the record or a person closes one.

`promises` opens them, and keeps each with the customer's newest conversation about it.
`confirmations` later uses that conversation to say that it is done.
"""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, select

from sayso.desk.actions import ACTION, Action, Cancel
from sayso.desk.classification import RequestType
from sayso.desk.playbooks.request import Task as Promise
from sayso.desk.playbooks.request import TaskKind
from sayso.desk.record import Record
from sayso.desk.stages import Stage
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import Broken, Conditions
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, OPEN, UNCLAIMED, Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.mail.addresses import mailbox_key
from sayso.store import Transaction
from sayso.store.tables import ASKS_FOR_A_CODE, approvals, inbound, tasks

ID_PATTERN = r"tsk_[0-9a-f]{24}"
URGENT_KINDS = ("cancel", "address_change")  # They have to be done before the order leaves.
# These stand where a reviewer's name would.
BY_THE_RECORD = "the record"
BY_A_CORRECTION = "a correction"
BY_A_REJECTION = "the rejection of its card"

TASK_DONE = Broken(Status.SUPERSEDED, "task_done")
TASK_DROPPED = Broken(Status.SUPERSEDED, "task_dropped")

_GONE = (Stage.SHIPPED, Stage.DELIVERED)
_REFUSED = (Status.FAILED, Status.REJECTED)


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
    stage: Stage  # Of its order when it was opened, or when that was last seen to leave.
    opened_at: datetime
    closed_at: datetime | None
    closed_by: str | None
    step: int | None  # That of the reply which confirms it.
    action_id: str | None  # The newest card that would take its step.
    is_unproven: bool  # The sender was to confirm it with a code, and no action has come of that.
    # Of that card:
    action_status: Status | None
    action_changed_at: datetime | None
    action: Action | None  # Only if it has been carried out, or may have been.
    # Of its conversation:
    mail_seq: int
    mailbox: str
    customer: str
    is_about_an_order: bool

    @property
    def is_urgent(self) -> bool:
        return self.kind in URGENT_KINDS

    @property
    def is_too_late(self) -> bool:
        """The order left while it was open."""
        return self.is_urgent and self.stage in _GONE

    @property
    def is_open(self) -> bool:
        return self.state is State.OPEN

    @property
    def is_unfinished(self) -> bool:
        return self.state in (State.OPEN, State.DONE)

    @property
    def is_told_by_the_answer(self) -> bool:
        """Its mail's own answer says that it is done. Once that leaves, nothing more is owed."""
        return self.state is State.DONE and self.step == 0

    @property
    def settles(self) -> set[RequestType]:
        """The requests that its confirmation answers."""
        if isinstance(self.action, Cancel) and self.action.refunds:
            return {"cancel", "status", "refund_status"}
        return {"cancel", "status"} if self.kind == "cancel" else {self.promise.request}

    @property
    def was_tried(self) -> bool:
        """An action was made for it, is under way or was refused. The desk proposes no other."""
        return self.action_status in (*OPEN, Status.SENT, *_REFUSED)

    @property
    def is_called_off(self) -> bool:
        """It is nothing but a reviewer's refund, and they have thought better of that."""
        is_theirs = self.kind == "refund" and bool(self.detail)
        return is_theirs and self.action_status in (Status.REJECTED, Status.CANCELLED)

    @property
    def promise(self) -> Promise:
        """The task as the playbooks know it."""
        return Promise(self.kind, self.detail, self.action)

    def has_ended_since(self, moment: datetime) -> bool:
        return self.closed_at is not None and self.closed_at >= moment

    def covers(self, detail: str) -> bool:
        """Say whether a request with this address or item asks for nothing new."""
        return detail in ("", self.detail, *self.detail.split("; "))

    def detail_with(self, detail: str) -> str:
        """A further item joins the others, and a further address replaces the last."""
        return f"{self.detail}; {detail}" if self.kind == "damaged" and self.detail else detail


IS_OPEN = tasks.c.state == State.OPEN
_IS_DONE = tasks.c.state == State.DONE
_OWNERS = select(tasks.c.inbound_id).correlate(None)
HAS_DONE_TASK = inbound.c.id.in_(_OWNERS.where(_IS_DONE))
# Also true of the mails that were merged into such a conversation.
HAS_UNFINISHED_TASK = func.coalesce(inbound.c.joined_to, inbound.c.id).in_(
    _OWNERS.where(IS_OPEN | _IS_DONE)
)

_ASKING = inbound.alias("asking")
_WAS_ASKED_FOR_A_CODE = (
    select(approvals.c.id)
    .join_from(_ASKING, approvals, approvals.c.inbound_id == _ASKING.c.id)
    .where(_ASKING.c.customer == inbound.c.customer, _ASKING.c.mailbox == inbound.c.mailbox)
    .where(_ASKING.c.request_id == tasks.c.request_id)
    .where(approvals.c.created_at >= tasks.c.opened_at, ASKS_FOR_A_CODE)
    .correlate(tasks, inbound)
    .exists()
)
_IS_BY_HAND = IS_OPEN & tasks.c.kind.in_(URGENT_KINDS) & tasks.c.action_id.is_(None)

_TASKS = select(
    tasks,
    case((_IS_BY_HAND, _WAS_ASKED_FOR_A_CODE), else_=False).label("is_unproven"),
    approvals.c.status.label("action_status"),
    approvals.c.changed_at.label("action_changed_at"),
    approvals.c.conditions.label("action"),
    inbound.c.seq.label("mail_seq"),
    inbound.c.mailbox,
    inbound.c.customer,
    inbound.c.is_about_an_order,
).select_from(
    tasks.join(inbound, inbound.c.id == tasks.c.inbound_id).outerjoin(
        approvals, approvals.c.id == tasks.c.action_id
    )
)


def get(connection: Connection, task_id: str) -> Task | None:
    if not re.fullmatch(ID_PATTERN, task_id):
        return None
    return next(iter(find(connection, tasks.c.id == task_id)), None)


def find(
    connection: Connection, *where: ColumnElement[bool], limit: int | None = None
) -> list[Task]:
    """List the tasks that meet these conditions on `tasks` and `inbound`, oldest first."""
    rows = connection.execute(_TASKS.where(*where).order_by(tasks.c.seq).limit(limit))
    return [_from_row(row) for row in rows]


def of(connection: Connection, conversation: Conversation) -> list[Task]:
    return find(connection, tasks.c.inbound_id == conversation.id)


def confirmed_by(connection: Connection, conversation: Conversation) -> list[Task]:
    """List the tasks that the reply which a conversation has in hand confirms."""
    return [each for each in of(connection, conversation) if each.step == conversation.step]


def of_customer(
    connection: Connection, conversation: Conversation, *where: ColumnElement[bool]
) -> list[Task]:
    """List the tasks of a conversation's customer, from whichever of their mails."""
    found = find(connection, inbound.c.mailbox == conversation.mailbox, *where)
    customer = mailbox_key(conversation.customer)
    return [each for each in found if mailbox_key(each.customer) == customer]


def add(
    services: Services,
    transaction: Transaction,
    conversation: Conversation,
    promise: Promise,
    record: Record,
) -> Task:
    task_id = f"tsk_{secrets.token_hex(12)}"
    stage = services.desks[conversation.mailbox].playbooks.stage_of(record, services.today())
    about = {"inbound_id": conversation.id, "request_id": record.id, "stage": stage}
    step = {"kind": promise.kind, "detail": promise.detail, "state": State.OPEN}
    transaction.connection.execute(
        tasks.insert().values(id=task_id, opened_at=transaction.now, **about, **step)
    )
    audit.record(
        transaction, SERVER, "task.opened", conversation.id, task=task_id, kind=promise.kind
    )
    return find(transaction.connection, tasks.c.id == task_id)[0]


def update(transaction: Transaction, task: Task, **values: Any) -> Task:
    transaction.connection.execute(tasks.update().filter_by(seq=task.seq).values(values))
    return replace(task, **values)


def end(
    transaction: Transaction, task: Task, state: State, actor: Actor = SERVER, *, by: str = ""
) -> Task:
    """End a task, on a reviewer's word or else on the record's."""
    by = by or (BY_THE_RECORD if actor == SERVER else actor.name)
    _log(transaction, task, "task.dropped" if state is State.DROPPED else "task.done", actor)
    return update(transaction, task, state=state, closed_at=transaction.now, closed_by=by)


def reopen(transaction: Transaction, task: Task, **values: Any) -> Task:
    """Have a task done after all, or done differently."""
    _log(transaction, task, "task.opened", SERVER)
    afresh = dict.fromkeys(("closed_at", "closed_by", "step"))
    if "detail" in values:  # The last action was for another address.
        afresh["action_id"] = None
    update(transaction, task, state=State.OPEN, **afresh, **values)
    return get(transaction.connection, task.id) or task


def tried_for(connection: Connection, conversation: Conversation) -> dict[str, tuple[Promise, ...]]:
    """List the customer's unfinished tasks that have had their action, by the id of the record."""
    tried: dict[str, tuple[Promise, ...]] = {}
    has_a_card = tasks.c.action_id.is_not(None)
    for task in of_customer(connection, conversation, IS_OPEN | _IS_DONE, has_a_card):
        if task.was_tried:
            tried[task.request_id] = (*tried.get(task.request_id, ()), task.promise)
    return tried


def allow_another_try(transaction: Transaction, conversation: Conversation) -> None:
    """Let the desk propose again what has failed or was rejected. Only a person asks for that."""
    for task in of(transaction.connection, conversation):
        if task.is_open and task.is_urgent and task.action_status in _REFUSED:
            update(transaction, task, action_id=None)


def withdraw_action(
    state_machine: StateMachine, transaction: Transaction, task: Task, why: Broken, actor: Actor
) -> None:
    """Withdraw the card that would take a task's step, unless it is too late for that."""
    card = queries.get(transaction.connection, task.action_id or "")
    if card and card.status in UNCLAIMED:
        state_machine.withdraw(transaction, card, why, actor)


def is_shown_done(services: Services, task: Task, record: Record) -> bool:
    if task.action_status is Status.SENDING:  # The record may show half of it.
        return False
    playbooks = services.desks[task.mailbox].playbooks
    return playbooks.is_shown_done(task.promise, record, services.today())


def departure_in(services: Services, task: Task, record: Record) -> Stage | None:
    """Return the order's stage if it, or a part, has left since an urgent task last knew of it."""
    stage = services.desks[task.mailbox].playbooks.stage_of(record, services.today())
    is_news = stage in (*_GONE, Stage.PARTLY_SHIPPED) and stage is not task.stage
    return stage if is_news and task.is_urgent and not task.is_too_late else None


def note_departure(transaction: Transaction, task: Task, stage: Stage) -> None:
    """Note that a task's order has left. It stays open: a person may yet stop the parcel."""
    update(transaction, task, stage=stage)
    _log(transaction, task, "task.too_late", SERVER)


def hand_over(transaction: Transaction, older: Conversation, newest: Conversation) -> None:
    """Move the tasks of a conversation that is merged. An unsent confirmation is owed again."""
    for task in of(transaction.connection, older):
        if task.is_unfinished:
            update(transaction, task, inbound_id=newest.id, step=None)
        elif older.is_confirming and task.step == older.step:
            update(transaction, task, inbound_id=newest.id, state=State.DONE, step=None)


def drop_unasked(
    transaction: Transaction,
    conversation: Conversation,
    requests: Collection[str],
    actor: Actor,
    request_id: str | None = None,
) -> None:
    """Drop the tasks that came of misreading a mail, unless a reply has promised them by now."""
    has_left = queries.has_status_unindexed(Status.SENT, *IN_FLIGHT)
    if queries.find(transaction.connection, approvals.c.inbound_id == conversation.id, has_left):
        return
    for task in of(transaction.connection, conversation):
        is_its_own = task.opened_at >= conversation.received_at  # Not taken over.
        is_asked = task.kind in requests and request_id in (None, task.request_id)
        if task.is_open and is_its_own and not is_asked and task.kind != "refund":
            end(transaction, task, State.DROPPED, actor, by=BY_A_CORRECTION)


def _from_row(row: Row[Any]) -> Task:
    status = row.action_status and Status(row.action_status)
    action = _signed_action(row.action) if status in (Status.SENT, Status.SEND_UNKNOWN) else None
    task = replace(Task(**row._mapping), state=State(row.state), stage=Stage(row.stage))
    return replace(task, action_status=status, action=action)


def _signed_action(conditions: str) -> Action | None:
    try:
        signed = Conditions.model_validate_json(conditions).action
        return ACTION.validate_python(signed.action) if signed else None
    except ValueError:  # One damaged row must not hide the other tasks.
        return None


def _log(transaction: Transaction, task: Task, action: str, actor: Actor) -> None:
    audit.record(transaction, actor, action, task.inbound_id, task=task.id, kind=task.kind)
