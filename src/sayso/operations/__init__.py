"""Sayso's own operations, which an agent may be granted one by one. None approves or sends."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from sayso.assistant.principal import Principal
from sayso.gate import audit
from sayso.gate.refusal import Refusal, not_found
from sayso.office import Office
from sayso.operations import agent_tokens, approvals, connection, enrolment
from sayso.operations.arguments import CORRELATION_ID, checked


@dataclass(frozen=True)
class Operation:
    arguments: type[BaseModel]  # Its docstring is what the model reads.
    only_reads: bool
    run: Callable[[Office, Principal, Any], dict[str, Any]]


OPERATIONS: dict[str, Operation] = {
    "list_approvals": Operation(approvals.ListApprovals, True, approvals.list_approvals),
    "read_statistics": Operation(approvals.ReadStatistics, True, approvals.read_statistics),
    "create_token": Operation(agent_tokens.CreateToken, False, agent_tokens.create),
    "rotate_token": Operation(agent_tokens.RotateToken, False, agent_tokens.rotate),
    "start_connection": Operation(connection.StartConnection, False, connection.start),
    "start_enrolment": Operation(enrolment.StartEnrolment, False, enrolment.start),
}


def perform(
    office: Office, principal: Principal, name: str, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """JSON values, secrets included. Raises Refusal."""
    if name not in OPERATIONS:
        raise not_found("operation")
    operation, facts = OPERATIONS[name], _facts(principal, arguments)
    # Before it runs, so that not even a crash leaves an effect without its call.
    _record(office, principal, "operation.called", name, facts)
    try:
        _require_grant(office, principal, name)
        return operation.run(office, principal, checked(operation.arguments, arguments))
    except Refusal as refusal:
        why = {"code": refusal.code, "reason": refusal.body.get("reason")}
        _record(office, principal, "operation.refused", name, facts | why)
        raise


def _require_grant(office: Office, principal: Principal, name: str) -> None:
    if name not in office.policy.grants_of(principal.actor).operations:
        fix = f"Ask whoever runs Sayso to add {name} to `agents.{principal.agent}.operations`."
        problem = f"The agent {principal.agent} is not granted {name}."
        raise Refusal(403, "forbidden", problem, reason="not_granted", required_action=fix)


def _facts(principal: Principal, arguments: Mapping[str, Any]) -> dict[str, str | None]:
    given = arguments.get("correlation_id")
    is_fit = isinstance(given, str) and re.fullmatch(CORRELATION_ID, given)
    return {"correlation_id": given if is_fit else None, "person": principal.person}


def _record(
    office: Office, principal: Principal, action: str, name: str, facts: Mapping[str, object]
) -> None:
    with office.database.write() as transaction:
        audit.record(transaction, principal.actor, action, name, **facts)
