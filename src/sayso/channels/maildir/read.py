"""Reads a Maildir without moving or renaming anything in it."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import structlog

from sayso.channels import email
from sayso.channels.mailbox import (
    FOLDERS,
    Fetched,
    FetchFailed,
    Folder,
    MailboxDown,
    Page,
    Taken,
    came_before,
)
from sayso.channels.maildir import Settings, folders
from sayso.channels.maildir.folders import Folders, other_folders
from sayso.channels.trash import TrashFinder
from sayso.gate.outcome import Outgoing, Sent
from sayso.net.oauth.app import TokenStore

_STARTED = "started"
_WATCH_SECONDS = 0.1
_CLOCK_GRAIN_NS = 2_000_000_000  # The coarsest modification time, FAT's.

log = structlog.get_logger()


class Reader:
    def __init__(self, settings: Settings, token_store: TokenStore) -> None:
        self._settings = settings
        self._directories = {
            "inbox": _parts_of([settings.path]),
            "sent": _parts_of(settings.sent_folders),
        }
        self._paths: dict[Folder, dict[str, str]] = {}
        self._start: datetime | None = None  # Of the other folders.
        self._offered: set[str] = set()
        self._listed: dict[Folder, tuple[int, ...]] = {}
        self._settled: set[Folder] = set()
        self._trash = TrashFinder(Folders(settings.path))

    def check(self) -> None:
        self._list("inbox")

    def check_room(self) -> None:
        folders.check_room(self._settings.path)

    def pages(self, folder: Folder, position: str | None) -> Iterator[Page]:
        if position is None and folder == "inbox":
            self._create_if_missing()
        since = self._settings.since
        for times in self._news(folder, is_first=position is None):
            if position is None:
                old = {name for name in times if since is None or times[name] < since.timestamp()}
                yield Page([name for name in times if name not in old], _STARTED, sorted(old))
            elif times:
                yield Page(list(times), _STARTED)

    def other_pages(self, folder: Folder, position: str | None, start: datetime) -> Iterator[Page]:
        self._start = start
        self._directories[folder] = _parts_of(other_folders(self._settings, folder))
        for times in self._news(folder):
            if names := [name for name in times if times[name] >= start.timestamp()]:
                yield Page(names, _STARTED)

    def fetch(self, folder: Folder, provider_id: str, max_bytes: int) -> Fetched | None:
        path = self._paths.get(folder, {}).get(provider_id)
        if path is None or not Path(path).exists():  # A client renames what it has shown.
            path = self._list(folder).get(provider_id)
        if path is None or "D" in folders.flags_of(Path(path).name):
            return None
        try:
            with Path(path).open("rb") as file:
                status = os.fstat(file.fileno())
                raw = file.read(min(max_bytes, status.st_size + 1))
        except OSError as error:
            raise FetchFailed(
                f"Cannot read a message file: {error.strerror}. Check its permissions."
            ) from None
        if folder == "filed" and self._start and came_before(raw, self._start):
            return None
        return Fetched(raw, datetime.fromtimestamp(status.st_mtime, UTC))

    def wait(self, seconds: float, stop: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        watched = [(folder, stamp) for folder, stamp in self._listed.items() if folder in FOLDERS]
        while not stop.wait(_WATCH_SECONDS) and time.monotonic() < deadline:
            if any(self._stamp(folder) != stamp for folder, stamp in watched):
                return

    def find_sent(self, outgoing: Outgoing, *, by_mark_only: bool = False) -> Sent | None:
        letter = email.letter_of(outgoing)
        for name in [each for each in self._list("sent") if outgoing.approval_id in each]:
            # Whatever passes the outbox on may move the file at any moment.
            copy = self.fetch("sent", name, email.MAX_COPY_BYTES)
            if copy and email.is_copy_of(copy.raw, letter):
                return Sent(letter.message_id)
        return None

    def newest_first(self) -> list[str]:
        paths = self._list("inbox") | self._list("sent")
        return sorted(paths, key=lambda name: (_modified(paths[name]), name), reverse=True)

    def discarded(self, mails: Sequence[Taken]) -> set[str]:
        return self._trash.discarded(mails)

    def close(self) -> None:
        self._offered.clear()
        self._settled.clear()

    def _news(self, folder: Folder, *, is_first: bool = False) -> Iterator[dict[str, float]]:
        """Yield the times of the files not yet offered, oldest first, if a folder has changed."""
        stamp = self._stamp(folder)
        if not is_first and folder in self._settled and self._listed[folder] == stamp:
            return
        self._settled.discard(folder)
        # A change within the same tick of the file system's clock would leave the stamp as it is.
        is_settled = time.time_ns() - max(stamp, default=0) > _CLOCK_GRAIN_NS
        paths = self._list(folder)
        new = sorted((_modified(paths[name]), name) for name in paths.keys() - self._offered)
        yield {name: modified for modified, name in new}
        self._offered.update(name for _, name in new if name in self._paths[folder])
        self._listed[folder] = stamp
        if is_settled:
            self._settled.add(folder)

    def _create_if_missing(self) -> None:
        if self._settings.path.exists():
            return
        try:
            folders.create(self._settings.path)
        except OSError as error:
            raise self._down(self._settings.path, error) from None
        log.warning(f"There was no Maildir at {self._settings.path}, so an empty one was made.")

    def _stamp(self, folder: Folder) -> tuple[int, ...]:
        return tuple(int(_modified(path) * 1e9) for path in self._directories[folder])

    def _list(self, folder: Folder) -> dict[str, str]:
        if folder == "inbox":
            self._require_maildir()
        paths = {}
        for directory in self._directories[folder]:
            try:
                entries = list(os.scandir(directory))
            except FileNotFoundError:
                continue
            except OSError as error:
                raise self._down(directory, error) from None
            for entry in entries:
                if not entry.name.startswith(".") and entry.is_file():
                    paths[f"{folder}/{folders.lasting_name(entry.name)}"] = entry.path
        self._paths[folder] = paths
        return paths

    def _require_maildir(self) -> None:
        """Raise MailboxDown for a wrong path or an unmounted disk, which look like no mail."""
        path = self._settings.path
        try:
            names = {each.name for each in path.iterdir()}
        except (FileNotFoundError, NotADirectoryError):
            raise MailboxDown(f"There is no Maildir at {path}. Check `path`.") from None
        except OSError as error:
            raise self._down(path, error) from None
        if names.isdisjoint(folders.PARTS):
            fix = "Check `path`, and that its disk is mounted."
            raise MailboxDown(f"{path} is no Maildir: it has no folder `new` or `cur`. {fix}")

    def _down(self, path: Path, error: OSError) -> MailboxDown:
        return MailboxDown(f"Cannot use {path}: {error.strerror}. Check its permissions.")


def _parts_of(maildirs: list[Path]) -> list[Path]:
    return [maildir / part for maildir in maildirs for part in folders.PARTS]


def _modified(path: str | Path) -> float:
    try:
        return os.stat(path).st_mtime  # noqa: PTH116 - sixty times a second, while idle
    except OSError:
        return 0
