"""Leaving a provider alone: for as long as it asks, or after it has refused a credential."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx2

from sayso.errors import SaysoError

MAX_PAUSE_SECONDS = 900

# One or two refusals may be chance. More in quick succession can get an address banned.
_BACKOFF_SECONDS = (0, 0, 60, 300)
_FORGOTTEN_AFTER_SECONDS = 1800


class Pause:
    """The time for which no request is made, and the reason."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._until = 0.0
        self._refusals: list[float] = []
        self.reason = ""

    def left(self) -> float:
        return max(self._until - self._now(), 0)

    def check(self, error: Callable[[str], Exception] = SaysoError) -> None:
        """Raises `error` with the reason while the pause lasts."""
        if self.left():
            raise error(self.reason)

    def extend(self, seconds: float, reason: str = "") -> None:
        if seconds > self.left():
            self.reason, self._until = reason, self._now() + seconds

    def back_off(self, reason: str) -> str:
        """Notes a refused credential, and returns the reason. The pause grows with each refusal."""
        now = self._now()
        earlier = [at for at in self._refusals if now - at < _FORGOTTEN_AFTER_SECONDS]
        self._refusals = [*earlier, now]
        self.extend(_BACKOFF_SECONDS[min(len(earlier), len(_BACKOFF_SECONDS) - 1)], reason)
        return reason


def asks_for_a_pause(provider: str) -> str:
    return f"{provider} asks for a pause, or a quota is used up."


def retry_after(response: httpx2.Response, longest: float = MAX_PAUSE_SECONDS) -> float:
    """The seconds for which the `Retry-After` header asks to be left alone, or 0."""
    stated, seconds = response.headers.get("Retry-After", "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", stated):
        seconds = float(stated)
    else:
        with suppress(ValueError, TypeError, OverflowError):
            seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 0), longest)
