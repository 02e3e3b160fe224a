"""Step 5: keeps a conversation in step with its card, and reopens it if the card ends unsent."""

from sayso.desk.reasons import Outcome, Reason
from sayso.gate import audit, queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import ACTION_STEP, EDITED, LEFT_BEFORE, RESTORED, UNDONE, Approval, Broken
from sayso.gate.status import Status
from sayso.inbox import conversations, snooze, threads
from sayso.inbox.closing import BY_A_MOVE, BY_A_REPLY
from sayso.inbox.conversations import Conversation
from sayso.store import Transaction
from sayso.store.tables import tasks

UNSEEN = Broken(Status.SUPERSEDED, "unseen")
UNANSWERED = Broken(Status.CANCELLED, "unanswered")

_UNSENT = {
    Status.EXPIRED: Reason.DRAFT_EXPIRED,
    Status.REJECTED: Reason.DRAFT_REJECTED,
    Status.CANCELLED: Reason.DRAFT_CANCELLED,
    Status.FAILED: Reason.SEND_FAILED,
}
_UNDONE = _UNSENT | {Status.REJECTED: Reason.ACTION_REJECTED, Status.FAILED: Reason.ACTION_FAILED}
_REPLACED_AT_ONCE = (EDITED, UNDONE, RESTORED)
_ANSWERED = (Reason.ALREADY_ANSWERED, LEFT_BEFORE)
_RETURNED = {*_UNSENT.values(), *_UNDONE.values(), Reason.REPLY_BOUNCED, Reason.TOO_LATE}


def follow_approval(transaction: Transaction, approval: Approval) -> None:
    """Update a conversation when its card changes state.

    The state machine calls this in the same transaction, so no crash can come between the end of a
    card and the reopening of its conversation.
    """
    conversation = conversations.get(transaction.connection, approval.inbound_id or "")
    if conversation is None:
        return
    is_action = approval.step == ACTION_STEP
    if is_action and approval.status is Status.PENDING:
        _hand_task_on(transaction, approval)
    if is_action and approval.creator_kind != "desk":  # A refund goes on beside the replies.
        return
    if approval.status is Status.PENDING:
        card = {"outcome": Outcome.DRAFT, "approval_id": approval.id, "attention": None}
        conversations.set_result(transaction, conversation, **card)
    elif conversation.approval_id != approval.id:
        return
    elif approval.status is Status.APPROVED:
        snooze.wake(transaction, conversation)
    elif approval.reason == UNSEEN.reason:
        conversations.leave_waiting(transaction, conversation)
    elif approval.status is Status.SUPERSEDED and approval.reason not in _REPLACED_AT_ONCE:
        conversations.decide_again(transaction, conversation)
    elif approval.status in _UNSENT and approval.reason != UNANSWERED.reason:
        is_answered = approval.reason in _ANSWERED
        reason = (_UNDONE if is_action else _UNSENT)[approval.status]
        return_to_queue(
            transaction, conversation, Reason.ALREADY_ANSWERED if is_answered else reason
        )
    elif is_action and approval.status in (Status.SENT, Status.SEND_UNKNOWN):
        # So that `actions.answer_overdue` finds it, should the record never show the change.
        conversations.update(transaction, conversation, due_at=transaction.now)


def _hand_task_on(transaction: Transaction, action: Approval) -> None:
    """Have a task name its action's new card, after an edit, an Undo or a restore."""
    before = queries.get(transaction.connection, action.supersedes or "")
    if before and before.reason in _REPLACED_AT_ONCE:
        its_task = tasks.update().filter_by(action_id=before.id)
        transaction.connection.execute(its_task.values(action_id=action.id))


def return_to_queue(transaction: Transaction, conversation: Conversation, reason: Reason) -> None:
    """Make a conversation an open stop again, for this reason."""
    if conversation.is_erased:  # There is nothing left to read, and nobody to write to.
        return
    reasons = [*(each for each in conversation.reasons if each not in _RETURNED | {reason}), reason]
    conversations.set_result(
        transaction,
        conversation,
        outcome=Outcome.MANUAL_REVIEW,
        reasons=reasons,
        handled_by=None,
        handled_at=None,
    )
    audit.record(transaction, SERVER, "mail.returned", conversation.id, reasons=[reason.value])
    if reason is not Reason.DRAFT_EXPIRED:
        snooze.wake(transaction, conversation)


def undo_move(transaction: Transaction, conversation: Conversation, actor: Actor) -> None:
    """Put back what a move to spam or trash closed, unless it has been answered since."""
    is_closed = (
        conversation.handled_by == BY_A_MOVE and conversation.outcome is Outcome.MANUAL_REVIEW
    )
    if not is_closed or conversation.is_erased:
        return
    if threads.colleague_answered(transaction.connection, conversation, (conversation.customer,)):
        conversations.set_result(transaction, conversation, handled_by=BY_A_REPLY)
    elif conversation.reasons:
        conversations.set_result(transaction, conversation, handled_by=None, handled_at=None)
        audit.record(
            transaction, actor, "mail.returned", conversation.id, reasons=list(conversation.reasons)
        )
    else:  # It was waiting for its card.
        conversations.decide_again(transaction, conversation)
        audit.record(transaction, actor, "mail.rerun", conversation.id)
