"""The buttons, and which of them a card, a stop notice or a correction offers now."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from sqlalchemy import Connection, select

from sayso.gate import idempotency
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.review import stop_actions
from sayso.review.chat import render
from sayso.review.requests import corrections_for
from sayso.review.situation import Situation, situation_of
from sayso.review.stop_actions import CORRECT, HANDLED, ChatButton, StopAction, offers_of
from sayso.store.tables import request_keys

AGAIN = "again:"  # With an approval's id, the idempotency key of its second draft.

_MAX_LABEL = 70  # Slack takes 75 characters.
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
    TASK_DONE = "Done"
    DROP_TASK = "Drop the task"
    SHOW = "Show"
    ALL_HANDLED = "Mark these stops handled"
    DRAFT_ALL = "Draft all expired again"
    NEXT = "Next card"
    QUEUE = "Show the queue"


@dataclass(frozen=True)
class Offer:
    """A button before it has a token."""

    action: Action | StopAction
    argument: str = ""  # What its token is bound to, such as a guess, a record or a listed line.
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


def of_card(services: ServerServices, approval: Approval) -> Rows:
    """Return the buttons that a card has in its present state."""
    with services.database.read() as connection:
        conversation = conversations.get(connection, approval.inbound_id or "")
    match approval.status:
        case Status.PENDING:
            further = _of_mail(situation_of(services, conversation)) if conversation else ()
            return row(Action.APPROVE, Action.EDIT, Action.REJECT), *further
        case Status.APPROVED if approval.reason:
            return (row(Action.WITHHOLD),)
        case Status.SEND_UNKNOWN:
            return (row(Action.WAS_SENT, Action.WAS_NOT_SENT),)
        case Status.EXPIRED if conversation:
            is_waiting = conversation.is_open_stop and conversation.approval_id == approval.id
            return (row(Action.DRAFT_AGAIN, HANDLED),) if is_waiting else ()
        case Status.EXPIRED if not approval.inbound_id and not _is_repeated(services, approval):
            return (row(Action.DRAFT_AGAIN),)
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
    return _of_mail(situation)


def of_corrections(conversation: Conversation) -> Rows:
    return tuple(
        tuple(Offer(CORRECT, names, label) for names, label in choices.items())
        for choices in corrections_for(conversation)
    )


def actions_in(rows: Rows) -> list[Action | StopAction]:
    return [offer.action for offers in rows for offer in offers]


def without_approve(rows: Rows) -> Rows:
    return tuple(
        tuple(each for each in offers if each.action is not Action.APPROVE) for offers in rows
    )


def _is_repeated(services: ServerServices, expired: Approval) -> bool:
    reviewers = (Actor("reviewer", name) for name in services.config.reviewers)
    with services.database.read() as connection:
        return any(idempotency.find_by_key(connection, by, AGAIN + expired.id) for by in reviewers)


def _of_mail(situation: Situation) -> Rows:
    offers = sorted(offers_of(situation, ChatButton), key=_ROW)
    return tuple(tuple(map(_labelled, in_row)) for _, in_row in groupby(offers, _ROW))


def _labelled(offer: stop_actions.Offer[ChatButton]) -> Offer:
    named = offer.value
    if reading := offer.reading:
        named = f"{offer.number} · {render.brief(reading.label, _MAX_LABEL).text}"
    elif record := offer.record:
        named = f"{render.brief(record.id, 24).text} · {render.brief(record.status, 20).text}"
    return Offer(offer.action, offer.value, offer.control.label.format(named))
