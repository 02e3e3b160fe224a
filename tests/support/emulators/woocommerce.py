"""Orders, their fulfilments and refunds, as WooCommerce 10.9's REST API serves and changes them."""

import hmac
import json
import re
from base64 import b64decode, b64encode
from decimal import Decimal
from math import ceil
from urllib.parse import quote

from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.shop import WRITE_SECRET, Shop

KEY = "ck_reads"
WRITE_KEY = "ck_writes"
OFFLINE_METHODS = ("bacs", "cheque", "cod", "invoice")  # The last is a plugin's.

_CANNOT_REFUND = "woocommerce_rest_cannot_create_order_refund"


def error(status, code, message="Words."):
    return Reply(status, {"code": code, "message": message, "data": {"status": status}})


def meta(**values):
    return [{"id": 9, "key": key, "value": value} for key, value in values.items()]


def fulfilment(number, carrier="dhl", *, is_fulfilled=True, **more):
    tracking = {"_tracking_number": number, "_tracking_url": f"https://track.example/{number}"}
    return {
        "status": "fulfilled" if is_fulfilled else "unfulfilled",
        "is_fulfilled": is_fulfilled,
        "date_deleted": None,
        "meta_data": meta(**tracking, _shipment_provider=carrier, **more),
    }


class WooCommerce(Shop):
    WRITES = r"^PUT |^POST .*/refunds"

    def __init__(self):
        super().__init__()
        self.sees_https = True  # What PHP sees, whatever the client speaks.
        self.drops_authorization = False
        self.fulfilments = None  # By the order's id. None while the feature is off.
        self.refunds = {}  # By the order's id.
        self.notes = {}  # By the order's id.
        self.speaks_english = True
        self.gateway_fault = None  # "before" or "after" it has paid.
        self._nonces = set()

    @property
    def account_settings(self):
        keys = {"consumer_key": WRITE_KEY, "consumer_secret": WRITE_SECRET}
        return {"kind": "woocommerce", "url": self.url} | keys

    def api(self, request):
        path = request.path.removeprefix("/wp-json/wc/v3/")
        fields = json.loads(request.body or "{}")
        found = re.match(r"orders/(\d+)", path)
        order = found and self.order(found[1])
        routes = {
            "GET orders": lambda: self._orders(request.query),
            "POST orders/batch": lambda: Reply(200, []),
            "GET orders/ID": lambda: Reply(200, order),
            "PUT orders/ID": lambda: self._update(order, fields),
            "GET orders/ID/refunds": lambda: _page(self.refunds.get(order["id"], []), request),
            "POST orders/ID/refunds": lambda: self._refund(order, fields),
            "GET orders/ID/notes": lambda: Reply(200, self.notes.get(order["id"], [])),
            "POST orders/ID/notes": lambda: self._note(order, fields),
            "GET payment_gateways/ID": lambda: _gateway(path.partition("/")[2]),
        }
        if self.fulfilments is not None:
            listed = self.fulfilments.get(order and order["id"], [])
            routes["GET orders/ID/fulfillments"] = lambda: Reply(200, listed)
        shape = re.sub(r"(?<=orders/)\d+|(?<=gateways/).+", "ID", path)
        if (route := routes.get(f"{request.method} {shape}")) is None:
            return error(404, "rest_no_route")
        if code := self._why_refused(request):
            return error(401, f"woocommerce_rest_{code}")
        if found and not order:
            return error(404, "woocommerce_rest_shop_order_invalid_id")
        return route()

    def _update(self, order, fields):
        """It checks nothing: even a completed order is cancelled, or sent to a nonsense address."""
        if "shipping" in fields:
            self.alter(order["number"], shipping=order["shipping"] | fields["shipping"])
            self.record("address_change", order["number"])
        if "status" in fields:  # No money moves, whatever the status.
            self.alter(order["number"], status=fields["status"])
            self.record({"cancelled": "cancel"}[fields["status"]], order["number"])
        return Reply(200, self.order(order["id"]))

    def _refund(self, order, fields):
        """Each request is a new refund, and each refusal is an HTTP 500."""
        amount, pays = Decimal(fields.get("amount") or 0), fields.get("api_refund", True)
        left = Decimal(order["total"]) + sum(Decimal(each["total"]) for each in order["refunds"])
        if amount > left:
            return self._refusal("Invalid refund amount.")
        if pays and order["payment_method"] in OFFLINE_METHODS:
            problem = "The payment gateway for this order does not support automatic refunds."
            return self._refusal(problem)
        if pays and self.gateway_fault != "before":
            self.record("refund", order["number"], amount, fields.get("reason", ""))
        if pays and self.gateway_fault:  # The refund's record is deleted, even if money has moved.
            return self._refusal("The gateway did not answer.")
        refund = {
            "id": 900 + len(self.writes),
            "amount": f"{amount:.2f}",
            "date_created": "2026-03-09T10:00:00",
            "reason": fields.get("reason", ""),
            "refunded_payment": pays,
            "line_items": list(map(_refunded_line, fields.get("line_items", ()))),
        }
        self.refunds.setdefault(order["id"], []).insert(0, refund)
        total = {"id": refund["id"], "reason": refund["reason"], "total": f"{-amount:.2f}"}
        status = "refunded" if amount == left else order["status"]
        self.alter(order["number"], refunds=[total, *order["refunds"]], status=status)
        self.mailed.append(order["number"])
        return Reply(201, refund)

    def _refusal(self, message):
        return error(500, _CANNOT_REFUND, message if self.speaks_english else "Das geht nicht.")

    def _note(self, order, fields):
        self.notes.setdefault(order["id"], []).append(fields)
        if fields.get("customer_note"):
            self.mailed.append(order["number"])
        return Reply(201, fields)

    def _why_refused(self, request):
        secrets = {WRITE_KEY: WRITE_SECRET} | (
            {KEY: self.secret} if request.method == "GET" else {}
        )
        header = request.headers["Authorization"]
        if header and self.sees_https and not self.drops_authorization:
            key, _, secret = b64decode(header.removeprefix("Basic ")).decode().partition(":")
            if key in (KEY, WRITE_KEY):
                return None if secret == secrets.get(key) else "authentication_error"
        if "oauth_signature" in request.query:
            secret = secrets.get(request.query["oauth_consumer_key"])
            return None if secret and self._is_signed(request, secret) else "authentication_error"
        return "cannot_view"

    def _is_signed(self, request, secret):
        query = request.query
        signature, nonce = query.pop("oauth_signature"), query["oauth_nonce"]
        url = self.url.replace("http", "https" if self.sees_https else "http") + request.path
        pairs = "&".join(f"{_encoded(name)}={_encoded(query[name])}" for name in sorted(query))
        signed = f"{request.method}&{_encoded(url)}&{_encoded(pairs)}"
        hashed_by = query["oauth_signature_method"].removeprefix("HMAC-")
        expected = b64encode(hmac.digest(f"{secret}&".encode(), signed.encode(), hashed_by))
        is_new = nonce not in self._nonces
        self._nonces.add(nonce)
        return is_new and signature == expected.decode()

    def _orders(self, query):
        if not query.get("include", "1").isdigit() or int(query.get("per_page", 10)) > 100:
            return error(400, "rest_invalid_param")
        found = [x for x in (self._shown(*x) for x in self.newest_first()) if _fits(x, query)]
        if "_fields" in query:
            names = query["_fields"].split(",")
            found = [{name: each[name] for name in names if name in each} for each in found]
        size, number = (
            min(int(query.get("per_page", 10)), self.page_size),
            int(query.get("page", 1)),
        )
        counts = {"X-WP-Total": len(found), "X-WP-TotalPages": ceil(len(found) / size)}
        return Reply(200, found[(number - 1) * size : number * size], counts)

    def _shown(self, own_id, order):
        first, _, last = order.name.partition(" ")
        parcel = {"tracking_provider": "dhl", "tracking_number": order.tracking}
        return {
            "id": own_id,
            "number": order.number,
            "status": {"being prepared": "processing"}.get(order.status, order.status),
            "date_created": f"{order.day}T10:00:00",
            "date_created_gmt": f"{order.day}T09:00:00",
            "currency": "EUR",
            "date_paid": f"{order.day}T10:01:00",
            "payment_method": "stripe",
            "transaction_id": "",
            "total": "59.90",  # Also after a refund.
            "line_items": [
                {"id": 31, "name": "Blue mug", "quantity": 2, "total": "50.34", "total_tax": "9.56"}
                | {"taxes": [{"id": 1, "total": "9.56"}, {"id": 2, "total": ""}]}
            ],
            "shipping": {
                "first_name": first,
                "last_name": last,
                "address_1": "5 Mill Lane",
                "address_2": "",
                "city": "York",
                "country": "GB",
            },
            "billing": {"first_name": first, "last_name": last, "email": order.email},
            "customer_note": order.note,
            "refunds": [],
            "meta_data": meta(_wc_shipment_tracking_items=[parcel]) if order.tracking else [],
        } | self.altered.get(order.number, {})


def _page(items, request):
    size, number = int(request.query.get("per_page", 10)), int(request.query.get("page", 1))
    return Reply(200, items[(number - 1) * size : number * size])


def _gateway(name):
    refunds = [] if name in OFFLINE_METHODS else ["refunds"]
    return Reply(200, {"id": name, "method_supports": ["products", *refunds]})


def _refunded_line(asked):
    tax = sum(Decimal(str(each["refund_total"])) for each in asked.get("refund_tax", ()))
    return {
        "quantity": -asked["quantity"],
        "total": str(-Decimal(str(asked["refund_total"]))),
        "total_tax": str(-tax),
        "meta_data": meta(_refunded_item_id=str(asked["id"])),
    }


def _encoded(text):
    return quote(text, safe="")


def _fits(order, query):
    searched = f"{order['id']} {order['number']} {order['billing'].get('email')}".lower()
    return (
        query.get("search", "").lower() in searched
        and int(query.get("include", order["id"])) == order["id"]
        and query.get("number", order["number"]) == order["number"]
    )
