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
from sayso.inbound import items, replying, waiting
from sayso.inbound.items import Attention, Item, Stage
from sayso.inbound.stops import can_be_acted_on, may_be_overruled
from sayso.office import Office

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


def offers_for(office: Office, item: Item, reviewer: Actor) -> Offers | None:
    """None if there is nothing that they can do with it."""
    may_act = can_be_acted_on(item) and office.stops.may_act(item, reviewer)
    return offers_of(office, item) if may_act else None


def offers_of(office: Office, item: Item) -> Offers:
    """The same in the browser, a chat and the terminal."""
    desk = office.desks.get(item.mailbox)
    needs_a_number = desk is not None and lacks_a_number(item.reasons)
    with office.database.read() as connection:
        may_have_missed_one = _may_have_missed_an_issue(connection, item)
        has_own_words = replying.expired_own_card(connection, item) is not None
    may_reply = Reason.NEEDS_ACTION not in item.reasons
    return Offers(
        records=item.choices if needs_a_number else (),
        reply=may_reply,
        draft_again=has_own_words or item.reasons == (Reason.DRAFT_EXPIRED,),
        saved_replies=_usable_replies(desk, item) if desk and may_reply else [],
        ask_for_number=needs_a_number,
        status_only=may_be_overruled(item),
        second_issue=may_have_missed_one,
        make_card=item.stage is Stage.WAITING,
        ignore_sender=item.is_open_stop and bool(office.stops.author_of(item)),
    )


def result_of(office: Office, item_id: str, reviewer: Actor) -> Approval | Item:
    """Its pending card, or else the mail that now speaks for it."""
    item = office.stops.get(item_id, reviewer)
    if item.joined_to:
        item = office.stops.get(item.joined_to, reviewer)
    with office.database.read() as connection:
        card = queries.get(connection, item.approval_id or "")
    return card if card and card.status is Status.PENDING else item


def is_settled(result: Approval | Item) -> bool:
    return isinstance(result, Approval) or result.outcome is not None


def note_opened(office: Office, card: Approval) -> None:
    """A card that a chat has held back has now been shown."""
    with office.database.read() as connection:
        item = items.get(connection, card.inbound_id or "")
    if item and item.attention is Attention.HELD and card.status is Status.PENDING:
        with office.database.write() as transaction:
            waiting.note_shown(transaction, card)


def _usable_replies(desk: Desk, item: Item) -> list[str]:
    has_facts = bool(item.facts) and _NOT_ON_THE_RECORD.isdisjoint(item.reasons)
    language = desk.language_of(item.answer)
    return [
        name
        for name in desk.settings.saved_replies
        if has_facts or not states_facts(desk.replies.saved(name, language) or "")
    ]


def _may_have_missed_an_issue(connection: Connection, item: Item) -> bool:
    """The desk's own card was rejected, and nobody has said why yet."""
    if Reason.DRAFT_REJECTED not in item.reasons:
        return False
    card = queries.get(connection, item.approval_id or "")
    was_told = any(each.action == "mail.corrected" for each in audit.history(connection, [item.id]))
    return card is not None and card.creator_kind == "desk" and not was_told
