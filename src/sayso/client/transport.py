"""Sends a call to the server, and tells an answer from a refusal and from an outage."""

import os
import re
from typing import Any

import httpx2

from sayso.client.calls import Call, Refused, Unavailable
from sayso.errors import ConfigError
from sayso.net.http import is_loopback

DEFAULT_URL = "http://127.0.0.1:8470"
TIMEOUT_SECONDS = 30

_SET_TOKEN = "Set SAYSO_TOKEN to what `sayso token create --agent NAME` prints."
_NO_SUCH_ROUTE = "Not Found."
_URL = r"https?://([\w-]+(\.[\w-]+)*\.?|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[\w.~%/-]*)?"
_SIGNS_OF_SAYSO = frozenset(("message_hash", "sha256", "items", "conversation_id", "messages"))
_BEFORE_THE_REQUEST = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
)


def connection_settings(url: str | None, token: str | None) -> dict[str, Any]:
    """Return an HTTP client's arguments. The defaults are SAYSO_URL and SAYSO_TOKEN."""
    url = (url or os.environ.get("SAYSO_URL") or DEFAULT_URL).strip()
    token = (token or os.environ.get("SAYSO_TOKEN", "")).strip()
    if not re.fullmatch(_URL, url):
        raise ConfigError(f"Sayso's address is not usable. Set SAYSO_URL like {DEFAULT_URL}.")
    if not re.fullmatch(r"[!-~]{1,500}", token):
        raise ConfigError(f"There is no usable token. {_SET_TOKEN}")
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {token}"},
        "trust_env": not is_loopback(url),  # A proxy must not see what goes to this machine.
    }


class Transport:
    """Sends calls and returns their JSON. It raises `Refused` or `Unavailable`."""

    def __init__(self, url: str | None, token: str | None, timeout: float) -> None:
        self._http = httpx2.Client(**connection_settings(url, token))
        self._timeout = timeout

    def send(self, call: Call) -> dict[str, Any]:
        try:
            return _read_response(call, self._http.send(_request(self._http, call, self._timeout)))
        except httpx2.HTTPError as error:
            raise _outage(call, self._http.base_url, error) from None

    def close(self) -> None:
        self._http.close()


class AsyncTransport:
    """The same as `Transport`, over an asynchronous client that the caller owns."""

    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http

    async def send(self, call: Call) -> dict[str, Any]:
        try:
            return _read_response(
                call, await self._http.send(_request(self._http, call, TIMEOUT_SECONDS))
            )
        except httpx2.HTTPError as error:
            raise _outage(call, self._http.base_url, error) from None


def _request(
    http: httpx2.Client | httpx2.AsyncClient, call: Call, timeout: float
) -> httpx2.Request:
    return http.build_request(
        call.method,
        call.path,
        params=call.params,
        headers=call.headers,
        content=call.content,
        timeout=httpx2.Timeout(timeout, read=timeout + call.waits),
    )


def _read_response(call: Call, response: httpx2.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        body = None
    if isinstance(body, dict):
        if response.is_success and body.keys() & _SIGNS_OF_SAYSO:
            return body
        if response.is_client_error and body.keys() >= {"code", "message"}:
            raise Refused(response.status_code, body | _client_wording(response, body))
    what = "Sayso failed" if response.is_server_error else "The answer is not Sayso's"
    raise _uncertain(call, f"{what} (HTTP {response.status_code}).")


def _client_wording(response: httpx2.Response, refusal: dict[str, Any]) -> dict[str, str]:
    """Reword a refusal about headers or routes for a caller who set only a token and a URL."""
    if response.status_code == 401:
        problem = "The token is mistyped, revoked, expired, or of another Sayso."
        return {"message": problem, "required_action": _SET_TOKEN}
    if response.status_code == 404 and refusal["message"] == _NO_SUCH_ROUTE:
        fix = f"Set SAYSO_URL like {DEFAULT_URL}, without /mcp."
        return {"message": "Sayso's API is not at this address.", "required_action": fix}
    return {}


def _outage(call: Call, url: httpx2.URL, error: httpx2.HTTPError) -> Unavailable:
    """Return the error for a failed request, which says whether it may have arrived."""
    if isinstance(error, _BEFORE_THE_REQUEST):
        key = call.headers.get("Idempotency-Key")
        return Unavailable(f"Cannot reach Sayso at {url}.", False, key)
    timed_out = isinstance(error, httpx2.TimeoutException)
    return _uncertain(call, "Sayso timed out." if timed_out else "The connection to Sayso broke.")


def _uncertain(call: Call, cause: str) -> Unavailable:
    return Unavailable(cause, call.method != "GET", call.headers.get("Idempotency-Key"))
