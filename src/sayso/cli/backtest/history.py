"""The mail of the past days: its threads, its questions, and the replies that people sent."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal

from sayso.channels import email
from sayso.cli.backtest.progress import Progress
from sayso.config.sources import MailboxSettings
from sayso.desk.case import MAX_SEARCHED, ParsedMail, screen
from sayso.desk.decision import reply_address
from sayso.desk.reasons import Reason
from sayso.errors import ConfigError
from sayso.inbox.threads import MAX_EARLIER_TEXTS, links_of, parents_of
from sayso.mail.addresses import domain_of, is_in_house
from sayso.mail.headers import fingerprint, read_headers
from sayso.mail.message import Headers
from sayso.mail.subjects import bare_subject

# Mail from just before the period is read too, so that a thread which runs into it is known.
LEAD_IN = timedelta(days=7)
MAX_MAILS = 100_000

SUBJECT_MATCHES_FOR = timedelta(days=7)

MatchedBy = Literal["header", "thread", "subject"]


@dataclass(frozen=True)
class Period:
    days: int
    end: datetime

    @property
    def start(self) -> datetime:
        return self.end - timedelta(days=self.days)


@dataclass(frozen=True, slots=True)
class PastMail:
    """A mail that is not parsed yet. Its bytes stay on disk."""

    place: str  # Where a person would look for it.
    at: datetime
    is_in_sent: bool
    is_too_large: bool
    links: tuple[str, ...]
    read: Callable[[], bytes]


@dataclass
class History:
    """The mail that was gathered from a mailbox or an export."""

    period: Period
    places: list[str]
    is_export: bool
    left_out: Counter[str] = field(default_factory=Counter)  # By "duplicate" and the like.
    mails: dict[Hashable, PastMail] = field(default_factory=dict)

    def add(
        self,
        place: str,
        at: datetime,
        read: Callable[[], bytes],
        *,
        is_in_sent: bool,
        is_too_large: bool,
        thread_id: str | None,
    ) -> None:
        """Adds a mail, unless it is a copy of one that is known.

        A copy in Sent takes precedence.
        """
        raw = read()
        headers = read_headers(raw)
        # An export or a list may write a copy's body anew, so its headers come first.
        key: Hashable = fingerprint(raw) if raw else object()
        if headers.message_id and headers.date:
            people = (headers.sender, headers.reply_to, headers.to)
            key = (headers.message_id, headers.date, hash((people, headers.subject)))
        known = self.mails.get(key)
        if known and at >= self.period.start:
            self.left_out["duplicate"] += 1
        if known is None or (is_in_sent and not known.is_in_sent):
            links = tuple(links_of(headers, thread_id))
            self.mails[key] = PastMail(place, at, is_in_sent, is_too_large, links, read)


def refuse_if_too_many(count: int) -> None:
    if count > MAX_MAILS:
        raise ConfigError(f"These days hold over {MAX_MAILS:,} mails. Give fewer --days.")


@dataclass(frozen=True, eq=False, slots=True)
class Message:
    """A parsed mail, and the number of its thread."""

    place: str
    at: datetime
    thread: int
    parsed: ParsedMail
    is_by_sayso: bool

    @property
    def headers(self) -> Headers:
        return self.parsed.mail.headers

    @property
    def recipients(self) -> set[str]:
        return {each.address for each in (*self.headers.to, *self.headers.cc)}


@dataclass
class Messages:
    """The parsed mail by kind. Each list is oldest first."""

    from_people: list[Message] = field(default_factory=list)
    automated: list[Message] = field(default_factory=list)
    outgoing: list[Message] = field(default_factory=list)


def read_threads(history: History, mailbox: MailboxSettings, progress: Progress) -> Messages:
    """Parses every thread that reaches into the period, and sorts its mails by kind."""
    messages = Messages()
    threads = [
        each for each in _threads(history.mails.values()) if each[-1].at >= history.period.start
    ]
    with progress.stage("Reading", sum(map(len, threads))):
        for number, thread in enumerate(sorted(threads, key=lambda t: t[-1].at, reverse=True)):
            _read_thread(number, thread, mailbox, messages)
            progress.advance(len(thread))
    for each in (messages.from_people, messages.automated, messages.outgoing):
        each.sort(key=lambda message: message.at)
    return messages


@dataclass(frozen=True)
class RealReply:
    message: Message
    matched_by: MatchedBy


def find_real_replies(messages: Messages) -> dict[Message, RealReply]:
    """Pairs each question with the reply that a person really sent, if that is clear.

    A wrong pair misleads more than a missing one.
    """
    sent = _SentIndex(messages)
    # Newest first, since by its subject a reply goes to the last mail before it.
    replies = ((mail, sent.reply_to(mail)) for mail in reversed(messages.from_people))
    return {mail: reply for mail, reply in replies if reply}


def _threads(mails: Iterable[PastMail]) -> list[list[PastMail]]:
    """Groups mails as the server does: each joins the thread of its first link that is known."""
    known: dict[str, int] = {}
    threads = defaultdict(list)
    for number, mail in enumerate(sorted(mails, key=_order)):
        thread = next((known[link] for link in mail.links if link in known), number)
        known.update({link: thread for link in mail.links if link not in known})
        threads[thread].append(mail)
    return list(threads.values())


def _order(mail: PastMail) -> tuple[datetime, int]:
    return mail.at, len(mail.links)  # Within one second, a reply cites more than its parent.


def _read_thread(
    number: int, thread: list[PastMail], mailbox: MailboxSettings, messages: Messages
) -> None:
    earlier: deque[str] = deque(maxlen=MAX_EARLIER_TEXTS)
    askers: set[str] = set()
    for mail in thread:
        raw = mail.read()
        parsed = screen(raw, mailbox, too_large=mail.is_too_large, earlier_texts=tuple(earlier))
        earlier.appendleft(parsed.mail.full_text)
        is_by_sayso = mail.is_in_sent and email.mark_of(raw) is not None
        message = Message(mail.place, mail.at, number, _without_unused_texts(parsed), is_by_sayso)
        if parsed.ignore is Reason.AUTOMATED:
            if not mail.is_in_sent:
                messages.automated.append(message)
        elif _is_outgoing(message, mail.is_in_sent, mailbox, askers):
            messages.outgoing.append(message)
        else:
            askers.add(parsed.customer)
            messages.from_people.append(message)


def _without_unused_texts(parsed: ParsedMail) -> ParsedMail:
    """Drops the texts that only parsing the thread needed, to save memory."""
    mail = parsed.mail
    text = "" if mail.robot else mail.text
    quoted = "" if parsed.ignore else mail.quoted_text[:MAX_SEARCHED]  # It may hold the number.
    return replace(parsed, mail=replace(mail, text=text, full_text=quoted, hidden_text=""))


def _is_outgoing(
    message: Message, is_in_sent: bool, mailbox: MailboxSettings, askers: set[str]
) -> bool:
    own, sender = mailbox.own_addresses, message.headers.sender.address
    if sender in own:  # Unless it is the web form's, which Gmail files under Sent.
        return message.parsed.ignore is Reason.OWN_MESSAGE
    # A colleague answers from their own address, and copies the mailbox in. What stays in-house
    # may be a question, and is judged here as the server judges it.
    writer = message.parsed.customer
    leaves = any(domain_of(each) != domain_of(writer) for each in message.recipients & askers)
    return is_in_sent or (leaves and is_in_house(writer, own))


class _SentIndex:
    """Sent mail by recipient, so that a forward to a colleague never counts as the reply."""

    def __init__(self, messages: Messages) -> None:
        self._index: dict[tuple[str, MatchedBy, object], list[Message]] = defaultdict(list)
        self._taken: set[Message] = set()
        threads_with_a_question = {each.thread for each in messages.from_people}
        for reply in messages.outgoing:
            parent = next(iter(parents_of(reply.headers)), None)
            for address in reply.recipients:
                if reply.thread in threads_with_a_question:
                    self._index[address, "header", parent].append(reply)
                    self._index[address, "thread", reply.thread].append(reply)
                else:
                    subject = bare_subject(reply.headers.subject)
                    self._index[address, "subject", subject].append(reply)

    def reply_to(self, mail: Message) -> RealReply | None:
        if reply := self._first(mail, "header", mail.headers.message_id):
            return RealReply(reply, "header")
        if reply := self._first(mail, "thread", mail.thread):
            return RealReply(reply, "thread")
        reply = self._first(mail, "subject", bare_subject(mail.headers.subject) or None)
        if reply is None or reply in self._taken or reply.at - mail.at > SUBJECT_MATCHES_FOR:
            return None
        self._taken.add(reply)
        return RealReply(reply, "subject")

    def _first(self, mail: Message, by: MatchedBy, key: object) -> Message | None:
        """Returns the earliest match after the mail.

        One that cites it counts, whatever its date.
        """
        if key is None:
            return None
        earlier = parents_of(mail.headers)
        firsts: list[Message] = []
        for address in {mail.parsed.customer, reply_address(mail.parsed)}:
            replies = self._index[address, by, key]
            start = 0 if by == "header" else bisect_left(replies, mail.at, key=lambda r: r.at)
            later = (replies[number] for number in range(start, len(replies)))
            firsts += islice((r for r in later if r.headers.message_id not in earlier), 1)
        return min(firsts, key=lambda reply: reply.at, default=None)
