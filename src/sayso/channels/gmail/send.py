"""Sends through the Gmail API, in one request."""

import base64
import json
import secrets
from collections.abc import Callable, Collection
from contextlib import closing
from urllib.parse import quote

from sayso.channels import email
from sayso.channels.api import one_message
from sayso.channels.gmail import Settings
from sayso.channels.gmail.client import Client, Item, open_api
from sayso.channels.http import parsed
from sayso.channels.mailbox import MailboxDown
from sayso.gate import mail_draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.oauth.app import TokenStore

MAX_BYTES = 35 * 1024 * 1024
_MAX_BYTES_AS_JSON = 1_000_000  # Google states a limit only for an upload.
_OWN_HOST = "`kind: imap`, with IMAP and SMTP at that address's own host."


class Sender:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._token_store = token_store
        self._api = open_api(settings, token_store, "send")

    def check(self) -> None:
        self._api.token()
        if problem := self._replaced_sender((self._settings.address, *self._settings.aliases)):
            raise MailboxDown(problem)

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        letter = email.letter_of(outgoing)
        raw = email.compose_with_bcc(letter)
        if len(raw) > MAX_BYTES:
            return NotSent("Gmail takes up to 35 MB. Send smaller files.", retryable=False)
        try:
            if problem := self._replaced_sender([letter.from_address]):
                return NotSent(problem, retryable=False)
        except MailboxDown as error:
            return NotSent(str(error), retryable=True)
        thread_id = mail_draft.EmailDetails.model_validate(outgoing.draft.details).thread_id
        response = self._api.post_once(*self._request(raw, thread_id), still_claimed)
        if isinstance(response, NotSent | Unknown):
            return response
        if sent := parsed(Item, response.content):
            return Sent(sent.id)
        return Unknown("Gmail answered the message with neither yes nor no.")

    def file_copy(self, outgoing: Outgoing) -> None:
        """Do nothing, since Gmail files its own copy."""

    def file_answered(self, provider_id: str) -> None:
        labels = ["UNREAD", "INBOX"] if self._settings.answered_mail == "archive" else ["UNREAD"]
        path = f"messages/{quote(provider_id.split('/')[1], safe='')}/modify"
        with one_message():
            self._api.change("POST", path, {"removeLabelIds": labels})

    def _request(self, raw: bytes, thread_id: str | None) -> tuple[str, bytes, str]:
        """Return the path, the body and its content type."""
        fields = {"threadId": thread_id} if thread_id else {}
        if len(raw) <= _MAX_BYTES_AS_JSON:
            fields["raw"] = base64.urlsafe_b64encode(raw).decode()
            return "messages/send", json.dumps(fields).encode(), "application/json"
        boundary = secrets.token_hex(16)
        head = (
            f"--{boundary}\r\nContent-Type: application/json\r\n\r\n{json.dumps(fields)}\r\n"
            f"--{boundary}\r\nContent-Type: message/rfc822\r\n\r\n"
        )
        return (
            f"{self._settings.api_url}/upload/gmail/v1/users/me/messages/send?uploadType=multipart",
            head.encode() + raw + f"\r\n--{boundary}--\r\n".encode(),
            f"multipart/related; boundary={boundary}",
        )

    def _replaced_sender(self, addresses: Collection[str]) -> str | None:
        """Say why Gmail would not send from one of these addresses, if it would not.

        Gmail silently puts the account's address in place of one that it does not know. That would
        be another message than the one approved.
        """
        aliases = set(addresses) - {self._settings.login.lower()}
        if not aliases:
            return None
        with closing(Client(self._settings, self._token_store)) as client:
            known = client.senders()
        for alias in sorted(aliases):
            if alias not in known:
                fix = 'If Google hosts it, add and verify it under "Send mail as". If not, use'
                return f"Gmail would not send from {alias}. {fix} {_OWN_HOST}"
            if known[alias].is_third_party:  # It may stay listed after it has stopped working.
                ended = 'Google ends "Send mail as" for addresses of other hosts in January 2027.'
                return f"Gmail may not send from {alias}: {ended} Use {_OWN_HOST}"
        return None
