"""Tells the customer that a task is done, after the reply that promised it or in its place.

A conversation has one reply in hand at a time. To confirm, it takes its next `step` and is decided
again, in the transaction that closes the task. So the confirmation is made once, and from then on
it waits, expires and comes back like any other card.
"""

from collections.abc import Collection

from sqlalchemy import Connection

from sayso.desk.classification import RequestType
from sayso.desk.guesses import Guess
from sayso.desk.reasons import Reason
from sayso.gate import queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import Approval, Broken
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, OPEN, UNCLAIMED, Status
from sayso.inbox import conversations, reopen, tasks, threads
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.tasks import State, Task
from sayso.store import Transaction

TASK_DONE = Broken(Status.SUPERSEDED, "task_done")


def note_too_late(transaction: Transaction, task: Task) -> None:
    """Flag a task whose order has left, and bring its mail back if the promise has gone out.

    A card that still waits is made afresh anyway, since its record has changed.
    """
    tasks.note_too_late(transaction, task)
    connection = transaction.connection
    conversation = conversations.get(connection, task.inbound_id)
    if conversation is None or not _is_answered(conversation, _card_of(connection, conversation)):
        return
    has_left = Guess(requests=(task.kind,), request_id=task.request_id).model_dump()
    # The desk drafts no answer where a colleague has taken over.
    is_taken_over = threads.colleague_answered(connection, conversation, (task.customer,))
    guesses = None if is_taken_over else [has_left]
    conversations.update(transaction, conversation, step=0, guesses=guesses)
    reopen.return_to_queue(transaction, conversation, Reason.TOO_LATE)


def is_due(connection: Connection, conversation: Conversation) -> bool:
    """Say whether a conversation owes a confirmation, and no other reply has to leave first."""
    done, card = _done(connection, conversation), _card_of(connection, conversation)
    if not done or conversation.outcome is None or (card and card.status in IN_FLIGHT):
        return False
    if _is_answered(conversation, card):
        return True
    if card and card.status in UNCLAIMED and (card.creator_kind != "desk" or card.edited_by):
        return False  # What a person has written is not thrown away.
    if conversation.is_confirming:
        return done[0].request_id == conversation.request_id
    is_too_late = conversation.is_open_stop and conversation.reasons[-1:] == (Reason.TOO_LATE,)
    return is_too_late or _says_no_more(conversation.playbooks, done)


def begin_if_due(
    state_machine: StateMachine, transaction: Transaction, conversation_id: str, actor: Actor
) -> None:
    """Have a conversation's confirmation made if it is due, in place of any card that waits."""
    connection = transaction.connection
    conversation = conversations.get(connection, conversation_id)
    if conversation is None or not is_due(connection, conversation):
        return
    done, card = _done(connection, conversation), _card_of(connection, conversation)
    if conversation.is_confirming and not _is_answered(conversation, card):
        done += tasks.confirmed_by(connection, conversation)  # One reply confirms them all.
    if card and card.status in UNCLAIMED:
        state_machine.withdraw(transaction, card, TASK_DONE, actor)
    _begin(transaction, conversation, done, None if actor == SERVER else Attention.WANTED)


def begin_in_place_of(
    transaction: Transaction, conversation: Conversation, playbooks: Collection[RequestType]
) -> bool:
    """Confirm at once, and return True, if a draft would only promise what is done already."""
    done = _done(transaction.connection, conversation)
    if is_needless := _says_no_more(playbooks, done):
        _begin(transaction, conversation, done, conversation.attention)
    return is_needless


def _begin(
    transaction: Transaction,
    conversation: Conversation,
    done: Collection[Task],
    attention: Attention | None,
) -> None:
    step = 1 + max(each.step or 0 for each in tasks.of(transaction.connection, conversation))
    for task in done:
        tasks.update(transaction, task, state=State.CLOSED, step=step)
    conversations.send_back(transaction, conversation, Stage.DECIDE, step=step, attention=attention)


def _done(connection: Connection, conversation: Conversation) -> list[Task]:
    """List the tasks that are to be confirmed next. One reply is about one record."""
    done = [each for each in tasks.of(connection, conversation) if each.state is State.DONE]
    return [each for each in done if each.request_id == done[0].request_id]


def _is_answered(conversation: Conversation, card: Approval | None) -> bool:
    """Say whether its reply has left, or a person has dealt with it in another way."""
    is_open = conversation.is_unsettled or conversation.is_open_stop
    return not is_open and not (card and card.status in OPEN)


def _says_no_more(playbooks: Collection[RequestType], done: Collection[Task]) -> bool:
    """Say whether the confirmation of these tasks covers all that the playbooks' reply would."""
    covered = {"thanks", *(each.kind for each in done)}
    return bool(playbooks and done) and covered.issuperset(playbooks)


def _card_of(connection: Connection, conversation: Conversation) -> Approval | None:
    return queries.get(connection, conversation.approval_id or "")
