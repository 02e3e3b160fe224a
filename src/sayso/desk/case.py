"""What the desk judges: one mail, or several of a thread that nobody has answered yet."""

from dataclasses import dataclass

from sayso.desk.classification import Question
from sayso.desk.ids import FoundId
from sayso.desk.record import SourceUnavailable
from sayso.desk.screening import Reading
from sayso.desk.sources import Sources
from sayso.mail.compose import reply_subject


@dataclass(frozen=True)
class Case:
    readings: tuple[Reading, ...]  # Oldest first. A reply answers the last.
    thread_request_id: str | None = None  # The id of our last reply in this thread.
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

    @property
    def text(self) -> str:
        """All their own words. An earlier subject counts among them, unless it is this one."""
        parts = []
        for reading in self.readings:
            subject = reading.mail.headers.subject
            if reply_subject(subject) != reply_subject(self.subject):
                parts.append(subject)
            parts.append(reading.mail.text)
        return "\n\n".join(filter(None, parts))

    def ids(self, sources: Sources) -> tuple[FoundId, ...]:
        return sources.ids_in(self.subject, self.text)

    def question(self, sources: Sources) -> Question:
        try:
            typed_ids = tuple(found.typed for found in self.ids(sources))
        except SourceUnavailable:  # The decision reports it; the classifier can do without.
            typed_ids = ()
        return Question(subject=self.subject, text=self.text, typed_ids=typed_ids)
