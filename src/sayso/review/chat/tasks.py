"""What one chat has yet to be told, and when."""

from collections.abc import Container
from datetime import datetime
from typing import Literal, get_args

# The most urgent first.
Topic = Literal[
    "sort",
    "alert",
    "request",
    "card",
    "notice",
    "warning",
    "welcome",
    "deputy",
    "summary",
    "reminder",
    "daily",
    "digest",
    "single",
]
Task = tuple[Topic, str]


class TaskQueue:
    def __init__(self) -> None:
        self._due: dict[Topic, dict[str, None]] = {topic: {} for topic in get_args(Topic)}
        self._later: dict[Task, datetime] = {}
        self._soonest: datetime | None = None
        self._aside: set[Task] = set()

    def add(self, task: Task) -> None:
        if task not in self._aside:
            self._due[task[0]][task[1]] = None

    def add_last(self, task: Task) -> None:
        self.done(task)
        self.add(task)

    def add_later(self, task: Task, moment: datetime) -> None:
        self._later[task] = min(moment, self._later.get(task, moment))
        self._soonest = min(moment, self._soonest or moment)

    def set_aside(self, task: Task, until: datetime) -> None:
        self._aside.add(task)
        self.add_later(task, until)

    def next(self, now: datetime, but: Container[Topic]) -> Task | None:
        """It stays on the agenda until it is `done`."""
        if self._soonest and self._soonest <= now:
            self._bring_forward(now)
        due = ((topic, keys) for topic, keys in self._due.items() if topic not in but)
        return next(((topic, key) for topic, keys in due for key in keys), None)

    def done(self, task: Task) -> None:
        self._due[task[0]].pop(task[1], None)

    def _bring_forward(self, now: datetime) -> None:
        for task in [task for task, moment in self._later.items() if moment <= now]:
            del self._later[task]
            self._aside.discard(task)
            self.add(task)
        self._soonest = min(self._later.values(), default=None)
