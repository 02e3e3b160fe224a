"""Puts past mail before the desk in the order in which it came, with what was known by then.

Each draft is taken as sent. A real reply closes a stop, but is never known before its time.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sayso.backtest.dry_run import DryRun
from sayso.backtest.progress import GaveUp, Progress
from sayso.backtest.real_replies import RealReply
from sayso.backtest.threads import Message
from sayso.desk.answer import Answer
from sayso.desk.case import MAX_EARLIER, Case, Earlier
from sayso.desk.classification import Classification
from sayso.desk.decision import Decision, Desk
from sayso.desk.reasons import Reason
from sayso.errors import ModelAway
from sayso.inbound.joining import MAX_JOINED
from sayso.runtime.log import describe

STOP_STAYS_OPEN_FOR = timedelta(days=2)  # By then someone would have marked it handled.
MODEL_PATIENCE_SECONDS = 120
LOOKUP_PAUSES_SECONDS = (1, 2, 4)
MAX_FAILED_LOOKUPS = 10


@dataclass(frozen=True)
class Verdict:
    message: Message
    case: Case
    classification: Classification | None
    decision: Decision
    real_reply: RealReply | None

    def is_open_at(self, moment: datetime) -> bool:
        is_answered = self.real_reply is not None and self.real_reply.message.at <= moment
        return not is_answered and moment - self.message.at <= STOP_STAYS_OPEN_FOR


class Replay:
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
            (message.reading,),
            earlier=self._earlier[message.thread],
            over_rate_cap=self._is_over_rate_cap(message),
        )
        answer = Answer()
        try:
            case = self._with_open_stop(message, case)
            answer = self._answer(case)
            decision = self._decide(case, answer)
        except GaveUp:
            raise
        except Exception as error:  # A fault of ours stops this mail, not the run.
            decision = Decision((Reason.DRAFT_FAILED,), note=describe(error))
        verdict = Verdict(message, case, answer.classification, decision, real_reply)
        if decision.request_id or Reason.OUT_OF_SCOPE not in decision.reasons:
            text = case.text if decision.draft else None
            judged = Earlier(message.reading.customer, case.subject, decision.request_id, text)
            self._earlier[message.thread] = (judged, *case.earlier)[:MAX_EARLIER]
        may_be_joined = case.is_readable and len(case.readings) < MAX_JOINED
        if not decision.draft and may_be_joined and message.reading.customer:
            self._stops[message.reading.customer].append(verdict)
        return verdict

    def _is_over_rate_cap(self, message: Message) -> bool:
        arrivals = self._arrivals[message.reading.customer]
        arrivals.append(message.at)
        while message.at - arrivals[0] > timedelta(hours=1):
            arrivals.popleft()
        return len(arrivals) > self._desk.settings.mails_per_sender_per_hour

    def _with_open_stop(self, message: Message, case: Case) -> Case:
        """A stop and its sender's follow-up are one item, as in `inbound.joining`."""
        stops = self._stops[message.reading.customer]
        stops[:] = [each for each in stops[-MAX_JOINED:] if each.is_open_at(message.at)]
        if not stops:
            return case
        alone = self._desk.decide(case, Answer())
        for stop in reversed(stops):
            if _is_followed_up(stop, message, alone):
                stops[:] = [each for each in stops if each is not stop]
                readings = (*stop.case.readings, message.reading)
                earlier = (
                    stop.case.earlier if stop.message.thread == message.thread else case.earlier
                )
                return replace(case, readings=readings, earlier=earlier)
        return case

    def _answer(self, case: Case) -> Answer:
        def attempt() -> Answer:
            answer = self._dry_run.answer(self._desk, case)
            # An outage would pass for a cautious classifier.
            if case.is_readable and (outage := self._dry_run.models.outage):
                raise ModelAway(outage)
            return answer

        return self._progress.outlast(ModelAway, MODEL_PATIENCE_SECONDS, attempt)

    def _decide(self, case: Case, answer: Answer) -> Decision:
        decision = self._desk.decide(case, answer)
        for pause in LOOKUP_PAUSES_SECONDS:
            if Reason.LOOKUP_FAILED in decision.reasons:
                self._progress.pause(pause, f"Waiting: {decision.note}")
                decision = self._desk.decide(case, answer)
        self._failed_lookups += Reason.LOOKUP_FAILED in decision.reasons
        if self._failed_lookups > MAX_FAILED_LOOKUPS:
            raise GaveUp(decision.note or Reason.LOOKUP_FAILED.words)
        return decision


def _is_followed_up(stop: Verdict, message: Message, alone: Decision) -> bool:
    if stop.message.thread == message.thread:
        return stop.decision.request_id in (None, alone.request_id)
    may_be_forged = Reason.SENDER_UNVERIFIED in (*stop.decision.reasons, *alone.reasons)
    return not may_be_forged and (alone.request_id or "") == stop.decision.request_id
