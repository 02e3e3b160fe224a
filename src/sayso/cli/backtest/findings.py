"""What a backtest found: a verdict on each mail, and the figures over all of them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from statistics import median_low

from sayso.cli.backtest.history import Message, Period, RealReply
from sayso.config.playbooks import PLAYBOOKS
from sayso.desk.case import Case
from sayso.desk.classification import IN_PLAIN_WORDS, REQUEST_TYPES, Classification, RequestType
from sayso.desk.decision import Decision
from sayso.desk.reasons import Reason, main_reasons

STOP_STAYS_OPEN_FOR = timedelta(days=2)  # By then someone would have marked it handled.


@dataclass(frozen=True)
class Verdict:
    """The desk's decision on one past mail, beside the reply that was really sent."""

    message: Message
    case: Case
    classification: Classification | None
    decision: Decision
    real_reply: RealReply | None
    if_switched_on: Decision | None = None  # Set if it stopped for a playbook that is off.

    @property
    def requests(self) -> tuple[RequestType, ...]:
        return self.classification.requests if self.classification else ()

    @property
    def at_best(self) -> Decision:
        """The decision of a desk with every playbook on."""
        return self.if_switched_on or self.decision

    def is_open_at(self, moment: datetime) -> bool:
        is_answered = self.real_reply is not None and self.real_reply.message.at <= moment
        return not is_answered and moment - self.message.at <= STOP_STAYS_OPEN_FOR


@dataclass(frozen=True)
class StopReason:
    """The mails that stopped for one reason."""

    reason: Reason
    verdicts: list[Verdict]

    @property
    def alone(self) -> int:
        """How many mails have no other reason."""
        return sum(len(_main_reasons(each)) == 1 for each in self.verdicts)


@dataclass(frozen=True)
class Demand:
    """The mails that make one kind of request."""

    request: RequestType
    is_on: bool
    verdicts: list[Verdict]

    @property
    def in_words(self) -> str:
        return IN_PLAIN_WORDS[self.request]

    @property
    def has_playbook(self) -> bool:
        return self.request in PLAYBOOKS

    @cached_property
    def answered(self) -> list[Verdict]:
        """Those that its playbook drafted or, if that is off, would have drafted."""
        if self.is_on:
            return [each for each in self.verdicts if each.decision.draft]
        return [each for each in self.verdicts if each.at_best.draft]

    @property
    def obstacles(self) -> list[tuple[str, int]]:
        """What would stop the others though every playbook were on, the most frequent first."""
        stops = (each.at_best for each in self.verdicts if not each.at_best.draft)
        return Counter(words for each in stops for words in _obstacles(each)).most_common()


@dataclass(frozen=True)
class Findings:
    """What a backtest found, and its figures."""

    desk: str
    address: str
    llm: str | None
    playbooks: frozenset[RequestType]  # Those that are on.
    period: Period
    places: list[str]
    is_export: bool
    verdicts: list[Verdict]  # On each mail from a person in the period, newest first.
    ignored: list[Message]
    outgoing: int
    left_out: Counter[str]
    cut_short_by: list[str]

    @cached_property
    def drafts(self) -> list[Verdict]:
        return [each for each in self.verdicts if each.decision.draft]

    @cached_property
    def stops(self) -> list[Verdict]:
        return [each for each in self.verdicts if not each.decision.draft]

    @property
    def share_drafted(self) -> float | None:
        return len(self.drafts) / len(self.verdicts) if self.verdicts else None

    @cached_property
    def status_questions(self) -> int:
        """How many mails the classifier took to ask for a status, and for nothing else."""
        read = filter(None, (each.classification for each in self.verdicts))
        return sum(each.category == "status_request" for each in read)

    @cached_property
    def drafts_at_best(self) -> int:
        """How many mails would have had a draft with every playbook on."""
        return sum(bool(each.at_best.draft) for each in self.verdicts)

    @cached_property
    def mix(self) -> list[Demand]:
        """The mails by request, the most frequent first. A mail stands under each of its own."""
        groups = (
            Demand(name, name in self.playbooks, [v for v in self.verdicts if name in v.requests])
            for name in REQUEST_TYPES
        )
        return sorted((g for g in groups if g.verdicts), key=lambda g: -len(g.verdicts))

    @cached_property
    def stop_reasons(self) -> list[StopReason]:
        """The stops by reason, the most frequent first. A mail stands under each of its reasons."""
        groups = (
            StopReason(reason, [each for each in self.stops if reason in _main_reasons(each)])
            for reason in Reason
        )
        return sorted((g for g in groups if g.verdicts), key=lambda g: -len(g.verdicts))

    @cached_property
    def waits(self) -> list[timedelta]:
        """How long each drafted mail waited for its real reply, if it had one."""
        return [
            max(each.real_reply.message.at - each.message.at, timedelta(0))
            for each in self.drafts
            if each.real_reply
        ]

    @property
    def median_wait(self) -> timedelta | None:
        return median_low(self.waits) if self.waits else None


def _obstacles(stop: Decision) -> list[str]:
    if Reason.MISSING_POLICY in stop.reasons and stop.note:  # It says what to supply.
        return [stop.note]
    return [each.words for each in main_reasons(stop.reasons)]


def _main_reasons(verdict: Verdict) -> tuple[Reason, ...]:
    return main_reasons(verdict.decision.reasons)
