"""Decides which lessons to use, and judges a mail with them.

A lesson always settles its own mail. It counts for other mails too if the classifier then does no
worse on the check set. An import that does plain harm is set aside whole.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice

import numpy as np

from sayso.desk.classification import REQUEST_TYPES, Question
from sayso.desk.lessons import Check, Figures, Use
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.classifier.embeddings import Floats
from sayso.processes.agent.classifier.verdict import Thresholds, Verdict, decide
from sayso.processes.agent.learning.analogy import Analogy, drops_a_request, is_answerable
from sayso.processes.agent.learning.memory import Example, Memory
from sayso.processes.agent.learning.regression import Space

TOLERANCE = 0.01  # The share of the check set that lessons may cost, if none is answered wrongly.

_BULK = 10  # An import of this many lessons is also judged as a whole.
_BULK_DROPPING = 0.25  # The share of it that may drop a request.
_BULK_TOLERANCE = 0.04  # Honest labels by other conventions cost about half of that.
_ROUNDS = 10


@dataclass(frozen=True)
class Knowledge:
    """What a desk has learnt."""

    uses: list[Use]  # One for each example.
    check: Check
    memory: Memory
    analogy: Analogy | None
    thresholds: Thresholds

    def judge(self, question: Question, vector: Floats, scores: Floats) -> Verdict:
        """Name a mail's requests, from the model's reading of it and from the lessons."""
        if requests := self.memory.recall(question, scores):
            return Verdict(requests, is_sure=True, guesses=())
        if self.analogy:
            return self.analogy.verdicts(vector[None], scores[None])[0]
        return decide(scores.tolist(), self.thresholds)


def learn(examples: Sequence[Example], check_set: CheckSet, thresholds: Thresholds) -> Knowledge:
    """Learn from examples, which come oldest first."""
    exam = _Exam(check_set, thresholds)
    harmful = set(exam.harmful_imports(examples))
    kept = [each for each in examples if each.import_id not in harmful]
    memory = Memory(kept)
    uses = {each: Use.REPLACED if memory.contradicts(each) else Use.SAME_MAIL_ONLY for each in kept}
    analogy, marks = exam.passing([each for each in kept if uses[each] is not Use.REPLACED])
    uses |= dict.fromkeys(analogy.examples if analogy else (), Use.IN_USE)
    return Knowledge(
        uses=[uses.get(each, Use.SET_ASIDE) for each in examples],
        check=Check(mails=exam.size, before=exam.shipped.figures, after=marks.figures),
        memory=memory,
        analogy=analogy,
        thresholds=thresholds,
    )


@dataclass(frozen=True)
class _Marks:
    """The mails of the check set, by their rows, on which a classifier does well or badly."""

    named_rightly: set[int]
    answered_rightly: set[int]
    answered_wrongly: set[int]

    @property
    def figures(self) -> Figures:
        return Figures(**{name: len(rows) for name, rows in vars(self).items()})

    def net_loss(self, before: "_Marks") -> int:
        return max(
            len(before.named_rightly) - len(self.named_rightly),
            len(before.answered_rightly) - len(self.answered_rightly),
        )

    def lost(self, before: "_Marks") -> list[int]:
        misnamed = before.named_rightly - self.named_rightly
        return sorted(misnamed | (before.answered_rightly - self.answered_rightly))


class _Exam:
    """Tries lessons on the check set."""

    def __init__(self, mails: CheckSet, thresholds: Thresholds) -> None:
        self._mails = mails
        self._thresholds = thresholds
        # Half of the mails show what is ordinary. The others can tell if that was not enough.
        self._space = Space(mails.vectors[::2])
        self._requests = [set(compress(REQUEST_TYPES, labels)) for labels in mails.labels]
        self.size = len(mails.labels)
        self.shipped = self._marks([decide(each, thresholds) for each in mails.scores.tolist()])

    def harmful_imports(self, examples: Sequence[Example]) -> Iterator[str]:
        """Yield the ids of the imports that are too far wrong for any part to be trusted."""
        for import_id, count in Counter(each.import_id for each in examples).items():
            if import_id is None or count < _BULK:
                continue
            sound, careless = self._split([e for e in examples if e.import_id == import_id])
            if len(careless) > _BULK_DROPPING * count or (
                self._try(sound, careless)[1].net_loss(self.shipped) > _BULK_TOLERANCE * self.size
            ):
                yield import_id

    def passing(self, examples: Sequence[Example]) -> tuple[Analogy | None, _Marks]:
        """Leave out the lessons behind the losses, more in each round, until the rest pass."""
        sound, careless = self._split(examples)
        for round_number in range(1, _ROUNDS + 1):
            if not sound:
                break
            analogy, marks = self._try(sound, careless)
            if marks.net_loss(self.shipped) <= TOLERANCE * self.size:
                return analogy, marks
            votes = Counter(self._suspects(analogy, marks.lost(self.shipped), round_number))
            blamed = {each for each, _ in votes.most_common(2**round_number)}
            sound = [each for each in sound if each not in blamed]
        return None, self.shipped

    def _split(self, examples: Sequence[Example]) -> tuple[list[Example], list[Example]]:
        """Return those that keep every sure request, and those that drop one."""
        sound: list[Example] = []
        careless: list[Example] = []
        for each in examples:
            drops_one = drops_a_request(each.requests, each.trace.scores, self._thresholds)
            (careless if drops_one else sound).append(each)
        return sound, careless

    def _try(self, sound: list[Example], careless: list[Example]) -> tuple[Analogy, _Marks]:
        analogy = Analogy(self._space, sound, careless, self._mails, self._thresholds)
        return analogy, self._marks(analogy.verdicts(self._mails.vectors, self._mails.scores))

    def _suspects(self, analogy: Analogy, rows: list[int], count: int) -> Iterator[Example]:
        """For each of these mails, yield the lessons most like it that give other requests."""
        for row, likeness in zip(rows, analogy.likeness(self._mails.vectors[rows]), strict=True):
            alike = (analogy.examples[index] for index in np.argsort(-likeness))
            yield from islice((e for e in alike if set(e.requests) != self._requests[row]), count)

    def _marks(self, verdicts: Sequence[Verdict]) -> _Marks:
        marks = _Marks(set(), set(), set())
        for row, (verdict, requests) in enumerate(zip(verdicts, self._requests, strict=True)):
            if verdict.requests[0] in requests:
                marks.named_rightly.add(row)
            if is_answerable(verdict):
                is_right = set(verdict.requests) == requests
                (marks.answered_rightly if is_right else marks.answered_wrongly).add(row)
        return marks
