"""Takes in what people write to the bot. It runs in the courier, which alone has the token."""

from typing import TYPE_CHECKING, Any

import httpx2
import structlog

from sayso.channels.http import cannot_talk, new_client
from sayso.channels.telegram import Settings
from sayso.channels.telegram.updates import KINDS, heard_in
from sayso.errors import SaysoError
from sayso.inbound import conversations
from sayso.inbound.conversations import Heard

if TYPE_CHECKING:
    from sayso.core import Core

POLL_SECONDS = 25
MAX_PAGES = 50  # Of 100 updates each, in one catching up.

BAD_TOKEN = "Telegram refuses the token. Copy `token` from BotFather."
_REFUSALS = {
    401: BAD_TOKEN,
    404: BAD_TOKEN,  # The token is part of the address.
    409: "This bot has a webhook or another poller. Give this account a bot of its own.",
}

log = structlog.get_logger()


class Refused(SaysoError):
    def __init__(self, status: int) -> None:
        other = f"Telegram answers with HTTP {status}. If that lasts, check `api_url`."
        super().__init__(_REFUSALS.get(status, other))
        self.status = status


class Listener:
    def __init__(self, settings: Settings, core: "Core", account: str) -> None:
        self._settings = settings
        self._core = core
        self._account = account
        self._client = new_client(settings.api_url, settings.timeout_seconds)
        self._owners: dict[str, int] = {}
        self._catch_ups = 0

    def call(self, method: str, **parameters: Any) -> Any:
        timeout = self._settings.timeout_seconds + parameters.get("timeout", 0)
        try:
            response = self._client.post(
                self._settings.url_of(method), json=parameters, timeout=timeout
            )
            if not response.is_success:
                raise Refused(response.status_code)
            return response.json()["result"]
        except httpx2.HTTPError as error:
            raise SaysoError(cannot_talk("Telegram", error)) from None
        except (httpx2.InvalidURL, ValueError, KeyError, TypeError):
            raise SaysoError(
                "Telegram gave no usable answer. Check `token` and `api_url`."
            ) from None

    def listen(self) -> None:
        catch_ups = self._catch_ups
        try:
            self._read(POLL_SECONDS)
        except Refused as refusal:
            # A newer poll ends the one that is open, and ours do so too.
            if refusal.status != 409 or catch_ups == self._catch_ups:
                raise

    def catch_up(self) -> bool:
        self._catch_ups += 1
        try:
            return self._read(0)
        finally:
            self._catch_ups += 1

    def _read(self, wait: int) -> bool:
        """The offset is not kept: after a quiet week Telegram starts anew, perhaps lower."""
        poll: dict[str, Any] = {"allowed_updates": KINDS, "timeout": wait}
        for _ in range(MAX_PAGES):
            updates = self.call("getUpdates", **poll)
            if not updates:
                return True
            heard = [line for update in updates if (line := self._heard_in(update))]
            with self._core.database.write() as transaction:
                for line in heard:
                    conversations.hear(transaction, self._account, line)
            # Only now, since the next poll makes Telegram forget them.
            poll |= {"offset": updates[-1]["update_id"] + 1, "timeout": 0}
        return False

    def _heard_in(self, update: dict[str, Any]) -> Heard | None:
        try:
            return heard_in(update, self._is_the_owners, self._core.database.now())
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            log.warning("Skipped an update of an unknown shape.", account=self._account)
            return None

    def _is_the_owners(self, connection_id: str) -> bool:
        if self._settings.business_owner_id is None:
            return False
        if connection_id not in self._owners:
            try:
                found = self.call("getBusinessConnection", business_connection_id=connection_id)
            except Refused as refusal:
                if refusal.status == 400:  # It was disconnected meanwhile.
                    return False
                raise
            self._owners[connection_id] = found["user"]["id"]
        return self._owners[connection_id] == self._settings.business_owner_id
