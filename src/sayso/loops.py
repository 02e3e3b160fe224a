"""Threads that repeat one step until the process stops, whatever the step raises."""

import threading
import time
from collections.abc import Callable

import structlog

from sayso.log import describe

STANDBY_SECONDS = 1
_MAX_PAUSE_SECONDS = 10

log = structlog.get_logger()


class Loops:
    """The threads of one process. A step that fails is logged, and tried again after a pause."""

    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self._threads: list[threading.Thread] = []

    def start(
        self, name: str, step: Callable[[], object], *, pause: float = 0, awaited: bool = True
    ) -> None:
        """Repeat a step in a new thread. `join` waits for it only if it is `awaited`."""
        thread = threading.Thread(target=self._repeat, args=(step, pause), name=name, daemon=True)
        if awaited:
            self._threads.append(thread)
        thread.start()

    def only_while(self, is_ours: Callable[[], bool], step: Callable[[], object]) -> None:
        """Run the step if this process has the job. Otherwise wait a moment."""
        if is_ours():
            step()
        else:
            self.stop.wait(STANDBY_SECONDS)

    def join(self, timeout: float) -> None:
        """Wait for the awaited threads, for `timeout` seconds in all."""
        deadline = time.monotonic() + timeout
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self, step: Callable[[], object], pause: float) -> None:
        name = threading.current_thread().name
        failures, last_problem = 0, None
        while not self.stop.is_set():
            try:
                step()
            except Exception as error:
                failures += 1
                if (problem := describe(error)) != last_problem:  # Once, not at every try.
                    log.error(problem, job=name)
                last_problem = problem
                self.stop.wait(min(0.25 * 2 ** min(failures, 10), _MAX_PAUSE_SECONDS))
            else:
                if failures:
                    log.info("Working again.", job=name)
                failures, last_problem = 0, None
                self.stop.wait(pause)
