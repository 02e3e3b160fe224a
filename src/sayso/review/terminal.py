"""Review in the terminal. Only a whole typed word decides, so Enter never approves."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from time import sleep

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from sayso.channels.channel import Fields
from sayso.desk.classification import IN_PLAIN_WORDS
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import can_be_acted_on
from sayso.inbox.tasks import Task
from sayso.review.card import Card, card_of, note_opened
from sayso.review.notice import Notice, notice_of
from sayso.review.queue import next_for, presence_of, queue_of
from sayso.review.quotes import Quote
from sayso.review.situation import is_settled, result_of, situation_of
from sayso.review.stop_actions import (
    IGNORE,
    UNDO_IGNORE,
    Argument,
    Offer,
    TerminalWord,
    offers_of,
)
from sayso.review.tasks import ToDo, end_as_shown, to_do_of
from sayso.text import one_line, visible

_LOOKS = 50
_LOOK_SECONDS = 0.1
Result = Approval | Conversation | Task | None  # What to show next, if it still waits.
Action = Callable[[], Result]


class Screen(Console):
    """Draws cards, stops and tasks. Markup is off, so no mail can style the terminal."""

    def __init__(self) -> None:
        super().__init__(highlight=False, markup=False, emoji=False)

    def show_notice(self, notice: Notice, heading: str) -> None:
        self.rule(Text(heading))
        self.show_title(notice.best_guess, is_urgent=notice.conversation.is_urgent)
        self.show_fields(notice.requests)
        for reason in notice.conversation.reasons:
            self.print(f"{reason.words} [{reason}]", style="yellow")
        for hint in notice.hints:
            self.print(hint)
        self.show_quotes(notice.quotes)
        others = (("Note", notice.note), ("Taken by", notice.conversation.taken_by))
        self.show_fields((*notice.record, *((label, text) for label, text in others if text)))

    def show_card(self, card: Card) -> None:
        self.rule()
        self.show_title(card.title, is_urgent=card.is_urgent)
        for remark in card.remarks:
            self.print(remark)
        for line in filter(None, (card.state, card.note, *card.warnings)):
            self.print(line, style="yellow")
        self.show_quotes(card.quotes)
        self.show_fields(card.requests)
        times = (("Created", card.approval.created_at), ("Expires", card.approval.expires_at))
        verified = tuple((f"{label} (verified)", value) for label, value in card.verified)
        dates = ((label, _local(moment)) for label, moment in times)
        self.show_fields((*verified, *card.passages, *card.envelope, *dates))
        self.show_text("The message, exactly as it would be sent", card.text)

    def show_to_do(self, to_do: ToDo) -> None:
        self.rule(Text("Task"))
        self.show_title(to_do.title, is_urgent=to_do.task.is_urgent)
        self.show_fields((("For", visible(to_do.task.customer)), *to_do.details))
        self.print(to_do.state, style="yellow")

    def show_title(self, title: str, *, is_urgent: bool) -> None:
        self.print(Text.assemble(("Urgent: " if is_urgent else "", "red"), title), style="bold")

    def show_offers(self, offers: list[Offer[TerminalWord]]) -> None:
        for offer in offers:
            for place, text in offer.reading.excerpts if offer.reading else ():
                self.show_text(f"{_word(offer)}: {place}", text)
        self.show_fields(tuple((_word(each), _meaning(each)) for each in offers))

    def show_quotes(self, quotes: Iterable[Quote]) -> None:
        for quote in quotes:
            self.show_fields(quote.fields)
            self.show_text("They wrote", quote.text)
            if quote.hidden_text:
                self.show_text("Hidden by the mail's styling", quote.hidden_text)

    def show_fields(self, fields: Fields) -> None:
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim")
        table.add_column(overflow="fold")
        for label, value in fields:
            table.add_row(Text(label), Text(value))
        self.print(table)

    def show_text(self, title: str, text: str) -> None:
        # Inside a frame, no line of it can pass for one of ours.
        self.print(Panel(Text(text, overflow="fold"), title=Text(title), title_align="left"))


class _Quit(Exception):
    pass


class TerminalReview:
    """Shows one reviewer what waits, one at a time, and carries out what they type."""

    def __init__(self, services: ServerServices, reviewer: Actor) -> None:
        self._services = services
        self._reviewer = reviewer
        self._screen = Screen()
        self._seen: set[str] = set()

    def run(self) -> None:
        for alert in queue_of(self._services, self._reviewer).alerts:
            self._screen.print(f"Alert: {alert.message}", style="bold red")
        with suppress(_Quit, EOFError):
            waiting = self._next()
            while waiting:
                self._seen.add(waiting.id)
                if isinstance(waiting, Conversation):
                    waiting = self._review_stop(waiting) or self._next()
                elif isinstance(waiting, Task):
                    waiting = self._review_task(waiting) or self._next()
                else:
                    waiting = self._review_card(waiting) or self._next()
            self._screen.print("Nothing more is waiting for you.")

    def _next(self) -> Result:
        """Return the next card, stop or task. What a colleague has taken comes last."""
        look = partial(next_for, self._services, self._reviewer, self._seen)
        return look() or look(also_taken=True)

    def _review_card(self, approval: Approval) -> Result:
        card = card_of(self._services, approval)
        self._screen.show_card(card)
        note_opened(self._services, approval)
        decisions, who = self._services.decisions, (approval.id, self._reviewer)
        if approval.status is Status.SEND_UNKNOWN:
            choices: dict[str, Action] = {
                "sent": lambda: decisions.resolve(*who, was_sent=True),
                "unsent": lambda: decisions.resolve(*who, was_sent=False),
            }
        else:
            choices = {
                "approve": lambda: decisions.approve(*who, approval.message_hash),
                "edit": lambda: decisions.edit(*who, approval.message_hash, self._read_text()),
                "reject": lambda: decisions.reject(*who),
            }
            if approval.inbound_id:
                mail = self._services.stops.get(approval.inbound_id, self._reviewer)
                choices |= self._offer_actions(mail)
        return self._ask(choices, card.quotes)

    def _review_stop(self, conversation: Conversation) -> Result:
        services, reviewer = self._services, self._reviewer
        if not (can_be_acted_on(conversation) and services.stops.may_act(conversation, reviewer)):
            return None
        notice, heading = notice_of(services, conversation), "Stopped for a person"
        if conversation.is_waiting:
            heading = presence_of(services).why_no_card(conversation.mailbox)
        self._screen.show_notice(notice, heading)
        return self._ask(self._offer_actions(conversation), notice.quotes)

    def _review_task(self, task: Task) -> Result:
        to_do = to_do_of(task)
        self._screen.show_to_do(to_do)

        def end(*, is_done: bool) -> Result:
            end_as_shown(self._services, task.id, self._reviewer, to_do.version, is_done=is_done)
            return self._wait_for_desk(task.inbound_id) if is_done else None

        return self._ask({"done": partial(end, is_done=True), "drop": partial(end, is_done=False)})

    def _offer_actions(self, conversation: Conversation) -> dict[str, Action]:
        """Show the actions on a mail, and return them by their words."""
        offers = offers_of(situation_of(self._services, conversation, self._reviewer), TerminalWord)
        self._screen.show_offers(offers)
        return {_word(each): partial(self._perform, conversation, each) for each in offers}

    def _perform(self, conversation: Conversation, offer: Offer[TerminalWord]) -> Result:
        action, value = offer.action, offer.value
        if action.argument is Argument.TEXT:
            value = self._read_text()
        elif action.argument is Argument.REQUESTS:
            self._screen.show_fields(tuple(IN_PLAIN_WORDS.items()))
            value = input("Type the name of each request in the mail: ")
        result = action.perform(self._services, conversation.id, self._reviewer, value)
        if action is IGNORE:
            return self._offer_undo(conversation)
        return result if isinstance(result, Approval) else self._wait_for_desk(conversation.id)

    def _wait_for_desk(self, conversation_id: str) -> Approval | Conversation:
        """Wait a moment for the server to judge the mail again, and return what came of it."""
        for _ in range(_LOOKS):
            if is_settled(result := result_of(self._services, conversation_id, self._reviewer)):
                return result
            sleep(_LOOK_SECONDS)
        self._screen.print("The desk has not got to it yet. It does so while `sayso run` runs.")
        return result

    def _offer_undo(self, conversation: Conversation) -> Result:
        stops = self._services.stops
        self._screen.print(f"Mail from {visible(stops.author_of(conversation))} is now ignored.")
        if input("Type undo, or Enter to go on: ").strip().lower() != "undo":
            return None
        UNDO_IGNORE.perform(self._services, conversation.id, self._reviewer)
        return self._wait_for_desk(conversation.id)

    def _ask(self, choices: dict[str, Action], quotes: Iterable[Quote] = ()) -> Result:
        whole = [quote.whole_text for quote in quotes if quote.whole_text]
        words = ", ".join([*choices, "whole", "quit"] if whole else [*choices, "quit"])
        _drop_typed_ahead()
        while typed := one_line(input(f"Type {words}, or Enter to skip: ")).strip().lower():
            if typed in choices:
                return self._carry_out(choices[typed])
            if typed == "quit":
                raise _Quit
            for text in whole if typed == "whole" else ():
                self._screen.show_text("The whole mail", text)
        return None

    def _carry_out(self, action: Action) -> Result:
        try:
            result = action()
        except Refusal as refusal:
            self._screen.print(str(refusal), style="bold red")
            return None
        if isinstance(result, Approval):
            self._screen.print(state_in_words(result))
            return result if result.status is Status.PENDING else None
        self._screen.print("Done.")
        return result if isinstance(result, Conversation) and result.needs_a_person else None

    def _read_text(self) -> str:
        self._screen.print("Type the whole message. End it with a line that holds only a dot.")
        return "\n".join(iter(input, "."))


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _drop_typed_ahead() -> None:
    """Discard pending input: a word typed before a card was shown is no decision on it."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _word(offer: Offer[TerminalWord]) -> str:
    return f"{offer.control.word} {offer.number}" if offer.number else offer.control.word


def _meaning(offer: Offer[TerminalWord]) -> str:
    named = offer.reading.in_words if offer.reading else offer.value
    if offer.record:
        named += f": {offer.record.status}"
    return visible(one_line(offer.control.label.format(named)))
