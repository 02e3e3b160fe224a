"""The API tokens that exist. Their values are not stored, and so cannot be listed."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from sayso.config.section import NAME_PATTERN, NAME_RULE
from sayso.gate.actor import Actor
from sayso.gate.queries import created_by
from sayso.gate.refusal import Refusal, conflict, forbidden, malformed, not_found
from sayso.gate.tokens import Kind, Token, active, end, id_of, require_active
from sayso.office import Office
from sayso.runtime import keys
from sayso.store import AnyRow
from sayso.store.tables import approvals, tokens

MOST_ACTIVE = 100  # Beyond this, a reviewer creates no further token on the page.

_FOR_THE_API = ("reviewer", "agent")


@dataclass(frozen=True)
class Credential:
    token: Token
    created_at: datetime
    expires_at: datetime | None
    state: str


def credentials(office: Office) -> list[Credential]:
    """Oldest first. A browser's session is among them, so that a lost one can be ended."""
    listed = select(tokens).where(tokens.c.kind.in_((*_FOR_THE_API, "session")))
    now = office.database.now()
    with office.database.read() as connection:
        rows = connection.execute(listed.order_by(tokens.c.created_at)).all()
    return [
        Credential(
            Token(row.id, row.kind, row.holder, row.expires_at),
            row.created_at,
            row.expires_at,
            _state_of(row, now),
        )
        for row in rows
    ]


def revoke(office: Office, token_id: str, by: Actor) -> list[Token]:
    """End a credential. Returns it, and then the active ones that were made with it."""
    found = next((each for each in credentials(office) if each.token.id == token_id), None)
    if found is None:
        raise not_found("token")
    with office.database.write() as transaction:
        return [found.token, *end(transaction, found.token, by)]


def managed_by(office: Office, reviewer: Actor) -> list[Credential]:
    """The active ones that act for this reviewer, or for nobody and on their accounts alone."""
    return [
        each
        for each in credentials(office)
        if each.state == "active" and manages(office, reviewer, each.token)
    ]


def managed(office: Office, reviewer: Actor, token_id: str) -> Token:
    """Another person's is refused just like one that never was."""
    for each in managed_by(office, reviewer):
        if each.token.id == token_id:
            return each.token
    raise not_found("active token")


def create(office: Office, session: Token, agent: str | None, lifetime: timedelta | None) -> str:
    """The value of a token for the reviewer, or for an agent that acts for them."""
    kind: Kind = "reviewer"
    reviewer, holder = session.actor, session.holder
    if agent is not None:
        _require_no_new_power(office, reviewer, agent)
        kind, holder = "agent", f"{agent}:{reviewer.name}"
    with office.database.write() as transaction:
        require_active(transaction, session.id)
        listed = active(transaction.connection, transaction.now, tokens.c.kind.in_(_FOR_THE_API))
        if sum(each.person == reviewer.name for each in listed) >= MOST_ACTIVE:
            problem = f"You have {MOST_ACTIVE} active tokens, which is the most."
            raise conflict("too_many_tokens", problem, "Revoke one first.")
        return office.tokens.issue(transaction, kind, holder, reviewer, lifetime, session.id)


def end_other_sessions(office: Office, session: Token) -> None:
    """Sign the holder's other browsers out. Those that have run out may have left tokens too."""
    theirs = select(tokens).filter_by(kind="session", holder=session.holder, revoked_at=None)
    with office.database.write() as transaction:
        for row in transaction.connection.execute(theirs.where(tokens.c.id != session.id)).all():
            end(transaction, Token(row.id, row.kind, row.holder, row.expires_at), session.actor)


def rotate(office: Office, old: Token, by: Actor, made_with: str | None) -> str:
    """End a token, and return the value of one with the same holder and the same end."""
    if refusal := why_not_rotate(office, old):
        raise refusal
    with office.database.write() as transaction:
        if old not in active(transaction.connection, transaction.now, tokens.c.id == old.id):
            raise conflict("ended", "This token has ended already.", "Create a new one.")
        require_active(transaction, made_with)
        end(transaction, old, by)
        lifetime = old.expires_at - transaction.now if old.expires_at else None
        return office.tokens.issue(transaction, old.kind, old.holder, by, lifetime, made_with)


def why_not_rotate(office: Office, token: Token) -> Refusal | None:
    if token.kind == "session":
        return conflict("is_a_session", "A browser's session has no value to rotate.", "Revoke it.")
    if _is_built_in(office, token):
        fix = "To replace it, revoke it and restart Sayso."
        return conflict("built_in", "Sayso's own agent process works with this token.", fix)
    return None


def manages(office: Office, reviewer: Actor, token: Token) -> bool:
    if token.person:
        return token.person == reviewer.name
    return owns_all_of(office, reviewer, token.actor)


def owns_all_of(office: Office, reviewer: Actor, agent: Actor) -> bool:
    """Earlier drafts count, since an agent can still read them once its grant is gone."""
    policy = office.policy
    query = select(approvals.c.account).where(created_by(agent)).distinct()
    with office.database.read() as connection:
        drafted_on = connection.scalars(query).all()
    reached = {*policy.usable_by(agent), *policy.grants_of(agent).conversations, *drafted_on}
    return all(policy.hears_of(reviewer, account) for account in reached)


def _state_of(row: AnyRow, now: datetime) -> str:
    if row.revoked_at:
        return "revoked"
    return "expired" if row.expires_at and row.expires_at <= now else "active"


def _require_no_new_power(office: Office, reviewer: Actor, agent: str) -> None:
    """Under a name that the config knows, a draft may meet a standing rule or other approvers.
    So that name is only for someone who could have approved the same message anyway."""
    if not re.fullmatch(NAME_PATTERN, agent):
        problem = f"An agent's name {NAME_RULE}."
        raise malformed("agent", "invalid_value", problem, "Start it with a letter or a digit.")
    config, policy = office.config, office.policy
    named = {*config.agents, *(rule.agent for rule in config.outbound_messages.auto_send.rules)}
    reached = policy.usable_by(Actor("agent", agent, reviewer.name))
    if agent in named and not all(policy.may_decide(reviewer, each, None) for each in reached):
        problem = f"The config grants things to {agent}, and you are no approver of its accounts."
        fix = "Choose another name, or ask whoever runs Sayso for `sayso token create`."
        raise forbidden(problem, fix)


def _is_built_in(office: Office, token: Token) -> bool:
    if token.holder not in office.config.agents:
        return False
    return id_of(keys.read(office.keys.token_file_of(token.holder)) or "") == token.id
