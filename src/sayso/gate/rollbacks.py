"""Notices a database that has gone back in time, and so has forgotten sends.

Before each send the courier saves the audit log's last entry in a file of its own. If the database
no longer holds that entry, sending is paused until the server has treated it as a restore.
"""

import os
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ValidationError
from sqlalchemy import Connection, bindparam, exists, func, select

from sayso import disk
from sayso.errors import SaysoError
from sayso.gate import audit, pause
from sayso.gate.actor import Actor
from sayso.store import Database
from sayso.store.compiled import Compiled
from sayso.store.tables import audit as entries
from sayso.store.tables import audit_head, restores

_LOCK_SECONDS = 5
_LAST_RESTORE = select(func.max(restores.c.restored_at)).scalar_subquery()
_HEAD = Compiled(select(audit_head, _LAST_RESTORE.label("restored_at")))
_ENTRIES = select(entries.c.seq)  # The courier's role may not read every column.
_IS_HELD = _ENTRIES.filter_by(seq=bindparam("seq"), hash=bindparam("hash")).exists()
_WAS_MISSED_BEFORE = _ENTRIES.filter_by(subject_id=bindparam("hash")).exists()
_WAS_RESTORED_SINCE = exists().where(restores.c.restored_at > bindparam("at"))
_IS_ACCOUNTED_FOR = Compiled(
    select((_IS_HELD | _WAS_MISSED_BEFORE | _WAS_RESTORED_SINCE).label("answer"))
)


class _Position(BaseModel):
    seq: int
    hash: str
    at: AwareDatetime

    def is_accounted_for(self, connection: Connection) -> bool:
        return bool(_IS_ACCOUNTED_FOR.rows(connection, self.model_dump())[0]["answer"])


class Checkpoint:
    """The audit log's position at the last send. Couriers with one `state_dir` share it."""

    def __init__(self, database: Database, state_dir: Path) -> None:
        self._database = database
        self.file = state_dir / "courier" / "checkpoint.json"

    def pause_if_rolled_back(self, actor: Actor) -> bool:
        """True if the database has lost the saved entry, and nobody had noticed."""
        saved = self._read()
        with self._database.read() as connection:
            if saved is None or saved.is_accounted_for(connection):
                return False
        with self._database.write() as transaction:
            if not saved.is_accounted_for(transaction.connection):  # Another may have come first.
                audit.record(transaction, actor, "backup.rolled_back", saved.hash, seq=saved.seq)
                pause.pause(transaction, actor, "rolled_back")
        return True

    def advance(self, actor: Actor) -> None:
        """Saves the present position, after a claim. If it raises, nothing may be sent."""
        try:
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self.file.with_suffix(".lock")).acquire(_LOCK_SECONDS, 0.002):
                # In this order, a rollback in between loses the new position too.
                position = self._head()
                if self.pause_if_rolled_back(actor):
                    raise SaysoError("The database has gone back in time.")
                self._write(position)
        except OSError as error:
            cause = error.strerror or "another courier hangs on to it"
            fix = "Check the folder, its owner and its free space."
            raise SaysoError(f"Cannot write {self.file}: {cause}. {fix}") from None

    def _head(self) -> _Position:
        now = self._database.now()
        with self._database.read() as connection:
            (head,) = _HEAD.rows(connection)
        # An earlier restore must not pass for a later one after the clock is put back.
        return _Position(
            seq=head["seq"], hash=head["hash"], at=max(now, head["restored_at"] or now)
        )

    def _read(self) -> _Position | None:
        try:
            content = self.file.read_bytes()
            return _Position.model_validate_json(content)
        except FileNotFoundError:
            return None
        except ValidationError:  # Nothing vouches for the database, so it counts as rolled back.
            never = datetime.max.replace(tzinfo=UTC)
            return _Position(seq=0, hash=sha256(content).hexdigest(), at=never)

    def _write(self, position: _Position) -> None:
        staged = self.file.with_suffix(".partial")
        with staged.open("w", encoding="ascii") as file:
            file.write(position.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        staged.replace(self.file)
        disk.sync_folder(self.file.parent)
