"""Orders with their fulfilments and refunds, as the REST API of WooCommerce 10.9 serves them."""

import hmac
import re
from base64 import b64decode, b64encode
from math import ceil
from urllib.parse import quote

from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.json_api import RecordSystem

KEY = "ck_reads"


def error(status, code):
    return Reply(status, {"code": code, "message": "Words.", "data": {"status": status}})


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


class WooCommerce(RecordSystem):
    def __init__(self):
        super().__init__()
        self.sees_https = True  # What PHP sees, whatever the client speaks.
        self.drops_authorization = False
        self.fulfilments = None  # By the order's id. None while the feature is off.
        self.refunds = {}  # By the order's id.
        self._nonces = set()

    def api(self, request):
        route = re.fullmatch(r"GET /wp-json/wc/v3/orders(?:/(\d+)/(\w+))?", str(request))
        lists = {"fulfillments": self.fulfilments, "refunds": self.refunds}
        if route is None or (route[1] and lists.get(route[2]) is None):
            return error(404, "rest_no_route")
        if code := self._why_refused(request):
            return error(401, f"woocommerce_rest_{code}")
        if route[1]:
            return Reply(200, lists[route[2]].get(int(route[1]), []))
        return self._orders(request.query)

    def _why_refused(self, request):
        header = request.headers["Authorization"]
        if header and self.sees_https and not self.drops_authorization:
            key, _, secret = b64decode(header.removeprefix("Basic ")).decode().partition(":")
            if key == KEY:
                return None if secret == self.secret else "authentication_error"
        if "oauth_signature" in request.query:
            return None if self._is_signed(request) else "authentication_error"
        return "cannot_view"

    def _is_signed(self, request):
        query = request.query
        signature, nonce = query.pop("oauth_signature"), query["oauth_nonce"]
        url = self.url.replace("http", "https" if self.sees_https else "http") + request.path
        pairs = "&".join(f"{_encoded(name)}={_encoded(query[name])}" for name in sorted(query))
        signed = f"GET&{_encoded(url)}&{_encoded(pairs)}"
        hashed_by = query["oauth_signature_method"].removeprefix("HMAC-")
        expected = b64encode(hmac.digest(f"{self.secret}&".encode(), signed.encode(), hashed_by))
        is_new = nonce not in self._nonces
        self._nonces.add(nonce)
        return is_new and query["oauth_consumer_key"] == KEY and signature == expected.decode()

    def _orders(self, query):
        if not query.get("include", "1").isdigit() or int(query.get("per_page", 10)) > 100:
            return error(400, "rest_invalid_param")
        found = [x for x in (self._shown(*x) for x in self.newest_first()) if _fits(x, query)]
        if "_fields" in query:
            names = query["_fields"].split(",")
            found = [{name: each[name] for name in names if name in each} for each in found]
        size, number = min(int(query.get("per_page", 10)), self.page_size), int(query["page"])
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
            "payment_method": "bacs",
            "transaction_id": "",
            "total": "59.90",  # Also after a refund.
            "line_items": [{"id": 31, "name": "Blue mug", "quantity": 2}],
            "shipping": {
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


def _encoded(text):
    return quote(text, safe="")


def _fits(order, query):
    searched = f"{order['id']} {order['number']} {order['billing'].get('email')}".lower()
    return (
        query.get("search", "").lower() in searched
        and int(query.get("include", order["id"])) == order["id"]
        and query.get("number", order["number"]) == order["number"]
    )
