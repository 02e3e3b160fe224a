"""Sends with one request. A bot cannot search a chat, so an unknown send goes to a person."""

import json
from collections.abc import Callable
from typing import Any

import httpx2

from sayso.channels import channel
from sayso.channels.http import parsed, post_once
from sayso.channels.telegram import BUSINESS, REPLY_FIX, Payload, Settings
from sayso.channels.telegram.client import BAD_TOKEN, BotApi, TelegramResponse
from sayso.channels.telegram.read import THROTTLED, Listener
from sayso.errors import SaysoError
from sayso.gate.approval import Conditions
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.http import Pause, without_none

_PARSE_MODES = {"html": "HTML", "markdown": "MarkdownV2"}
_REFUSALS = {
    400: "Telegram refused the message: its chat, its reply target or its formatting is wrong.",
    403: "The bot may not write to this chat. It may have been blocked.",
}
_BUSINESS_CLOSED = (
    "The bot may not reply in this business chat: its last message is over 24 hours old, "
    f"or the bot lacks the right. {REPLY_FIX}"
)


class Carrier(channel.Carrier):
    listens = True

    def __init__(self, settings: Settings, context: channel.Context, name: str) -> None:
        self._settings = settings

        def now() -> float:
            return context.database.now().timestamp()

        self._api = BotApi(settings.api_url, settings.token, settings.timeout_seconds, now=now)
        self._listener = Listener(settings, self._api, context, name)
        self._send_pause = Pause(now)  # Reading goes on meanwhile.

    def check(self) -> None:
        self._listener.call("getMe")

    def listen(self) -> None:
        self._listener.listen()

    def accepts(self, draft: Draft) -> bool:
        payload, settings = Payload.model_validate(draft.details), self._settings
        is_disconnected = payload.business_connection and settings.business_owner_id is None
        return payload.api_url == settings.api_url and not is_disconnected

    def catch_up(self, conditions: Conditions) -> str | None:
        try:
            return None if self._listener.catch_up() else "The bot has more messages to read first."
        except SaysoError as error:
            return str(error)

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        if self._send_pause.left():
            return NotSent(THROTTLED, retryable=True)
        method, request = _request(outgoing)
        response = post_once(
            self._api.url_of(method),
            request.read(),
            {"Content-Type": request.headers["Content-Type"]},
            provider="Telegram",
            timeout=self._settings.timeout_seconds,
            still_claimed=still_claimed,
            refusal=self._refusal,
        )
        if not isinstance(response, httpx2.Response):
            return response
        try:
            result = response.json()["result"]
            return Sent(str((result[-1] if isinstance(result, list) else result)["message_id"]))
        except (ValueError, LookupError, TypeError):
            return Unknown("Telegram's answer to the message cannot be read.")

    def _refusal(self, response: httpx2.Response) -> NotSent | None:
        body, status = parsed(TelegramResponse, response.content), response.status_code
        if body is None or body.ok:
            return None
        if status == 429:
            self._send_pause.extend(body.pause_seconds)
            return NotSent(THROTTLED, retryable=True)
        if status in BAD_TOKEN:
            return NotSent(self._api.bad_token, retryable=True)
        if "BUSINESS_" in body.description:
            return NotSent(_BUSINESS_CLOSED, retryable=False)
        words = _REFUSALS.get(status, f"Telegram refused the message with status {status}.")
        return NotSent(words, retryable=False)


def _request(outgoing: Outgoing) -> tuple[str, httpx2.Request]:
    draft, payload = outgoing.draft, Payload.model_validate(outgoing.draft.details)
    common = without_none(
        chat_id=int(draft.recipient_id.removeprefix(BUSINESS)),
        business_connection_id=payload.business_connection,
        reply_parameters=payload.reply_to and {"message_id": payload.reply_to},
    )
    markup = without_none(parse_mode=_PARSE_MODES.get(payload.formatting))
    if not draft.attachments:
        preview = {"link_preview_options": {"is_disabled": not payload.link_preview}}
        body = common | markup | preview | {"text": draft.message_text}
        return "sendMessage", httpx2.Request("POST", "/", json=body)

    files = [
        (file.filename, content, file.content_type)
        for file, content in zip(draft.attachments, outgoing.contents, strict=True)
    ]
    caption = markup | {"caption": draft.message_text}
    if len(files) == 1:
        # Or Telegram may turn the file into an animation or a sticker.
        fields = common | caption | {"disable_content_type_detection": True}
        return "sendDocument", _multipart(fields, {"document": files[0]})
    parts = {f"file{number}": file for number, file in enumerate(files)}
    media = [{"type": "document", "media": f"attach://{name}"} for name in parts]
    media[-1] |= caption
    return "sendMediaGroup", _multipart(common | {"media": media}, parts)


def _multipart(fields: dict[str, Any], files: dict[str, tuple[str, bytes, str]]) -> httpx2.Request:
    texts = {name: v if isinstance(v, str) else json.dumps(v) for name, v in fields.items()}
    return httpx2.Request("POST", "/", data=texts, files=files)
