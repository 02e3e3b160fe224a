"""Shows a backtest's stages as progress bars, and lets one end early without losing its work."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import sleep
from typing import TypeVar

from rich import progress as bars
from rich.console import Console
from rich.markup import escape

from sayso.errors import SaysoError
from sayso.text import visible

INTERRUPTED = "It was stopped with Ctrl-C."

_TICK_SECONDS = 0.1  # How soon Ctrl-C ends a pause.
_LONGEST_PAUSE_SECONDS = 30

Result = TypeVar("Result")


class StageAborted(SaysoError):
    """Ends a stage. The run goes on with what that stage has done."""


class Progress:
    def __init__(self) -> None:
        self.cut_short_by: list[str] = []
        self._console = Console(stderr=True)
        self._must_stop = False
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.fields[note]}"),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bars.add_task("", note="")

    @contextmanager
    def stage(self, title: str, total: int | None = None) -> Iterator[None]:
        """Shows a bar for the block, and notes it if the block is aborted.

        Ctrl-C ends it at the next step, and so never in the middle of renewing a sign-in.
        """
        self._bars.remove_task(self._task)
        self._task = self._bars.add_task(title, total=total, note="")
        try:
            with self.deferring_interrupt(), self._bars:
                yield
        except (StageAborted, KeyboardInterrupt) as error:
            self.note_cut_short(str(error) or INTERRUPTED)

    @contextmanager
    def deferring_interrupt(self) -> Iterator[None]:
        """Only notes a first Ctrl-C, for `advance` to act on. A second one interrupts at once."""
        self._must_stop = False
        handler = signal.signal(signal.SIGINT, self._on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)

    def advance(self, steps: int = 1) -> None:
        """Moves the bar on, and aborts the stage if Ctrl-C was pressed."""
        self._bars.advance(self._task, steps)
        if self._must_stop:
            raise StageAborted(INTERRUPTED)

    def pause(self, seconds: float, why: str = "") -> None:
        """Waits, with the reason beside the bar."""
        self._bars.update(self._task, note=escape(visible(why)))
        for _ in range(round(seconds / _TICK_SECONDS)):
            self.advance(0)
            sleep(_TICK_SECONDS)
        self._bars.update(self._task, note="")

    def retry(
        self, fault: type[SaysoError], seconds: float, attempt: Callable[[], Result]
    ) -> Result:
        """Repeats `attempt` after `fault`, with growing pauses, until those add up to `seconds`."""
        pause, waited = 0.2, 0.0
        while True:
            try:
                return attempt()
            except fault as error:
                if waited >= seconds:
                    raise StageAborted(str(error)) from None
                self.pause(pause, f"Waiting: {error}")
            pause, waited = min(2 * pause, _LONGEST_PAUSE_SECONDS), waited + pause

    def note_cut_short(self, why: str) -> None:
        """Records why the report will be partial."""
        if why not in self.cut_short_by:
            self.cut_short_by.append(why)
        if self._console.is_terminal:
            self._console.out(visible(f"{why} Going on with what is done."), highlight=False)

    def _on_interrupt(self, *_: object) -> None:
        if self._must_stop:  # The second time, it does not wait for a slow server.
            raise KeyboardInterrupt
        self._must_stop = True
