"""Runs a desk and its classifier in one process, with no database and no sending."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sayso.config import load_config
from sayso.desk.case import Case, checked_result, screen
from sayso.desk.classification import Category, ModelResult
from sayso.desk.decision import Decision, Desk
from sayso.desk.reasons import Outcome, Reason
from sayso.desk.record import RecordSource, SourceUnavailable
from sayso.desk.sources import Sources
from sayso.errors import ConfigError
from sayso.processes.agent.models import Models
from sayso.records import open_sources
from sayso.roles import Role


@dataclass(frozen=True)
class Result:
    """What the desk would do with one mail. `sayso triage --json` prints these fields."""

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
    """One desk of a config. With `local`, the local model and the templates replace an LLM."""

    def __init__(self, config_path: Path, desk_name: str, *, local: bool = False) -> None:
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
        """Returns the desk on its own record sources, or on `other` in their place."""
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
        """Asks the classifier about a case, and checks its result as the server would."""
        if not case.is_readable:
            return ModelResult()
        result = self.models.answer(desk.task(case))
        return checked_result(case, result)

    def judge(self, desk: Desk, raw: bytes) -> Result:
        """Takes one raw mail through parsing, classifying and deciding."""
        parsed = screen(raw, desk.mailbox, too_large=len(raw) > self.config.limits.mail_bytes)
        case, answer = Case((parsed,)), ModelResult()
        if parsed.ignore:
            decision = Decision((parsed.ignore,))
        else:
            answer = self.answer(desk, case)
            decision = desk.decide(case, answer)
        mail = parsed.mail
        return Result(
            outcome=Outcome.IGNORED if parsed.ignore else decision.outcome,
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
