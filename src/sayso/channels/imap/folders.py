"""An IMAP account's folders, as the look into spam and trash needs them. All are read-only."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from sayso.channels import bins
from sayso.channels.folder_names import is_bin_folder
from sayso.channels.imap.session import Session

_BIN_FLAGS = frozenset((b"\\junk", b"\\trash"))
_BATCH = 200


class Place(NamedTuple):
    folder: str
    validity: int
    uid: int


class Folders:
    def __init__(self, session: Session, inbox: str) -> None:
        self._session = session
        self._inbox = inbox

    def discarded(self, since: datetime) -> list[Place]:
        places = self._search(self._inbox, "DELETED", since)
        for name in self._names(of_bins=True):
            places += self._search(name, "ALL", since)[-bins.MAX_IN_A_BIN :]
        return places

    def kept(self, since: datetime) -> Iterator[list[Place]]:
        for name in (self._inbox, *self._names(of_bins=False)):
            yield self._search(name, "UNDELETED", since)

    def heads(self, places: Sequence[Place]) -> Iterator[tuple[Place, bytes]]:
        for _, group in groupby(places, key=lambda place: (place.folder, place.validity)):
            of_one_folder = list(group)
            for first in range(0, len(of_one_folder), _BATCH):
                batch = of_one_folder[first : first + _BATCH]
                yield from self._fetch(batch, f"BODY.PEEK[HEADER.FIELDS ({bins.LABEL_FIELDS})]")

    def content(self, place: Place, max_bytes: int) -> bytes | None:
        return dict(self._fetch([place], f"BODY.PEEK[]<0.{max_bytes}>")).get(place)

    def _names(self, *, of_bins: bool) -> Iterator[str]:
        for each in self._session.folders():
            is_bin = bool(each.marks & _BIN_FLAGS) or is_bin_folder(each.levels)
            if is_bin == of_bins and each.name != self._inbox and each.holds_mail:
                yield each.name

    def _search(self, folder: str, state: str, since: datetime) -> list[Place]:
        validity = self._session.examine(folder)[b"UIDVALIDITY"]
        with self._session.use() as client:
            uids = client.search([state, "SINCE", since.date()])
        return [Place(folder, validity, uid) for uid in sorted(uids)]

    def _fetch(self, places: list[Place], part: str) -> Iterator[tuple[Place, bytes]]:
        folder, validity, _ = places[0]
        if self._session.selected != (folder, validity):
            self._session.examine(folder)
        if self._session.selected != (folder, validity):
            return
        with self._session.use() as client:
            answers = client.fetch([place.uid for place in places], [part])
        for place in places:
            for name, value in answers.get(place.uid, {}).items():
                if name.startswith(b"BODY[") and value is not None:
                    yield place, value
