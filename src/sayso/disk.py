"""Helpers for writing files so that they are whole or absent, even after a power cut."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SQLITE_SIDE_FILES = ("-wal", "-shm", "-journal")


def with_side_files(database: Path) -> list[Path]:
    """A SQLite database's path, and those of the files that SQLite keeps beside it."""
    return [database, *(database.with_name(database.name + side) for side in SQLITE_SIDE_FILES)]


@contextmanager
def staged_beside(target: Path) -> Iterator[Path]:
    """An empty, private file, which is gone afterwards unless it has been moved."""
    staged = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    staged.touch(mode=0o600, exist_ok=False)
    try:
        yield staged
    finally:
        for path in with_side_files(staged):
            path.unlink(missing_ok=True)


def sync_folder(folder: Path) -> None:
    """Flush a folder to disk, so that a rename in it survives a power cut."""
    with suppress(OSError):  # Not every system can.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
