"""The fields by which a reviewer edits an action on an order, whichever system carries it out."""

from collections.abc import Mapping
from dataclasses import replace

from sayso.channels.channel import FormField, changed_values
from sayso.desk.actions import Action, Cancel, ChangeAddress, Refund
from sayso.desk.order_system import OrderSystem
from sayso.desk.postal import faults_of
from sayso.desk.record import Money
from sayso.gate.approval import Approval
from sayso.gate.decisions import Change, Revision
from sayso.gate.draft import check_text
from sayso.gate.refusal import Refusal, conflict, malformed
from sayso.inbox import actions, refunds
from sayso.inbox.services import Services
from sayso.text import one_line

MAX_TYPED = 255

_ADDRESS_LABELS = {
    "name": "Name",
    "company": "Company",
    "line1": "Street",
    "line2": "Second line",
    "postcode": "Postcode",
    "city": "City",
    "region": "State or province (code)",
    "country": "Country (code)",
    "phone": "Phone",
}


def form_of(services: Services, card: Approval) -> tuple[FormField, ...]:
    """List an action's fields. Empty if its desk no longer acts as it did."""
    system, action = _system_of(services, card), actions.action_of(card)
    return _form(system, action) if system and action else ()


def revise(services: Services, old: Approval, change: Change) -> Revision:
    """Draft an action afresh with the values that were typed, on the same record."""
    system, action, signed = (
        _system_of(services, old),
        actions.action_of(old),
        old.conditions.action,
    )
    if isinstance(change, str):
        problem = "An action on an order has no text to edit."
        raise malformed("message_text", "not_supported", problem, "Edit its fields.")
    if not (system and action and signed):
        raise conflict("actions_changed", "The desk's `actions` have changed.", "Reject it.")
    typed = changed_values(_form(system, action), change)
    for name, value in typed.items():
        check_text(name, value, MAX_TYPED)
    edited = _edited(system, action, {name: one_line(value) for name, value in typed.items()})
    if isinstance(edited, Refund):
        with services.database.read() as connection:
            refunds.require_room(connection, old.thread_key, edited, replacing=old.id)
    signed = signed.model_copy(update={"action": edited.model_dump(mode="json")})
    return Revision(
        actions.prepare(services, system, edited).draft,
        old.recipient_label,
        old.thread_key,
        old.conditions.model_copy(update={"action": signed}),
    )


def _system_of(services: Services, card: Approval) -> OrderSystem | None:
    signed, of_desk = card.conditions.action, card.conditions.desk
    desk = services.desks.get(of_desk.mailbox) if of_desk else None
    system = desk.system if desk else None
    return system if system and signed and system.version == signed.settings else None


def _form(system: OrderSystem, action: Action) -> tuple[FormField, ...]:
    match action:
        case Cancel():
            is_a_choice = system.is_a_shop and action.can_refund
            label, value = "Refund the payment", str(action.refunds).lower()
            return (FormField("refunds", label, value, "boolean", is_editable=is_a_choice),)
        case ChangeAddress() if parts := system.address_parts:
            return tuple(FormField(x, _ADDRESS_LABELS[x], getattr(action.new, x)) for x in parts)
        case ChangeAddress():
            return (FormField("line1", "Address", action.new.line1),)
        case Refund():
            label = f"Amount in {action.amount.currency}" if action.amount.currency else "Amount"
            return (FormField("amount", label, f"{action.amount.rounded().amount:f}", "number"),)


def _edited(system: OrderSystem, action: Action, values: Mapping[str, str]) -> Action:
    match action:
        case Cancel():
            return action.model_copy(update={x: _is_on(x, values[x]) for x in values})
        case ChangeAddress():
            new = replace(action.new, **values)
            new = replace(new, region=new.region.upper(), country=new.country.upper())
            if not new.line1:
                raise _invalid("line1", "Write the address.")
            for name, fault in faults_of(new).items():
                if name in system.address_parts:
                    raise _invalid(name, fault)
            return action.model_copy(update={"new": new})
        case Refund():
            currency = action.amount.currency
            amounts = {x: Money(refunds.read_amount(values[x], currency), currency) for x in values}
            return action.model_copy(update=amounts)


def _is_on(name: str, typed: str) -> bool:
    if typed.lower() not in ("true", "yes", "false", "no"):
        raise _invalid(name, "Write yes or no.")
    return typed.lower() in ("true", "yes")


def _invalid(name: str, problem: str) -> Refusal:
    return malformed(name, "invalid_value", problem)
