"""Spam and trash where a move gives a mail a new id: over IMAP and in a Maildir.

A copy there proves little alone. Many clients file a mail by copying it and marking the original
as deleted, so a mail is discarded only if no other folder keeps it.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, Protocol, TypeVar

from sayso.channels.mailbox import Taken
from sayso.mail.headers import fingerprint, read_headers

LABEL_FIELDS = "MESSAGE-ID DATE FROM SUBJECT"
MAX_IN_A_BIN = 10_000  # Of a flood, only the last to enter are looked at.

_MAX_REMEMBERED = 200_000
_SLACK = timedelta(days=1)  # IMAP searches by the day, in the server's time zone.

Place = TypeVar("Place", bound=Hashable)


class Folders(Protocol[Place]):
    """A place names one copy, and never another. Each call may raise MailboxDown."""

    def discarded(self, since: datetime) -> list[Place]:
        """What is in spam or trash, or is marked as deleted in the inbox."""

    def kept(self, since: datetime) -> Iterator[list[Place]]:
        """What each other folder holds that is not marked as deleted, the inbox first."""

    def heads(self, places: Sequence[Place]) -> Iterable[tuple[Place, bytes]]:
        """At least `LABEL_FIELDS` of those that are still there."""

    def content(self, place: Place, max_bytes: int) -> bytes | None: ...


class _Label(NamedTuple):
    """What copies of a mail share, even if a client wrote one anew. It holds no text."""

    message_id: int
    rest: int


class TrashFinder(Generic[Place]):
    """Reads each copy once, so a look at folders that have not changed costs only listings."""

    def __init__(self, folders: Folders[Place]) -> None:
        self._folders = folders
        self._labels: dict[Place, _Label] = {}
        self._fingerprints: dict[tuple[Place, int], str] = {}

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        if len(self._labels) > _MAX_REMEMBERED:
            self._labels.clear()
            self._fingerprints.clear()
        found = self._with_a_discarded_copy(mails)
        for places in self._folders.kept(_since(found)) if found else ():
            labels = self._labelled(places)
            if len(labels) < len(places):  # Mail is on the move, and may slip past this look.
                return set()
            kept = set(labels.values())
            if not (found := {mail: label for mail, label in found.items() if label not in kept}):
                break
        return {mail.provider_id for mail in found}

    def _with_a_discarded_copy(self, mails: Sequence[Taken]) -> dict[Taken, _Label]:
        by_id: dict[int, list[Taken]] = {}
        for mail in mails:
            by_id.setdefault(hash(mail.message_id), []).append(mail)
        return {
            mail: label
            for place, label in self._labelled(self._folders.discarded(_since(mails))).items()
            for mail in by_id.get(label.message_id, ())
            if self._is_copy(place, mail)
        }

    def _labelled(self, places: list[Place]) -> dict[Place, _Label]:
        for place, head in self._folders.heads([p for p in places if p not in self._labels]):
            headers = read_headers(head)
            rest = (headers.date, headers.sender.address, headers.subject)
            self._labels[place] = _Label(hash(headers.message_id), hash(rest))
        return {place: self._labels[place] for place in places if place in self._labels}

    def _is_copy(self, place: Place, mail: Taken) -> bool:
        """Different mails can share a Message-ID, or lack one."""
        key = (place, mail.max_bytes)
        if key not in self._fingerprints and (raw := self._folders.content(*key)):
            self._fingerprints[key] = fingerprint(raw)
        return self._fingerprints.get(key, "") == mail.fingerprint


def _since(mails: Iterable[Taken]) -> datetime:
    return min(mail.received_at for mail in mails) - _SLACK
