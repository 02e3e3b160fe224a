"""Keeps the local classifier in step with a desk's lessons. Importing it loads NumPy."""

import threading
from collections.abc import Iterator
from functools import partial

from sayso.desk.classification import Classification, Question
from sayso.desk.lessons import Learnt, Lesson, LessonSource, Use
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.classifier.check_set import CheckSet
from sayso.processes.agent.learning.knowledge import Knowledge, learn
from sayso.processes.agent.learning.memory import Example, Trace


class Student:
    """The local classifier of one desk, with what that desk has taught it."""

    def __init__(self, classifier: LocalClassifier, desk: str, source: LessonSource) -> None:
        self._classifier = classifier
        self._desk = desk
        self._source = source
        self._lock = threading.Lock()
        self._version = ""
        self._knowledge: Knowledge | None = None

    def classify(self, question: Question) -> Classification:
        knowledge = self._knowledge
        judge = partial(knowledge.judge, question) if knowledge else None
        return self._classifier.classify(question, judge)

    def catch_up(self, version: str) -> None:
        """Learn the lessons afresh, unless this version is the one that was learnt."""
        with self._lock:
            if version == self._version:
                return
            try:
                self._knowledge = self._learn()
            except BaseException:  # What it knew may have been undone or erased.
                self._knowledge, self._version = None, ""
                raise
            self._version = version

    def _learn(self) -> Knowledge | None:
        examples: dict[str, Example] = {}
        uses: dict[str, Use] = {}
        for lesson, reading in self._readings():
            if reading:
                examples[lesson.id] = Example(
                    Trace.decode(reading), lesson.requests, lesson.import_id
                )
            else:
                uses[lesson.id] = Use.UNREADABLE
        if not (examples or uses):
            return None
        knowledge = learn(list(examples.values()), CheckSet.load(), self._classifier.thresholds)
        uses |= zip(examples, knowledge.uses, strict=True)
        learnt = Learnt(model=self._classifier.fingerprint, uses=uses, check=knowledge.check)
        self._source.keep(self._desk, learnt)
        return knowledge

    def _readings(self) -> Iterator[tuple[Lesson, str]]:
        """Yield each lesson with its reading. New readings are stored, so none is made twice."""
        model, after = self._classifier.fingerprint, 0
        while page := self._source.lessons(self._desk, model, after):
            new = {each.id: self._read(each.question) for each in page if each.question}
            if new:
                self._source.keep(self._desk, Learnt(model=model, readings=new))
            yield from ((each, each.reading or new.get(each.id, "")) for each in page)
            after = page[-1].seq

    def _read(self, question: Question) -> str:
        reading = self._classifier.read(question)
        return Trace.of(question, reading.vector, reading.scores).encode() if reading else ""
