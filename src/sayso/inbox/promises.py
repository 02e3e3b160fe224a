"""Squares a new draft with the customer's tasks on its record, which may stem from other mails.

However often and wherever a customer asks, a step has one task, and that has one confirmation.
"""

from collections.abc import Iterable

from sqlalchemy import Connection

from sayso.desk.decision import Decision
from sayso.desk.playbooks.request import Task as Promise
from sayso.desk.record import Record
from sayso.gate.actor import SERVER
from sayso.inbox import confirmations, tasks
from sayso.inbox.checks import NEWER_MAIL
from sayso.inbox.conversations import Conversation
from sayso.inbox.services import Services
from sayso.inbox.tasks import BY_A_CORRECTION, State, Task
from sayso.store import Transaction
from sayso.store.tables import tasks as task_rows


def is_duplicate(connection: Connection, conversation: Conversation, decision: Decision) -> bool:
    """Say whether a later mail has taken a draft's matter over, or a confirmation settles it."""
    for task in _on_its_record(connection, conversation, decision):
        is_elsewhere = task.inbound_id != conversation.id and task.state is not State.DROPPED
        if not (is_elsewhere and _is_about(task, decision)):
            continue
        if task.mail_seq > conversation.seq:
            return True
        if task.state is State.CLOSED and task.covers(_asked(task, conversation, decision)):
            is_since = task.has_ended_since(conversation.received_at)
            if is_since or confirmations.is_under_way(connection, task):
                return True
    return False


def follow_draft(
    services: Services, transaction: Transaction, conversation: Conversation, decision: Decision
) -> None:
    """Open the tasks that a draft promises, and take over the customer's earlier ones on it."""
    for task in tasks.of(transaction.connection, conversation):
        if task.is_told_by_the_answer:  # That was the last draft's doing.
            tasks.update(transaction, task, step=None)
    if decision.match is None:
        return
    record = decision.match.record
    for task in _on_its_record(transaction.connection, conversation, decision):
        if task.is_unfinished and task.mail_seq <= conversation.seq:
            _bring_up_to_date(services, transaction, task, conversation, decision, record)
    open_tasks(services, transaction, conversation, decision)


def open_tasks(
    services: Services, transaction: Transaction, conversation: Conversation, decision: Decision
) -> None:
    """Open a task for each step that a decision calls for, unless it has one."""
    theirs = _on_its_record(transaction.connection, conversation, decision)
    for promise in decision.tasks:
        if decision.match and not _has_a_task(promise, theirs, conversation):
            tasks.add(services, transaction, conversation, promise, decision.match.record)


def _bring_up_to_date(
    services: Services,
    transaction: Transaction,
    task: Task,
    conversation: Conversation,
    decision: Decision,
    record: Record,
) -> None:
    """Move a task to the mail that asks about it, and note what that mail and the record add."""
    if task.is_open and tasks.is_shown_done(services, task, record):
        task = tasks.end(transaction, task, State.DONE)
    if not _is_about(task, decision):
        return
    task = tasks.update(transaction, task, inbound_id=conversation.id)
    if not task.covers(asked := _asked(task, conversation, decision)):
        tasks.withdraw_action(services.state_machine, transaction, task, NEWER_MAIL, SERVER)
        task = tasks.reopen(transaction, task, detail=task.detail_with(asked))
    if tasks.is_shown_done(services, task, record):
        task = tasks.end(transaction, task, State.DONE) if task.is_open else task
        tasks.update(transaction, task, step=0)
    elif task.is_open and (stage := tasks.departure_in(services, task, record)):
        tasks.note_departure(transaction, task, stage)


def _on_its_record(
    connection: Connection, conversation: Conversation, decision: Decision
) -> list[Task]:
    if decision.match is None:
        return []
    on_record = task_rows.c.request_id == decision.match.record.id
    return tasks.of_customer(connection, conversation, on_record)


def _has_a_task(promise: Promise, theirs: Iterable[Task], conversation: Conversation) -> bool:
    """Say whether a task stands for a promise, or a person has ended it since the mail came."""
    return any(
        task.is_unfinished
        or (
            task.has_ended_since(conversation.received_at)
            and task.covers(promise.detail)
            and task.closed_by != BY_A_CORRECTION
        )
        for task in theirs
        if task.promise.request == promise.request
    )


def _is_about(task: Task, decision: Decision) -> bool:
    asks = {task.promise.request} if task.is_open else task.settles
    return not asks.isdisjoint(decision.playbooks)


def _asked(task: Task, conversation: Conversation, decision: Decision) -> str:
    """Return the address or the item that a mail names for such a task, if any."""
    found = conversation.answer.classification
    if task.kind == "address_change" and found and found.address:  # Also once the order has left.
        return found.address.strip()
    return next((each.detail for each in decision.tasks if each.kind == task.kind), "")
