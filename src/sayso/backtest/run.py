"""A backtest from end to end: gather the past, read it, find the real replies, judge."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from sayso.backtest.dry_run import DryRun
from sayso.backtest.findings import Findings
from sayso.backtest.from_export import read_export
from sayso.backtest.from_mailbox import read_mailbox
from sayso.backtest.past import Past
from sayso.backtest.progress import Progress
from sayso.backtest.real_replies import find_real_replies
from sayso.backtest.replay import Replay, Verdict
from sayso.backtest.threads import Messages, read_threads
from sayso.config import load_config
from sayso.desk.decision import Desk
from sayso.errors import SaysoError
from sayso.roles import Role


class Backtest:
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
        """On the desk's mailbox, unless `paths` name an export. `before_llm` gets the number of
        mails that are about to go to an LLM, and may raise."""
        dry_run, progress = self._dry_run, self._progress
        with tempfile.TemporaryFile(buffering=0) as spool:
            if paths:
                past = read_export(paths, days, dry_run.config.limits.mail_bytes, progress)
            else:
                config = load_config(dry_run.config_path, Role.SERVER)  # It cannot send.
                past = read_mailbox(
                    config, dry_run.settings.mailbox, days, folders, spool, progress
                )
            messages = read_threads(past, self._desk.mailbox, progress)
        readable = sum(not each.reading.problem for each in messages.from_people)
        if self.llm and readable:
            before_llm(readable)
        findings = self._findings(past, messages, self._judge(messages))
        if progress.cut_short_by and not findings.verdicts:
            raise SaysoError(f"{' '.join(progress.cut_short_by)} No mail was judged.")
        return findings

    def _judge(self, messages: Messages) -> list[Verdict]:
        replay, verdicts = Replay(self._dry_run, self._desk, self._progress), []
        with self._progress.stage("Judging", len(messages.from_people)):
            real_replies = find_real_replies(messages)
            for message in messages.from_people:
                verdicts.append(replay.judge(message, real_replies.get(message)))
                self._progress.advance()
        return verdicts

    def _findings(self, past: Past, messages: Messages, verdicts: list[Verdict]) -> Findings:
        start = past.period.start
        return Findings(
            desk=self._desk.name,
            address=self._desk.mailbox.address,
            llm=self.llm,
            period=past.period,
            places=past.places,
            is_export=past.is_export,
            verdicts=[each for each in reversed(verdicts) if each.message.at >= start],
            ignored=[each for each in reversed(messages.from_robots) if each.at >= start],
            outgoing=sum(each.at >= start for each in messages.outgoing),
            left_out=past.left_out,
            cut_short_by=self._progress.cut_short_by,
        )
