"""The contract of a kind of mailbox: a `Reader` and a `Sender`.

Each is made from the kind's `Settings` and the mailbox's `TokenStore`, as a `search.Browser` is,
and serves one thread.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from typing import Literal, Protocol, runtime_checkable

from sayso.errors import SaysoError
from sayso.gate.outcome import Outcome, Outgoing, Sent
from sayso.net.http import ProviderDown
from sayso.net.oauth.app import GrantLapsed as GrantLapsed
from sayso.net.oauth.app import TokenStore

Folder = Literal["sent", "inbox", "also_sent", "filed", "junk"]

# Sent comes first, so that a colleague's answer is known before the mail that it answers.
FOLDERS: tuple[Folder, ...] = ("sent", "inbox")
# Each stands for any number of folders, and they are read in this order. Mail clients often make a
# Sent folder of their own. "filed" is wherever a rule or a person may put incoming mail.
OTHER_FOLDERS: tuple[Folder, ...] = ("also_sent", "filed", "junk")

_ROOM_FOR_A_MAIL = 1_000_000

# The mailbox as a whole cannot be used just now. It is the class that the API client and the token
# store raise, so one `except` catches their errors too.
MailboxDown = ProviderDown

Grants = TokenStore  # The name under which published plug-ins import it.

MAX_HEAD_BYTES = 16_000  # The last server's Received header comes first.

_CLOCK_SLACK = timedelta(hours=1)  # Between the clock that dated `start` and the mail server's.


class SignInFailed(MailboxDown):
    """The server turned a sign-in down, and may count that against us."""


class MailboxFull(MailboxDown):
    """The mailbox can be read, but takes no new mail."""


class FetchFailed(SaysoError):
    """One message could not be fetched. Others may still be."""


@dataclass(frozen=True)
class Page:
    """A batch of new mail's ids, with the position after it."""

    ids: Sequence[str]  # May repeat ids of earlier pages.
    position: str  # Where to go on from, once this page is stored.
    from_before: Sequence[str] = ()  # Never to be taken: they predate the mailbox's start.
    vanished: int = 0  # How many mails came and left unlisted, to where Sayso does not read.


@dataclass(frozen=True)
class Fetched:
    """A mail's bytes, and what the provider says about it."""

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


class Reader(Protocol):
    def check(self) -> None:
        """Raise MailboxDown unless the mailbox can be read."""

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        """List what is new since `position`. With none, start from now, or from `since`."""

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        """Fetch at most `max_bytes` of a mail. None if it is gone, spam, trash or a draft."""

    def wait(self, seconds: float, stop: threading.Event) -> None:
        """Wait that long, or until new mail may have come."""

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        """Look for proof that a mail left. None proves nothing.

        `by_mark_only` says that the same words were sent shortly before, so they prove nothing.
        """

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        """Return the ids of those of the mails (one or more) that are seen in spam or trash.

        A mail that is merely missing does not count. This is called each minute with hundreds of
        mails, so it must not make a request for each.
        """

    def close(self) -> None: ...


@runtime_checkable
class WideReader(Protocol):
    """A reader that also lists `OTHER_FOLDERS`, and whose `fetch` takes their ids."""

    def other_pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        """List what has entered them since `position`, and reached the mailbox since `start`."""


@runtime_checkable
class QuotaReader(Protocol):
    """A reader that can see the mailbox's quota."""

    def check_room(self) -> None:
        """Raise MailboxFull if new mail would bounce."""


class Sender(Protocol):
    def check(self) -> None:
        """Raise MailboxDown unless a send could start. Sends nothing."""

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        """Try once. Ask `still_claimed` right before the write that cannot be taken back."""

    def file_copy(self, outgoing: Outgoing) -> None:
        """See that Sent holds one copy. Safe to repeat."""


@runtime_checkable
class FilingSender(Protocol):
    """A sender that can also do what `answered_mail` asks for."""

    def file_answered(self, provider_id: str) -> None:
        """Mark a mail read or archive it. Safe to repeat, and no error if it has left the inbox."""


def require_room(used: int, limit: int, unit: Literal["bytes", "mails"]) -> None:
    """Raise MailboxFull at a quota. A limit of 0 is none."""
    # A server refuses the mail that would not fit, so the last bytes are never used.
    needed = min(_ROOM_FOR_A_MAIL, limit // 10) if unit == "bytes" else 1
    if limit and used + needed > limit:
        raise MailboxFull(
            f"The mailbox is full ({used * 100 // limit}% of its quota), so new mail bounces. "
            "Delete mail and empty the trash, or have the quota raised."
        )


def came_before(head: bytes, start: datetime) -> bool:
    """Tell whether a mail reached the server before `start`, by its newest Received header.

    A sync tool or a migration gives old mail today's date. A mail with no such header counts as
    new.
    """
    last_hop = str(BytesHeaderParser().parsebytes(head[:MAX_HEAD_BYTES])["Received"])
    try:
        received = parsedate_to_datetime(last_hop.rpartition(";")[2])
        return (received + _CLOCK_SLACK).timestamp() < start.timestamp()
    except (ValueError, OverflowError):
        return False
