"""Puts labelled cases through the desk and scores the results, for `sayso eval`."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from email import policy
from email.message import EmailMessage
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rich.console import Console
from rich.progress import track

from sayso.cli.backtest.dry_run import DryRun
from sayso.config.records import Columns
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import RecordSource
from sayso.errors import ConfigError, SaysoError
from sayso.records import file
from sayso.text import decode_saved_file, one_line, unix_newlines

MAX_CASES_BYTES = 100_000_000

_COLUMNS = Columns(id="request_id", status="status", contacts=("email",))
# A draft despite one of these would go to the wrong person, or be about the wrong record.
_SENDER_OR_RECORD_REASONS = frozenset(
    (
        Reason.SENDER_NOT_AUTHORIZED,
        Reason.MISSING_REQUEST_ID,
        Reason.MULTIPLE_REQUEST_IDS,
        Reason.NO_MATCHING_RECORD,
        Reason.MULTIPLE_MATCHING_RECORDS,
    )
)


class LabelledCase(BaseModel):
    """A mail, and what the desk should do with it."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    id: str
    sender: str = Field(alias="from")
    subject: str = ""
    body: str
    records: str | None = Field(default=None, pattern=r"^\w[\w. -]*$")
    outcome: Outcome
    request_id: str | None = None
    reasons: tuple[Reason, ...] = ()
    kind: str | None = None
    lang: str | None = None

    def as_mail(self, to: str) -> bytes:
        message = EmailMessage(policy.SMTPUTF8)
        message["From"], message["To"] = one_line(self.sender), to
        message["Subject"] = one_line(self.subject)
        message.set_content(self.body)
        return message.as_bytes()


@dataclass(frozen=True)
class Trial:
    """A case, and what the desk did with it."""

    case: LabelledCase
    outcome: Outcome
    reasons: tuple[Reason, ...]
    request_id: str | None

    @property
    def should_draft(self) -> bool:
        return self.case.outcome is Outcome.DRAFT

    @property
    def drafted(self) -> bool:
        return self.outcome is Outcome.DRAFT

    @property
    def wrong_sender_or_record(self) -> bool:
        other_record = self.case.request_id not in (None, self.request_id)
        return self.drafted and (
            other_record or not _SENDER_OR_RECORD_REASONS.isdisjoint(self.case.reasons)
        )

    @property
    def is_right(self) -> bool:
        has_reasons = set(self.case.reasons) <= set(self.reasons)
        return self.outcome is self.case.outcome and has_reasons and not self.wrong_sender_or_record


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count}/{self.of} ({self.count / self.of:.1%})" if self.of else "-"


@dataclass(frozen=True)
class Trials:
    """The trials of one run, and their figures as text or JSON."""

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
    """Judges every case in a file of JSON lines."""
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


def read_cases(text: str, filename: str) -> list[LabelledCase]:
    cases = []
    for number, line in enumerate(unix_newlines(text).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            cases.append(LabelledCase.model_validate({"id": f"line {number}"} | json.loads(line)))
        except ValidationError as error:
            first = error.errors()[0]
            raise ConfigError(
                f"{filename}, line {number}: {first['loc'][0]}: {first['msg']}."
            ) from None
        except (ValueError, TypeError, RecursionError):
            raise ConfigError(f"{filename}, line {number}: write one JSON object a line.") from None
    if not cases:
        raise ConfigError(f"{filename} holds no case.")
    return cases


def score(trials: Sequence[Trial]) -> dict[str, Share]:
    def share(among: Sequence[Trial], counts: Callable[[Trial], bool]) -> Share:
        return Share(sum(map(counts, among)), len(among))

    answerable = [trial for trial in trials if trial.should_draft]
    others = [trial for trial in trials if not trial.should_draft]
    return {
        "drafted": share(answerable, lambda trial: trial.is_right),
        "wrongly_drafted": share(others, lambda trial: trial.drafted),
        "wrong_sender_or_record": share(trials, lambda trial: trial.wrong_sender_or_record),
        "stops_with_every_reason": share(others, lambda trial: trial.is_right),
    }


def _in_words(result: Trial | LabelledCase) -> str:
    return ", ".join(result.reasons) or f"{result.outcome} {result.request_id}"


def _source(dry_run: DryRun, name: str | None, folder: Path) -> RecordSource | None:
    """Returns the records that a case names.

    A file beside the cases comes first, since the labels were made against it.
    """
    beside = folder / f"{name.removesuffix('.csv')}.csv" if name else None
    if beside and beside.exists():
        return file.Source(file.Settings(kind="file", path=beside, columns=_COLUMNS))
    if name and name not in dry_run.sources:
        raise ConfigError(f"A case needs the records '{name}'. Add {beside}, or such a source.")
    return dry_run.sources[name] if name else None
