"""The buttons, and which of them a card, a stop notice or a correction offers now."""

from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import conversations
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.review import stop_actions
from sayso.review.card import can_be_renewed
from sayso.review.chat import render
from sayso.review.payload import editable_fields_of
from sayso.review.refunds import is_reviewers_refund
from sayso.review.requests import corrections_for
from sayso.review.situation import Situation, situation_of
from sayso.review.stop_actions import CORRECT, HANDLED, ChatButton, StopAction, offers_of
from sayso.review.wording import wording_of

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
    mail_id = None if is_reviewers_refund(approval) else approval.inbound_id
    with services.database.read() as connection:
        conversation = conversations.get(connection, mail_id or "")
    wording = wording_of(approval)
    match approval.status:
        case Status.PENDING:
            further = _of_mail(situation_of(services, conversation)) if conversation else ()
            edit = [Action.EDIT] if editable_fields_of(services, approval) else []
            return row(Action.APPROVE, *edit, Action.REJECT), *further
        case Status.APPROVED if approval.reason:
            return ((Offer(Action.WITHHOLD, label=wording.withhold),),)
        case Status.SEND_UNKNOWN:
            yes = Offer(Action.WAS_SENT, label=wording.yes)
            return ((yes, Offer(Action.WAS_NOT_SENT, label=wording.no)),)
        case Status.EXPIRED if conversation:
            is_waiting = conversation.is_open_stop and conversation.approval_id == approval.id
            return (row(Action.DRAFT_AGAIN, HANDLED),) if is_waiting else ()
        case Status.EXPIRED if can_be_renewed(services, approval):
            return ((Offer(Action.DRAFT_AGAIN, label="Renew"),),)
    return ()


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
