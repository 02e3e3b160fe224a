"""Tokens, sign-in links, sessions and passkeys. Only a keyed hash of each is stored."""

import hmac
import re
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, bindparam, false, select

from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.canonical import canonical_bytes
from sayso.gate.refusal import conflict, forbidden
from sayso.store import Transaction
from sayso.store.tables import (
    chat_enrolments,
    passkeys,
    push_subscriptions,
    to_milliseconds,
    tokens,
)

Kind = Literal["reviewer", "agent", "worker", "signin", "session", "passkey", "enrol", "handoff"]

TOKEN = re.compile(r"sayso_([0-9a-f]{16})_([0-9a-f]{48})")

_BY_ID = select(tokens).filter_by(id=bindparam("id"))
_NONE = false()


@dataclass(frozen=True)
class Token:
    """What is known of a credential, without its secret."""

    id: str
    kind: Kind
    # For an agent that acts for one person, "agent:person". A handoff's starts with "person:".
    holder: str
    expires_at: datetime | None = None

    @property
    def person(self) -> str | None:
        """The reviewer who holds it, or for whom its agent acts."""
        if self.kind == "agent":
            return self.holder.partition(":")[2] or None
        return None if self.kind == "worker" else self.holder.partition(":")[0]

    @property
    def actor(self) -> Actor:
        name = self.holder.partition(":")[0]
        if self.kind == "agent" or self.kind == "worker":
            return Actor(self.kind, name)
        return Actor("reviewer", name)


def id_of(value: str) -> str:
    """The part of a token that is no secret."""
    return value.removeprefix("sayso_").partition("_")[0]


def active(connection: Connection, now: datetime, *where: ColumnElement[bool]) -> list[Token]:
    """The tokens that are neither revoked nor expired, oldest first.

    They are as the rows have them: only `Tokens.identify` proves one genuine.
    """
    in_time = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now)
    query = select(tokens).where(tokens.c.revoked_at.is_(None), in_time, *where)
    rows = connection.execute(query.order_by(tokens.c.created_at, tokens.c.id))
    return [Token(row.id, row.kind, row.holder, row.expires_at) for row in rows]


def require_active(transaction: Transaction, token_id: str | None) -> None:
    """Refuse to go on for a credential that has ended since its request or its turn began."""
    if token_id and not active(transaction.connection, transaction.now, tokens.c.id == token_id):
        raise forbidden("The token with which you came has ended.", "Use one that is active.")


def end(
    transaction: Transaction, token: Token, by: Actor, spared: ColumnElement[bool] = _NONE
) -> list[Token]:
    """Revoke a credential and all that were made with it, and return the latter."""
    if active(transaction.connection, transaction.now, tokens.c.id == token.id):
        Tokens.revoke(transaction, token, by)
    return end_made_with(transaction, token.id, by, spared)


def end_made_with(
    transaction: Transaction, token_id: str, by: Actor, spared: ColumnElement[bool] = _NONE
) -> list[Token]:
    """End every token and chat enrolment that stems from this one, through ended ones too.

    Those that are `spared` stay, and so does all that stems from them.
    """
    connection, others = transaction.connection, select(tokens.c.id).where(~spared)
    made = others.where(tokens.c.made_with == token_id).cte(recursive=True)
    made = made.union(others.where(tokens.c.made_with == made.c.id))
    ended = active(connection, transaction.now, tokens.c.id.in_(select(made)))
    for token in ended:
        Tokens.revoke(transaction, token, by)
    key = (chat_enrolments.c.surface, chat_enrolments.c.reviewer)
    enrolled = select(*key).where(chat_enrolments.c.token_id.in_(select(made)))
    for row in connection.execute(enrolled).all():
        connection.execute(chat_enrolments.delete().filter_by(**row._asdict()))
        audit.record(transaction, by, "chat.forgotten", row.reviewer, **row._asdict())
    return ended


class Tokens:
    """Issues and checks credentials with the server's key."""

    def __init__(self, key: Callable[[], bytes]) -> None:
        self._key = key

    def issue(
        self,
        transaction: Transaction,
        kind: Kind,
        holder: str,
        by: Actor,
        lifetime: timedelta | None = None,
        made_with: str | None = None,
        *,
        value: str | None = None,
        name: str | None = None,
    ) -> str:
        """Make a token and return its value. It ends when the credential `made_with` is ended.

        The value is random, unless one from `derive` is given. That can be issued only once.
        """
        if value and transaction.connection.execute(_BY_ID, {"id": id_of(value)}).first():
            raise conflict("made_already", "This has been made already.", "Nothing was changed.")
        _, token_id, secret = (value or _spelled(secrets.token_hex(32))).split("_")
        secret = self._handoff_secret(token_id) if kind == "handoff" else secret
        token = Token(token_id, kind, holder, transaction.now + lifetime if lifetime else None)
        transaction.connection.execute(
            tokens.insert().values(
                **vars(token),
                digest=self._digest(token, secret),
                created_at=transaction.now,
                made_with=made_with,
                name=name,
            )
        )
        audit.record(transaction, by, "token.issued", token.id, kind=kind, holder=holder)
        return f"sayso_{token.id}_{secret}"

    def derive(self, *seed: str) -> str:
        """A token's value that is the same for the same seed, and unknown without the key."""
        return _spelled(self._mac("sayso.derived.v1", list(seed)))

    def identify(
        self, connection: Connection, text: str, kinds: Collection[Kind], now: datetime
    ) -> Token | None:
        """The token that this text is, if it is genuine, active and of one of these kinds."""
        match = TOKEN.fullmatch(text)
        row = match and connection.execute(_BY_ID, {"id": match[1]}).first()
        if not match or not row or row.kind not in kinds or row.revoked_at:
            return None
        token = Token(row.id, row.kind, row.holder, row.expires_at)
        digest = self._digest(token, match[2])
        genuine = hmac.compare_digest(digest.encode(), str(row.digest).encode())
        return token if genuine and (row.expires_at is None or now < row.expires_at) else None

    @staticmethod
    def revoke(transaction: Transaction, token: Token, by: Actor) -> None:
        """Revoke this token alone, as when it is used up. `end` also ends those made with it."""
        # The digest goes too, so that no write to the database can bring the token back.
        update = tokens.update().filter_by(id=token.id)
        transaction.connection.execute(update.values(revoked_at=transaction.now, digest=""))
        for table in (passkeys, push_subscriptions):
            transaction.connection.execute(table.delete().filter_by(token_id=token.id))
        audit.record(transaction, by, "token.revoked", token.id, kind=token.kind)

    def handoff_value(self, token_id: str) -> str:
        """A handoff's value. It alone can be shown again: it opens nothing without a session."""
        return f"sayso_{token_id}_{self._handoff_secret(token_id)}"

    def csrf_value(self, session: Token) -> str:
        return self._mac("sayso.csrf.v1", session.id)

    def cookie_name(self) -> str:
        """This installation's cookie name. Browsers share cookies between a host's ports."""
        return f"sayso_{self._mac('sayso.cookie.v1', '')[:8]}"

    def seal(self, purpose: str, value: object) -> str:
        """Proof that the server vouched for `value`, which a write to the database cannot forge."""
        return self._mac(f"sayso.seal.{purpose}.v1", value)

    def _handoff_secret(self, token_id: str) -> str:
        return self._mac("sayso.handoff.v1", token_id)[:48]

    def _digest(self, token: Token, secret: str) -> str:
        # Covering the whole row keeps a database write from turning one token into another.
        expiry = token.expires_at and to_milliseconds(token.expires_at)
        return self._mac("sayso.token.v1", [token.id, token.kind, token.holder, expiry, secret])

    def _mac(self, purpose: str, value: object) -> str:
        return hmac.new(self._key(), canonical_bytes(purpose, value), "sha256").hexdigest()


def _spelled(digits: str) -> str:
    return f"sayso_{digits[:16]}_{digits[16:]}"
