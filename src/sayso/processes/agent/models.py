"""The models that classify mail and word replies, for the agent and for `sayso triage`."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

import structlog

from sayso.config import Config
from sayso.config.schema import LANGUAGES, ModelSettings
from sayso.desk.classification import Classification, ModelOutput, ModelTask, Question
from sayso.desk.help_pages import Edition
from sayso.desk.lessons import LessonSource
from sayso.errors import ConfigError, ModelUnavailable, how_to_install
from sayso.log import describe
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.picking import Picking

if TYPE_CHECKING:
    from sayso.processes.agent.learning.student import Student
    from sayso.processes.agent.llm import LlmDesk

log = structlog.get_logger()


class Source(LessonSource, Protocol):
    """Hands over what a task names only by its version. In the agent, that is the server."""

    def pages(self, desk: str) -> Edition: ...


class Models:
    """The classifiers and the LLM that the desks use. No other model is loaded."""

    def __init__(
        self,
        config: Config,
        report: Callable[[str], None] | None = None,
        source: Source | None = None,
    ) -> None:
        self._desks = config.desks
        self._base_model = config.classifier.base_model
        self._report = report
        self._source = source
        self._local: LocalClassifier | None = None
        self._students: dict[str, Student] = {}
        self._pickings = {
            name: Picking(f"{name} {desk.answers}", partial(self._pages_of, name))
            for name, desk in config.desks.items()
        }
        self._llm: LlmDesk | None = None
        self.outage: str | None = None  # Why the last mail had to wait.
        if config.model and any(desk.uses_model for desk in config.desks.values()):
            self._llm = open_llm(config.model)
        if any(desk.classifier == "local" for desk in config.desks.values()):
            self._load_local()

    def answer(self, task: ModelTask) -> ModelOutput:
        """Classify a mail, pick passages for its questions, and word its reply if that is wanted.

        It never raises. After a failure, the result says whether to retry or to stop the mail for a
        person.
        """
        self.outage = None
        if task.local_only and not self._local:
            try:
                self._load_local()
            except Exception as error:
                self.outage = describe(error)
                return ModelOutput(not_tried=True)
        try:
            found = self._classify(task)
            picker = self._llm_for(task) or self._load_local()
            picks, pages = self._pickings[task.desk].picks(task, found, picker)
        except Exception as error:
            log.error(describe(error), desk=task.desk)
            self.outage = str(error) if isinstance(error, ModelUnavailable) else None
            return ModelOutput(try_later=self.outage is not None)
        return ModelOutput(
            classification=found.model_dump(),
            wording=self._wording(task, found),
            picks=[each.model_dump() for each in picks],
            pages=pages,
        )

    def read_pages(self) -> None:
        """Have the local model read some more of help pages that were too large to read at once."""
        for picking in self._pickings.values():
            picking.read_on()

    def learn(self, desk: str, version: str) -> None:
        """Have the local classifier learn this version of a desk's lessons, if it is loaded."""
        if version and self._local and self._source and desk not in self._students:
            from sayso.processes.agent.learning.student import Student

            self._students.setdefault(desk, Student(self._local, desk, self._source))
        if desk in self._students:
            self._students[desk].catch_up(version)

    def _pages_of(self, desk: str) -> Edition:
        return self._source.pages(desk) if self._source else Edition()

    def _llm_for(self, task: ModelTask) -> "LlmDesk | None":
        is_asked_for = self._desks[task.desk].classifier == "model" and not task.local_only
        return self._llm if is_asked_for else None

    def _classify(self, task: ModelTask) -> Classification:
        """Read the whole mail, and again without its asides if they add only doubt."""
        classify = self._classifier_for(task)
        whole = classify(task.question)
        if task.without_asides is None or (whole.is_sure and "other" not in whole.requests):
            return whole
        rest = classify(task.without_asides)
        return rest if set(whole.requests) <= {*rest.requests, "other"} else whole

    def _classifier_for(self, task: ModelTask) -> Callable[[Question], Classification]:
        if llm := self._llm_for(task):
            return llm.classify
        try:
            self.learn(task.desk, task.lessons)
        except Exception as error:
            log.warning(f"{describe(error)} The lessons are not used.", desk=task.desk)
        return (self._students.get(task.desk) or self._load_local()).classify

    def _load_local(self) -> LocalClassifier:
        if not self._local:
            self._local = LocalClassifier.load(base_model=self._base_model, report=self._report)
        return self._local

    def _wording(self, task: ModelTask, found: Classification) -> str | None:
        """Return the LLM's wording of the reply, or None if the template should be used."""
        is_answerable = found.category == "status_request" and found.language in LANGUAGES
        is_asked_for = self._desks[task.desk].wording == "model" and not task.local_only
        if not (self._llm and is_answerable and is_asked_for):
            return None
        try:
            return self._llm.word(task.question, found.language)
        except Exception as error:
            log.warning(f"{describe(error)} The template is used instead.", desk=task.desk)
            return None


def open_llm(settings: ModelSettings) -> "LlmDesk":
    """Return the LLM. Raise ConfigError if its packages are missing or its settings are wrong."""
    require_llm_extra()
    from sayso.processes.agent.llm import LlmDesk

    return LlmDesk(settings)


def has_llm_extra() -> bool:
    return find_spec("pydantic_ai") is not None


def require_llm_extra() -> None:
    if not has_llm_extra():
        raise ConfigError(f"model: this needs the `llm` extra. {how_to_install('llm')}")
