"""Erases a person in the databases that restores have set aside, and keeps the rest of each."""

import shutil
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sayso import disk
from sayso.care import archive
from sayso.care.backup import plain_failures
from sayso.care.compaction import compact
from sayso.care.restore import SET_ASIDE, SET_ASIDE_BACKUP, load
from sayso.config.schema import sqlite_url
from sayso.errors import SaysoError
from sayso.store import Database
from sayso.store.migrate import open_database, revisions

_WORKING = ".rewriting-"


def copies_in(state_dir: Path) -> list[Path]:
    files = (path for path in state_dir.glob(f"{SET_ASIDE}*/[!.]*") if path.is_file())
    return sorted(path for path in files if not path.name.endswith(disk.SQLITE_SIDES))


def rewrite(copy: Path, erase: Callable[[Database], None]) -> None:
    """It works on a duplicate, so a failure leaves the copy as it was."""
    for leftover in copy.parent.glob(f"{_WORKING}*"):  # Of a run that was killed.
        shutil.rmtree(leftover)
    with (
        plain_failures("It is as it was."),
        TemporaryDirectory(prefix=_WORKING, dir=copy.parent) as folder,
    ):
        file = Path(folder) / copy.name
        if copy.name == SET_ASIDE_BACKUP:
            _rewrite_backup(copy, file, erase)
        else:
            _rewrite_sqlite(copy, file, erase)
        file.chmod(0o600)
        for side in disk.with_sides(copy)[1:]:
            side.unlink(missing_ok=True)
        file.replace(copy)
    disk.sync_folder(copy.parent)


def _rewrite_sqlite(copy: Path, file: Path, erase: Callable[[Database], None]) -> None:
    for path in filter(Path.exists, disk.with_sides(copy)):
        shutil.copy(path, file.parent)
    with closing(open_database(sqlite_url(file))) as database:
        erase(database)
        if not compact(database, at_any_size=True):
            raise SaysoError("The disk has no room to rewrite it.")


def _rewrite_backup(copy: Path, file: Path, erase: Callable[[Database], None]) -> None:
    loaded = Database(sqlite_url(file.with_suffix(".db")))
    with closing(loaded), archive.opened(copy) as old:
        with loaded.write() as transaction:
            load(transaction.connection, old)
        erase(loaded)
        manifest = archive.Manifest(revision=revisions()[-1], made_at=old.manifest.made_at)
        with file.open("wb") as new, loaded.snapshot() as connection:
            archive.write(new, manifest, connection, old.keys, old.files)
