"""Sends through the Gmail API, in one request."""

import base64
import json
from collections.abc import Callable, Collection
from contextlib import closing

from sayso.channels import email
from sayso.channels.gmail import Settings
from sayso.channels.gmail.client import Client, Item, open_api
from sayso.channels.http import parsed
from sayso.channels.mailbox import Grants, MailboxDown
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown

MAX_BYTES = 35 * 1024 * 1024


class Sender:
    def __init__(self, settings: Settings, grants: Grants) -> None:
        self._settings = settings
        self._grants = grants
        self._api = open_api(settings, grants, "send")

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
        message = {"raw": base64.urlsafe_b64encode(raw).decode()}
        if thread_id := email.EmailDetails.model_validate(outgoing.draft.details).thread_id:
            message["threadId"] = thread_id
        body = json.dumps(message).encode()
        answer = self._api.post_once("messages/send", body, "application/json", still_claimed)
        if isinstance(answer, NotSent | Unknown):
            return answer
        if sent := parsed(Item, answer.content):
            return Sent(sent.id)
        return Unknown("Gmail answered the message with neither yes nor no.")

    def file_copy(self, outgoing: Outgoing) -> None:
        """Gmail files its own."""

    def _replaced_sender(self, addresses: Collection[str]) -> str | None:
        """Gmail puts the account's address in place of one that it does not know, and says
        nothing. That would be another message than the one approved."""
        aliases = set(addresses) - {self._settings.login.lower()}
        if not aliases:
            return None
        with closing(Client(self._settings, self._grants)) as client:
            unknown = sorted(aliases - client.senders())
        fix = 'Add and verify it under "Send mail as" in Gmail\'s settings.'
        return f"Gmail would not send from {unknown[0]}. {fix}" if unknown else None
