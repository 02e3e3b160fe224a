"""What a channel is handed, and all that it may report of a send."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from pydantic import JsonValue

from sayso.gate.draft import Draft


@dataclass(frozen=True)
class Outgoing:
    """A verified draft with its files, ready to be sent."""

    approval_id: str
    draft: Draft
    contents: tuple[bytes, ...]  # Of the draft's attachments, in their order.
    attempted_at: datetime
    result: JsonValue = None  # That of an unknown send, for the search.


@dataclass(frozen=True)
class Sent:
    """The provider accepted the message."""

    provider_message_id: str
    file_copy_after: timedelta | None = None  # None where the provider files its own.
    result: JsonValue = None  # What the other system answered, with credentials redacted.


@dataclass(frozen=True)
class NotSent:
    """It is certain that nothing left.

    `reason` is logged, so it holds neither a credential nor a provider's words.
    """

    reason: str
    retryable: bool
    result: JsonValue = None


@dataclass(frozen=True)
class Unknown:
    """The message may have left, so it must not be tried again."""

    reason: str
    result: JsonValue = None
    can_be_searched: bool = True  # If not, a person may settle it at once.


Outcome = Sent | NotSent | Unknown

CLAIM_LOST = NotSent("The send was stopped: by a pause, or for taking too long.", retryable=True)
