"""Puts a backup in place of the database and the keys.

The rows are loaded and made safe in one transaction, so no moment exists at which a courier
could see an approval as the backup has it. While keys and database are being swapped, a marker
keeps every process from starting.
"""

import os
import secrets
import shutil
import sys
from collections import Counter
from collections.abc import Collection
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from sayso import disk
from sayso.cli.maintenance import archive
from sayso.cli.maintenance.archive import Archive
from sayso.cli.maintenance.backup import allow_long_pauses, explaining_failures, write_backup
from sayso.config import Config
from sayso.config.schema import sqlite_file, sqlite_url
from sayso.errors import SaysoError
from sayso.gate.actor import CONSOLE
from sayso.gate.keys import Keys
from sayso.gate.policy import Policy
from sayso.gate.status import Status
from sayso.inbox.after_restore import recover
from sayso.store import Database, Transaction, leases, migrate
from sayso.store.migrate import revision_of, upgrade
from sayso.store.tables import health, metadata, tokens

SET_ASIDE = "replaced-"  # Starts the name of a folder that holds what a restore has replaced.
SET_ASIDE_BACKUP = "sayso.backup"  # In that folder, the replaced PostgreSQL database.

_OUR_FUNCTIONS = (
    "SELECT oid::regprocedure::text FROM pg_proc "
    "WHERE starts_with(proname, 'sayso_') AND pronamespace = current_schema()::regnamespace"
)


@dataclass(frozen=True)
class Restored:
    backup_at: datetime
    waiting: Counter[Status]
    kept_in: Path | None  # What it replaced.
    missing: dict[str, Path]  # What the config names and this machine lacks, by key.


def restore(config: Config, url: str, source: Path, *, replace: bool = False) -> Restored:
    """Restores the backup `source` into the database at `url`."""
    with archive.opened(source) as backup, explaining_failures("The restore did not end."):
        job = _Restore(config, backup, replace)
        if file := sqlite_file(url):
            return job.into_sqlite(file)
        with closing(Database(url)) as database:
            return job.into_postgresql(database)


def load(connection: Connection, backup: Archive) -> None:
    """Fills an empty database with the backup's rows, and migrates it."""
    upgrade(connection, backup.manifest.revision)
    with migrate.bulk_loading(connection):
        for table in archive.tables_in(connection):
            migrate.load_table(connection, table, backup.rows(table))
    upgrade(connection)


class _Restore:
    def __init__(self, config: Config, backup: Archive, replace: bool) -> None:
        self._config = config
        self._keys = Keys(config.state_dir)
        self._backup = backup
        self._replace = replace
        name = f"{SET_ASIDE}{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        self._kept = config.state_dir / name
        # Containers share `state_dir` but not their keys, so the compose file mounts this folder.
        apart = config.state_dir / "old-keys"
        self._kept_keys = apart / name if apart.is_dir() else self._kept

    def into_sqlite(self, file: Path) -> Restored:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with leases.lock_exclusive(file.parent):
            revoked: Collection[str] = ()
            if file.exists() and file.stat().st_size:
                self._require_replace_flag()
                with closing(Database(sqlite_url(file))) as old:
                    if sys.platform == "win32":  # It would refuse only once the keys are swapped.
                        leases.require_stopped(old)
                    revoked = _revoked_in(old)
            for leftover in file.parent.glob(f".{file.name}.*.partial*"):
                leftover.unlink()
            with disk.staged_beside(file) as staged:
                with closing(Database(sqlite_url(staged))) as new, new.write() as transaction:
                    waiting = self._fill(transaction, revoked)
                self._set_files_aside(disk.with_side_files(file))
                self._swap_keys()
                for path in disk.with_side_files(
                    file
                ):  # An old log would be read into the new file.
                    path.unlink(missing_ok=True)
                staged.replace(file)
            disk.sync_folder(file.parent)
            return self._finish(waiting)

    def into_postgresql(self, database: Database) -> Restored:
        with database.read() as connection:
            leases.require_sole_session(connection)
            exists = revision_of(connection) is not None
        if exists:
            self._require_replace_flag()
            target = self._kept_folder() / SET_ASIDE_BACKUP
            write_backup(database, self._config, target, with_keys=self._kept_keys == self._kept)
        revoked = _revoked_in(database)
        with database.write() as transaction:
            allow_long_pauses(transaction.connection)
            _drop_schema(transaction.connection)
            waiting = self._fill(transaction, revoked)
            # A process that has started meanwhile holds the old keys, and waits for our tables.
            leases.require_sole_session(transaction.connection)
            self._swap_keys()
        return self._finish(waiting)

    def _fill(self, transaction: Transaction, revoked: Collection[str]) -> Counter[Status]:
        """Loads the rows, and makes them safe to run.

        Returns how many approvals wait, by status.
        """
        connection, manifest = transaction.connection, self._backup.manifest
        load(connection, self._backup)
        waiting = recover(transaction, Policy(self._config), manifest.made_at, CONSOLE, revoked)
        # A source that has worked before may be down at the start, as on a new machine.
        connection.execute(health.delete().where(health.c.kind != "records"))
        transaction.after_commit.clear()  # The command's own report says it all.
        return waiting

    def _require_replace_flag(self) -> None:
        if not self._replace:
            fix = "With --replace it is set aside in `state_dir`, and the backup takes its place."
            raise SaysoError(f"There is a database already. Nothing was changed. {fix}")

    def _kept_folder(self) -> Path:
        for folder in (self._kept.parent, self._kept):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self._kept

    def _set_files_aside(self, paths: Collection[Path]) -> None:
        for path in filter(Path.exists, paths):
            kept = self._kept_folder() / path.name
            try:
                os.link(path, kept)
            except OSError:
                shutil.copy2(path, kept)
        disk.sync_folder(self._kept)

    def _swap_keys(self) -> None:
        for name in self._backup.keys:
            with suppress(FileNotFoundError):
                old = (self._keys.folder / name).read_text(encoding="ascii", errors="replace")
                kept = Keys(self._kept_keys)
                kept.write(kept.folder / name, old.strip())
        self._keys.write(self._keys.restoring_file, "")
        disk.sync_folder(self._keys.folder)
        for name, text in self._backup.keys.items():
            self._keys.write(self._keys.folder / name, text)

    def _finish(self, waiting: Counter[Status]) -> Restored:
        archive.restore_named_files(self._config, self._backup.files)
        self._keys.restoring_file.unlink()
        disk.sync_folder(self._keys.folder)
        kept_in = self._kept if self._kept.exists() else None
        missing = archive.missing_named_files(self._config)
        return Restored(self._backup.manifest.made_at, waiting, kept_in, missing)


def _revoked_in(old: Database) -> set[str]:
    """Returns the ids of the revoked tokens, if the old database can still be read."""
    revoked = select(tokens.c.id).where(tokens.c.revoked_at.is_not(None))
    with suppress(DBAPIError), old.read() as connection:
        return set(connection.scalars(revoked))
    return set()


def _drop_schema(connection: Connection) -> None:
    for name in ("alembic_version", *(table.name for table in metadata.sorted_tables)):
        connection.exec_driver_sql(f'DROP TABLE IF EXISTS "{name}"')
    for function in connection.exec_driver_sql(_OUR_FUNCTIONS).scalars().all():
        connection.exec_driver_sql(f"DROP FUNCTION {function}")
