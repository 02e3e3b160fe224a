"""Calls to the Bot API. The token stands in each URL, so no library's error is passed on."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import httpx2
from pydantic import BaseModel, SecretStr, StrictBool

from sayso.errors import SaysoError
from sayso.net.http import Client, without_none
from sayso.text import one_line

BAD_TOKEN = (401, 404)  # The token is part of the address.

_MAX_PAUSE_SECONDS = 24 * 3600

File = tuple[str, bytes, str]  # Its name, content and type.


class _Parameters(BaseModel):
    retry_after: int = 5
    migrate_to_chat_id: int | None = None


class TelegramResponse(BaseModel):
    ok: StrictBool
    result: Any = None
    error_code: int = 0
    description: str = ""
    parameters: _Parameters = _Parameters()

    @property
    def pause_seconds(self) -> int:
        return min(self.parameters.retry_after, _MAX_PAUSE_SECONDS) if self.error_code == 429 else 0


class BotApi(Client):
    def __init__(
        self,
        url: str,
        token: SecretStr,
        timeout: float,
        *,
        section: str = "",
        error: Callable[[str], Exception] = SaysoError,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        """Set up the client. `section` stands before `token` and `api_url` in the config."""
        key = f"{section}api_url"
        super().__init__("Telegram", timeout, address_key=key, error=error, now=now)
        self.bad_token = f"Telegram refuses the token. Copy `{section}token` from BotFather."
        self._url, self._token = url, token.get_secret_value()

    def url_of(self, method: str) -> str:
        """Return a method's URL. It holds the token, so it must reach no log and no error."""
        return f"{self._url}/bot{self._token}/{method}"

    def call(self, method: str, **parameters: Any) -> TelegramResponse:
        """Return Telegram's yes or no. Raises `error` for any other response or a bad token."""
        wait = httpx2.Timeout(self.timeout + parameters.get("timeout", 0))  # For a long poll.
        fields, extensions = without_none(**parameters), {"timeout": wait.as_dict()}
        response = self.request("POST", self.url_of(method), json=fields, extensions=extensions)
        return self._answer(response)

    def upload(self, method: str, files: Mapping[str, File], **fields: str) -> TelegramResponse:
        """Like `call`, for a method that takes files. An object among the fields is JSON text."""
        return self._answer(self.request("POST", self.url_of(method), data=fields, files=files))

    def _answer(self, response: httpx2.Response) -> TelegramResponse:
        body = self.parse(TelegramResponse, response)
        if body.error_code in BAD_TOKEN:
            raise self._error(self.pause.back_off(self.bad_token))
        body.description = one_line(body.description.replace(self._token, "…"))[:200]
        return body
