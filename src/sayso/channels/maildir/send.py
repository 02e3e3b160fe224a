"""Sends by putting the message into the outbox Maildir."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sayso.channels import email
from sayso.channels.mailbox import MailboxDown
from sayso.channels.maildir import Settings, filing, folders
from sayso.gate.outcome import CLAIM_LOST, NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.oauth.app import TokenStore


class Sender:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._outbox = settings.outbox

    def check(self) -> None:
        try:
            folders.create(self._outbox)
        except OSError as error:
            raise MailboxDown(self._cannot_write(error)) from None

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        letter = email.letter_of(outgoing)
        raw = email.compose_with_bcc(letter)
        seconds = int(outgoing.attempted_at.timestamp())
        staged = self._outbox / "tmp" / f"{seconds}.{outgoing.approval_id}.{secrets.token_hex(4)}"
        try:
            folders.create(self._outbox)
            with staged.open("xb") as file:
                file.write(raw.replace(b"\r\n", b"\n"))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            _discard(staged)
            return NotSent(self._cannot_write(error), retryable=True)
        if not still_claimed():
            _discard(staged)
            return CLAIM_LOST
        return self._deliver(staged, letter.message_id)

    def file_copy(self, outgoing: Outgoing) -> None:
        """Do nothing, since the file in the outbox is the copy."""

    def file_answered(self, provider_id: str) -> None:
        filing.file_answered(self._settings, provider_id)

    def _deliver(self, staged: Path, message_id: str) -> Outcome:
        try:
            staged.rename(self._outbox / "new" / staged.name)
        except OSError as error:
            if not staged.exists():  # A network file system can fail a rename that it made.
                return Unknown(self._cannot_write(error))
            _discard(staged)
            return NotSent(self._cannot_write(error), retryable=True)
        with suppress(OSError):  # Windows cannot sync a folder.
            folder = os.open(self._outbox / "new", os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return Sent(message_id)

    def _cannot_write(self, error: OSError) -> str:
        return f"Cannot write to {self._outbox}: {error.strerror}. Check `outbox`."


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
