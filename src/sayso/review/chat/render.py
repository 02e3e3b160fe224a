"""Cards, stop notices, tasks and alerts as spans."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo

from sayso.channels.channel import Fields
from sayso.config.server import ServerSettings
from sayso.desk.reasons import Reason
from sayso.desk.sources import Choice
from sayso.gate.alerts import HEADINGS, Alert
from sayso.gate.approval import Approval
from sayso.inbox.absences import Absence
from sayso.inbox.conversations import Conversation
from sayso.review.card import REVOKED, Card
from sayso.review.chat.adapter import Span, Spans
from sayso.review.diff import Diff
from sayso.review.notice import Notice
from sayso.review.payload import Result, shown
from sayso.review.quotes import Quote
from sayso.review.requests import Reading, requests_of
from sayso.review.situation import Situation
from sayso.review.tasks import ToDo
from sayso.review.wording import title_of
from sayso.text import one_line, visible

_MARGIN = "│ "  # Before each line of a mail, so that none passes for a line of the card.
_MAX_LINK = 400
_MAX_RESULT = 200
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


def page_link(label: str, server: ServerSettings, path: str = "") -> Spans:
    """Link to one of our pages, unless the link would lead nowhere on a phone."""
    return link(label, f"{server.url}{path}") if server.is_reachable_by_phone else ()


def card_body(
    card: Card, edit: Diff | None, zone: tzinfo, server: ServerSettings
) -> Iterator[Span]:
    payload = card.payload
    yield _heading("For approval", is_urgent=card.is_urgent)
    yield from _lines(card.title, *card.remarks)
    for warning in card.warnings:
        yield from (Span("⚠ "), Span(warning, "value"), Span("\n"))  # It may name an address.
    yield from _section("What will change", payload.change)
    for quote in card.quotes:
        yield from _quote(quote)
    yield from _values("What the agent claims, which is unchecked and not sent", card.claims)
    if payload.description:
        yield Span("\nWhat the tool says of itself, in its own words\n", "bold")
        yield from _with_margin(payload.description)
    # A new text is what the reviewer has just typed, and stands whole below.
    changes = tuple(each for each in edit.in_words if each[0] != "Text") if edit else ()
    yield from _values("What the edit changed", changes)
    yield from _section("They ask for", card.requests)
    yield from _section("Verified in your records", card.verified)
    yield from _section("From your help pages", card.passages)
    created, expires = card.approval.created_at, card.approval.expires_at
    times = ("Created", when(created, zone)), ("Expires", when(expires, zone))
    yield from _section(card.wording.payload, (*payload.envelope, *times))
    yield from _values("Arguments", payload.arguments)
    if payload.text:
        yield from (Span(payload.text, "block"), Span("\n"))
    if payload.change and card.form:  # Its fields have names that the words above do not show.
        yield from _values("To edit it, reply with the lines that should change", shown(card.form))
    if card.files_url:
        yield from page_link("Download its files", server, f"/cards/{card.approval.id}")
    yield from link("In the mailbox", card.thread_url)


def notice_body(notice: Notice, situation: Situation, *, with_mail: bool = True) -> Iterator[Span]:
    conversation = notice.conversation
    yield _heading("Stopped", is_urgent=conversation.is_urgent)
    yield from (brief(conversation.subject, 200), Span("\n"), *_lines(notice.best_guess))
    yield from _fields(notice.requests)
    for reason in conversation.reasons:
        yield Span(f"• {reason.words}\n")
    if notice.note:
        yield from (brief(notice.note, 500), Span("\n"))
    if notice.rejection:
        yield from (Span("Note on the rejection: "), brief(notice.rejection, 500), Span("\n"))
    yield from _lines(*notice.hints)
    if with_mail:
        for quote in notice.quotes:
            yield from _quote(quote)
    else:
        yield Span("\nThe mail is too long for a chat. Read it in the browser.\n")
    yield from _section("In your records when the mail was read", notice.record)
    yield from _choices(situation.records if conversation.is_open_stop else ())
    yield from _readings(situation.readings)
    if Reason.NEEDS_ACTION not in conversation.reasons:
        yield from (Span("\nA reply goes to: "), brief(notice.reply_to, 320))
    yield from link("In the mailbox", notice.thread_url)


def task_body(to_do: ToDo) -> Iterator[Span]:
    yield _heading("Task", is_urgent=to_do.task.is_urgent)
    yield from _lines(to_do.title)
    yield from _fields(to_do.details)
    yield from (Span("For: "), brief(to_do.task.customer, 320))


def corrections(conversation: Conversation) -> Iterator[Span]:
    yield from (Span("Correct the request: ", "bold"), brief(conversation.subject), Span("\n"))
    yield from _fields(requests_of(conversation))
    yield Span("\nPress what the mail asks for. A button with + adds a request to these. ")
    yield Span("The desk learns from it, and nothing is sent.")


def result(answer: Result) -> Spans:
    """Show the start of a result. The browser has all of it."""
    fields = "; ".join(f"{label}: {value}" for label, value in answer.fields)
    return Span("\nIts result: "), brief(answer.text or fields, _MAX_RESULT)


def about(approval: Approval) -> Spans:
    if approval.draft.is_action:
        return (brief(title_of(approval), 120),)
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


def revoked(approval: Approval) -> Spans:
    return Span(f"⚠ {REVOKED}\n", "bold"), *about(approval)


def alert(raised: Alert, approval: Approval | None, server: ServerSettings) -> Spans:
    heading = Span(f"Alert: {HEADINGS[raised.kind]}\n", "bold")
    # The message may quote a mail server.
    words = Span("For "), brief(raised.account), Span("\n"), brief(raised.message, 1000)
    card = (Span("\n"), *about(approval)) if approval else ()
    return heading, *words, *card, *page_link("The queue", server)


def deputy(absence: Absence, zone: tzinfo) -> Spans:
    until = day_and_time(absence.until, zone)
    return (
        Span("You are a deputy\n", "bold"),
        Span(f"{absence.reviewer} is away until {until}. What they had taken is now yours."),
    )


def _heading(kind: str, *, is_urgent: bool) -> Span:
    return Span(f"{'Urgent · ' if is_urgent else ''}{kind}: ", "bold")


def _lines(*values: str) -> Iterator[Span]:
    for value in filter(None, values):
        yield from (Span(value, "value"), Span("\n"))


def _readings(readings: Sequence[Reading]) -> Iterator[Span]:
    if readings:
        yield Span("\nPress one to get its card.\n", "bold")
    for number, reading in enumerate(readings, 1):
        yield from (Span(f"{number} · "), *_lines(reading.in_words))
        for place, text in reading.excerpts:
            yield from (Span("From "), *_lines(place), *_with_margin(text))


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
    yield from _fields(fields)


def _values(heading: str, fields: Fields) -> Iterator[Span]:
    """Show fields whose labels are other people's text too, and whose values may be long."""
    if fields:
        yield Span(f"\n{heading}\n", "bold")
    for label, value in fields:
        yield from (Span(label, "value"), Span(": "))
        if "\n" in value:
            yield from (Span("\n"), *_with_margin(value))
        else:
            yield from _lines(value) if value else (Span("\n"),)


def _fields(fields: Fields) -> Iterator[Span]:
    for label, value in fields:
        yield from (Span(f"{label}: "), *_lines(value)) if value else (Span(f"{label}\n"),)
