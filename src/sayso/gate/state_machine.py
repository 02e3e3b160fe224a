"""The only code that writes an approval's status: one conditional UPDATE and its audit row."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, bindparam

from sayso.gate import alerts, audit
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Broken, Proposal
from sayso.gate.canonical import canonical_json
from sayso.gate.status import Status
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import approvals

Listener = Callable[[Transaction, Approval], None]

_NOT_STORED = ("creator", "lifetime", "needs_a_person")
_INSERT = Compiled(approvals.insert().returning(approvals.c.seq))
# `attempts` tells an approval that went to `sending` and came back from one that never left.
_MOVE = approvals.update().where(
    approvals.c.id == bindparam("seen_id"),
    approvals.c.status == bindparam("seen_status"),
    approvals.c.message_hash == bindparam("seen_hash"),
    approvals.c.attempts == bindparam("seen_attempts"),
)


class StateMachine:
    """Adds and moves approvals. Listeners are told of each change inside its transaction."""

    def __init__(self, listeners: Iterable[Listener] = ()) -> None:
        self._listeners = tuple(listeners)

    def add(self, transaction: Transaction, proposal: Proposal, actor: Actor) -> Approval:
        """Store a proposal as a pending approval."""
        proposal.draft.check()
        expires_at = transaction.now + proposal.lifetime
        values: dict[str, Any] = {k: v for k, v in vars(proposal).items() if k not in _NOT_STORED}
        values |= {
            "id": f"apr_{secrets.token_hex(12)}",
            "status": Status.PENDING,
            "message_hash": proposal.draft.digest(),
            "proposed_hash": proposal.proposed_hash or proposal.draft.likeness(),
            "creator_kind": proposal.creator.kind,
            "created_by": proposal.creator.name,
            "created_for": proposal.creator.person,
            "created_with": proposal.creator.token_id,
            "playbooks": list(desk.playbooks) if (desk := proposal.conditions.desk) else None,
            "created_at": transaction.now,
            "changed_at": transaction.now,
            "expires_at": min(expires_at, proposal.deadline or expires_at),
        }
        (inserted,) = _INSERT.rows(transaction.connection, _columns(values))
        if proposal.supersedes:
            transaction.connection.execute(
                approvals.update()
                .where(approvals.c.id == proposal.supersedes, approvals.c.superseded_by.is_(None))
                .values(superseded_by=values["id"])
            )
        approval = Approval(**inserted, **values)
        self._announce(
            transaction,
            approval,
            actor,
            inbound=proposal.inbound_id,
            supersedes=proposal.supersedes,
        )
        return approval

    def move(
        self,
        transaction: Transaction,
        seen: Approval,
        to: Status,
        actor: Actor,
        *only_if: ColumnElement[bool],
        **changes: Any,
    ) -> Approval | None:
        """Move an approval that is still as `seen`. None means that someone else came first."""
        defaults = {"reason": None, "note": None, "due_at": None, "lease_until": None}
        changes = defaults | changes | {"status": to, "changed_at": transaction.now}
        expected = {
            "seen_id": seen.id,
            "seen_status": seen.status,
            "seen_hash": seen.message_hash,
            "seen_attempts": seen.attempts,
        }
        if _move_only_if(*only_if).run(transaction.connection, expected | changes) != 1:
            return None
        moved = replace(seen, **changes)
        # Only a send that has been delayed or unknown has such an alert, and most have not.
        if seen.attempts > 1 or (seen.attempts and seen.status is not Status.SENDING):
            self._clear_passed_alerts(transaction, moved)
        self._announce(transaction, moved, actor, reason=moved.reason, attempt=moved.attempt_id)
        return moved

    def withdraw(
        self, transaction: Transaction, seen: Approval, broken: Broken, actor: Actor
    ) -> Approval | None:
        """End an approval whose condition has broken."""
        return self.move(transaction, seen, broken.status, actor, reason=broken.reason)

    def expire(self, transaction: Transaction, seen: Approval, actor: Actor) -> Approval | None:
        """Expire an approval. If it was approved already, also raise an alert."""
        expired = self.move(transaction, seen, Status.EXPIRED, actor, note=seen.note)
        if expired and seen.status is Status.APPROVED:
            message = alerts.words_for(seen).too_late
            alerts.raise_alert(transaction, "send_failed", expired, message)
        return expired

    def cancel_as_tampered(self, transaction: Transaction, seen: Approval, actor: Actor) -> None:
        """Cancel an approval that fails its hash or signature, and raise an alert."""
        if self.move(transaction, seen, Status.CANCELLED, actor, reason="tampered"):
            message = (
                "A stored message is not the one that was drafted and approved. Nothing was sent. "
                "Find out who can write to the database, then draft it again."
            )
            alerts.raise_alert(transaction, "tampered", seen, message)

    def _clear_passed_alerts(self, transaction: Transaction, moved: Approval) -> None:
        if moved.status not in (Status.APPROVED, Status.SENDING):
            alerts.clear_for(transaction, moved.id, "send_delayed", "send_unknown")

    def _announce(
        self, transaction: Transaction, approval: Approval, actor: Actor, **facts: object
    ) -> None:
        action = f"approval.{approval.status}"
        audit.record(transaction, actor, action, approval.id, hash=approval.message_hash, **facts)
        for listener in self._listeners:
            listener(transaction, approval)


@lru_cache(maxsize=16)
def _move_only_if(*conditions: ColumnElement[bool]) -> Compiled:
    return Compiled(_MOVE.where(*conditions))


def _columns(values: dict[str, Any]) -> dict[str, Any]:
    columns: dict[str, Any] = values | vars(values["draft"])
    del columns["draft"]
    return columns | {
        "attachments": canonical_json([vars(file) for file in columns["attachments"]]),
        "details": canonical_json(columns["details"]),
        "conditions": columns["conditions"].model_dump_json(exclude_defaults=True),
    }
