"""Background jobs: steps that a process repeats, each on a thread of its own.

A job keeps its step apart from the waiting, so tests call the very steps that production runs.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from sayso.loops import Loops

Step = Callable[[], object]


@dataclass(frozen=True)
class BackgroundJob:
    name: str  # Shown as `job` in the log.
    step: Step  # One piece of work. Those that can repeat at once return whether there was any.
    runner: Callable[[Step], object] = operator.call  # Calls the step, and waits for more work.
    pause: float = 0  # Seconds between two runs.
    is_ours: Callable[[], bool] | None = None  # For a job that one process at a time should do.
    awaited: bool = True  # Whether a shutdown waits for the step in progress.

    def start(self, loops: Loops) -> None:
        """Repeat the job on a new thread until the process stops."""
        run: Step = partial(self.runner, self.step)
        if self.is_ours:
            run = partial(loops.only_while, self.is_ours, run)
        loops.start(self.name, run, pause=self.pause, awaited=self.awaited)
