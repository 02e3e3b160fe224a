"""What passes between the server and the agent process about lessons.

The server keeps the lessons, and only reviewers add one. The agent reads each once, learns from all
of them, and says which it uses. It stores nothing itself, so an erased lesson leaves no trace.
"""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Protocol

from pydantic import BaseModel, Field

from sayso.desk.classification import REQUEST_TYPES, Question, RequestType

MAX_LESSONS = 2000  # For each desk.

Token = Annotated[str, Field(max_length=5000, pattern=r"^[!-~]*$")]
Versions = dict[str, str]  # Of each desk's lessons, by the desk's name.


class Use(StrEnum):
    """What the classifier does with a lesson. The values are stored."""

    WAITING = "waiting"
    IN_USE = "in_use"
    SAME_MAIL_ONLY = "same_mail_only"
    SET_ASIDE = "set_aside"
    REPLACED = "replaced"
    UNREADABLE = "unreadable"

    @property
    def in_words(self) -> str:
        return self.replace("_", " ").capitalize()

    @property
    def why(self) -> str:
        return _WHY[self]


_WHY = {
    Use.WAITING: "The local classifier has not learnt it yet.",
    Use.IN_USE: "It counts for this mail and for mails like it.",
    Use.SAME_MAIL_ONLY: "Used on other mails too, it could have them misread.",
    Use.SET_ASIDE: "Its import is too far wrong for any of it to be trusted.",
    Use.REPLACED: "A later lesson says otherwise of the same words.",
    Use.UNREADABLE: "The classifier cannot read its mail, which is empty or too long.",
}


class Lesson(BaseModel):
    """A mail's requests, with the mail until the model has read it, and then with its reading."""

    seq: int
    id: str
    requests: tuple[RequestType, ...]
    import_id: str | None = None
    question: Question | None = None
    reading: str | None = None


class Figures(BaseModel, frozen=True):
    """How a classifier does on the check set, as counts of mails."""

    named_rightly: int  # Its first request is one of the mail's.
    answered_rightly: int  # It is sure, and names just the mail's requests.
    answered_wrongly: int  # It is sure of others, and a playbook would answer them.


class Check(BaseModel, frozen=True):
    """The figures of the shipped classifier, and of the one that uses the lessons."""

    mails: int
    before: Figures
    after: Figures

    @property
    def in_words(self) -> str:
        before, after = self.before, self.after
        return (
            f"Of the {self.mails:,} mails of the check set, {after.answered_rightly:,} would be "
            f"answered rightly and {after.answered_wrongly:,} wrongly. "
            f"Without lessons: {before.answered_rightly:,} and {before.answered_wrongly:,}."
        )


class Learnt(BaseModel):
    """What the agent has made of lessons, by their ids. It can add or relabel none."""

    model: Token  # The weights' fingerprint.
    readings: dict[Token, Token] = Field(default={}, max_length=MAX_LESSONS)
    uses: dict[Token, Use] = Field(default={}, max_length=MAX_LESSONS)
    check: Check | None = None


class LessonSource(Protocol):
    def lessons(self, desk: str, model: str, after: int) -> list[Lesson]:
        """One page of a desk's lessons, oldest first. `after` is the last `seq` seen, or 0."""

    def keep(self, desk: str, learnt: Learnt) -> None: ...


def as_requests(names: Iterable[str]) -> tuple[RequestType, ...]:
    """Check a person's list of requests. Raises ValueError, with words for that person."""
    known = {str(each): each for each in REQUEST_TYPES}
    typed = list(dict.fromkeys("_".join(each.lower().replace("-", " ").split()) for each in names))
    unknown = [each for each in typed if each not in known]
    if unknown or not typed:
        problem = f"'{unknown[0][:40]}' is no request." if unknown else "It names no request."
        raise ValueError(f"{problem} Choose from: {', '.join(known)}.")
    # Thanks beside a request are only manners.
    return tuple(known[each] for each in typed if each != "thanks") or ("thanks",)
