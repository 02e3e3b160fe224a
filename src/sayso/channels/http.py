"""HTTP for every provider: no hidden repeat, bounded answers, and errors that quote nothing.

`api.py` builds on it for OAuth grants, `service.py` for fixed tokens, `records/web.py` for lookups.
"""

import re
import socket
import ssl
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TypeVar
from urllib.parse import urlsplit

import httpx2
from pydantic import TypeAdapter, ValidationError

from sayso.gate.outcome import CLAIM_LOST, NotSent, Unknown

MAX_PAUSE_SECONDS = 900
MAX_CONFIRMATION_BYTES = 8_000_000

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_REFUSALS = frozenset((400, 401, 403, 404, 413, 429))
_BEFORE_THE_REQUEST = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)

Shape = TypeVar("Shape")


class _ClaimLost(Exception):
    pass


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


def new_client(url: str, timeout: float) -> httpx2.Client:
    """It repeats nothing and follows no redirect."""
    by_proxy = not is_loopback(url)
    return httpx2.Client(timeout=timeout, verify=_tls(), follow_redirects=False, trust_env=by_proxy)


@cache
def _tls() -> ssl.SSLContext:
    """Loading the trusted certificates takes longer than most requests."""
    return httpx2.create_ssl_context()


def cause_of(error: httpx2.HTTPError) -> str:
    """The library's own words are left out, since they may quote a URL or a header."""
    if isinstance(error, httpx2.TimeoutException):
        return "timed out"
    if _stems_from(error, socket.gaierror):
        return "no such host"
    if _stems_from(error, ssl.SSLCertVerificationError):
        return "an untrusted certificate"
    return "no connection" if isinstance(error, _BEFORE_THE_REQUEST) else "no usable answer"


def cannot_talk(provider: str, error: httpx2.HTTPError, key: str = "api_url") -> str:
    """The cause and its fix. `key` is where the config names the address."""
    fix = f"Check the network and `{key}`."
    if isinstance(error, httpx2.ProxyError):
        fix = "Check the proxy that HTTPS_PROXY names."
    elif _stems_from(error, ssl.SSLCertVerificationError):
        fix = f"Check `{key}` and this machine's clock, or name the issuer in SSL_CERT_FILE."
    return f"Cannot talk to {provider} ({cause_of(error)}). {fix}"


def _stems_from(error: BaseException | None, kind: type[OSError]) -> bool:
    while error is not None and not isinstance(error, kind):
        error = error.__cause__ or error.__context__
    return error is not None


def retry_after(response: httpx2.Response) -> float:
    """The seconds for which the provider asks to be left alone, or 0."""
    stated, seconds = response.headers.get("Retry-After", "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", stated):
        seconds = float(stated)
    else:
        with suppress(ValueError, TypeError, OverflowError):
            seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 0), MAX_PAUSE_SECONDS)


def read_at_most(response: httpx2.Response, limit: int) -> bytes:
    """Of a streamed answer. One byte over the limit tells that there was more."""
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limit:
            break
    return bytes(body[: limit + 1])


def parsed(shape: type[Shape], body: bytes) -> Shape | None:
    try:
        return TypeAdapter(shape).validate_json(body)
    except ValidationError:
        return None


def post_once(
    url: str,
    body: bytes,
    headers: Mapping[str, str],
    *,
    provider: str,
    timeout: float,
    still_claimed: Callable[[], bool],
    refusal: Callable[[httpx2.Response], NotSent | None],
    refusal_statuses: Collection[int] = _REFUSALS,
    method: str = "POST",
    address_key: str = "api_url",
) -> httpx2.Response | NotSent | Unknown:
    """A 2xx answer is the caller's to read. `refusal` gives None for an error page that is not
    the provider's own: a proxy may have passed the request on before it failed."""

    def stop_unless_claimed(event: str, _: object) -> None:
        # After connecting, which may take a while. Before the head, on which a server may act.
        if event.endswith("send_request_headers.started") and not still_claimed():
            raise _ClaimLost

    hooks = {"trace": stop_unless_claimed}
    try:
        # A kept connection may have died unseen, which would make this send unknown for nothing.
        with (
            new_client(url, timeout) as client,
            client.stream(method, url, content=body, headers=headers, extensions=hooks) as streamed,
        ):
            response = _read(streamed)
    except _ClaimLost:
        return CLAIM_LOST
    except _BEFORE_THE_REQUEST as error:
        return NotSent(cannot_talk(provider, error, address_key), retryable=True)
    except httpx2.HTTPError as error:
        return Unknown(f"{provider} never confirmed the message ({cause_of(error)}).")
    if response.is_success:
        return response
    proof = refusal(response) if response.status_code in refusal_statuses else None
    return proof or Unknown(f"{provider} answered the message with HTTP {response.status_code}.")


def _read(streamed: httpx2.Response) -> httpx2.Response:
    content, headers = read_at_most(streamed, MAX_CONFIRMATION_BYTES), streamed.headers.copy()
    headers.pop("Content-Encoding", None)  # Or it would be unpacked a second time.
    return httpx2.Response(streamed.status_code, headers=headers, content=content)
