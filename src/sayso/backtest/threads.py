"""Reads past mail a thread at a time, and tells the questions from the replies that people sent."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from sayso.backtest.past import Past, PastMail
from sayso.backtest.progress import Progress
from sayso.channels import email
from sayso.config.sources import MailboxSettings
from sayso.desk.case import MAX_SEARCHED
from sayso.desk.reasons import Reason
from sayso.desk.screening import Reading, screen
from sayso.inbound.threads import MAX_EARLIER_TEXTS
from sayso.mail.contacts import domain_of, is_in_house
from sayso.mail.message import Headers


@dataclass(frozen=True, eq=False, slots=True)
class Message:
    place: str
    at: datetime
    thread: int
    reading: Reading
    is_by_sayso: bool

    @property
    def headers(self) -> Headers:
        return self.reading.mail.headers

    @property
    def recipients(self) -> set[str]:
        return {each.address for each in (*self.headers.to, *self.headers.cc)}


@dataclass
class Messages:
    """Each list is oldest first."""

    from_people: list[Message] = field(default_factory=list)
    from_robots: list[Message] = field(default_factory=list)
    outgoing: list[Message] = field(default_factory=list)


def read_threads(past: Past, mailbox: MailboxSettings, progress: Progress) -> Messages:
    """Of the mail from before the period, only threads that run into it are kept."""
    messages = Messages()
    threads = [each for each in _threads(past.mails.values()) if each[-1].at >= past.period.start]
    with progress.stage("Reading", sum(map(len, threads))):
        for number, thread in enumerate(sorted(threads, key=lambda t: t[-1].at, reverse=True)):
            _read_thread(number, thread, mailbox, messages)
            progress.advance(len(thread))
    for each in vars(messages).values():
        each.sort(key=lambda message: message.at)
    return messages


def _threads(mails: Iterable[PastMail]) -> list[list[PastMail]]:
    """As the server joins them: each mail goes to the thread of the first link that is known."""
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
        reading = screen(raw, mailbox, too_large=mail.is_too_large, earlier_texts=tuple(earlier))
        earlier.appendleft(reading.mail.full_text)
        is_by_sayso = mail.is_in_sent and email.mark_of(raw) is not None
        message = Message(mail.place, mail.at, number, _lightened(reading), is_by_sayso)
        if reading.ignore is Reason.AUTOMATED:
            messages.from_robots += [] if mail.is_in_sent else [message]
        elif _is_outgoing(message, mail.is_in_sent, mailbox, askers):
            messages.outgoing.append(message)
        else:
            askers.add(reading.customer)
            messages.from_people.append(message)


def _lightened(reading: Reading) -> Reading:
    """Without the texts that nothing after its thread needs."""
    mail = reading.mail
    text = "" if mail.robot else mail.text
    quoted = "" if reading.ignore else mail.quoted_text[:MAX_SEARCHED]  # It may hold the number.
    return replace(reading, mail=replace(mail, text=text, full_text=quoted, hidden_text=""))


def _is_outgoing(
    message: Message, is_in_sent: bool, mailbox: MailboxSettings, askers: set[str]
) -> bool:
    own, sender = mailbox.own_addresses, message.headers.sender.address
    if sender in own:  # Unless it is the web form's, which Gmail files under Sent.
        return message.reading.ignore is Reason.OWN_MESSAGE
    # A colleague answers from their own address, and copies the mailbox in. What stays in-house
    # may be a question, and is judged here as the server judges it.
    writer = message.reading.customer
    leaves = any(domain_of(each) != domain_of(writer) for each in message.recipients & askers)
    return is_in_sent or (leaves and is_in_house(writer, own))
