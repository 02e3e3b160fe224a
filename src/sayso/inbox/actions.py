"""Makes the cards that change an order."""

from sayso.desk.actions import ACTION, Action
from sayso.gate.approval import Approval


def action_of(approval: Approval) -> Action | None:
    """Return what a card does to an order. None for any other card, and once it is erased."""
    signed = approval.conditions.action
    return ACTION.validate_python(signed.action) if signed else None
