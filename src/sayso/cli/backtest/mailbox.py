"""Fetches the last days of a connected mailbox, with its credential for reading."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from typing import IO

from sayso.channels.mailbox import Fetched, FetchFailed, MailboxDown
from sayso.channels.opening import PastFolder, open_past_folders
from sayso.cli.backtest.history import LEAD_IN, History, Period, refuse_if_too_many
from sayso.cli.backtest.progress import Progress, StageAborted
from sayso.config import Config
from sayso.desk.case import HEAD_BYTES
from sayso.gate.keys import Keys
from sayso.mail.headers import arrival_of
from sayso.mail.mime import read_fields
from sayso.net.oauth.app import GrantLapsed, OAuthApp
from sayso.net.oauth.token_store import DatabaseTokenStore
from sayso.store.migrate import open_database

_FETCH_TIMEOUT_SECONDS = 960  # A provider may ask for a pause of a quarter of an hour.
_CONNECT_TIMEOUT_SECONDS = 0.1  # Before the first answer, the config is the likely fault.
_LISTING_TIMEOUT_SECONDS = 70  # Gmail counts its quota by the minute.
_FETCH_TRIES = 3
_MAILS_PER_TURN = 100
_GAPS_SECONDS = (0, 0.3, 0.6, 1.2, 2.4)


def read_mailbox(
    config: Config,
    name: str,
    days: int,
    folders: Sequence[str],
    spool: IO[bytes],
    progress: Progress,
) -> History:
    """Returns the last `days` of mail. It is kept in `spool`, which must stay open meanwhile."""
    history = History(Period(days, datetime.now(UTC)), [], is_export=False)
    listed: list[tuple[PastFolder, list[str]]] = []
    with ExitStack() as stack:
        token_store, since = _LazyTokenStore(config, name, stack), history.period.start - LEAD_IN
        with progress.stage("Listing the mailbox"):
            found = progress.retry(
                MailboxDown,
                _CONNECT_TIMEOUT_SECONDS,
                lambda: _checked(
                    open_past_folders(config.mailboxes[name], token_store, since, folders)
                ),
            )
            history.places = [folder.name for folder in found]
            listed = [(folder, _ids_of(folder, progress)) for folder in found]
        wanted = _newest_first(listed)
        refuse_if_too_many(len(wanted))
        with progress.stage("Fetching", len(wanted)):
            _Fetcher(history, spool, config.limits.mail_bytes, progress).fetch_all(wanted)
    return history


class _LazyTokenStore:
    """A token store that opens the database only if the mailbox signs in by OAuth."""

    def __init__(self, config: Config, name: str, stack: ExitStack) -> None:
        self._config = config
        self._name = name
        self._stack = stack

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        try:
            return self._token_store.token(app, rejected)
        except GrantLapsed as error:  # Retrying cannot help.
            raise StageAborted(str(error)) from None

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        self._token_store.pause(app, seconds, this_job_only=this_job_only)

    @cached_property
    def _token_store(self) -> DatabaseTokenStore:
        database = self._stack.enter_context(closing(open_database(self._config.database_url)))
        return DatabaseTokenStore(database, Keys(self._config.state_dir), self._name)


def _checked(folders: list[PastFolder]) -> list[PastFolder]:
    with closing(folders[0].reader) as reader:
        reader.check()
    return folders


def _ids_of(folder: PastFolder, progress: Progress) -> list[str]:
    """Lists a folder.

    If that fails, the report is partial, and the other folders are still read.
    """
    progress.advance(0)
    try:
        with closing(folder.reader):  # Servers allow a user few connections.
            return progress.retry(MailboxDown, _LISTING_TIMEOUT_SECONDS, folder.ids)
    except StageAborted as error:
        progress.note_cut_short(str(error))
        return []


def _newest_first(listed: list[tuple[PastFolder, list[str]]]) -> list[tuple[PastFolder, str]]:
    """Interleaves the folders, so that a run which is cut short has mails and their replies."""
    turns = sum(len(ids) for _, ids in listed) // _MAILS_PER_TURN + 1
    return [
        (folder, each)
        for turn in reversed(range(turns))
        for folder, ids in listed
        for each in ids[len(ids) * turn // turns : len(ids) * (turn + 1) // turns][::-1]
    ]


class _Fetcher:
    """Fetches mails into the history, and slows down when the mailbox asks for it."""

    def __init__(
        self, history: History, spool: IO[bytes], max_bytes: int, progress: Progress
    ) -> None:
        self._history = history
        self._spool = spool
        self._max_bytes = max_bytes
        self._progress = progress
        self._slowdowns = 0

    def fetch_all(self, wanted: list[tuple[PastFolder, str]]) -> None:
        for reader, turn in groupby(wanted, key=lambda each: each[0].reader):
            with closing(reader):
                for folder, provider_id in turn:
                    if fetched := self._fetch(folder, provider_id):
                        self._keep(folder, fetched)
                    self._progress.advance()

    def _fetch(self, folder: PastFolder, provider_id: str) -> Fetched | None:
        def attempt() -> Fetched | None:
            return folder.reader.fetch(folder.folder, provider_id, self._max_bytes + 1)

        self._progress.pause(_GAPS_SECONDS[min(self._slowdowns, len(_GAPS_SECONDS) - 1)])
        for _ in range(_FETCH_TRIES):
            with suppress(FetchFailed):
                try:
                    return attempt()
                except MailboxDown:  # A running Sayso shares the quota, and must get its part.
                    self._slowdowns += 1
                    return self._progress.retry(MailboxDown, _FETCH_TIMEOUT_SECONDS, attempt)
            # It is this mail's fault only if the mailbox answers.
            self._progress.retry(MailboxDown, _FETCH_TIMEOUT_SECONDS, folder.reader.check)
        self._history.left_out["not_fetched"] += 1
        return None

    def _keep(self, folder: PastFolder, fetched: Fetched) -> None:
        is_too_large = fetched.is_cut or len(fetched.raw) > self._max_bytes
        # Mail that was copied or migrated has the date of its copying.
        at = min(fetched.received_at, arrival_of(read_fields(fetched.raw)) or fetched.received_at)
        self._history.add(
            folder.name,
            at,
            self._spooled(fetched.raw[:HEAD_BYTES] if is_too_large else fetched.raw),
            is_in_sent=folder.folder == "sent",
            is_too_large=is_too_large,
            thread_id=fetched.thread_id,
        )

    def _spooled(self, raw: bytes) -> Callable[[], bytes]:
        """Appends a mail to the spool, and returns a function that reads it back."""
        spool, size = self._spool, len(raw)
        try:
            start = spool.seek(0, os.SEEK_END)
            if spool.write(raw) < size:
                raise OSError
        except OSError:
            raise StageAborted("The temporary folder is full. Name another in TMPDIR.") from None

        def read() -> bytes:
            spool.seek(start)
            return spool.read(size)

        return read
