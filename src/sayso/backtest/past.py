"""The mail of the past days, alike for a mailbox and an export."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sayso.errors import ConfigError
from sayso.inbound.threads import links_of
from sayso.mail.headers import fingerprint, read_headers

# Mail from just before the period is read too, so that a thread which runs into it is known.
LEAD_IN = timedelta(days=7)
MAX_MAILS = 100_000


@dataclass(frozen=True)
class Period:
    days: int
    end: datetime

    @property
    def start(self) -> datetime:
        return self.end - timedelta(days=self.days)


@dataclass(frozen=True, slots=True)
class PastMail:
    """Its bytes stay on disk."""

    place: str  # Where a person would look for it.
    at: datetime
    is_in_sent: bool
    is_too_large: bool
    links: tuple[str, ...]
    read: Callable[[], bytes]


@dataclass
class Past:
    period: Period
    places: list[str]
    is_export: bool
    left_out: Counter[str] = field(default_factory=Counter)  # By "duplicate" and the like.
    mails: dict[Hashable, PastMail] = field(default_factory=dict)

    def add(
        self,
        place: str,
        at: datetime,
        read: Callable[[], bytes],
        *,
        is_in_sent: bool,
        is_too_large: bool,
        thread_id: str | None,
    ) -> None:
        raw = read()
        headers = read_headers(raw)
        # An export or a list may write a copy's body anew, so its headers come first.
        key: Hashable = fingerprint(raw) if raw else object()
        if headers.message_id and headers.date:
            people = (headers.sender, headers.reply_to, headers.to)
            key = (headers.message_id, headers.date, hash((people, headers.subject)))
        known = self.mails.get(key)
        if known and at >= self.period.start:
            self.left_out["duplicate"] += 1
        if known is None or (is_in_sent and not known.is_in_sent):
            links = tuple(links_of(headers, thread_id))
            self.mails[key] = PastMail(place, at, is_in_sent, is_too_large, links, read)


def refuse_if_too_many(count: int) -> None:
    if count > MAX_MAILS:
        raise ConfigError(f"These days hold over {MAX_MAILS:,} mails. Give fewer --days.")
