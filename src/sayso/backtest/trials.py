"""Puts a file of labelled cases through the desk."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import track

from sayso.backtest.dry_run import DryRun
from sayso.config.records import Columns
from sayso.desk.record import RecordSource
from sayso.desk.scoring import LabelledCase, Trial, read_cases, score
from sayso.errors import ConfigError, SaysoError
from sayso.records import file
from sayso.text import decode_saved_file

MAX_BYTES = 100_000_000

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
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is over {MAX_BYTES:,} bytes. Split it.")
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
