"""A client for Google's and Microsoft's APIs: OAuth grants, JSON errors and throttling."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TypeVar

import httpx2
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from sayso.channels import http
from sayso.channels.mailbox import FetchFailed, Grants, MailboxDown
from sayso.channels.oauth.app import OAuthApp
from sayso.gate.outcome import NotSent, Unknown

MAX_PAGES = 10_000  # Of one listing.

_MAX_JSON_BYTES = 20_000_000
# Google says "slow down" with a 403 too.
_THROTTLING = ("rateLimitExceeded", "userRateLimitExceeded", "dailyLimitExceeded")
_CODE = re.compile(r"[A-Za-z][A-Za-z0-9_.]{0,59}")

Params = Mapping[str, str | int | list[str]]


class Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, hide_input_in_errors=True)


AnswerT = TypeVar("AnswerT", bound=Answer)


class Unanswered(MailboxDown):
    """This request failed. Another may not."""


class Refused(MailboxDown):
    def __init__(self, message: str, status: int, code: str | None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


class Api:
    def __init__(
        self,
        provider: str,
        base_url: str,
        app: OAuthApp,
        grants: Grants,
        *,
        timeout: float,
        fixes: Mapping[str, str],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """`fixes` says what to do about each of the provider's error codes."""
        self._provider = provider
        self._base_url = base_url
        self._app = app
        self._grants = grants
        self._timeout = timeout
        self._fixes = fixes
        self._headers = headers or {}
        self._client: httpx2.Client | None = None
        self._paused_until = 0.0

    def token(self) -> str:
        if time.monotonic() < self._paused_until:
            raise self._throttled()
        return self._grants.token(self._app)

    def get(
        self,
        shape: type[AnswerT],
        path: str,
        params: Params | None = None,
        max_bytes: int = _MAX_JSON_BYTES,
    ) -> AnswerT:
        try:
            return shape.model_validate_json(self.download(path, params, max_bytes))
        except ValidationError:
            problem = f"{self._provider} gave an unreadable answer."
            raise Unanswered(f"{problem} Check the network and `api_url`.") from None

    def download(self, path: str, params: Params | None, max_bytes: int) -> bytes:
        """At most `max_bytes` of an answer. `path` may be a link that the provider gave."""
        url, token = self._url(path), self.token()
        response, body = self._get(url, params, token, max_bytes)
        if response.status_code == 401:  # A token can be revoked before its time.
            token = self._grants.token(self._app, rejected=token)
            response, body = self._get(url, params, token, max_bytes)
        if response.is_success:
            return body
        status, code = response.status_code, _error_code(body)
        if self._note_throttling(response, code):
            raise self._throttled()
        if status >= 500 or status == 408:
            raise Unanswered(f"{self._provider} is failing (HTTP {status}). Sayso keeps trying.")
        raise Refused(self._refusal("a read", status, code), status, code)

    def post_once(
        self, path: str, body: bytes, content_type: str, still_claimed: Callable[[], bool]
    ) -> httpx2.Response | NotSent | Unknown:
        try:
            token = self.token()
        except MailboxDown as error:
            return NotSent(str(error), retryable=True)

        def refusal(response: httpx2.Response) -> NotSent | None:
            status, code = response.status_code, _error_code(response.content)
            if code is None:
                return None
            if self._note_throttling(response, code):
                return NotSent(str(self._throttled()), retryable=True)
            if status == 401:  # Ready for the next attempt, or known to have lapsed.
                with suppress(MailboxDown):
                    self._grants.token(self._app, rejected=token)
            return NotSent(self._refusal("the message", status, code), retryable=status == 401)

        return http.post_once(
            self._url(path),
            body,
            self._signed(token) | {"Content-Type": content_type},
            provider=self._provider,
            timeout=self._timeout,
            still_claimed=still_claimed,
            refusal=refusal,
        )

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            client.close()

    def _url(self, path: str) -> str:
        if "://" not in path:
            return f"{self._base_url}/{path}"
        origin = "/".join(self._base_url.split("/")[:3])
        if not path.startswith(f"{origin}/"):
            problem = f"{self._provider} pointed to another host. Check `api_url`."
            raise Refused(problem, 410, None)  # As good as gone: the token must not go there.
        return path

    def _signed(self, token: str) -> dict[str, str]:
        return {**self._headers, "Authorization": f"Bearer {token}"}

    def _get(
        self, url: str, params: Params | None, token: str, max_bytes: int
    ) -> tuple[httpx2.Response, bytes]:
        self._client = self._client or http.new_client(url, self._timeout)
        try:
            with self._client.stream("GET", url, params=params, headers=self._signed(token)) as got:
                limit = max_bytes if got.is_success else _MAX_JSON_BYTES
                return got, http.read_at_most(got, limit)[:limit]
        except httpx2.HTTPError as error:
            raise Unanswered(http.cannot_talk(self._provider, error)) from None

    def _note_throttling(self, response: httpx2.Response, code: str | None) -> bool:
        self._paused_until = time.monotonic() + http.retry_after(response)
        return response.status_code == 429 or code in _THROTTLING

    def _throttled(self) -> MailboxDown:
        problem = f"{self._provider} asks for a pause, or a quota is used up."
        return MailboxDown(f"{problem} Sayso tries again later.")

    def _refusal(self, what: str, status: int, code: str | None) -> str:
        # Without a code of the provider's, something else has answered.
        unlisted = "Look that code up in its help." if code else "Check `api_url`, and any proxy."
        fix = self._fixes.get(code or "", unlisted)
        return f"{self._provider} refused {what} (HTTP {status}{f' {code}' * bool(code)}). {fix}"


def is_gone(error: Refused) -> bool:
    """The provider itself says that there is no such thing. A proxy's 404 proves nothing."""
    return error.status == 404 and error.code is not None


@contextmanager
def one_message() -> Iterator[None]:
    """A fault with one message holds up no other, and one that is gone is passed over.
    Throttling and a lapsed grant stop the whole read, so they use up no message's tries."""
    try:
        yield
    except (Refused, Unanswered) as error:
        if not (isinstance(error, Refused) and is_gone(error)):
            raise FetchFailed(str(error)) from None


def endless_listing(provider: str) -> MailboxDown:
    return MailboxDown(f"{provider} lists more than {MAX_PAGES} pages. Set a later `since`.")


def _error_code(body: bytes) -> str | None:
    """None unless this is the provider's own error. Its message may quote mail, and is dropped."""
    try:
        error = json.loads(body)["error"]
        code = error["errors"][0]["reason"] if "errors" in error else error.get("status")
        code = code or error["code"]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return code if isinstance(code, str) and _CODE.fullmatch(code) else None
