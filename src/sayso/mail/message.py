"""A mail as the rest of Sayso sees it."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class UnreadableMail(Exception):
    """The bytes are no mail, or pass a limit. The message says which, and holds no mail text."""


class Authentication(StrEnum):
    """What the receiving server said of DMARC for the From domain."""

    PASS = "pass"
    FAIL = "fail"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Address:
    """One address from a header, with the name that is shown beside it."""

    address: str  # Lower case; empty if the header is missing.
    name: str = ""

    @property
    def local_part(self) -> str:
        return self.address.partition("@")[0]


@dataclass(frozen=True)
class Attachment:
    """A file that the sender attached or pasted in. Its content is not kept."""

    filename: str
    content_type: str
    size: int


@dataclass(frozen=True)
class Bounce:
    """A delivery report. A mere delay notice has `failed` false."""

    failed: bool
    message_ids: tuple[str, ...]  # Of the mail that it reports on, as far as it tells.
    recipients: tuple[str, ...]
    status: str  # Such as "5.1.1"; empty if it gives none.


@dataclass(frozen=True)
class Headers:
    """Decoded headers. Message ids keep their angle brackets and are printable ASCII."""

    sender: Address
    reply_to: tuple[Address, ...]
    to: tuple[Address, ...]
    cc: tuple[Address, ...]
    subject: str
    message_id: str | None
    in_reply_to: tuple[str, ...]
    references: tuple[str, ...]
    date: datetime | None


@dataclass(frozen=True)
class Mail:
    """A parsed mail. It is stored as JSON, so its fields must keep their names."""

    headers: Headers
    text: str  # The reply text: what the sender typed, without quoted history.
    full_text: str  # Everything that a mail client would show.
    hidden_text: str  # What HTML styling hides from a reader.
    attachments: tuple[Attachment, ...]  # Without signature logos.
    robot: str | None  # Why it counts as automated mail, in plain words. None if a person wrote it.
    bounce: Bounce | None
    forwarded: bool
    authentication: Authentication
    action_needed: str | None = None  # Why a person must see this automated mail, in plain words.
    is_damaged: bool = False  # Its structure is broken, so a part of it may have gone unread.
    is_form: bool = False  # A web form sent it for a visitor.

    @property
    def quoted_text(self) -> str:
        """The lines of `full_text` that are not the sender's own."""
        own = set(self.text.split("\n"))
        return "\n".join(line for line in self.full_text.split("\n") if line not in own)


@dataclass(frozen=True)
class MailboxContext:
    """What the mailbox knows that the mail itself cannot be trusted to tell."""

    own_addresses: frozenset[str] = frozenset()  # The mailbox's address, aliases and groups.
    form_senders: frozenset[str] = frozenset()  # Mail from these is a web form.
    authserv_id: str | None = None  # How the receiving server signs Authentication-Results.
    microsoft: bool = False  # Microsoft needs no `authserv_id`.
    earlier_texts: tuple[str, ...] = ()  # The messages of this thread that we hold.

    def owns(self, address: str) -> bool:
        return any(address == own.lower() for own in self.own_addresses)
