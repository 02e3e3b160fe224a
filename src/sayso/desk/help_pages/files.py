"""Finds the help pages on disk, and reads each again when it changes."""

import os
import re
import stat
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar, NamedTuple
from weakref import WeakValueDictionary

from sayso.desk.help_pages import reading
from sayso.desk.help_pages.passage import MAX_BYTES, Page
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.text import storable

MAX_FILES = 2_000  # Pictures and the like count too.
SETTLING_SECONDS = 10  # For a page that looks cut short, or is gone.

_QUIET_SECONDS = 0.2  # A file written more lately than this may be half-saved.
_CLOCK_GRAIN_SECONDS = 2  # Until then, a second write may leave size and time as they are.
_HIDDEN = (".", "~")
# What a browser saves beside "faq.html", such as "faq_files" or "faq-Dateien".
_BESIDE_A_SAVED_PAGE = re.compile(
    r".+[_-](?:files?|dateien|fichiers|archivos|arquivos|ficheiros|bestanden)", re.IGNORECASE
)


class _Stamp(NamedTuple):
    """What `stat` says of one version of a file."""

    written: float
    size: int
    changed: float
    inode: int


class PageFiles:
    """A file or folder of help pages. While nothing changes, a call costs one `stat` a file."""

    _in_use: ClassVar["WeakValueDictionary[Path, PageFiles]"] = WeakValueDictionary()

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lock = threading.Lock()
        self._latest: dict[Path, Page] = {}
        self._stamps: dict[Path, _Stamp | None] = {}  # None while it may yet mean other bytes.
        self._settled: dict[Path, Page] = {}  # Those that are handed out.
        self._pages: tuple[Page, ...] = ()

    @classmethod
    def at(cls, root: Path) -> "PageFiles":
        """The reader of this path. A desk that is made anew takes over what the last has read."""
        return cls._in_use.setdefault(root, cls(root))

    def pages(self) -> tuple[Page, ...]:
        """The pages, as the same tuple until one changes.

        Raises `SourceUnavailable` if nothing can be read, or a page may be half-saved.
        """
        with self._lock:
            try:
                self._refresh()
            except OSError as error:
                fix = "Check `answers`, and who may read it."
                problem = f"Cannot read {error.filename or self._root}: {error.strerror}. {fix}"
                raise SourceUnavailable(storable(problem)) from None
            return self._pages

    def _refresh(self) -> None:
        stamps = _stamps(self._root)
        self._latest = {path: self._page(path, stamp) for path, stamp in stamps.items()}
        if _bytes_of(self._latest) == _bytes_of(self._settled):
            return
        for path, before in self._settled.items():
            if _looks_cut(self._latest.get(path), before) and _was_just_changed(path):
                raise SourceUnavailable(
                    f"{_shown(path)} may be in the middle of a save. It is read once it has been "
                    f"left alone for {SETTLING_SECONDS} seconds."
                )
        self._settled, self._pages = dict(self._latest), tuple(self._latest.values())

    def _page(self, path: Path, stamp: _Stamp) -> Page:
        root, page = self._root, self._latest.get(path)
        if page and self._stamps[path] == stamp:
            return page
        age = abs(time.time() - stamp.written)
        time.sleep(max(0, _QUIET_SECONDS - age))
        with path.open("rb") as file:
            data = file.read(stamp.size + 1)
        if _stamp(path) != stamp:
            raise SourceUnavailable(f"{_shown(path)} is in the middle of a save.")
        if not (page and page.data == data):
            name = _shown(path.relative_to(root.parent if path == root else root))
            try:
                page = Page(name, data, reading.passages_in(data, name))
            except reading.Unreadable as error:
                page = Page(name, data, problem=f"{_shown(path)} {error}")
        self._latest[path] = page
        self._stamps[path] = stamp if age > _CLOCK_GRAIN_SECONDS else None
        return page


def _stamps(root: Path) -> dict[Path, _Stamp]:
    """The pages in a fixed order, each with its stamp. Refuses more than the limit."""
    if not root.is_dir() and not stat.S_ISREG(root.stat().st_mode):
        raise SourceMisconfigured(f"{root} is neither a file nor a folder. Check `answers`.")
    stamps = {path: _stamp(path) for path in (_pages_in(root) if root.is_dir() else [root])}
    if sum(each.size for each in stamps.values()) > MAX_BYTES:
        fix = "Keep only what customers ask about, or save it without pictures."
        raise SourceMisconfigured(f"The help pages in {root} are over {MAX_BYTES >> 20} MB. {fix}")
    return stamps


def _pages_in(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    seen = 0
    for folder, folders, names in os.walk(root, onerror=fail):
        if (seen := seen + len(folders) + len(names)) > MAX_FILES:
            fix = "Put the help pages in a folder of their own."
            raise SourceMisconfigured(f"{root} holds over {MAX_FILES:,} files. {fix}")
        folders[:] = sorted(each for each in folders if not _is_left_out(each, names))
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith(_HIDDEN))
        yield from (each for each in paths if reading.is_a_document(each) and each.is_file())


def _is_left_out(folder: str, files_beside: list[str]) -> bool:
    if _BESIDE_A_SAVED_PAGE.fullmatch(folder):
        return any(".htm" in each and folder.startswith(Path(each).stem) for each in files_beside)
    return folder.startswith(_HIDDEN)


def _stamp(path: Path) -> _Stamp:
    status = path.stat()
    return _Stamp(status.st_mtime, status.st_size, status.st_ctime, status.st_ino)


def _bytes_of(pages: dict[Path, Page]) -> dict[Path, bytes]:
    return {path: page.data for path, page in pages.items()}


def _looks_cut(page: Page | None, before: Page) -> bool:
    """Whether a page has lost its end, as it has while it is being written."""
    if not before.passages or (page and page.data == before.data):
        return False
    if not (page and page.passages) or before.data.startswith(page.data):
        return True
    last = page.passages[-1]
    has_lost_the_last = all(each.key != before.passages[-1].key for each in page.passages)
    return (has_lost_the_last and len(page.passages) < len(before.passages)) or any(
        each.text.startswith(last.text) and each.text != last.text for each in before.passages[-1:]
    )


def _was_just_changed(path: Path) -> bool:
    """Whether the file was just written or, if it is gone, its folder was."""
    nearest = next(each for each in (path, *path.parents) if each.exists())
    return abs(time.time() - nearest.stat().st_mtime) < SETTLING_SECONDS


def _shown(path: Path) -> str:
    return storable(path.as_posix())
