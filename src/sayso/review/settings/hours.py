"""Working hours and the digest's time, in words and as the fields of a form."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import count, groupby, takewhile
from typing import Self
from zoneinfo import available_timezones

from pydantic import JsonValue, ValidationError

from sayso.config.reviewers import DAYS, MAX_CLOSED_DAYS, DigestSettings, WorkingHours
from sayso.gate.refusal import Refusal, malformed

Times = tuple[str, str]  # From and until, as typed.

_USUAL: Times = ("09:00", "17:00")
_BLANK: Times = ("", "")
_AREAS = [
    "Africa",
    "America",
    "Antarctica",
    "Asia",
    "Atlantic",
    "Australia",
    "Europe",
    "Indian",
    "Pacific",
]
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Day:
    name: str  # "monday"
    is_open: bool
    times: tuple[Times, ...]


@dataclass(frozen=True)
class Closure:
    """Closed days in a row. The form lists each with a tick, which is taken off to drop it."""

    first: date
    last: date
    is_kept: bool = True

    @property
    def days(self) -> list[date]:
        return [self.first + n * _DAY for n in range((self.last - self.first).days + 1)]

    @property
    def words(self) -> str:
        ends = dict.fromkeys((self.first, self.last))
        return " – ".join(f"{each.day} {each:%b %Y}" for each in ends)


@dataclass(frozen=True)
class HoursForm:
    """What the form shows. It holds whatever was typed, so that a refusal loses nothing."""

    time_zone: str
    has_hours: bool
    has_breaks: bool  # Only then do a day's further times count.
    days: tuple[Day, ...]
    closures: tuple[Closure, ...]
    new_closure: Times = _BLANK

    @classmethod
    def of(cls, hours: WorkingHours, today: date) -> Self:
        usual = [[_USUAL] if number < 5 else [] for number in range(len(DAYS))]
        week = _week_of(hours) if hours.days else usual
        days = (
            Day(name, bool(times), _with_room_for_a_break(times or [_USUAL]))
            for name, times in zip(DAYS, week, strict=True)
        )
        return cls(
            hours.time_zone,
            has_hours=bool(hours.days),
            has_breaks=any(len(times) > 1 for times in week),
            days=tuple(days),
            closures=tuple(_closures(each for each in hours.closed_on if each >= today)),
        )

    @classmethod
    def typed(cls, inputs: Mapping[str, str]) -> Self:
        def numbered(name: str) -> Iterator[str]:
            return takewhile(lambda key: f"{key}.from" in inputs, (f"{name}.{n}" for n in count()))

        def times(key: str) -> Times:
            return inputs.get(f"{key}.from", "").strip(), inputs.get(f"{key}.until", "").strip()

        return cls(
            inputs.get("time_zone", ""),
            has_hours=inputs.get("when") == "set",
            has_breaks="breaks" in inputs,
            days=tuple(
                Day(name, name in inputs, _with_room_for_a_break(map(times, numbered(name))))
                for name in DAYS
            ),
            closures=tuple(_closure(times(key), key in inputs) for key in numbered("closed")),
            new_closure=times("closed.new"),
        )

    def value(self, before: WorkingHours, today: date) -> JsonValue:
        """Return it as `working_hours`, or refuse it. Past closed days stay as they are."""
        closed = {each for each in before.closed_on if each < today}
        added = [_closure(self.new_closure)] if self.new_closure != _BLANK else []
        for closure in (*self.closures, *added):
            closed.update(closure.days if closure.is_kept else ())
            if len(closed) > MAX_CLOSED_DAYS:
                raise _too_many_closed_days()
        return {
            "time_zone": self.time_zone,
            "days": {**self._week()} if self.has_hours else {},
            "closed_on": [each.isoformat() for each in sorted(closed)],
        }

    def _week(self) -> dict[str, str]:
        spans = [self._spans(day) if day.is_open else "" for day in self.days]
        if not any(spans):
            raise malformed("days", "missing", "No day is ticked.", "Tick one, or choose Any time.")
        return dict(_in_runs(spans, "-"))

    def _spans(self, day: Day) -> str:
        name, (first, *further) = day.name.title(), day.times
        used = [first, *(each for each in further if self.has_breaks and each != _BLANK)]
        if not all(start and end for start, end in used):
            raise malformed(day.name, "missing", f"{name} lacks a time.", "Fill in both.")
        spans = ", ".join(f"{start}-{'24:00' if end == '00:00' else end}" for start, end in used)
        try:
            WorkingHours(days={day.name: spans})
        except ValidationError:
            problem = f"{name} needs a time to start, and a later one to end."
            raise malformed(
                day.name, "invalid_value", problem, "Such as 09:00 and 17:00."
            ) from None
        return spans


def hours_in_words(hours: WorkingHours) -> str:
    """Such as "Mon–Fri 09:00–17:00 · Europe/Berlin"."""
    spans = [", ".join(map("–".join, times)) for times in _week_of(hours)]
    week = "; ".join(f"{days.title()} {times}" for days, times in _in_runs(spans, "–"))
    return f"{week if hours.days else 'Any time'} · {hours.time_zone.replace('_', ' ')}"


def digest_in_words(digest: DigestSettings) -> str:
    return f"Every day at {clock_time(digest.time_of_day)}" if digest.daily else "Off"


def closures_in_words(hours: WorkingHours) -> list[str]:
    return [f"Closed {each.words}" for each in _closures(hours.closed_on)]


def clock_time(since_midnight: timedelta) -> str:
    hours, minutes = divmod(since_midnight.seconds // 60, 60)
    return f"{hours:02}:{minutes:02}"


def zones(chosen: str) -> list[str]:
    """List the time zones to choose from. Old and technical names show only if one is chosen."""
    return list(dict.fromkeys(filter(None, ("UTC", *_zones_of_places(), chosen))))


@cache
def _zones_of_places() -> list[str]:
    return sorted(each for each in available_timezones() if each.partition("/")[0] in _AREAS)


def _week_of(hours: WorkingHours) -> list[list[Times]]:
    return [[(clock_time(start), clock_time(end)) for start, end in day] for day in hours.week]


def _with_room_for_a_break(times: Iterable[Times]) -> tuple[Times, ...]:
    given = tuple(times)
    return given + (_BLANK,) * (2 - len(given))


def _in_runs(spans: list[str], dash: str) -> Iterator[tuple[str, str]]:
    """Join the days in a row that have the same hours, as in ("mon-fri", "09:00-17:00")."""
    for times, run in groupby(zip(DAYS, spans, strict=True), key=lambda each: each[1]):
        names = [name[:3] for name, _ in run]
        if times:
            yield dash.join(dict.fromkeys((names[0], names[-1]))), times


def _closures(days: Iterable[date]) -> Iterator[Closure]:
    numbered = enumerate(sorted(set(days)))
    for _, run in groupby(numbered, key=lambda each: each[1].toordinal() - each[0]):
        in_a_row = [day for _, day in run]
        yield Closure(in_a_row[0], in_a_row[-1])


def _closure(typed: Times, is_kept: bool = True) -> Closure:
    try:
        first, last = (date.fromisoformat(each or max(typed)) for each in typed)
    except ValueError:
        problem = "A closed day is no date."
        raise malformed("closed", "invalid_value", problem, "Write it as 2027-12-24.") from None
    if last < first:
        problem = "The closed days end before they start."
        raise malformed("closed", "invalid_value", problem, "Swap the two dates.")
    if (last - first).days >= MAX_CLOSED_DAYS:
        raise _too_many_closed_days()
    return Closure(first, last, is_kept)


def _too_many_closed_days() -> Refusal:
    problem = f"Sayso keeps {MAX_CLOSED_DAYS:,} closed days at most."
    return malformed("closed", "too_many", problem, "Check the years.")
