"""What a kind of mailbox must offer. One reader or sender serves one thread.

Each is made from the kind's `Settings` and the mailbox's `Grants`, as is a `search.Browser`.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, Protocol

from sayso.channels.oauth.app import OAuthApp
from sayso.errors import SaysoError
from sayso.gate.outcome import Outcome, Outgoing, Sent

Folder = Literal["sent", "inbox"]

# Sent comes first, so that a colleague's answer is known before the mail that it answers.
FOLDERS: tuple[Folder, ...] = ("sent", "inbox")


class MailboxDown(SaysoError):
    """The mailbox as a whole cannot be used just now."""


class GrantLapsed(MailboxDown):
    """A person must connect the mailbox again. The reviewers have been alerted."""


class FetchFailed(SaysoError):
    """One message could not be fetched. Others may still be."""


@dataclass(frozen=True)
class Page:
    ids: Sequence[str]  # May repeat ids of earlier pages.
    position: str  # Where to go on from, once this page is stored.
    from_before: Sequence[str] = ()  # Never to be taken: they predate the mailbox's start.


@dataclass(frozen=True)
class Fetched:
    raw: bytes
    received_at: datetime
    thread_id: str | None = None
    is_cut: bool = False  # It is over the limit, however little of it `raw` holds.


@dataclass(frozen=True)
class Taken:
    """What is known of a mail that was fetched from the inbox."""

    provider_id: str
    received_at: datetime
    message_id: str | None
    fingerprint: str | None
    max_bytes: int  # The fingerprint covers no more of it.


class Grants(Protocol):
    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        """An access token that is good now and is not `rejected`. Raises MailboxDown."""

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        """Give no token for that long, to read or to send."""


class Reader(Protocol):
    def check(self) -> None:
        """Raise MailboxDown unless the mailbox can be read."""

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        """What is new since `position`. With none, start from now, or from `since`."""

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        """At most `max_bytes` of a message. None if it is gone, or is spam, trash or a draft."""

    def wait(self, seconds: float, stop: threading.Event) -> None:
        """Return early if new mail may have come."""

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        """Proof that a message left. None proves nothing.

        `by_mark_only` says that the same words were sent shortly before, so they prove nothing.
        """

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        """The ids of those among one or more mails that are seen to be in spam or trash.

        A mail that is merely missing is not. It is asked each minute about hundreds, so it makes
        no request for each.
        """

    def close(self) -> None: ...


class Sender(Protocol):
    def check(self) -> None:
        """Raise MailboxDown unless a send could start. Sends nothing."""

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        """Try once. Ask `still_claimed` right before the write that cannot be taken back."""

    def file_copy(self, outgoing: Outgoing) -> None:
        """See that Sent holds one copy. Safe to repeat."""
