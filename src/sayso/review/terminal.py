"""Review in the terminal. Only a whole typed word decides, so Enter never approves."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from time import sleep

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from sayso.channels.channel import Fields
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.review.card import Card, card_of, note_opened
from sayso.review.notice import Notice, notice_of
from sayso.review.queue import next_for, presence_of, queue_of
from sayso.review.quotes import Quote
from sayso.review.stop_actions import Offers, is_settled, offers_for, result_of
from sayso.text import one_line, visible

# MERGED: Cards and stops, as the terminal draws them.


class Screen(Console):
    def __init__(self) -> None:
        super().__init__(highlight=False, markup=False, emoji=False)

    def show_notice(self, notice: Notice, heading: str) -> None:
        self.rule(Text(heading))
        for reason, words in notice.reasons:
            self.print(f"{words} [{reason}]", style="yellow")
        self.show_quotes(notice.quotes)
        others = (("Note", notice.note), ("Taken by", notice.conversation.taken_by))
        self.show_fields((*notice.record, *((label, text) for label, text in others if text)))

    def show_card(self, card: Card) -> None:
        self.rule()
        self.print(card.title, style="bold")
        for line in filter(None, (card.state, card.note, *card.warnings)):
            self.print(line, style="yellow")
        self.show_quotes(card.quotes)
        times = (("Created", card.approval.created_at), ("Expires", card.approval.expires_at))
        verified = tuple((f"{label} (verified)", value) for label, value in card.verified)
        self.show_fields((*verified, *card.envelope, *((n, _local(at)) for n, at in times)))
        self.show_text("The message, exactly as it would be sent", card.text)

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


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


_LOOKS = 50
_LOOK_SECONDS = 0.1

Action = Callable[
    [], Approval | Conversation | None
]  # What it gives is shown next, if that still waits.


@dataclass(frozen=True)
class _Option:
    word: str
    meaning: str
    action: Action


class _Quit(Exception):
    pass


class TerminalReview:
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
                else:
                    waiting = self._review_card(waiting) or self._next()
            self._screen.print("Nothing more is waiting for you.")

    def _next(self) -> Approval | Conversation | None:
        """What a colleague has taken comes last."""
        look = partial(next_for, self._services, self._reviewer, self._seen)
        return look() or look(also_taken=True)

    def _review_card(self, approval: Approval) -> Approval | Conversation | None:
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
        return self._ask(choices, card.quotes)

    def _review_stop(self, conversation: Conversation) -> Approval | Conversation | None:
        if (offers := offers_for(self._services, conversation, self._reviewer)) is None:
            return None
        notice = notice_of(self._services, conversation)
        why = (
            presence_of(self._services).why_no_card(conversation.mailbox)
            if offers.make_card
            else ""
        )
        self._screen.show_notice(notice, why or "Stopped for a person")
        options = [
            *self._ways_to_a_card(conversation, offers),
            *self._other_ways(conversation, offers),
        ]
        self._screen.show_fields(tuple((o.word, visible(one_line(o.meaning))) for o in options))
        return self._ask({each.word: each.action for each in options}, notice.quotes)

    def _ways_to_a_card(self, conversation: Conversation, offers: Offers) -> Iterator[_Option]:
        stops, who = self._services.stops, (conversation.id, self._reviewer)
        then = partial(self._then_shown, conversation)
        for number, record in enumerate(offers.records, 1):
            pick = then(partial(stops.pick_record, record_id=record.id))
            yield _Option(f"pick {number}", f"It is about {record.id}: {record.status}", pick)
        if offers.make_card:
            yield _Option("card", "Make the card", then(stops.make_card))
        else:
            meaning = "Draft it again" if offers.draft_again else "Run it again"
            yield _Option("again", meaning, then(stops.run_again))
        if offers.status_only:
            yield _Option("status", "It only asks for the status", then(stops.only_asks_for_status))
        if offers.ask_for_number:
            yield _Option("ask", "Ask for the number", partial(stops.ask_for_number, *who))
        for number, name in enumerate(offers.saved_replies, 1):
            use = partial(stops.use_saved_reply, *who, name)
            yield _Option(f"saved {number}", f"Reply with “{name}”", use)
        if offers.reply:
            yield _Option(
                "reply", "Write a reply", lambda: stops.write_reply(*who, self._read_text())
            )

    def _other_ways(self, conversation: Conversation, offers: Offers) -> Iterator[_Option]:
        stops, then = self._services.stops, partial(self._then_shown, conversation)
        yield _Option("handled", "Mark as handled", then(stops.mark_handled))
        if conversation.taken_by == self._reviewer.name:
            yield _Option("release", "Leave it to anyone", then(stops.release))
        else:
            yield _Option("take", "I'll take this", then(stops.take))
        if offers.second_issue:
            yield _Option("second", "There was a second issue", then(stops.report_second_issue))
        if offers.ignore_sender:
            yield _Option("ignore", "Ignore this sender", partial(self._ignore, conversation))

    def _then_shown(
        self, conversation: Conversation, action: Callable[[str, Actor], None]
    ) -> Action:
        def act() -> Approval | Conversation:
            action(conversation.id, self._reviewer)
            return self._result(conversation)

        return act

    def _result(self, conversation: Conversation) -> Approval | Conversation:
        """It is the server that judges a mail again."""
        for _ in range(_LOOKS):
            if is_settled(result := result_of(self._services, conversation.id, self._reviewer)):
                return result
            sleep(_LOOK_SECONDS)
        self._screen.print("The desk has not got to it yet. It does so while `sayso run` runs.")
        return result

    def _ignore(self, conversation: Conversation) -> Approval | Conversation | None:
        self._services.stops.ignore_sender(conversation.id, self._reviewer)
        author = self._services.stops.author_of(conversation)
        self._screen.print(f"Mail from {visible(author)} is now ignored.")
        if input("Type undo, or Enter to go on: ").strip().lower() != "undo":
            return None
        self._services.stops.stop_ignoring(conversation.mailbox, author, self._reviewer)
        return self._result(conversation)

    def _ask(
        self, choices: dict[str, Action], quotes: Iterable[Quote]
    ) -> Approval | Conversation | None:
        whole = [quote.whole_text for quote in quotes if quote.whole_text]
        words = ", ".join([*choices, *["whole"] * bool(whole), "quit"])
        _drop_typed_ahead()
        while typed := one_line(input(f"Type {words}, or Enter to skip: ")).strip().lower():
            if typed in choices:
                return self._carry_out(choices[typed])
            if typed == "quit":
                raise _Quit
            for text in whole if typed == "whole" else ():
                self._screen.show_text("The whole mail", text)
        return None

    def _carry_out(self, action: Action) -> Approval | Conversation | None:
        try:
            result = action()
        except Refusal as refusal:
            self._screen.print(str(refusal), style="bold red")
            return None
        if isinstance(result, Approval):
            self._screen.print(state_in_words(result))
            return result if result.status is Status.PENDING else None
        self._screen.print("Done.")
        return result if result and result.needs_a_person else None

    def _read_text(self) -> str:
        self._screen.print("Type the whole message. End it with a line that holds only a dot.")
        return "\n".join(iter(input, "."))


def _drop_typed_ahead() -> None:
    """A word typed before a card was shown is no decision on that card."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
