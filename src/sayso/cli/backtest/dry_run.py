"""Runs a desk and its classifier in one process, storing and sending nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import TypeAdapter

from sayso.cli.live_settings import with_live_settings
from sayso.cli.teaching import DryRunSource
from sayso.config import load_config
from sayso.config.playbooks import PLAYBOOKS, WITHOUT_A_RECORD, PlaybookSettings
from sayso.desk.actions import title_of
from sayso.desk.case import Case, checked_result, screen
from sayso.desk.classification import IN_PLAIN_WORDS, Category, ModelResult, RequestType
from sayso.desk.decision import Decision, Desk
from sayso.desk.guesses import Guess
from sayso.desk.help_pages import HelpPages
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.desk.sources import Sources
from sayso.errors import ConfigError
from sayso.processes.agent.models import Models
from sayso.records import open_sources
from sayso.roles import Role
from sayso.text import one_line, visible


@dataclass(frozen=True)
class Result:
    """What the desk would do with one mail. `sayso triage --json` prints these fields."""

    outcome: Outcome
    reasons: tuple[Reason, ...]
    note: str | None
    category: Category | None
    requests: tuple[RequestType, ...]
    sure: bool  # The classifier is sure of those requests, and that there is no other.
    playbooks: tuple[RequestType, ...]
    urgent: bool
    spam: bool
    guesses: tuple[Guess, ...]
    request_id: str | None
    sender: str
    subject: str
    text: str
    automated: bool
    forwarded: bool
    draft: str | None

    def as_json(self) -> dict[str, object]:
        return vars(self) | {"guesses": [each.model_dump() for each in self.guesses]}

    def lines(self, name: str) -> Iterator[str]:
        """Yields the result in words: a line with the outcome, then the details."""
        about = ", ".join(self.reasons) or self.request_id
        yield f"{name}: {self.outcome}" + (f" ({about})" if about else "")
        if self.spam:
            yield "    It reads like spam or a cold pitch."
        if self.requests:
            asks = " and ".join(IN_PLAIN_WORDS[each] for each in self.requests)
            reading = f"It looks like {asks}." if self.sure else f"It may be {asks}."
            yield f"    {reading}{' It is urgent.' if self.urgent else ''}"
        if self.note:
            yield f"    {one_line(self.note)}"
        yield from (f"    One tap would answer it as {each.in_words}." for each in self.guesses)
        yield from (f"    | {line}" for line in visible(self.draft or "").splitlines())


class DryRun:
    """One desk of a config. With `local`, the local model and the templates replace an LLM."""

    def __init__(self, config_path: Path, desk_name: str, *, local: bool = False) -> None:
        self.config_path = config_path
        self.config = with_live_settings(load_config(config_path, Role.CONSOLE))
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
        config = config.model_copy(update={"desks": {self.desk_name: self.settings}})
        return Models(config, source=self._source)

    @cached_property
    def _source(self) -> DryRunSource:
        return DryRunSource(self.config, Desk(self.desk_name, self.config, self.sources))

    def desk_on(self, other: RecordSource | None = None) -> Desk:
        """Returns the desk on its own record sources, or on `other` in their place."""
        desk = Desk(self.desk_name, self.config, self.sources)
        if other:
            desk.sources = Sources({"cases": other})
        desk.replies.check()
        try:
            desk.help_pages.passages()
            for source in desk.sources.by_name.values():
                source.id_shapes()
        except SourceUnavailable as error:
            raise ConfigError(str(error)) from None
        return desk

    def desk_with_every_playbook(self) -> Desk:
        """Returns the desk with its other playbooks on too, as `sayso init` would set them."""
        possible = PLAYBOOKS if self.settings.records else WITHOUT_A_RECORD
        windows = HelpPages(self.settings.answers).windows()
        days = {str(name): {"within_days": window.days} for name, window in windows.items()}
        defaults = TypeAdapter(PlaybookSettings).validate_python(
            {name: days.get(name, {}) for name in possible}
        )
        playbooks = defaults | self.settings.playbooks
        desks = {self.desk_name: self.settings.model_copy(update={"playbooks": playbooks})}
        return Desk(self.desk_name, self.config.model_copy(update={"desks": desks}), self.sources)

    def answer(self, desk: Desk, case: Case) -> ModelResult:
        """Asks the classifier about a case, and checks its result as the server would."""
        if not case.is_readable:
            return ModelResult()
        task = desk.task(case).model_copy(update={"lessons": self._source.version})
        return checked_result(case, self.models.answer(task))

    def judge(self, desk: Desk, raw: bytes) -> Result:
        """Takes one raw mail through parsing, classifying and deciding."""
        parsed = screen(raw, desk.mailbox, too_large=len(raw) > self.config.limits.mail_bytes)
        today = self.config.working_hours.day_of(datetime.now(UTC))
        case, answer = Case((parsed,), today=today), ModelResult()
        if parsed.ignore:
            decision = Decision((parsed.ignore,))
        else:
            answer = self.answer(desk, case)
            decision = desk.decide(case, answer)
        mail, found = parsed.mail, answer.classification
        return Result(
            outcome=Outcome.IGNORED if parsed.ignore else decision.outcome,
            reasons=decision.reasons,
            note=_note_on(decision),
            category=found.category if found else None,
            requests=found.requests if found else (),
            sure=bool(found and found.is_sure),
            playbooks=decision.playbooks,
            urgent=decision.is_urgent,
            spam=bool(found and found.is_spam),
            guesses=decision.guesses,
            request_id=decision.request_id,
            sender=mail.headers.sender.address,
            subject=mail.headers.subject,
            text=mail.text,
            automated=mail.robot is not None,
            forwarded=mail.forwarded,
            draft=decision.draft.message_text if decision.draft else None,
        )


def _note_on(decision: Decision) -> str | None:
    if decision.action is None:
        return decision.note
    return f"In place of this reply, it proposes an action: {title_of(decision.action)}."
