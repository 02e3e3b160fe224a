"""What a backtest found, and its figures."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from statistics import median_low

from sayso.backtest.past import Period
from sayso.backtest.replay import Verdict
from sayso.backtest.threads import Message
from sayso.desk.reasons import OF_THE_CLASSIFIER, Reason, telling_reasons


@dataclass(frozen=True)
class StopReason:
    reason: Reason
    verdicts: list[Verdict]

    @property
    def alone(self) -> int:
        """How many mails have no other reason."""
        return sum(len(_telling_reasons(each)) == 1 for each in self.verdicts)


@dataclass(frozen=True)
class Findings:
    desk: str
    address: str
    llm: str | None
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
        """The mails that the classifier took to ask for a status, and for nothing else."""
        read = (each for each in self.verdicts if each.classification)
        return sum(OF_THE_CLASSIFIER.isdisjoint(each.decision.reasons) for each in read)

    @cached_property
    def stop_reasons(self) -> list[StopReason]:
        """The most frequent first. A mail stands under each of its reasons."""
        groups = (
            StopReason(reason, [each for each in self.stops if reason in _telling_reasons(each)])
            for reason in Reason
        )
        return sorted((g for g in groups if g.verdicts), key=lambda g: -len(g.verdicts))

    @cached_property
    def waits(self) -> list[timedelta]:
        """For the real reply, of each drafted mail that had one."""
        return [
            max(each.real_reply.message.at - each.message.at, timedelta(0))
            for each in self.drafts
            if each.real_reply
        ]

    @property
    def median_wait(self) -> timedelta | None:
        return median_low(self.waits) if self.waits else None


def _telling_reasons(verdict: Verdict) -> tuple[Reason, ...]:
    return telling_reasons(verdict.decision.reasons)
