"""Finds new mail in an IMAP account's Junk, its further Sent folders, and where mail is filed."""

from collections.abc import Iterator
from datetime import datetime

import structlog
from imapclient.exceptions import IMAPClientError
from pydantic import TypeAdapter

from sayso.channels import folder_names
from sayso.channels.imap import Settings
from sayso.channels.imap.session import Listed, Session, day_before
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

log = structlog.get_logger()


class OtherFolders:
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
        """Filing gives old mail a new uid, and leaves its date of arrival."""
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
        self, listed: Listed, marks: dict[tuple[str, ...], frozenset[bytes]]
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

    def _is_archive(self, listed: Listed) -> bool:
        """At Gmail alone, All Mail leaves out spam and trash, and is the archive."""
        with self._session.use() as client:
            is_gmail = client.has_capability("X-GM-EXT-1")
        return is_gmail and _ALL_MAIL in listed.marks and not self._settings.skip_folders

    def _is_skipped(self, listed: Listed) -> bool:
        settings = self._settings
        read_anyway = ("inbox", settings.folder.lower(), (settings.sent_folder or "").lower())
        not_mail = (*_EXCHANGE_ITEMS, *_EXCHANGE_LOGS) if settings.hosted_by_microsoft else ()
        return listed.name.lower() in read_anyway or any(
            map(listed.is_within, (*settings.skip_folders, *not_mail))
        )
