"""What the desk judges: one mail, or several of a thread that nobody has answered yet."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sayso.desk.classification import Question
from sayso.desk.form_fields import visitors_subject, visitors_text
from sayso.desk.ids import FoundId
from sayso.desk.names import words_of
from sayso.desk.record import SourceUnavailable
from sayso.desk.screening import Reading
from sayso.desk.sources import Sources
from sayso.desk.subjects import without_tags
from sayso.mail.compose import reply_subject

MAX_EARLIER = 10
_MOST_TAGS = 5
MAX_SEARCHED = 20_000  # Characters searched for names and wording. No classifier passes more.


@dataclass(frozen=True)
class Earlier:
    """A mail further up in the thread, other than a thank-you or the like about no record."""

    customer: str
    subject: str
    request_id: str | None  # None if the desk could not tell its record.
    answered_text: str | None = None  # Its words, if Sayso has sent a reply about that record.


@dataclass(frozen=True)
class Case:
    readings: tuple[Reading, ...]  # Oldest first. A reply answers the last.
    earlier: tuple[Earlier, ...] = ()  # Newest first.
    already_answered: bool = False
    over_rate_cap: bool = False
    lies_in_spam: bool = False
    only_asks_for_status: bool = False  # A person's word, which overrules the classifier.
    picked_id: str | None = None  # The record that a person says it is about.

    @property
    def newest(self) -> Reading:
        return self.readings[-1]

    @property
    def is_readable(self) -> bool:
        return not any(reading.problem for reading in self.readings)

    @property
    def subject(self) -> str:
        return self.newest.mail.headers.subject

    @cached_property
    def text(self) -> str:
        """All their own words. An earlier subject counts among them, unless it is this one."""
        parts = []
        for reading in self.readings:
            if reply_subject(reading.mail.headers.subject) != reply_subject(self.subject):
                parts.append(own_subject(reading))
            parts.append(own_text(reading))
        return "\n\n".join(filter(None, parts))

    def ids(self, sources: Sources) -> tuple[FoundId, ...]:
        """The ids that it cites.

        The number in a tag such as "[Ticket #8841]" may be from the sender's own help desk. It
        counts only if it is one of their records here.
        """
        subjects = "\n\n".join(dict.fromkeys(each.mail.headers.subject for each in self.readings))
        found, untagged = sources.ids_in(subjects, self.text), without_tags(subjects, self.text)
        if untagged[0] == subjects:
            return found
        beside, customer = sources.ids_in(*untagged), self.newest.customer
        theirs = (each for each in found[:_MOST_TAGS] if sources.is_of(each.key, customer))
        return tuple(dict.fromkeys((*beside, *theirs)))

    def question(self, sources: Sources) -> Question:
        subject, names = own_subject(self.newest), list(map(writer_name, self.readings))
        ids: tuple[FoundId, ...] = ()
        with suppress(SourceUnavailable):  # The decision reports it; the classifier can do without.
            ids = self.ids(sources)
            about = (*(each.key for each in ids), *(each.request_id for each in self.earlier))
            if request_id := next(filter(None, about), None):
                names += (record.name for record in sources.records_with(request_id))
        # The agent learns nothing of a record that the mail does not say itself.
        typed = set(words_of(f"{subject}\n{self.text[:MAX_SEARCHED]}"))
        return Question(
            subject=subject,
            text=self.text,
            typed_ids=tuple(found.typed for found in ids),
            names=tuple(sorted(typed.intersection(words_of(" ".join(names))))),
        )


def own_subject(reading: Reading) -> str:
    """The subject without what a help desk or a web form has added."""
    subject, _ = without_tags(reading.mail.headers.subject)
    return visitors_subject(subject) if reading.is_form else subject


def own_text(reading: Reading) -> str:
    """The text without what a web form has added."""
    text = reading.mail.text
    return visitors_text(text) if reading.is_form and len(text) <= MAX_SEARCHED else text


def writer_name(reading: Reading) -> str:
    """The name that the header shows beside the customer's address. Often empty."""
    headers = reading.mail.headers
    shown = (
        each.name
        for each in (headers.sender, *headers.reply_to)
        if each.address == reading.customer
    )
    return next((name for name in shown if name and "@" not in name), "")
