"""Checks an action on an order, and makes its draft. The draft's `details` are the action."""

import re
from dataclasses import asdict

from pydantic import BaseModel, RootModel

from sayso.channels.channel import Ask, Context, Fields, Prepared
from sayso.channels.orders import ShopSettings
from sayso.desk.actions import Action, Cancel, ChangeAddress, Refund, describe, title_of
from sayso.gate.draft import Draft, check_text
from sayso.gate.refusal import Refusal, malformed

MAX_ADDRESS_PART = 255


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
        match action:
            case Cancel():
                self._check_cancel(action)
            case ChangeAddress():
                _check_address(action)
            case Refund():
                self._check_refund(action)
        draft = Draft(
            channel=self._settings.kind,
            account=ask.account,
            recipient_id=action.order_id,
            subject=self._settings.subject_for(action.order_id),
            message_text=_summary(action),
            details=action.model_dump(mode="json"),
        )
        # Keyed by the order, an unknown outcome holds back no other order's actions.
        return Prepared(draft, f"Order {action.order_id}", thread_key=action.order_key)

    def with_text(self, draft: Draft, text: str) -> Draft:
        problem = "An action on an order has no text to edit."
        raise malformed("message_text", "not_supported", problem, "Edit its fields.")

    def recipients(self, draft: Draft) -> tuple[str, ...]:
        return (draft.recipient_id,)

    def envelope(self, draft: Draft) -> Fields:
        return (("Shop", draft.subject.rpartition(" at ")[2]),)

    def _check_cancel(self, cancel: Cancel) -> None:
        if cancel.refunds and not cancel.can_refund:
            raise _invalid("refunds", "Nothing was paid that the shop could refund.")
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
    for name, part in (("line1", "street"), ("city", "city")):
        if not getattr(change.new, name).strip():
            raise _invalid(name, f"The address needs a {part}.")
    if not re.fullmatch("[A-Z]{2}", change.new.country):
        raise _invalid("country", "Write the country's code of two letters, such as GB.")
    if change.new == change.old:
        raise _invalid("line1", "The order has this address already.")


def _summary(action: Action) -> str:
    return "\n".join((title_of(action), *(f"{label}: {text}" for label, text in describe(action))))


def _invalid(name: str, problem: str) -> Refusal:
    return malformed(name, "invalid_value", problem)
