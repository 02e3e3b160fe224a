"""What the desk judges: one parsed mail, or several of a thread that nobody has answered yet."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from pydantic import TypeAdapter, ValidationError

from sayso.config.sources import MailboxSettings
from sayso.desk.classification import (
    Classification,
    ModelOutput,
    ModelResult,
    Pick,
    Question,
    RequestType,
)
from sayso.desk.form_fields import visitors_subject, visitors_text
from sayso.desk.guesses import Guess
from sayso.desk.ids import FoundId
from sayso.desk.names import words_of
from sayso.desk.number_answers import Answer, answer_in
from sayso.desk.playbooks.request import Task
from sayso.desk.proof import Codes, Sender
from sayso.desk.reasons import Reason
from sayso.desk.record import Record, SourceUnavailable
from sayso.desk.sources import Sources
from sayso.mail.compose import reply_subject
from sayso.mail.forms import is_known_form, other_reply_address, visitor_of
from sayso.mail.headers import read_headers
from sayso.mail.message import Authentication, Mail, MailboxContext
from sayso.mail.parse import parse_mail
from sayso.mail.subjects import is_reply, without_prefixes, without_tags
from sayso.text import one_line

# What is kept of a mail over the size limit: enough to tell who wrote, and whether a program did.
HEAD_BYTES = 256 * 1024

MAX_EARLIER = 10
_MOST_TAGS = 5
MAX_SEARCHED = 20_000  # Characters searched for names and wording. No classifier passes more.

MAX_WORDING = 2000

_PICKS = TypeAdapter(tuple[Pick, ...])


@dataclass(frozen=True)
class ParsedMail:
    """A mail with what its mailbox makes of it. Stored as JSON, so its fields keep their names."""

    mail: Mail
    customer: str  # Who is asking: the sender, or whom a trusted web form names.
    is_trusted_form: bool = False
    ignore: Reason | None = None
    problem: Reason | None = None  # Set when `mail` is only a part of what was sent.

    @property
    def is_form(self) -> bool:
        """Whether a web form sent it for a visitor, be that form trusted or not."""
        return self.mail.is_form or self.is_trusted_form

    @property
    def author(self) -> str:
        """Who wrote it, by its own account. Empty for a form that names no visitor.

        Not every form can be known, so any mail that asks for replies elsewhere counts as one.
        """
        if self.is_trusted_form:
            return self.customer
        if self.is_form:
            return visitor_of(self.mail.headers, self.mail.text)
        return other_reply_address(self.mail.headers) or self.customer

    @property
    def is_first_hand(self) -> bool:
        """Whether, by its own account, the customer wrote it and sent it from their own address."""
        mail = self.mail
        is_relayed = self.is_form or mail.forwarded or mail.robot
        return not is_relayed and all(
            each.address == self.customer for each in mail.headers.reply_to
        )

    @property
    def passed_dmarc(self) -> bool:
        """Whether the customer's own domain vouches for that."""
        return self.is_first_hand and self.mail.authentication is Authentication.PASS


@dataclass(frozen=True)
class Earlier:
    """A mail further up in the thread, other than a thank-you or the like about no record."""

    customer: str
    subject: str
    request_id: str | None  # None if the desk could not tell its record.
    answered_text: str | None = None  # Its words, if Sayso has sent a reply about that record.
    passed_dmarc: bool = False


@dataclass(frozen=True)
class SentReply:
    """A reply that this customer has had from Sayso."""

    text: str
    request_id: str | None
    playbooks: tuple[RequestType, ...]
    is_in_thread: bool


@dataclass(frozen=True)
class Case:
    """The unanswered mails of a thread, and what the inbox knows about them."""

    parsed_mails: tuple[ParsedMail, ...]  # Oldest first. A reply answers the last.
    earlier: tuple[Earlier, ...] = ()  # Newest first.
    already_answered: bool = False
    over_rate_cap: bool = False
    lies_in_spam: bool = False
    sent: tuple[SentReply, ...] = ()  # Newest first.
    today: date = field(default_factory=date.today)
    received_on: date | None = None  # Of its first mail, if that was not today.
    chosen: Guess | None = None  # How a person reads it, which overrules the classifier.
    picked_id: str | None = None  # The record that a person says it is about.
    codes: Codes = field(default_factory=Codes)
    # The customer's unfinished tasks that have had their action, by the id of the record.
    tried: Mapping[str, tuple[Task, ...]] = field(default_factory=dict)

    @property
    def newest(self) -> ParsedMail:
        return self.parsed_mails[-1]

    @property
    def is_readable(self) -> bool:
        return not any(parsed.problem for parsed in self.parsed_mails)

    @property
    def subject(self) -> str:
        return self.newest.mail.headers.subject

    @cached_property
    def text(self) -> str:
        """The reply texts of all its mails. An earlier mail's subject counts too, if it differs."""
        parts = []
        for parsed in self.parsed_mails:
            if reply_subject(parsed.mail.headers.subject) != reply_subject(self.subject):
                parts.append(own_subject(parsed))
            parts.append(own_text(parsed))
        return "\n\n".join(filter(None, parts))

    def _answers(self, *, with_asides: bool) -> list[Answer | None]:
        """For each mail, how it supplies the number for those before it, if it does."""
        later = map(own_text, self.parsed_mails[1:])
        return [None, *(answer_in(text, with_asides=with_asides) for text in later)]

    def ids(self, sources: Sources) -> tuple[FoundId, ...]:
        """The ids that it cites. A supplied number replaces those that were mistyped before it."""
        cited, customer = self._cited(sources), self.newest.customer
        answer = self._answers(with_asides=True)[-1]
        supplied = sources.ids_in("", f"order {answer.number}") if answer else ()
        if not (answer and any(sources.is_of(each.key, customer) for each in supplied)):
            return cited
        kept = (
            each for each in cited if each.typed in answer.rest or sources.is_of(each.key, customer)
        )
        return tuple(dict.fromkeys((*kept, *supplied)))

    def _cited(self, sources: Sources) -> tuple[FoundId, ...]:
        """The ids in its subjects and texts.

        The number in a tag such as "[Ticket #8841]" may be from the sender's own help desk. It
        counts only if it is one of their records here.
        """
        subjects = "\n\n".join(
            dict.fromkeys(each.mail.headers.subject for each in self.parsed_mails)
        )
        found, untagged = sources.ids_in(subjects, self.text), without_tags(subjects, self.text)
        if untagged[0] == subjects:
            return found
        beside, customer = sources.ids_in(*untagged), self.newest.customer
        theirs = (each for each in found[:_MOST_TAGS] if sources.is_of(each.key, customer))
        return tuple(dict.fromkeys((*beside, *theirs)))

    def sender(self, record: Record | None, sources: Sources) -> Sender:
        """The evidence on who asks about this record. Raises `SourceUnavailable`."""
        # A code's change was asked for by an unproven mail, whoever now gets the code wrong.
        passed_dmarc = not self.codes.answer and all(
            each.passed_dmarc for each in self.parsed_mails
        )
        if passed_dmarc and record and not all(each.passed_dmarc for each in self.earlier):
            # The number may stem from one of those, and so may the subject.
            named = (sources.records_with(each.key) for each in sources.ids_in("", self.text))
            passed_dmarc = any(each.id == record.id for records in named for each in records)
        return Sender(
            address=self.newest.customer,
            passed_dmarc=passed_dmarc,
            is_unread_reply=is_reply(self.newest.mail.headers),
            codes=self.codes,
        )

    def question(self, sources: Sources) -> Question:
        """What the classifier is asked about it."""
        subject, text = self._asking(with_asides=False)
        names = list(map(writer_name, self.parsed_mails))
        ids: tuple[FoundId, ...] = ()
        with suppress(SourceUnavailable):  # The decision reports it; the classifier can do without.
            ids = self.ids(sources)
            about = (*(each.key for each in ids), *(each.request_id for each in self.earlier))
            if request_id := next(filter(None, about), None):
                names += (record.name for record in sources.records_with(request_id))
        # The agent learns nothing of a record that the mail does not say itself.
        typed = set(words_of(f"{subject}\n{text[:MAX_SEARCHED]}"))
        return Question(
            subject=subject,
            text=text,
            typed_ids=tuple(found.typed for found in ids),
            names=tuple(sorted(typed.intersection(words_of(" ".join(names))))),
        )

    def without_asides(self, question: Question) -> Question | None:
        """Its question less what is told in passing as a number is supplied. None if nothing is."""
        subject, text = self._asking(with_asides=True)
        shorter = question.model_copy(update={"subject": subject, "text": text})
        return None if shorter == question else shorter

    def _asking(self, *, with_asides: bool) -> tuple[str, str]:
        """Its subject and text, without the words that only supply a number."""
        answers = self._answers(with_asides=with_asides)
        mails = [
            replace(each, mail=replace(each.mail, text=answer.rest)) if answer else each
            for each, answer in zip(self.parsed_mails, answers, strict=True)
        ]
        subject, first = own_subject(self.newest), own_subject(mails[0])
        # After "Re:", a question that stands only in the subject would ask nothing.
        is_inherited = answers[-1] and without_prefixes(subject) == first
        return first if is_inherited else subject, Case(tuple(mails)).text.strip()


def screen(
    raw: bytes,
    mailbox: MailboxSettings,
    *,
    too_large: bool = False,
    earlier_texts: tuple[str, ...] = (),
) -> ParsedMail:
    """Parse a mail, and tell who is asking and whether it can be ignored.

    It never raises: a mail that cannot be read comes back with a `problem`.
    """
    context = MailboxContext(
        own_addresses=mailbox.own_addresses,
        form_senders=frozenset(mailbox.form_senders),
        authserv_id=mailbox.trusted_authserv_id,
        microsoft=mailbox.hosted_by_microsoft,
        earlier_texts=earlier_texts,
    )
    problem = Reason.TOO_LARGE if too_large else None
    try:
        mail = parse_mail(raw[:HEAD_BYTES] if too_large else raw, context)
    except Exception:  # A fault in the parser must not lose the mail either.
        problem = problem or Reason.UNREADABLE
        mail = _headers_only(raw, context)
    if mail.is_damaged:
        problem = problem or Reason.UNREADABLE

    headers = mail.headers
    sender = headers.sender.address
    named = [each.address for each in headers.reply_to if not context.owns(each.address)]
    is_trusted_form = mail.is_form and sender in context.form_senders and len(named) == 1
    own_message = Reason.OWN_MESSAGE if context.owns(sender) and not mail.is_form else None
    ignore = Reason.AUTOMATED if mail.robot and not mail.action_needed else own_message
    customer = named[0] if is_trusted_form else sender
    return ParsedMail(mail, customer, is_trusted_form, ignore, problem)


def own_subject(parsed: ParsedMail) -> str:
    """The subject without what a help desk or a web form has added."""
    subject, _ = without_tags(parsed.mail.headers.subject)
    return visitors_subject(subject) if parsed.is_form else subject


def own_text(parsed: ParsedMail) -> str:
    """The text without what a web form has added."""
    text = parsed.mail.text
    return visitors_text(text) if parsed.is_form and len(text) <= MAX_SEARCHED else text


def writer_name(parsed: ParsedMail) -> str:
    """The name that the header shows beside the customer's address. Often empty."""
    headers = parsed.mail.headers
    shown = (
        each.name for each in (headers.sender, *headers.reply_to) if each.address == parsed.customer
    )
    return next((name for name in shown if name and "@" not in name), "")


def checked_result(case: Case, output: ModelOutput) -> ModelResult:
    """Keep a model's classification only if it fits the schema and quotes the mail truly."""
    try:
        valid = Classification.model_validate(output.classification)
        picks = _PICKS.validate_python(output.picks)
    except ValidationError:
        return ModelResult()
    mail = one_line(f"{own_subject(case.newest)}\n{case.text}")
    quotes = [one_line(each.words) for each in valid.found]
    fields = map(one_line, filter(None, (valid.address, valid.item)))
    if not all(each in mail for each in (*quotes, *fields)) or (valid.is_sure and not all(quotes)):
        return ModelResult()
    if valid.request_id and not _stands_in(valid.request_id, mail):
        return ModelResult()
    questions = sum(each.type == "question" for each in valid.found)
    wording = output.wording
    usable = isinstance(wording, str) and len(wording) <= MAX_WORDING and "\0" not in wording
    return ModelResult(
        classification=valid,
        wording=wording if usable else None,
        picks=picks if len(picks) == max(questions, 1) else (),
        pages=output.pages,
    )


def _headers_only(raw: bytes, context: MailboxContext) -> Mail:
    headers = read_headers(raw)
    return Mail(
        headers=headers,
        text="",
        full_text="",
        hidden_text="",
        attachments=(),
        robot=None,
        bounce=None,
        forwarded=False,
        authentication=Authentication.UNKNOWN,
        is_form=is_known_form(headers, context),
    )


def _stands_in(request_id: str, mail: str) -> bool:
    as_a_word = rf"(?<![^\W_]){re.escape(one_line(request_id))}(?![^\W_])"
    return bool(re.search(as_a_word, mail, re.IGNORECASE))
