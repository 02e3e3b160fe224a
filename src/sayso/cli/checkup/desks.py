"""Checks of what a desk works with: its records, its templates and its models."""

import shlex
from collections.abc import Callable, Iterator

from sayso.agent.models import open_llm
from sayso.cli.checkup.finding import Finding, attempt
from sayso.cli.record_report import Survey
from sayso.config import Config
from sayso.config.schema import ModelSettings
from sayso.desk.classification import Question
from sayso.desk.decision import Desk
from sayso.desk.local import LocalClassifier
from sayso.desk.record import RecordSource
from sayso.records.remote import RemoteSource
from sayso.text import counted

# Made up, so that no customer's words go to a provider for the sake of a check.
_QUESTION = Question(subject="Order 1042", text="Hello, where is my order 1042?")


def check_records(name: str, source: RecordSource) -> list[Finding]:
    def read() -> str:
        source.id_shapes()
        extent = source.extent()
        return f"They can be read: {counted(extent.rows, 'row')}." if extent else "They answer."

    def flaws() -> Iterator[str]:
        survey = Survey(source.sample())
        if isinstance(source, RemoteSource):
            yield from source.warnings()
        if not survey.shapes:
            yield "There is no record, so every mail will stop. Check that it is the right source."
        if found := [f"{fault}: {tally}." for fault, tally in survey.faults.items() if tally.count]:
            fix = f"Mail about those stops. See `sayso records check --source {shlex.quote(name)}`."
            yield " ".join([*found, fix])

    return attempt(f"records {name}", read, flaws)


def check_desk(server: Config, name: str, sources: dict[str, RecordSource]) -> list[Finding]:
    def read_templates() -> str:
        Desk(name, server, sources).replies.check()
        return "Its templates are valid."

    return attempt(f"desk {name}", read_templates)


def check_classifier(agent: Config, report: Callable[[str], None]) -> list[Finding]:
    def classify() -> str:
        local = LocalClassifier.load(base_model=agent.classifier.base_model, report=report)
        local.classify(_QUESTION)
        return "Its model loads and runs."

    return attempt("classifier", classify)


def check_llm(settings: ModelSettings) -> list[Finding]:
    def ask() -> str:
        open_llm(settings).greet()
        return f"{settings.name} answers. It was sent no mail."

    return attempt("model", ask)
