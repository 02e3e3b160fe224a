"""A reviewer's credentials: API tokens, sessions, passkeys, OAuth sign-ins and chat accounts.

The value of a token is not stored, and so cannot be listed.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, select

from sayso.channels.oauth_settings import OAuthAccountSettings, OAuthSettings
from sayso.config.section import NAME_PATTERN, NAME_RULE
from sayso.gate import keys
from sayso.gate.actor import Actor
from sayso.gate.queries import created_by
from sayso.gate.refusal import Refusal, conflict, forbidden, malformed, not_found
from sayso.gate.revocation import hand_over_drafts
from sayso.gate.tokens import Kind, Token, active, end, id_of, require_active
from sayso.inbox.server_services import ServerServices
from sayso.inbox.services import Services
from sayso.net.oauth.app import OAuthApp
from sayso.net.oauth.token_store import grant_name_of
from sayso.records.sign_in import SignInSettings
from sayso.review.chat.bot import open_adapters
from sayso.review.chat.people import People
from sayso.review.health import sources_of
from sayso.store import AnyRow
from sayso.store.tables import approvals, grants, tokens

MOST_ACTIVE = 100  # Beyond this, a reviewer creates no further token on the page.
DOUBLE_TAP = timedelta(minutes=1)  # For so long, a form that is sent again gets the same token.

_FOR_THE_API = ("reviewer", "agent")


@dataclass(frozen=True)
class Credential:
    token: Token
    created_at: datetime
    expires_at: datetime | None
    state: str
    name: str | None
    used_at: datetime | None


def credentials(services: ServerServices) -> list[Credential]:
    """List the API tokens, browser sessions and passkeys, oldest first."""
    listed = select(tokens).where(tokens.c.kind.in_((*_FOR_THE_API, "session", "passkey")))
    now = services.database.now()
    with services.database.read() as connection:
        rows = connection.execute(listed.order_by(tokens.c.created_at)).all()
    return [
        Credential(
            Token(row.id, row.kind, row.holder, row.expires_at),
            row.created_at,
            row.expires_at,
            _state_of(row, now),
            row.name,
            row.used_at,
        )
        for row in rows
    ]


def revoke(services: ServerServices, token_id: str, by: Actor) -> list[Token]:
    """End a credential. Returns it, and then the active ones that were made with it."""
    found = next((each for each in credentials(services) if each.token.id == token_id), None)
    if found is None:
        raise not_found("token")
    with services.database.write() as transaction:
        return [found.token, *end(transaction, found.token, by)]


def revoke_in_browser(services: ServerServices, session: Token, token_id: str) -> Token:
    """End a credential that the reviewer manages, if it has not ended yet, and return it."""
    found = next((each.token for each in credentials(services) if each.token.id == token_id), None)
    if found is None or not manages(services, session.actor, found):
        raise not_found("active token")
    with services.database.write() as transaction:
        end(transaction, found, session.actor, _in_use_by(session))
    return found


@contextmanager
def allowing_a_double_tap(services: ServerServices, value: str) -> Iterator[None]:
    """Let a block that issues this derived value be refused, if it has just been issued."""
    try:
        yield
    except Refusal:
        now = services.database.now()
        is_new = (tokens.c.id == id_of(value)) & (tokens.c.created_at > now - DOUBLE_TAP)
        with services.database.read() as connection:
            if not active(connection, now, is_new):
                raise


def managed_by(services: ServerServices, reviewer: Actor) -> list[Credential]:
    """List the active ones that act for this reviewer, or for nobody on their accounts alone."""
    return [
        each
        for each in credentials(services)
        if each.state == "active" and manages(services, reviewer, each.token)
    ]


def managed(services: ServerServices, reviewer: Actor, token_id: str) -> Token:
    """Return a token that the reviewer manages. Another's is refused like one that never was."""
    for each in managed_by(services, reviewer):
        if each.token.id == token_id:
            return each.token
    raise not_found("active token")


def create(
    services: ServerServices,
    session: Token,
    agent: str | None,
    lifetime: timedelta | None,
    value: str,
) -> None:
    """Issue a token with this value for the reviewer, or for an agent that acts for them."""
    kind: Kind = "reviewer"
    reviewer, holder = session.actor, session.holder
    if agent is not None:
        _require_no_new_power(services, reviewer, agent)
        kind, holder = "agent", f"{agent}:{reviewer.name}"
    with services.database.write() as transaction:
        require_active(transaction, session.id)
        listed = active(transaction.connection, transaction.now, tokens.c.kind.in_(_FOR_THE_API))
        if sum(each.person == reviewer.name for each in listed) >= MOST_ACTIVE:
            problem = f"You have {MOST_ACTIVE} active tokens, which is the most."
            raise conflict("too_many_tokens", problem, "Revoke one first.")
        services.tokens.issue(
            transaction, kind, holder, reviewer, lifetime, session.id, value=value
        )


def end_other_sessions(services: ServerServices, session: Token) -> None:
    """Sign the holder's other browsers out. Those that have ended may have left credentials."""
    theirs = select(tokens).filter_by(kind="session", holder=session.holder)
    with services.database.write() as transaction:
        for row in transaction.connection.execute(theirs.where(tokens.c.id != session.id)).all():
            other = Token(row.id, row.kind, row.holder, row.expires_at)
            end(transaction, other, session.actor, _in_use_by(session))


def rotate(
    services: ServerServices, old: Token, by: Actor, made_with: str | None, value: str | None = None
) -> str:
    """End a token, and return the value of one with the same holder and the same end."""
    if refusal := why_not_rotate(services, old):
        raise refusal
    with services.database.write() as transaction:
        if old not in active(transaction.connection, transaction.now, tokens.c.id == old.id):
            raise conflict("ended", "This token has ended already.", "Create a new one.")
        require_active(transaction, made_with)
        end(transaction, old, by)
        lifetime = old.expires_at - transaction.now if old.expires_at else None
        value = services.tokens.issue(
            transaction, old.kind, old.holder, by, lifetime, made_with, value=value
        )
        hand_over_drafts(transaction, old, id_of(value))
        return value


def why_not_rotate(services: ServerServices, token: Token) -> Refusal | None:
    if token.kind == "session":
        return conflict("is_a_session", "A browser's session has no value to rotate.", "Revoke it.")
    if token.kind == "passkey":
        return conflict("is_a_passkey", "A passkey has no value to rotate.", "Remove it.")
    if _is_built_in(services, token):
        fix = "To replace it, revoke it and restart Sayso."
        return conflict("built_in", "Sayso's own agent process works with this token.", fix)
    return None


def manages(services: ServerServices, reviewer: Actor, token: Token) -> bool:
    if token.person:
        return token.person == reviewer.name
    return owns_all_of(services, reviewer, token.actor)


def owns_all_of(services: ServerServices, reviewer: Actor, agent: Actor) -> bool:
    """Say whether the reviewer owns every account that an agent can reach.

    Those of its earlier drafts count, since it can still read them once its permission is gone.
    """
    if services.config.is_invited(reviewer.name):  # Its token would outlast their removal.
        return False
    policy = services.policy
    query = select(approvals.c.account).where(created_by(agent)).distinct()
    with services.database.read() as connection:
        drafted_on = connection.scalars(query).all()
    reached = {*policy.usable_by(agent), *policy.permissions_of(agent).conversations, *drafted_on}
    return all(policy.is_notified_of(reviewer, account) for account in reached)


@dataclass(frozen=True)
class Grant:
    """An OAuth sign-in that the config calls for. Its tokens are never read here."""

    name: str
    is_for_records: bool
    provider: str
    account: str
    purpose: str
    connected_at: datetime | None
    lapsed_at: datetime | None

    @property
    def command(self) -> str:
        option = " --records" if self.is_for_records else ""
        return f"sayso connect {shlex.quote(self.name)}{option}"


@dataclass(frozen=True)
class ChatAccount:
    service: str
    account: str | None
    is_in_config: bool


def grants_of(services: Services, reviewer: Actor) -> list[Grant]:
    columns = (grants.c.mailbox, grants.c.purpose, grants.c.connected_at, grants.c.lapsed_at)
    with services.database.read() as connection:
        times = {(row[0], row[1]): (row[2], row[3]) for row in connection.execute(select(*columns))}
    found = []
    for name, is_for_records, app in _apps(services, reviewer):
        stored = times.get((grant_name_of(name) if is_for_records else name, app.purpose))
        who = (app.provider, app.account, app.purpose)
        found.append(Grant(name, is_for_records, *who, *(stored or (None, None))))
    return found


def chat_accounts_of(services: ServerServices, reviewer: Actor) -> list[ChatAccount]:
    """List the reviewer's account with each review bot."""
    found = []
    for adapter in open_adapters(services.config):
        with closing(adapter):
            account = People(services, adapter).accounts().get(reviewer.name)
            found.append(ChatAccount(adapter.name, account, reviewer.name in adapter.accounts))
    return found


def forget_chat_account(services: ServerServices, reviewer: Actor, service: str) -> None:
    was_enrolled = False
    for adapter in open_adapters(services.config):
        with closing(adapter):
            if adapter.name.lower() == service:
                was_enrolled = People(services, adapter).forget(reviewer.name, reviewer)
    if not was_enrolled:
        raise not_found("enrolled chat account")


def _in_use_by(session: Token) -> ColumnElement[bool]:
    """Select a session and the passkey that it came with.

    A phone that signs a lost laptop out must not end itself, though the laptop once signed it in.
    """
    own = tokens.alias()
    came_with = select(own.c.made_with).where(own.c.id == session.id, own.c.made_with.is_not(None))
    is_its_passkey = (tokens.c.kind == "passkey") & tokens.c.id.in_(came_with)
    return (tokens.c.id == session.id) | is_its_passkey


def _state_of(row: AnyRow, now: datetime) -> str:
    if row.revoked_at:
        return "revoked"
    return "expired" if row.expires_at and row.expires_at <= now else "active"


def _require_no_new_power(services: ServerServices, reviewer: Actor, agent: str) -> None:
    """Refuse an agent's name that the config knows, unless the reviewer approves its accounts.

    Under such a name, a draft may meet a standing rule or other approvers.
    """
    if not re.fullmatch(NAME_PATTERN, agent):
        problem = f"An agent's name {NAME_RULE}."
        raise malformed("agent", "invalid_value", problem, "Start it with a letter or a digit.")
    config, policy = services.config, services.policy
    named = {*config.agents, *(rule.agent for rule in config.outbound_messages.auto_send.rules)}
    reached = policy.usable_by(Actor("agent", agent, reviewer.name))
    if agent in named and config.is_invited(reviewer.name):
        raise forbidden(f"The config grants things to {agent}.", "Choose another name.")
    if agent in named and not all(policy.may_decide(reviewer, each, None) for each in reached):
        problem = f"The config grants things to {agent}, and you are no approver of its accounts."
        fix = "Choose another name, or ask whoever runs Sayso for `sayso token create`."
        raise forbidden(problem, fix)


def _is_built_in(services: ServerServices, token: Token) -> bool:
    if token.holder not in services.config.agents:
        return False
    return id_of(keys.read(services.keys.token_file_of(token.holder)) or "") == token.id


def _apps(services: Services, reviewer: Actor) -> Iterator[tuple[str, bool, OAuthApp]]:
    config = services.config
    for name in services.policy.accounts_of(reviewer):
        account = config.mailboxes.get(name) or config.accounts[name]
        if isinstance(account, OAuthSettings):
            yield from ((name, False, app) for app in account.apps())
        elif isinstance(account, OAuthAccountSettings):
            yield name, False, account.app()
    for name in sources_of(services, reviewer):
        source = config.records[name]
        if isinstance(source, SignInSettings) and (app := source.app()):
            yield name, True, app
