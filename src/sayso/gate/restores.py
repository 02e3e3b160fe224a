"""A restored database knows nothing of what left after its backup. This says what is in doubt."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, func, select

from sayso.gate import alerts, audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.status import Status
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals, conversation_lines, inbound, pauses, restores

RESTORED = "restored"  # The reason of every move that a restore makes.
MAY_REPEAT = "may_repeat"
LEFT_BEFORE = "left_before_restore"
THE_BEGINNING = datetime.fromtimestamp(0, UTC)  # The date of a database that knows of no send.
THE_DATABASE = "the database"  # An alert's subject. No account's name, so every reviewer hears.

_CLOCK_SKEW = timedelta(minutes=5)  # A provider's clock dates what arrives.
_NEWEST_FIRST = Compiled(select(restores).order_by(restores.c.restored_at.desc()))
_UNSETTLED = restores.c.until_seq.is_(None)


@dataclass(frozen=True)
class Restore:
    restored_at: datetime
    backup_at: datetime
    after_seq: int
    until_seq: int | None

    def covers(self, seq: int) -> bool:
        return self.after_seq < seq and (self.until_seq is None or seq <= self.until_seq)

    def predates(self, arrival: datetime) -> bool:
        return self.restored_at + _CLOCK_SKEW < arrival

    @property
    def gap(self) -> str:
        start, end = (f"{at:%Y-%m-%d %H:%M}" for at in (self.backup_at, self.restored_at))
        span = f"before {end}" if self.backup_at == THE_BEGINNING else f"between {start} and {end}"
        return f"Sayso was restored to an earlier state, and does not know what it sent {span} UTC."


def begin(transaction: Transaction, backup_at: datetime, actor: Actor) -> None:
    row = {"restored_at": transaction.now, "backup_at": backup_at}
    after = _newest_seq(transaction.connection)
    transaction.connection.execute(restores.insert().values(**row, after_seq=after))
    made_at = None if backup_at == THE_BEGINNING else backup_at.isoformat()
    audit.record(transaction, actor, "backup.restored", "backup", made_at=made_at)
    transaction.connection.execute(pauses.delete().filter_by(cause="rolled_back"))


def settle(transaction: Transaction, actor: Actor) -> bool:
    """A person's word that no agent will repeat an old request. False if none was awaited."""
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


def doubting(connection: Connection, approval: Approval) -> Restore | None:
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


def note_doubt(transaction: Transaction, approval: Approval) -> None:
    """A ledger listener, so that whoever reads the record and no card is warned as well."""
    if approval.status is Status.PENDING and doubting(transaction.connection, approval):
        update = approvals.update().filter_by(id=approval.id)
        transaction.connection.execute(update.values(reason=MAY_REPEAT))


def was_asked_again(approval: Approval) -> bool:
    return approval.status is Status.SUPERSEDED and approval.reason == RESTORED


def was_taken_for_unsent(approval: Approval) -> bool:
    """A restore has asked for it again, or a person has called it unsent after one."""
    was_called_unsent = approval.status is Status.FAILED and approval.attempt_id == RESTORED
    return was_called_unsent or was_asked_again(approval)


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
    """When that came which the draft answers, if it is a desk's mail or a line in a chat."""
    chat = approval.conditions.chat
    if approval.inbound_id:
        query = select(func.min(inbound.c.received_at)).where(
            inbound.c.thread_key == approval.thread_key,
            (inbound.c.id == approval.inbound_id) | (inbound.c.joined_to == approval.inbound_id),
        )
    elif chat:
        query = select(conversation_lines.c.at).filter_by(seq=chat.newest, author="them")
    else:
        return None
    arrival: datetime | None = connection.scalar(query)
    return arrival
