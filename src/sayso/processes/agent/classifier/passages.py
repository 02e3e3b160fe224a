"""Ranks the passages of the help pages for a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sayso.desk.classification import MAX_NEAREST
from sayso.processes.agent.classifier.embeddings import WIDTH, Floats
from sayso.processes.agent.classifier.encoder import Encoder, unit_mean
from sayso.processes.agent.classifier.reading import softmax

SHARPNESS = 20.0  # Turns a similarity, from -1 to 1, into a logit.


@dataclass(frozen=True)
class Ranking:
    """The passages that come nearest to answering a question."""

    nearest: tuple[int, ...]  # Their positions, the best first.
    score: float  # The probability that the first answers it.
    is_sure: bool


class Picker:
    """Chooses among the passages and "not answered here", by the similarity of their vectors."""

    def __init__(self, encoder: Encoder, heads: Mapping[str, Floats], sure_from: float) -> None:
        self._encoder = encoder
        self._unanswered = heads["unanswered"]
        self._sure_from = sure_from

    def embed(self, passages: Sequence[str]) -> Floats:
        vectors = np.empty((len(passages), WIDTH), np.float32)
        for row, tokens in enumerate(map(self._encoder.tokenizer.passage, passages)):
            vectors[row] = unit_mean(self._encoder.states(tokens))
        return vectors

    def rank(self, question: str, passages: Sequence[str], vectors: Floats) -> Ranking:
        if not passages:
            return Ranking((), 0.0, is_sure=False)
        asked = unit_mean(self._encoder.states(self._encoder.tokenizer.question(question)))
        similarities = np.einsum("pw,w->p", vectors, asked)
        nearest = np.argsort(-similarities, kind="stable")[:MAX_NEAREST].tolist()
        logits = np.append(similarities, self._unanswered) * np.float32(SHARPNESS)
        score = float(softmax(logits)[nearest[0]])
        return Ranking(tuple(nearest), score, is_sure=score >= self._sure_from)
