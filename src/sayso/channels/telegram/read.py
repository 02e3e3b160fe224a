"""Takes in what people write to the bot. It runs in the courier, which alone has the token."""

from typing import Any

import structlog
from pydantic import BaseModel

from sayso.channels import chats
from sayso.channels.channel import Context
from sayso.channels.chats import IncomingLine
from sayso.channels.telegram import BUSINESS, MAY_NOT_REPLY, REPLY_FIX, Settings
from sayso.channels.telegram.client import BotApi
from sayso.channels.telegram.updates import UPDATE_KINDS, lines_in
from sayso.errors import SaysoError
from sayso.gate import alerts
from sayso.store import Transaction

POLL_SECONDS = 25
MAX_PAGES = 50  # Of 100 updates each, in one catching up.

THROTTLED = "Telegram asks for a pause."
_REFUSALS = {
    409: "This bot has a webhook or another poller. Give this account a bot of its own.",
    429: THROTTLED,
}

log = structlog.get_logger()


class Refused(SaysoError):
    def __init__(self, status: int) -> None:
        other = f"Telegram answers with error {status}. If that lasts, check `api_url`."
        super().__init__(_REFUSALS.get(status, other))
        self.status = status


class _User(BaseModel):
    id: int


class _Rights(BaseModel):
    can_reply: bool = False


class _Connection(BaseModel):
    """The bot's connection to someone's business account."""

    user: _User
    is_enabled: bool = True
    rights: _Rights = _Rights(can_reply=True)  # If none are stated, the send will show them.


class Listener:
    def __init__(self, settings: Settings, api: BotApi, context: Context, account: str) -> None:
        self._settings = settings
        self._api = api
        self._context = context
        self._account = account
        self._catch_ups = 0

    def call(self, method: str, **parameters: Any) -> Any:
        response = self._api.call(method, **parameters)
        if not response.ok:
            self._api.pause.extend(response.pause_seconds, THROTTLED)
            raise Refused(response.error_code)
        return response.result

    def listen(self) -> None:
        catch_ups = self._catch_ups
        try:
            self._read(POLL_SECONDS)
        except Refused as refusal:
            # A newer poll ends the one that is open, and ours do so too.
            if refusal.status != 409 or catch_ups == self._catch_ups:
                raise

    def catch_up(self) -> bool:
        """Store all waiting updates without a long poll. False if there are still more."""
        self._catch_ups += 1
        try:
            return self._read(0)
        finally:
            self._catch_ups += 1

    def _read(self, wait: int) -> bool:
        """Store updates until none is left, and tell whether that was reached.

        The offset is not kept between calls: after a quiet week Telegram starts anew, perhaps
        lower.
        """
        poll: dict[str, Any] = {
            "allowed_updates": [*UPDATE_KINDS, "business_connection"],
            "timeout": wait,
        }
        for _ in range(MAX_PAGES):
            updates = self.call("getUpdates", **poll)
            if not updates:
                return True
            self._store(updates)
            # Only now, since the next poll makes Telegram forget them.
            poll |= {"offset": updates[-1]["update_id"] + 1, "timeout": 0}
        return False

    def _store(self, updates: list[dict[str, Any]]) -> None:
        lines = [line for update in updates for line in self._lines_in(update)]
        changed = [
            each["business_connection"]["id"] for each in updates if "business_connection" in each
        ]
        routes = dict.fromkeys([*(line.route for line in lines if line.route), *changed])
        # Anyone can connect the bot to a business account of their own.
        ours = {route: found for route in routes if (found := self._owners_connection(route))}
        with self._context.database.write() as transaction:
            for line in lines:
                if line.route is None or line.route in ours:
                    chats.store_line(transaction, self._account, line)
            for route, connection in ours.items():
                self._note_rights(transaction, route, connection)

    def _lines_in(self, update: dict[str, Any]) -> list[IncomingLine]:
        try:
            return list(lines_in(update, self._context.database.now()))
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            log.warning("Skipped an update of an unknown shape.", account=self._account)
            return []

    def _owners_connection(self, route: str) -> _Connection | None:
        """Fetch a connection, if it is the owner's. It is not cached, as its rights may change."""
        if self._settings.business_owner_id is None:
            return None
        try:
            response = self.call("getBusinessConnection", business_connection_id=route)
        except Refused as refusal:
            if refusal.status == 400:  # It was disconnected meanwhile.
                return None
            raise
        found = _Connection.model_validate(response)
        return found if found.user.id == self._settings.business_owner_id else None

    def _note_rights(self, transaction: Transaction, route: str, connection: _Connection) -> None:
        """Store whether the bot may reply. Without a route, a business chat gets no draft."""
        may_reply = connection.is_enabled and connection.rights.can_reply
        chats.set_route(transaction, self._account, BUSINESS, route if may_reply else None)
        if connection.is_enabled and not may_reply:
            message = f"{MAY_NOT_REPLY} {REPLY_FIX}"
            alerts.raise_for_account(transaction, "grant_lapsed", self._account, message)
        else:
            alerts.clear_for_account(transaction, self._account, "grant_lapsed")
