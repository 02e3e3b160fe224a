"""Ranks the passages of the help pages for a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sayso.desk.classification import MAX_NEAREST, MAX_QUOTE
from sayso.processes.agent.classifier.embeddings import WIDTH, Floats
from sayso.processes.agent.classifier.encoder import Encoder, unit_mean
from sayso.processes.agent.classifier.reading import softmax

SHARPNESS = 20.0  # Turns a similarity, from -1 to 1, into a logit.

_SHORTLIST = 5
_REMEMBERED = 24  # Passages whose states are kept, at about 0.1 MB each.


@dataclass(frozen=True)
class Ranking:
    """The passages that come nearest to answering a question."""

    nearest: tuple[int, ...]  # Their positions, the best first.
    score: float  # The probability that the first answers it.
    is_sure: bool


class Picker:
    """Chooses among the passages and "not answered here".

    One vector for each passage gives a shortlist. Then each token of the question seeks its best
    match in those passages (late interaction), which tells the right fact from the right subject.
    """

    def __init__(self, encoder: Encoder, heads: Mapping[str, Floats], sure_from: float) -> None:
        self._encoder = encoder
        self._stress, self._unanswered = heads["stress.weight"][0], heads["unanswered"]
        self._sure_from = sure_from
        self._directions = lru_cache(_REMEMBERED)(self._read_directions)

    def embed(self, passages: Sequence[str]) -> Floats:
        vectors = np.empty((len(passages), WIDTH), np.float32)
        for row, passage in enumerate(passages):
            vectors[row] = unit_mean(self._states(passage))
        return vectors

    def rank(self, question: str, passages: Sequence[str], vectors: Floats) -> Ranking:
        if not passages:
            return Ranking((), 0.0, is_sure=False)
        asked = self._encoder.states(self._encoder.tokenizer.question(question[:MAX_QUOTE]))
        similarities = np.einsum("pw,w->p", vectors, unit_mean(asked))
        shortlist = np.argsort(-similarities, kind="stable")[:_SHORTLIST]
        coverage = np.array([self._coverage(asked, passages[row]) for row in shortlist], np.float32)
        nearest = shortlist[np.argsort(-coverage, kind="stable")[:MAX_NEAREST]]
        logits = np.append(coverage, self._unanswered) * np.float32(SHARPNESS)
        score = float(softmax(logits)[:-1].max())
        is_whole = len(question) < MAX_QUOTE
        return Ranking(tuple(nearest.tolist()), score, is_whole and score >= self._sure_from)

    def _coverage(self, asked: Floats, passage: str) -> float:
        """The mean of each token's best match, in which the question's telling words count most."""
        theirs = self._directions(passage).astype(np.float32)
        matches = np.einsum("qw,pw->qp", _unit(asked), theirs).max(axis=1)
        return float(matches @ softmax(np.einsum("qw,w->q", asked, self._stress)))

    def _read_directions(self, passage: str) -> NDArray[np.float16]:
        return _unit(self._states(passage)).astype(np.float16)

    def _states(self, passage: str) -> Floats:
        return self._encoder.states(self._encoder.tokenizer.passage(passage))


def _unit(states: Floats) -> Floats:
    directions: Floats = states / np.linalg.norm(states, axis=1, keepdims=True)
    return directions
