"""Shopify's mutations of an order: a cancellation, which is a job, a new address, and a refund."""

from decimal import Decimal

_NOW = "2026-03-09T15:00:00Z"
_ADDRESS_LINES = ("address1", "address2", "city", "zip", "countryCodeV2")


def money(amount, currency="EUR"):
    return {"presentmentMoney": {"amount": str(amount), "currencyCode": currency}}


def transaction(kind, amount, currency="EUR", number=1, **more):
    return {
        "id": f"gid://shopify/OrderTransaction/{number}",
        "kind": kind,
        "status": "SUCCESS",
        "gateway": "shopify_payments",
        "manualPaymentGateway": False,
        "processedAt": _NOW,
        "amountSet": money(amount, currency),
    } | more


class Changes:
    def __init__(self, shop):
        self.jobs = {}
        self.jobs_end_as = "SUCCEEDED"  # Or "FAILED". With "STARTED" they wait.
        self.refunds_end_as = "SUCCESS"  # The status that a refund's transactions get.
        self.refusal = None  # The message with which every mutation is refused.
        self._shop = shop
        self._waiting = []
        self._by_key = {}

    def cancel(self, orderId, **arguments):
        order = self._order(orderId)
        if problem := self.refusal or (order["cancelledAt"] and "It is cancelled already."):
            return {"orderCancelUserErrors": [{"code": "INVALID", "message": problem}]}
        job = {"__typename": "OrderCancelJobResult", "status": "STARTED", "errors": []}
        job |= {"id": f"gid://shopify/OrderCancelJobResult/{len(self.jobs) + 1}", "done": False}
        self.jobs[job["id"]] = job
        self._waiting.append((job, orderId, arguments))
        return {"jobResult": job, "orderCancelUserErrors": []}

    def run_jobs(self):
        while self._waiting and self.jobs_end_as != "STARTED":
            job, order_id, arguments = self._waiting.pop(0)
            job |= {"status": self.jobs_end_as, "done": True}
            if self.jobs_end_as == "FAILED":
                job["errors"] = [{"code": "INVALID", "message": "A fulfilment is in the way."}]
            else:
                self._cancel(self._order(order_id), **arguments)

    def update(self, asked):
        """The whole address is replaced, also on an order that has left."""
        if self.refusal:
            return {"userErrors": [{"message": self.refusal}]}
        order, address = self._order(asked["id"]), dict(asked["shippingAddress"])
        address["countryCodeV2"] = address.pop("countryCode")
        address["zip"] = address.get("zip") and address["zip"].upper()
        address["formatted"] = list(filter(None, map(address.get, _ADDRESS_LINES)))
        self._shop.alter(order["name"], shippingAddress=address)
        self._shop.record("address_change", order["name"])
        return {"order": self._order(asked["id"]), "userErrors": []}

    def refund(self, asked, key):
        assert key, "refundCreate needs @idempotent."
        if key not in self._by_key:
            self._by_key[key] = self._refund(self._order(asked["orderId"]), asked)
        return self._by_key[key]

    def settle_refunds(self, status):
        for fields in self._shop.altered.values():
            for each in fields.get("transactions", ()):
                if (each["kind"], each["status"]) == ("REFUND", "PENDING"):
                    each["status"] = status

    def suggestion(self, order):
        currency = order["presentmentCurrencyCode"]
        suggested = [
            {"gateway": payment["gateway"], "parentTransaction": payment}
            | dict.fromkeys(("amountSet", "maximumRefundableSet"), money(left, currency))
            for payment, left in _refundable(order)
        ]
        return {"suggestedTransactions": suggested}

    def _order(self, gid):
        return self._shop.order(gid.rpartition("/")[2])

    def _cancel(self, order, refundMethod=None, staffNote=None, notifyCustomer=False, **_):
        self._shop.alter(order["name"], cancelledAt=_NOW, cancellation={"staffNote": staffNote})
        self._shop.record("cancel", order["name"], None, staffNote)
        if (refundMethod or {}).get("originalPaymentMethodsRefund"):
            self._pay_back(order, {x["id"]: left for x, left in _refundable(order)}, staffNote)
        if notifyCustomer:
            self._shop.mailed.append(order["name"])

    def _refund(self, order, asked):
        amounts = {x["parentId"]: Decimal(x["amount"]) for x in asked.get("transactions", ())}
        left = {payment["id"]: left for payment, left in _refundable(order)}
        problem = self.refusal
        if asked.get("currency") != order["presentmentCurrencyCode"]:
            problem = "The currency must be the one that the customer paid in."
        if any(amount > left.get(parent, 0) for parent, amount in amounts.items()):
            problem = "The amount is greater than the net payment."
        if problem:
            return {"userErrors": [{"message": problem}]}
        taken = {x["lineItemId"]: x["quantity"] for x in asked.get("refundLineItems", ())}
        counts = ("currentQuantity", "refundableQuantity")
        nodes = [
            line | {name: line[name] - taken.get(line["id"], 0) for name in counts}
            for line in order["lineItems"]["nodes"]
        ]
        self._shop.alter(order["name"], lineItems=order["lineItems"] | {"nodes": nodes})
        if asked.get("notify"):
            self._shop.mailed.append(order["name"])
        return {"refund": self._pay_back(order, amounts, asked.get("note")), "userErrors": []}

    def _pay_back(self, order, amounts, note):
        currency, status = order["presentmentCurrencyCode"], self.refunds_end_as
        made = [
            transaction("REFUND", amount, currency, 100, status=status, parent=parent)
            for parent, amount in amounts.items()
        ]
        number = len(order["refunds"]) + 1
        refund = {"id": f"gid://shopify/Refund/{number}", "note": note}
        refund["transactions"] = {"nodes": made}
        fields = {"transactions": [*order["transactions"], *made]}
        if status == "SUCCESS":
            is_whole = not _refundable(order | fields)
            fields["displayFinancialStatus"] = "REFUNDED" if is_whole else "PARTIALLY_REFUNDED"
        self._shop.alter(order["name"], refunds=[*order["refunds"], refund], **fields)
        if status != "FAILURE":
            self._shop.record("refund", order["name"], sum(amounts.values()), note)
        return refund


def _refundable(order):
    """List each payment with what is left of it."""
    standing = [x for x in order["transactions"] if x["status"] in ("SUCCESS", "PENDING")]
    payments = [x for x in standing if x["kind"] in ("SALE", "CAPTURE")]
    left = (
        _amount(payment) - sum(_amount(x) for x in standing if x.get("parent") == payment["id"])
        for payment in payments
    )
    return [(payment, rest) for payment, rest in zip(payments, left, strict=True) if rest > 0]


def _amount(transaction):
    return Decimal(transaction["amountSet"]["presentmentMoney"]["amount"])
