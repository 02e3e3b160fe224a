"""Notes on an approved message why it has not left, where the courier has given no reason."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, bindparam, select

from sayso.gate import claims, pause, queries
from sayso.gate.actor import SERVER
from sayso.gate.approval import Approval
from sayso.gate.claims import HELD, QUEUED
from sayso.gate.status import IN_FLIGHT, Status
from sayso.store import Database, health
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals

USUAL = timedelta(seconds=2)  # A send that takes no longer to begin needs no reason.

_PAUSED = "All sending is paused."
_NO_COURIER = "The courier process, which sends it, is not running."
_SAME_THREAD = "Another message in its thread is being sent, or its send was never confirmed."
_IN_LINE = "Earlier messages of this account leave first."
_BACKLOG = "Sayso first reads any backlog of new mail, in case the customer has written again."
_CHECKING = "The courier is making its last checks."
_OUR_NOTES = (_PAUSED, _NO_COURIER, _SAME_THREAD, _IN_LINE, _BACKLOG, _CHECKING)

_MAX_EXPLAINED = 500
_WAITING = Compiled(
    select(approvals)
    .where(approvals.c.status == Status.APPROVED, approvals.c.send_after <= bindparam("before"))
    .order_by(approvals.c.seq)
    .limit(_MAX_EXPLAINED)
)


def explain_delays(database: Database) -> None:
    """Note on each approved message that is late why it waits."""
    now = database.now()
    with database.read() as connection:
        waiting = queries.fetch(connection, _WAITING, before=now - USUAL)
        causes = _causes(connection, waiting, now) if waiting else []
    if changed := [(each, note) for each, note in causes if _should_replace_note(each, note)]:
        with database.write() as transaction:
            for approval, note in changed:
                reason = HELD if note == _BACKLOG else QUEUED
                claims.note_delay(transaction, approval, reason, note, SERVER)


def _should_replace_note(approval: Approval, note: str) -> bool:
    """Return whether to write this note. One from the courier is more exact, and stays."""
    return approval.note is None or (approval.note in _OUR_NOTES and approval.note != note)


def _line_of(approval: Approval) -> tuple[str, str]:
    """Return what it shares with the sends that hold it back. An order's span its accounts."""
    return "" if approval.conditions.action else approval.draft.account, approval.thread_key


def _causes(
    connection: Connection, waiting: list[Approval], now: datetime
) -> list[tuple[Approval, str]]:
    """Return each waiting approval with the reason for its delay."""
    if pause.current(connection):
        return [(each, _PAUSED) for each in waiting]
    courier = health.reports(connection).get(("process", "courier"))
    if not (courier and courier.was_ok_within(health.HEARTBEAT_TIMEOUT, now)):
        return [(each, _NO_COURIER) for each in waiting]
    in_flight = queries.find(connection, queries.has_status(IN_FLIGHT))
    taken_threads = {_line_of(each) for each in in_flight}
    busy = {each.draft.account for each in in_flight if each.status is Status.SENDING}
    causes = []
    for approval in waiting:
        account = approval.draft.account
        if _line_of(approval) in taken_threads:
            causes.append((approval, _SAME_THREAD))
        elif account in busy:
            causes.append((approval, _IN_LINE))
        else:  # It is next, and the courier reads the mailbox to its end before it sends a reply.
            causes.append((approval, _BACKLOG if approval.conditions.thread else _CHECKING))
            busy.add(account)
    return causes
