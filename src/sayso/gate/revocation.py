"""Tells whether the agent behind a draft has lost the owner's trust since it made the draft."""

from datetime import datetime

from sqlalchemy import Connection, select

from sayso.gate import queries
from sayso.gate.approval import Approval
from sayso.gate.policy import Policy
from sayso.gate.tokens import Token, active
from sayso.store import Transaction
from sayso.store.tables import approvals, tokens


def agent_is_revoked(
    connection: Connection, policy: Policy, approval: Approval, now: datetime
) -> bool:
    """Whether the draft's token was revoked, or its agent has no token or no grant left."""
    agent = approval.creator
    if agent.kind != "agent":
        return False
    if approval.draft.account not in policy.usable_by(agent):
        return True
    holder = f"{agent.name}:{agent.person}" if agent.person else agent.name
    is_its_token = (tokens.c.kind == "agent") & (tokens.c.holder == holder)
    was_revoked = (tokens.c.id == approval.created_with) & tokens.c.revoked_at.is_not(None)
    if connection.scalar(select(tokens.c.id).where(was_revoked)):
        return True
    # Sayso's own assistant drafts without a token, and so has none to lose.
    ends = (tokens.c.revoked_at, tokens.c.expires_at)
    lasted = (end.is_(None) | (end >= approval.created_at) for end in ends)
    had_one = approval.created_with or connection.scalar(
        select(tokens.c.id).where(is_its_token, *lasted).limit(1)
    )
    return bool(had_one) and not active(connection, now, is_its_token)


def hand_over_drafts(transaction: Transaction, rotated: Token, successor_id: str) -> None:
    """Credit a rotated token's drafts to its successor, since a rotation revokes no agent."""
    theirs = approvals.update().where(
        queries.created_by(rotated.actor), approvals.c.created_with == rotated.id
    )
    transaction.connection.execute(theirs.values(created_with=successor_id))
