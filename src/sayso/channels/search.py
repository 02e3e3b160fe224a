"""Searching and reading a mailbox on demand: read-only, bounded, and alike for every kind."""

import re
import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Protocol, TypeVar

from sayso.channels.mailbox import Fetched
from sayso.errors import SaysoError
from sayso.mail.message import Headers

MAX_RESULTS = 100
MAX_SEARCH_PAGES = 10
MAX_QUERY_LENGTH = 1000
MAX_TERMS = 20
MAX_MESSAGE_BYTES = 5_000_000

# What ends or widens a quoted term in some provider's syntax. Gmail has no way to escape it.
_SEPARATORS = re.compile(r'[\s\x00-\x1f\x7f\ud800-\udfff"“”„‟＂«»\\*%(){}\[\]<>]+')

Item = TypeVar("Item")


@dataclass(frozen=True)
class Query:
    """A search in which every word of each field must occur. No word is read as an operator.

    Providers match loosely, so a caller that needs an exact subject compares it after reading.
    """

    words: str = ""
    subject: str = ""
    sender: str = ""
    limit: int = 20
    message_id: str = ""  # In its angle brackets. It takes the place of the three texts.
    # Applied before the limit by a mailbox that can see subjects cheaply; others ignore it.
    keeps_subject: Callable[[str], bool] | None = None

    def __post_init__(self) -> None:
        if max(map(len, (self.words, self.subject, self.sender))) > MAX_QUERY_LENGTH:
            raise SaysoError(f"A search text holds up to {MAX_QUERY_LENGTH} characters.")
        if not 1 <= self.limit <= MAX_RESULTS:
            raise SaysoError(f"A search gives from 1 to {MAX_RESULTS} messages.")

    def terms(self, words: str, subject: str, sender: str) -> list[tuple[str, str]]:
        """Pair each term with the provider's name for its field. Each is safe inside quotes."""
        fields = ((subject, self.subject), (sender, self.sender), (words, self.words))
        return [(name, term) for name, text in fields for term in _terms(text)]


@dataclass(frozen=True)
class Found:
    ids: tuple[str, ...]
    exhausted: bool  # False if a limit was met, so that there may be more.

    @classmethod
    def first(cls, ids: list[str], limit: int, *, complete: bool = True) -> "Found":
        return cls(tuple(ids[:limit]), complete and len(ids) <= limit)


NOTHING = Found((), exhausted=True)


@dataclass(frozen=True)
class Message:
    raw: bytes
    received_at: datetime
    is_cut: bool  # It is over MAX_MESSAGE_BYTES, and `raw` is only its beginning.
    link: str | None = None
    thread_id: str | None = None  # Where a reply must name it to join the thread.


class Browser(Protocol):
    """Searches a mailbox, without its spam, drafts and trash. It serves one thread.

    Each call may raise MailboxDown or FetchFailed.
    """

    def search(self, query: Query) -> Found:
        """Find the ids of matching mail, newest first."""

    def read(self, message_id: str) -> Message | None:
        """Fetch a mail. None if the id names none, even if it is malformed."""

    def thread(self, message_id: str) -> Found:
        """Find the ids of a mail's thread, oldest first, up to MAX_RESULTS."""

    def close(self) -> None: ...


def message_of(fetched: Fetched) -> Message:
    """Make a `Message` without a link from a fetch of up to MAX_MESSAGE_BYTES + 1."""
    is_cut = len(fetched.raw) > MAX_MESSAGE_BYTES
    return Message(fetched.raw[:MAX_MESSAGE_BYTES], fetched.received_at, is_cut)


def first_pages(pages: Iterable[tuple[list[Item], bool]], limit: int) -> tuple[list[Item], bool]:
    """Collect pages until there are over `limit` items, and tell whether that was all.

    Each page comes with whether it is the last.
    """
    items: list[Item] = []
    is_complete = False
    for page, is_last in islice(pages, MAX_SEARCH_PAGES):
        items, is_complete = items + page, is_last
        if len(items) > limit:
            break
    return items, is_complete


def thread_root(headers: Headers) -> str | None:
    """Return the first id that a mail cites. Mails that share it are one thread."""
    return next(iter((*headers.references, *headers.in_reply_to)), headers.message_id)


def _terms(text: str) -> list[str]:
    words = (word.strip(string.punctuation) for word in _SEPARATORS.split(text))
    return list(dict.fromkeys(word for word in words if any(map(str.isalnum, word))))[:MAX_TERMS]
