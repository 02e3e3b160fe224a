"""Tells the customer that a task is done, after the reply that promised it or in its place.

A conversation has one reply in hand at a time. To confirm, it takes its next `step` and is decided
again, in the transaction that closes the task. So the confirmation is made once, and from then on
it waits, expires and comes back like any other card.
"""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Connection

from sayso.desk.actions import Refund
from sayso.desk.classification import RequestType
from sayso.desk.guesses import Guess
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import Record
from sayso.gate import queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import ACTION_STEP, Approval
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, OPEN, UNCLAIMED, Status
from sayso.inbox import conversations, reopen, snooze, tasks, threads
from sayso.inbox.checks import FACTS_CHANGED
from sayso.inbox.conversations import Attention, Conversation, Stage
from sayso.inbox.services import Services
from sayso.inbox.tasks import BY_THE_RECORD, TASK_DONE, State, Task
from sayso.store import Transaction
from sayso.store.tables import IS_ORDER_ACTION, approvals


def follow_departure(
    state_machine: StateMachine, transaction: Transaction, task: Task, record: Record
) -> None:
    """Have the mail of a task whose order has left answered afresh, or bring it back."""
    connection = transaction.connection
    conversation = conversations.get(connection, task.inbound_id)
    if conversation is None or conversation.is_unsettled:
        return
    card = _card_of(connection, conversation)
    snooze.wake(transaction, conversation)
    if card and card.status in UNCLAIMED:  # A person's own words may promise the step too.
        state_machine.withdraw(transaction, card, FACTS_CHANGED, SERVER)
    elif conversation.is_open_stop:
        conversations.decide_again(transaction, conversation)
    else:
        has_left = Guess(requests=(task.promise.request,), request_id=task.request_id).model_dump()
        # The desk drafts no answer where a colleague has taken over.
        is_taken_over = threads.colleague_answered(connection, conversation, (task.customer,))
        guesses = None if is_taken_over else [has_left]
        conversations.update(transaction, conversation, step=0, guesses=guesses, note=None)
        conversations.set_result(
            transaction, conversation, request_id=record.id, facts=record.facts
        )
        reopen.return_to_queue(
            transaction, replace(conversation, reasons=(), snoozed_until=None), Reason.TOO_LATE
        )


def is_due(connection: Connection, conversation: Conversation) -> bool:
    """Say whether a conversation owes a confirmation, and no other reply has to leave first."""
    done, card = _done(connection, conversation), _card_of(connection, conversation)
    if not done or conversation.outcome is None:
        return False
    if _is_an_action_in_hand(conversation, card):
        return card is not None and card.status is not Status.SENDING
    if card and card.status in IN_FLIGHT:
        return False
    if _is_answered(conversation, card):
        return True
    if card and card.status in UNCLAIMED and (card.creator_kind != "desk" or card.edited_by):
        return False  # What a person has written is not thrown away.
    if conversation.is_confirming:
        return done[0].request_id == conversation.request_id
    if conversation.is_open_stop and conversation.reasons == (Reason.TOO_LATE,):
        its_own = tasks.of(connection, conversation)
        return not any(each.is_open and each.is_urgent for each in its_own)
    if conversation.is_open_stop and any(_is_a_refund_for(conversation, each) for each in done):
        return True
    return _says_no_more(conversation.playbooks, done)


def is_under_way(connection: Connection, task: Task) -> bool:
    """Say whether a task's confirmation is in hand, and not known to have left."""
    conversation = conversations.get(connection, task.inbound_id)
    if conversation is None or conversation.step != task.step:
        return False
    return not _is_answered(conversation, _card_of(connection, conversation))


def begin_if_due(
    state_machine: StateMachine, transaction: Transaction, conversation_id: str, actor: Actor
) -> None:
    """Have a conversation's confirmation made if it is due, in place of any card that waits."""
    connection = transaction.connection
    if (conversation := conversations.get(connection, conversation_id)) is None:
        return
    card = _card_of(connection, conversation)
    if card and card.status is Status.SENT and card.conditions.desk and card.step != ACTION_STEP:
        for task in tasks.of(connection, conversation):
            if task.is_told_by_the_answer:
                tasks.update(transaction, task, state=State.CLOSED)
    if not is_due(connection, conversation):
        return
    done = _done(connection, conversation)
    if conversation.is_confirming and not _is_answered(conversation, card):
        done += tasks.confirmed_by(connection, conversation)  # One reply confirms them all.
    if card and card.status in UNCLAIMED:
        state_machine.withdraw(transaction, card, TASK_DONE, actor)
    attention = None if actor == SERVER else Attention.WANTED
    asks_more = not _says_no_more(conversation.playbooks, done)
    if asks_more and _is_an_action_in_hand(conversation, card):  # Its answer says both.
        conversations.decide_again(transaction, conversation, attention=attention)
    else:
        _begin(transaction, conversation, done, attention)


def call_off_if_undone(
    services: Services, transaction: Transaction, conversation: Conversation, record: Record
) -> bool:
    """Reopen the tasks that a record showed as done and shows so no longer. True if any was."""
    confirmed = tasks.confirmed_by(transaction.connection, conversation)
    by_the_record = (each for each in confirmed if each.closed_by == BY_THE_RECORD)
    undone = [each for each in by_the_record if not tasks.is_shown_done(services, each, record)]
    for task in undone:
        tasks.reopen(transaction, task, opened_at=transaction.now)
    if undone and undone == confirmed:
        _step_back(transaction, conversation)
    return bool(undone)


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


def _step_back(transaction: Transaction, conversation: Conversation) -> None:
    """Return to the last reply that has left or, if none has, to answering the mail."""
    its_own = (approvals.c.inbound_id == conversation.id) & ~IS_ORDER_ACTION
    was_sent = queries.has_status_unindexed(Status.SENT)
    sent = queries.find(transaction.connection, its_own, was_sent, newest_first=True, limit=1)
    if sent:
        conversations.set_result(
            transaction, conversation, outcome=Outcome.DRAFT, approval_id=sent[0].id
        )
        conversations.update(transaction, conversation, stage=Stage.DONE, step=sent[0].step)
    else:
        conversations.update(transaction, conversation, step=0)


def _done(connection: Connection, conversation: Conversation) -> list[Task]:
    """List the tasks that are to be confirmed next. One reply is about one record."""
    done = [each for each in tasks.of(connection, conversation) if each.state is State.DONE]
    return [each for each in done if each.request_id == done[0].request_id]


def _is_answered(conversation: Conversation, card: Approval | None) -> bool:
    """Say whether its reply has left, or a person has dealt with it in another way."""
    is_open = conversation.is_unsettled or conversation.is_open_stop
    return not is_open and not (card and card.status in OPEN)


def _is_an_action_in_hand(conversation: Conversation, card: Approval | None) -> bool:
    """Say whether an action stands in place of its answer, so that the customer has had none."""
    return bool(card and card.step == ACTION_STEP and conversation.outcome is Outcome.DRAFT)


def _is_a_refund_for(conversation: Conversation, task: Task) -> bool:
    """Say whether a reviewer has answered the mail with this refund, and so has read it."""
    return isinstance(task.action, Refund) and task.opened_at >= conversation.received_at


def _says_no_more(playbooks: Collection[RequestType], done: Collection[Task]) -> bool:
    """Say whether the confirmation of these tasks covers all that the playbooks' reply would."""
    covered = {"thanks"}.union(*(each.settles for each in done))
    return bool(playbooks and done) and covered.issuperset(playbooks)


def _card_of(connection: Connection, conversation: Conversation) -> Approval | None:
    return queries.get(connection, conversation.approval_id or "")
