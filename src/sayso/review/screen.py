"""Draws cards, stops and tasks in the terminal."""

from collections.abc import Iterable
from datetime import datetime

from rich.console import Console
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from sayso.channels.channel import Fields
from sayso.review.card import Card
from sayso.review.notice import Notice
from sayso.review.quotes import Quote
from sayso.review.stop_actions import (
    Offer,
    TerminalWord,
)
from sayso.review.tasks import ToDo
from sayso.text import one_line, visible


class Screen(Console):
    """A console whose markup is off, so no mail can style the terminal."""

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
        others = (
            ("Note", notice.note),
            ("Note on the rejection", notice.rejection),
            ("Taken by", notice.conversation.taken_by),
        )
        self.show_fields((*notice.record, *((label, text) for label, text in others if text)))

    def show_card(self, card: Card) -> None:
        self.rule()
        self.show_title(card.title, is_urgent=card.is_urgent)
        for remark in card.remarks:
            self.print(remark)
        for line in filter(None, (card.state, card.note, *card.warnings)):
            self.print(line, style="yellow")
        payload = card.payload
        self.show_fields(payload.change)
        self.show_quotes(card.quotes)
        self.show_values("What the agent claims, unchecked", card.claims)
        if payload.description:
            self.show_text("What the tool says of itself", payload.description)
        self.show_fields(card.requests)
        times = (("Created", card.approval.created_at), ("Expires", card.approval.expires_at))
        verified = tuple((f"{label} (verified)", value) for label, value in card.verified)
        dates = ((label, _local(moment)) for label, moment in times)
        self.show_fields((*verified, *card.passages, *payload.envelope, *dates))
        self.show_values("Arguments", payload.arguments)
        if payload.text:
            what = "body" if card.approval.draft.is_action else "message"
            self.show_text(f"The {what}, exactly as it would be sent", payload.text)
        if card.result:
            text = (("Text", card.result.text),) if card.result.text else ()
            self.show_values("The result, as it was given", (*text, *card.result.fields))
        if card.advice:
            self.print(card.wording.question, card.advice, style="yellow")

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
                self.show_text(f"{word_of(offer)}: {place}", text)
        self.show_fields(tuple((word_of(each), _meaning(each)) for each in offers))

    def show_quotes(self, quotes: Iterable[Quote]) -> None:
        for quote in quotes:
            self.show_fields(quote.fields)
            self.show_text("They wrote", quote.text)
            if quote.hidden_text:
                self.show_text("Hidden by the mail's styling", quote.hidden_text)

    def show_fields(self, fields: Fields) -> None:
        self.print(_table(fields))

    def show_values(self, title: str, fields: Fields) -> None:
        """Show fields in a frame, since their labels may be other people's text too."""
        if fields:
            self.print(Panel(_table(fields), title=Text(title), title_align="left"))

    def show_text(self, title: str, text: str) -> None:
        # Inside a frame, no line of it can pass for one of ours.
        self.print(Panel(Text(text, overflow="fold"), title=Text(title), title_align="left"))


def _table(fields: Fields) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", overflow="fold")
    table.add_column(overflow="fold")
    for label, value in fields:
        table.add_row(Text(label), Text(value))
    return table


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def word_of(offer: Offer[TerminalWord]) -> str:
    return f"{offer.control.word} {offer.number}" if offer.number else offer.control.word


def _meaning(offer: Offer[TerminalWord]) -> str:
    named = offer.reading.in_words if offer.reading else offer.value
    if offer.record:
        named += f": {offer.record.status}"
    return visible(one_line(offer.control.label.format(named)))
