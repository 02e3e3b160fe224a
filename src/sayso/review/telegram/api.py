"""Calls to the Bot API. The token stands in each URL, so no library's error is passed on."""

from typing import Any

import httpx2

from sayso.channels import http
from sayso.config.chat import TelegramSettings
from sayso.review.chat.surface import (
    TIMEOUT_SECONDS,
    ChatError,
    MessageRefused,
    Throttled,
)
from sayso.text import one_line


class WebhookIsSet(ChatError):
    pass


class BotApi:
    def __init__(self, settings: TelegramSettings) -> None:
        self._token = settings.token.get_secret_value()
        self._url = settings.api_url
        self._client = http.new_client(settings.api_url, TIMEOUT_SECONDS)

    def call(self, method: str, **parameters: Any) -> Any:
        try:
            response = self._client.post(
                f"{self._url}/bot{self._token}/{method}",
                json={name: value for name, value in parameters.items() if value is not None},
                timeout=TIMEOUT_SECONDS + parameters.get("timeout", 0),
            )
            answer = response.json()
            if answer["ok"]:
                return answer["result"]
            error = self._error(int(answer.get("error_code", response.status_code)), answer)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, KeyError, TypeError):
            error = ChatError(
                "Telegram cannot be reached, so cards wait. "
                "Check the network and `telegram.api_url`."
            )
        raise error

    def close(self) -> None:
        self._client.close()

    def _error(self, code: int, answer: dict[str, Any]) -> ChatError:
        words = one_line(str(answer.get("description", "")).replace(self._token, "…"))[:200]
        details = answer.get("parameters") or {}
        if code == 429:
            return Throttled(float(details.get("retry_after", 5)))
        if moved := details.get("migrate_to_chat_id"):
            return ChatError(f"The group has a new id. Set `telegram.group_id` to {int(moved)}.")
        if code in (401, 404):
            return ChatError("Telegram refuses the token. Copy `telegram.token` from BotFather.")
        if code == 403 or "chat not found" in words:
            fix = "Open the bot's chat and press Start, or add the bot to the group."
            return ChatError(f"The bot may not write there ({words}). {fix}")
        if code == 409 and "webhook" in words.lower():
            return WebhookIsSet("The bot has a webhook. Give Sayso a bot of its own.")
        if code == 409:
            return ChatError("Another program polls this bot. Give Sayso a bot of its own.")
        if code == 400:
            return MessageRefused(f"Telegram refused a request ({words}). Use the browser for now.")
        return ChatError(f"Telegram answered with error {code}. Cards wait until it is back.")
