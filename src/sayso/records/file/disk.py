"""A file on disk, read again whenever it changes, and held back while it may be half-saved."""

import stat
import threading
import time
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from sayso.desk.record import Cut, SourceMisconfigured, SourceUnavailable
from sayso.records.errors import Interrupted, copy_of
from sayso.records.tables.parser import ParsedFile, Parser, refuse_if_large
from sayso.records.tables.source import Snapshot
from sayso.text import has_login

SETTLING_SECONDS = 10  # For a text file that was written over and has fewer rows than before.
STALL_SECONDS = 15 * 60  # How long an export that has stopped before its end may yet go on.

_QUIET_SECONDS = 0.2  # A file written more lately than this may be half-saved.
_OPEN_END_SECONDS = 2  # The same, for a first version whose last row has no line break.
_CLOCK_GRAIN_SECONDS = 2  # Until then, a second write may leave size and time as they are.
_RETRY_SECONDS = 60
_LAST_TIME = 2**33


class _Stamp(NamedTuple):
    """What `stat` says of one version of the file."""

    written: float
    size: int
    changed: float
    inode: int


class DiskFile:
    def __init__(self, path: Path, parser: Parser) -> None:
        self._path = path
        self._parser = parser
        self._lock = threading.Lock()
        self._stamp: _Stamp | None = None
        self._trusted_until = 0.0  # Until then, the same stamp means the same bytes.
        self._digest = b""
        self._outcome: ParsedFile | SourceUnavailable = SourceUnavailable()  # Of those bytes.
        self._held_until = 0.0
        self._good: ParsedFile | None = None
        self._good_inode: int | None = None  # None once a save was seen under way.
        self._may_be_cut = False  # Of the last version that could be read.

    def current(self, _fresh: bool) -> Snapshot:
        """Return the file's table. Raises SourceUnavailable while it may be half-saved."""
        with self._lock:
            try:
                stamp = self._refresh()
                self._good, self._good_inode = self._settled(), stamp.inode
            except SourceUnavailable:
                self._good_inode = None
                raise
            written = min(max(stamp.written, 0), _LAST_TIME)
            table, cut = self._good.table, None
            if self._may_be_cut and abs(time.time() - written) < STALL_SECONDS:
                cut = Cut(table.last_id if self._good.ends_open else None)
            return Snapshot(table, datetime.fromtimestamp(written, UTC), cut)

    def _refresh(self) -> _Stamp:
        try:
            stamp = self._stamp_now()
            if stamp != self._stamp or time.time() >= self._trusted_until:
                self._read(stamp)
        except FileNotFoundError:
            if has_login(str(self._path)):
                fix = "For a database, use `kind: sql` with a `url`."
                raise SourceUnavailable(f"There is no file at `path`. {fix}") from None
            raise SourceUnavailable(f"There is no file {self._path}. Check `path`.") from None
        except OSError as error:
            fix = "Check who may read it, and whether another program has locked it."
            raise SourceUnavailable(f"Cannot read {self._path}: {error.strerror}. {fix}") from None
        return stamp

    def _settled(self) -> ParsedFile:
        if isinstance(self._outcome, SourceUnavailable):
            raise copy_of(self._outcome)
        if time.time() < self._held_until:
            raise SourceUnavailable(
                f"{self._path} has fewer rows than before, and may be in the middle of a save. "
                f"It is read once it has been left alone for {SETTLING_SECONDS} seconds."
            )
        return self._outcome

    def _stamp_now(self) -> _Stamp:
        status = self._path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise SourceMisconfigured(f"{self._path} is not a file. Check `path`.")
        return _Stamp(status.st_mtime, status.st_size, status.st_ctime, status.st_ino)

    def _read(self, stamp: _Stamp) -> None:
        refuse_if_large(stamp.size, str(self._path))
        self._stamp = None
        age = abs(time.time() - stamp.written)
        time.sleep(max(0, _QUIET_SECONDS - age))
        with self._path.open("rb") as file:
            data = file.read(stamp.size + 1)
        self._refuse_if_changed(stamp)
        if (digest := sha256(data).digest()) != self._digest:
            is_first = self._good is None
            self._parse(data, stamp)
            self._digest = digest
            if is_first:  # Nothing earlier shows what is missing, so see whether it still grows.
                if isinstance(self._outcome, ParsedFile) and self._outcome.ends_open:
                    time.sleep(max(0, _OPEN_END_SECONDS - age))
                self._refuse_if_changed(stamp)
        self._stamp = stamp
        self._trusted_until = float("inf") if age > _CLOCK_GRAIN_SECONDS else 0
        if isinstance(self._outcome, Interrupted):  # The machine's fault, which may pass.
            self._digest, self._trusted_until = b"", time.time() + _RETRY_SECONDS

    def _refuse_if_changed(self, stamp: _Stamp) -> None:
        if self._stamp_now() != stamp:
            raise SourceUnavailable(f"{self._path} is in the middle of a save.")

    def _parse(self, data: bytes, stamp: _Stamp) -> None:
        # Lets go of a table that was never used, before the next one takes its memory.
        self._outcome, self._digest, self._held_until = SourceUnavailable(), b"", 0
        try:
            saved = self._outcome = self._parser.parse(data, str(self._path), self._good)
        except SourceUnavailable as error:
            self._outcome = copy_of(error)
            return
        # A file that was renamed into place was finished first.
        is_swapped = self._good_inode not in (None, stamp.inode)
        if is_swapped or not saved.is_text:
            self._may_be_cut = False
        elif self._good is None:
            self._may_be_cut = True
        elif len(saved.table) < len(self._good.table):
            self._held_until = min(stamp.written, time.time()) + SETTLING_SECONDS
            self._may_be_cut = not saved.table.rows_of(self._good.table.last_id)
