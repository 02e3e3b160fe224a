"""The chat adapter for Telegram."""

import json
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from sayso.channels.telegram.client import BotApi, TelegramResponse
from sayso.channels.telegram.updates import is_service_message
from sayso.config.reviewers import ChatSettings, ReviewerSettings, TelegramSettings
from sayso.review.chat.adapter import (
    COMMANDS,
    TIMEOUT_SECONDS,
    Button,
    ButtonPress,
    ChatError,
    Confirmation,
    Handler,
    Message,
    MessageRefused,
    Posted,
    Span,
    TextMessage,
    Throttled,
    units,
)

_UPDATES = ["message", "callback_query"]
_WEBHOOK_RENEWAL_SECONDS = 600
_LEAST_POLL_SECONDS = 0.2
_MAX_ANSWER = 200
_ROW_WIDTH = 34
# Telegram drops these, or turns them into spaces.
_ALTERED = re.compile("[\0-\t\x0b-\x1f\u030a\u0333\u033f\u200e\u200f\u2028-\u202e]")
_ENTITIES = {"bold": "bold", "value": "code", "block": "pre"}
_NOTHING_TO_EDIT = ("is not modified", "to edit not found", "can't be edited", "MESSAGE_ID_INVALID")


class WebhookIsSet(ChatError):
    pass


class Identified(BaseModel):
    id: int


class Earlier(BaseModel):
    message_id: int


class ChatMessage(BaseModel, extra="allow"):
    message_id: int
    chat: Identified
    sender: Identified | None = Field(default=None, alias="from")
    text: str = ""  # A rich message, a file or a voice note has none.
    reply_to_message: Earlier | None = None


class CallbackQuery(BaseModel):
    id: str
    sender: Identified = Field(alias="from")
    message: ChatMessage | None = None
    data: str = ""


class Update(BaseModel):
    """The few fields of an update that Sayso reads."""

    message: ChatMessage | None = None
    callback_query: CallbackQuery | None = None


class Telegram:
    """Posts messages with entities, and receives updates by polling or by webhook."""

    name = "Telegram"
    limit = 4096
    command_sign = "/"
    poll_seconds = 25

    def __init__(self, settings: TelegramSettings, reviewers: Mapping[str, ReviewerSettings]):
        self._settings = settings
        self._api = BotApi(
            settings.api_url, settings.token, TIMEOUT_SECONDS, section="telegram.", error=ChatError
        )
        self._call = partial(_call_api, self._api)
        bot_id = settings.token.get_secret_value().partition(":")[0]
        self.bot = f"telegram {sha256(bot_id.encode()).hexdigest()[:8]}"
        self.group = str(settings.group_id) if settings.group_id else None
        self.accounts: Mapping[str, str] = {
            name: str(each.telegram_id) for name, each in reviewers.items() if each.telegram_id
        }
        self.settings: ChatSettings = settings
        self._offset: int | None = None
        self._is_listening = self._has_menu = False

    def spell(self, text: str) -> str:
        return _ALTERED.sub(lambda match: f"⟦U+{ord(match[0]):04X}⟧", text)

    def post(self, chat: str, message: Message) -> Posted:
        content = _content(message)
        if message.reply_to:
            content["reply_parameters"] = _in_reply_to(message.reply_to)
        sent = self._call("sendMessage", chat_id=int(chat), **content)
        return Posted(str(sent["message_id"]), sent.get("text") == content["text"])

    def post_photo(self, chat: str, jpeg: bytes, caption: str, under: str) -> None:
        answer = self._api.upload(
            "sendPhoto",
            {"photo": ("photo.jpg", jpeg, "image/jpeg")},
            chat_id=chat,
            caption=caption,
            disable_notification="true",
            reply_parameters=json.dumps(_in_reply_to(under)),
        )
        if not answer.ok:
            raise _error(answer)

    def edit(self, chat: str, ref: str, message: Message) -> None:
        content = _content(message)
        content.setdefault("reply_markup", {"inline_keyboard": []})
        try:
            self._call("editMessageText", chat_id=int(chat), message_id=int(ref), **content)
        except MessageRefused as error:
            if not any(words in str(error) for words in _NOTHING_TO_EDIT):
                raise

    def listen(self, handle: Handler, stop: threading.Event) -> None:
        # The first round after a fault returns at once, so that recovery shows without delay.
        was_listening, self._is_listening = self._is_listening, False
        if secret := self._settings.webhook_secret:
            if not (was_listening and stop.wait(_WEBHOOK_RENEWAL_SECONDS)):
                webhook = {"url": self._settings.webhook_url, "allowed_updates": _UPDATES}
                self._call("setWebhook", **webhook, secret_token=secret.get_secret_value())
        else:
            self._poll(handle, stop, self.poll_seconds if was_listening else 0)
        self._is_listening = True
        self._offer_menu()

    def take(self, body: object, handle: Handler) -> None:
        """Handle one update, from a poll or from the webhook. One of another shape is ignored."""
        try:
            update = Update.model_validate(body)
        except ValidationError:
            return
        if query := update.callback_query:
            chat = str(query.message.chat.id) if query.message else ""
            handle(
                ButtonPress(str(query.sender.id), chat, query.data, partial(self._toast, query.id))
            )
        elif (
            (said := update.message)
            and said.sender
            and not is_service_message(said.model_extra or {})
        ):
            chat, earlier = str(said.chat.id), said.reply_to_message
            reply_to = str(earlier.message_id) if earlier else None
            answer = partial(self._reply, chat, str(said.message_id))
            handle(TextMessage(str(said.sender.id), chat, said.text, reply_to, answer))

    def check(self) -> None:
        self._call("getMe")
        for whose, chat in (*self.accounts.items(), ("the group", self.group)):
            try:
                if chat:
                    self._call("getChat", chat_id=int(chat))
            except ChatError as error:
                raise ChatError(f"The chat of {whose}: {error}") from None

    def invitation(self, code: str) -> str:
        return f"https://t.me/{self._call('getMe')['username']}?start={code}"

    def close(self) -> None:
        self._api.close()

    def _offer_menu(self) -> None:
        if not self._has_menu:
            self._has_menu = True
            menu = [{"command": name, "description": words} for name, words in COMMANDS.items()]
            with suppress(ChatError):  # The commands work without it.
                self._call("setMyCommands", commands=menu)

    def _poll(self, handle: Handler, stop: threading.Event, seconds: int) -> None:
        began = time.monotonic()
        try:
            updates = self._call(
                "getUpdates", offset=self._offset, timeout=seconds, allowed_updates=_UPDATES
            )
        except WebhookIsSet:
            self._call("deleteWebhook")
            return
        # It is confirmed now. Kept, it could hide the random id that follows a quiet week.
        self._offset = None
        for update in updates:
            if stop.is_set():
                return
            self.take(update, handle)
            self._offset = update["update_id"] + 1
        if seconds and not updates:  # A proxy may answer a long poll at once.
            stop.wait(max(0, began + _LEAST_POLL_SECONDS - time.monotonic()))

    def _toast(self, query_id: str, text: str) -> None:
        answer = {"text": text[:_MAX_ANSWER], "show_alert": not isinstance(text, Confirmation)}
        self._call("answerCallbackQuery", callback_query_id=query_id, **answer)

    def _reply(self, chat: str, ref: str, text: str) -> None:
        self.post(chat, Message((Span(text),), reply_to=ref))


def _call_api(api: BotApi, method: str, **parameters: Any) -> Any:
    """Call the Bot API, and raise each refusal as the ChatError that a worker acts on."""
    answer = api.call(method, **parameters)
    if not answer.ok:
        raise _error(answer)
    return answer.result


def _error(answer: TelegramResponse) -> ChatError:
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


def _in_reply_to(ref: str) -> dict[str, Any]:
    return {"message_id": int(ref), "allow_sending_without_reply": True}


def _content(message: Message) -> dict[str, Any]:
    entities, offset = [], 0
    for span in message.spans:
        length = units(span.text)
        if length and span.style in _ENTITIES:
            entities.append({"type": _ENTITIES[span.style], "offset": offset, "length": length})
        offset += length
    keyboard = {"reply_markup": {"inline_keyboard": _rows(message.buttons)}}
    return {
        "text": "".join(span.text for span in message.spans),
        "entities": entities,
        "link_preview_options": {"is_disabled": True},
    } | (keyboard if message.buttons else {})


def _rows(buttons: tuple[Button, ...]) -> list[list[dict[str, str]]]:
    """Lay buttons out in rows narrow enough for a phone to show each label whole."""
    rows: list[list[Button]] = []
    for button in buttons:
        if not rows or not _has_room(rows[-1], button):
            rows.append([])
        rows[-1].append(button)
    return [[{"text": each.label, "callback_data": each.token} for each in row] for row in rows]


def _has_room(row: list[Button], button: Button) -> bool:
    """Say whether a button fits a row. All in a row are equally wide, so the longest decides."""
    longest = max(len(each.label) for each in (*row, button))
    return row[0].group == button.group and longest * (len(row) + 1) <= _ROW_WIDTH
