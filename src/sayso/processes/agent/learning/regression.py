"""Carries lessons over to other mails, by a logistic regression on top of the model's scores.

Each request's logit gets a shift that is linear in the mail's vector. A shift costs more the more
it would move ordinary mail, so a lesson acts on what sets its mail apart: a shop's own word, say.
"""

from collections.abc import Sequence

import numpy as np

from sayso.processes.agent.classifier.embeddings import Floats
from sayso.processes.agent.classifier.reading import sigmoid
from sayso.processes.agent.learning.memory import Example

FREEDOM = 60.0  # The prior variance of a shift. More fits the lessons closer.
INERTIA = 1.0  # How firmly each ordinary mail keeps its scores.
SUREST = 0.99  # The model counts as no surer than this, or no lesson could move it.

_STEPS = 40


class Space:
    """The vectors of mails, measured against those of ordinary mail."""

    def __init__(self, ordinary: Floats) -> None:
        self._centre = ordinary.mean(axis=0)
        features = self.features(ordinary)
        identity = np.eye(features.shape[1], dtype=np.float32)
        self.penalty: Floats = (identity + INERTIA * features.T @ features) / FREEDOM

    def directions(self, vectors: Floats) -> Floats:
        """Unit vectors whose products are near 0 for unrelated mails, and 1 for the same."""
        centred = vectors - self._centre
        unit: Floats = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        return unit

    def features(self, vectors: Floats) -> Floats:
        return np.pad(self.directions(vectors), ((0, 0), (0, 1)), constant_values=1)


class Regression:
    """The shifts that a set of lessons gives."""

    def __init__(self, space: Space, examples: Sequence[Example]) -> None:
        self._space = space
        features = space.features(np.stack([each.trace.vector for each in examples]))
        logits = _logits(np.stack([each.trace.scores for each in examples]))
        labels = np.array([each.labels for each in examples], np.float32)
        # The sigmoid's slope is at most 1/4, so one matrix serves all requests and all steps.
        step = np.linalg.inv(space.penalty + features.T @ features / 4)
        self._weights = np.zeros((features.shape[1], labels.shape[1]), np.float32)
        for _ in range(_STEPS):
            errors = labels - sigmoid(logits + features @ self._weights)
            self._weights += step @ (features.T @ errors - space.penalty @ self._weights)

    def scores(self, vectors: Floats, scores: Floats, gains: Floats) -> Floats:
        """The model's scores for some mails, as the lessons shift them, each by its own gain."""
        shifts = np.einsum("mf,fr->mr", self._space.features(vectors), self._weights)
        return sigmoid(_logits(scores) + gains[:, None] * shifts)


def _logits(scores: Floats) -> Floats:
    kept = np.clip(scores, 1 - SUREST, SUREST)
    logits: Floats = np.log(kept / (1 - kept))
    return logits
