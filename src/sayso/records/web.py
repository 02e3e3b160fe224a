"""JSON over HTTP, for the record sources that are asked per id.

No message quotes an address, a header or a response, since each may hold a secret.
"""

import re
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypeVar

import httpx2
from pydantic import AfterValidator, BaseModel, SecretStr, ValidationError

from sayso.config.section import WebAddress
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.net.http import NO_KEEP_ALIVE, NOT_JSON, Client, JsonResponse, is_loopback, retry_after
from sayso.net.setting_types import requestable
from sayso.records.clock import Clock
from sayso.records.errors import Transient
from sayso.records.remote.retries import RateLimiter, with_retries

MAX_RESPONSE_BYTES = 8_000_000

_UNSTATED_PAUSE_SECONDS = 1
# A cache on the way would defeat the recheck.
_HEADERS = {"Accept": "application/json", "Cache-Control": "no-cache"} | NO_KEEP_ALIVE

Shape = TypeVar("Shape", bound=BaseModel)


def encrypted(url: str) -> str:
    """Return the URL, or raise ValueError unless it is https or stays on this machine."""
    parts = httpx2.URL(requestable(url))
    if parts.userinfo:
        raise ValueError("leave the user and password out of the address")
    if parts.scheme != "https" and not is_loopback(url):
        raise ValueError("use https. Plain http is only for this machine itself")
    return url


def _fits_a_header(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{1,2000}", token.get_secret_value()):
        raise ValueError("this is empty or has spaces in it. Copy it again")
    return token


ApiAddress = Annotated[WebAddress, AfterValidator(encrypted)]
Credential = Annotated[SecretStr, AfterValidator(_fits_a_header)]


class Web:
    """Asks one system, with retries, rate limits and a size limit. Any thread may use it."""

    def __init__(
        self,
        system: str,
        timeout: float,
        clock: Clock,
        *,
        address_key: str,
        credential_fix: str,
        limit: tuple[int, float] = (1, 0),
    ) -> None:
        self.rate_limiter = RateLimiter(system, clock, limit)
        self._system = system
        self._client = Client(system, timeout, _HEADERS, address_key=address_key, error=Transient)
        self._address_fix = f"Check `{address_key}`."
        self._credential_fix = credential_fix

    def ask(
        self, request: Callable[[], httpx2.Request], also: Collection[int] = ()
    ) -> JsonResponse:
        """Build a request and `ask_once`, again after a transient failure."""
        return with_retries(lambda: self.ask_once(request(), also))

    def ask_once(self, request: httpx2.Request, also: Collection[int] = ()) -> JsonResponse:
        """Return a success in JSON, or a response with a status in `also`. Any other raises."""
        self.rate_limiter.wait_for_turn()
        answer = self._send(request)
        if answer.status in also:
            return answer
        if not answer.response.is_success:
            raise self.refusal(answer)
        if answer.body is NOT_JSON or answer.body is None:
            problem = f"{self._system} answered with something other than JSON."
            raise Transient(f"{problem} {self._address_fix}")
        return answer

    def read(self, shape: type[Shape], body: Any) -> Shape:
        """Validate a JSON body as `shape`, or raise SourceMisconfigured."""
        try:
            return shape.model_validate(body)
        except ValidationError as error:
            place = next((p for p in reversed(error.errors()[0]["loc"]) if isinstance(p, str)), "")
            problem = f"{self._system} answered without a usable '{place or 'result'}'."
            raise SourceMisconfigured(f"{problem} {self._address_fix}") from None

    def refusal(self, answer: JsonResponse) -> SourceUnavailable:
        """Return the error for a failed response, and start any pause that it asks for."""
        status, pause = answer.status, retry_after(answer.response)
        problem = f"{self._system} answered with HTTP {status}."
        if status == 429 or (status >= 500 and pause):
            self.rate_limiter.pause(pause or _UNSTATED_PAUSE_SECONDS)
        if status == 429:
            return self.rate_limiter.throttled()
        if status >= 500 or status == 408:
            return Transient(f"{problem} Sayso keeps asking until it is back.")
        if status in (401, 403):
            return SourceMisconfigured(f"{problem} {self._credential_fix}")
        if status < 400:
            return SourceMisconfigured(f"{problem} No redirect is followed. {self._address_fix}")
        return SourceMisconfigured(f"{problem} {self._address_fix}")

    def _send(self, request: httpx2.Request) -> JsonResponse:
        response = self._client.send(request, MAX_RESPONSE_BYTES)
        if len(response.content) > MAX_RESPONSE_BYTES:
            problem = f"{self._system} answered with over {MAX_RESPONSE_BYTES // 10**6} MB."
            raise SourceMisconfigured(f"{problem} {self._address_fix}")
        return JsonResponse.of(response)
