"""Runs look-ups side by side, under one time limit."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

SECONDS = 5.0

Item = TypeVar("Item")
Result = TypeVar("Result")


def at_once(look_up: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result | None]:
    """In the order of `items`, with None for each that is late."""
    deadline = time.monotonic() + SECONDS
    for future in [_started(look_up, item) for item in items]:
        try:
            yield future.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            yield None


def _started(look_up: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(look_up(item))
        except Exception as error:
            future.set_exception(error)

    # Not a pool's thread, for which Python would wait at exit and after Ctrl-C.
    Thread(target=run, daemon=True).start()
    return future
