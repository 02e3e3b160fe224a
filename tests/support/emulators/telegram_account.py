"""The Bot API as an account uses it: business chats, files and formatting."""

import json

from tests.support.emulators.telegram import TelegramEmulator, _require, clean, user

OWNER = 500
CONNECTIONS = {"owners-connection": OWNER, "strangers-connection": 666}


class TelegramAccountEmulator(TelegramEmulator):
    def __init__(self):
        super().__init__()
        self.rights = {"can_reply": True}
        self.sent = []  # The body of each message that was delivered.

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
