"""The table of actions on a stop, from which the API, pages, chats and terminal are all built.

To add an action, write what it does as a method, usually of `Stops`, and add its row to
`ACTIONS`. Only a new kind of `Argument` needs more, since each of the four asks for an argument in
its own way.
"""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from enum import Enum, StrEnum, auto
from typing import Generic, Literal, TypeVar

from sayso.desk.sources import Choice
from sayso.gate.actor import Actor
from sayso.inbox.corrections import may_be_corrected
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import can_be_acted_on, may_close_unanswered
from sayso.review.requests import Reading
from sayso.review.situation import Situation

Condition = Callable[[Situation], bool]
# Of a conversation's screen. The first four prepare a reply, and "instead" stands beside Send.
Section = Literal["top", "records", "guesses", "reply", "instead", "banner", "menu"]


class Argument(StrEnum):
    """What an action needs besides the stop. The value names the field in a form and in JSON."""

    GUESS = "guess"
    RECORD = "request_id"
    REQUESTS = "requests"
    SAVED_REPLY = "name"
    TEXT = "message_text"


class Follows(Enum):
    """What comes of an action, and so what the reviewer is shown next."""

    NOTHING = auto()
    DECISION = auto()  # The desk judges the mail again, which takes a moment.
    CARD = auto()  # The action returns a pending card.


@dataclass(frozen=True)
class Control:
    """How an action appears in one place. `{}` in a label stands for what it is offered for."""

    label: str
    _: KW_ONLY
    only_if: Condition = lambda _: True


@dataclass(frozen=True)
class PageButton(Control):
    section: Section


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
    does: Callable[[ServerServices], Callable[..., object]]  # Finds the method.
    argument: Argument | None = None
    offered_if: Condition = lambda _: True
    needs_a_stop: bool = True  # Or else the mail may as well have a card, or be done with.
    follows: Follows = Follows.NOTHING
    next_page: str = "/mail/{id}"  # Where a browser goes if nothing follows.
    api: Endpoint | None
    controls: tuple[Control, ...]

    def perform(
        self, services: ServerServices, conversation_id: str, actor: Actor, value: str = ""
    ) -> object:
        """Carry the action out, or raise a Refusal. `value` is its argument, if it takes one."""
        method = self.does(services)
        if self.argument is Argument.REQUESTS:  # Their names, with commas or spaces between.
            return method(conversation_id, actor, value.lower().replace(",", " ").split())
        if self.argument:
            return method(conversation_id, actor, value)
        return method(conversation_id, actor)

    def controls_of(self, kind: type[C]) -> list[C]:
        return [control for control in self.controls if isinstance(control, kind)]


@dataclass(frozen=True)
class Offer(Generic[C]):
    """One button or word. An action on a guess, record or saved reply is offered once for each."""

    action: StopAction
    control: C
    value: str = ""  # The guess's key, the record's id, or the saved reply's name.
    number: int = 0  # Its place among those, from 1.
    record: Choice | None = None
    reading: Reading | None = None


JUDGING_AGAIN = "The desk is looking at the mail again. Nothing was sent."
CARD_FOLLOWS = "A new card follows. Nothing is sent until you approve it."

# The pages, chats and terminal keep this order within a section or a row.
ACTIONS = (
    StopAction(
        name="PICK",
        route="pick",
        does=lambda services: services.stops.pick_record,
        argument=Argument.RECORD,
        offered_if=lambda stop: stop.may_pick,
        needs_a_stop=False,
        follows=Follows.DECISION,
        api=Endpoint(
            "pick_record",
            "Have the desk judge a mail as if it had named that record of its sender's. "
            "A waiting card is withdrawn.",
        ),
        controls=(
            PageButton("{}", "records"),
            ChatButton("{}", row=0, answer=JUDGING_AGAIN),
            TerminalWord("It is about {}", "pick"),
        ),
    ),
    StopAction(
        name="CHOOSE",
        route="choose",
        does=lambda services: services.stops.choose,
        argument=Argument.GUESS,
        follows=Follows.DECISION,
        api=Endpoint("choose_guess", "Have the desk make the card of one of a stop's guesses."),
        controls=(
            PageButton("{}", "guesses"),
            ChatButton("{}", row=1, answer=CARD_FOLLOWS),
            TerminalWord("Make the card: {}", "guess"),
        ),
    ),
    StopAction(
        name="CLOSE",
        route="close",
        does=lambda services: services.stops.close_unanswered,
        offered_if=lambda stop: stop.is_unanswered and may_close_unanswered(stop.conversation),
        needs_a_stop=False,
        next_page="/next?done=last-closed",
        api=Endpoint("close_unanswered", "Close a thank-you without a reply, and end its card."),
        controls=(
            PageButton("Close unanswered", "instead"),
            ChatButton("Close unanswered", row=0, answer="Closed. Nothing was sent."),
            TerminalWord("Close it unanswered", "close"),
        ),
    ),
    StopAction(
        name="MAKE_CARD",
        route="make-card",
        does=lambda services: services.stops.make_card,
        offered_if=lambda stop: stop.conversation.is_waiting,
        follows=Follows.DECISION,
        api=Endpoint(
            "make_card",
            "Have the desk make the card that a mail is waiting for, whatever the hour.",
        ),
        controls=(
            PageButton("Make the card", "top"),
            TerminalWord("Make the card", "card"),
        ),
    ),
    StopAction(
        name="RUN_AGAIN",
        route="rerun",
        does=lambda services: services.stops.run_again,
        offered_if=lambda stop: not stop.conversation.is_waiting,
        follows=Follows.DECISION,
        api=Endpoint(
            "run_again", "Have the desk judge a stop again, on the records as they are now."
        ),
        controls=(
            PageButton("Draft it again", "top", only_if=lambda stop: stop.has_expired),
            PageButton("Run it again", "menu", only_if=lambda stop: not stop.has_expired),
            ChatButton("Run again", row=6, answer=JUDGING_AGAIN),
            TerminalWord("Draft it again", "again", only_if=lambda stop: stop.has_expired),
            TerminalWord("Run it again", "again", only_if=lambda stop: not stop.has_expired),
        ),
    ),
    StopAction(
        name="STATUS_ONLY",
        route="status-only",
        does=lambda services: services.stops.only_asks_for_status,
        offered_if=lambda stop: stop.may_get_a_status,
        follows=Follows.DECISION,
        api=Endpoint(
            "only_asks_for_status", "Overrule the classifier, where it alone stopped the mail."
        ),
        controls=(
            PageButton("It only asks for the status", "guesses"),
            ChatButton("It only asks for the status", row=1, answer=JUDGING_AGAIN),
            TerminalWord("It only asks for the status", "status"),
        ),
    ),
    StopAction(
        name="ASK_FOR_NUMBER",
        route="ask-for-number",
        does=lambda services: services.stops.ask_for_number,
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
        does=lambda services: services.stops.use_saved_reply,
        argument=Argument.SAVED_REPLY,
        offered_if=lambda stop: stop.may_reply,
        follows=Follows.CARD,
        api=Endpoint("use_saved_reply", "Draft one of the saved replies. It still needs approval."),
        controls=(
            ChatButton("Reply: {}", row=3, answer=CARD_FOLLOWS),
            TerminalWord("Reply with “{}”", "saved"),
        ),
    ),
    StopAction(
        name="WRITE",
        route="reply",
        does=lambda services: services.stops.write_reply,
        argument=Argument.TEXT,
        offered_if=lambda stop: stop.may_reply,
        follows=Follows.CARD,
        api=Endpoint("write_reply", "Draft your own reply to a stop. It still needs approval."),
        controls=(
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
        does=lambda services: services.stops.mark_handled,
        offered_if=lambda stop: stop.conversation.needs_a_person,
        next_page="/next?done=last-handled",
        api=Endpoint("mark_handled", "Take a stop out of the queue."),
        controls=(
            PageButton("Mark as handled", "instead"),
            ChatButton("Mark handled", row=4, answer="Marked handled. Nothing was sent."),
            TerminalWord("Mark as handled", "handled"),
        ),
    ),
    StopAction(
        name="TAKE",
        route="take",
        does=lambda services: services.team.take,
        offered_if=lambda stop: stop.conversation.needs_a_person and not stop.is_mine,
        api=Endpoint("take", "Tell the team that you have this stop. It locks nobody out."),
        controls=(
            ChatButton("I'll take this", row=5, answer="It is yours, and the team can see that."),
            TerminalWord("I'll take this", "take"),
        ),
    ),
    StopAction(
        name="RELEASE",
        route="release",
        does=lambda services: services.team.release,
        offered_if=lambda stop: stop.conversation.is_taken,
        api=Endpoint("release", "Say that nobody has this stop."),
        controls=(
            ChatButton("Release", row=5, answer="Nobody has it now."),
            TerminalWord("Leave it to anyone", "release", only_if=lambda stop: stop.is_mine),
        ),
    ),
    StopAction(
        name="SECOND_ISSUE",
        route="second-issue",
        does=lambda services: services.stops.report_second_issue,
        offered_if=lambda stop: stop.may_hide_a_second_issue,
        next_page="/mail/{id}?done=second-issue",
        api=Endpoint(
            "report_second_issue",
            "Say that its card was rejected for a second issue, which counts as a correction.",
        ),
        controls=(
            PageButton("There was a second issue", "menu"),
            ChatButton(
                "There was a second issue",
                row=2,
                answer="Noted. The mail still waits for an answer.",
            ),
            TerminalWord("There was a second issue", "second"),
        ),
    ),
    StopAction(
        name="CORRECT",
        route="correct",
        does=lambda services: services.corrections.correct,
        argument=Argument.REQUESTS,
        offered_if=lambda stop: may_be_corrected(stop.conversation),
        needs_a_stop=False,
        follows=Follows.DECISION,
        api=Endpoint(
            "correct_requests",
            "Say what a mail asks for. The desk learns from it, and judges an open mail again.",
        ),
        controls=(
            PageButton("Correct the request", "menu"),
            ChatButton("Correct the request", row=6, answer="Corrected. Nothing was sent."),
            TerminalWord("Correct the request", "correct"),
        ),
    ),
    StopAction(
        name="IGNORE",
        route="ignore-sender",
        does=lambda services: services.stops.ignore_sender,
        offered_if=lambda stop: stop.conversation.is_open_stop and bool(stop.author),
        api=Endpoint(
            "ignore_sender", "Ignore this sender's open stops and all their further mail."
        ),
        controls=(
            PageButton(
                "Ignore this sender", "menu", only_if=lambda stop: not stop.is_author_ignored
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
        does=lambda services: services.stops.stop_ignoring_author,
        needs_a_stop=False,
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
STATUS_ONLY = _BY_NAME["STATUS_ONLY"]
WRITE = _BY_NAME["WRITE"]
HANDLED = _BY_NAME["HANDLED"]
CORRECT = _BY_NAME["CORRECT"]
IGNORE = _BY_NAME["IGNORE"]
UNDO_IGNORE = _BY_NAME["UNDO_IGNORE"]


def offers_of(situation: Situation, kind: type[C]) -> list[Offer[C]]:
    """List the page buttons, chat buttons or terminal words that a conversation has now."""
    best_guess = STATUS_ONLY if situation.is_likely_a_status else None
    return [
        offer
        for action in sorted(ACTIONS, key=lambda action: action is not best_guess)
        if can_be_acted_on(situation.conversation) or not action.needs_a_stop
        for control in action.controls_of(kind)
        if action.offered_if(situation) and control.only_if(situation)
        for offer in _for_each_value(situation, action, control)
    ]


def _for_each_value(situation: Situation, action: StopAction, control: C) -> Iterator[Offer[C]]:
    if action.argument is Argument.GUESS:
        for number, reading in enumerate(situation.readings, 1):
            yield Offer(action, control, reading.key, number, reading=reading)
    elif action.argument is Argument.RECORD:
        for number, record in enumerate(situation.records, 1):
            yield Offer(action, control, record.id, number, record)
    elif action.argument is Argument.SAVED_REPLY:
        for number, name in enumerate(situation.saved_replies, 1):
            yield Offer(action, control, name, number)
    else:
        yield Offer(action, control)
