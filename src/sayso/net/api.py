"""A client for Google's and Microsoft's APIs: OAuth grants, JSON errors and throttling."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import httpx2
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from sayso.channels import http
from sayso.channels.mailbox import MailboxDown
from sayso.gate.outcome import NotSent, Unknown
from sayso.net.http import Client, Shape, asks_for_a_pause, bearer, retry_after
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
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


class RequestFailed(MailboxDown):
    """This request failed. Another may not."""


class Refused(MailboxDown):
    def __init__(self, message: str, status: int, code: str | None, location: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.code = code
        self.location = location  # Where a redirect points. It is not followed.


class Api(Client):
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
        """`fixes` says what to do about each of the provider's error codes."""
        super().__init__(provider, timeout, headers, error=RequestFailed)
        self._base_url = base_url
        self._app = app
        self._token_store = token_store
        self._fixes = fixes

    def token(self) -> str:
        self.pause.check(MailboxDown)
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
        """At most `max_bytes` of an answer."""
        return self._read(path, params, max_bytes).content[:max_bytes]

    def _read(self, path: str, params: Params | None, max_bytes: int) -> httpx2.Response:
        """`path` may be a link that the provider gave."""
        limit = max(max_bytes, _MAX_ERROR_BYTES)
        get = partial(self.request, "GET", self._url(path), limit, params=params)
        token = self.token()
        response = get(headers=bearer(token))
        if response.status_code == 401:  # A token can be revoked before its time.
            response = get(headers=bearer(self._token_store.token(self._app, rejected=token)))
        if response.status_code == 200:
            return response
        status, (code, _) = response.status_code, _error_in(response)
        if throttled := self._note_pause(response):
            raise MailboxDown(throttled)
        if status >= 500 or status == 408:
            raise RequestFailed(f"{self.provider} is failing (HTTP {status}). Sayso keeps trying.")
        location = response.headers["Location"] if response.has_redirect_location else ""
        raise Refused(self._note_refusal("a read", status, code), status, code, location)

    def post_once(
        self, path: str, body: bytes, content_type: str, still_claimed: Callable[[], bool]
    ) -> httpx2.Response | NotSent | Unknown:
        try:
            token = self.token()
        except MailboxDown as error:
            return NotSent(str(error), retryable=True)

        def refusal(response: httpx2.Response) -> NotSent | None:
            status, (code, _) = response.status_code, _error_in(response)
            if code is None:
                return None
            if throttled := self._note_pause(response):
                return NotSent(throttled, retryable=True)
            if status == 401:  # Ready for the next attempt, or known to have lapsed.
                with suppress(MailboxDown):
                    self._token_store.token(self._app, rejected=token)
            reason = self._note_refusal("the message", status, code)
            return NotSent(reason, retryable=status == 401)

        return http.post_once(
            self._url(path),
            body,
            self.headers | bearer(token) | {"Content-Type": content_type},
            provider=self.provider,
            timeout=self.timeout,
            still_claimed=still_claimed,
            refusal=refusal,
        )

    def _url(self, path: str) -> str:
        if "://" not in path:
            return f"{self._base_url}/{path}"
        origin = "/".join(self._base_url.split("/")[:3])
        if not path.startswith(f"{origin}/"):
            problem = f"{self.provider} pointed to another host. Check `api_url`."
            raise Refused(problem, 410, None)  # As good as gone: the token must not go there.
        return path

    def _note_pause(self, response: httpx2.Response) -> str | None:
        """Starts the pause that an answer asks for. If it is a throttle, returns what to say."""
        code, message = _error_in(response)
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
        """Backs off if the token was refused. Returns what to say."""
        # Without a code of the provider's, something else has answered.
        unlisted = "Look that code up in its help." if code else "Check `api_url`, and any proxy."
        fix = self._fixes.get(code or "", unlisted)
        cause = f"HTTP {status} {code}" if code else f"HTTP {status}"
        reason = f"{self.provider} refused {what} ({cause}). {fix}"
        return self.pause.back_off(reason) if status == 401 else reason


def is_gone(error: Refused) -> bool:
    """The provider itself says that there is no such thing. A proxy's 404 proves nothing."""
    return error.status == 404 and error.code is not None


def _error_in(response: httpx2.Response) -> tuple[str | None, str]:
    """The code, if this is the provider's own error, and the message, which may quote mail."""
    try:
        error = json.loads(response.content)["error"]
        code = error["errors"][0]["reason"] if "errors" in error else error.get("status")
        code = code or error["code"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None, ""
    is_code = isinstance(code, str) and _CODE.fullmatch(code)
    return code if is_code else None, str(error.get("message"))


def _seconds_stated_in(message: str) -> float:
    """Gmail names the end of a pause in its error's words, and often in no header."""
    if stated := _RETRY_AT.search(message):
        with suppress(ValueError):
            left = datetime.fromisoformat(stated[1]) - datetime.now(UTC)
            return min(left.total_seconds(), _MAX_PAUSE_SECONDS)
    return 0
