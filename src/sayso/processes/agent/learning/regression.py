"""Carries lessons over to other mails, by a logistic regression on top of the model's scores.

Each request's logit gets a shift that is linear in the mail's vector. A shift costs more the more
it would move ordinary mail, so a lesson acts on what sets its mail apart: a shop's own word, say.
"""

from collections.abc import Sequence

import numpy as np

from sayso.processes.agent.classifier.embeddings import Floats
from sayso.processes.agent.classifier.reading import sigmoid
from sayso.processes.agent.learning.memory import Example

FREEDOM = 15.0  # The prior variance of the weights. More fits the lessons closer.
INERTIA = 0.5  # How firmly each ordinary mail keeps its scores.
SUREST = 0.99  # The model counts as no surer than this, or no lesson could move it.

_MANY = 200  # Past this many lessons, ordinary mail gains weight in step with them.
_STEPS = 100


class Space:
    """The vectors of mails, measured from the centre of ordinary mail."""

    def __init__(self, ordinary: Floats) -> None:
        self._centre = ordinary.mean(axis=0)
        self.ordinary = self.directions(ordinary)

    def directions(self, vectors: Floats | Sequence[Floats]) -> Floats:
        """Unit vectors whose products are near 0 for unrelated mails, and 1 for the same."""
        centred: Floats = np.subtract(vectors, self._centre)
        centred /= np.linalg.norm(centred, axis=1, keepdims=True)
        return centred


class Regression:
    """The shifts that some lessons give. `directions` are those of their mails."""

    def __init__(self, space: Space, examples: Sequence[Example], directions: Floats) -> None:
        logits = _logits(np.stack([each.trace.scores for each in examples]))
        labels = np.array([each.labels for each in examples], np.float32)
        inertia = INERTIA * max(1, len(examples) / _MANY)

        def gradient(weights: Floats) -> Floats:
            errors = sigmoid(logits + directions @ weights) - labels
            drag = inertia * (space.ordinary.T @ (space.ordinary @ weights))
            return np.asarray(directions.T @ errors + (weights + drag) / FREEDOM, np.float32)

        # Nesterov's method, since solving for the weights would take 30 MB more.
        curvature = len(examples) / 4 + (1 + inertia * len(space.ordinary)) / FREEDOM
        weights = ahead = np.zeros((directions.shape[1], labels.shape[1]), np.float32)
        for step in range(_STEPS):
            last, weights = weights, ahead - gradient(ahead) / curvature
            ahead = weights + step / (step + 3) * (weights - last)
        self._weights = weights

    def scores(self, directions: Floats, scores: Floats, gains: Floats) -> Floats:
        """The model's scores for some mails, as the lessons shift them, each by its own gain."""
        logits, shifts = _logits(scores), gains[:, None] * product(directions, self._weights)
        # As a difference, so that clipping the logits changes no score that is not shifted.
        return np.clip(scores + sigmoid(logits + shifts) - sigmoid(logits), 0, 1)


def product(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`. For one row, BLAS would start threads that spin for longer than it takes."""
    result: Floats = np.einsum("ij,jk->ik", rows, matrix, optimize=len(rows) > 1)
    return result


def _logits(scores: Floats) -> Floats:
    kept = np.clip(scores, 1 - SUREST, SUREST)
    logits: Floats = np.log(kept / (1 - kept))
    return logits
