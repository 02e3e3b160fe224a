"""Slack's Web API and Socket Mode, with the limits of Block Kit."""

import itertools
import json
import threading
from contextlib import suppress
from typing import ClassVar

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.emulators.telegram_slack_base import Answer, ChatEmulator, Shown, ShownPhoto
from tests.support.waiting import eventually

BOT_TOKEN, APP_TOKEN = "xoxb-emulated-bot", "xapp-emulated-app"


def _error(code):
    return 200, {"ok": False, "error": code}


def _require(condition, code):
    if not condition:
        raise Answer(*_error(code))


def _channel_of(chat):
    """A direct message has a channel of its own."""
    return f"D{chat}" if chat.startswith("U") else chat


class SlackEmulator(ChatEmulator):
    POST, EDIT, PHOTO = "chat.postMessage", "chat.update", "files.getUploadURLExternal"
    ERRORS: ClassVar = {
        "throttled": (429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 30}),
        "revoked": _error("token_revoked"),
        "blocked": _error("channel_not_found"),
        "refused": _error("invalid_blocks"),
        "missing_scope": _error("missing_scope"),
    }

    def __init__(self, clock=None):
        super().__init__(clock)
        self.acknowledged = []
        self.connections = []
        self._uploads = {}  # By file id: its announced length, and then its content.
        self._ids = itertools.count(1)
        self._sockets = serve(self._talk, "127.0.0.1", 0, close_timeout=0, compression=None)
        threading.Thread(target=self._sockets.serve_forever, daemon=True).start()

    def press(self, account, shown, token):
        payload = {
            "type": "block_actions",
            "user": {"id": account},
            "team": {"id": "T0001"},
            "channel": {"id": _channel_of(shown.chat)},
            "message": {"ts": shown.ref},
            "actions": [{"action_id": "button_0", "value": token}],
        }
        return self.push("interactive", payload)

    def say(self, account, chat, text, reply_to=None, **fields):
        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        event = {"type": "message", "user": account, "channel": _channel_of(chat), "text": escaped}
        event |= {"ts": self._ts()} | ({"thread_ts": reply_to.ref} if reply_to else {}) | fields
        payload = {"type": "event_callback", "event_id": f"Ev{next(self._ids)}", "event": event}
        return self.push("events_api", payload)

    def deliver(self, envelope):
        eventually(lambda: self.connections, "the app's socket")[-1].send(json.dumps(envelope))
        return envelope

    def ask_to_reconnect(self):
        self.deliver({"type": "disconnect", "reason": "refresh_requested"})

    def hang_up(self):
        for connection in list(self.connections):
            connection.close()

    def close(self):
        self.hang_up()
        self._sockets.shutdown()
        super().close()

    def chat_of(self, body):
        return body.get("channel", "").removeprefix("D")

    def authorise(self, path, headers, method):
        if method in self._uploads:
            _require("Authorization" not in headers, "this emulator wants no token on an upload")
            return
        if method == "files.getUploadURLExternal":
            _require(headers["Content-Type"].endswith("urlencoded"), "invalid_arguments")
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        _require(headers.get("Authorization") == f"Bearer {token}", "invalid_auth")

    def call(self, method, body, is_altered):
        if method in self._uploads:
            _require(len(body["content"]) == self._uploads[method], "wrong_length")
            self._uploads[method] = body["content"]
            return f"OK - {len(body['content'])}"
        handler = getattr(self, f"_{method.replace('.', '_')}", None)
        _require(handler, "unknown_method")
        return {"ok": True} | handler(body)

    def push(self, kind, payload):
        return self.deliver({"type": kind, "envelope_id": self._ts(), "payload": payload})

    def _talk(self, connection):
        with suppress(ConnectionClosed):
            self.hang_up()  # As Slack does soon after it has asked for a new connection.
            connection.send(json.dumps({"type": "hello"}))
            self.connections.append(connection)
            try:
                for text in connection:
                    self.acknowledged.append(json.loads(text)["envelope_id"])
            finally:
                self.connections.remove(connection)

    def _ts(self):
        return f"1700000000.{next(self._ids):06}"

    def _auth_test(self, body):
        return {"team_id": "T0001", "user_id": "U0BOT"}

    def _apps_connections_open(self, body):
        port = self._sockets.socket.getsockname()[1]
        return {"url": f"ws://127.0.0.1:{port}/link/?ticket={next(self._ids)}"}

    def _chat_postMessage(self, body):
        chat, view = self.chat_of(body), _view(body)
        self.spend(chat)
        unfurls = body.get("unfurl_links", True) or body.get("unfurl_media", True)
        shown = Shown(
            chat, self._ts(), has_previews=unfurls, reply_to=body.get("thread_ts"), **view
        )
        self.messages.append(shown)
        return {"channel": _channel_of(chat), "ts": shown.ref}

    def _files_getUploadURLExternal(self, body):
        _require(body.get("filename") and body.get("length"), "invalid_arguments")
        file_id = f"F{next(self._ids)}"
        self._uploads[file_id] = int(body["length"])
        return {"upload_url": f"{self.url}/upload/v1/{file_id}", "file_id": file_id}

    def _files_completeUploadExternal(self, body):
        (file,), channel = json.loads(body["files"]), body["channel_id"]
        _require(channel.startswith(("C", "G", "D")), "invalid_arguments")
        _require(
            isinstance(content := self._uploads.pop(file["id"], None), bytes), "file_not_found"
        )
        self.photos.append(ShownPhoto(channel.removeprefix("D"), content, body.get("thread_ts")))
        return {"files": [file]}

    def _chat_update(self, body):
        _require(not body["channel"].startswith("U"), "channel_not_found")
        shown = self.find(self.chat_of(body), body["ts"])
        _require(shown, "message_not_found")
        vars(shown).update(_view(body))
        return {"channel": body["channel"], "ts": shown.ref}

    def _chat_postEphemeral(self, body):
        _require(body.get("user") and body.get("text"), "invalid_arguments")
        self.answers.append(body["text"])
        return {"message_ts": self._ts()}


def _view(body):
    blocks = body["blocks"]
    _require(len(blocks) <= 50, "invalid_blocks")
    _require(len(json.dumps(blocks, ensure_ascii=False)) <= 13_000, "msg_blocks_too_long")
    view = {"text": "", "buttons": {}, "blocks": [], "parsed": body["text"]}
    for block in blocks:
        _require(block["type"] in ("rich_text", "actions") and block["elements"], "invalid_blocks")
        if block["type"] == "actions":
            view["buttons"] |= _buttons(block["elements"])
            continue
        for section in block["elements"]:
            texts = [each.get("text", each.get("url")) for each in section["elements"]]
            _require(texts and all(texts), "invalid_blocks")
            view["text"] += "".join(texts)
            view["parsed"] += "".join(each.get("url", "") for each in section["elements"])
            if section["type"] == "rich_text_preformatted":
                view["blocks"].append("".join(texts))
    return view


def _buttons(elements):
    ids = {each["action_id"] for each in elements}
    _require(len(ids) == len(elements) <= 25 and max(map(len, ids)) <= 255, "invalid_blocks")
    buttons = {each["text"]["text"]: each["value"] for each in elements}
    fit = (len(label) <= 75 and len(value) <= 2000 for label, value in buttons.items())
    _require(all(fit), "invalid_blocks")
    return buttons
