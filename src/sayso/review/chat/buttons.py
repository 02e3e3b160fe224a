"""The buttons, and which of them a card or a stop notice offers now."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection, select

from sayso.config import Config
from sayso.gate import idempotency
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.review import stop_actions
from sayso.review.chat import render
from sayso.review.stop_actions import HANDLED, ChatButton, Situation, StopAction, offers_of
from sayso.store.tables import request_keys

AGAIN = "again:"  # With an approval's id, the idempotency key of its second draft.

_ROW = attrgetter("control.row")


class Action(StrEnum):
    """A button that is no action on a stop. Its name is signed into its token."""

    APPROVE = "Approve"
    EDIT = "Edit"
    REJECT = "Reject"
    WITHHOLD = "Do not send it"
    DRAFT_AGAIN = "Draft again"
    WAS_SENT = "It was sent"
    WAS_NOT_SENT = "It was not"
    SHOW = "Show"
    ALL_HANDLED = "Mark these stops handled"
    DRAFT_ALL = "Draft all expired again"
    NEXT = "Next card"
    QUEUE = "Show the queue"


@dataclass(frozen=True)
class Offer:
    """A button before it has a token."""

    action: Action | StopAction
    argument: str = ""  # The record, saved reply or listed line that its token is bound to.
    label: str = ""


Rows = tuple[tuple[Offer, ...], ...]


def row(*actions: Action | StopAction) -> tuple[Offer, ...]:
    """Offer these actions side by side, each under its own label."""
    return tuple(
        Offer(action, label=action.value if isinstance(action, Action) else button_of(action).label)
        for action in actions
    )


def button_of(action: StopAction) -> ChatButton:
    return action.controls_of(ChatButton)[0]


def of_card(
    config: Config, connection: Connection, approval: Approval
) -> tuple[Action | StopAction, ...]:
    """Return the buttons that a card has in its present state."""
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
            return (Action.DRAFT_AGAIN, HANDLED) if is_waiting else ()
        case Status.EXPIRED:
            reviewers = (Actor("reviewer", name) for name in config.reviewers)
            repeated = (
                idempotency.find_by_key(connection, by, AGAIN + approval.id) for by in reviewers
            )
            return () if any(repeated) else (Action.DRAFT_AGAIN,)
    return ()


def repeated_by(connection: Connection, approval: Approval) -> list[str]:
    """List the ids of the expired drafts from which "Draft again" made this one."""
    if approval.creator_kind != "reviewer" or approval.inbound_id:
        return []
    query = select(request_keys.c.key).filter_by(
        creator=str(approval.creator), approval_id=approval.id
    )
    return [key.removeprefix(AGAIN) for key in connection.scalars(query) if key.startswith(AGAIN)]


def of_notice(situation: Situation) -> Rows:
    """Return the buttons of a stop notice, from the table of actions."""
    conversation = situation.conversation
    if not (conversation.is_open_stop or conversation.has_ignored_sender):
        return ()
    offers = sorted(offers_of(situation, ChatButton), key=_ROW)
    return tuple(tuple(map(_labelled, in_row)) for _, in_row in groupby(offers, _ROW))


def _labelled(offer: stop_actions.Offer[ChatButton]) -> Offer:
    named = offer.value
    if record := offer.record:
        named = f"{render.brief(record.id, 24).text} · {render.brief(record.status, 20).text}"
    return Offer(offer.action, offer.value, offer.control.label.format(named))
