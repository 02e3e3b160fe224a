"""Cards and stops, as the terminal draws them."""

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


class Screen(Console):
    def __init__(self) -> None:
        super().__init__(highlight=False, markup=False, emoji=False)

    def show_notice(self, notice: Notice, heading: str) -> None:
        self.rule(Text(heading))
        for reason, words in notice.reasons:
            self.print(f"{words} [{reason}]", style="yellow")
        self.show_quotes(notice.quotes)
        others = (("Note", notice.note), ("Taken by", notice.item.taken_by))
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
