"""The buttons, and which of them a card or a stop notice offers now."""

from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import Connection, select

from sayso.config import Config
from sayso.desk.sources import Choice
from sayso.gate import idempotency
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.review.chat import render
from sayso.review.chat.standing import Stop
from sayso.review.stop_actions import Offers
from sayso.store.tables import request_keys

AGAIN = "again:"  # With an approval's id, the idempotency key of its second draft.


class Action(StrEnum):
    APPROVE = "Approve"
    EDIT = "Edit"
    REJECT = "Reject"
    WITHHOLD = "Do not send it"
    DRAFT_AGAIN = "Draft again"
    WAS_SENT = "It was sent"
    WAS_NOT_SENT = "It was not"
    WRITE = "Write a reply"
    HANDLED = "Mark handled"
    RUN_AGAIN = "Run again"
    STATUS_ONLY = "It only asks for the status"
    PICK = "Pick"
    ASK_FOR_NUMBER = "Ask for the number"
    SAVED_REPLY = "Reply"
    SECOND_ISSUE = "There was a second issue"
    TAKE = "I'll take this"
    RELEASE = "Release"
    IGNORE = "Ignore this sender"
    UNDO_IGNORE = "Undo"
    SHOW = "Show"
    ALL_HANDLED = "Mark these stops handled"
    DRAFT_ALL = "Draft all expired again"
    NEXT = "Next card"
    QUEUE = "Show the queue"


@dataclass(frozen=True)
class Offer:
    """A button before it has a token."""

    action: Action
    argument: str = ""  # The record, saved reply or listed line that its token is bound to.
    label: str = ""  # Where the action's own would not do.


Rows = tuple[tuple[Offer, ...], ...]


def row(*actions: Action) -> tuple[Offer, ...]:
    return tuple(map(Offer, actions))


def of_card(config: Config, connection: Connection, approval: Approval) -> tuple[Action, ...]:
    match approval.status:
        case Status.PENDING:
            return Action.APPROVE, Action.EDIT, Action.REJECT
        case Status.APPROVED if approval.reason:
            return (Action.WITHHOLD,)
        case Status.SEND_UNKNOWN:
            return Action.WAS_SENT, Action.WAS_NOT_SENT
        case Status.EXPIRED if approval.inbound_id:
            conversation = conversations.get(connection, approval.inbound_id)
            is_waiting = (
                conversation
                and conversation.is_open_stop
                and conversation.approval_id == approval.id
            )
            return (Action.DRAFT_AGAIN, Action.HANDLED) if is_waiting else ()
        case Status.EXPIRED:
            reviewers = (Actor("reviewer", name) for name in config.reviewers)
            repeated = (
                idempotency.find_by_key(connection, by, AGAIN + approval.id) for by in reviewers
            )
            return () if any(repeated) else (Action.DRAFT_AGAIN,)
    return ()


def repeated_by(connection: Connection, approval: Approval) -> list[str]:
    """The ids of the expired drafts from which "Draft again" made this one."""
    if approval.creator_kind != "reviewer" or approval.inbound_id:
        return []
    query = select(request_keys.c.key).filter_by(
        creator=str(approval.creator), approval_id=approval.id
    )
    return [key.removeprefix(AGAIN) for key in connection.scalars(query) if key.startswith(AGAIN)]


def of_notice(stop: Stop, offers: Offers) -> Rows:
    """The likeliest first."""
    conversation = stop.conversation
    if stop.is_ignored:
        return (row(Action.UNDO_IGNORE),)
    if not conversation.is_open_stop:
        return ()
    shortcuts = {
        Action.ASK_FOR_NUMBER: offers.ask_for_number,
        Action.STATUS_ONLY: offers.status_only,
        Action.SECOND_ISSUE: offers.second_issue,
    }
    return (
        tuple(map(_pick, offers.records)),
        row(*(action for action, is_offered in shortcuts.items() if is_offered)),
        tuple(Offer(Action.SAVED_REPLY, name, f"Reply: {name}") for name in offers.saved_replies),
        row(*([Action.WRITE] if offers.reply else []), Action.HANDLED),
        row(Action.TAKE, *([Action.RELEASE] if conversation.taken_by else [])),
        row(Action.RUN_AGAIN, *([Action.IGNORE] if offers.ignore_sender else [])),
    )


def _pick(choice: Choice) -> Offer:
    label = f"{render.brief(choice.id, 24).text} · {render.brief(choice.status, 20).text}"
    return Offer(Action.PICK, choice.id, label)
