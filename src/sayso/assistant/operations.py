"""Sayso's own operations, which an agent may be granted one by one. None approves or sends."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, func, select

from sayso.assistant import handoffs
from sayso.assistant.access import Principal
from sayso.assistant.handoffs import connectable_mailbox, open_chat
from sayso.assistant.redaction import redact
from sayso.gate import audit, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.refusal import Refusal, conflict, forbidden, malformed, not_found
from sayso.gate.status import Status
from sayso.gate.tokens import Token, active, id_of, require_active
from sayso.gate.validation import validated
from sayso.inbox.server_services import ServerServices
from sayso.review import credentials
from sayso.store.tables import approvals, tokens
from sayso.text import timestamp

# It goes into the audit log, so it is too short to hold a token and too plain to hold a sentence.
CORRELATION_ID = r"^[A-Za-z0-9._:-]{1,64}$"
MOST_ACTIVE = 10

_CORRELATION_ID_RULE = "an id of your choice for this call, of 1 to 64 letters, digits and . _ : -"
_DAY_MINUTES = 24 * 60
_CREDENTIALS_PAGE = "Credentials in Sayso"


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    correlation_id: str = Field(
        pattern=CORRELATION_ID, description=f"For the audit log: {_CORRELATION_ID_RULE}"
    )


class ListApprovals(Arguments):
    """List the drafts that you proposed, newest first, with what has become of each."""

    status: Status | None = Field(default=None, description="Only those in this state.")
    limit: int = Field(default=20, ge=1, le=100)


class ReadStatistics(Arguments):
    """Count the drafts that you proposed lately, by state and by account."""

    days: int = Field(default=30, ge=1, le=3650, description="How far to look back.")


class CreateToken(Arguments):
    """Create an API token for yourself, with your own grants and for the same person. Where its
    value is hidden from you, the person gets one by rotating it on the Credentials screen."""

    lifetime_minutes: int = Field(default=30 * _DAY_MINUTES, ge=1, le=365 * _DAY_MINUTES)


class RotateToken(Arguments):
    """Replace one of your own API tokens with a new one. The old one stops working at once."""

    token_id: str = Field(pattern=r"^[0-9a-f]{16}$", description="Its id, never its value.")


class StartConnection(Arguments):
    """Start connecting, or reconnecting, a Google or Microsoft mailbox of the person asking.
    They finish it themselves, on the Credentials screen."""

    mailbox: str | None = Field(
        default=None, max_length=64, description="Its name in Sayso. Needed if they have several."
    )


class StartEnrolment(Arguments):
    """Start tying a Telegram or Slack account to the person asking, so that they can review
    drafts there. They finish it themselves, on the Credentials screen."""

    chat: Literal["telegram", "slack"] | None = Field(
        default=None, description="Needed if Sayso has a bot on both."
    )


@dataclass(frozen=True)
class Operation:
    """One row of `OPERATIONS`."""

    arguments: type[BaseModel]  # Its docstring is what the model reads.
    only_reads: bool
    run: Callable[[ServerServices, Principal, Any], dict[str, Any]]


def perform(
    services: ServerServices, principal: Principal, name: str, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """Run and audit an operation. Return its result, secrets included, or raise Refusal."""
    if name not in OPERATIONS:
        raise not_found("operation")
    operation, facts = OPERATIONS[name], _audit_facts(principal, arguments)
    # Before it runs, so that not even a crash leaves an effect without its call.
    _audit(services, principal, "operation.called", name, facts)
    try:
        _require_grant(services, principal, name)
        return operation.run(services, principal, _validate(operation.arguments, arguments))
    except Refusal as refusal:
        why = {"code": refusal.code, "reason": refusal.body.get("reason")}
        _audit(services, principal, "operation.refused", name, facts | why)
        raise


def list_approvals(
    services: ServerServices, principal: Principal, asked: ListApprovals
) -> dict[str, Any]:
    """Return the agent's own drafts."""
    where = [services.policy.visible_to(principal.actor)]
    if asked.status:
        where.append(queries.has_status([asked.status]))
    with services.database.read() as connection:
        found = queries.find(connection, *where, limit=asked.limit + 1, newest_first=True)
    items = [_summary(services, approval) for approval in found[: asked.limit]]
    return {"items": items, "has_more": len(found) > asked.limit}


def read_statistics(
    services: ServerServices, principal: Principal, asked: ReadStatistics
) -> dict[str, Any]:
    """Return counts of the agent's own drafts."""
    since = services.database.now() - timedelta(days=asked.days)
    groups = (approvals.c.status, approvals.c.account)
    query = select(*groups, func.count()).group_by(*groups).order_by(*groups)
    query = query.where(
        services.policy.visible_to(principal.actor), approvals.c.created_at >= since
    )
    by_status, by_account = Counter[str](), Counter[str]()
    with services.database.read() as connection:
        for status, account, count in connection.execute(query):
            by_status[status] += count
            by_account[account] += count
    return {
        "days": asked.days,
        "drafts": by_status.total(),
        "by_status": dict(by_status),
        "by_account": dict(by_account),
    }


def create_token(
    services: ServerServices, principal: Principal, asked: CreateToken
) -> dict[str, Any]:
    """Issue a token for the same agent and person, which lasts no longer than the caller's."""
    with services.database.write() as transaction:
        now = transaction.now
        require_active(transaction, principal.token_id)
        if len(_own_tokens(transaction.connection, principal, now)) >= MOST_ACTIVE:
            problem = f"This agent has {MOST_ACTIVE} active tokens, which is the most."
            raise conflict("too_many_tokens", problem, f"Open {_CREDENTIALS_PAGE} and revoke one.")
        end = now + timedelta(minutes=asked.lifetime_minutes)
        end = min(end, principal.expires_at or end)
        secret = services.tokens.issue(
            transaction, "agent", _holder(principal), principal.actor, end - now, principal.token_id
        )
    return _token_result(principal, secret, end)


def rotate_token(
    services: ServerServices, principal: Principal, asked: RotateToken
) -> dict[str, Any]:
    """Replace one of the agent's tokens, unless it outlives the caller's."""
    with services.database.read() as connection:
        own = _own_tokens(connection, principal, services.database.now())
    old = next((token for token in own if token.id == asked.token_id), None)
    if old is None:
        problem, fix = (
            "You have no active token with that id.",
            f"Look its id up under {_CREDENTIALS_PAGE}.",
        )
        raise Refusal(404, "not_found", problem, field="token_id", required_action=fix)
    if principal.expires_at and (old.expires_at is None or old.expires_at > principal.expires_at):
        problem, fix = (
            "That token outlives your own.",
            f"Open {_CREDENTIALS_PAGE} and rotate it there.",
        )
        raise Refusal(403, "forbidden", problem, reason="wider_token", required_action=fix)
    secret = credentials.rotate(services, old, principal.actor, principal.token_id)
    return _token_result(principal, secret, old.expires_at) | {"replaces": old.id}


def start_connection(
    services: ServerServices, principal: Principal, asked: StartConnection
) -> dict[str, Any]:
    """Open a handoff in which the person connects their mailbox."""
    person = handoffs.person_asking(principal, "sayso connect NAME")
    name = asked.mailbox or _their_only_mailbox(services, principal, person)
    connectable_mailbox(services, person, name)
    return handoffs.start(services, principal, "connection", name) | {"mailbox": name}


def start_enrolment(
    services: ServerServices, principal: Principal, asked: StartEnrolment
) -> dict[str, Any]:
    """Open a handoff in which the person enrols their chat account."""
    person = handoffs.person_asking(principal, "sayso enrol")
    with closing(open_chat(services, person, asked.chat)) as adapter:
        chat = adapter.name.lower()
    return handoffs.start(services, principal, "enrolment", chat) | {"chat": chat}


OPERATIONS: dict[str, Operation] = {
    "list_approvals": Operation(ListApprovals, True, list_approvals),
    "read_statistics": Operation(ReadStatistics, True, read_statistics),
    "create_token": Operation(CreateToken, False, create_token),
    "rotate_token": Operation(RotateToken, False, rotate_token),
    "start_connection": Operation(StartConnection, False, start_connection),
    "start_enrolment": Operation(StartEnrolment, False, start_enrolment),
}


def _validate(shape: type[BaseModel], arguments: Mapping[str, Any]) -> BaseModel:
    """Return the parsed arguments, or refuse them without quoting a secret."""
    try:
        # An unknown key is named in the refusal, and could be a token.
        return validated(shape, {redact(key): value for key, value in arguments.items()})
    except Refusal as refusal:
        if refusal.body.get("field") != "correlation_id":
            raise
        raise _bad_correlation_id(is_missing=arguments.get("correlation_id") is None) from None


def _bad_correlation_id(*, is_missing: bool) -> Refusal:
    reason = "required_field_missing" if is_missing else "invalid_value"
    problem = f"correlation_id is {'missing' if is_missing else 'not valid'}."
    fix = f"Send correlation_id: {_CORRELATION_ID_RULE} (such as call-1)."
    return malformed("correlation_id", reason, problem, fix)


def _holder(principal: Principal) -> str:
    return f"{principal.agent}:{principal.person}" if principal.person else principal.agent


def _own_tokens(connection: Connection, principal: Principal, now: datetime) -> list[Token]:
    return active(connection, now, tokens.c.kind == "agent", tokens.c.holder == _holder(principal))


def _token_result(principal: Principal, secret: str, end: datetime | None) -> dict[str, Any]:
    return {
        "id": id_of(secret),
        "agent": principal.agent,
        "person": principal.person,
        "expires_at": end and timestamp(end),
        "secret": secret,
    }


def _summary(services: ServerServices, approval: Approval) -> dict[str, Any]:
    draft = approval.draft
    return {
        "id": approval.id,
        "status": approval.status.value,
        "channel": draft.channel,
        "account": draft.account,
        "recipient_id": draft.recipient_id,
        "subject": draft.subject,
        "created_at": timestamp(approval.created_at),
        "expires_at": timestamp(approval.expires_at),
        "url": services.config.server.card_url(approval.id),
    }


def _their_only_mailbox(services: ServerServices, principal: Principal, person: Actor) -> str:
    owned = [name for name in services.config.mailboxes if services.policy.owns(person, name)]
    names = services.policy.permissions_of(principal.actor).mailboxes.get(person.name) or owned
    if not names:
        raise forbidden("You own no mailbox.", "Ask whoever runs Sayso to add yours to its config.")
    if len(names) > 1:
        fix = f"Send mailbox, as one of: {', '.join(names)}."
        raise malformed("mailbox", "required_field_missing", "There are several mailboxes.", fix)
    return names[0]


def _require_grant(services: ServerServices, principal: Principal, name: str) -> None:
    if name not in services.policy.permissions_of(principal.actor).operations:
        fix = f"Ask whoever runs Sayso to add {name} to `agents.{principal.agent}.operations`."
        problem = f"The agent {principal.agent} is not granted {name}."
        raise Refusal(403, "forbidden", problem, reason="not_granted", required_action=fix)


def _audit_facts(principal: Principal, arguments: Mapping[str, Any]) -> dict[str, str | None]:
    given = arguments.get("correlation_id")
    is_fit = isinstance(given, str) and re.fullmatch(CORRELATION_ID, given)
    return {"correlation_id": given if is_fit else None, "person": principal.person}


def _audit(
    services: ServerServices,
    principal: Principal,
    action: str,
    name: str,
    facts: Mapping[str, object],
) -> None:
    with services.database.write() as transaction:
        audit.record(transaction, principal.actor, action, name, **facts)
