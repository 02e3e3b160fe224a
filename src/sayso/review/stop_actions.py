"""Which of a stop's buttons can lead anywhere, and where the desk's next judgement has led."""

from dataclasses import dataclass

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason, lacks_a_number
from sayso.desk.replies import states_facts
from sayso.desk.sources import Choice
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import replies
from sayso.inbox.conversations import Conversation, Stage
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import can_be_acted_on, may_be_overruled

_NOT_ON_THE_RECORD = frozenset((Reason.SENDER_NOT_AUTHORIZED, Reason.REPLY_TO_MISMATCH))


@dataclass(frozen=True)
class Offers:
    records: tuple[Choice, ...]
    reply: bool
    draft_again: bool  # Running it again does that.
    saved_replies: list[str]
    ask_for_number: bool
    status_only: bool
    second_issue: bool
    make_card: bool
    ignore_sender: bool


def offers_for(
    services: ServerServices, conversation: Conversation, reviewer: Actor
) -> Offers | None:
    """None if there is nothing that they can do with it."""
    may_act = can_be_acted_on(conversation) and services.stops.may_act(conversation, reviewer)
    return offers_of(services, conversation) if may_act else None


def offers_of(services: ServerServices, conversation: Conversation) -> Offers:
    """The same in the browser, a chat and the terminal."""
    desk = services.desks.get(conversation.mailbox)
    needs_a_number = desk is not None and lacks_a_number(conversation.reasons)
    with services.database.read() as connection:
        may_have_missed_one = _may_have_missed_an_issue(connection, conversation)
        has_own_words = replies.expired_own_card(connection, conversation) is not None
    may_reply = Reason.NEEDS_ACTION not in conversation.reasons
    return Offers(
        records=conversation.choices if needs_a_number else (),
        reply=may_reply,
        draft_again=has_own_words or conversation.reasons == (Reason.DRAFT_EXPIRED,),
        saved_replies=_usable_replies(desk, conversation) if desk and may_reply else [],
        ask_for_number=needs_a_number,
        status_only=may_be_overruled(conversation),
        second_issue=may_have_missed_one,
        make_card=conversation.stage is Stage.WAITING,
        ignore_sender=conversation.is_open_stop and bool(services.stops.author_of(conversation)),
    )


def result_of(
    services: ServerServices, conversation_id: str, reviewer: Actor
) -> Approval | Conversation:
    """Its pending card, or else the mail that now speaks for it."""
    conversation = services.stops.get(conversation_id, reviewer)
    if conversation.joined_to:
        conversation = services.stops.get(conversation.joined_to, reviewer)
    with services.database.read() as connection:
        card = queries.get(connection, conversation.approval_id or "")
    return card if card and card.status is Status.PENDING else conversation


def is_settled(result: Approval | Conversation) -> bool:
    return isinstance(result, Approval) or result.outcome is not None


def _usable_replies(desk: Desk, conversation: Conversation) -> list[str]:
    has_facts = bool(conversation.facts) and _NOT_ON_THE_RECORD.isdisjoint(conversation.reasons)
    language = desk.language_of(conversation.answer)
    return [
        name
        for name in desk.settings.saved_replies
        if has_facts or not states_facts(desk.replies.saved(name, language) or "")
    ]


def _may_have_missed_an_issue(connection: Connection, conversation: Conversation) -> bool:
    """The desk's own card was rejected, and nobody has said why yet."""
    if Reason.DRAFT_REJECTED not in conversation.reasons:
        return False
    card = queries.get(connection, conversation.approval_id or "")
    was_told = any(
        each.action == "mail.corrected" for each in audit.history(connection, [conversation.id])
    )
    return card is not None and card.creator_kind == "desk" and not was_told
