"""The Bot API as an account uses it: business chats, files and formatting."""

import json
from email import message_from_bytes, policy

from tests.support.emulators import telegram_slack_base as base
from tests.support.emulators.telegram import TelegramEmulator, _require, clean, user

OWNER = 500
CONNECTIONS = {"owners-connection": OWNER, "strangers-connection": 666}


class TelegramAccountEmulator(TelegramEmulator):
    def __init__(self):
        super().__init__()
        self.rights = {"can_reply": True}
        self.sent = []  # The body of each message that was delivered.
        self._server.RequestHandlerClass = _Handler

    def writes(self, text, chat=1001, *, by=None, via=None, edits=None, name="Ada", **content):
        """A message to the bot or, `via` a connection, in a business chat."""
        person = {"first_name": name, "username": "ada"}
        message = self._message(chat, edits) | {"from": user(by or chat) | person}
        message["chat"] |= person
        message |= ({"text": text} if text else {}) | content
        if edits:
            message["edit_date"] = message["date"]
        if via:
            message["business_connection_id"] = via
        kind = f"{'edited_' if edits else ''}{'business_' if via else ''}message"
        self.push(**{kind: message})
        return message["message_id"]

    def deletes(self, *message_ids, via, chat=1001):
        deleted = {"business_connection_id": via, "message_ids": list(message_ids)}
        self.push(deleted_business_messages=deleted | {"chat": {"id": chat, "type": "private"}})

    def changes_rights(self, via, **rights):
        """Telegram leaves out each right that the bot lacks."""
        self.rights = rights
        self.push(business_connection=self._getBusinessConnection({"business_connection_id": via}))

    def _getBusinessConnection(self, body):
        name = body["business_connection_id"]
        whose = {"id": name, "user": user(CONNECTIONS[name]), "user_chat_id": CONNECTIONS[name]}
        return whose | {"date": 1, "is_enabled": True, "rights": self.rights}

    def _sendMessage(self, body):
        _require(0 < len(clean(body["text"])) <= 4096, "message is too long")
        return self._deliver(body | {"text": clean(body["text"])})

    def _sendDocument(self, body):
        _require(len(body["caption"]) <= 1024, "message caption is too long")
        return self._deliver(body | {"text": clean(body["caption"]), "files": [body["document"]]})

    def _sendMediaGroup(self, body):
        media = json.loads(body["media"])
        _require(2 <= len(media) <= 10, "wrong number of messages in the media group")
        files = [body[each["media"].removeprefix("attach://")] for each in media]
        return [self._deliver(body | {"text": clean(media[-1]["caption"]), "files": files})]

    def _deliver(self, body):
        self.sent.append(body)
        return self._message(body["chat_id"])


class _Handler(base._Handler):
    def do_POST(self):
        content_type = self.headers["Content-Type"]
        data = self.rfile.read(length := int(self.headers["Content-Length"]))
        if len(data) < length:
            return
        is_form = content_type.startswith("multipart/")
        body = _form(content_type, data) if is_form else json.loads(data)
        try:
            result = self.server.emulator.handle(self.path, self.headers, body)
            answer = result and base.Answer(200, result)
        except base.Answer as refusal:
            answer = refusal
        if answer:
            self._send(answer)


def _form(content_type, data):
    form = message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode() + data, policy=policy.HTTP
    )
    fields = {}
    for part in form.iter_parts():
        content, filename = part.get_payload(decode=True), part.get_filename()
        name = part.get_param("name", header="Content-Disposition")
        fields[name] = (filename, content) if filename else content.decode()
    return fields
