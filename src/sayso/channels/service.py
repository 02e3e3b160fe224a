"""A client for a web service that takes a fixed token: Slack and GitHub."""

import json
import math
from collections.abc import Callable, Collection, Mapping
from datetime import datetime, timedelta

import httpx2
from pydantic import SecretStr

from sayso.channels import http
from sayso.errors import SaysoError
from sayso.gate.outcome import NotSent, Unknown
from sayso.net.http import JSON, NO_KEEP_ALIVE, Client, Shape, bearer, retry_after
from sayso.text import one_line, visible

LOOKUP_SECONDS = 3  # An agent waits for it.
MAX_PAGES = 50  # Of one search for an unknown send.
CLOCK_SKEW = timedelta(minutes=15)

_MAX_NAME = 120

Params = Mapping[str, str | int]


def as_label(name: str) -> str:
    """Make a name that someone else chose safe to store and to show."""
    return visible(one_line(name)[:_MAX_NAME])


class Service(Client):
    """Reads from and sends to one API with a bearer token, and keeps the pauses it asks for."""

    def __init__(
        self,
        provider: str,
        base_url: str,
        token: SecretStr,
        *,
        timeout: float,
        now: Callable[[], datetime],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(provider, timeout, headers, now=lambda: now().timestamp())
        self.headers |= bearer(token.get_secret_value()) | NO_KEEP_ALIVE
        self._base_url = base_url
        if not token:
            fix = "Set `token`, or the variable that it names."
            self.pause.extend(math.inf, f"The token for {provider} is empty. {fix}")

    def get(self, shape: type[Shape], path: str, params: Params | None = None) -> Shape:
        """Read a path as `shape`. Raises SaysoError for anything but a success."""
        response = self.request("GET", f"{self._base_url}/{path}", params=params)
        self._note_pause(response)
        if not response.is_success:
            problem = f"{self.provider} answered a read with HTTP {response.status_code}."
            raise SaysoError(f"{problem} {_fix_for(response.status_code)}")
        return self.parse(shape, response)

    def post_once(
        self,
        path: str,
        fields: Mapping[str, object],
        still_claimed: Callable[[], bool],
        refusal: Callable[[httpx2.Response], NotSent | None],
        refusal_statuses: Collection[int],
    ) -> httpx2.Response | NotSent | Unknown:
        """Send `fields` as JSON in one request, as `http.post_once` does, unless paused."""

        def note_and_judge(response: httpx2.Response) -> NotSent | None:
            self._note_pause(response)
            return refusal(response)

        if self.pause.left():
            return NotSent(self.pause.reason, retryable=True)
        return http.post_once(
            f"{self._base_url}/{path}",
            json.dumps(fields).encode(),
            self.headers | JSON,
            provider=self.provider,
            timeout=self.timeout,
            still_claimed=still_claimed,
            refusal=note_and_judge,
            refusal_statuses=refusal_statuses,
        )

    def throttled(self) -> NotSent:
        return NotSent(f"{self.provider} asks for a pause.", retryable=True)

    def _note_pause(self, response: httpx2.Response) -> None:
        self.pause.extend(retry_after(response), self.throttled().reason)
        if response.status_code == 401:
            self.pause.back_off(f"{self.provider} refuses the token. Make a new `token`.")


def _fix_for(status: int) -> str:
    if status >= 500 or status in (408, 429):
        return "It is failing or asks for a pause. Try again later."
    return "Check `api_url`." if status < 400 else "Check the token and what it may read."
