"""What an agent starts, and only one person's signed-in browser can finish."""

from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal

from sayso.assistant.principal import Principal
from sayso.gate import audit
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.gate.tokens import Token, active, id_of, require_active
from sayso.office import Office
from sayso.store.tables import tokens
from sayso.text import timestamp

LIFETIME = timedelta(minutes=30)

Purpose = Literal["connection", "enrolment"]

_VALUE_KEYS = {"connection": "handoff_token", "enrolment": "enrollment_token"}
_IS_HANDOFF = tokens.c.kind == "handoff"


@dataclass(frozen=True)
class Handoff:
    token: Token
    path: str = field(repr=False)
    # These four make up the token's holder, so its keyed hash covers them.
    person: str
    agent: str
    purpose: str
    target: str  # A mailbox, or a chat service.


def person_asking(principal: Principal, command: str) -> Actor:
    if principal.person is None:
        problem = "This is done for one person, and none is identified."
        fix = f"Sign in to Sayso and ask again there, or run `{command}` where Sayso is installed."
        raise Refusal(403, "forbidden", problem, reason="no_person", required_action=fix)
    return Actor("reviewer", principal.person)


def start(office: Office, principal: Principal, purpose: Purpose, target: str) -> dict[str, Any]:
    """It takes the place of an open one for the same thing, so they cannot pile up."""
    holder = f"{principal.person}:{principal.agent}:{purpose}:{target}"
    with office.database.write() as transaction:
        now = transaction.now
        require_active(transaction, principal.token_id)
        for earlier in active(transaction.connection, now, _IS_HANDOFF, tokens.c.holder == holder):
            office.tokens.revoke(transaction, earlier, principal.actor)
        value = office.tokens.issue(
            transaction, "handoff", holder, principal.actor, LIFETIME, principal.token_id
        )
    url = office.config.server.url
    return {
        "id": id_of(value),
        "expires_at": timestamp(now + LIFETIME),
        _VALUE_KEYS[purpose]: value,
        "url": url + _path(value),
        "next_step": f"Sign in as {principal.person} and finish it at {url}/credentials",
    }


def find(office: Office, reviewer: Actor, value: str) -> Handoff:
    """Another person's is refused just like one that never was."""
    handoff = _identify(office, reviewer, value)
    if handoff is None:
        raise _not_open()
    return handoff


def open_for(office: Office, reviewer: Actor) -> list[Handoff]:
    with office.database.read() as connection:
        listed = active(connection, office.database.now(), _IS_HANDOFF)
    values = (office.tokens.handoff_value(each.id) for each in listed if each.actor == reviewer)
    return [handoff for value in values if (handoff := _identify(office, reviewer, value))]


def close(office: Office, handoff: Handoff, outcome: Literal["used", "declined"]) -> None:
    """Of several who try at once, all but one are refused."""
    token = handoff.token
    with office.database.write() as transaction:
        if not active(transaction.connection, transaction.now, tokens.c.id == token.id):
            raise _not_open()
        office.tokens.revoke(transaction, token, token.actor)
        facts = {"purpose": handoff.purpose, "target": handoff.target}
        audit.record(transaction, token.actor, f"handoff.{outcome}", token.id, **facts)


def _identify(office: Office, reviewer: Actor, value: str) -> Handoff | None:
    token = office.identify(value, ["handoff"])
    if token is None or token.actor != reviewer:
        return None
    return Handoff(token, _path(value), *token.holder.split(":"))


def _path(value: str) -> str:
    return f"/handoffs/{value}"


def _not_open() -> Refusal:
    problem = f"This link works once, for {LIFETIME.seconds // 60} minutes, and for one person."
    return Refusal(404, "not_found", problem, required_action="Ask your agent for a new one.")
