"""Retries, rate limits and the limit on pages, for the sources that are asked per id."""

import threading
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import stamina

from sayso.desk.record import SourceUnavailable
from sayso.net.http import MAX_PAUSE_SECONDS, Pause
from sayso.records.clock import Clock
from sayso.records.errors import Transient, Unanswered

ATTEMPTS = 3
MAX_PAGES = 10
LONGEST_WAIT_SECONDS = 3  # A longer pause is sat out as an outage, not inside a call.

_RETRY_SECONDS = 5  # So a request that timed out is not made again.

Result = TypeVar("Result")
Cursor = TypeVar("Cursor")

# By default it logs every retry with the error's repr.
stamina.instrumentation.set_on_retry_hooks(())


@stamina.retry(
    on=Transient, attempts=ATTEMPTS, timeout=_RETRY_SECONDS, wait_initial=0.2, wait_jitter=0.2
)
def with_retries(ask: Callable[[], Result]) -> Result:
    """Call `ask`, and again after a `Transient` failure."""
    return ask()


def all_pages(
    system: str, page: Callable[[Cursor | None], tuple[list[Result], Cursor | None]]
) -> list[Result]:
    """Collect the items of every page. `page` returns its items and the next cursor."""
    items: list[Result] = []
    cursor = None
    for _ in range(MAX_PAGES):
        more, cursor = page(cursor)
        items += more
        if cursor is None:
            return items
    raise Unanswered(f"{system} has over {MAX_PAGES} pages of answers. Look the record up there.")


class RateLimiter:
    """Keeps to a documented `limit` of (requests, seconds), and to the pauses asked for."""

    def __init__(self, system: str, clock: Clock, limit: tuple[int, float] = (1, 0)) -> None:
        self._system = system
        self._clock = clock
        self._count, self._window = limit
        self._turns: deque[float] = deque(maxlen=self._count)
        self._pause = Pause(clock.now)
        self._lock = threading.Lock()

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._pause.extend(min(seconds, MAX_PAUSE_SECONDS))

    def wait_for_turn(self) -> None:
        with self._lock:
            now, left = self._clock.now(), self._pause.left()
            if left > LONGEST_WAIT_SECONDS:
                raise self.throttled(SourceUnavailable)
            is_full = len(self._turns) == self._count
            turn = max(now + left, self._turns[0] + self._window if is_full else now)
            self._turns.append(turn)
        self._clock.sleep(turn - now)

    def throttled(self, kind: type[SourceUnavailable] = Transient) -> SourceUnavailable:
        return kind(f"{self._system} asks for a pause. Sayso asks again after it.")
