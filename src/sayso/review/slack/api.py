"""Calls to Slack's Web API, each made once."""

from typing import Any

import httpx2
from pydantic import SecretStr

from sayso.channels.http import parsed
from sayso.config.chat import SlackSettings
from sayso.net.http import Client, is_loopback
from sayso.net.pause import Pause, retry_after
from sayso.review.chat.surface import TIMEOUT_SECONDS, ChatError, MessageRefused, Throttled

_UNSTATED_PAUSE_SECONDS = 5
_BAD_TOKEN = (
    "invalid_auth",
    "not_authed",
    "token_revoked",
    "token_expired",
    "account_inactive",
    "not_allowed_token_type",
)
_NO_ACCESS = ("channel_not_found", "not_in_channel", "is_archived", "user_not_found")
_OF_THE_MESSAGE = (
    "invalid_blocks",
    "invalid_arguments",
    "msg_blocks_too_long",
    "msg_too_long",
    "cannot_reply_to_message",
)
_NOTHING_TO_EDIT = ("message_not_found", "cant_update_message", "edit_window_closed")


class NothingToEdit(MessageRefused):
    pass


class WebApi:
    def __init__(self, settings: SlackSettings) -> None:
        self._settings = settings
        self.is_local = is_loopback(settings.api_url)
        self._client = Client(
            "Slack", TIMEOUT_SECONDS, address_key="slack.api_url", error=ChatError
        )
        self._pauses = {"bot_token": Pause(), "app_token": Pause()}

    def call(self, method: str, **parameters: Any) -> dict[str, Any]:
        return self._call(method, "bot_token", self._settings.bot_token, parameters)

    def socket_url(self) -> str:
        opened = self._call("apps.connections.open", "app_token", self._settings.app_token, {})
        return str(opened["url"])

    def close(self) -> None:
        self._client.close()

    def _call(
        self, method: str, key: str, token: SecretStr, parameters: dict[str, Any]
    ) -> dict[str, Any]:
        self._pauses[key].check(ChatError)
        request = httpx2.Request(
            "POST",
            f"{self._settings.api_url}/{method}",
            json={name: value for name, value in parameters.items() if value is not None},
            headers={
                b"Authorization": f"Bearer {token.get_secret_value()}".encode(),
                b"Content-Type": b"application/json; charset=utf-8",
            },
        )
        response = self._client.send(request)
        if response.status_code == 429:
            raise Throttled(retry_after(response) or _UNSTATED_PAUSE_SECONDS)
        answer = parsed(dict[str, Any], response.content)
        if answer is None:
            problem = f"Slack gave no usable answer (HTTP {response.status_code})."
            raise ChatError(f"{problem} Check the network and `slack.api_url`.")
        if answer.get("ok"):
            return answer
        code = str(answer.get("error"))[:100]  # Most failures come with status 200.
        error = _error(code, key)
        if code in _BAD_TOKEN:
            self._pauses[key].back_off(str(error))
        raise error


def _error(code: str, key: str) -> ChatError:
    if code in _BAD_TOKEN:
        return ChatError(
            f"Slack refuses the token ({code}). Copy `slack.{key}` from the app again."
        )
    if code == "missing_scope":
        return ChatError(f"`slack.{key}` lacks a scope. Install the app from its manifest again.")
    if code in _NO_ACCESS:
        fix = "Check the id, and invite the app to the channel."
        return ChatError(f"The bot may not write there ({code}). {fix}")
    if code in _NOTHING_TO_EDIT:
        return NothingToEdit(f"Slack cannot change that message ({code}).")
    if code in _OF_THE_MESSAGE:
        return MessageRefused(f"Slack refused a message ({code}). Use the browser for now.")
    return ChatError(f"Slack answered with the error {code}. Cards wait until it is back.")
