"""Telegram's Bot API, with its limits and its cleaning of text.

tests/channels/telegram/test_bot_api.py holds what it sends and gets to the models of aiogram.
"""

import itertools
import json
import re
from datetime import timedelta
from typing import ClassVar

from tests.support.emulators.telegram_slack_base import Answer, ChatEmulator, Shown, ShownPhoto
from tests.support.pictures import opened

TOKEN = "7000000001:emulated-token_of-the-bot"
BOT = {"id": 7000000001, "is_bot": True, "first_name": "Sayso", "username": "shop_review_bot"}

_DROPPED = re.compile("[\r\u2028-\u202e\u030a\u0333\u033f]")
_SPACED = re.compile("[\0-\t\x0b-\x1f]")
_DIRECTION_RUN = re.compile("[\u200e\u200f](?=[\u200e\u200f])")
_PRESS_LIFETIME = timedelta(seconds=150)


def _error(code, description, **parameters):
    body = {"ok": False, "error_code": code, "description": description}
    return code, body | ({"parameters": parameters} if parameters else {})


def _require(condition, description):
    if not condition:
        raise Answer(*_error(400, f"Bad Request: {description}"))


def user(account, name="Someone"):
    return {"id": int(account), "is_bot": False, "first_name": name}


def rich(*blocks):
    """The content of a message that was written with lists, tables or pasted formatting."""
    return {"rich_message": {"blocks": list(blocks)}}


def paragraph(text):
    return {"type": "paragraph", "text": text}


def numbered(*texts):
    items = [{"label": f"{n}.", "blocks": [paragraph(text)]} for n, text in enumerate(texts, 1)]
    return {"type": "list", "items": items}


def _chat(chat):
    return {"id": int(chat), "type": "supergroup" if int(chat) < 0 else "private"}


def clean(text):
    return _DIRECTION_RUN.sub("\u200c", _SPACED.sub(" ", _DROPPED.sub("", text))).strip(" \n")


class TelegramEmulator(ChatEmulator):
    POST, EDIT, PHOTO = "sendMessage", "editMessageText", "sendPhoto"
    ERRORS: ClassVar = {
        "throttled": _error(429, "Too Many Requests: retry after 30", retry_after=30),
        "revoked": _error(401, "Unauthorized"),
        "blocked": _error(403, "Forbidden: bot was blocked by the user"),
        "refused": _error(400, "Bad Request: ENTITIES_TOO_LONG"),
        "too_old": _error(400, "Bad Request: query is too old and response timeout expired"),
        "migrated": _error(400, "Bad Request: group upgraded", migrate_to_chat_id=-1009000000009),
        "business_closed": _error(400, "Bad Request: BUSINESS_PEER_INVALID"),
        "second_poller": _error(409, "Conflict: terminated by other getUpdates request"),
    }

    def __init__(self, clock=None):
        super().__init__(clock)
        self.webhook = None
        self.commands = []
        self.updates = []  # Each stays until a poll confirms it.
        self.results = []  # Each method that succeeded, with what it returned.
        self._ids = itertools.count(1)

    def press(self, account, shown, token):
        query = {"id": str(next(self._ids)), "from": user(account), "data": token}
        message = self._message(shown.chat, shown.ref)
        return self.push(callback_query=query | {"message": message, "chat_instance": shown.chat})

    def say(self, account, chat, text, reply_to=None, **content):
        message = self._message(chat) | {"from": user(account)} | content
        if text:
            message["text"] = clean(text)
        if reply_to:
            message["reply_to_message"] = self._message(chat, reply_to.ref)
        return self.push(message=message)

    def chat_of(self, body):
        return str(body.get("chat_id"))

    def authorise(self, path, headers, method):
        if path != f"/bot{TOKEN}/{method}":
            raise Answer(*self.ERRORS["revoked"])

    def call(self, method, body, is_altered):
        if is_altered:
            body = body | {"text": body["text"].replace("e", "", 1), "entities": []}
        if not hasattr(self, f"_{method}"):
            raise Answer(*_error(404, "Not Found"))
        result = getattr(self, f"_{method}")(body)
        self.results.append((method, result))
        return {"ok": True, "result": result}

    def _message(self, chat, ref=None):
        date = int(self.now().timestamp())
        return {"message_id": int(ref or next(self._ids)), "date": date, "chat": _chat(chat)}

    def push(self, **content):
        with self._lock:
            update = {"update_id": next(self._ids)} | content
            self.updates.append((self.now(), update))
            self._lock.notify_all()
        return update

    def _getMe(self, body):
        return BOT

    def _getChat(self, body):
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription")
        accepted = dict.fromkeys((*gifts, "gifts_from_channels"), False)
        looks = {"accent_color_id": 0, "max_reaction_count": 11, "accepted_gift_types": accepted}
        return _chat(body["chat_id"]) | looks

    def _setMyCommands(self, body):
        for each in body["commands"]:
            _require(re.fullmatch("[a-z0-9_]{1,32}", each["command"]), "BOT_COMMAND_INVALID")
            _require(0 < len(each["description"]) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
        self.commands = [each["command"] for each in body["commands"]]
        return True

    def _setWebhook(self, body):
        _require(body["url"].startswith("https://"), "bad webhook: An HTTPS URL must be provided")
        self.webhook = body
        return True

    def _deleteWebhook(self, body):
        self.webhook = None
        return True

    def _getUpdates(self, body):
        if self.webhook:
            raise Answer(*_error(409, "Conflict: can't use getUpdates while webhook is active"))
        self.updates = [
            (at, update)
            for at, update in self.updates
            if update["update_id"] >= body.get("offset", 0)
            and ("callback_query" not in update or self.now() - at < _PRESS_LIFETIME)
        ]
        self._lock.wait_for(lambda: self.updates, min(body.get("timeout", 0), 50))
        return [update for _, update in self.updates[:100]]

    def _sendMessage(self, body):
        chat, view = self.chat_of(body), _view(body)
        self.spend(chat, 3 if chat.startswith("-") else 1)
        earlier = body.get("reply_parameters", {}).get("message_id")
        shown = Shown(chat, str(next(self._ids)), reply_to=earlier and str(earlier), **view)
        if earlier and not self.find(chat, str(earlier)):  # It answers a person's message.
            self.answers.append(shown.text)
        else:
            self.messages.append(shown)
        return self._message(chat, shown.ref) | {"text": shown.text}

    def _sendPhoto(self, body):
        chat, (_, content) = self.chat_of(body), body["photo"]
        short, long = sorted(opened(content).size)
        _require(len(content) <= 10 * 1024 * 1024, "file is too big")
        _require(short + long <= 10_000 and long <= 20 * short, "PHOTO_INVALID_DIMENSIONS")
        _require(len(body.get("caption", "")) <= 1024, "message caption is too long")
        self.spend(chat, 3 if chat.startswith("-") else 1)
        earlier = json.loads(body.get("reply_parameters", "{}")).get("message_id")
        self.photos.append(ShownPhoto(chat, content, earlier and str(earlier)))
        return self._message(chat)

    def _editMessageText(self, body):
        shown, view = self.find(self.chat_of(body), str(body["message_id"])), _view(body)
        _require(shown, "message to edit not found")
        _require(vars(shown) | view != vars(shown), "message is not modified")
        vars(shown).update(view)
        return self._message(shown.chat, shown.ref) | {"text": shown.text}

    def _answerCallbackQuery(self, body):
        _require(len(body.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
        self.answers.append(body.get("text", ""))
        return True


def _view(body):
    text, entities = clean(body["text"]), body.get("entities", [])[:100]
    _require("parse_mode" not in body, "this emulator parses no markup")
    _require(text, "message text is empty")
    _require(len(text) <= 4096, "message is too long")
    rows = body.get("reply_markup", {}).get("inline_keyboard", [])
    buttons = {button["text"]: button["callback_data"] for row in rows for button in row}
    _require(all(0 < len(data.encode()) <= 64 for data in buttons.values()), "BUTTON_DATA_INVALID")
    wide, parsed, blocks, position = body["text"].encode("utf-16-le"), b"", [], 0
    for entity in entities:
        start, end = 2 * entity["offset"], 2 * (entity["offset"] + entity["length"])
        _require(position <= start < end <= len(wide), "can't parse entities")
        if entity["type"] in ("code", "pre"):
            parsed, position = parsed + wide[position:start], end
        if entity["type"] == "pre":
            blocks.append(_SPACED.sub(" ", _DROPPED.sub("", wide[start:end].decode("utf-16-le"))))
    return {
        "text": text,
        "buttons": buttons,
        "blocks": blocks,
        "parsed": (parsed + wide[position:]).decode("utf-16-le"),
        "has_previews": not body.get("link_preview_options", {}).get("is_disabled"),
    }
