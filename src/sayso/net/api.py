"""The signed-in client for Google's and Microsoft's APIs: tokens, JSON errors and throttling."""

import json
import re
from collections.abc import Container, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import httpx2
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sayso.net.http import Client, ProviderDown, Shape, asks_for_a_pause, bearer, retry_after
from sayso.net.oauth.app import OAuthApp, TokenStore

_MAX_JSON_BYTES = 20_000_000
_MAX_ERROR_BYTES = 100_000
# Google says "slow down" with a 403 too.
_THROTTLING = ("rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded")
_CODE = re.compile(r"[A-Za-z][A-Za-z0-9_.]{0,59}")
_RETRY_AT = re.compile(r"Retry after (\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))", re.IGNORECASE)
_UNSTATED_PAUSE_SECONDS = 60  # Google counts most of its quotas by the minute.
_MAX_PAUSE_SECONDS = 24 * 3600  # Gmail's limit on sending can last that long.

Params = Mapping[str, str | int | list[str]]


class ApiResponse(BaseModel):
    """The base for a JSON response, whose keys are in camelCase."""

    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class RequestFailed(ProviderDown):
    """This one request failed. Another may succeed."""


class Refused(ProviderDown):
    """The provider answered with an error or a redirect. `code` is its own name for the error."""

    def __init__(self, message: str, status: int, code: str | None, location: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.location = location  # Where a redirect points. It is not followed.


class Api(Client):
    """Reads from one API with the tokens of one OAuth app."""

    def __init__(
        self,
        provider: str,
        base_url: str,
        app: OAuthApp,
        token_store: TokenStore,
        *,
        timeout: float,
        fixes: Mapping[str, str],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Set up the client. `fixes` says what to do about each of the provider's error codes."""
        super().__init__(provider, timeout, headers, error=RequestFailed)
        self._base_url = base_url
        self._app = app
        self._token_store = token_store
        self._fixes = fixes

    def token(self) -> str:
        """Return a valid access token. Raises ProviderDown during a pause."""
        self.pause.check(ProviderDown)
        return self._token_store.token(self._app)

    def get(
        self,
        shape: type[Shape],
        path: str,
        params: Params | None = None,
        max_bytes: int = _MAX_JSON_BYTES,
    ) -> Shape:
        return self.parse(shape, self._read(path, params, max_bytes))

    def download(self, path: str, params: Params | None, max_bytes: int) -> bytes:
        """Return at most `max_bytes` of a response's body."""
        return self._read(path, params, max_bytes).content[:max_bytes]

    def _read(self, path: str, params: Params | None, max_bytes: int) -> httpx2.Response:
        return self._call("GET", path, "a read", (200,), max_bytes, params=params)

    def _call(
        self,
        method: str,
        path: str,
        what: str,
        good: Container[int],
        max_bytes: int = _MAX_JSON_BYTES,
        **options: object,
    ) -> httpx2.Response:
        """Call a path, or a link that the provider gave. A status that is not `good` raises."""
        limit = max(max_bytes, _MAX_ERROR_BYTES)
        call = partial(self.request, method, self._url(path), limit, **options)
        token = self.token()
        response = call(headers=bearer(token))
        if response.status_code == 401:  # A token can be revoked before its time.
            response = call(headers=bearer(self._token_store.token(self._app, rejected=token)))
        if response.status_code in good:
            return response
        status, (code, _) = response.status_code, error_in(response)
        if throttled := self._note_pause(response):
            raise ProviderDown(throttled)
        if status >= 500 or status == 408:
            raise RequestFailed(f"{self.provider} is failing (HTTP {status}). Sayso keeps trying.")
        location = response.headers["Location"] if response.has_redirect_location else ""
        raise Refused(self._note_refusal(what, status, code), status, code, location)

    def _url(self, path: str) -> str:
        if "://" not in path:
            return f"{self._base_url}/{path}"
        origin = "/".join(self._base_url.split("/")[:3])
        if not path.startswith(f"{origin}/"):
            problem = f"{self.provider} pointed to another host. Check `api_url`."
            raise Refused(problem, 410, None)  # As good as gone: the token must not go there.
        return path

    def _note_pause(self, response: httpx2.Response) -> str | None:
        """Start any pause that a response asks for. Return a message if it is a throttle."""
        code, message = error_in(response)
        is_throttled = response.status_code == 429 or code in _THROTTLING
        seconds = retry_after(response, _MAX_PAUSE_SECONDS)
        if is_throttled:
            default = 0 if "Retry-After" in response.headers else _UNSTATED_PAUSE_SECONDS
            seconds = max(seconds, _seconds_stated_in(message)) or default
        if seconds:
            # Microsoft counts each app's requests apart, and Gmail has a limit on sending alone.
            is_apart = self._app.provider == "Microsoft" or "(Mail sending)" in message
            self._token_store.pause(self._app, seconds, this_job_only=is_apart)
        problem = asks_for_a_pause(self.provider)
        return f"{problem} Sayso tries again later." if is_throttled else None

    def _note_refusal(self, what: str, status: int, code: str | None) -> str:
        """Return a refusal's message, and back off if it was the token that was refused."""
        # Without a code of the provider's, something else has answered.
        unlisted = "Look that code up in its help." if code else "Check `api_url`, and any proxy."
        fix = self._fixes.get(code or "", unlisted)
        cause = f"HTTP {status} {code}" if code else f"HTTP {status}"
        reason = f"{self.provider} refused {what} ({cause}). {fix}"
        return self.pause.back_off(reason) if status == 401 else reason


def is_gone(error: Refused) -> bool:
    """Tell whether the provider itself says that there is no such thing.

    A proxy's 404 proves nothing.
    """
    return error.status == 404 and error.code is not None


def error_in(response: httpx2.Response) -> tuple[str | None, str]:
    """Return the code and the message of an error. The message may quote mail.

    The code is None unless the error is the provider's own.
    """
    try:
        error = json.loads(response.content)["error"]
        code = error["errors"][0]["reason"] if "errors" in error else error.get("status")
        code = code or error["code"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None, ""
    is_code = isinstance(code, str) and _CODE.fullmatch(code)
    return code if is_code else None, str(error.get("message"))


def _seconds_stated_in(message: str) -> float:
    """Read a pause from an error's text, where Gmail often states it in place of a header."""
    if stated := _RETRY_AT.search(message):
        with suppress(ValueError):
            left = datetime.fromisoformat(stated[1]) - datetime.now(UTC)
            return min(left.total_seconds(), _MAX_PAUSE_SECONDS)
    return 0
