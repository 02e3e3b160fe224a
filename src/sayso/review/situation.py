"""What decides which actions a conversation offers, and what came of one that was taken."""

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
from sayso.inbox import closing, picks, replies
from sayso.inbox.conversations import Conversation
from sayso.inbox.decide import NOT_ON_THE_RECORD
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import may_be_overruled
from sayso.review.requests import Reading, readings_of

_WRONG_NUMBER = frozenset((Reason.SENDER_NOT_AUTHORIZED, Reason.MULTIPLE_REQUEST_IDS))


@dataclass(frozen=True)
class Situation:
    """The facts about a conversation that decide which actions are offered."""

    conversation: Conversation
    author: str  # Whom "Ignore this sender" means.
    is_author_ignored: bool
    is_mine: bool  # The reviewer has taken it. Never true in a chat, which many may read.
    may_reply: bool
    needs_a_number: bool
    has_expired: bool  # Running it again only drafts the expired reply again.
    may_hide_a_second_issue: bool
    may_get_a_status: bool  # Only the classifier stands between it and a status reply.
    is_likely_a_status: bool  # That is its best guess.
    is_unanswered: bool  # It needs a person, or its card waits for approval.
    readings: tuple[Reading, ...]  # Those that no other action offers.
    records: tuple[Choice, ...]  # Those of the sender's that can be picked, the likeliest first.
    may_pick: bool  # Another record can be chosen, also for a card and by typing its number.
    other_records: tuple[Choice, ...]  # The sender's recent ones, but for the mail's own.
    saved_replies: tuple[str, ...]  # Those that can be filled in for it.


def situation_of(
    services: ServerServices, conversation: Conversation, reviewer: Actor | None = None
) -> Situation:
    """Gather what decides the offers. The caller checks that the reviewer may act at all."""
    desk, reasons = services.desks.get(conversation.mailbox), conversation.reasons
    needs_a_number = desk is not None and lacks_a_number(reasons) and not conversation.is_confirming
    has_status = conversation.request_id and desk and "status" in desk.settings.playbooks
    may_get_a_status = bool(has_status) and may_be_overruled(conversation)
    readings = readings_of(desk, conversation)
    is_likely_a_status = bool(readings) and readings[0].guess.requests == ("status",)
    if may_get_a_status:
        readings = tuple(each for each in readings if each.guess.requests != ("status",))
    others = tuple(each for each in conversation.choices if each.id != conversation.request_id)
    records: tuple[Choice, ...] = ()
    if needs_a_number or _may_have_the_wrong_record(conversation):
        readings, records = _each_once(conversation, readings, others)
    with services.database.read() as connection:
        author = closing.author_of(connection, conversation)
        expired_own_card = replies.expired_own_card(connection, conversation)
        card = queries.get(connection, conversation.approval_id or "")
        return Situation(
            conversation=conversation,
            author=author,
            is_author_ignored=closing.is_ignored(connection, conversation.mailbox, author),
            is_mine=reviewer is not None and conversation.taken_by == reviewer.name,
            may_reply=Reason.NEEDS_ACTION not in reasons,
            needs_a_number=needs_a_number,
            has_expired=expired_own_card is not None or reasons == (Reason.DRAFT_EXPIRED,),
            may_hide_a_second_issue=_may_hide_a_second_issue(connection, conversation, card),
            may_get_a_status=may_get_a_status,
            is_likely_a_status=is_likely_a_status,
            is_unanswered=conversation.needs_a_person
            or bool(card and card.status is Status.PENDING),
            readings=readings,
            records=records,
            may_pick=picks.may_pick(connection, desk, conversation),
            other_records=others,
            saved_replies=_usable_replies(desk, conversation) if desk else (),
        )


def result_of(
    services: ServerServices, conversation_id: str, reviewer: Actor
) -> Approval | Conversation:
    """Return what an action has led to: a pending card, or else the conversation as it is now."""
    conversation = services.stops.get(conversation_id, reviewer)
    if conversation.joined_to:
        conversation = services.stops.get(conversation.joined_to, reviewer)
    with services.database.read() as connection:
        card = queries.get(connection, conversation.approval_id or "")
    return card if card and card.status is Status.PENDING else conversation


def is_settled(result: Approval | Conversation) -> bool:
    """Say whether the desk has finished judging it."""
    return isinstance(result, Approval) or result.outcome is not None


def _may_have_the_wrong_record(conversation: Conversation) -> bool:
    """Say whether it has stopped after a pick, or over a number that may be mistyped."""
    is_in_doubt = conversation.picked_id or not _WRONG_NUMBER.isdisjoint(conversation.reasons)
    return bool(is_in_doubt) and conversation.is_open_stop


def _each_once(
    conversation: Conversation, readings: tuple[Reading, ...], theirs: tuple[Choice, ...]
) -> tuple[tuple[Reading, ...], tuple[Choice, ...]]:
    """Share a stop's cards out between its guesses and the list of the sender's records."""
    records = {each.id: each for each in theirs}
    picked = {
        each.guess.request_id or "": each
        for each in readings
        if each.guess.requests == conversation.requests
        and not each.passages
        and each.guess.request_id in records
    }
    if picked:  # Picking the record makes the very card of such a guess.
        others = tuple(each for each in readings if each not in picked.values())
        return others, tuple(records[each] for each in dict.fromkeys((*picked, *records)))
    guessed = {each.guess.request_id for each in readings}
    return readings, tuple(each for each in records.values() if each.id not in guessed)


def _usable_replies(desk: Desk, conversation: Conversation) -> tuple[str, ...]:
    has_facts = bool(conversation.facts) and NOT_ON_THE_RECORD.isdisjoint(conversation.reasons)
    language = desk.language_of(conversation.answer)
    return tuple(
        name
        for name in desk.settings.saved_replies
        if has_facts or not states_facts(desk.replies.saved(name, language) or "")
    )


def _may_hide_a_second_issue(
    connection: Connection, conversation: Conversation, card: Approval | None
) -> bool:
    """Say whether the desk's own card was rejected, and nobody has said why yet."""
    if Reason.DRAFT_REJECTED not in conversation.reasons:
        return False
    history = audit.history(connection, [conversation.id])
    is_reported = any(entry.action == "mail.corrected" for entry in history)
    return card is not None and card.creator_kind == "desk" and not is_reported
