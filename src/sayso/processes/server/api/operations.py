"""Sayso's own operations, for a program that holds an agent's token."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from sayso.assistant.operations import perform
from sayso.gate.refusal import Refusal
from sayso.processes.server.api.auth import OutsideAgent
from sayso.processes.server.context import TheServices

router = APIRouter(tags=["operations"])


@router.post("/operations/{name}")
def call_operation(
    name: str,
    services: TheServices,
    principal: OutsideAgent,
    arguments: Annotated[dict[str, Any] | None, Body()] = None,
) -> dict[str, Any]:
    """The result holds the real value of any credential that it made. Keep it from a model."""
    try:
        return perform(services, principal, name, arguments or {})
    except Refusal as refusal:
        refusal.body = refusal.relayed
        raise
