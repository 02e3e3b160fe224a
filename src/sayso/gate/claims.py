"""The courier's side of the gate: verify, claim, and record what happened.

A claim is committed before the provider is called. Whatever then goes wrong, the approval
returns to `approved` only on proof that nothing left.
"""

import re
import secrets
from dataclasses import replace
from datetime import timedelta
from enum import StrEnum

from pydantic import JsonValue
from sqlalchemy import Connection, and_, bindparam, exists, or_, select, true

from sayso.gate import alerts, audit, files, pause, queries
from sayso.gate.actor import COURIER, Actor
from sayso.gate.approval import Approval, Broken, Checks, Unreachable
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.gate.signing import Verifier, is_authentic
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import IN_FLIGHT, UNCLAIMED, Status
from sayso.store import Database, Transaction
from sayso.store.compiled import Compiled, first_of
from sayso.store.tables import IS_ORDER_ACTION, approvals

LEASE = timedelta(seconds=10)
RESERVATION = timedelta(seconds=5)
HOLD = timedelta(seconds=2)
MAX_BACKOFF = timedelta(minutes=5)

HELD = "held"  # The reason of an approval whose conditions cannot be checked yet.
QUEUED = "queued"  # Of one that waits for anything else.

_DIGITS = re.compile(r"\d+")
_other = approvals.alias("other")
_THREAD_IS_FREE = ~exists().where(
    or_(*(_other.c.status == status for status in sorted(IN_FLIGHT))),
    # The actions on one order may go through several accounts.
    (_other.c.account == approvals.c.account) | IS_ORDER_ACTION,
    _other.c.thread_key == approvals.c.thread_key,
)
_MAY_LEAVE = _THREAD_IS_FREE & pause.IS_RUNNING
_IS_DUE = approvals.c.due_at <= bindparam("now")
_IS_HELD_BACK = (approvals.c.approved_at <= bindparam("now")) & (
    approvals.c.send_after > bindparam("now")
)
_IS_READY = and_(
    approvals.c.status == Status.APPROVED,
    approvals.c.due_at.is_(None) | _IS_DUE,
    _IS_HELD_BACK.is_not(true()),
    _MAY_LEAVE,
)
_NEEDS_FOLLOW_UP = _IS_DUE & (approvals.c.status != Status.APPROVED)
_OF_ACCOUNT = select(approvals).filter_by(account=bindparam("of"))
_READY = _OF_ACCOUNT.where(_IS_READY).order_by(approvals.c.seq)
_FREE_TO_RESERVE = (
    _READY.with_only_columns(approvals.c.seq).limit(1).with_for_update(skip_locked=True)
)

_FIND_NEXT = Compiled(first_of(_READY))
_FIND_FOLLOW_UP = Compiled(
    first_of(_OF_ACCOUNT.where(_NEEDS_FOLLOW_UP).order_by(approvals.c.due_at))
)
_RESERVE = Compiled(
    approvals.update()
    .where(approvals.c.seq == _FREE_TO_RESERVE.correlate(None).scalar_subquery())
    .returning(approvals)
)


class CourierTask(StrEnum):
    """The two kinds of work that the courier has for an account."""

    SEND = "send"
    FOLLOW_UP = "follow up"


_ACCOUNTS_WITH = {
    CourierTask.SEND: Compiled(select(approvals.c.account).where(_IS_READY).distinct()),
    CourierTask.FOLLOW_UP: Compiled(select(approvals.c.account).where(_NEEDS_FOLLOW_UP).distinct()),
}


class Claims:
    """Takes approved messages through their one attempt. Safe for several couriers at once."""

    def __init__(
        self,
        database: Database,
        state_machine: StateMachine,
        checks: Checks,
        verifying_key: Verifier,
    ) -> None:
        self._database = database
        self._state_machine = state_machine
        self._checks = checks
        self._verifying_key = verifying_key

    def due_tasks(self) -> list[tuple[str, CourierTask]]:
        """Each account that has work due, with the kind of that work."""
        now = {"now": self._database.now()}
        with self._database.read() as connection:
            return [
                (row["account"], task)
                for task, query in _ACCOUNTS_WITH.items()
                for row in query.rows(connection, now)
            ]

    def next_ready(self, account: str) -> Approval | None:
        """The account's oldest approval that may be sent now.

        On PostgreSQL it is reserved for a moment, so that each courier takes a different one.
        """
        if self._database.is_sqlite:
            return next(iter(self._due(_FIND_NEXT, account)), None)
        with self._database.write_unlocked() as transaction:
            now = transaction.now
            values = {"of": account, "now": now, "due_at": now + RESERVATION}
            return next(iter(queries.fetch(transaction.connection, _RESERVE, **values)), None)

    def unpack(self, approval: Approval) -> Outgoing | None:
        """The draft with its files, if every byte is as it was approved."""
        if not is_authentic(self._verifying_key, approval):
            return None
        contents: list[bytes] = []
        for attachment in approval.draft.attachments:
            with self._database.read() as connection:
                content = files.content_of(connection, attachment)
            if content is None:
                return None
            contents.append(content)
        moment = approval.attempted_at or approval.changed_at
        return Outgoing(approval.id, approval.draft, tuple(contents), moment, approval.result)

    def verify(self, approval: Approval) -> Outgoing | None:
        """Like `unpack`, and an approval that fails is cancelled with an alert."""
        outgoing = self.unpack(approval)
        if outgoing is None:
            with self._database.write() as transaction:
                self._state_machine.cancel_as_tampered(transaction, approval, COURIER)
        return outgoing

    def claim(self, verified: Approval) -> Approval | None:
        """Recheck the conditions, and move the approval to `sending`.

        None means that it must not be sent. Otherwise send only what `verify` returned.
        """
        finding = self._checks.sources(verified.conditions)
        if isinstance(finding, Unreachable):
            self.hold(verified, finding.problem)
            return None
        with self._database.write() as transaction:
            if verified.ends_at <= transaction.now:
                self._state_machine.expire(transaction, verified, COURIER)
                return None
            if verified.is_held_back(transaction.now):
                return None
            news = self._checks.news(transaction.connection, verified.conditions)
            if broken := news or finding:
                self._state_machine.withdraw(transaction, verified, broken, COURIER)
                return None
            return self._state_machine.move(
                transaction,
                verified,
                Status.SENDING,
                COURIER,
                _MAY_LEAVE,
                attempt_id=secrets.token_hex(8),
                attempts=verified.attempts + 1,
                attempted_at=transaction.now,
                lease_until=transaction.now + LEASE,
                result=None,  # That of an earlier try says nothing of this one.
            )

    def hold(self, approval: Approval, problem: str) -> None:
        """Put a send off for a moment, because its conditions cannot be checked."""
        with self._database.write() as transaction:
            note_delay(transaction, approval, HELD, problem, COURIER, due_at=transaction.now + HOLD)

    def withdraw(self, approval: Approval, broken: Broken) -> None:
        """End an approval whose condition no longer holds."""
        with self._database.write() as transaction:
            self._state_machine.withdraw(transaction, approval, broken, COURIER)

    def renew(self, claimed: Approval) -> bool:
        """Extend a claim's lease.

        False if it has run out or sending is paused. Then the final write must not be made.
        """
        with self._database.write() as transaction:
            update = approvals.update().where(
                approvals.c.id == claimed.id,
                approvals.c.status == Status.SENDING,
                approvals.c.attempt_id == claimed.attempt_id,
                approvals.c.lease_until > transaction.now,
            )
            renewed = update.values(lease_until=transaction.now + LEASE)
            is_held = transaction.connection.execute(renewed).rowcount == 1
            return is_held and pause.current(transaction.connection) is None

    def record(self, claimed: Approval, outcome: Outcome, *, reason: str | None = None) -> None:
        """Record an attempt's outcome, also when it comes after its lease."""
        with self._database.write() as transaction:
            current = _of_attempt(transaction.connection, claimed)
            if current is None:
                return
            current = _with_result(transaction, current, outcome.result)
            if isinstance(outcome, Sent):
                record_sent(self._state_machine, transaction, current, outcome, COURIER, reason)
            elif isinstance(outcome, NotSent) and current.status in IN_FLIGHT:
                self._record_not_sent(transaction, current, outcome)
            elif isinstance(outcome, Unknown) and current.status is Status.SENDING:
                record_unknown(self._state_machine, transaction, current, outcome, COURIER)

    def next_follow_up(self, account: str) -> Approval | None:
        """An unknown send that is due another search, or a sent one that is due its copy."""
        return next(iter(self._due(_FIND_FOLLOW_UP, account)), None)

    def take_follow_up(self, approval: Approval, again_after: timedelta) -> bool:
        """Put the next try off before this one starts, so that one courier alone makes it."""
        with self._database.write() as transaction:
            update = approvals.update().filter_by(
                id=approval.id, status=approval.status, due_at=approval.due_at
            )
            put_off = update.values(due_at=transaction.now + again_after)
            return transaction.connection.execute(put_off).rowcount == 1

    def finish_follow_up(self, approval: Approval) -> None:
        """Record that an approval needs no further search or copy."""
        with self._database.write() as transaction:
            same = (approvals.c.id == approval.id) & (approvals.c.status == approval.status)
            transaction.connection.execute(approvals.update().where(same).values(due_at=None))

    def _due(self, query: Compiled, account: str) -> list[Approval]:
        now = self._database.now()
        with self._database.read() as connection:
            return queries.fetch(connection, query, of=account, now=now)

    def _record_not_sent(
        self, transaction: Transaction, approval: Approval, outcome: NotSent
    ) -> None:
        will_retry = outcome.retryable and approval.status is Status.SENDING
        backoff = min(timedelta(seconds=2 ** min(approval.attempts, 10)), MAX_BACKOFF)
        self._state_machine.move(
            transaction,
            approval,
            Status.APPROVED if will_retry else Status.FAILED,
            COURIER,
            reason="not_sent",
            note=outcome.reason,
            due_at=transaction.now + backoff if will_retry else None,
        )
        words = alerts.words_for(approval)
        if will_retry:
            message = f"{outcome.reason} {words.will_retry}"
            alerts.raise_alert(transaction, "send_delayed", approval, message)
        else:
            message = f"{outcome.reason} {words.nothing_happened}"
            alerts.raise_alert(transaction, "send_failed", approval, message)


def note_delay(
    transaction: Transaction, seen: Approval, reason: str, note: str, actor: Actor, **values: object
) -> None:
    """Record why an approved message waits. The audit entry is what updates pages and chats."""
    update = approvals.update().filter_by(
        id=seen.id, status=Status.APPROVED, attempts=seen.attempts
    )
    if actor != COURIER:  # Nobody else may overwrite a note that the courier has just made.
        update = update.filter_by(note=seen.note)
    is_noted = transaction.connection.execute(update.values(reason=reason, note=note, **values))
    # A note may hold an age or a count, which changes all the time.
    if is_noted.rowcount and _DIGITS.sub("", note) != _DIGITS.sub("", seen.note or ""):
        audit.record(transaction, actor, "send.delayed", seen.id, reason=reason)


def record_sent(
    state_machine: StateMachine,
    transaction: Transaction,
    approval: Approval,
    outcome: Sent,
    actor: Actor,
    reason: str | None,
) -> None:
    """Record that a message left.

    If it had been marked as failed, raise an alert and cancel the drafts that would repeat it.
    """
    if approval.status in IN_FLIGHT:
        delay = outcome.file_copy_after
        state_machine.move(
            transaction,
            approval,
            Status.SENT,
            actor,
            reason=reason,
            sent_at=approval.attempted_at if reason else transaction.now,
            provider_message_id=outcome.provider_message_id,
            due_at=None if delay is None else transaction.now + delay,
        )
    elif approval.status is Status.FAILED:
        audit.record(transaction, actor, "send.confirmed_late", approval.id)
        alerts.raise_alert(transaction, "sent_late", approval, alerts.words_for(approval).after_all)
        is_repeat = approvals.c.message_hash == approval.message_hash
        if approval.inbound_id:
            is_repeat = queries.is_same_reply(approval)
        for repeat in queries.find(
            transaction.connection, queries.has_status(UNCLAIMED), is_repeat
        ):
            state_machine.move(
                transaction, repeat, Status.CANCELLED, actor, reason="already_answered"
            )


def record_unknown(
    state_machine: StateMachine,
    transaction: Transaction,
    approval: Approval,
    outcome: Unknown,
    actor: Actor,
) -> None:
    """Record that a message may have left, and raise an alert. It is never tried again."""
    moved = state_machine.move(
        transaction,
        approval,
        Status.SEND_UNKNOWN,
        actor,
        note=outcome.reason,
        due_at=transaction.now if outcome.can_be_searched else None,
    )
    if moved:
        message = f"{outcome.reason} {alerts.words_for(moved).unknown}"
        alerts.raise_alert(transaction, "send_unknown", moved, message)


def _with_result(transaction: Transaction, approval: Approval, result: JsonValue) -> Approval:
    """Store an answer, whatever state it finds. No answer leaves the stored one as it is."""
    if result is None or approval.erased_at:
        return approval
    transaction.connection.execute(approvals.update().filter_by(id=approval.id), {"result": result})
    return replace(approval, result=result)


def _of_attempt(connection: Connection, claimed: Approval) -> Approval | None:
    """The approval as it is now, if it is still on the same attempt."""
    current = queries.get(connection, claimed.id)
    return current if current and current.attempt_id == claimed.attempt_id else None
