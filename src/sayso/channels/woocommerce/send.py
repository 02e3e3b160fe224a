"""Changes a WooCommerce order, and reads the order for what became of it.

WooCommerce repeats whatever it is asked twice, and checks almost nothing.
"""

import html
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, JsonValue

from sayso.channels.channel import Context
from sayso.channels.http import parsed
from sayso.channels.orders.carrier import Attempt, OrderCarrier, address_outcome, mark_of, names_for
from sayso.channels.results import result_of
from sayso.channels.woocommerce import PERMISSION, Settings
from sayso.desk.actions import ACTION, Action, Cancel, ChangeAddress, Refund, RefundedItem
from sayso.desk.record import Money, Sale
from sayso.errors import SaysoError
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.http import MAX_RESPONSE_BYTES, JsonResponse, Shape, retry_after
from sayso.net.woocommerce import sale
from sayso.net.woocommerce.key import HIDDEN_KEY_FIX, Key
from sayso.net.woocommerce.sale import ADDRESS_KEYS, ALL_REFUNDS, Line, SoldOrder

_REFUSALS = (400, 401, 403, 404, 429, 500)
_NO_SUCH_ORDER = "woocommerce_rest_shop_order_invalid_id"
# It comes with HTTP 500, both for a clean refusal and for a gateway that failed after paying.
_CANNOT_REFUND = "woocommerce_rest_cannot_create_order_refund"
_BEFORE_THE_GATEWAY = (
    "Invalid refund amount.",
    "The payment gateway for this order does not exist.",
    "The payment gateway for this order does not support automatic refunds.",
)
_MAY_NOT_WRITE = (
    f"WooCommerce does not let this key change orders. Give it the permission {PERMISSION}, and "
    "a user who may edit orders."
)


class _Error(BaseModel):
    """WordPress's own error. A proxy's page has no such fields."""

    code: str
    message: str


class _Gateway(BaseModel):
    method_supports: list[str]


class _Note(BaseModel):
    note: str


@dataclass(frozen=True)
class _Order:
    fields: SoldOrder
    refunds: list[sale.Refund]

    @property
    def sale(self) -> Sale:
        return self.fields.sale(self.refunds)

    @property
    def is_cancelled(self) -> bool:
        return self.fields.status == "cancelled"


class Carrier(OrderCarrier[_Order]):
    provider = "WooCommerce"
    address_key = "url"

    def __init__(self, settings: Settings, context: Context, name: str) -> None:
        super().__init__(settings, context)
        key, secret = settings.consumer_key, settings.consumer_secret
        self._key = Key(settings.url, key, secret)
        self._secrets = [key.get_secret_value(), secret.get_secret_value()]

    def check(self) -> None:
        self._get(list[Any], "orders", {"per_page": "1", "_fields": "id"})
        # Only a write shows a key's permission, and an empty batch changes nothing.
        if self._ask(partial(self._key.write, "POST", "orders/batch", {})).status in (401, 403):
            raise SaysoError(_MAY_NOT_WRITE)

    def file_copy(self, outgoing: Outgoing) -> None:
        """Tell the staff of the change, in a note that the customer does not see."""
        action, mark = ACTION.validate_python(outgoing.draft.details), mark_of(outgoing)
        path = f"orders/{action.order_key}/notes"
        if not any(mark in each.note for each in self._get(list[_Note], path) or ()):
            # WooCommerce shows a note as HTML.
            note = {"note": html.escape(f"{outgoing.draft.message_text}\n{mark}")}
            answer = self._ask(partial(self._key.write, "POST", path, note))
            self._client.parse(_Note, answer.response)

    def _read(self, action: Action) -> _Order | None:
        path = f"orders/{action.order_key}"
        fields = self._get(SoldOrder, path)
        if fields is None or fields.status == "trash":
            return None
        has_any = bool(fields.refunds)
        refunds = self._get(list[sale.Refund], f"{path}/refunds", ALL_REFUNDS) if has_any else []
        return _Order(fields, refunds or [])

    def _cancel(self, action: Cancel, order: _Order, attempt: Attempt) -> Outcome:
        """Cancel the order, after refunding it, since WooCommerce's cancellation moves no money.

        In this sequence a refused refund leaves the order as it was, and a crash between the two
        leaves it "refunded", which nobody ships. The other way round, it would not stay cancelled.
        """
        if not (action.refunds and action.refundable):
            return self._set_cancelled(order, attempt)
        refund = self._pay_back(action.refundable, (), order, attempt)
        if isinstance(refund, Unknown):
            with suppress(SaysoError):
                refund = _our_refund(self._read(action), attempt.mark) or refund
        if isinstance(refund, Unknown):
            return replace(refund, reason=f"{refund.reason} The order has not been cancelled.")
        if isinstance(refund, NotSent):
            return refund
        outcome = self._set_cancelled(order, attempt)
        if isinstance(outcome, Sent):
            return replace(outcome, result=refund.result)
        # Money has moved, so this may neither count as failed nor be tried again.
        problem = f"{action.refundable} is refunded, but the order may not be cancelled."
        return Unknown(f"{problem} Cancel it in WooCommerce.", refund.result)

    def _change_address(self, action: ChangeAddress, order: _Order, attempt: Attempt) -> Outcome:
        first, last = names_for(action, order.fields.names)
        # WooCommerce merges the address into the old one, so the empty parts are sent too.
        address = {key: getattr(action.new, part) for part, key in ADDRESS_KEYS.items()}
        shipping = address | {"first_name": first, "last_name": last}
        after = self._change(SoldOrder, "PUT", "", {"shipping": shipping}, order, attempt)
        if isinstance(after, NotSent | Unknown):
            return after
        return _noted(address_outcome(action, after.sale(()).address))

    def _refund(self, action: Refund, order: _Order, attempt: Attempt) -> Outcome:
        return self._pay_back(action.amount, action.items, order, attempt)

    def _outcome_shown(self, action: Action, order: _Order, outgoing: Outgoing) -> Outcome | None:
        refund = _our_refund(order, mark_of(outgoing))
        match action:
            case Cancel():
                is_done = order.is_cancelled and (refund or not action.refunds)
                return _noted(refund or _cancelled(order.fields)) if is_done else None
            case ChangeAddress():
                return _noted(address_outcome(action, order.sale.address))
            case Refund():
                # If it is absent, a gateway that failed after paying may have had it deleted.
                return refund

    def _set_cancelled(self, order: _Order, attempt: Attempt) -> Outcome:
        after = self._change(SoldOrder, "PUT", "", {"status": "cancelled"}, order, attempt)
        if isinstance(after, NotSent | Unknown):
            return after
        if after.status != "cancelled":
            return Unknown("WooCommerce does not show the order as cancelled. Look at it there.")
        return _noted(_cancelled(after))

    def _pay_back(
        self, amount: Money, items: tuple[RefundedItem, ...], order: _Order, attempt: Attempt
    ) -> Outcome:
        lines = {str(each.id): each for each in order.fields.line_items}
        fields = {
            "amount": f"{amount.amount:f}",
            "reason": attempt.mark,  # Unlike meta data, it is saved before the gateway is asked.
            "line_items": [_refunded_line(item, lines[item.key]) for item in items],
            "api_refund": True,
            "api_restock": False,
        }
        refund = self._change(sale.Refund, "POST", "/refunds", fields, order, attempt)
        if isinstance(refund, NotSent | Unknown):
            return refund
        problem = "WooCommerce has booked the refund, but does not show that its gateway paid it."
        return _paid(refund, amount.currency) or Unknown(problem, {"refund": refund.id})

    def _change(
        self,
        shape: type[Shape],
        method: str,
        below: str,
        fields: dict[str, Any],
        order: _Order,
        attempt: Attempt,
    ) -> Shape | NotSent | Unknown:
        """Make one write to the order, or to the path `below` it, and read the answer."""
        request = self._key.write(method, f"orders/{order.fields.id}{below}", fields)
        response = self._write(request, attempt, partial(self._refusal, order), _REFUSALS)
        if isinstance(response, NotSent | Unknown):
            return response
        return parsed(shape, response.content) or Unknown("WooCommerce gave no usable answer.")

    def _refusal(self, order: _Order, response: httpx2.Response) -> NotSent | Unknown | None:
        error, status = parsed(_Error, response.content), response.status_code
        if error is None:
            return None
        result = result_of(error.model_dump(), self._secrets)
        if status in (401, 403):
            return NotSent(_MAY_NOT_WRITE, retryable=True, result=result)
        if status < 500 or (error.code == _CANNOT_REFUND and self._never_paid(order, error)):
            return NotSent("WooCommerce refused the change.", status == 429, result)
        problem = "WooCommerce failed (HTTP 500)."
        if error.code == _CANNOT_REFUND:
            problem = "The payment gateway failed, perhaps after paying. Look in its own records."
        return Unknown(problem, result)

    def _never_paid(self, order: _Order, error: _Error) -> bool:
        """Tell whether a refund was refused before the gateway was asked."""
        if error.message in _BEFORE_THE_GATEWAY:
            return True
        with suppress(SaysoError):  # The message is in the site's language.
            name = quote(order.fields.payment_method or "", safe="")
            gateway = self._get(_Gateway, f"payment_gateways/{name}")
            return gateway is not None and "refunds" not in gateway.method_supports
        return False

    def _get(
        self, shape: type[Shape], path: str, query: dict[str, str] | None = None
    ) -> Shape | None:
        """Read a path as `shape`. None if there is no such order. Raises SaysoError."""
        answer = self._key.get(path, query or {}, self._ask)
        if answer.response.is_success:
            return self._client.parse(shape, answer.response)
        if (error := parsed(_Error, answer.response.content)) and error.code == _NO_SUCH_ORDER:
            return None
        problem = f"WooCommerce answered with HTTP {answer.status}."
        self._client.pause.extend(retry_after(answer.response), problem)
        if answer.status in (401, 403):
            fix = f"Check `consumer_key` and `consumer_secret`. {HIDDEN_KEY_FIX}"
            raise SaysoError(self._client.pause.back_off(f"{problem} {fix}"))
        raise SaysoError(f"{problem} If it lasts, check `url`.")

    def _ask(self, request: Callable[[], httpx2.Request]) -> JsonResponse:
        return JsonResponse.of(self._client.send(request(), MAX_RESPONSE_BYTES))


def _refunded_line(item: RefundedItem, line: Line) -> dict[str, Any]:
    """Split an item's amount into its price and each of its taxes, for the shop's books."""
    whole = line.total + line.total_tax
    taxes = {
        tax.id: replace(item.amount, amount=item.amount.amount * tax.total / whole).rounded().amount
        for tax in line.taxes
        if tax.total and whole
    }
    return {
        "id": line.id,
        "quantity": item.quantity,
        "refund_total": f"{item.amount.amount - sum(taxes.values()):f}",
        "refund_tax": [{"id": rate, "refund_total": f"{tax:f}"} for rate, tax in taxes.items()],
    }


def _our_refund(order: _Order | None, mark: str) -> Sent | None:
    ours = next((each for each in order.refunds if each.reason == mark), None) if order else None
    return _paid(ours, order.fields.currency) if order and ours else None


def _paid(refund: sale.Refund, currency: str) -> Sent | None:
    """Return "sent" if the gateway has paid the refund. Its record is made before that."""
    result: JsonValue = {"refund": refund.id, "amount": str(Money(refund.amount, currency))}
    return Sent(str(refund.id), result=result) if refund.refunded_payment else None


def _cancelled(order: SoldOrder) -> Sent:
    return Sent(str(order.id), result={"status": order.status})


def _noted(outcome: Sent | Unknown) -> Sent | Unknown:
    """Have `file_copy` called, since WooCommerce notes neither who changed an order nor how."""
    return replace(outcome, file_copy_after=timedelta()) if isinstance(outcome, Sent) else outcome
