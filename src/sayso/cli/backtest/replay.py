"""Replays past mail through the desk, in the order in which it came and with what was known then.

Windows and lateness count from the mail's own day, but the records are today's.
Each draft is taken as sent. A real reply closes a stop, but is never known before its time.
"""

import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from sayso.cli.backtest.dry_run import DryRun
from sayso.cli.backtest.export import read_export
from sayso.cli.backtest.findings import Findings, Verdict
from sayso.cli.backtest.history import (
    History,
    Message,
    Messages,
    RealReply,
    find_real_replies,
    read_threads,
)
from sayso.cli.backtest.mailbox import read_mailbox
from sayso.cli.backtest.progress import Progress, StageAborted
from sayso.config import load_config
from sayso.desk.case import MAX_EARLIER, Case, Earlier, SentReply
from sayso.desk.classification import ModelResult
from sayso.desk.decision import Decision, Desk
from sayso.desk.reasons import Reason
from sayso.errors import ModelUnavailable, SaysoError
from sayso.inbox.merging import MAX_MERGED
from sayso.log import describe
from sayso.roles import Role

MODEL_TIMEOUT_SECONDS = 120
LOOKUP_PAUSES_SECONDS = (1, 2, 4)
MAX_FAILED_LOOKUPS = 10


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
            playbooks=self._desk.playbooks.enabled,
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
        self._with_every_playbook = dry_run.desk_with_every_playbook()
        self._progress = progress
        self._earlier: dict[int, tuple[Earlier, ...]] = defaultdict(tuple)  # By thread.
        self._stops: dict[str, list[Verdict]] = defaultdict(list)  # By customer.
        self._drafts: dict[str, list[Verdict]] = defaultdict(list)  # By customer, oldest first.
        self._arrivals: dict[str, deque[datetime]] = defaultdict(deque)
        self._failed_lookups = 0

    def judge(self, message: Message, real_reply: RealReply | None) -> Verdict:
        case = Case(
            (message.parsed,),
            earlier=self._earlier[message.thread],
            over_rate_cap=self._is_over_rate_cap(message),
            sent=tuple(self._sent_before(message)),
            today=self._dry_run.config.working_hours.day_of(message.at),
        )
        answer, if_switched_on = ModelResult(), None
        try:
            case = self._with_open_stop(message, case)
            answer = self._answer(case)
            decision = self._decide(self._desk, case, answer)
            if self._wants_a_playbook_that_is_off(answer):
                if_switched_on = self._decide(self._with_every_playbook, case, answer)
        except StageAborted:
            raise
        except Exception as error:  # A fault of ours stops this mail, not the run.
            decision = Decision((Reason.DRAFT_FAILED,), note=describe(error))
        verdict = Verdict(
            message, case, answer.classification, decision, real_reply, if_switched_on
        )
        if decision.request_id or not _is_about_no_record(verdict):
            text = case.text if decision.draft else None
            judged = Earlier(message.parsed.customer, case.subject, decision.request_id, text)
            self._earlier[message.thread] = (judged, *case.earlier)[:MAX_EARLIER]
        may_be_merged = case.is_readable and len(case.parsed_mails) < MAX_MERGED
        if not decision.draft and may_be_merged and message.parsed.customer:
            self._stops[message.parsed.customer].append(verdict)
        if decision.draft:
            self._drafts[message.parsed.customer].append(verdict)
        return verdict

    def _sent_before(self, message: Message) -> Iterator[SentReply]:
        for each in reversed(self._drafts[message.parsed.customer][-MAX_EARLIER:]):
            decision, is_in_thread = each.decision, each.message.thread == message.thread
            assert decision.draft
            text = decision.draft.message_text
            yield SentReply(text, decision.request_id, decision.playbooks, is_in_thread)

    def _wants_a_playbook_that_is_off(self, answer: ModelResult) -> bool:
        requests = answer.classification.requests if answer.classification else ()
        off = self._with_every_playbook.playbooks.enabled - self._desk.playbooks.enabled
        return not off.isdisjoint(requests)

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
                first_day = stop.case.received_on or stop.case.today
                return replace(
                    case, parsed_mails=parsed_mails, earlier=earlier, received_on=first_day
                )
        return case

    def _answer(self, case: Case) -> ModelResult:
        def attempt() -> ModelResult:
            # That desk has passages picked even if `question` is off.
            answer = self._dry_run.answer(self._with_every_playbook, case)
            # An outage would pass for a cautious classifier.
            if case.is_readable and (outage := self._dry_run.models.outage):
                raise ModelUnavailable(outage)
            return answer

        return self._progress.retry(ModelUnavailable, MODEL_TIMEOUT_SECONDS, attempt)

    def _decide(self, desk: Desk, case: Case, answer: ModelResult) -> Decision:
        decision = desk.decide(case, answer)
        for pause in LOOKUP_PAUSES_SECONDS:
            if Reason.LOOKUP_FAILED in decision.reasons:
                self._progress.pause(pause, f"Waiting: {decision.note}")
                decision = desk.decide(case, answer)
        if Reason.LOOKUP_FAILED in decision.reasons:
            self._failed_lookups += 1
        if self._failed_lookups > MAX_FAILED_LOOKUPS:
            raise StageAborted(decision.note or Reason.LOOKUP_FAILED.words)
        return decision


def _is_about_no_record(verdict: Verdict) -> bool:
    """Whether a mail with no record leaves its thread's record in no doubt, as in `inbox.cases`."""
    decision, needs_none = verdict.decision, verdict.requests in (("thanks",), ("question",))
    return bool(needs_none or decision.draft or Reason.OUT_OF_SCOPE in decision.reasons)


def _is_followed_up(stop: Verdict, message: Message, alone: Decision) -> bool:
    if stop.message.thread == message.thread:
        return stop.decision.request_id in (None, alone.request_id)
    may_be_forged = Reason.SENDER_UNVERIFIED in (*stop.decision.reasons, *alone.reasons)
    return not may_be_forged and (alone.request_id or "") == stop.decision.request_id
