"""Reads the last days of exported mail. One pass finds the dates, and only then is a body read."""

import csv
import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from sayso.channels import folder_names
from sayso.channels.maildir import folders as maildir
from sayso.cli.backtest import mail_files
from sayso.cli.backtest.history import LEAD_IN, History, Period, refuse_if_too_many
from sayso.cli.backtest.mail_files import SavedMail, size_of
from sayso.cli.backtest.progress import Progress
from sayso.errors import ConfigError
from sayso.mail.headers import arrival_of
from sayso.mail.mime import Fields, read_fields

_HEAD_BYTES = 64 * 1024
_CLOCK_SLACK = timedelta(days=1)
_UNDATED = datetime.max.replace(tzinfo=UTC)  # Such a mail is judged rather than passed over.
_CONTAINER_SUFFIX = re.compile(r"\.(?:mbox|mbx|sbd)$", re.IGNORECASE)
# Thunderbird leaves deleted mail in the file until it compacts it, with one of these bits set.
_DELETED_BITS = {"x-mozilla-status": 0x8, "x-mozilla-status2": 0x200000}


def read_export(paths: Sequence[Path], days: int, max_bytes: int, progress: Progress) -> History:
    """Returns the `days` that end with the newest incoming mail, as an export may be of any age."""
    now, last_days = datetime.now(UTC), _LastDays(timedelta(days=days) + LEAD_IN)
    files = [(file, _folders_of(file, path)) for path in paths for file in _files_in(path)]
    with progress.stage("Looking through the export", sum(size_of(file) for file, _ in files)):
        for file, folders in files:
            for saved in mail_files.mails_of(file):
                last_days.add(_inspect(saved, folders, now))
                progress.advance(saved.length)
    if not (last_days.kept or progress.cut_short_by):
        raise ConfigError(f"{paths[0]} holds no mail. Name mbox files, .eml files or a Maildir.")
    refuse_if_too_many(len(last_days.kept))
    history = History(Period(days, last_days.newest or now), list(map(str, paths)), is_export=True)
    with progress.stage("Loading", len(last_days.kept)):
        for found in sorted(last_days.kept, reverse=True):
            _add(history, found, max_bytes)
            progress.advance()
    return history


def check_export(paths: Sequence[Path]) -> None:
    """Raises for a path that is no export, which would otherwise pass for one unreadable mail."""
    mail_files.require_paths(paths)
    for path in paths:
        if path.is_dir():
            continue
        if not path.is_file():
            raise ConfigError(f"{path} is no regular file. Save the export, and name that file.")
        if not (mail_files.is_one_mail(path) or _starts_as_mail(path)):
            fix = "Unpack a .zip or .tgz first, and convert a .pst or .olm to mbox."
            raise ConfigError(f"{path} is neither an mbox file nor a mail. {fix}")


@dataclass(frozen=True, order=True, slots=True)
class _Found:
    at: datetime
    saved: SavedMail = field(compare=False)
    is_in_sent: bool = field(compare=False)
    is_discarded: bool = field(compare=False)
    thread_id: str = field(compare=False)


class _LastDays:
    """Keeps the mail within a span of the newest incoming one, in whatever order it comes."""

    def __init__(self, span: timedelta) -> None:
        self.newest: datetime | None = None
        self.kept: list[_Found] = []
        self._span = span

    def add(self, found: _Found) -> None:
        heapq.heappush(self.kept, found)
        if not (found.is_in_sent or found.is_discarded or found.at == _UNDATED):
            self.newest = max(found.at, self.newest or found.at)
        while self.newest and self.newest - self.kept[0].at > self._span:
            heapq.heappop(self.kept)


def _starts_as_mail(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
    except OSError as error:
        raise ConfigError(f"Cannot read {file}: {error.strerror}.") from None
    return not head or mail_files.is_mbox(head) or "from" in read_fields(head)


def _files_in(path: Path) -> Iterator[Path]:
    """Yields the files that hold mail. An empty mbox file is an empty folder, and is skipped."""
    return (
        file for file in mail_files.files_in(path) if mail_files.is_one_mail(file) or size_of(file)
    )


def _folders_of(file: Path, given: Path) -> list[str]:
    """Returns the names of the mail folders that hold the file, from the given path down."""
    file, given = file.absolute(), given.absolute()
    folder = file.parent if mail_files.is_one_mail(file) or file.name == "mbox" else file
    folder = folder.parent if folder.name in maildir.PARTS else folder
    top = given if folder.is_relative_to(given) else folder
    return [
        name
        for part in (top.name, *folder.relative_to(top).parts)
        for name in (
            folder_names.maildir_levels([part])
            if part.startswith(".")
            else [_CONTAINER_SUFFIX.sub("", part)]
        )
    ]


def _inspect(saved: SavedMail, folders: list[str], now: datetime) -> _Found:
    """Reads a mail's headers for its date, and for whether it was sent or discarded."""
    fields = read_fields(saved.read(_HEAD_BYTES))
    names = [*folders, *_gmail_labels(fields)]
    is_in_sent = any(map(folder_names.is_sent, names))
    flags = maildir.flags_of(saved.file.name)
    is_deleted = "T" in flags or _is_deleted_in_thunderbird(fields)
    # A reply counts even from the trash: the customer has it all the same.
    is_binned = not is_in_sent and (is_deleted or any(map(folder_names.is_bin, names)))
    is_unsent = any(map(folder_names.is_unsent, names)) or "D" in flags
    dates = (arrival_of(fields), saved.filed_at)
    at = next((each for each in dates if each and each <= now + _CLOCK_SLACK), _UNDATED)
    return _Found(at, saved, is_in_sent, is_binned or is_unsent, fields.first("x-gm-thrid"))


def _gmail_labels(fields: Fields) -> list[str]:
    labels = next(csv.reader([fields.text("x-gmail-labels")], skipinitialspace=True))
    return [label.strip("\\ ") for label in labels]


def _is_deleted_in_thunderbird(fields: Fields) -> bool:
    return any(
        re.fullmatch("[0-9a-fA-F]{4,8}", value := fields.first(name)) and int(value, 16) & bit
        for name, bit in _DELETED_BITS.items()
    )


def _add(history: History, found: _Found, max_bytes: int) -> None:
    saved, at = found.saved, history.period.end if found.at == _UNDATED else found.at
    if not found.is_discarded:
        history.add(
            saved.name,
            at,
            partial(saved.read, max_bytes),
            is_in_sent=found.is_in_sent,
            is_too_large=saved.length > max_bytes,
            thread_id=found.thread_id or None,
        )
    elif at >= history.period.start:
        history.left_out["discarded"] += 1
