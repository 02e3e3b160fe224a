"""The review bot's calls to Telegram, with each refusal as an error that the chat acts on."""

from typing import Any

from sayso.channels.telegram.api import Answer, BotApi
from sayso.review.chat.surface import ChatError, MessageRefused, Throttled


class WebhookIsSet(ChatError):
    pass


def call(api: BotApi, method: str, **parameters: Any) -> Any:
    answer = api.call(method, **parameters)
    if not answer.ok:
        raise _error(answer)
    return answer.result


def _error(answer: Answer) -> ChatError:
    code, words = answer.error_code, answer.description
    if code == 429:
        return Throttled(answer.pause_seconds)
    if moved := answer.parameters.migrate_to_chat_id:
        return ChatError(f"The group has a new id. Set `telegram.group_id` to {moved}.")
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
