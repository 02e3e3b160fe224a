"""Writes a snapshot of the database, the keys and the config's files into one private file."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso import disk
from sayso.cli.maintenance import archive
from sayso.config import Config
from sayso.config.schema import sqlite_file
from sayso.errors import SaysoError
from sayso.gate import keys
from sayso.log import storage_fault
from sayso.roles import PROCESSES
from sayso.store import Database
from sayso.store.migrate import revision_of
from sayso.text import one_line


@dataclass(frozen=True)
class Written:
    manifest: archive.Manifest
    closed_folders: list[Path]  # Of another user, whose keys are therefore left out.
    unread_files: list[Path]  # Named in the config, and left out.


def back_up(config: Config, target: Path, *, replace: bool = False) -> Written:
    """Checks the target and the installation, and writes the backup.

    It only reads and never migrates, so a newer release can back up before its first run.
    """
    url, state_dir = config.database_url, config.state_dir
    key_files, file = keys.Keys(state_dir), sqlite_file(url)
    if target.resolve().is_relative_to(key_files.folder.resolve()) or (
        file and target.resolve() in disk.with_side_files(file.resolve())
    ):
        raise SaysoError(f"{target} is one of Sayso's own files. Choose another name.")
    if target.exists() and not replace:
        raise _exists(target)
    key_files.require_restore_finished()
    if keys.read(key_files.signing_file) is None or (file and not file.exists()):
        fix = "Run this where the server runs, as its user."
        raise SaysoError(f"{state_dir} holds no Sayso that has run. {fix}")
    with explaining_failures("No backup was written."), closing(Database(url)) as database:
        return write_backup(database, config, target, replace=replace)


def write_backup(
    database: Database,
    config: Config,
    target: Path,
    *,
    replace: bool = False,
    with_keys: bool = True,
) -> Written:
    """Writes the backup of an open database. The target appears only once it is complete."""
    files, unread = archive.read_named_files(config)
    with disk.staged_beside(target) as staged:
        made_at = database.now()
        with database.snapshot() as connection:
            allow_long_pauses(connection)
            revision = revision_of(connection)
            if revision is None:
                raise SaysoError("The database is empty, so no backup was made. Check `database`.")
            manifest = archive.Manifest(revision=revision, made_at=made_at)
            # After the snapshot, since a later signing key still knows the earlier ones.
            texts, closed = _read_keys(config.state_dir) if with_keys else ({}, [])
            with staged.open("wb") as file:
                archive.write(file, manifest, connection, texts, files)
        if target.exists() and not replace:
            raise _exists(target)
        staged.replace(target)
    disk.sync_folder(target.parent)
    return Written(manifest, closed, unread)


def allow_long_pauses(connection: Connection) -> None:
    """Lifts PostgreSQL's idle timeout, so that a slow disk does not pass for a frozen process."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


@contextmanager
def explaining_failures(outcome: str) -> Iterator[None]:
    """Turns an error of the database or the disk into a message that includes `outcome`."""
    try:
        yield
    except DBAPIError as error:
        if fault := storage_fault(error):
            raise SaysoError(f"{outcome} {fault}") from None
        cause = one_line(str(error.orig).partition("\n")[0])  # Further lines may quote a row.
        raise SaysoError(f"The database failed: {cause}. {outcome} Check `database`.") from None
    except OSError as error:
        where = f" in {Path(error.filename).parent}" if error.filename else ""
        fix = "Check the folder, its owner and its free space."
        raise SaysoError(f"Cannot write{where}: {error.strerror}. {outcome} {fix}") from None


def _read_keys(state_dir: Path) -> tuple[dict[str, str], list[Path]]:
    """Returns the keys' texts by name, and the folders that this user may not read."""
    folder = keys.Keys(state_dir).folder
    texts, closed = {}, []
    for role in PROCESSES:
        try:
            paths = sorted((folder / role).iterdir())
        except FileNotFoundError:
            continue
        except PermissionError:
            closed.append(folder / role)
            continue
        for path in paths:
            if archive.KEY_NAME.fullmatch(name := f"{role}/{path.name}") and path.is_file():
                texts[name] = keys.read(path) or ""
    return texts, closed


def _exists(target: Path) -> SaysoError:
    return SaysoError(f"{target} exists already. Choose another name, or give --replace.")
