"""The one HTTP client, and the pauses that it keeps when a provider asks for one.

It never repeats a request or follows a redirect. Its errors quote no URL, header or body, since
each may hold a secret.
"""

import json
import re
import socket
import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from ipaddress import ip_address
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit

import httpx2
from pydantic import TypeAdapter, ValidationError

from sayso.errors import SaysoError

MAX_PAUSE_SECONDS = 900

# One or two refusals may be chance. More in quick succession can get an address banned.
_BACKOFF_SECONDS = (0, 0, 60, 300)
_FORGOTTEN_AFTER_SECONDS = 1800

MAX_RESPONSE_BYTES = 32_000_000
BEFORE_THE_REQUEST = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)
JSON = {"Content-Type": "application/json; charset=utf-8"}
NO_KEEP_ALIVE = {"Connection": "close"}  # For a client that nobody closes.
NOT_JSON = object()

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip", "User-Agent": "Sayso"}

Shape = TypeVar("Shape")


class ProviderDown(SaysoError):
    """A provider cannot be used just now: it is unreachable, throttles us, or refuses a sign-in."""


@dataclass(frozen=True)
class JsonResponse:
    response: httpx2.Response
    body: Any  # Parsed JSON, None if there was no body, or NOT_JSON.

    @classmethod
    def of(cls, response: httpx2.Response) -> Self:
        try:
            return cls(response, json.loads(response.content) if response.content.strip() else None)
        except (ValueError, RecursionError):
            return cls(response, NOT_JSON)

    @property
    def status(self) -> int:
        return self.response.status_code


class Pause:
    """A time in which no request is made, because the provider asked or refused a credential."""

    def __init__(self, now: Callable[[], float] = time.monotonic) -> None:
        self._now = now
        self._until = 0.0
        self._refusals: list[float] = []
        self.reason = ""

    def left(self) -> float:
        """Return the seconds until the pause ends."""
        return max(self._until - self._now(), 0)

    def check(self, error: Callable[[str], Exception] = SaysoError) -> None:
        """Raise `error` with the reason while the pause lasts."""
        if self.left():
            raise error(self.reason)

    def extend(self, seconds: float, reason: str = "") -> None:
        """Pause for at least that long from now."""
        if seconds > self.left():
            self.reason, self._until = reason, self._now() + seconds

    def back_off(self, reason: str) -> str:
        """Note a refused credential, and return the reason. The pause grows with each refusal."""
        now = self._now()
        earlier = [at for at in self._refusals if now - at < _FORGOTTEN_AFTER_SECONDS]
        self._refusals = [*earlier, now]
        self.extend(_BACKOFF_SECONDS[min(len(earlier), len(_BACKOFF_SECONDS) - 1)], reason)
        return reason


class Client:
    """Makes requests to one provider, from any thread. Raises `error` if no response comes."""

    def __init__(
        self,
        provider: str,
        timeout: float,
        headers: Mapping[str, str] | None = None,
        *,
        address_key: str = "api_url",
        error: Callable[[str], Exception] = SaysoError,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self.provider = provider
        self.timeout = timeout
        self.headers = {**(headers or {})}
        self.pause = Pause(now)
        self._address_key = address_key
        self._error = error
        self._pools: dict[bool, httpx2.Client] = {}  # By whether they bypass the proxy.

    def request(
        self, method: str, url: str, max_bytes: int = MAX_RESPONSE_BYTES, **options: Any
    ) -> httpx2.Response:
        """Build a request from httpx2's `options`, and `send` it."""
        try:
            return self.send(httpx2.Request(method, url, **options), max_bytes)
        except (httpx2.InvalidURL, ValueError):
            fix = f"Check the token and `{self._address_key}`."
            raise self._error(f"No request can be made to {self.provider}. {fix}") from None

    def send(self, request: httpx2.Request, max_bytes: int) -> httpx2.Response:
        """Return the response, whatever its status. A body over `max_bytes` has one byte more."""
        self.pause.check(self._error)
        for name, value in (_HEADERS | self.headers).items():
            request.headers.setdefault(name, value)
        key = is_loopback(url := str(request.url))
        pool = self._pools.get(key) or self._pools.setdefault(key, new_client(url, self.timeout))
        try:
            return read_response(pool.send(request, stream=True), max_bytes)
        except httpx2.HTTPError as error:
            raise self._error(cannot_talk(self.provider, error, self._address_key)) from None

    def parse(self, shape: type[Shape], response: httpx2.Response) -> Shape:
        """Read a JSON body as `shape`, or raise `error`."""
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            fault = "cannot be reached" if response.is_server_error else "gave an unreadable answer"
            problem = f"{self.provider} {fault} (HTTP {response.status_code})."
            raise self._error(f"{problem} Check the network and `{self._address_key}`.") from None

    def close(self) -> None:
        """Close the connections. The next request opens another."""
        while self._pools:
            self._pools.popitem()[1].close()


def asks_for_a_pause(provider: str) -> str:
    return f"{provider} asks for a pause, or a quota is used up."


def retry_after(response: httpx2.Response, longest: float = MAX_PAUSE_SECONDS) -> float:
    """Return the seconds that the `Retry-After` header asks to wait, or 0."""
    stated, seconds = response.headers.get("Retry-After", "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", stated):
        seconds = float(stated)
    else:
        with suppress(ValueError, TypeError, OverflowError):
            seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 0), longest)


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def without_none(**fields: Any) -> dict[str, Any]:
    """Return the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def is_public(url: str) -> bool:
    """Say whether a URL's host is known, and has only addresses on the public internet.

    The name could point elsewhere a moment later, but over HTTPS the certificate then fails.
    """
    try:
        found = socket.getaddrinfo(urlsplit(url).hostname, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return False
    return all(ip_address(address[0]).is_global for *_, address in found)


def new_client(url: str, timeout: float) -> httpx2.Client:
    return httpx2.Client(**client_options(url, timeout))


def client_options(url: str, timeout: float) -> dict[str, Any]:
    """Return httpx2's options: follow no redirect, and reach this machine without a proxy."""
    by_proxy = not is_loopback(url)
    return {"timeout": timeout, "verify": _tls(), "follow_redirects": False, "trust_env": by_proxy}


def read_at_most(response: httpx2.Response, limit: int) -> bytes:
    """Read a streamed body. One byte over the limit shows that there was more."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return bytes(body[: limit + 1])


def read_response(streamed: httpx2.Response, limit: int) -> httpx2.Response:
    """Read a streamed response up to the limit, and close it."""
    try:
        content, headers = read_at_most(streamed, limit), streamed.headers.copy()
    finally:
        streamed.close()
    headers.pop("Content-Encoding", None)  # Or it would be unpacked a second time.
    status, request = streamed.status_code, streamed.request
    return httpx2.Response(status, headers=headers, content=content, request=request)


def cause_of(error: httpx2.HTTPError) -> str:
    """Name a failure. The library's own words may quote a URL or a header, and are left out."""
    if isinstance(error, httpx2.TimeoutException):
        return "timed out"
    if _stems_from(error, socket.gaierror):
        return "no such host"
    if _stems_from(error, ssl.SSLCertVerificationError):
        return "an untrusted certificate"
    return "no connection" if isinstance(error, BEFORE_THE_REQUEST) else "no usable answer"


def cannot_talk(provider: str, error: httpx2.HTTPError, key: str = "api_url") -> str:
    """Describe a failure and its fix. `key` is where the config names the address."""
    fix = f"Check the network and `{key}`."
    if isinstance(error, httpx2.ProxyError):
        fix = "Check the proxy that HTTPS_PROXY names."
    elif _stems_from(error, ssl.SSLCertVerificationError):
        fix = f"Check `{key}` and this machine's clock, or name the issuer in SSL_CERT_FILE."
    return f"Cannot talk to {provider} ({cause_of(error)}). {fix}"


@cache
def _tls() -> ssl.SSLContext:
    """Load the trusted certificates once, since that takes longer than most requests."""
    return httpx2.create_ssl_context()


def _stems_from(error: BaseException | None, kind: type[OSError]) -> bool:
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None
