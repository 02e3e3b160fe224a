"""Classifies a mail: reads it once, and makes one answer of the scores and the marked words."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sayso.config.schema import LANGUAGES
from sayso.desk.classification import (
    MAX_QUOTE,
    MAX_REQUESTS,
    REQUEST_TYPES,
    Classification,
    Question,
)
from sayso.errors import SaysoError
from sayso.processes.agent.classifier import model_files
from sayso.processes.agent.classifier.verdict import LIKELY, Thresholds, Verdict, decide
from sayso.processes.agent.classifier.words import typed

if TYPE_CHECKING:
    from sayso.processes.agent.classifier.embeddings import Floats
    from sayso.processes.agent.classifier.passages import Ranking
    from sayso.processes.agent.classifier.reading import Reading

Judge = Callable[["Floats", "Floats"], Verdict]  # Of a mail's vector and scores.


class LocalClassifier:
    """The model that runs on this machine. Safe to share between threads."""

    def __init__(self, prepared: Path, weights: Path) -> None:
        # Imported here: these pull in numpy and onnxruntime, which most commands never need.
        from safetensors.numpy import load_file

        from sayso.processes.agent.classifier.encoder import Encoder
        from sayso.processes.agent.classifier.language import LanguageDetector
        from sayso.processes.agent.classifier.passages import Picker
        from sayso.processes.agent.classifier.reading import Reader

        self.fingerprint = prepared.name  # Vectors compare only with those of the same weights.
        self.thresholds = Thresholds(**json.loads((weights / model_files.THRESHOLDS).read_bytes()))
        try:
            encoder = Encoder(prepared)
            self._languages = LanguageDetector(prepared, weights / model_files.LETTERS)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise SaysoError(
                f"Cannot load the prepared model ({type(error).__name__}). "
                f"Delete {prepared} and start again."
            ) from error
        heads = load_file(weights / model_files.HEADS)
        self._reader = Reader(encoder, heads)
        self._picker = Picker(encoder, heads, self.thresholds.answered)

    @classmethod
    def load(
        cls,
        *,
        base_model: Path | None = None,
        report: model_files.Report | None = None,
        weights: Path = model_files.SHIPPED,
    ) -> Self:
        """Load the model; the first call per user downloads it, unless `base_model` holds it.

        `report` receives short sentences on the progress. Failure raises `SaysoError`.
        """
        adapter = weights / model_files.ADAPTER
        return cls(model_files.prepared_model(adapter, base_model, report or _ignore), weights)

    def read(self, question: Question) -> "Reading | None":
        """The mail's vector and scores. None if it is empty or too long."""
        return self._reader.read(question)

    def classify(self, question: Question, judge: Judge | None = None) -> Classification:
        """Name the mail's requests and its language. `judge` applies what the desk has learnt."""
        from sayso.processes.agent.classifier.quotes import Quotes

        reading = self.read(question)
        if not reading:
            opening = (question.text.strip() or question.subject)[:MAX_QUOTE]
            language = self._languages.detect([opening])
            return Classification(found=(), is_sure=False, language=language)
        if judge:
            verdict = judge(reading.vector, reading.scores)
        else:
            verdict = decide(reading.scores.tolist(), self.thresholds)
        quotes = Quotes(typed(question), reading, verdict.requests)
        found = quotes.found()
        language = self._languages.detect(_most_telling_first(reading))
        is_whole = len(found) <= MAX_REQUESTS
        is_understood = language in LANGUAGES and _says_something(reading)
        hints = {hint for hint, score in reading.hints.items() if score >= LIKELY}
        return Classification(
            found=tuple(found[:MAX_REQUESTS]),
            is_sure=verdict.is_sure and is_whole and is_understood,
            guesses=verdict.guesses,
            language=language,
            is_pressing="urgent" in hints,
            is_spam="spam" in hints and verdict.requests[0] == "other",
            is_missing="missing" in hints and "damaged" in verdict.requests,
            address=quotes.address() if "address_change" in verdict.requests else None,
            item=quotes.item(),
        )

    def embed(self, passages: Sequence[str]) -> "Floats":
        """A vector for each passage of the help pages, which `rank` needs."""
        return self._picker.embed(passages)

    def rank(self, question: str, passages: Sequence[str], vectors: "Floats") -> "Ranking":
        """The passages nearest to a question, and whether the first surely answers it."""
        return self._picker.rank(question, passages, vectors)


def _ignore(_progress: str) -> None:
    pass


def _says_something(reading: "Reading") -> bool:
    """An inherited subject shows what a thread is about, but asks nothing. Nor does a number."""
    own = (word.plain for word in reading.words if not word.is_inherited)
    return any(map(str.isalpha, "".join(own)))


def _most_telling_first(reading: "Reading") -> list[str]:
    """The texts by which to tell the language: the requests, the rest of the text, the subject.

    A request is in the sender's own prose, which a form's subject or a phone's footer may not be.
    """
    asking = {
        word.sentence
        for request in REQUEST_TYPES
        for word, mark in zip(reading.words, reading.marks[request], strict=True)
        if mark >= LIKELY and not word.is_inherited
    }
    words = [word for word in reading.words if not word.may_be_name]
    first = (asking - {0}) or asking
    requests = [word.plain for word in words if word.sentence in first]
    rest = [word for word in words if word.sentence not in first]
    text = [word.plain for word in rest if word.sentence]
    subject = [word.plain for word in rest if not word.sentence]
    return [" ".join(part) for part in (requests, text, subject)]
