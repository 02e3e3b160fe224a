"""A period that ends today, cut into the business's days, weeks or months."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, case

from sayso.config.hours import WorkingHours

Unit = Literal["day", "week", "month"]
PeriodName = Literal["7d", "30d", "13w", "12m"]

LENGTHS: dict[PeriodName, tuple[int, Unit]] = {
    "7d": (7, "day"),
    "30d": (30, "day"),
    "13w": (13, "week"),
    "12m": (12, "month"),
}


@dataclass(frozen=True)
class Period:
    hours: WorkingHours
    unit: Unit
    steps: list[date]  # The first day of each, oldest first. The last has not ended.

    @property
    def start(self) -> datetime:
        return self.hours.start_of(self.steps[0])

    def step_of(self, moment: ColumnElement[datetime]) -> ColumnElement[int]:
        """Its place in `steps`. The midnights are worked out here, as SQLite knows no zones."""
        ends = enumerate(map(self.hours.start_of, self.steps[1:]))
        return case(*((moment < end, place) for place, end in ends), else_=len(self.steps) - 1)


def period_until(now: datetime, name: PeriodName, hours: WorkingHours) -> Period:
    count, unit = LENGTHS[name]
    steps = [_first_day(hours.day_of(now), unit)]
    while len(steps) < count:
        steps.insert(0, _first_day(steps[0] - timedelta(days=1), unit))
    return Period(hours, unit, steps)


def _first_day(day: date, unit: Unit) -> date:
    if unit == "month":
        return day.replace(day=1)
    return day - timedelta(days=day.weekday()) if unit == "week" else day
