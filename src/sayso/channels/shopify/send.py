"""Changes a Shopify order by one mutation, and reads the order for what became of it."""

import time
from contextlib import suppress
from decimal import Decimal
from typing import Any
from uuid import NAMESPACE_URL, uuid5

import httpx2
from pydantic import JsonValue, TypeAdapter, ValidationError

from sayso.channels.channel import Context
from sayso.channels.orders.carrier import Attempt, OrderCarrier, address_outcome, mark_of, names_for
from sayso.channels.results import result_of
from sayso.channels.shopify import SCOPES, Settings, operations
from sayso.channels.shopify.operations import Job, Order, Payload, Refunded
from sayso.desk.actions import Action, Cancel, ChangeAddress, Refund
from sayso.errors import SaysoError
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.net.http import MAX_RESPONSE_BYTES, JsonResponse, Shape, retry_after
from sayso.net.shopify import admin
from sayso.net.shopify.admin import at
from sayso.net.shopify.sale import Address

# Between looks at a cancellation's job. One that takes longer is reconciled.
JOB_PAUSES = (0, 0.5, 1, 1.5, 2, 2, 3)

_REFUSALS = (400, 401, 402, 403, 404, 423, 429)
_PAUSE = "Shopify asks for a pause."
_DENIED = (
    f"Shopify denies access. Give the app {', '.join(SCOPES)}, and access to customers' names, "
    "addresses and phone numbers."
)


class Carrier(OrderCarrier[Order]):
    provider = "Shopify"
    address_key = "shop"

    def __init__(self, settings: Settings, context: Context, name: str) -> None:
        super().__init__(settings, context)
        token, secret = settings.token, settings.client_secret
        self._secrets = [each.get_secret_value() for each in (token, secret) if each]
        client = settings.client_id, secret
        self._sign_in = admin.SignIn(settings.site, token, client, self._get_grant, time.time)

    def check(self) -> None:
        granted = admin.scopes_in(self._query(dict[str, Any], admin.SCOPES_QUERY))
        # A scope that writes also reads.
        lacking = [x for x in SCOPES if {x, x.replace("read_", "write_")}.isdisjoint(granted)]
        if lacking:
            fix = "Add that in the Dev Dashboard, release the version, and approve it in the shop."
            raise SaysoError(f"The Shopify app lacks {', '.join(lacking)}. {fix}")

    def _read(self, action: Action) -> Order | None:
        variables = {"id": action.order_key, "refunds": isinstance(action, Refund)}
        return self._query(operations.OrderAnswer, operations.ORDER, **variables).order

    def _cancel(self, action: Cancel, order: Order, attempt: Attempt) -> Outcome:
        choices = {"restock": action.restocks, "refund": action.refunds, "note": attempt.mark}
        answer = self._mutate(operations.CANCEL, attempt, id=order.id, **choices)
        if not isinstance(answer, Payload):
            return answer
        if (job := answer.job_result) is None:
            return Unknown("Shopify answered the cancellation with neither yes nor no.")
        with suppress(SaysoError):
            job = self._wait_for(job)
            if job.status != "STARTED" and (after := self._read(action)):
                return self._cancel_outcome(action, after, attempt.mark, job)
        return Unknown("Shopify has not finished the cancellation yet.", {"job": job.id})

    def _change_address(self, action: ChangeAddress, order: Order, attempt: Attempt) -> Outcome:
        old, new = order.shipping_address or Address(), action.new
        first, last = names_for(action, (old.first_name or "", old.last_name or ""))
        parts = {
            "firstName": first,
            "lastName": last,
            "company": new.company,
            "phone": new.phone,
            "address1": new.line1,
            "address2": new.line2,
            "zip": new.postcode,
            "city": new.city,
            "provinceCode": new.region,
            "countryCode": new.country,
        }
        address = {name: part or None for name, part in parts.items()}
        change = {"id": order.id, "shippingAddress": address}
        answer = self._mutate(operations.UPDATE, attempt, input=change)
        if not isinstance(answer, Payload):
            return answer
        shown = answer.order.shipping_address if answer.order else None
        return address_outcome(action, shown.postal if shown else None)

    def _refund(self, action: Refund, order: Order, attempt: Attempt) -> Outcome:
        if (transactions := _transactions(order, action.amount.amount)) is None:
            return NotSent("The order's payments cannot pay that much back.", retryable=False)
        refund = {
            "orderId": order.id,
            "currency": action.amount.currency,
            "transactions": transactions,
            "refundLineItems": [
                {"lineItemId": item.key, "quantity": item.quantity, "restockType": "NO_RESTOCK"}
                for item in action.items
            ],
            "note": attempt.mark,
            "notify": False,
        }
        key = str(uuid5(NAMESPACE_URL, attempt.mark))
        answer = self._mutate(operations.REFUND, attempt, input=refund, key=key)
        if not isinstance(answer, Payload):
            return answer
        if answer.refund is None:
            return Unknown("Shopify answered the refund with neither yes nor no.")
        return _refund_outcome(action, answer.refund)

    def _outcome_shown(self, action: Action, order: Order, outgoing: Outgoing) -> Outcome | None:
        mark = mark_of(outgoing)
        match action:
            case Cancel():
                job_id = at(outgoing.result, "job")
                return self._cancel_outcome(action, order, mark, job_id and self._job(job_id))
            case ChangeAddress():
                return address_outcome(action, order.sale.address)
            case Refund():
                ours = next((each for each in order.refunds if each.note == mark), None)
                return _refund_outcome(action, ours) if ours else None

    def _cancel_outcome(self, action: Cancel, order: Order, mark: str, job: Job | None) -> Outcome:
        """Judge a cancellation by its job and by the order. After a crash, its job is not known."""
        result: dict[str, JsonValue] = {"job": job.id, "status": job.status} if job else {}
        left = order.sale.refundable
        if job and job.status == "FAILED" and not order.is_cancelled and left == action.refundable:
            result["errors"] = self._redacted([each.message for each in job.errors])
            return NotSent("Shopify could not cancel the order.", retryable=False, result=result)
        is_ours = order.cancellation is not None and order.cancellation.staff_note == mark
        if not (order.is_cancelled and is_ours) or (job and job.status != "SUCCEEDED"):
            return Unknown("Shopify does not show the cancellation as finished.", result)
        if action.refunds and left and left.amount:
            return Unknown("The order is cancelled, but Shopify shows no full refund.", result)
        return Sent(order.id, result=result | {"cancelled_at": order.cancelled_at})

    def _wait_for(self, job: Job) -> Job:
        for pause in JOB_PAUSES:
            if job.status != "STARTED":
                break
            time.sleep(pause)
            job = self._job(job.id) or job
        return job

    def _job(self, job_id: str) -> Job | None:
        return self._query(operations.JobAnswer, operations.JOB, id=job_id).node

    def _query(self, shape: type[Shape], query: str, **variables: Any) -> Shape:
        """Read the answer's `data` as `shape`. Raises SaysoError for anything less than all."""
        request = self._sign_in.request(admin.API_VERSION, query, variables)
        answer = JsonResponse.of(self._client.send(request, MAX_RESPONSE_BYTES))
        if not answer.response.is_success or admin.errors_in(answer.body):
            raise SaysoError(self._note_failure(answer))
        try:
            return TypeAdapter(shape).validate_python(at(answer.body, "data"))
        except ValidationError:
            raise SaysoError("Shopify gave an unreadable answer. Check `shop`.") from None

    def _mutate(self, mutation: str, attempt: Attempt, **given: Any) -> Payload | NotSent | Unknown:
        """Make one mutation. Return its payload, unless that holds only objections."""
        try:
            request = self._sign_in.request(admin.API_VERSION, mutation, given)
        except SaysoError as error:
            return NotSent(str(error), retryable=True)
        response = self._write(request, attempt, self._refusal, _REFUSALS)
        if isinstance(response, NotSent | Unknown):
            return response
        body = JsonResponse.of(response).body
        try:
            (fields,) = at(body, "data").values()
            payload = Payload.model_validate(fields)
        except (AttributeError, ValueError):
            result = {"errors": self._redacted([at(x, "message") for x in admin.errors_in(body)])}
            return self._refusal(response) or Unknown("Shopify gave no usable answer.", result)
        errors = (*payload.user_errors, *payload.order_cancel_user_errors)
        if not errors or payload.refund or payload.job_result:
            return payload
        result = {"errors": self._redacted([each.message for each in errors])}
        if any(each.code == "INTERNAL_ERROR" for each in errors):
            return Unknown("Shopify had an internal error.", result)
        return NotSent("Shopify refused the change.", retryable=False, result=result)

    def _refusal(self, response: httpx2.Response) -> NotSent | None:
        """Return "not sent" if Shopify itself says that it never began the mutation."""
        answer = JsonResponse.of(response)
        errors = admin.errors_in(answer.body)
        if not errors or (response.is_success and not all(map(_comes_before_running, errors))):
            return None
        is_invalid = answer.status == 400 or any(map(_is_invalid_variable, errors))
        result = {"errors": self._redacted([at(each, "message") or each for each in errors])}
        reason = "Shopify refused the change." if is_invalid else self._note_failure(answer)
        return NotSent(reason, retryable=not is_invalid, result=result)

    def _note_failure(self, answer: JsonResponse) -> str:
        """Describe a failed request, and start any pause that it calls for."""
        if answer.status == 429 or "THROTTLED" in admin.codes_in(answer.body):
            seconds = retry_after(answer.response) or admin.seconds_to_refill(answer.body)
            self._client.pause.extend(seconds, _PAUSE)
            return _PAUSE
        if answer.status == 401:
            self._sign_in.forget()
            return self._client.pause.back_off(f"Shopify refuses the app. {self._sign_in.fix}")
        if any(map(admin.is_denial, admin.errors_in(answer.body))):
            return _DENIED
        return f"Shopify answered with an error (HTTP {answer.status}). If it lasts, check `shop`."

    def _get_grant(self, request: httpx2.Request) -> admin.Grant:
        response = self._client.send(request, MAX_RESPONSE_BYTES)
        if response.is_client_error:
            raise SaysoError(self._client.pause.back_off(self._sign_in.why_no_grant(response)))
        return self._client.parse(admin.Grant, response)

    def _redacted(self, messages: list[JsonValue]) -> JsonValue:
        return result_of(messages, self._secrets)


def _comes_before_running(error: Any) -> bool:
    # A denial deeper in the answer comes after the mutation has run.
    is_barred = admin.is_denial(error) and len(at(error, "path") or ()) <= 1
    return (
        is_barred or at(error, "extensions", "code") == "THROTTLED" or _is_invalid_variable(error)
    )


def _is_invalid_variable(error: Any) -> bool:
    """Tell whether a value does not fit the schema, such as a country that has no such code."""
    return str(at(error, "message")).startswith("Variable ") and at(error, "path") is None


def _transactions(order: Order, amount: Decimal) -> list[dict[str, str]] | None:
    """Spread an amount over the order's payments. None if they do not come to so much."""
    transactions = []
    for payment in order.suggested_refund.suggested_transactions if order.suggested_refund else ():
        part = min(amount, (payment.maximum_refundable_set or payment.amount_set).money.amount)
        if part > 0 and payment.gateway and payment.parent_transaction:
            amount -= part
            source = {"gateway": payment.gateway, "parentId": payment.parent_transaction.id}
            transactions.append(
                source | {"orderId": order.id, "kind": "REFUND", "amount": f"{part:f}"}
            )
    return None if amount else transactions


def _refund_outcome(action: Refund, refund: Refunded) -> Outcome:
    """Judge a refund by its transactions. Its record alone does not show that money has moved."""
    statuses = [each.status for each in refund.transactions.nodes]
    result: JsonValue = {"refund": refund.id, "amount": str(action.amount), "statuses": [*statuses]}
    if set(statuses) == {"SUCCESS"}:
        return Sent(refund.id, result=result)
    if set(statuses) == {"FAILURE"}:
        problem = "The payment gateway declined the refund, and no money moved."
        return NotSent(problem, retryable=False, result=result)
    return Unknown("Shopify has the refund, but does not show all of it as paid yet.", result)
