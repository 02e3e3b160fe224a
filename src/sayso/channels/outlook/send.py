"""Sends through Microsoft Graph, in one request.

It uses `sendMail` with MIME. A JSON reply would add quoted history to the approved text, and a
MIME reply goes to the original's sender, who need not be the approved recipient.
"""

import base64
from collections.abc import Callable
from contextlib import closing

from sayso.channels import email
from sayso.channels.api import one_message
from sayso.channels.outlook import Settings
from sayso.channels.outlook.client import Client, open_api, path_of
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.oauth.app import TokenStore

MAX_REQUEST_BYTES = 4 * 1024 * 1024


class Sender:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._token_store = token_store
        self._api = open_api(settings, token_store, "send")

    def check(self) -> None:
        self._api.token()

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        letter = email.letter_of(outgoing)
        if letter.from_address not in (self._settings.address, *self._settings.aliases):
            problem = f"{letter.from_address} is no longer among `aliases`."
            return NotSent(f"{problem} Draft the message again.", retryable=False)
        body = base64.b64encode(email.compose_with_bcc(letter))
        if len(body) > MAX_REQUEST_BYTES:
            problem = "Microsoft Graph takes up to 4 MB, or about 2 MB of files."
            return NotSent(f"{problem} Send smaller ones.", retryable=False)
        response = self._api.post_once("sendMail", body, "text/plain", still_claimed)
        if isinstance(response, NotSent | Unknown):
            return response
        if response.status_code != 202:
            return Unknown("Microsoft Graph answered the message with neither yes nor no.")
        return Sent(letter.message_id)  # The response is empty, and names no id of Microsoft's.

    def file_copy(self, outgoing: Outgoing) -> None:
        """Do nothing, since Exchange files its own copy."""

    def file_answered(self, provider_id: str) -> None:
        message_id = provider_id.partition("/")[2]
        with closing(Client(self._settings, self._token_store)) as client, one_message():
            if not client.is_in(client.outline(message_id), "inbox"):
                return
            self._api.change("PATCH", path_of(message_id), {"isRead": True})
            if self._settings.answered_mail == "archive":
                self._api.change(
                    "POST", f"{path_of(message_id)}/move", {"destinationId": "archive"}
                )
