"""Cards, stop notices and alerts as spans."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from sayso.channels.channel import Fields
from sayso.desk.reasons import Reason
from sayso.desk.sources import Choice
from sayso.gate.alerts import Alert
from sayso.gate.approval import Approval
from sayso.inbox.absences import Absence
from sayso.inbox.conversations import Conversation
from sayso.review.card import Card
from sayso.review.chat.adapter import Span, Spans
from sayso.review.notice import Notice
from sayso.review.quotes import Quote
from sayso.text import one_line, visible

_MARGIN = "│ "  # Before each line of a mail, so that none passes for a line of the card.
_MAX_LINK = 400
_LOOSE_ACCENT = re.compile("[\u0300-\u036f]")  # Spelled out, these would overrun any limit.


def when(moment: datetime, zone: tzinfo) -> str:
    return moment.astimezone(zone).strftime("%Y-%m-%d %H:%M %Z")


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    local = moment.astimezone(zone)
    return f"{local:%A} {local.day} {local:%B %Y, %H:%M} ({zone})"


def brief(text: str, limit: int = 60) -> Span:
    """Shorten a value to one line. Never use it for what is approved."""
    start = _LOOSE_ACCENT.sub("", unicodedata.normalize("NFC", text[: 4 * limit]))
    line = visible(one_line(start)) or "(none)"
    return Span(line if len(line) <= limit else f"{line[: limit - 1]}…", "value")


def link(label: str, url: str | None) -> Spans:
    if not url or len(url) > _MAX_LINK or not url.startswith(("https://", "http://")):
        return ()
    return Span(f"\n{label}: "), Span(url, "link")


def card_body(card: Card, zone: tzinfo) -> Iterator[Span]:
    yield from (Span("For approval: ", "bold"), Span(card.title, "value"), Span("\n"))
    for warning in card.warnings:
        yield from (Span("⚠ "), Span(warning, "value"), Span("\n"))  # It may name an address.
    for quote in card.quotes:
        yield from _quote(quote)
    yield from _section("Verified in your records", card.verified)
    created, expires = card.approval.created_at, card.approval.expires_at
    times = ("Created", when(created, zone)), ("Expires", when(expires, zone))
    yield from _section("The message, word for word", (*card.envelope, *times))
    yield from (Span(card.text, "block"), Span("\n"))
    yield from link("Download its files", card.files_url)
    yield from link("In the mailbox", card.thread_url)


def notice_body(
    notice: Notice, choices: Sequence[Choice], *, with_mail: bool = True
) -> Iterator[Span]:
    yield from (Span("Stopped: ", "bold"), brief(notice.conversation.subject, 200), Span("\n"))
    for reason, words in notice.reasons:
        # Some reasons quote the customer.
        yield from (Span("• "), Span(words, "plain" if words == reason.words else "value"))
        yield Span("\n")
    if notice.note:
        yield from (brief(notice.note, 300), Span("\n"))
    if with_mail:
        for quote in notice.quotes:
            yield from _quote(quote)
    else:
        yield Span("\nThe mail is too long for a chat. Read it in the browser.\n")
    yield from _section("In your records", notice.record)
    yield from _choices(choices)
    if Reason.NEEDS_ACTION not in notice.conversation.reasons:
        yield from (Span("\nA reply goes to: "), brief(notice.reply_to, 320))
    yield from link("In the mailbox", notice.thread_url)


def about(approval: Approval) -> Spans:
    return (
        Span("To "),
        brief(approval.draft.recipient_id),
        Span(": "),
        brief(approval.draft.subject),
    )


def reminder(approval: Approval, zone: tzinfo) -> Spans:
    heading = Span(f"Reminder: this card expires at {when(approval.expires_at, zone)}.\n", "bold")
    return heading, *about(approval)


def open_request(stop: Conversation) -> Spans:
    heading = Span("⚠ Before you approve: another open request bears on this card.", "bold")
    return heading, Span("\n"), brief(stop.subject, 200)


def alert(raised: Alert, approval: Approval | None, url: str) -> Spans:
    heading = Span(f"Alert: {visible(raised.kind.replace('_', ' '))}\n", "bold")
    # The message may quote a mail server.
    words = Span("For "), brief(raised.account), Span("\n"), brief(raised.message, 1000)
    card = (Span("\n"), *about(approval)) if approval else ()
    return heading, *words, *card, *link("The queue", url)


def deputy(absence: Absence, zone: tzinfo) -> Spans:
    until = day_and_time(absence.until, zone)
    return (
        Span("You are a deputy\n", "bold"),
        Span(f"{absence.reviewer} is away until {until}. What they had taken is now yours."),
    )


def _choices(choices: Sequence[Choice]) -> Iterator[Span]:
    if choices:
        yield Span("\nThis sender's records. Pick one to get its card.\n", "bold")
    for choice in choices:
        yield from (Span("• "), brief(choice.id), Span(": "), brief(choice.status))
        yield Span(f", of {choice.made_on}\n" if choice.made_on else "\n")


def _quote(quote: Quote) -> Iterator[Span]:
    yield from _section("They wrote", quote.fields)
    if quote.text:
        yield from _with_margin(quote.text)
    if quote.hidden_text:
        yield Span("⚠ The mail's styling hides this text from a reader:\n")
        yield from _with_margin(quote.hidden_text)
    if quote.whole_text:
        yield Span("The browser also shows the mail's quoted history.\n")


def _with_margin(text: str) -> Spans:
    return Span(_MARGIN + text.replace("\n", f"\n{_MARGIN}"), "block"), Span("\n")


def _section(heading: str, fields: Fields) -> Iterator[Span]:
    if fields:
        yield Span(f"\n{heading}\n", "bold")
    for label, value in fields:
        yield from (Span(f"{label}: "), Span(value, "value"), Span("\n"))
