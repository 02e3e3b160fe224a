"""Lays out the overview's charts, which templates draw as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

_FILL = 0.72  # Of a step's width. The rest is the gap.
_MOST_LABELS = 4  # What a phone has room for.


@dataclass(frozen=True)
class Mark:
    series: str
    place: int  # Of its step.
    x: float  # Of its middle.
    y: float  # Of its top.
    height: float


@dataclass(frozen=True)
class Plot:
    """Where a chart's marks go. They are in percent, so it fits any width with unscaled text."""

    marks: list[Mark]
    width: float  # Of a column.
    grid: list[tuple[float, int]]  # Each line's y and value.
    labelled: list[tuple[float, int]]  # The x and the place of the steps that are named.


def stacked(steps: Sequence[Mapping[str, float]], top: int | None = None) -> Plot:
    """Stack each step's values. A step without any is a gap, which is not zero."""
    top = top or _round_top(max(round(sum(step.values()), 6) for step in steps))
    room = 100 / len(steps)
    xs = [round(room * (place + 0.5), 2) for place in range(len(steps))]
    marks = [mark for place, step in enumerate(steps) for mark in _stack(step, place, xs, top)]
    stride = -(-len(steps) // _MOST_LABELS)
    named = range(len(steps) - 1, -1, -stride)
    return Plot(
        marks=marks,
        width=round(room * _FILL, 2),
        grid=[(0, top), (50, top // 2), (100, 0)],
        labelled=[(xs[place], place) for place in named],
    )


def _stack(step: Mapping[str, float], place: int, xs: list[float], top: int) -> Iterator[Mark]:
    y = 100.0
    for series, value in step.items():
        height = 100 * value / top
        y -= height
        yield Mark(series, place, xs[place], round(y, 2), round(height, 2))


def _round_top(highest: float) -> int:
    """Return a round number at least this high, with a whole half for the middle line."""
    tops: Iterator[int] = (n * 10**power for power in count() for n in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)
