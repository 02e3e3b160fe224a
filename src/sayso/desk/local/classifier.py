"""The local classifier's one public class."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Self

from sayso.desk.classification import LANGUAGES, Classification, Question
from sayso.desk.local.base import Report
from sayso.desk.local.decision import Scored, Thresholds, decide
from sayso.desk.local.pieces import cut

if TYPE_CHECKING:
    from sayso.desk.local.language import LanguageDetector
    from sayso.desk.local.scorer import Scorer

SHIPPED = Path(__file__).parent / "weights"
ADAPTER = "adapter.safetensors"
LETTERS = "letters.npy"
THRESHOLDS = "thresholds.json"

# A longer mail is answered as unclear, never cut.
MAX_CHARACTERS = 12_000
MAX_PIECES = 200

_MAX_SENTENCE = 2000


class LocalClassifier:
    """Safe to share between threads."""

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
        from sayso.desk.local.cache import prepared_model
        from sayso.desk.local.language import LanguageDetector
        from sayso.desk.local.scorer import Scorer

        folder = prepared_model(SHIPPED / ADAPTER, base_model, report or (lambda _: None))
        thresholds = Thresholds(**json.loads((SHIPPED / THRESHOLDS).read_bytes()))
        return cls(Scorer(folder), LanguageDetector(SHIPPED / LETTERS), thresholds)

    def classify(self, question: Question) -> Classification:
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


def _most_telling_first(scores: list[Scored]) -> list[str]:
    """The question is the sender's own prose; a form's subject or a phone's footer may not be."""
    text = [scored for scored in scores if scored.piece.is_prose and not scored.piece.is_subject]
    subject = [scored.piece.plain for scored in scores if scored.piece.is_subject]
    if not any(scored.is_question for scored in text):
        return [" ".join(scored.piece.plain for scored in text), *subject]
    text.sort(key=lambda scored: not scored.is_question)
    return [*(scored.piece.plain for scored in text), *subject]
