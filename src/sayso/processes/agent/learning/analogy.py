"""Judges a mail by its likeness to the lessons.

Lessons can freely rename a mail that stops anyway. To make the model sure of anything new takes a
lesson that has the mail within its reach.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sayso.config.playbooks import PLAYBOOKS
from sayso.desk.classification import REQUEST_TYPES, RequestType
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.embeddings import Floats
from sayso.processes.agent.classifier.verdict import Thresholds, Verdict, decide
from sayso.processes.agent.learning.memory import Example
from sayso.processes.agent.learning.regression import Regression, Space, product

ALIKE = 0.5  # Below this similarity, a lesson says nothing against a mail that would be answered.
MARGIN = 0.1  # How far a lesson's reach stays clear of a mail that asks otherwise.
BOLDNESS = 10  # How fast a shift grows as a mail lies deeper within the reach of lessons.
MAX_GAIN = 4

_BATCH = 256  # Mails compared at once, which bounds the memory.
_SEVERAL = 3
_NO_KIND = -1
_BITS = 1 << np.arange(len(REQUEST_TYPES))


class Analogy:
    """What some lessons say of other mails.

    A lesson reaches not quite as far as the nearest mail with other requests: one of the check set,
    another lesson, or a `careless` one, which drops a request and is not learnt from. So no mail of
    the check set can become sure and wrong.
    """

    def __init__(
        self,
        space: Space,
        examples: Sequence[Example],
        careless: Sequence[Example],
        check_set: CheckSet,
        thresholds: Thresholds,
    ) -> None:
        self.examples = examples
        self._space = space
        self._thresholds = thresholds
        self._directions = space.directions([each.trace.vector for each in examples])
        self._regression = Regression(space, examples, self._directions)
        self._kinds = np.array([_kind(each.requests) for each in examples])
        self._reach = self._reach_among(check_set, careless)

    def verdicts(self, vectors: Floats, scores: Floats) -> list[Verdict]:
        verdicts: list[Verdict] = []
        for rows in _batches(len(vectors)):
            directions = self._space.directions(vectors[rows])
            likeness = self.likeness(vectors[rows])
            # The regression is wary of noisy labels. Within reach of lessons it counts for more.
            depth = np.maximum(likeness - self._reach, 0).sum(axis=1)
            gains = 1 + np.minimum(depth * BOLDNESS, MAX_GAIN - 1)
            shifted = self._regression.scores(directions, scores[rows], gains)
            verdicts += map(self._verdict, scores[rows], shifted, likeness)
        return verdicts

    def likeness(self, vectors: Floats | Sequence[Floats]) -> Floats:
        """The similarity of each mail to each lesson."""
        return product(self._space.directions(vectors), self._directions.T)

    def _reach_among(self, check_set: CheckSet, careless: Sequence[Example]) -> Floats:
        """For each lesson, the similarity that a mail must exceed to be within its reach."""
        vectors = [*check_set.vectors, *(e.trace.vector for e in (*self.examples, *careless))]
        kinds = np.concatenate([check_set.labels @ _BITS, self._kinds, [_NO_KIND] * len(careless)])
        nearest = np.full(len(self.examples), ALIKE, np.float32)
        careless_nearby = np.zeros(len(self.examples), int)
        for rows in _batches(len(vectors)):
            likeness, differs = self.likeness(vectors[rows]), kinds[rows, None] != self._kinds
            nearest = np.maximum(nearest, likeness.max(axis=0, where=differs, initial=0))
            careless_nearby += (likeness[kinds[rows] == _NO_KIND] >= ALIKE).sum(axis=0)
        # Where the model has caught several careless lessons, there are more that it has missed.
        has_none = (careless_nearby >= _SEVERAL) | list(map(self._was_known, self.examples))
        return np.where(has_none, np.inf, nearest + MARGIN * (1 - nearest))

    def _was_known(self, example: Example) -> bool:
        """Say whether the model was sure of it anyway. Then it dispels no doubt about another."""
        verdict = decide(example.trace.scores.tolist(), self._thresholds)
        return verdict.is_sure and _kind(verdict.requests) == _kind(example.requests)

    def _verdict(self, scores: Floats, shifted: Floats, likeness: Floats) -> Verdict:
        before, after = (decide(each.tolist(), self._thresholds) for each in (scores, shifted))
        was, now = _kind(before.requests), _kind(after.requests)
        if is_answerable(before) and not (likeness >= ALIKE)[self._kinds != was].any():
            return before
        if before.is_sure and was == now:
            return after
        is_in_reach = bool((likeness > self._reach)[self._kinds == now].any())
        drops_one = drops_a_request(after.requests, scores, self._thresholds)
        return replace(after, is_sure=after.is_sure and is_in_reach and not drops_one)


def is_answerable(verdict: Verdict) -> bool:
    """Say whether a desk with every playbook on would answer on this verdict."""
    return verdict.is_sure and set(verdict.requests).issubset(PLAYBOOKS)


def drops_a_request(
    requests: Sequence[RequestType], scores: Floats, thresholds: Thresholds
) -> bool:
    """Say whether these are fewer requests than the model is sure of.

    That is what a careless label looks like, and no check set holds every kind of mixed mail.
    """
    pairs = zip(REQUEST_TYPES, scores.tolist(), strict=True)
    sure = [each for each, score in pairs if score >= thresholds.asked[each] and each != "thanks"]
    return len(requests) < len(sure)


def _batches(count: int) -> list[slice]:
    return [slice(start, start + _BATCH) for start in range(0, count, _BATCH)]


def _kind(requests: Iterable[RequestType]) -> int:
    """A set of requests as one number, which NumPy can compare."""
    return sum(1 << REQUEST_TYPES.index(each) for each in requests)
