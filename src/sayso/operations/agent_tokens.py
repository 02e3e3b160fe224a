"""Tokens that an agent makes for itself: for the same agent and person, and no longer-lived."""

from datetime import datetime, timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import Connection

from sayso.assistant.principal import Principal
from sayso.gate.refusal import Refusal, conflict
from sayso.gate.tokens import Token, active, id_of, require_active
from sayso.office import Office
from sayso.operations.arguments import Arguments
from sayso.review import credentials
from sayso.store.tables import tokens
from sayso.text import timestamp

MOST_ACTIVE = 10

_DAY = 24 * 60
_LIST = "Credentials in Sayso"


class CreateToken(Arguments):
    """Create an API token for yourself, with your own grants and for the same person. Where its
    value is hidden from you, the person gets one by rotating it on the Credentials screen."""

    lifetime_minutes: int = Field(default=30 * _DAY, ge=1, le=365 * _DAY)


class RotateToken(Arguments):
    """Replace one of your own API tokens with a new one. The old one stops working at once."""

    token_id: str = Field(pattern=r"^[0-9a-f]{16}$", description="Its id, never its value.")


def create(office: Office, principal: Principal, asked: CreateToken) -> dict[str, Any]:
    with office.database.write() as transaction:
        now = transaction.now
        require_active(transaction, principal.token_id)
        if len(_own(transaction.connection, principal, now)) >= MOST_ACTIVE:
            problem = f"This agent has {MOST_ACTIVE} active tokens, which is the most."
            raise conflict("too_many_tokens", problem, f"Open {_LIST} and revoke one.")
        end = now + timedelta(minutes=asked.lifetime_minutes)
        end = min(end, principal.expires_at or end)
        secret = office.tokens.issue(
            transaction, "agent", _holder(principal), principal.actor, end - now, principal.token_id
        )
    return _result(principal, secret, end)


def rotate(office: Office, principal: Principal, asked: RotateToken) -> dict[str, Any]:
    with office.database.read() as connection:
        own = _own(connection, principal, office.database.now())
    old = next((token for token in own if token.id == asked.token_id), None)
    if old is None:
        problem, fix = "You have no active token with that id.", f"Look its id up under {_LIST}."
        raise Refusal(404, "not_found", problem, field="token_id", required_action=fix)
    if principal.expires_at and (old.expires_at is None or old.expires_at > principal.expires_at):
        problem, fix = "That token outlives your own.", f"Open {_LIST} and rotate it there."
        raise Refusal(403, "forbidden", problem, reason="wider_token", required_action=fix)
    secret = credentials.rotate(office, old, principal.actor, principal.token_id)
    return _result(principal, secret, old.expires_at) | {"replaces": old.id}


def _holder(principal: Principal) -> str:
    return f"{principal.agent}:{principal.person}" if principal.person else principal.agent


def _own(connection: Connection, principal: Principal, now: datetime) -> list[Token]:
    return active(connection, now, tokens.c.kind == "agent", tokens.c.holder == _holder(principal))


def _result(principal: Principal, secret: str, end: datetime | None) -> dict[str, Any]:
    return {
        "id": id_of(secret),
        "agent": principal.agent,
        "person": principal.person,
        "expires_at": end and timestamp(end),
        "secret": secret,
    }
