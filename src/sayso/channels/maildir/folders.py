"""A Maildir on disk: its layout and file names, the folders around it, and its quota."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sayso.channels import trash
from sayso.channels.folder_names import (
    is_bin_folder,
    is_in_archive,
    is_within,
    maildir_levels,
    role_of,
)
from sayso.channels.mailbox import Folder, MailboxDown, require_room
from sayso.channels.maildir import Settings
from sayso.mail.mime import MAX_HEADER_BYTES

# Mail moves from new to cur, so in this order a move cannot hide it.
PARTS = ("new", "cur")

# Windows allows no colon in a name, so its programs write ; or ! before the flags.
_FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)")
_IS_WINDOWS = os.name == "nt"

_MAX_QUOTA_BYTES = 100_000  # Servers write the file anew at 5 kB.
_QUOTA_LIMIT = re.compile(rb"(\d{1,20})([SC])")
_QUOTA_CHANGE = re.compile(rb"^ *(-?\d{1,20}) +(-?\d{1,20}) *$", re.M)


def create(maildir: Path) -> None:
    for part in ("tmp", *PARTS):
        (maildir / part).mkdir(parents=True, exist_ok=True)


def flags_of(filename: str) -> str:
    found = _FLAGS.search(filename)
    return found[1] if found else ""


def without_flags(filename: str) -> str:
    return _FLAGS.split(filename)[0] if _IS_WINDOWS else filename.partition(":")[0]


def lasting_name(filename: str) -> str:
    """Return a file's name without its flags, which change.

    It is stored as the mail's id, so its form must never change.
    """
    return without_flags(filename).encode("ascii", "backslashreplace").decode()


class Folders:
    """The folders of a Maildir for the `TrashFinder`. A place is a file's path."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def discarded(self, since: datetime) -> list[str]:
        places = _files(self._root, since, trashed=True)
        for folder in filter(self._is_bin, _below(self._root)):
            places += _files(folder, since)[-trash.MAX_IN_A_BIN :]
        return places

    def kept(self, since: datetime) -> Iterator[list[str]]:
        for folder in (self._root, *_below(self._root), *_beside(self._root)):
            if not self._is_bin(folder):
                yield _files(folder, since, trashed=False)

    def heads(self, places: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for place in places:
            if (head := self.content(place, MAX_HEADER_BYTES)) is not None:
                yield place, head

    def content(self, place: str, max_bytes: int) -> bytes | None:
        with _unless_gone(Path(place).parent), Path(place).open("rb") as file:
            return file.read(min(max_bytes, os.fstat(file.fileno()).st_size))
        return None

    def _is_bin(self, folder: Path) -> bool:
        top = self._root if folder.is_relative_to(self._root) else self._root.parent
        return is_bin_folder(maildir_levels(folder.relative_to(top).parts))


def other_folders(settings: Settings, folder: Folder) -> list[Path]:
    """List the Maildirs that hold spam, filed mail or further sent mail."""
    root = settings.path
    named = {path: maildir_levels(path.relative_to(root).parts) for path in _below(root)}
    # Under a name that tells nothing, a folder beside the inbox may be somebody else's mailbox.
    for path in _beside(root):
        is_usual = role_of([path.name]) != "filed" or is_in_archive([path.name])
        if is_usual and f"../{path.name}" not in settings.skip_folders:
            named[path] = [path.name]
    return [
        path
        for path, levels in sorted(named.items())
        if role_of(levels) == folder and path not in settings.sent_folders
        if not any(is_within(levels, name) for name in settings.skip_folders)
    ]


def check_room(maildir: Path) -> None:
    """Raise MailboxFull if the Maildir++ quota in the file `maildirsize` is used up."""
    try:
        with (maildir / "maildirsize").open("rb") as file:
            first, _, rest = file.read(_MAX_QUOTA_BYTES).partition(b"\n")
    except OSError:
        return
    limits = {unit: int(number) for number, unit in _QUOTA_LIMIT.findall(first)}
    changes = _QUOTA_CHANGE.findall(rest)
    require_room(sum(int(size) for size, _ in changes), limits.get(b"S", 0), "bytes")
    require_room(sum(int(count) for _, count in changes), limits.get(b"C", 0), "mails")


def _beside(root: Path) -> list[Path]:
    """List the folders next to one named Inbox, where mbsync puts those of the same account."""
    if root.name.lower() != "inbox" or not os.access(root.parent, os.R_OK):
        return []
    entries = (each for each in _entries(root.parent) if each.name != root.name)
    return [Path(each.path) for each in entries if each.is_dir() and os.access(each, os.R_OK)]


def _below(folder: Path) -> Iterator[Path]:
    for entry in _entries(folder):
        if entry.name not in (*PARTS, "tmp", "lost+found") and entry.is_dir():
            yield Path(entry.path)
            # One that is closed to us is reported when it is read, so it can still be skipped.
            if not entry.is_symlink() and os.access(entry, os.R_OK):
                yield from _below(Path(entry.path))


def _files(folder: Path, since: datetime, *, trashed: bool | None = None) -> list[str]:
    """List a folder's mail since that moment, in the order in which it entered the folder."""
    found, earliest = [], since.timestamp()
    for part in PARTS:
        for entry in _entries(folder / part):
            is_trashed = "T" in flags_of(entry.name)
            if trashed in (None, is_trashed) and not entry.name.startswith(".") and entry.is_file():
                try:
                    status = entry.stat()
                except OSError:  # Still listed, so that its loss is noticed when it is read.
                    found.append((0.0, entry.path))
                else:
                    if status.st_mtime >= earliest:
                        found.append((status.st_ctime, entry.path))
    return [path for _, path in sorted(found)]


def _entries(directory: Path) -> list[os.DirEntry[str]]:
    with _unless_gone(directory):
        return list(os.scandir(directory))
    return []


@contextmanager
def _unless_gone(directory: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        pass
    except OSError as error:
        problem = f"Cannot read in {directory}: {error.strerror}."
        raise MailboxDown(f"{problem} Check its permissions.") from None
