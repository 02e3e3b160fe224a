"""Chooses where a mailbox's first read begins, and says so if mail may be left out.

A mailbox looks new after the database is lost or its name has changed. A bookmark outside the
database then tells how far it had been read.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import select

from sayso.channels import email
from sayso.channels.mailbox import FetchFailed, Reader
from sayso.channels.opening import open_reader
from sayso.core import Core
from sayso.courier.bookmarks import Bookmarks
from sayso.desk.screening import HEAD_BYTES
from sayso.gate import alerts
from sayso.inbound.intake import Intake
from sayso.store.tables import cursors

_TICK = timedelta(milliseconds=1)
_RECENT = timedelta(days=90)
_COPIES_LOOKED_AT = 10
_NO_RECORD = "The database has no record of this mailbox: it was lost, or the mailbox was renamed."
_TAKE_EARLIER = (
    "To take earlier mail, set `since` and restart. What Sent shows as answered is closed."
)

log = structlog.get_logger()


class FirstRead:
    def __init__(self, core: Core, name: str, intake: Intake, bookmarks: Bookmarks) -> None:
        self._core = core
        self._name = name
        self._intake = intake
        self._bookmarks = bookmarks
        self._has_told = False
        self._is_done = False

    def ensure(self, reader: Reader, on_progress: Callable[[], None]) -> None:
        """Make the first read, unless there has been one."""
        if not (self._is_done or self._intake.has_begun()):
            self._begin(reader, on_progress)
        self._is_done = True

    def _begin(self, reader: Reader, on_progress: Callable[[], None]) -> None:
        now = self._core.database.now().replace(microsecond=0)  # Servers keep whole seconds.
        since = self._core.config.mailboxes[self._name].since
        if self._intake.has_read_inbox():  # An earlier release, which read no other folder.
            self._intake.begin(reader, now, on_progress)
        elif since:
            self._intake.begin(reader, since, on_progress)
        elif read_until := self._bookmarks.read_until():
            self._alert(
                f"{_NO_RECORD} Mail that came after {_shown(read_until)} is taken. "
                f"Look in the mailbox for earlier mail that is still unanswered. {_TAKE_EARLIER}"
            )
            with closing(open_reader(self._core, self._name, read_until + _TICK)) as resuming:
                self._intake.begin(resuming, read_until + _TICK, on_progress)
        else:
            skipped = f"Mail from before {_shown(now)} is not taken. {_TAKE_EARLIER}"
            if not self._has_told and (sign := next(self._signs_of_earlier_use(now), None)):
                self._alert(f"{sign} {skipped}")
            self._intake.begin(reader, now, on_progress)
            log.info(f"This mailbox is read for the first time. {skipped}", mailbox=self._name)

    def _signs_of_earlier_use(self, now: datetime) -> Iterator[str]:
        read = select(cursors.c.mailbox).filter_by(folder="inbox")
        with self._core.database.read() as connection:
            dropped = set(connection.scalars(read)) - self._core.config.mailboxes.keys()
        for name in sorted(dropped):
            if not self._bookmarks.has(name):  # One with a bookmark has another address.
                yield f"This mailbox is new in the config, and '{name}' has gone from it."
        if sent_at := self._last_send(now - _RECENT):
            yield f"Sayso sent a mail from here on {_shown(sent_at)}. {_NO_RECORD}"

    def _last_send(self, since: datetime) -> datetime | None:
        with closing(open_reader(self._core, self._name, since)) as reader:
            ids = [each for page in reader.pages("sent", None) for each in page.ids]
            for provider_id in reversed(ids[-_COPIES_LOOKED_AT:]):
                with suppress(FetchFailed):
                    copy = reader.fetch("sent", provider_id, HEAD_BYTES)
                    if copy and email.mark_of(copy.raw):
                        return copy.received_at
        return None

    def _alert(self, message: str) -> None:
        if not self._has_told:
            with self._core.database.write() as transaction:
                alerts.raise_for_account(transaction, "mail_skipped", self._name, message)
        self._has_told = True


def _shown(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
