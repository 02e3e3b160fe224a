"""Checks an action on an order, and makes its draft. The draft's `details` are the action."""

import re
from collections.abc import Mapping
from dataclasses import asdict, astuple, replace
from decimal import Decimal

from pydantic import BaseModel, RootModel

from sayso.channels.channel import Ask, Context, Fields, FormField, Prepared
from sayso.channels.orders import ShopSettings
from sayso.desk.actions import ACTION, Action, Cancel, ChangeAddress, Refund
from sayso.desk.record import Money, PostalAddress
from sayso.gate.draft import Draft, check_text
from sayso.gate.refusal import Refusal, malformed
from sayso.text import one_line

MAX_ADDRESS_PART = 255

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
_AMOUNT = re.compile(r"[0-9]{1,12}([.,][0-9]{1,3})?")
_MAY_BE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,][0-9]{3}")


class _Details(RootModel[Action]):
    pass


class OrderDrafter:
    """The drafter of a shop's account. A subclass says what is special about its shop."""

    details: type[BaseModel] = _Details
    order_key: str  # The pattern of the shop's own id of an order.
    item_key: str  # That of a line of an order.
    always_restocks = False

    def __init__(self, settings: ShopSettings, context: Context) -> None:
        self._settings = settings

    def prepare(self, ask: Ask) -> Prepared:
        ask.refuse_any("attachments")
        action = ask.parsed(_Details).root
        if ask.recipient_id != action.order_id:
            raise _invalid("order_id", "The action is on another order than `recipient_id`.")
        if not re.fullmatch(self.order_key, action.order_key):
            raise _invalid("order_key", "This order is not one of this shop.")
        subject = self._settings.subject_for(action.order_id)
        blank = Draft(self._settings.kind, ask.account, action.order_id, subject, "")
        # Keyed by the order, an unknown outcome holds back no other order's actions.
        return Prepared(self._with(blank, action), f"Order {action.order_id}", action.order_key)

    def with_text(self, draft: Draft, text: str) -> Draft:
        problem = "An action on an order has no text to edit."
        raise malformed("message_text", "not_supported", problem, "Edit its fields.")

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        return (("Shop", draft.subject.rpartition(" at ")[2]),)

    def form(self, draft: Draft) -> tuple[FormField, ...]:
        match action := ACTION.validate_python(draft.details):
            case Cancel():
                is_paid = bool(action.refundable and action.refundable.amount)
                return (
                    _switch("refunds", "Refund the payment", action.refunds, is_paid),
                    _switch("restocks", "Restock", action.restocks, not self.always_restocks),
                )
            case ChangeAddress():
                parts = asdict(action.new).items()
                return tuple(FormField(x, _ADDRESS_LABELS[x], value) for x, value in parts)
            case Refund():
                label = f"Amount in {action.amount.currency}"
                return (FormField("amount", label, f"{action.amount.rounded().amount}", "number"),)

    def with_fields(self, draft: Draft, values: Mapping[str, str]) -> Draft:
        form = {each.name: each for each in self.form(draft)}
        typed = {name: one_line(value) for name, value in values.items()}
        changed = {
            x: value for x, value in typed.items() if x not in form or value != form[x].value
        }
        for name in changed:
            if name not in form or not form[name].is_editable:
                raise _invalid(name[:100], "This action has no such field to edit.")
        return self._with(draft, _edited(ACTION.validate_python(draft.details), changed))

    def _with(self, draft: Draft, action: Action) -> Draft:
        match action:
            case Cancel():
                self._check_cancel(action)
            case ChangeAddress():
                _check_address(action)
            case Refund():
                self._check_refund(action)
        return replace(draft, message_text=_summary(action), details=action.model_dump(mode="json"))

    def _check_cancel(self, cancel: Cancel) -> None:
        if cancel.refunds and not (cancel.refundable and cancel.refundable.amount > 0):
            raise _invalid("refunds", "Nothing was paid that could be refunded.")
        if self.always_restocks and not cancel.restocks:
            raise _invalid("restocks", "This shop restocks every order that is cancelled.")

    def _check_refund(self, refund: Refund) -> None:
        amount, most = refund.amount, refund.refundable
        if any(x.currency != most.currency for x in (amount, *(y.amount for y in refund.items))):
            raise _invalid("amount", f"The order was paid in {most.currency}.")
        if not 0 < amount.amount <= most.amount:
            raise _invalid("amount", f"Refund more than nothing, and at most {most}.")
        if amount != amount.rounded():
            raise _invalid("amount", f"{amount.currency} does not have so many decimals.")
        keys = {x.key for x in refund.items if re.fullmatch(self.item_key, x.key)}
        if len(keys) < len(refund.items) or any(each.quantity < 1 for each in refund.items):
            raise _invalid("items", "Name each item of the order once, with a quantity.")


def _check_address(change: ChangeAddress) -> None:
    for name, value in asdict(change.new).items():
        check_text(name, value, MAX_ADDRESS_PART)
    for name in ("line1", "city"):
        if not getattr(change.new, name).strip():
            raise _invalid(name, f"The address needs a {_ADDRESS_LABELS[name].lower()}.")
    if not re.fullmatch("[A-Z]{2}", change.new.country):
        raise _invalid("country", "Write the country's code of two letters, such as GB.")
    if change.new == change.old:
        raise _invalid("line1", "The order has this address already.")


def _edited(action: Action, values: Mapping[str, str]) -> Action:
    match action:
        case Cancel():
            return action.model_copy(update={x: _is_on(x, values[x]) for x in values})
        case ChangeAddress():
            new = replace(action.new, **values)
            new = replace(new, region=new.region.upper(), country=new.country.upper())
            return action.model_copy(update={"new": new})
        case Refund():
            amounts = {x: _money(values[x], action.amount.currency) for x in values}
            return action.model_copy(update=amounts)


def _switch(name: str, label: str, is_on: bool, is_editable: bool) -> FormField:
    return FormField(name, label, str(is_on).lower(), "boolean", is_editable=is_editable)


def _is_on(name: str, typed: str) -> bool:
    if typed.lower() not in ("true", "yes", "false", "no"):
        raise _invalid(name, "Write yes or no.")
    return typed.lower() in ("true", "yes")


def _money(typed: str, currency: str) -> Money:
    has_three_decimals = Money(Decimal("0.001"), currency).rounded().amount
    if not _AMOUNT.fullmatch(typed) or (
        _MAY_BE_THOUSANDS.fullmatch(typed) and not has_three_decimals
    ):
        raise _invalid("amount", "Write a number with no separator of thousands, such as 1250.50.")
    return Money(Decimal(typed.replace(",", ".")), currency)


def _summary(action: Action) -> str:
    order = f"order {action.order_id}"
    match action:
        case Cancel():
            return (
                f"Cancel {order}, and refund {action.refundable if action.refunds else 'nothing'}."
            )
        case ChangeAddress():
            return f"Send {order} to {_in_a_line(action.new)}, not to {_in_a_line(action.old)}."
        case Refund():
            items = ", ".join(f"{each.quantity} x {each.name}" for each in action.items)
            return f"Refund {action.amount} of {order}{items and f', for {items}'}."


def _in_a_line(address: PostalAddress) -> str:
    return ", ".join(filter(None, astuple(address)))


def _invalid(name: str, problem: str) -> Refusal:
    return malformed(name, "invalid_value", problem)
