"""Chooses where a mailbox's first read begins, and alerts the reviewers if mail may be left out.

A mailbox also looks new after the database was lost or the mailbox was renamed. A bookmark file
outside the database then says how far it had been read.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import quote

import structlog
from pydantic import AwareDatetime, BaseModel, ValidationError
from sqlalchemy import select

from sayso import disk
from sayso.channels import email
from sayso.channels.mailbox import FetchFailed, Reader
from sayso.channels.opening import open_reader
from sayso.config import Config
from sayso.desk.case import HEAD_BYTES
from sayso.gate import alerts
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.store.tables import cursors

_TICK = timedelta(milliseconds=1)
_RECENT = timedelta(days=90)
_COPIES_LOOKED_AT = 10
_NO_RECORD = "The database has no record of this mailbox: it was lost, or the mailbox was renamed."
_TAKE_EARLIER = (
    "To take earlier mail, set `since` and restart. What Sent shows as answered is closed."
)

log = structlog.get_logger()


class Bookmarks:
    """Reads and writes one mailbox's bookmark, and looks at those of the others."""

    def __init__(self, config: Config, name: str) -> None:
        self._folder = config.state_dir / "courier"
        self._name = name
        self._address = config.mailboxes[name].address
        self._other_names = config.mailboxes.keys() - {name}
        self._saved: datetime | None = None

    def has(self, name: str) -> bool:
        """Return whether the mailbox of this name has a bookmark."""
        return _load(self._file_of(name)) is not None

    def read_until(self) -> datetime | None:
        """Return how far this address was read, under this name or one that has left the config."""
        found = filter(None, map(_load, self._folder.glob("read-*.json")))
        ours = (b for b in found if b.address == self._address and b.name not in self._other_names)
        return max((each.read_until for each in ours), default=None)

    def save(self, newest_mail: datetime | None, now: datetime) -> None:
        """Record a finished read. It never raises, since mail must be read either way."""
        before = self._saved or self.read_until()
        until = max(filter(None, (before, newest_mail)), default=now)
        if until == self._saved:
            return
        self._saved = until
        bookmark = _Bookmark(name=self._name, address=self._address, read_until=until)
        file = self._file_of(self._name)
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with disk.staged_beside(file) as staged:
                staged.write_text(bookmark.model_dump_json(), encoding="utf-8")
                staged.replace(file)
        except OSError as error:
            log.warning(f"Cannot write {file}: {error.strerror}. Check `state_dir`.")

    def _file_of(self, name: str) -> Path:
        return self._folder / f"read-{quote(name, safe='')}.json"


class FirstRead:
    """Begins at `since` if that is set, else at the bookmark, else at the present moment."""

    def __init__(
        self, services: Services, name: str, ingester: Ingester, bookmarks: Bookmarks
    ) -> None:
        self._services = services
        self._name = name
        self._ingester = ingester
        self._bookmarks = bookmarks
        self._has_alerted = False
        self._is_done = False

    def ensure(self, reader: Reader, on_progress: Callable[[], None]) -> None:
        """Make the first read, unless there has been one."""
        if not (self._is_done or self._ingester.has_begun()):
            self._begin(reader, on_progress)
        self._is_done = True

    def _begin(self, reader: Reader, on_progress: Callable[[], None]) -> None:
        now = self._services.database.now().replace(microsecond=0)  # Servers keep whole seconds.
        since = self._services.config.mailboxes[self._name].since
        if self._ingester.has_read_inbox():  # By an earlier release, which read only the inbox.
            self._ingester.begin(reader, now, on_progress)
        elif since:
            self._ingester.begin(reader, since, on_progress)
        elif read_until := self._bookmarks.read_until():
            self._alert(
                f"{_NO_RECORD} Mail that came after {_in_utc(read_until)} is taken. "
                f"Look in the mailbox for earlier mail that is still unanswered. {_TAKE_EARLIER}"
            )
            with closing(open_reader(self._services, self._name, read_until + _TICK)) as resuming:
                self._ingester.begin(resuming, read_until + _TICK, on_progress)
        else:
            skipped = f"Mail from before {_in_utc(now)} is not taken. {_TAKE_EARLIER}"
            if not self._has_alerted and (sign := next(self._signs_of_earlier_use(now), None)):
                self._alert(f"{sign} {skipped}")
            self._ingester.begin(reader, now, on_progress)
            log.info(f"This mailbox is read for the first time. {skipped}", mailbox=self._name)

    def _signs_of_earlier_use(self, now: datetime) -> Iterator[str]:
        """Yield the reasons to think that Sayso has read this mailbox before."""
        read = select(cursors.c.mailbox).filter_by(folder="inbox")
        with self._services.database.read() as connection:
            dropped = set(connection.scalars(read)) - self._services.config.mailboxes.keys()
        for name in sorted(dropped):
            if not self._bookmarks.has(name):  # One with a bookmark has another address.
                yield f"This mailbox is new in the config, and '{name}' has gone from it."
        if sent_at := self._last_send(now - _RECENT):
            yield f"Sayso sent a mail from here on {_in_utc(sent_at)}. {_NO_RECORD}"

    def _last_send(self, since: datetime) -> datetime | None:
        """Return when Sayso last sent from this mailbox, going by the newest mail in Sent."""
        with closing(open_reader(self._services, self._name, since)) as reader:
            ids = [each for page in reader.pages("sent", None) for each in page.ids]
            for provider_id in reversed(ids[-_COPIES_LOOKED_AT:]):
                with suppress(FetchFailed):
                    copy = reader.fetch("sent", provider_id, HEAD_BYTES)
                    if copy and email.mark_of(copy.raw):
                        return copy.received_at
        return None

    def _alert(self, message: str) -> None:
        if not self._has_alerted:
            with self._services.database.write() as transaction:
                alerts.raise_for_account(transaction, "mail_skipped", self._name, message)
        self._has_alerted = True


class _Bookmark(BaseModel):
    name: str
    address: str
    read_until: AwareDatetime


def _load(file: Path) -> _Bookmark | None:
    try:
        return _Bookmark.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None


def _in_utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
