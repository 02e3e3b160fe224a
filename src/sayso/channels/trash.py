"""Finds mail in spam and trash over IMAP and in a Maildir, where a move gives it a new id.

A copy there proves little alone. Many clients file a mail by copying it and marking the original
as deleted, so a mail is discarded only if no other folder keeps it.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, Protocol, TypeVar

from sayso.channels.mailbox import Taken
from sayso.mail.headers import fingerprint, read_headers

IDENTITY_FIELDS = "MESSAGE-ID DATE FROM SUBJECT"
MAX_IN_A_BIN = 10_000  # Of a flood, only the last to enter are looked at.

_MAX_REMEMBERED = 200_000
_SLACK = timedelta(days=1)  # IMAP searches by the day, in the server's time zone.

Place = TypeVar("Place", bound=Hashable)


class Folders(Protocol[Place]):
    """A mailbox's folders. A `Place` names one copy of a mail. Each call may raise MailboxDown."""

    def discarded(self, since: datetime) -> list[Place]:
        """List what is in spam or trash, or is marked as deleted in the inbox."""

    def kept(self, since: datetime) -> Iterator[list[Place]]:
        """List, for each other folder, what is not marked as deleted. The inbox comes first."""

    def heads(self, places: Sequence[Place]) -> Iterable[tuple[Place, bytes]]:
        """Fetch at least the `IDENTITY_FIELDS` of those copies that are still there."""

    def content(self, place: Place, max_bytes: int) -> bytes | None: ...


class _Identity(NamedTuple):
    """Hashes of the headers that all copies of a mail share, even if a client wrote one anew."""

    message_id: int
    rest: int


class TrashFinder(Generic[Place]):
    """Finds discarded mail. It reads each copy once, so a repeated look costs only listings."""

    def __init__(self, folders: Folders[Place]) -> None:
        self._folders = folders
        self._identities: dict[Place, _Identity] = {}
        self._fingerprints: dict[tuple[Place, int], str] = {}

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        """Return the ids of the mails that have a discarded copy and no other."""
        if len(self._identities) > _MAX_REMEMBERED:
            self._identities.clear()
            self._fingerprints.clear()
        found = self._with_a_discarded_copy(mails)
        for places in self._folders.kept(_since(found)) if found else ():
            identities = self._identify(places)
            if len(identities) < len(places):  # Mail is on the move, and may slip past this look.
                return set()
            kept = set(identities.values())
            if not (
                found := {
                    mail: identity for mail, identity in found.items() if identity not in kept
                }
            ):
                break
        return {mail.provider_id for mail in found}

    def _with_a_discarded_copy(self, mails: Sequence[Taken]) -> dict[Taken, _Identity]:
        by_id: dict[int, list[Taken]] = {}
        for mail in mails:
            by_id.setdefault(hash(mail.message_id), []).append(mail)
        return {
            mail: identity
            for place, identity in self._identify(self._folders.discarded(_since(mails))).items()
            for mail in by_id.get(identity.message_id, ())
            if self._is_copy(place, mail)
        }

    def _identify(self, places: list[Place]) -> dict[Place, _Identity]:
        for place, head in self._folders.heads([p for p in places if p not in self._identities]):
            headers = read_headers(head)
            rest = (headers.date, headers.sender.address, headers.subject)
            self._identities[place] = _Identity(hash(headers.message_id), hash(rest))
        return {place: self._identities[place] for place in places if place in self._identities}

    def _is_copy(self, place: Place, mail: Taken) -> bool:
        """Compare fingerprints, since different mails can share a Message-ID or lack one."""
        key = (place, mail.max_bytes)
        if key not in self._fingerprints and (raw := self._folders.content(*key)):
            self._fingerprints[key] = fingerprint(raw)
        return self._fingerprints.get(key, "") == mail.fingerprint


def _since(mails: Iterable[Taken]) -> datetime:
    return min(mail.received_at for mail in mails) - _SLACK
