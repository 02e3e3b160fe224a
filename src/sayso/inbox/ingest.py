"""Step 1: copies new messages from a mailbox into the database, without reading what they say."""

import threading
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

import structlog
from sqlalchemy import Connection, select

from sayso.channels.mailbox import (
    FOLDERS,
    OTHER_FOLDERS,
    Fetched,
    FetchFailed,
    Folder,
    Page,
    Reader,
    WideReader,
)
from sayso.config.sources import MailboxSettings
from sayso.desk.case import HEAD_BYTES
from sayso.desk.reasons import Reason
from sayso.gate import alerts
from sayso.inbox.stored import SET_ASIDE, Kind
from sayso.store import AnyRow, Database, Transaction
from sayso.store.tables import bodies, cursors, failed_fetches, messages
from sayso.text import counted

MAX_FETCH_TRIES = 5  # Then it is set aside for a person, and holds up no send.
_LAST_TRY = 180  # About a week, at the slowest pace.
_SLOWEST_PAUSE_SECONDS = 3600
_IDS_PER_QUERY = 500
# The cursor that holds the moment from which mail in the other folders counts. It follows a month
# behind, so that filing or renaming years of mail does not have it all fetched again.
_START = "start"
_START_LAG = timedelta(days=31)

log = structlog.get_logger()


class Ingester:
    """Copies one mailbox, and keeps a cursor for each of its folders."""

    def __init__(
        self, database: Database, name: str, mailbox: MailboxSettings, max_bytes: int
    ) -> None:
        self._database = database
        self._name = name
        self._mailbox = mailbox
        self._max_bytes = max_bytes
        self._one_at_a_time = threading.Lock()
        self.newest_mail: datetime | None = None  # The latest arrival that this process stored.

    def has_begun(self) -> bool:
        return _START in self._positions()

    def has_read_inbox(self) -> bool:
        return "inbox" in self._positions()

    def begin(self, reader: Reader, start: datetime, on_progress: Callable[[], None]) -> None:
        """Make the first read, from the reader's `since`. The other folders count from `start`."""
        with self._one_at_a_time:
            self._read_main_folders(reader, self._positions(), on_progress)
            with self._database.write() as transaction:
                self._move_cursor(transaction, _START, start.isoformat())

    def read(self, reader: Reader, on_progress: Callable[[], None] = lambda: None) -> bool:
        """Copy all that is new. False before `begin`, or while a failed fetch is to be retried."""
        with self._one_at_a_time:
            positions = self._positions()
            if _START not in positions:
                return False
            self._read_main_folders(reader, positions, on_progress)
            self._read_other_folders(reader, positions, on_progress)
            return self._retry_failed(reader)

    def _read_main_folders(
        self, reader: Reader, positions: dict[str, str], on_progress: Callable[[], None]
    ) -> None:
        for folder in FOLDERS:
            position = positions.get(folder)
            self._copy_pages(reader, folder, reader.pages(folder, position), position, on_progress)

    def _read_other_folders(
        self, reader: Reader, positions: dict[str, str], on_progress: Callable[[], None]
    ) -> None:
        if not isinstance(reader, WideReader):
            return
        start = datetime.fromisoformat(positions[_START])
        for folder in OTHER_FOLDERS:
            position = positions.get(folder)
            pages = reader.other_pages(folder, position, start)
            self._copy_pages(reader, folder, pages, position, on_progress)
        if start < (later := self._database.now() - _START_LAG) - timedelta(days=1):
            with self._database.write() as transaction:
                self._move_cursor(transaction, _START, later.isoformat())

    def _positions(self) -> dict[str, str]:
        with self._database.read() as connection:
            rows = connection.execute(select(cursors).filter_by(mailbox=self._name)).all()
        return {row.folder: row.position for row in rows if self._still_holds(row)}

    def _still_holds(self, cursor: AnyRow) -> bool:
        # A new `since` reads again from there. Taking it away must not skip ahead to now.
        since = self._mailbox.since
        is_new_since = since and not (
            cursor.since and abs(since - cursor.since).total_seconds() < 1
        )
        return cursor.kind == self._mailbox.kind and not is_new_since

    def _copy_pages(
        self,
        reader: Reader,
        folder: Folder,
        pages: Iterator[Page],
        position: str | None,
        on_progress: Callable[[], None],
    ) -> None:
        for page in pages:
            if page.vanished:
                self._alert_of_vanished(page.vanished)
            for _ in self._copy_page(reader, folder, page, position):
                on_progress()
            position = page.position

    def _alert_of_vanished(self, count: int) -> None:
        message = (
            f"Sayso did not get to read {counted(count, 'mail')} that left the desk's folder. "
            "Look in the account's other folders for mail that is still unanswered."
        )
        with self._database.write() as transaction:
            alerts.raise_for_account(transaction, "mail_skipped", self._name, message)

    def _copy_page(
        self, reader: Reader, folder: Folder, page: Page, position: str | None
    ) -> Iterator[None]:
        """Copy the new messages of a page, and yield after each."""
        if position is None:
            self._mark_start(folder, page.from_before)
        with self._database.read() as connection:
            new = self._unseen(connection, page.ids)
        # One message a transaction keeps memory flat. The cursor moves with the last.
        for provider_id in new:
            fetched = self._fetch(reader, folder, provider_id)
            with self._database.write() as transaction:
                self._store(transaction, folder, provider_id, fetched, tries=1)
                if provider_id == new[-1]:
                    self._move_cursor(transaction, folder, page.position)
            yield
        if not new and page.position != position:
            with self._database.write() as transaction:
                self._move_cursor(transaction, folder, page.position)

    def _mark_start(self, folder: Folder, from_before: Sequence[str]) -> None:
        """Note the ids of the messages that were there before Sayso, so that they are skipped."""
        with self._database.write() as transaction:
            connection = transaction.connection
            place = {"mailbox": self._name, "folder": folder, "kind": Kind.FROM_BEFORE}
            connection.execute(messages.delete().filter_by(**place))
            if old := self._unseen(connection, from_before):
                row = place | {"received_at": transaction.now}
                connection.execute(messages.insert(), [row | {"provider_id": each} for each in old])

    def _retry_failed(self, reader: Reader) -> bool:
        """Retry the failed fetches that are due. False while one still holds up sending."""
        failed = select(failed_fetches).where(failed_fetches.c.mailbox == self._name)
        with self._database.read() as connection:
            waiting = connection.execute(failed).all()
        for row in waiting:
            if row.due_at <= self._database.now():
                fetched = self._fetch(reader, row.folder, row.provider_id)
                with self._database.write() as transaction:
                    same = {"mailbox": self._name, "provider_id": row.provider_id}
                    transaction.connection.execute(failed_fetches.delete().filter_by(**same))
                    self._store(transaction, row.folder, row.provider_id, fetched, row.tries + 1)
        with self._database.read() as connection:
            holding = failed.where(failed_fetches.c.tries < MAX_FETCH_TRIES)
            return not waiting or connection.execute(holding).first() is None

    def _fetch(
        self, reader: Reader, folder: Folder, provider_id: str
    ) -> Fetched | FetchFailed | None:
        try:
            return reader.fetch(folder, provider_id, self._max_bytes + 1)
        except FetchFailed as failure:
            log.warning(str(failure), mailbox=self._name, provider_id=provider_id)
            return failure

    def _store(
        self,
        transaction: Transaction,
        folder: Folder,
        provider_id: str,
        fetched: Fetched | FetchFailed | None,
        tries: int,
    ) -> None:
        """Store a message, or schedule a retry of its fetch.

        After `MAX_FETCH_TRIES` an empty stand-in is stored too, which stops for a person.
        """
        connection = transaction.connection
        if fetched is None or not self._unseen(connection, [provider_id]):
            return
        key = {"mailbox": self._name, "provider_id": provider_id, "folder": folder}
        problem = None
        if isinstance(fetched, FetchFailed):
            if tries < _LAST_TRY:
                pause = timedelta(seconds=min(2 ** (tries - 1), _SLOWEST_PAUSE_SECONDS))
                again = {"tries": tries, "due_at": transaction.now + pause}
                connection.execute(failed_fetches.insert().values(key | again))
            key["provider_id"] = stand_in = provider_id + SET_ASIDE
            if tries != MAX_FETCH_TRIES or not self._unseen(connection, [stand_in]):
                return
            fetched, problem = Fetched(b"", transaction.now), Reason.UNREADABLE
        elif fetched.is_cut or len(fetched.raw) > self._max_bytes:
            problem = Reason.TOO_LARGE
        stored_as = "sent" if folder == "also_sent" else folder
        if stored_as != "sent" and fetched.received_at <= transaction.now:
            self.newest_mail = max(fetched.received_at, self.newest_mail or fetched.received_at)
        insert = messages.insert().values(
            **key | {"folder": stored_as},
            provider_thread_id=fetched.thread_id,
            received_at=fetched.received_at,
            problem=problem,
            kind=Kind.UNPARSED,
        )
        seq = connection.execute(insert.returning(messages.c.seq)).scalar_one()
        raw = fetched.raw[:HEAD_BYTES] if problem else fetched.raw
        connection.execute(bodies.insert().values(message_seq=seq, raw=raw))

    def _unseen(self, connection: Connection, ids: Sequence[str]) -> list[str]:
        seen: set[str] = set()
        for first in range(0, len(ids), _IDS_PER_QUERY):
            for table in (messages, failed_fetches):
                query = select(table.c.provider_id).where(
                    table.c.mailbox == self._name,
                    table.c.provider_id.in_(ids[first : first + _IDS_PER_QUERY]),
                )
                seen.update(connection.scalars(query))
        return [each for each in dict.fromkeys(ids) if each not in seen]

    def _move_cursor(self, transaction: Transaction, folder: str, position: str) -> None:
        key = {"mailbox": self._name, "folder": folder}
        transaction.connection.execute(cursors.delete().filter_by(**key))
        transaction.connection.execute(
            cursors.insert().values(
                **key, kind=self._mailbox.kind, since=self._mailbox.since, position=position
            )
        )
