"""Keeps a database that has gone back in time from sending anything twice.

A restored database knows nothing of what left after its backup, so this module tells which drafts
are in doubt. `RollbackGuard` notices a database that went back without `sayso restore`.
"""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ValidationError
from sqlalchemy import Connection, bindparam, exists, func, select, true

from sayso import disk
from sayso.errors import SaysoError
from sayso.gate import alerts, audit, pause, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import MAY_REPEAT, RESTORED, Approval
from sayso.gate.status import Status
from sayso.store import Database, Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, audit_head, conversation_lines, inbound, pauses, restores
from sayso.store.tables import audit as entries

THE_BEGINNING = datetime.fromtimestamp(0, UTC)  # The date of a database that knows of no send.
THE_DATABASE = "the database"  # An alert's subject. It is no account, so every reviewer is told.

_CLOCK_SKEW = timedelta(minutes=5)  # A provider's clock dates what arrives.
_NEWEST_FIRST = Compiled(select(restores).order_by(restores.c.restored_at.desc()))
_UNSETTLED = restores.c.until_seq.is_(None)

# --- For the rollback guard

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


@dataclass(frozen=True)
class Restore:
    """One restore, and the range of approvals that were made after it until it was settled."""

    restored_at: datetime
    backup_at: datetime
    after_seq: int
    until_seq: int | None

    def covers(self, seq: int) -> bool:
        """Whether the approval with this `seq` was made while the restore was unsettled."""
        return self.after_seq < seq and (self.until_seq is None or seq <= self.until_seq)

    def predates(self, arrival: datetime) -> bool:
        """Whether the restore was surely over when a message arrived."""
        return self.restored_at + _CLOCK_SKEW < arrival

    @property
    def gap(self) -> str:
        """A sentence on the time of which the database knows nothing."""
        start, end = (f"{at:%Y-%m-%d %H:%M}" for at in (self.backup_at, self.restored_at))
        span = f"before {end}" if self.backup_at == THE_BEGINNING else f"between {start} and {end}"
        return f"Sayso was restored to an earlier state, and does not know what it sent {span} UTC."


def begin(transaction: Transaction, backup_at: datetime, actor: Actor) -> None:
    """Record a restore, and end the pause that a rollback caused."""
    row = {"restored_at": transaction.now, "backup_at": backup_at}
    after = _newest_seq(transaction.connection)
    transaction.connection.execute(restores.insert().values(**row, after_seq=after))
    made_at = None if backup_at == THE_BEGINNING else backup_at.isoformat()
    audit.record(transaction, actor, "backup.restored", "backup", made_at=made_at)
    transaction.connection.execute(pauses.delete().filter_by(cause="rolled_back"))


def settle(transaction: Transaction, actor: Actor) -> bool:
    """Record a person's word that no agent will repeat an old request.

    False if no restore was waiting for that.
    """
    update = restores.update().where(_UNSETTLED)
    until = _newest_seq(transaction.connection)
    if not transaction.connection.execute(update.values(until_seq=until)).rowcount:
        return False
    audit.record(transaction, actor, "backup.settled", "backup")
    alerts.clear_for_account(transaction, THE_DATABASE, "rolled_back")
    return True


def after_arrival(connection: Connection, arrival: datetime) -> Restore | None:
    """The restore before which a mail that came at this time may have been answered."""
    return next((each for each in _all(connection) if not each.predates(arrival)), None)


def restore_casting_doubt(connection: Connection, approval: Approval) -> Restore | None:
    """The restore before which this draft, or its like, may have left."""
    earlier = [each for each in _all(connection) if each.after_seq < approval.seq]
    if not earlier:
        return None
    versions, arrival = _versions(connection, approval), _arrival(connection, approval)
    for restore in earlier:
        was_waiting = versions[-1] <= restore.after_seq
        answers_the_past = arrival is not None and not restore.predates(arrival)
        # Nothing tells an agent's new request from one that it repeats.
        may_repeat = not approval.inbound_id and any(map(restore.covers, versions))
        if was_waiting or answers_the_past or may_repeat:
            return restore
    return None


def flag_possible_repeat(transaction: Transaction, approval: Approval) -> None:
    """Mark a pending approval that is in doubt, so that API callers are warned too.

    It is a listener of the state machine.
    """
    if approval.status is Status.PENDING and restore_casting_doubt(
        transaction.connection, approval
    ):
        update = approvals.update().filter_by(id=approval.id)
        transaction.connection.execute(update.values(reason=MAY_REPEAT))


def was_asked_again(approval: Approval) -> bool:
    """Whether a restore replaced this approval with a new card."""
    return approval.status is Status.SUPERSEDED and approval.reason == RESTORED


def was_taken_for_unsent(approval: Approval) -> bool:
    """Whether a restore asked for it again, or a person called it unsent after one."""
    was_called_unsent = approval.status is Status.FAILED and approval.attempt_id == RESTORED
    return was_called_unsent or was_asked_again(approval)


class _Position(BaseModel):
    """An entry of the audit log, as the courier saves it."""

    seq: int
    hash: str
    at: AwareDatetime

    def is_accounted_for(self, connection: Connection) -> bool:
        """Whether the database has the entry, or has already noticed its loss."""
        return bool(_IS_ACCOUNTED_FOR.rows(connection, self.model_dump())[0]["answer"])


class RollbackGuard:
    """Notices a database that has gone back in time, and so has forgotten sends.

    Before each send the courier saves the audit log's last entry in a file, which couriers with one
    `state_dir` share. If the database no longer holds that entry, sending is paused until the
    server has treated it as a restore.
    """

    def __init__(self, database: Database, state_dir: Path) -> None:
        self._database = database
        self.file = state_dir / "courier" / "checkpoint.json"

    def pause_if_rolled_back(self, actor: Actor) -> bool:
        """Pause sending if the saved entry is newly lost, and return whether it is."""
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
        """Save the audit log's position, after a claim. If it raises, nothing may be sent."""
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


def _all(connection: Connection) -> list[Restore]:
    return [Restore(**row) for row in _NEWEST_FIRST.rows(connection)]


def _newest_seq(connection: Connection) -> int:
    return connection.scalar(select(func.max(approvals.c.seq))) or 0


def _versions(connection: Connection, approval: Approval) -> list[int]:
    """Its `seq`, and those of the drafts that it replaced, newest first."""
    seqs = [approval.seq]
    while (older := queries.get(connection, approval.supersedes or "")) and older.seq < seqs[-1]:
        approval = older
        seqs.append(approval.seq)
    return seqs


def _arrival(connection: Connection, approval: Approval) -> datetime | None:
    """When the desk's mail or the chat line arrived that this draft answers. Else None."""
    chat = approval.conditions.chat
    if approval.inbound_id:
        query = select(func.min(inbound.c.received_at)).where(
            true() if approval.conditions.action else inbound.c.thread_key == approval.thread_key,
            (inbound.c.id == approval.inbound_id) | (inbound.c.joined_to == approval.inbound_id),
        )
    elif chat:
        query = select(conversation_lines.c.at).filter_by(seq=chat.newest, author="them")
    else:
        return None
    arrival: datetime | None = connection.scalar(query)
    return arrival
