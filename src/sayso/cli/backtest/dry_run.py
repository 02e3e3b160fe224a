"""The desk's own functions in one process, with no database and no sending."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rich.console import Console
from rich.progress import track

from sayso.cli.backtest.scoring import LabelledCase, Trial, read_cases, score
from sayso.config import load_config
from sayso.config.records import Columns
from sayso.desk.case import Case, checked_result, screen
from sayso.desk.classification import Category, ModelResult
from sayso.desk.decision import Decision, Desk
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.desk.sources import Sources
from sayso.errors import ConfigError, SaysoError
from sayso.processes.agent.models import Models
from sayso.records import file, open_sources
from sayso.roles import Role
from sayso.text import decode_saved_file


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    reasons: tuple[Reason, ...]
    category: Category | None
    request_id: str | None
    sender: str
    subject: str
    text: str
    automated: bool
    forwarded: bool
    draft: str | None


class DryRun:
    def __init__(self, config_path: Path, desk_name: str, *, local: bool = False) -> None:
        """`local` puts the local model and the templates in the place of an LLM."""
        self.config_path = config_path
        self.config = load_config(config_path, Role.CONSOLE)
        self.desk_name = desk_name
        self.settings = self.config.desks[self.desk_name]
        if local:
            without_llm = {"classifier": "local", "wording": "template"}
            self.settings = self.settings.model_copy(update=without_llm)
        self.sources = open_sources(self.config)

    @cached_property
    def models(self) -> Models:
        needs_its_key = self.settings.uses_model
        config = load_config(self.config_path, Role.AGENT) if needs_its_key else self.config
        return Models(config.model_copy(update={"desks": {self.desk_name: self.settings}}))

    def desk_on(self, other: RecordSource | None = None) -> Desk:
        """The desk on its own sources, or on one `other` in their place."""
        desk = Desk(self.desk_name, self.config, self.sources)
        if other:
            desk.sources = Sources({"cases": other})
        desk.replies.check()
        try:
            for source in desk.sources.by_name.values():
                source.id_shapes()
        except SourceUnavailable as error:
            raise ConfigError(str(error)) from None
        return desk

    def answer(self, desk: Desk, case: Case) -> ModelResult:
        if not case.is_readable:
            return ModelResult()
        result = self.models.answer(desk.task(case))
        return checked_result(case, result.classification, result.wording)

    def judge(self, desk: Desk, raw: bytes) -> Result:
        reading = screen(raw, desk.mailbox, too_large=len(raw) > self.config.limits.mail_bytes)
        case, answer = Case((reading,)), ModelResult()
        if reading.ignore:
            decision = Decision((reading.ignore,))
        else:
            answer = self.answer(desk, case)
            decision = desk.decide(case, answer)
        mail = reading.mail
        return Result(
            outcome=Outcome.IGNORED if reading.ignore else decision.outcome,
            reasons=decision.reasons,
            category=answer.classification.category if answer.classification else None,
            request_id=decision.request_id,
            sender=mail.headers.sender.address,
            subject=mail.headers.subject,
            text=mail.text,
            automated=mail.robot is not None,
            forwarded=mail.forwarded,
            draft=decision.draft.message_text if decision.draft else None,
        )


# MERGED: Puts a file of labelled cases through the desk.

MAX_CASES_BYTES = 100_000_000

_COLUMNS = Columns(id="request_id", status="status", contacts=("email",))


@dataclass(frozen=True)
class Trials:
    all: list[Trial]
    ms_per_mail: float

    def as_json(self, *, with_misses: bool) -> dict[str, object]:
        return {
            "cases": len(self.all),
            **score(self.all),
            "ms_per_mail": round(self.ms_per_mail, 1),
            "by_language": {name: score(each) for name, each in self._by_language().items()},
            "misses": [trial.case.id for trial in self._misses() if with_misses],
        }

    def lines(self, *, with_misses: bool) -> Iterator[str]:
        for name, share in score(self.all).items():
            yield f"{name.replace('_', ' ').capitalize():<25}{share}"
        yield f"{'Time':<25}{self.ms_per_mail:.0f} ms a mail"
        for language, trials in self._by_language().items():
            shares = score(trials)
            yield f"  {language}: drafted {shares['drafted']}, wrongly {shares['wrongly_drafted']}"
        for trial in self._misses() if with_misses else ():
            yield f"{trial.case.id}: wanted {_in_words(trial.case)}; got {_in_words(trial)}"

    def _by_language(self) -> dict[str, list[Trial]]:
        languages = sorted({trial.case.lang for trial in self.all if trial.case.lang})
        return {
            each: [trial for trial in self.all if trial.case.lang == each] for each in languages
        }

    def _misses(self) -> list[Trial]:
        return [trial for trial in self.all if not trial.is_right]


def run_trials(dry_run: DryRun, path: Path) -> Trials:
    try:
        if path.stat().st_size > MAX_CASES_BYTES:
            raise ConfigError(f"{path} is over {MAX_CASES_BYTES:,} bytes. Split it.")
        cases = read_cases(decode_saved_file(path.read_bytes()), str(path))
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from None
    desks = {
        name: dry_run.desk_on(_source(dry_run, name, path.parent))
        for name in {case.records for case in cases}
    }
    models, console = dry_run.models, Console(stderr=True)
    trials, began = [], time.perf_counter()
    for case in track(
        cases, "Judging", console=console, transient=True, disable=not console.is_terminal
    ):
        desk = desks[case.records]
        result = dry_run.judge(desk, case.as_mail(desk.mailbox.address))
        if models.outage:  # It would pass for a cautious classifier.
            raise SaysoError(f"{models.outage} Nothing was scored.")
        trials.append(Trial(case, result.outcome, result.reasons, result.request_id))
    return Trials(trials, (time.perf_counter() - began) * 1000 / len(cases))


def _in_words(result: Trial | LabelledCase) -> str:
    return ", ".join(result.reasons) or f"{result.outcome} {result.request_id}"


def _source(dry_run: DryRun, name: str | None, folder: Path) -> RecordSource | None:
    """The file beside the cases comes first, since the labels were made against it."""
    beside = folder / f"{name.removesuffix('.csv')}.csv" if name else None
    if beside and beside.exists():
        return file.Source(file.Settings(kind="file", path=beside, columns=_COLUMNS))
    if name and name not in dry_run.sources:
        raise ConfigError(f"A case needs the records '{name}'. Add {beside}, or such a source.")
    return dry_run.sources[name] if name else None
