"""Puts labelled cases through the desk and scores the results, for `sayso eval`."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from email import policy
from email.message import EmailMessage
from pathlib import Path
from typing import Self

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, model_validator
from rich.console import Console
from rich.progress import track

from sayso.cli.backtest.dry_run import DryRun
from sayso.config.records import Columns
from sayso.desk.classification import REQUEST_TYPES, RequestType
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import RecordSource
from sayso.errors import ConfigError, SaysoError
from sayso.records import file
from sayso.text import decode_saved_file, one_line, unix_newlines

MAX_CASES_BYTES = 100_000_000

_ANYONE = "someone@customer.example"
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
_IN_A_ROW = {
    "drafted": "drafted",
    "wrongly_drafted": "wrongly",
    "first_request_right": "first request right",
    "found": "found",
    "right_when_named": "right when named",
}


class LabelledCase(BaseModel):
    """A mail, with what the desk should do with it, what it asks, or both."""

    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)

    id: str
    sender: str = Field(alias="from")
    subject: str = ""
    body: str = Field(validation_alias=AliasChoices("body", "text"))
    records: str | None = Field(default=None, pattern=r"^\w[\w. -]*$")
    outcome: Outcome | None
    requests: tuple[RequestType, ...] = ()
    request_id: str | None = None
    reasons: tuple[Reason, ...] = ()
    kind: str | None = None
    lang: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_have_only_requests(cls, given: dict[str, object]) -> dict[str, object]:
        if "requests" in given and "outcome" not in given:
            return {"from": _ANYONE, "outcome": None} | given
        return given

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
    requests: tuple[RequestType, ...]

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

    @property
    def has_first_request_right(self) -> bool:
        return not set(self.case.requests).isdisjoint(self.requests[:1])

    @property
    def has_all_requests_right(self) -> bool:
        return set(self.case.requests) == set(self.requests)

    def mistakes(self) -> Iterator[str]:
        if self.case.outcome and not self.is_right:
            yield f"wanted {_in_words(self.case)}; got {_in_words(self)}"
        if self.case.requests and not self.has_all_requests_right:
            named = ", ".join(self.requests) or "nothing"
            yield f"asks {', '.join(self.case.requests)}; taken for {named}"


@dataclass(frozen=True)
class Share:
    count: int
    of: int

    @classmethod
    def among(cls, trials: Sequence[Trial], counts: Callable[[Trial], bool]) -> Self:
        return cls(sum(map(counts, trials)), len(trials))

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
            "by_request": self._by_request(),
            "misses": [
                trial.case.id for trial in self.all if with_misses and any(trial.mistakes())
            ],
        }

    def lines(self, *, with_misses: bool) -> Iterator[str]:
        for name, share in score(self.all).items():
            yield f"{name.replace('_', ' ').capitalize():<25}{share}"
        yield f"{'Time':<25}{self.ms_per_mail:.0f} ms a mail"
        for language, trials in self._by_language().items():
            yield _row(language, score(trials))
        for request, shares in self._by_request().items():
            yield _row(request, shares)
        for trial in self.all if with_misses else ():
            yield from (f"{trial.case.id}: {mistake}" for mistake in trial.mistakes())

    def _by_language(self) -> dict[str, list[Trial]]:
        languages = sorted({trial.case.lang for trial in self.all if trial.case.lang})
        return {
            each: [trial for trial in self.all if trial.case.lang == each] for each in languages
        }

    def _by_request(self) -> dict[str, dict[str, Share]]:
        labelled = [trial for trial in self.all if trial.case.requests]
        met = {each for trial in labelled for each in (*trial.case.requests, *trial.requests)}
        return {each: _score_request(each, labelled) for each in REQUEST_TYPES if each in met}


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
        trials.append(
            Trial(case, result.outcome, result.reasons, result.request_id, result.requests)
        )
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
    """Returns the figures that these cases have labels for."""
    shares: dict[str, Share] = {}
    if decided := [trial for trial in trials if trial.case.outcome]:
        answerable = [trial for trial in decided if trial.should_draft]
        others = [trial for trial in decided if not trial.should_draft]
        shares |= {
            "drafted": Share.among(answerable, lambda trial: trial.is_right),
            "wrongly_drafted": Share.among(others, lambda trial: trial.drafted),
            "wrong_sender_or_record": Share.among(decided, lambda t: t.wrong_sender_or_record),
            "stops_with_every_reason": Share.among(others, lambda trial: trial.is_right),
        }
    if labelled := [trial for trial in trials if trial.case.requests]:
        shares |= {
            "first_request_right": Share.among(labelled, lambda t: t.has_first_request_right),
            "all_requests_right": Share.among(labelled, lambda t: t.has_all_requests_right),
        }
    return shares


def _score_request(request: RequestType, trials: Sequence[Trial]) -> dict[str, Share]:
    asked = [trial for trial in trials if request in trial.case.requests]
    named = [trial for trial in trials if request in trial.requests]
    return {
        "found": Share.among(asked, lambda trial: request in trial.requests),
        "right_when_named": Share.among(named, lambda trial: request in trial.case.requests),
    }


def _row(name: str, shares: dict[str, Share]) -> str:
    figures = (f"{words} {shares[key]}" for key, words in _IN_A_ROW.items() if key in shares)
    return f"  {name}: {', '.join(figures)}"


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
