"""Renews an expired draft as a new card. The old one stays expired, and names its successor.

A reply to a desk's mail is not renewed here: its conversation gets a fresh card.
"""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, and_, exists, or_, select

from sayso.gate import audit, mail_draft, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval, Broken, state_in_words
from sayso.gate.idempotency import RENEWAL_STANDS_FOR
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.revocation import agent_is_revoked
from sayso.gate.status import OPEN, Status
from sayso.inbox.bounds import require_within_grant
from sayso.inbox.server_services import ServerServices
from sayso.store import Transaction
from sayso.store.tables import DRAFT_IS_KEPT, approvals

_CREATORS = ("agent", "reviewer")
_ASK_ANEW = "Whoever drafted it can propose it again."

_later = approvals.alias("later")
# As a subquery, SQLite reads it from the index of renewals.
_IS_A_RENEWAL = approvals.c.seq.in_(select(_later.c.seq).where(_later.c.renewed_by.is_not(None)))
_SAME_WAY = ("creator_kind", "created_by", "account", "recipient_id")
# A model seldom repeats its words. Only a mail's subject or thread shows that it means the same.
_IS_REWORDED = exists().where(
    approvals.c.channel == mail_draft.CHANNEL,
    approvals.c.subject != "",
    *(_later.c[name] == approvals.c[name] for name in (*_SAME_WAY, "thread_key")),
    _later.c.created_at >= approvals.c.changed_at,
    _later.c.supersedes.is_(None),
)
_IS_PROPOSED_AGAIN = or_(
    _IS_REWORDED,
    *(
        exists().where(_later.c[name] == approvals.c[name], _later.c.seq > approvals.c.seq)
        for name in ("proposed_hash", "message_hash")
    ),
)


def is_renewable(now: datetime) -> ColumnElement[bool]:
    """The condition for the expired drafts that are worth offering. `renew` checks further."""
    return and_(
        approvals.c.status == Status.EXPIRED,
        approvals.c.creator_kind.in_(_CREATORS),
        approvals.c.inbound_id.is_(None),
        approvals.c.superseded_by.is_(None),
        approvals.c.deadline.is_(None) | (approvals.c.deadline > now),
        DRAFT_IS_KEPT,
        ~_IS_PROPOSED_AGAIN,
    )


def renew(services: ServerServices, approval_id: str, reviewer: Actor) -> Approval:
    """Make a pending card of an expired draft. A repeat gives that card as it is now.

    No standing rule approves it, since the rule's moment was that of the agent's request.
    """
    seen = services.decisions.get_to_decide(approval_id, reviewer)
    finding = services.checks.sources(seen.conditions)
    with services.database.write() as transaction:
        connection = transaction.connection
        old = services.decisions.load_or_expire(transaction, approval_id)
        if old.status is Status.EXPIRED and old.superseded_by:
            return queries.newest_version(connection, old)
        if refusal := why_not_renew(services, connection, old, transaction.now):
            raise refusal
        # A source that cannot be reached stops nothing: the courier asks it again.
        if isinstance(
            broken := services.checks.news(connection, old.conditions) or finding, Broken
        ):
            problem = "What this draft rests on has changed since it was made."
            raise conflict(broken.reason, problem, _ASK_ANEW)
        return _add_successor(services, transaction, old, reviewer)


def why_not_renew(
    services: ServerServices, connection: Connection, old: Approval, now: datetime
) -> Refusal | None:
    """The refusal that `renew` would give, as far as the database and the config tell."""
    if old.status is not Status.EXPIRED or old.erased_at or old.superseded_by:
        return conflict("not_renewable", f"This cannot be renewed. {state_in_words(old)}")
    if old.inbound_id or old.creator_kind not in _CREATORS:
        problem = "Only a draft that answers no mail of a desk is renewed."
        return conflict("not_renewable", problem, "Draft its conversation again.")
    if old.deadline and old.deadline <= now:
        return conflict("deadline_passed", "Whoever drafted it no longer wants it.", _ASK_ANEW)
    if connection.scalar(select(_IS_PROPOSED_AGAIN).where(approvals.c.id == old.id)):
        return conflict("proposed_again", "It has been proposed again.", "See the newer card.")
    if agent_is_revoked(connection, services.policy, old, now):
        return conflict("agent_revoked", "Its agent has been revoked, so it is not renewed.")
    if old.draft.digest() != old.message_hash:
        return conflict("tampered", "The stored draft was changed, so it is not renewed.")
    if services.config.channels.get(old.draft.account) != old.draft.channel:
        return conflict("account_changed", "Its account has left the config.")
    return None


def possible_double(connection: Connection, card: Approval) -> Approval | None:
    """Find a draft, under way or sent, that may mean the same as this one in other words.

    One of the two is a renewal, and their creator made the other for the same recipient or tool.
    """
    if card.inbound_id:
        return None
    if card.renewed_by:
        since = _expiry_before(connection, card)
        is_later = queries.created_by(card.creator) & (approvals.c.created_at >= since)
        is_the_other = is_later & approvals.c.renewed_by.is_(None)
    else:
        since = card.created_at - RENEWAL_STANDS_FOR
        is_the_other = _IS_A_RENEWAL & (approvals.c.changed_at >= since)
    found = queries.find(
        connection,
        is_the_other,
        approvals.c.account == card.draft.account,
        approvals.c.recipient_id == card.draft.recipient_id,
        queries.has_status_unindexed(*OPEN, Status.SENT),
    )
    # The creator is compared afterwards, or SQLite would walk through all that it ever drafted.
    return next((each for each in found if each.creator == card.creator), None)


def _expiry_before(connection: Connection, renewal: Approval) -> datetime:
    """Return when the draft first expired, however often it was renewed and edited since."""
    while renewal.renewed_by and (older := queries.get(connection, renewal.supersedes or "")):
        if older.seq >= renewal.seq:
            break
        renewal = older
    return renewal.changed_at


def _add_successor(
    services: ServerServices, transaction: Transaction, old: Approval, reviewer: Actor
) -> Approval:
    account, connection = old.draft.account, transaction.connection
    require_within_grant(services, old.creator, old.draft)
    lifetime = services.lifetime_of(connection, account, old.creator)
    proposal = replace(old.successor(lifetime), renewed_by=reviewer.name)
    new = services.state_machine.add(transaction, proposal, reviewer)
    audit.record(transaction, reviewer, "draft.renewed", old.id, to=new.id)
    return queries.get(connection, new.id) or new  # A listener may have given it a reason.
