"""One part's health, and what it is judged from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection

from sayso.core import Core
from sayso.gate.actor import Actor
from sayso.review.troubles import Trouble
from sayso.store import health

State = Literal["failing", "doubtful", "working", "untried"]

DOCTOR = "`sayso doctor` tries it again, and sends nothing."


@dataclass(frozen=True)
class Problem:
    words: str
    fix: str = ""  # Where the words do not say it. What stands in backticks is code.
    is_certain: bool = True  # False if the part may be well, or may mend by itself.


@dataclass(frozen=True)
class Part:
    name: str
    about: str  # Never a URL or a path from the config, which may hold a secret.
    times: dict[str, datetime | None] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    @property
    def state(self) -> State:
        if self.problems:
            return "failing" if any(each.is_certain for each in self.problems) else "doubtful"
        return "working" if any(self.times.values()) else "untried"


@dataclass(frozen=True)
class Notes:
    core: Core
    connection: Connection
    reviewer: Actor
    reports: Mapping[tuple[health.Kind, str], health.Health]
    troubles: Mapping[str, Trouble]

    def ok_at(self, kind: health.Kind, name: str) -> datetime | None:
        report = self.reports.get((kind, name))
        return report.ok_at if report else None

    def problems(self, name: str, fix: str = "") -> list[Problem]:
        return [Problem(self.troubles[name].problem, fix)] if name in self.troubles else []

    def is_down(self, process: str) -> bool:
        return process in self.troubles and self.troubles[process].stops_work
