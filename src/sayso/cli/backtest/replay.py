"""Replays past mail through the desk, in the order in which it came and with what was known then.

Each draft is taken as sent. A real reply closes a stop, but is never known before its time.
"""

import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from pathlib import Path
from statistics import median_low

from sayso.cli.backtest.dry_run import DryRun
from sayso.cli.backtest.export import read_export
from sayso.cli.backtest.history import (
    History,
    Message,
    Messages,
    Period,
    RealReply,
    find_real_replies,
    read_threads,
)
from sayso.cli.backtest.mailbox import read_mailbox
from sayso.cli.backtest.progress import Progress, StageAborted
from sayso.config import load_config
from sayso.desk.case import MAX_EARLIER, Case, Earlier
from sayso.desk.classification import Classification, ModelResult
from sayso.desk.decision import Decision, Desk
from sayso.desk.reasons import CLASSIFIER_REASONS, Reason, main_reasons
from sayso.errors import ModelUnavailable, SaysoError
from sayso.inbox.merging import MAX_MERGED
from sayso.log import describe
from sayso.roles import Role

STOP_STAYS_OPEN_FOR = timedelta(days=2)  # By then someone would have marked it handled.
MODEL_TIMEOUT_SECONDS = 120
LOOKUP_PAUSES_SECONDS = (1, 2, 4)
MAX_FAILED_LOOKUPS = 10


@dataclass(frozen=True)
class Verdict:
    """The desk's decision on one past mail, beside the reply that was really sent."""

    message: Message
    case: Case
    classification: Classification | None
    decision: Decision
    real_reply: RealReply | None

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
class Findings:
    """What a backtest found, and its figures."""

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
        """How many mails the classifier took to ask for a status, and for nothing else."""
        read = (each for each in self.verdicts if each.classification)
        return sum(CLASSIFIER_REASONS.isdisjoint(each.decision.reasons) for each in read)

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


class Backtest:
    """One backtest: gathers the mail, parses it, finds the real replies, and judges."""

    def __init__(self, dry_run: DryRun, progress: Progress) -> None:
        self._dry_run = dry_run
        self._progress = progress
        self._desk: Desk = dry_run.desk_on()
        _ = dry_run.models  # A fault in their settings should show before a long fetch.
        model = dry_run.config.model
        self.llm = (
            f"{model.name} ({model.provider})" if model and dry_run.settings.uses_model else None
        )

    def run(
        self,
        paths: Sequence[Path],
        days: int,
        folders: Sequence[str],
        before_llm: Callable[[int], None],
    ) -> Findings:
        """Runs on the desk's mailbox, or on the export that `paths` name.

        `before_llm` gets the number of mails that are about to go to an LLM, and may raise.
        """
        dry_run, progress = self._dry_run, self._progress
        with tempfile.TemporaryFile(buffering=0) as spool:
            if paths:
                history = read_export(paths, days, dry_run.config.limits.mail_bytes, progress)
            else:
                config = load_config(dry_run.config_path, Role.SERVER)  # It cannot send.
                history = read_mailbox(
                    config, dry_run.settings.mailbox, days, folders, spool, progress
                )
            messages = read_threads(history, self._desk.mailbox, progress)
        readable = sum(not each.parsed.problem for each in messages.from_people)
        if self.llm and readable:
            before_llm(readable)
        findings = self._findings(history, messages, self._judge(messages))
        if progress.cut_short_by and not findings.verdicts:
            raise SaysoError(f"{' '.join(progress.cut_short_by)} No mail was judged.")
        return findings

    def _judge(self, messages: Messages) -> list[Verdict]:
        replay, verdicts = _Replay(self._dry_run, self._desk, self._progress), []
        with self._progress.stage("Judging", len(messages.from_people)):
            real_replies = find_real_replies(messages)
            for message in messages.from_people:
                verdicts.append(replay.judge(message, real_replies.get(message)))
                self._progress.advance()
        return verdicts

    def _findings(self, history: History, messages: Messages, verdicts: list[Verdict]) -> Findings:
        start = history.period.start
        return Findings(
            desk=self._desk.name,
            address=self._desk.mailbox.address,
            llm=self.llm,
            period=history.period,
            places=history.places,
            is_export=history.is_export,
            verdicts=[each for each in reversed(verdicts) if each.message.at >= start],
            ignored=[each for each in reversed(messages.automated) if each.at >= start],
            outgoing=sum(each.at >= start for each in messages.outgoing),
            left_out=history.left_out,
            cut_short_by=self._progress.cut_short_by,
        )


class _Replay:
    """Judges one mail after another, and keeps in memory what the server would store."""

    def __init__(self, dry_run: DryRun, desk: Desk, progress: Progress) -> None:
        self._dry_run = dry_run
        self._desk = desk
        self._progress = progress
        self._earlier: dict[int, tuple[Earlier, ...]] = defaultdict(tuple)  # By thread.
        self._stops: dict[str, list[Verdict]] = defaultdict(list)  # By customer.
        self._arrivals: dict[str, deque[datetime]] = defaultdict(deque)
        self._failed_lookups = 0

    def judge(self, message: Message, real_reply: RealReply | None) -> Verdict:
        case = Case(
            (message.parsed,),
            earlier=self._earlier[message.thread],
            over_rate_cap=self._is_over_rate_cap(message),
        )
        answer = ModelResult()
        try:
            case = self._with_open_stop(message, case)
            answer = self._answer(case)
            decision = self._decide(case, answer)
        except StageAborted:
            raise
        except Exception as error:  # A fault of ours stops this mail, not the run.
            decision = Decision((Reason.DRAFT_FAILED,), note=describe(error))
        verdict = Verdict(message, case, answer.classification, decision, real_reply)
        if decision.request_id or Reason.OUT_OF_SCOPE not in decision.reasons:
            text = case.text if decision.draft else None
            judged = Earlier(message.parsed.customer, case.subject, decision.request_id, text)
            self._earlier[message.thread] = (judged, *case.earlier)[:MAX_EARLIER]
        may_be_merged = case.is_readable and len(case.parsed_mails) < MAX_MERGED
        if not decision.draft and may_be_merged and message.parsed.customer:
            self._stops[message.parsed.customer].append(verdict)
        return verdict

    def _is_over_rate_cap(self, message: Message) -> bool:
        arrivals = self._arrivals[message.parsed.customer]
        arrivals.append(message.at)
        while message.at - arrivals[0] > timedelta(hours=1):
            arrivals.popleft()
        return len(arrivals) > self._desk.settings.mails_per_sender_per_hour

    def _with_open_stop(self, message: Message, case: Case) -> Case:
        """Merges a follow-up with its sender's open stop, as `inbox.merging` does."""
        stops = self._stops[message.parsed.customer]
        stops[:] = [each for each in stops[-MAX_MERGED:] if each.is_open_at(message.at)]
        if not stops:
            return case
        alone = self._desk.decide(case, ModelResult())
        for stop in reversed(stops):
            if _is_followed_up(stop, message, alone):
                stops[:] = [each for each in stops if each is not stop]
                parsed_mails = (*stop.case.parsed_mails, message.parsed)
                earlier = (
                    stop.case.earlier if stop.message.thread == message.thread else case.earlier
                )
                return replace(case, parsed_mails=parsed_mails, earlier=earlier)
        return case

    def _answer(self, case: Case) -> ModelResult:
        def attempt() -> ModelResult:
            answer = self._dry_run.answer(self._desk, case)
            # An outage would pass for a cautious classifier.
            if case.is_readable and (outage := self._dry_run.models.outage):
                raise ModelUnavailable(outage)
            return answer

        return self._progress.retry(ModelUnavailable, MODEL_TIMEOUT_SECONDS, attempt)

    def _decide(self, case: Case, answer: ModelResult) -> Decision:
        decision = self._desk.decide(case, answer)
        for pause in LOOKUP_PAUSES_SECONDS:
            if Reason.LOOKUP_FAILED in decision.reasons:
                self._progress.pause(pause, f"Waiting: {decision.note}")
                decision = self._desk.decide(case, answer)
        if Reason.LOOKUP_FAILED in decision.reasons:
            self._failed_lookups += 1
        if self._failed_lookups > MAX_FAILED_LOOKUPS:
            raise StageAborted(decision.note or Reason.LOOKUP_FAILED.words)
        return decision


def _is_followed_up(stop: Verdict, message: Message, alone: Decision) -> bool:
    if stop.message.thread == message.thread:
        return stop.decision.request_id in (None, alone.request_id)
    may_be_forged = Reason.SENDER_UNVERIFIED in (*stop.decision.reasons, *alone.reasons)
    return not may_be_forged and (alone.request_id or "") == stop.decision.request_id


def _main_reasons(verdict: Verdict) -> tuple[Reason, ...]:
    return main_reasons(verdict.decision.reasons)
