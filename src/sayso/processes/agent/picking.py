"""Picks the passages of a desk's help pages that answer a mail's questions."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

import structlog

from sayso.desk.classification import MAX_NEAREST, MAX_QUOTE, Classification, ModelTask, Pick
from sayso.desk.help_pages import Edition, Passage
from sayso.desk.help_pages.shortlist import shortlist
from sayso.errors import ModelUnavailable, SaysoError
from sayso.log import describe
from sayso.processes.agent.classifier import LocalClassifier

if TYPE_CHECKING:
    from sayso.processes.agent.classifier.help_index import HelpIndex
    from sayso.processes.agent.llm import LlmDesk

MAX_QUESTIONS = 8
MAX_LLM_CHARACTERS = 16_000

_MAX_LLM_PASSAGES = 100
_SHORT = 500  # Characters.

log = structlog.get_logger()


class Picking:
    """One desk's help pages in the agent process. `fetch` is called when their version changes."""

    def __init__(self, name: str, fetch: Callable[[], Edition]) -> None:
        self._name = name  # Tells this desk's vectors from others in the cache.
        self._fetch = fetch
        self._edition = Edition()
        self._index: HelpIndex | None = None

    def picks(
        self, task: ModelTask, found: Classification, model: "LocalClassifier | LlmDesk"
    ) -> tuple[tuple[Pick, ...], str]:
        """A pick for each question, and the version of the pages that they were made from."""
        questions = _questions(task, found)
        if not (task.pages and questions and self._has_pages(task.pages)):
            return (), ""
        if len(questions) > MAX_QUESTIONS:
            picks = []
        elif isinstance(model, LocalClassifier):
            picks = [self._index_of(model).pick(each, found.language) for each in questions]
        else:
            passages = self._edition.passages
            picks = [_pick_by_number(model, each, found.language, passages) for each in questions]
        return tuple(picks), self._edition.version

    def read_on(self) -> None:
        """Let the local model read some more of pages that were too large to read at once."""
        if index := self._index:
            index.read_on()

    def _has_pages(self, version: str) -> bool:
        if version != self._edition.version:
            try:
                self._edition, self._index = self._fetch(), None
            except SaysoError as error:  # The server has the mail picked again.
                log.warning(f"{describe(error)} No passage is picked for now.")
                return False
        return bool(self._edition.passages)

    def _index_of(self, model: LocalClassifier) -> "HelpIndex":
        from sayso.processes.agent.classifier.help_index import HelpIndex

        self._index = self._index or HelpIndex(model, self._edition.passages, self._name)
        return self._index


def _questions(task: ModelTask, found: Classification) -> list[str]:
    """The words of each question, or the whole mail if it only may be one."""
    questions = [each.words for each in found.found if each.type == "question"]
    text = task.question.text.strip()
    if len(questions) == len(found.found) == 1 and questions[0] in text and len(text) <= _SHORT:
        return [text]  # All else in it is background, which helps.
    may_be_one = task.is_a_question or ("question" in found.guesses and not found.is_sure)
    if questions or not may_be_one:
        return questions
    return [(text or task.question.subject)[:MAX_QUOTE]]


def _pick_by_number(
    llm: "LlmDesk", question: str, language: str, passages: Sequence[Passage]
) -> Pick:
    """The LLM's choice among as many passages as it may read. A faulty one is never sure."""
    likeliest = [passages[row] for row in shortlist(question, passages, _MAX_LLM_PASSAGES)]
    sizes = accumulate(len(each.in_full) for each in likeliest)
    shown = [
        each for each, size in zip(likeliest, sizes, strict=True) if size <= MAX_LLM_CHARACTERS
    ]
    try:
        rows, is_sure = llm.pick(question, language, [each.in_full for each in shown])
    except ModelUnavailable:
        raise
    except SaysoError as error:
        log.warning(f"{error} A person picks the passage instead.")
        rows, is_sure = [], False
    keys = dict.fromkeys(each.key for each in (*(shown[row] for row in rows), *shown))
    return Pick(nearest=tuple(keys)[:MAX_NEAREST], is_sure=is_sure)
