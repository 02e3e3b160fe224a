"""Labelled cases, and how well the desk did on them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from email import policy
from email.message import EmailMessage

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from sayso.desk.reasons import Outcome, Reason
from sayso.errors import ConfigError
from sayso.text import one_line, unix_newlines

_NOT_THEIRS_TO_KNOW = frozenset(
    (
        Reason.SENDER_NOT_AUTHORIZED,
        Reason.MISSING_REQUEST_ID,
        Reason.MULTIPLE_REQUEST_IDS,
        Reason.NO_MATCHING_RECORD,
        Reason.MULTIPLE_MATCHING_RECORDS,
    )
)


class LabelledCase(BaseModel):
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
            other_record or not _NOT_THEIRS_TO_KNOW.isdisjoint(self.case.reasons)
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
