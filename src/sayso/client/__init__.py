"""The Python client. It proposes, waits and cancels; it cannot approve."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from sayso.client import calls
from sayso.client.calls import Refused, Unavailable
from sayso.client.records import Account, Approval, Attachment, read
from sayso.errors import SaysoError
from sayso.gate.status import STILL_WAITING, Until

__all__ = ["Account", "Approval", "Attachment", "Client", "Refused", "SaysoError", "Unavailable"]

_POLL_SECONDS = 25  # Below the time after which proxies cut a silent request.
_PAUSE_SECONDS = 1
_OUTAGE_TRIES = 60


class Client:
    """An agent's way to Sayso. Threads may share one.

    `url` and `token` default to SAYSO_URL and SAYSO_TOKEN. Each method raises `Refused` if Sayso
    says no, and `Unavailable` if it gives no usable answer within `timeout` seconds.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 30
    ) -> None:
        from sayso.client.transport import Transport  # The HTTP library is the one slow import.

        self._transport = Transport(url, token, timeout)

    def accounts(self) -> list[Account]:
        """The accounts that you may draft from."""
        return [read(Account, each) for each in self._transport.send(calls.accounts())["items"]]

    def attach(self, file: str | os.PathLike[str] | bytes, filename: str = "") -> Attachment:
        """Upload a file, or bytes under a `filename`, for a draft to cite within a day."""
        if not isinstance(file, bytes):
            path = Path(file)
            with path.open("rb") as opened:
                file, filename = opened.read(calls.MAX_FILE_BYTES + 1), filename or path.name
        return read(Attachment, self._transport.send(calls.upload(filename, file)))

    def draft(
        self,
        recipient_id: str,
        message_text: str,
        *,
        subject: str = "",
        account: str | None = None,
        channel: str | None = None,
        attachments: Sequence[Attachment | str] = (),
        cc: str | Sequence[str] = (),
        bcc: str | Sequence[str] = (),
        in_reply_to: str | None = None,
        details: Mapping[str, Any] | None = None,
        callback_url: str | None = None,
        idempotency_key: str | None = None,
        agent_reason: str | None = None,
        agent_mail: str | None = None,
        deadline: datetime | None = None,
    ) -> Approval:
        """Propose a message. It is sent only once a person, or a standing rule, approves it.

        The same draft with the same `idempotency_key` gives the first record, and another draft
        with it is refused. Without one, a key is made. The card shows `agent_reason` and
        `agent_mail` as your own claims. Nothing is sent after `deadline`, which needs a time zone.
        """
        draft = {
            "recipient_id": recipient_id,
            "message_text": message_text,
            "subject": subject,
            "account": account,
            "channel": channel,
            "attachments": [each if isinstance(each, str) else each.sha256 for each in attachments],
            "details": details,
            "callback_url": callback_url,
            "agent_reason": agent_reason,
            "agent_mail": agent_mail,
            "deadline": deadline and deadline.isoformat(),
        }
        shortcuts = {"cc": cc, "bcc": bcc, "in_reply_to": in_reply_to}
        return self._approval(calls.propose(draft, shortcuts, idempotency_key))

    def get(self, approval_id: str) -> Approval:
        """The draft as it is now. After an edit or a renewal, that is a record with another id."""
        return self._approval(calls.newest(approval_id))

    def wait(
        self, approval_id: str, *, until: Until = "decided", timeout: float | None = None
    ) -> Approval:
        """Like `get`, once the draft is "decided" or "finished", or else after `timeout` seconds.

        It sits out about a minute in which Sayso cannot be reached, as in a restart.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        failures = 0
        while True:
            seconds = min(max(deadline - time.monotonic(), 0), _POLL_SECONDS)
            try:
                approval = self._approval(calls.newest(approval_id, seconds, until))
            except Unavailable:
                failures += 1
                if failures >= _OUTAGE_TRIES or time.monotonic() >= deadline:
                    raise
                time.sleep(_PAUSE_SECONDS)
                continue
            if approval.status not in STILL_WAITING[until] or time.monotonic() >= deadline:
                return approval
            failures = 0

    def cancel(self, approval_id: str) -> Approval:
        """Take a draft back, or its newest version. It is too late once the send has begun."""
        return self._approval(calls.cancel(self.get(approval_id).id))

    def edit(self, seen: Approval, change: str | Mapping[str, str]) -> Approval:
        """As an approver, give a draft a new text, or new values by field. It stays pending."""
        return self._approval(calls.edit(seen.id, seen.message_hash, change))

    def renew(self, approval_id: str) -> Approval:
        """As an approver, make a new pending card of an expired draft."""
        return self._approval(calls.renew(approval_id))

    def refund(
        self, inbound_id: str, amount: str | None = None, *, items: Mapping[str, int] = {}
    ) -> Approval:
        """As an approver, make the card of a refund for a mail's order. Each call makes one."""
        return self._approval(calls.refund(inbound_id, amount, items))

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _approval(self, call: calls.Call) -> Approval:
        return read(Approval, self._transport.send(call))
