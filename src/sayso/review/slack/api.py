"""Calls to Slack's Web API, each made once."""

from typing import Any

from sayso.channels.slack.read import BAD_TOKEN
from sayso.config.chat import SlackSettings
from sayso.net.http import JSON, Client, bearer, given, is_loopback
from sayso.net.pause import retry_after
from sayso.review.chat.surface import TIMEOUT_SECONDS, ChatError, MessageRefused, Throttled

_UNSTATED_PAUSE_SECONDS = 5
_BAD_TOKEN = (*BAD_TOKEN, "not_allowed_token_type")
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
        self._url = settings.api_url
        self.is_local = is_loopback(settings.api_url)
        self._clients = {
            key: Client(
                "Slack",
                TIMEOUT_SECONDS,
                bearer(getattr(settings, key).get_secret_value()),
                address_key="slack.api_url",
                error=ChatError,
            )
            for key in ("bot_token", "app_token")
        }

    def call(self, method: str, key: str = "bot_token", /, **parameters: Any) -> dict[str, Any]:
        """`key` names the token to call with."""
        client, url = self._clients[key], f"{self._url}/{method}"
        response = client.request("POST", url, json=given(**parameters), headers=JSON)
        if response.status_code == 429:
            raise Throttled(retry_after(response) or _UNSTATED_PAUSE_SECONDS)
        answer = client.parse(dict[str, Any], response)
        if answer.get("ok"):
            return answer
        code = str(answer.get("error"))[:100]  # Most failures come with status 200.
        if code in _BAD_TOKEN:
            fix = f"Copy `slack.{key}` from the app again."
            raise ChatError(client.pause.back_off(f"Slack refuses the token ({code}). {fix}"))
        raise _error(code, key)

    def socket_url(self) -> str:
        return str(self.call("apps.connections.open", "app_token")["url"])

    def close(self) -> None:
        for client in self._clients.values():
            client.close()


def _error(code: str, key: str) -> ChatError:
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
