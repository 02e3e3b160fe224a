"""Reads over IMAP. Folders are opened read-only and bodies are peeked at, so no flag changes."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError
from imapclient.imapclient import Quota
from pydantic import BaseModel

from sayso.channels import email
from sayso.channels.imap import Settings
from sayso.channels.imap.folders import Folders, OtherFolders
from sayso.channels.imap.session import LONG_AGO, Session, day_before
from sayso.channels.mailbox import (
    Fetched,
    FetchFailed,
    Folder,
    MailboxDown,
    Page,
    Taken,
    require_room,
)
from sayso.channels.trash import TrashFinder
from sayso.gate.outcome import Outgoing, Sent
from sayso.net.oauth.app import GrantLapsed, TokenStore

_PAGE_SIZE = 200
_IDLE_TURN_SECONDS = 0.5  # How soon a stop is noticed.
_MAX_COPIES = 5


class _Position(BaseModel):
    validity: int
    uid: int  # The last one listed.
    start: datetime  # Mail from before this was never ours to take.
    rescan_through: int = 0  # Up to this uid, mail may be from before the start.


class Reader:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._session = Session(settings, token_store)
        self._next_inbox_uid: int | None = None
        self._trash = TrashFinder(Folders(self._session, settings.folder))
        self._other_folders = OtherFolders(self._session, settings)

    def check(self) -> None:
        self._examine(self._settings.folder)

    def check_room(self) -> None:
        for quota in self._quotas():
            if quota.resource.upper() == "STORAGE":
                require_room(quota.usage * 1024, quota.limit * 1024, "bytes")
            elif quota.resource.upper() == "MESSAGE":
                require_room(quota.usage, quota.limit, "mails")

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        name = self._name_of(folder)
        if name is None:  # No Sent yet. All that it will ever hold is new.
            if position is None:
                yield Page([], _Position(validity=0, uid=0, start=LONG_AGO).model_dump_json())
            return
        status = self._examine(name)
        if folder == "inbox":
            self._next_inbox_uid = status.get(b"UIDNEXT")
        at = _Position.model_validate_json(position) if position else self._first_position(status)
        if at.validity != status[b"UIDVALIDITY"]:
            # Every uid has changed. What was taken before is told by its fingerprint later.
            newest = self._newest_uid(status)
            at = _Position(
                validity=status[b"UIDVALIDITY"], uid=0, start=at.start, rescan_through=newest
            )
        uids = self._uids_after(at, status)
        if not uids and at.model_dump_json() != position:
            yield Page([], at.model_dump_json())
        for first in range(0, len(uids), _PAGE_SIZE):
            batch = uids[first : first + _PAGE_SIZE]
            if not self._is_open(name, at.validity):
                return
            ids = [f"{folder}/{at.validity}/{uid}" for uid in self._since_start(batch, at)]
            yield Page(ids, at.model_copy(update={"uid": batch[-1]}).model_dump_json())
        if folder == "inbox" and (vanished := self._vanished(at, uids, status)):
            at.uid = max([self._newest_uid(status), *uids])
            yield Page([], at.model_dump_json(), vanished=vanished)

    def other_pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        return self._other_folders.pages(folder, position, start)

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        _, validity, uid, *named = provider_id.split("/", 3)
        name = named[0] if named else self._name_of(folder)
        if named and not self._is_there(named[0]):
            return None
        if name is None or not self._is_open(name, int(validity)):
            return None
        try:
            return self._fetch(int(uid), max_bytes)
        except GrantLapsed:
            raise
        except MailboxDown:
            raise FetchFailed("The IMAP server failed to hand over a message.") from None

    def wait(self, seconds: float, stop: threading.Event) -> None:
        try:
            with self._session.use() as client:
                if self._settings.idle and client.has_capability("IDLE"):
                    self._idle(client, seconds, stop)
                else:
                    stop.wait(seconds)
        except MailboxDown:  # The next read connects again, or reports why it cannot.
            stop.wait(min(seconds, 1))

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        letter = email.letter_of(outgoing)
        self.check()
        # The inbox is where a Bcc to ourselves arrives.
        for name in filter(None, (self._session.sent_folder(), self._settings.folder)):
            for uid in self._session.search_for(name, letter)[:_MAX_COPIES]:
                copy = self._fetch(uid, email.MAX_COPY_BYTES)
                if copy and email.is_copy_of(copy.raw, letter):
                    return Sent(letter.message_id, file_copy_after=timedelta(0))
        return None

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        return self._trash.discarded(mails)

    def close(self) -> None:
        self._session.close()

    def _quotas(self) -> list[Quota]:
        with self._session.use() as client:
            try:
                return list(client.get_quota_root(self._settings.folder)[1])
            except client.AbortError:
                raise
            except (IMAPClientError, LookupError):  # The server has none, or will not tell.
                return []

    def _vanished(self, at: _Position, uids: list[int], status: dict[bytes, Any]) -> int:
        """Count the uids that were given out and are gone. Exchange skips uids by itself."""
        settings = self._settings
        if settings.reads_inbox or settings.hosted_by_microsoft or at.uid < at.rescan_through:
            return 0
        newest = status.get(b"UIDNEXT", 0) - 1
        return int(max(0, newest - at.uid - sum(uid <= newest for uid in uids)))

    def _idle(self, client: IMAPClient, seconds: float, stop: threading.Event) -> None:
        next_uid = self._session.examine(self._settings.folder).get(b"UIDNEXT")
        if self._next_inbox_uid not in (None, next_uid):
            return  # Mail came while the last was being stored.
        deadline = time.monotonic() + seconds
        client.idle()
        while not stop.is_set() and (started := time.monotonic()) < deadline:
            turn = min(deadline - started, _IDLE_TURN_SECONDS)
            # A closed connection returns at once, with nothing.
            if client.idle_check(turn) or time.monotonic() - started < turn / 2:
                break
        client.idle_done()

    def _name_of(self, folder: Folder) -> str | None:
        if folder == "inbox":
            return self._settings.folder
        try:
            return self._session.sent_folder()
        except MailboxDown:
            self.check()
            return self._session.sent_folder()

    def _examine(self, name: str) -> dict[bytes, Any]:
        if self._session.selected:  # Servers drop idle connections, so one failure means little.
            with suppress(MailboxDown):
                return self._session.examine(name)
        return self._session.examine(name)

    def _is_there(self, name: str) -> bool:
        """Tell whether a folder still exists. It can go while a mail waits to be fetched again."""
        selected = self._session.selected
        is_selected = selected is not None and selected[0] == name
        return is_selected or any(each.name == name for each in self._session.folders())

    def _is_open(self, name: str, validity: int) -> bool:
        if self._session.selected != (name, validity):
            self._examine(name)
        return self._session.selected == (name, validity)

    def _first_position(self, status: dict[bytes, Any]) -> _Position:
        validity, newest = status[b"UIDVALIDITY"], self._newest_uid(status)
        if since := self._settings.since:
            return _Position(validity=validity, uid=0, start=since, rescan_through=newest)
        # The start is read off the server's own dates, since its clock may differ from ours.
        start = LONG_AGO
        if count := status[b"EXISTS"]:
            with self._session.use() as client:
                last = client.search([f"{max(1, count - _PAGE_SIZE)}:*"])
            dates = (
                date for date in self._session.dates(last).values() if date <= datetime.now(UTC)
            )
            start = max(dates, default=LONG_AGO) + timedelta(seconds=1)
        return _Position(validity=validity, uid=newest, start=start)

    def _newest_uid(self, status: dict[bytes, Any]) -> int:
        if b"UIDNEXT" in status:
            return int(status[b"UIDNEXT"]) - 1
        with self._session.use() as client:
            return int(max(client.search(["ALL"]), default=0))

    def _uids_after(self, at: _Position, status: dict[bytes, Any]) -> list[int]:
        if not status[b"EXISTS"] or status.get(b"UIDNEXT") == at.uid + 1:
            return []
        criteria: list[object] = ["UID", f"{at.uid + 1}:*"]
        if at.uid < at.rescan_through:  # Or every old mail's date would be fetched.
            criteria += ["OR", "SINCE", day_before(at.start), "UID", f"{at.rescan_through}:*"]
        with self._session.use() as client:
            # "n:*" includes the newest message even when its uid is below n.
            return sorted(uid for uid in client.search(criteria) if uid > at.uid)

    def _since_start(self, uids: list[int], at: _Position) -> list[int]:
        dates = self._session.dates([uid for uid in uids if uid <= at.rescan_through])
        recent = [uid for uid, date in dates.items() if date >= at.start]
        old = dates.keys() - self._session.without_redated(recent, at.start)
        return [uid for uid in uids if uid not in old]

    def _fetch(self, uid: int, max_bytes: int) -> Fetched | None:
        with self._session.use() as client:
            wanted = ["FLAGS", "INTERNALDATE", f"BODY.PEEK[]<0.{max_bytes}>"]
            item = client.fetch([uid], wanted).get(uid)
            if item is None and not client.search(["UID", str(uid)]):
                return None
        if item and b"\\Draft" in item.get(b"FLAGS", ()):
            return None
        raw = item and item.get(b"BODY[]<0>", item.get(b"BODY[]"))
        if raw is None:
            raise MailboxDown("The IMAP server lists a message that it does not hand over.")
        return Fetched(raw, item.get(b"INTERNALDATE") or datetime.now(UTC))
