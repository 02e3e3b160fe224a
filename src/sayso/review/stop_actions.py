"""The table of actions on a stop, from which the API, pages, chats and terminal are all built.

To add an action, write what it does as a method of `Stops`, and add its row to `ACTIONS`. Only a
new kind of `Argument` needs more, since each of the four asks for an argument in its own way.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum, auto
from typing import Generic, Literal, TypeVar

from sqlalchemy import Connection

from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason, lacks_a_number
from sayso.desk.replies import states_facts
from sayso.desk.sources import Choice
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.inbox import closing, replies
from sayso.inbox.conversations import Conversation
from sayso.inbox.decide import NOT_ON_THE_RECORD
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import Stops, can_be_acted_on, may_be_overruled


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
    records: tuple[Choice, ...]  # Those of the sender's that can be picked.
    saved_replies: tuple[str, ...]  # Those that can be filled in for it.


Condition = Callable[[Situation], bool]
Section = Literal["banner", "top", "records", "reply", "team", "bottom"]  # Of a mail's page.


class Argument(StrEnum):
    """What an action needs besides the stop. The value names the field in a form and in JSON."""

    RECORD = "request_id"
    SAVED_REPLY = "name"
    TEXT = "message_text"


class Follows(Enum):
    """What comes of an action, and so what the reviewer is shown next."""

    NOTHING = auto()
    DECISION = auto()  # The desk judges the mail again, which takes a moment.
    CARD = auto()  # The action returns a pending card.


@dataclass(frozen=True)
class Control:
    """How an action appears in one place. `{}` in a label stands for a record or a saved reply."""

    label: str
    _: KW_ONLY
    only_if: Condition = lambda _: True


@dataclass(frozen=True)
class PageButton(Control):
    section: Section
    is_primary: bool = False


@dataclass(frozen=True)
class ChatButton(Control):
    row: int  # The likeliest actions have the lowest.
    answer: str  # What the bot says to a press.


@dataclass(frozen=True)
class TerminalWord(Control):
    word: str


@dataclass(frozen=True)
class Endpoint:
    operation: str  # OpenAPI's id and summary are made from it.
    description: str


C = TypeVar("C", bound=Control)


@dataclass(frozen=True, kw_only=True)
class StopAction:
    name: str  # Signed into chat buttons. A new name would break those already posted.
    route: str  # The last part of its path, under /mail/{id} and /inbound/{id}.
    does: Callable[..., object]  # A method of `Stops`.
    argument: Argument | None = None
    offered_if: Condition = lambda _: True
    follows: Follows = Follows.NOTHING
    next_page: str = "/mail/{id}"  # Where a browser goes if nothing follows.
    api: Endpoint | None
    controls: tuple[Control, ...]

    def perform(self, stops: Stops, conversation_id: str, actor: Actor, value: str = "") -> object:
        """Carry the action out, or raise a Refusal. `value` is its argument, if it takes one."""
        if self.argument:
            return self.does(stops, conversation_id, actor, value)
        return self.does(stops, conversation_id, actor)

    def controls_of(self, kind: type[C]) -> list[C]:
        return [control for control in self.controls if isinstance(control, kind)]


@dataclass(frozen=True)
class Offer(Generic[C]):
    """One button or word. An action on a record or a saved reply is offered once for each."""

    action: StopAction
    control: C
    value: str = ""  # The record's id, or the saved reply's name.
    record: Choice | None = None
    number: int = 0  # Its place among those records or saved replies, from 1.


JUDGING_AGAIN = "The desk is looking at the mail again. Nothing was sent."
CARD_FOLLOWS = "A new card follows. Nothing is sent until you approve it."

# The pages, chats and terminal keep this order within a section or a row.
ACTIONS = (
    StopAction(
        name="PICK",
        route="pick",
        does=Stops.pick_record,
        argument=Argument.RECORD,
        follows=Follows.DECISION,
        api=Endpoint(
            "pick_record",
            "Have the desk judge a stop as if it had named one of the sender's records.",
        ),
        controls=(
            PageButton("{}", "records"),
            ChatButton("{}", row=1, answer=JUDGING_AGAIN),
            TerminalWord("It is about {}", "pick"),
        ),
    ),
    StopAction(
        name="MAKE_CARD",
        route="make-card",
        does=Stops.make_card,
        offered_if=lambda stop: stop.conversation.is_waiting,
        follows=Follows.DECISION,
        api=Endpoint(
            "make_card",
            "Have the desk make the card that a mail is waiting for, whatever the hour.",
        ),
        controls=(
            PageButton("Make the card", "top", is_primary=True),
            TerminalWord("Make the card", "card"),
        ),
    ),
    StopAction(
        name="RUN_AGAIN",
        route="rerun",
        does=Stops.run_again,
        offered_if=lambda stop: not stop.conversation.is_waiting,
        follows=Follows.DECISION,
        api=Endpoint(
            "run_again", "Have the desk judge a stop again, on the records as they are now."
        ),
        controls=(
            PageButton(
                "Draft it again", "top", is_primary=True, only_if=lambda stop: stop.has_expired
            ),
            PageButton("Run it again", "bottom", only_if=lambda stop: not stop.has_expired),
            ChatButton("Run again", row=6, answer=JUDGING_AGAIN),
            TerminalWord("Draft it again", "again", only_if=lambda stop: stop.has_expired),
            TerminalWord("Run it again", "again", only_if=lambda stop: not stop.has_expired),
        ),
    ),
    StopAction(
        name="STATUS_ONLY",
        route="status-only",
        does=Stops.only_asks_for_status,
        offered_if=lambda stop: may_be_overruled(stop.conversation),
        follows=Follows.DECISION,
        api=Endpoint(
            "only_asks_for_status", "Overrule the classifier, where it alone stopped the mail."
        ),
        controls=(
            PageButton("It only asks for the status", "top"),
            ChatButton("It only asks for the status", row=2, answer=JUDGING_AGAIN),
            TerminalWord("It only asks for the status", "status"),
        ),
    ),
    StopAction(
        name="ASK_FOR_NUMBER",
        route="ask-for-number",
        does=Stops.ask_for_number,
        offered_if=lambda stop: stop.needs_a_number,
        follows=Follows.CARD,
        api=Endpoint(
            "ask_for_number", "Draft a reply that asks for the number. It still needs approval."
        ),
        controls=(
            PageButton("Ask for the number", "reply", only_if=lambda stop: stop.may_reply),
            ChatButton("Ask for the number", row=2, answer=CARD_FOLLOWS),
            TerminalWord("Ask for the number", "ask"),
        ),
    ),
    StopAction(
        name="SAVED_REPLY",
        route="saved-reply",
        does=Stops.use_saved_reply,
        argument=Argument.SAVED_REPLY,
        offered_if=lambda stop: stop.may_reply,
        follows=Follows.CARD,
        api=Endpoint("use_saved_reply", "Draft one of the saved replies. It still needs approval."),
        controls=(
            PageButton("“{}”", "reply"),
            ChatButton("Reply: {}", row=3, answer=CARD_FOLLOWS),
            TerminalWord("Reply with “{}”", "saved"),
        ),
    ),
    StopAction(
        name="WRITE",
        route="reply",
        does=Stops.write_reply,
        argument=Argument.TEXT,
        offered_if=lambda stop: stop.may_reply,
        follows=Follows.CARD,
        api=Endpoint("write_reply", "Draft your own reply to a stop. It still needs approval."),
        controls=(
            PageButton("Write a reply", "reply"),
            ChatButton(
                "Write a reply",
                row=4,
                answer="Reply to this notice with your whole message. "
                "You will get a card to approve.",
            ),
            TerminalWord("Write a reply", "reply"),
        ),
    ),
    StopAction(
        name="HANDLED",
        route="handled",
        does=Stops.mark_handled,
        offered_if=lambda stop: stop.conversation.needs_a_person,
        next_page="/next?done=last-handled",
        api=Endpoint("mark_handled", "Take a stop out of the queue."),
        controls=(
            PageButton("Mark as handled", "team"),
            ChatButton("Mark handled", row=4, answer="Marked handled. Nothing was sent."),
            TerminalWord("Mark as handled", "handled"),
        ),
    ),
    StopAction(
        name="TAKE",
        route="take",
        does=Stops.take,
        offered_if=lambda stop: stop.conversation.needs_a_person and not stop.is_mine,
        api=Endpoint("take", "Tell the team that you have this stop. It locks nobody out."),
        controls=(
            PageButton("I'll take this", "team"),
            ChatButton("I'll take this", row=5, answer="It is yours, and the team can see that."),
            TerminalWord("I'll take this", "take"),
        ),
    ),
    StopAction(
        name="RELEASE",
        route="release",
        does=Stops.release,
        offered_if=lambda stop: stop.conversation.is_taken,
        api=Endpoint("release", "Say that nobody has this stop."),
        controls=(
            PageButton("Release", "team"),
            ChatButton("Release", row=5, answer="Nobody has it now."),
            TerminalWord("Leave it to anyone", "release", only_if=lambda stop: stop.is_mine),
        ),
    ),
    StopAction(
        name="SECOND_ISSUE",
        route="second-issue",
        does=Stops.report_second_issue,
        offered_if=lambda stop: stop.may_hide_a_second_issue,
        next_page="/mail/{id}?done=second-issue",
        api=Endpoint(
            "report_second_issue",
            "Say that its card was rejected for a second issue, which counts as a correction.",
        ),
        controls=(
            PageButton("There was a second issue", "team"),
            ChatButton(
                "There was a second issue",
                row=2,
                answer="Noted. The mail still waits for an answer.",
            ),
            TerminalWord("There was a second issue", "second"),
        ),
    ),
    StopAction(
        name="IGNORE",
        route="ignore-sender",
        does=Stops.ignore_sender,
        offered_if=lambda stop: stop.conversation.is_open_stop and bool(stop.author),
        api=Endpoint(
            "ignore_sender", "Ignore this sender's open stops and all their further mail."
        ),
        controls=(
            PageButton(
                "Ignore this sender", "bottom", only_if=lambda stop: not stop.is_author_ignored
            ),
            ChatButton(
                "Ignore this sender", row=6, answer="This sender is ignored. Undo is on the notice."
            ),
            TerminalWord("Ignore this sender", "ignore"),
        ),
    ),
    StopAction(
        name="UNDO_IGNORE",
        route="unignore",
        does=Stops.stop_ignoring_author,
        follows=Follows.DECISION,
        api=None,  # The API undoes it by address, and the terminal right after "ignore".
        controls=(
            PageButton("Undo", "banner", only_if=lambda stop: stop.is_author_ignored),
            ChatButton(
                "Undo",
                row=1,
                answer="Undone. The desk looks at {} again.",
                only_if=lambda stop: stop.conversation.has_ignored_sender,
            ),
        ),
    ),
)

# The few that some place treats in a way of its own.
_BY_NAME = {action.name: action for action in ACTIONS}
WRITE = _BY_NAME["WRITE"]
HANDLED = _BY_NAME["HANDLED"]
IGNORE = _BY_NAME["IGNORE"]
UNDO_IGNORE = _BY_NAME["UNDO_IGNORE"]


def situation_of(
    services: ServerServices, conversation: Conversation, reviewer: Actor | None = None
) -> Situation:
    """Gather what decides the offers. The caller checks that the reviewer may act at all."""
    desk, reasons = services.desks.get(conversation.mailbox), conversation.reasons
    needs_a_number = desk is not None and lacks_a_number(reasons)
    with services.database.read() as connection:
        author = closing.author_of(connection, conversation)
        expired_own_card = replies.expired_own_card(connection, conversation)
        return Situation(
            conversation=conversation,
            author=author,
            is_author_ignored=closing.is_ignored(connection, conversation.mailbox, author),
            is_mine=reviewer is not None and conversation.taken_by == reviewer.name,
            may_reply=Reason.NEEDS_ACTION not in reasons,
            needs_a_number=needs_a_number,
            has_expired=expired_own_card is not None or reasons == (Reason.DRAFT_EXPIRED,),
            may_hide_a_second_issue=_may_hide_a_second_issue(connection, conversation),
            records=conversation.choices if needs_a_number else (),
            saved_replies=_usable_replies(desk, conversation) if desk else (),
        )


def offers_of(situation: Situation, kind: type[C]) -> list[Offer[C]]:
    """List the page buttons, chat buttons or terminal words that a conversation has now."""
    actions = ACTIONS if can_be_acted_on(situation.conversation) else (UNDO_IGNORE,)
    return [
        offer
        for action in actions
        for control in action.controls_of(kind)
        if action.offered_if(situation) and control.only_if(situation)
        for offer in _for_each_value(situation, action, control)
    ]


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


def _for_each_value(situation: Situation, action: StopAction, control: C) -> Iterator[Offer[C]]:
    if action.argument is Argument.RECORD:
        for number, record in enumerate(situation.records, 1):
            yield Offer(action, control, record.id, record, number)
    elif action.argument is Argument.SAVED_REPLY:
        for number, name in enumerate(situation.saved_replies, 1):
            yield Offer(action, control, name, number=number)
    else:
        yield Offer(action, control)


def _usable_replies(desk: Desk, conversation: Conversation) -> tuple[str, ...]:
    has_facts = bool(conversation.facts) and NOT_ON_THE_RECORD.isdisjoint(conversation.reasons)
    language = desk.language_of(conversation.answer)
    return tuple(
        name
        for name in desk.settings.saved_replies
        if has_facts or not states_facts(desk.replies.saved(name, language) or "")
    )


def _may_hide_a_second_issue(connection: Connection, conversation: Conversation) -> bool:
    """Say whether the desk's own card was rejected, and nobody has said why yet."""
    if Reason.DRAFT_REJECTED not in conversation.reasons:
        return False
    card = queries.get(connection, conversation.approval_id or "")
    history = audit.history(connection, [conversation.id])
    is_reported = any(entry.action == "mail.corrected" for entry in history)
    return card is not None and card.creator_kind == "desk" and not is_reported
