"""The folders beside an IMAP inbox: finding new mail in them, and looking into spam and trash."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

import structlog
from imapclient.exceptions import IMAPClientError
from pydantic import TypeAdapter

from sayso.channels import folder_names, trash
from sayso.channels.folder_names import is_bin_folder
from sayso.channels.imap import Settings
from sayso.channels.imap.session import ListedFolder, Session, day_before
from sayso.channels.mailbox import OTHER_FOLDERS, Folder, Page

FOLDERS_PER_READ = 50  # Each costs a request. Further ones take turns.

_ROLES: dict[bytes, Folder] = {b"\\junk": "junk", b"\\sent": "also_sent"}
_ALL_MAIL = b"\\all"
_NO_MAIL = frozenset((b"\\trash", b"\\drafts"))
_VIEWS = frozenset((_ALL_MAIL, b"\\flagged", b"\\important"))  # Of mail that lies elsewhere.
_EXCHANGE_ITEMS = ("calendar", "contacts", "journal", "tasks", "conversation history")
_EXCHANGE_LOGS = ("sync issues", "rss feeds")

# By folder: its UIDVALIDITY and UIDNEXT at the last look.
_Position = dict[str, tuple[int, int]]
_POSITION = TypeAdapter(_Position)

_BIN_FLAGS = frozenset((b"\\junk", b"\\trash"))
_BATCH = 200

log = structlog.get_logger()


class OtherFolders:
    """Finds new mail in Junk, in further Sent folders, and wherever mail is filed."""

    def __init__(self, session: Session, settings: Settings) -> None:
        self._session = session
        self._settings = settings
        self._next_turn: int | None = None
        self._roles: dict[str, Folder | None] = {}
        self._closed_to_us: set[str] = set()

    def pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        names = self._names(folder)
        stored = _POSITION.validate_json(position) if position else {}
        at = {name: stored[name] for name in names if name in stored}
        for name in self._this_turn(names) if folder == "filed" else names:
            status = self._status(name)
            if status is None or status == at.get(name):
                continue
            validity, next_uid = at.get(name, (0, 1))
            ids = self._ids(folder, name, next_uid if validity == status[0] else 1, start)
            at[name] = status
            yield Page(ids, _POSITION.dump_json(at).decode())

    def _this_turn(self, names: list[str]) -> list[str]:
        if self._next_turn is None:  # After downtime, any of them may hold news.
            self._next_turn = 0
            return names
        first = self._next_turn if self._next_turn < len(names) else 0
        self._next_turn = first + FOLDERS_PER_READ
        return names[first : self._next_turn]

    def _status(self, name: str) -> tuple[int, int] | None:
        with self._session.use() as client:
            try:
                status = client.folder_status(name, ["UIDVALIDITY", "UIDNEXT"])
            except client.AbortError:
                raise
            except IMAPClientError:
                if name not in self._closed_to_us:
                    self._closed_to_us.add(name)
                    log.warning(f"{self._settings.address} cannot open '{name}'. It is not read.")
                return None
        return status[b"UIDVALIDITY"], status[b"UIDNEXT"]

    def _ids(self, folder: Folder, name: str, first_uid: int, start: datetime) -> list[str]:
        """List a folder's new mail by date of arrival, since filing gives old mail a new uid."""
        validity = self._session.examine(name)[b"UIDVALIDITY"]
        with self._session.use() as client:
            uids = client.search(["UID", f"{first_uid}:*", "SINCE", day_before(start)])
        dates = self._session.dates(sorted(uid for uid in uids if uid >= first_uid))
        uids = sorted(uid for uid, date in dates.items() if date >= start)
        if folder == "filed":
            uids = self._session.without_redated(uids, start)
        return [f"{folder}/{validity}/{uid}/{name}" for uid in uids]

    def _names(self, folder: Folder) -> list[str]:
        if folder == OTHER_FOLDERS[0]:  # One listing serves a whole read.
            listed = self._session.own_folders()
            marks = {each.levels: each.marks for each in listed}
            wanted = (each for each in listed if each.holds_mail and not self._is_skipped(each))
            self._roles = {each.name: self._role(each, marks) for each in wanted}
        return [name for name, role in self._roles.items() if role == folder]

    def _role(
        self, listed: ListedFolder, marks: dict[tuple[str, ...], frozenset[bytes]]
    ) -> Folder | None:
        settings, levels = self._settings, listed.levels
        inherited = {mark for n in range(len(levels)) for mark in marks.get(levels[: n + 1], ())}
        if inherited & _NO_MAIL or (listed.marks & _VIEWS and not self._is_archive(listed)):
            return None
        by_mark = (role for mark, role in _ROLES.items() if mark in inherited)
        role = next(by_mark, folder_names.role_of(levels))
        if role == "also_sent":
            is_the_main_one = listed.name == self._session.sent_folder()
            return None if settings.sent_folder or is_the_main_one else role
        # Where the desk has only one folder of an account, the rest hold other mail.
        is_the_desks = settings.reads_inbox or listed.is_within(settings.folder)
        return role if role == "junk" or is_the_desks else None

    def _is_archive(self, listed: ListedFolder) -> bool:
        """Tell whether this is Gmail's All Mail, the only one that leaves out spam and trash."""
        with self._session.use() as client:
            is_gmail = client.has_capability("X-GM-EXT-1")
        return is_gmail and _ALL_MAIL in listed.marks and not self._settings.skip_folders

    def _is_skipped(self, listed: ListedFolder) -> bool:
        settings = self._settings
        read_anyway = ("inbox", settings.folder.lower(), (settings.sent_folder or "").lower())
        not_mail = (*_EXCHANGE_ITEMS, *_EXCHANGE_LOGS) if settings.hosted_by_microsoft else ()
        return listed.name.lower() in read_anyway or any(
            map(listed.is_within, (*settings.skip_folders, *not_mail))
        )


class Place(NamedTuple):
    folder: str
    validity: int
    uid: int


class Folders:
    """An account's folders for the `TrashFinder`. All are opened read-only."""

    def __init__(self, session: Session, inbox: str) -> None:
        self._session = session
        self._inbox = inbox

    def discarded(self, since: datetime) -> list[Place]:
        places = self._search(self._inbox, "DELETED", since)
        for name in self._names(of_bins=True):
            places += self._search(name, "ALL", since)[-trash.MAX_IN_A_BIN :]
        return places

    def kept(self, since: datetime) -> Iterator[list[Place]]:
        for name in (self._inbox, *self._names(of_bins=False)):
            yield self._search(name, "UNDELETED", since)

    def heads(self, places: Sequence[Place]) -> Iterator[tuple[Place, bytes]]:
        for _, group in groupby(places, key=lambda place: (place.folder, place.validity)):
            of_one_folder = list(group)
            for first in range(0, len(of_one_folder), _BATCH):
                batch = of_one_folder[first : first + _BATCH]
                yield from self._fetch(batch, f"BODY.PEEK[HEADER.FIELDS ({trash.IDENTITY_FIELDS})]")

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
            fetched = client.fetch([place.uid for place in places], [part])
        for place in places:
            for name, value in fetched.get(place.uid, {}).items():
                if name.startswith(b"BODY[") and value is not None:
                    yield place, value
