"""Classifies a mail: scores each of its pieces, and makes one answer of the scores."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sayso.config.schema import LANGUAGES
from sayso.desk.classification import Category, Classification, Question, Topic
from sayso.processes.agent.classifier.model_files import Report
from sayso.processes.agent.classifier.pieces import LIKELY, Piece, Scored, cut

if TYPE_CHECKING:
    from sayso.processes.agent.classifier.language import LanguageDetector
    from sayso.processes.agent.classifier.scorer import Scorer


_CLEAR = 0.9
_UNLIKELY = 0.2

SHIPPED = Path(__file__).parent / "weights"
ADAPTER = "adapter.safetensors"
LETTERS = "letters.npy"
THRESHOLDS = "thresholds.json"

# A longer mail is answered as unclear, never cut.
MAX_CHARACTERS = 12_000
MAX_PIECES = 200

_MAX_SENTENCE = 2000


@dataclass(frozen=True)
class Thresholds:
    """The scores at which a mail passes. Training chooses them."""

    min_asks: float
    max_issue: float


@dataclass(frozen=True)
class Verdict:
    """A mail's category, and the piece that decided it."""

    category: Category
    piece: Piece
    topic: Topic | None = None


class LocalClassifier:
    """The classifier that runs on this machine. Safe to share between threads."""

    def __init__(
        self, scorer: "Scorer", languages: "LanguageDetector", thresholds: Thresholds
    ) -> None:
        self._scorer = scorer
        self._languages = languages
        self._thresholds = thresholds

    @classmethod
    def load(cls, *, base_model: Path | None = None, report: Report | None = None) -> Self:
        """Load the model; the first call per user downloads it, unless `base_model` holds it.

        `report` receives short sentences on the progress. Failure raises `SaysoError`.
        """
        # Imported here: these pull in numpy and onnxruntime, which most commands never need.
        from sayso.processes.agent.classifier.language import LanguageDetector
        from sayso.processes.agent.classifier.model_files import prepared_model
        from sayso.processes.agent.classifier.scorer import Scorer

        folder = prepared_model(SHIPPED / ADAPTER, base_model, report or (lambda _: None))
        thresholds = Thresholds(**json.loads((SHIPPED / THRESHOLDS).read_bytes()))
        return cls(Scorer(folder), LanguageDetector(SHIPPED / LETTERS), thresholds)

    def classify(self, question: Question) -> Classification:
        """Tell whether the mail only asks for a status, and in which language."""
        subject, text = question.subject, question.text
        if len(subject) + len(text) > MAX_CHARACTERS:
            return self._unclear(text.strip() or subject)
        pieces = cut(subject, text, question.typed_ids, question.names)
        if not 0 < len(pieces) <= MAX_PIECES:
            return self._unclear(text.strip())
        scores = self._scorer.score(pieces)
        verdict = decide(scores, self._thresholds)
        language = self._languages.detect(_most_telling_first(scores))
        sentence = verdict.piece.verbatim[:_MAX_SENTENCE]
        if language not in LANGUAGES:
            return Classification(category="mixed_or_unclear", sentence=sentence, language=language)
        return Classification(
            category=verdict.category, sentence=sentence, topic=verdict.topic, language=language
        )

    def _unclear(self, words: str) -> Classification:
        opening = words[:_MAX_SENTENCE]
        language = self._languages.detect([opening])
        return Classification(category="mixed_or_unclear", sentence=opening, language=language)


def decide(scores: Sequence[Scored], thresholds: Thresholds) -> Verdict:
    """Pass only if some piece asks for the status and no piece raises anything else."""
    # A shop's own subject or a rare name is often a little odd to the model, and seldom very.
    counted = [each for each in scores if each.piece.is_prose or each.issue >= LIKELY]
    if not counted:
        return Verdict("other", scores[0].piece, "unrelated")
    worst = max(counted, key=lambda scored: scored.issue)
    # An old subject can show what a thread is about, but it asks nothing: "Re: Status?" "Thanks!"
    own = [scored for scored in scores if scored.piece.is_prose]
    # Of the clear questions, the first is shown: the text's rather than the subject's.
    clear = max(_CLEAR, thresholds.min_asks)
    question = max(own, key=lambda scored: min(scored.asks, clear), default=None)
    asks = question.asks if question else 0.0

    if worst.issue >= max(LIKELY, thresholds.max_issue):
        return Verdict("mixed_or_unclear" if asks >= LIKELY else "other", worst.piece, worst.topic)
    if question is None or asks < _UNLIKELY:
        return Verdict("other", worst.piece, "unrelated")
    if worst.issue >= thresholds.max_issue:
        return Verdict("mixed_or_unclear", worst.piece)
    if asks < thresholds.min_asks:
        return Verdict("mixed_or_unclear", question.piece)
    return Verdict("status_request", question.piece)


def _most_telling_first(scores: list[Scored]) -> list[str]:
    """The texts by which to tell the language, with the question first.

    That is the sender's own prose, which a form's subject or a phone's footer may not be.
    """
    text = [scored for scored in scores if scored.piece.is_prose and not scored.piece.is_subject]
    subject = [scored.piece.plain for scored in scores if scored.piece.is_subject]
    if not any(scored.is_question for scored in text):
        return [" ".join(scored.piece.plain for scored in text), *subject]
    text.sort(key=lambda scored: not scored.is_question)
    return [*(scored.piece.plain for scored in text), *subject]
