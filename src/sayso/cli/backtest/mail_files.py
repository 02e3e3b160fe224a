"""Finds the mails in files and folders: .eml files, Maildirs and mbox files.

An mbox file is split here, a block at a time. The standard library opens it for writing, and splits
at every line that starts with "From ", although several programs leave such lines in a body
unescaped.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sayso.channels.maildir import folders as maildir
from sayso.errors import ConfigError

BLOCK_BYTES = 1024 * 1024

_OVERLAP = 2048  # Longer than any match, so that one is whole in some block.
_END = rb"(?:\r*\n|\r)"
_DATE = rb"[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]?\d \d\d?:\d\d[-+:\w ]{0,30}\d{4}"
_SEPARATOR = re.compile(
    rb"From (?<=[\r\n]From )(?:[^\r\n]{0,300}? %s[^\r\n]{0,40}%s"
    # With no date in the usual form, it takes an envelope's sender and a header below it.
    rb"|(?:|(?:-|MAILER-DAEMON|[^\s@]{1,200}@)[^\r\n]{0,300})%s(?=[!-9;-~]{1,80}:))"
    % (_DATE, _END, _END)
)
_FIRST_LINE = re.compile(rb"(?:\xef\xbb\xbf)?\s*From (?!\s*:)[^\r\n]*%s?" % _END)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)

_MAIL_SUFFIXES = (".eml", ".emlx", ".mbox", ".mbx")
_HEAD_BYTES = 1024
_EMLX_LENGTH = re.compile(rb"(\d{1,12}) *\n")  # Apple Mail's own notes follow that many bytes.


@dataclass(frozen=True, slots=True)
class SavedMail:
    """Where one mail lies on disk."""

    file: Path
    start: int = 0
    size: int | None = None  # None for all that the file holds.
    number: int | None = None  # In its mbox.
    filed_at: datetime | None = None

    @property
    def name(self) -> str:
        return f"{self.file}#{self.number}" if self.number else str(self.file)

    @property
    def length(self) -> int:
        return size_of(self.file) if self.size is None else self.size

    def read(self, max_bytes: int) -> bytes:
        """Returns the first `max_bytes`, or nothing if the file cannot be read."""
        try:
            with self.file.open("rb") as stream:
                if self.start:  # A pipe cannot seek.
                    stream.seek(self.start)
                raw = stream.read(max_bytes if self.size is None else min(max_bytes, self.size))
        except OSError:
            return b""
        # A mail that was cut keeps its length, by which it is known to be too large.
        return _unescape_from(raw) if self.number and len(raw) < max_bytes else raw


class Span(NamedTuple):
    start: int
    end: int
    date: datetime | None  # Of the line above it.


def require_paths(paths: Iterable[Path]) -> None:
    if missing := [path for path in paths if not path.exists()]:
        raise ConfigError(f"There is no file or folder {missing[0]}.")


def mails_in(paths: Iterable[Path], max_bytes: int) -> Iterator[tuple[str, bytes]]:
    """Yields each mail's name and its first `max_bytes`."""
    for path in paths:
        for file in files_in(path):
            for mail in mails_of(file):
                yield mail.name, mail.read(max_bytes)


def files_in(path: Path) -> Iterator[Path]:
    """Yields the path itself, or the files below it that hold mail."""
    if not path.is_dir():
        yield path
    for here, folders, names in os.walk(path):
        is_maildir = any(part in folders for part in maildir.PARTS)
        folders[:] = sorted(name for name in folders if not (is_maildir and name == "tmp"))
        files = (Path(here, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(_holds_mail, files)


def mails_of(file: Path) -> Iterator[SavedMail]:
    """Yields the mails of one file."""
    head = _head_of(file)
    if file.suffix.lower() == ".emlx" and (length := _EMLX_LENGTH.match(head)):
        yield SavedMail(file, length.end(), int(length[1]))
    # A single mail may be saved with the "From " line that it had in an mbox.
    elif is_one_mail(file) or not is_mbox(head):
        yield SavedMail(file)
    else:
        try:
            with file.open("rb") as stream:
                for number, (start, end, date) in enumerate(mbox_spans(stream), start=1):
                    yield SavedMail(file, start, end - start, number, date)
        except OSError:
            yield SavedMail(file, size=0)


def mbox_spans(file: BinaryIO) -> Iterator[Span]:
    """Yields where each mail starts and ends. The caller may read from the file in between."""
    file.seek(0)
    first = _FIRST_LINE.match(file.read(_OVERLAP))
    start, date = (first.end(), _date_in(first[0])) if first else (0, None)
    offset = max(start - 1, 0)
    while True:
        file.seek(offset)
        block = file.read(BLOCK_BYTES + _OVERLAP)
        is_last = len(block) < BLOCK_BYTES + _OVERLAP
        for line in _SEPARATOR.finditer(block):
            if is_last or line.start() <= BLOCK_BYTES:
                yield Span(start, offset + line.start(), date)
                start, date = offset + line.end(), _date_in(line[0])
        if is_last:
            yield Span(start, offset + len(block), date)
            return
        offset += BLOCK_BYTES


def is_one_mail(file: Path) -> bool:
    return file.suffix.lower() in (".eml", ".emlx") or file.parent.name in maildir.PARTS


def is_mbox(head: bytes) -> bool:
    return _FIRST_LINE.match(head) is not None


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def _holds_mail(file: Path) -> bool:
    if is_one_mail(file) or file.name == "mbox" or file.suffix.lower() in _MAIL_SUFFIXES:
        return True
    return _starts_with_separator(_head_of(file))  # Thunderbird's files have no suffix.


def _head_of(file: Path) -> bytes:
    """Returns the file's first bytes, or nothing for a pipe, which can be read only once."""
    return SavedMail(file).read(_HEAD_BYTES) if file.is_file() else b""


def _starts_with_separator(head: bytes) -> bool:
    """A stricter test than `is_mbox`, for a file whose name does not say what it is."""
    return _SEPARATOR.match(b"\n" + head, 1) is not None


def _unescape_from(raw: bytes) -> bytes:
    return _ESCAPED_FROM.sub(rb"\1", raw) if b">From " in raw else raw


def _date_in(line: bytes) -> datetime | None:
    if found := re.search(_DATE, line):
        with suppress(ValueError, OverflowError):
            date = parsedate_to_datetime(found[0].decode())
            return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None
