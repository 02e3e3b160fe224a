"""The server's side of the gate: propose, approve, edit, reject, cancel and resolve."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from sayso.gate import idempotency, queries, rate_limits, restores
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import (
    EDITED,
    UNDO_WAIT,
    UNDONE,
    Approval,
    Broken,
    Checks,
    Conditions,
    Proposal,
    state_in_words,
)
from sayso.gate.draft import Draft, check_text
from sayso.gate.policy import DIGEST, Policy
from sayso.gate.refusal import Refusal, conflict, forbidden, not_found
from sayso.gate.signing import Signer, sign
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import UNCLAIMED, WITHDRAWN, Status
from sayso.store import Database, Transaction
from sayso.store.tables import approvals

MAX_NOTE = 2000

Change = str | Mapping[str, str]  # A new text, or what a reviewer typed by field name.


@dataclass(frozen=True)
class Revision:
    """What an edit makes of an approval, checked as a new draft is."""

    draft: Draft
    recipient_label: str
    thread_key: str
    conditions: Conditions


class Decisions:
    """Checks who may do what to an approval, and does it. Each method may raise `Refusal`."""

    def __init__(
        self,
        database: Database,
        state_machine: StateMachine,
        policy: Policy,
        checks: Checks,
        signing_key: Signer,
        revise: Callable[[Approval, Change], Revision],
    ) -> None:
        self._database = database
        self._state_machine = state_machine
        self._policy = policy
        self._checks = checks
        self._signing_key = signing_key
        self._revise = revise

    def get(self, approval_id: str, actor: Actor) -> Approval:
        """An approval that the actor may read."""
        with self._database.read() as connection:
            approval = _existing(connection, approval_id)
        self._policy.require_reader(actor, approval)
        return approval

    def propose(
        self,
        proposal: Proposal,
        recipients: Collection[str],
        key: str | None = None,
        callback_url: str | None = None,
        request_hash: str | None = None,
    ) -> Approval:
        """Store a draft as pending, unless a standing rule approves it at once.

        A repeated request, or a draft that is pending or renewed already, returns that approval.
        """
        creator = proposal.creator
        self._policy.require_proposer(creator, proposal.draft.account, recipients)
        proposal.draft.check()
        with self._database.write() as transaction:
            if first := idempotency.find_by_key(transaction.connection, creator, key, request_hash):
                return first
            approval = idempotency.find_pending_duplicate(transaction, proposal)
            approval = approval or idempotency.find_renewal(transaction, proposal)
            if approval:
                approval = self._hold_to_deadline(transaction, approval, proposal.deadline)
            else:
                rate_limits.check_draft_rate(
                    transaction, creator, self._policy.drafts_per_minute(creator)
                )
                approval = self._state_machine.add(transaction, proposal, creator)
                approval = self._apply_standing_rule(transaction, approval, proposal, recipients)
            idempotency.record_request(
                transaction, approval, creator, key, request_hash, callback_url
            )
            return approval

    def send_digest(
        self, transaction: Transaction, draft: Draft, reviewer: str, thread_key: str
    ) -> None:
        """Add and approve a reviewer's mailed digest.

        It runs in the caller's transaction, which records that the day's digest has been made.
        """
        rule = self._policy.digest_rule(draft, reviewer)
        proposal = Proposal(draft, DIGEST, reviewer, thread_key, self._policy.lifetime(None))
        new = self._state_machine.add(transaction, proposal, DIGEST)
        self._approve_pending(transaction, new, rule, None)

    def approve(
        self, approval_id: str, actor: Actor, seen_hash: str | None, *, may_undo: bool = False
    ) -> Approval:
        """Approve exactly what the reviewer saw. A repeat gives the present state.

        With `may_undo`, the courier leaves it alone for `UNDO_WAIT`.
        """
        approval = self.get_to_decide(approval_id, actor)
        _require_hash(approval, seen_hash)
        is_unclaimed = approval.status in UNCLAIMED
        finding = self._checks.sources(approval.conditions) if is_unclaimed else None
        with self._database.write() as transaction:
            approval = self.load_or_expire(transaction, approval_id)
            _require_hash(approval, seen_hash)
            if approval.status is Status.PENDING:
                # An unreachable source does not stop the approval; the courier holds the send.
                broken = finding if isinstance(finding, Broken) else None
                self._approve_pending(transaction, approval, actor, broken, may_undo=may_undo)
                approval = _existing(transaction.connection, approval_id)
        if approval.status in WITHDRAWN:
            raise _too_late(approval)
        return approval

    def approve_in(self, transaction: Transaction, card: Approval, actor: Actor) -> Approval:
        """Approve a pending card whose sources the caller has just asked. It may be undone."""
        self._policy.require_approver(actor, card.draft.account, card.desk, card.creator)
        self._approve_pending(transaction, card, actor, None, may_undo=True)
        approval = _existing(transaction.connection, card.id)
        if approval.status in WITHDRAWN:
            raise _too_late(approval)
        return approval

    def undo(self, approval_id: str, actor: Actor) -> Approval:
        """Take back an approval that the courier has not claimed, and return its pending copy."""
        self.get_to_decide(approval_id, actor)
        with self._database.write() as transaction:
            old = self.load_or_expire(transaction, approval_id)
            if old.reason == UNDONE:
                return queries.newest_version(transaction.connection, old)
            if old.status is Status.APPROVED and old.draft.digest() == old.message_hash:
                lifetime = old.lifetime_left(transaction.now, self._policy.lifetime(old.desk))
                if self._state_machine.move(
                    transaction, old, Status.SUPERSEDED, actor, reason=UNDONE
                ):
                    return self._state_machine.add(transaction, old.successor(lifetime), actor)
        if old.status in WITHDRAWN or old.status is Status.PENDING:
            raise conflict("nothing_to_undo", f"There is nothing to undo. {state_in_words(old)}")
        raise conflict("too_late", f"It is too late to undo this. {state_in_words(old)}")

    def withdraw_if_broken(self, card: Approval) -> None:
        """Withdraw a card if one of its conditions no longer holds."""
        finding = self._checks.sources(card.conditions)
        with self._database.write() as transaction:
            broken = self._checks.news(transaction.connection, card.conditions) or finding
            if isinstance(broken, Broken):
                self._state_machine.withdraw(transaction, card, broken, SERVER)

    def edit(
        self, approval_id: str, actor: Actor, seen_hash: str | None, change: Change
    ) -> Approval:
        """Supersede an approval with a pending one that has a new text, or new values in fields."""
        old = self.get_to_decide(approval_id, actor)
        _require_hash(old, seen_hash)
        if old.status not in UNCLAIMED:
            raise _too_late(old)
        # Outside the transaction, since it may have to ask a provider.
        revision = self._revise(old, change) if old.draft.digest() == old.message_hash else None
        with self._database.write() as transaction:
            old = self.load_or_expire(transaction, approval_id)
            _require_hash(old, seen_hash)
            if old.status in UNCLAIMED and revision is None:
                self._state_machine.cancel_as_tampered(transaction, old, SERVER)
            elif old.status in UNCLAIMED and revision:
                lifetime = old.lifetime_left(transaction.now, self._policy.lifetime(old.desk))
                edited = replace(old.successor(lifetime), edited_by=actor.name, **vars(revision))
                self._state_machine.move(transaction, old, Status.SUPERSEDED, actor, reason=EDITED)
                return self._state_machine.add(transaction, edited, actor)
            old = _existing(transaction.connection, approval_id)
        raise _too_late(old)

    def reject(self, approval_id: str, actor: Actor, note: str = "") -> Approval:
        """End a draft unsent, as one of its approvers."""
        self.get_to_decide(approval_id, actor)
        check_text("note", note, MAX_NOTE)
        return self._end(approval_id, Status.REJECTED, actor, note.strip() or None)

    def cancel(self, approval_id: str, actor: Actor) -> Approval:
        """End a draft unsent, as its creator. An expired one can then no longer be renewed."""
        if self.get(approval_id, actor).creator != actor:
            raise forbidden("Only its creator may cancel a draft.", "An approver can reject it.")
        with self._database.write() as transaction:
            if self.load_or_expire(transaction, approval_id).status is Status.EXPIRED:
                given_up = approvals.update().filter_by(id=approval_id, superseded_by=None)
                transaction.connection.execute(given_up.values(deadline=transaction.now))
        return self._end(approval_id, Status.CANCELLED, actor, None)

    def resolve(self, approval_id: str, actor: Actor, *, was_sent: bool) -> Approval:
        """Record a person's verdict on an unknown send. To send again takes a new approval."""
        self.get_to_decide(approval_id, actor)
        to = Status.SENT if was_sent else Status.FAILED
        with self._database.write() as transaction:
            approval = _existing(transaction.connection, approval_id)
            if approval.status is to:
                return approval
            if approval.status is not Status.SEND_UNKNOWN:
                raise _too_late(approval)
            if not was_sent and self._policy.is_searching_for(approval, transaction.now):
                problem = "Sayso is still looking for proof of this, which may yet turn up."
                raise conflict("still_searching", problem, "Decide once the search has ended.")
            filing = {"sent_at": approval.attempted_at, "due_at": transaction.now}
            self._state_machine.move(
                transaction, approval, to, actor, reason="decided", **(filing if was_sent else {})
            )
            return _existing(transaction.connection, approval_id)

    def get_to_decide(self, approval_id: str, actor: Actor) -> Approval:
        """An approval on which the actor may decide."""
        if actor.kind != "reviewer":
            raise forbidden("Only a person can decide on a draft.", "Wait for a reviewer.")
        with self._database.read() as connection:
            approval = _existing(connection, approval_id)
        self._policy.require_approver(
            actor, approval.draft.account, approval.desk, approval.creator
        )
        return approval

    def load_or_expire(self, transaction: Transaction, approval_id: str) -> Approval:
        """Load an approval, and expire it first if its deadline has passed."""
        approval = _existing(transaction.connection, approval_id)
        if approval.status in UNCLAIMED and approval.ends_at <= transaction.now:
            return self._state_machine.expire(transaction, approval, SERVER) or approval
        return approval

    def _hold_to_deadline(
        self, transaction: Transaction, first: Approval, deadline: datetime | None
    ) -> Approval:
        """Make a card afresh if its draft is proposed again with an earlier deadline."""
        is_earlier = deadline and not (first.deadline and first.deadline <= deadline)
        if not is_earlier or first.status is not Status.PENDING:
            return first
        creator, lifetime = first.creator, first.expires_at - transaction.now
        self._state_machine.move(transaction, first, Status.SUPERSEDED, creator)
        sooner = replace(first.successor(lifetime), deadline=deadline)
        return self._state_machine.add(transaction, sooner, creator)

    def _apply_standing_rule(
        self,
        transaction: Transaction,
        new: Approval,
        proposal: Proposal,
        recipients: Collection[str],
    ) -> Approval:
        """Approve a new draft if a standing rule covers it.

        Past the rule's limit, or where a restore leaves doubt, it waits for a person.
        """
        rule = self._policy.standing_rule(proposal, recipients)
        if rule and not restores.restore_casting_doubt(transaction.connection, new):
            actor = Actor("rule", rule.name)
            if rate_limits.rule_has_room(transaction, new.creator, actor, rule.max_per_hour):
                self._approve_pending(transaction, new, actor, None)
        return _existing(transaction.connection, new.id)  # A listener may have given it a reason.

    def _approve_pending(
        self,
        transaction: Transaction,
        approval: Approval,
        actor: Actor,
        broken: Broken | None,
        *,
        may_undo: bool = False,
    ) -> None:
        """Sign and approve a draft, unless it was changed or a condition has broken."""
        if approval.draft.digest() != approval.message_hash:
            self._state_machine.cancel_as_tampered(transaction, approval, SERVER)
            return
        if broken := self._checks.news(transaction.connection, approval.conditions) or broken:
            self._state_machine.withdraw(transaction, approval, broken, SERVER)
            return
        per_hour = self._policy.permissions_of(approval.creator).sends_per_hour
        turn = rate_limits.next_send_time(transaction, approval.creator, per_hour)
        send_after = max(turn, transaction.now + UNDO_WAIT) if may_undo else turn
        send_by = send_after + self._policy.send_within
        terms: dict[str, Any] = {
            "approved_by": actor.name if actor.kind == "reviewer" else str(actor),
            "approved_at": transaction.now,
            "send_after": send_after,
            "send_by": min(send_by, approval.deadline or send_by),
        }
        if send_after > transaction.now:
            terms |= {"reason": "capped" if turn == send_after else None, "due_at": send_after}
        signature = sign(self._signing_key, replace(approval, **terms))
        self._state_machine.move(
            transaction, approval, Status.APPROVED, actor, signature=signature, **terms
        )

    def _end(self, approval_id: str, to: Status, actor: Actor, note: str | None) -> Approval:
        with self._database.write() as transaction:
            approval = self.load_or_expire(transaction, approval_id)
            if approval.status in UNCLAIMED:
                approval = (
                    self._state_machine.move(transaction, approval, to, actor, note=note)
                    or approval
                )
        if approval.status is not to:
            raise _too_late(approval)
        return approval


def _existing(connection: Connection, approval_id: str) -> Approval:
    if approval := queries.get(connection, approval_id):
        return approval
    raise not_found("approval")


def _require_hash(approval: Approval, seen_hash: str | None) -> None:
    if seen_hash is None:
        fix = 'Send If-Match: "<message_hash>" with the hash of the message that you read.'
        problem = "A decision must name the message that it is about."
        raise Refusal(428, "hash_required", problem, field="If-Match", required_action=fix)
    if seen_hash != approval.message_hash:
        fix = "Read the message again, then decide."
        problem = "This is not the message that you saw. Nothing was changed."
        raise Refusal(412, "hash_mismatch", problem, field="If-Match", required_action=fix)


def _too_late(approval: Approval) -> Refusal:
    return conflict(approval.reason or approval.status, state_in_words(approval))
