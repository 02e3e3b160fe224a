"""Review in the terminal. Only a whole typed word decides, so Enter never approves."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from time import sleep

from sayso.desk.classification import IN_PLAIN_WORDS
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, state_in_words
from sayso.gate.refusal import Refusal
from sayso.gate.status import Status
from sayso.inbox import holds, renewals
from sayso.inbox.conversations import Conversation
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stops import can_be_acted_on
from sayso.inbox.tasks import Task
from sayso.review.card import Card, card_of, note_opened
from sayso.review.diff import diff_of
from sayso.review.notice import notice_of, with_current_record
from sayso.review.payload import shown
from sayso.review.queue import Work, alerts_for, hold_if_free, leftover_for, next_for, presence_of
from sayso.review.quotes import Quote
from sayso.review.refunds import is_reviewers_refund, offers_a_refund, start_as_typed
from sayso.review.screen import Screen, word_of
from sayso.review.situation import is_settled, result_of, situation_of
from sayso.review.stop_actions import (
    IGNORE,
    UNDO_IGNORE,
    Argument,
    Offer,
    TerminalWord,
    offers_of,
)
from sayso.review.tasks import end_as_shown, to_do_of
from sayso.review.typed_fields import HOW_TO_TYPE, values_in
from sayso.text import one_line, visible

_END = "End it with a line that holds only a dot."
_LOOKS = 50
_LOOK_SECONDS = 0.1
Result = Work | None  # What to show next, if it still waits.
Action = Callable[[], Result]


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
        with self._services.database.read() as connection:
            alerts = alerts_for(self._services, connection, self._reviewer)
        for alert in alerts:
            self._screen.print(f"Alert: {alert.message}", style="bold red")
        with suppress(_Quit, EOFError):
            waiting = self._next()
            while waiting:
                self._seen.add(waiting.id)
                self._show_notes(waiting)
                if isinstance(waiting, Conversation):
                    waiting = self._review_stop(waiting) or self._next()
                elif isinstance(waiting, Task):
                    waiting = self._review_task(waiting) or self._next()
                else:
                    waiting = self._review_card(waiting) or self._next()
            self._screen.print("Nothing more is waiting for you.")
        with self._services.database.write() as transaction:
            holds.release(transaction, self._reviewer.name)

    def _next(self) -> Result:
        """Return the next card, stop or task. Then come what a colleague has, and what expired."""
        whose = self._services, self._reviewer
        while found := next_for(*whose, self._seen) or leftover_for(*whose, self._seen):
            if hold_if_free(*whose, found):
                break
        return found

    def _show_notes(self, work: Work) -> None:
        mail_id = work.id if isinstance(work, Conversation) else work.inbound_id
        if mail_id and (notes := self._services.team.notes_on(mail_id, self._reviewer)):
            by_author = tuple((note.author, visible(note.text)) for note in notes)
            self._screen.show_values("Private notes on what follows", by_author)

    def _review_card(self, approval: Approval) -> Result:
        card = card_of(self._services, approval)
        self._screen.show_card(card)
        if approval.edited_by and (diff := diff_of(self._services, approval)):
            self._screen.show_values("What the edit changed", diff.in_words)
        note_opened(self._services, approval)
        decisions, who = self._services.decisions, (approval.id, self._reviewer)
        choices: dict[str, Action]
        if approval.status is Status.SEND_UNKNOWN:
            yes, no = ("done", "not done") if approval.draft.is_action else ("sent", "unsent")
            choices = {
                yes: lambda: decisions.resolve(*who, was_sent=True),
                no: lambda: decisions.resolve(*who, was_sent=False),
            }
        elif card.may_renew:
            choices = {"renew": lambda: renewals.renew(self._services, *who)}
        else:
            choices = {
                "approve": lambda: decisions.approve(*who, approval.message_hash),
                **self._offer_edits(card),
                "reject": lambda: decisions.reject(*who),
            }
            if approval.inbound_id and not is_reviewers_refund(approval):
                mail = self._services.stops.get(approval.inbound_id, self._reviewer)
                choices |= self._offer_actions(mail)
        if approval.inbound_id and card.may_refund:
            choices["refund"] = partial(self._start_refund, approval.inbound_id)
        return self._ask(choices, card.quotes)

    def _offer_edits(self, card: Card) -> dict[str, Action]:
        """Offer `edit` for the text, or for the fields if there is none. Else they are `fields`."""
        approval = card.approval
        fields = [each for each in card.form if not each.is_message]
        edit = partial(
            self._services.decisions.edit, approval.id, self._reviewer, approval.message_hash
        )

        def edit_fields() -> Result:
            self._screen.show_fields(shown(fields))
            self._screen.print(f"Type {HOW_TO_TYPE}. {_END}")
            return edit(values_in(_read_lines(), fields))

        if len(fields) == len(card.form):
            return {"edit": edit_fields} if fields else {}
        by_field = {"fields": edit_fields} if fields else {}
        return {"edit": lambda: edit(self._read_text()), **by_field}

    def _start_refund(self, conversation_id: str) -> Result:
        order_id, sale = self._services.refunds.sale_of(conversation_id, self._reviewer)
        self._screen.print(visible(f"Left to refund of order {order_id}: {sale.refundable}"))
        quantities = {
            item.key: input(visible(f"How many of {item.quantity} x {item.name} ({item.amount})? "))
            for item in sale.items
            if item.quantity
        }
        amount = input("Type the whole amount, or Enter for what those items cost: ")
        return start_as_typed(self._services, conversation_id, self._reviewer, amount, quantities)

    def _review_stop(self, conversation: Conversation) -> Result:
        services, reviewer = self._services, self._reviewer
        if not (can_be_acted_on(conversation) and services.stops.may_act(conversation, reviewer)):
            return None
        notice, heading = notice_of(services, conversation), "Stopped for a person"
        if conversation.is_waiting:
            heading = presence_of(services).why_no_card(conversation.mailbox)
        self._screen.show_notice(with_current_record(services, notice), heading)
        choices = self._offer_actions(conversation)
        if services.refunds.may_refund(conversation):
            choices["refund"] = partial(self._start_refund, conversation.id)
        return self._ask(choices, notice.quotes)

    def _review_task(self, task: Task) -> Result:
        to_do = to_do_of(task)
        self._screen.show_to_do(to_do)

        def end(*, is_done: bool) -> Result:
            end_as_shown(self._services, task.id, self._reviewer, to_do.version, is_done=is_done)
            return self._wait_for_desk(task.inbound_id) if is_done else None

        choices: dict[str, Action] = {
            "done": partial(end, is_done=True),
            "drop": partial(end, is_done=False),
        }
        if offers_a_refund(self._services, task):
            choices["refund"] = partial(self._start_refund, task.inbound_id)
        return self._ask(choices)

    def _offer_actions(self, conversation: Conversation) -> dict[str, Action]:
        """Show the actions on a mail, and return them by their words."""
        offers = offers_of(situation_of(self._services, conversation, self._reviewer), TerminalWord)
        self._screen.show_offers(offers)
        return {word_of(each): partial(self._perform, conversation, each) for each in offers}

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
                try:
                    return self._carry_out(choices[typed])
                except Refusal as refusal:
                    self._screen.print(visible(str(refusal)), style="bold red")
                    if refusal.status != 400:  # Only a slip in typing is worth another try.
                        return None
            if typed == "quit":
                raise _Quit
            for text in whole if typed == "whole" else ():
                self._screen.show_text("The whole mail", text)
        return None

    def _carry_out(self, action: Action) -> Result:
        result = action()
        if isinstance(result, Approval):
            self._screen.print(state_in_words(result))
            return result if result.status is Status.PENDING else None
        self._screen.print("Done.")
        return result if isinstance(result, Conversation) and result.needs_a_person else None

    def _read_text(self) -> str:
        self._screen.print(f"Type the whole message. {_END}")
        return _read_lines()


def _read_lines() -> str:
    return "\n".join(iter(input, "."))


def _drop_typed_ahead() -> None:
    """Discard pending input: a word typed before a card was shown is no decision on it."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
