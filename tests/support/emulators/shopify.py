"""The orders of Shopify's GraphQL Admin API, and its client credentials grant.

Queries run on Shopify's own schema, where SAYSO_TESTS_SHOPIFY_SCHEMAS names the folder that
`.ci/run` fetches. Without it, an answer has the fields whose names stand in the query.
"""

import gzip
import json
import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl

import graphql

from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.json_api import RecordSystem

CLIENT_ID = "the-app"
MAX_COST = 1000
SCHEMAS = "SAYSO_TESTS_SHOPIFY_SCHEMAS"

_SEARCHED = {"name": "name", "email": "email", "confirmation_number": "confirmationNumber"}
_TERM = rf'({"|".join(_SEARCHED)}):"((?:[^"\\]|\\.)*)"'


@cache
def schema(version):
    """None unless the schemas have been fetched."""
    if not (folder := os.environ.get(SCHEMAS)):
        return None
    published = json.loads(gzip.decompress(Path(folder, f"admin_{version}.json.gz").read_bytes()))
    return graphql.build_client_schema(published["data"], assume_valid=True)


@cache
def _checked(query, version):
    """Its document, and what the schema objects to."""
    document = graphql.parse(query)
    rules = (*graphql.specified_rules, graphql.NoDeprecatedCustomRule)
    return document, graphql.validate(schema(version), document, rules)


def error(code, **more):
    return Reply(200, {"errors": [{"message": "Words.", "extensions": {"code": code}}]} | more)


def parcel(number, status="SUCCESS", shown="FULFILLED", due=None):
    tracking = {"company": "DHL", "number": number, "url": f"https://dhl.example/{number}"}
    return {
        "status": status,
        "displayStatus": shown,
        "createdAt": "2026-03-06T02:00:00Z",  # In the shop, it is the evening before.
        "inTransitAt": None,
        "deliveredAt": None,
        "estimatedDeliveryAt": due,
        "trackingInfo": [tracking],
    }


def money(amount):
    return {"presentmentMoney": {"amount": amount, "currencyCode": "EUR"}}


def line(name, quantity=1, **more):
    counts = dict.fromkeys(("quantity", "currentQuantity", "unfulfilledQuantity"), quantity)
    return {"name": name, "requiresShipping": True} | counts | more


def lines(*nodes, has_more=False):
    return {"nodes": list(nodes), "pageInfo": {"hasNextPage": has_more, "endCursor": None}}


@cache
def _cost(query):
    return _cost_of(graphql.parse(query).definitions[0])


def _cost_of(node):
    """The most that a query may cost by Shopify's rules: 1 an object, and 2 a connection."""
    if node.selection_set is None:
        return 0
    within = sum(map(_cost_of, node.selection_set.selections))
    sizes = [x.value.value for x in getattr(node, "arguments", ()) or () if x.name.value == "first"]
    return 2 + int(sizes[0]) * within if sizes else within + (node.name.value != "pageInfo")


class Shopify(RecordSystem):
    def __init__(self):
        super().__init__()
        self.scopes = ["read_orders", "read_all_orders"]
        self.first_of_60_days = "2026-02-01"
        self.plan = "Grow"
        self.oldest_version = "2025-10"
        self.owns_the_app = True
        self.shows_addresses = True
        self.is_newer_than_its_schema = False  # Then it may send what the schema lacks.

    def throttled(self, seconds):
        bucket = {"maximumAvailable": 2000, "currentlyAvailable": 0, "restoreRate": 100}
        cost = {"requestedQueryCost": seconds * 100, "throttleStatus": bucket}
        return error("THROTTLED", extensions={"cost": cost})

    def api(self, request):
        if str(request) == "POST /admin/oauth/access_token":
            return self._grant(dict(parse_qsl(request.body.decode())))
        route = re.fullmatch(r"POST /admin/api/(\d{4}-\d\d)/graphql\.json", str(request))
        if route is None:
            return Reply(404, {"errors": "Not Found"})
        if request.headers["X-Shopify-Access-Token"] not in (self.secret, *self.access_tokens):
            return Reply(401, {"errors": "[API] Invalid API key or access token"})
        asked, version = json.loads(request.body), max(route[1], self.oldest_version)
        assert asked["query"].split()[0] == "query"
        names = set(re.findall(r"\w+", asked["query"]))
        if "orders" in names and "read_orders" not in self.scopes:
            return error("ACCESS_DENIED", data=None)
        if "email" in names and self.plan in ("Basic", "Starter"):
            return error("ACCESS_DENIED")
        if _cost(asked["query"]) > MAX_COST:
            return error("MAX_COST_EXCEEDED")
        result = self._result(asked, names, version)
        if {"orders", "shippingAddress"} <= names and not self.shows_addresses:
            result = _without_addresses(result)
        return Reply(200, result, {"X-Shopify-API-Version": version})

    def _result(self, asked, names, version):
        root = {
            "shop": {"ianaTimezone": "America/New_York", "plan": {"publicDisplayName": self.plan}},
            "currentAppInstallation": {"accessScopes": [{"handle": x} for x in self.scopes]},
            "orders": lambda _, **arguments: self._orders(**arguments),
        }
        variables = asked["variables"]
        if schema(version) and not self.is_newer_than_its_schema:
            document, errors = _checked(asked["query"], version)
            if errors:
                return {"errors": [each.formatted for each in errors]}
            result = graphql.execute_sync(
                schema(version), document, root, variable_values=variables
            )
            return result.formatted
        if "orders" in names:
            first = int(re.search(r"first: (\d+)", asked["query"])[1])
            root["orders"] = self._orders(first, variables["search"], variables["after"])
        return {"data": _selected(root, names)}

    def _grant(self, form):
        expected = {"client_id": CLIENT_ID, "client_secret": self.secret}
        if form != expected | {"grant_type": "client_credentials"}:
            return Reply(400, {"error": "invalid_client"})
        if not self.owns_the_app:
            return Reply(400, b"<html><title>400 - Oauth error shop_not_permitted</title></html>")
        token = self.new_token(self.access_tokens, None)
        scope = ",".join(self.scopes)
        return Reply(200, {"access_token": token, "scope": scope, "expires_in": 86399})

    def _orders(self, first, query, after, **_):
        orders = [self._shown(*each) for each in self.newest_first()]
        if "read_all_orders" not in self.scopes:
            orders = [each for each in orders if each["createdAt"] >= self.first_of_60_days]
        if query is not None:
            assert re.fullmatch(rf"{_TERM}( OR {_TERM})*", query)
            terms = [
                (_SEARCHED[n], re.sub(r"\\(.)", r"\1", x)) for n, x in re.findall(_TERM, query)
            ]
            orders = [x for x in orders if any(t.lower() in x[n].lower() for n, t in terms)]
        nodes, cursor = self.page_of(orders, after, first)
        return {"nodes": nodes, "pageInfo": {"hasNextPage": bool(cursor), "endCursor": cursor}}

    def _shown(self, own_id, order):
        moment = f"{order.day}T15:00:00Z"
        return {
            "id": f"gid://shopify/Order/{own_id}",
            "name": order.number,
            "confirmationNumber": f"Q{own_id}ZK7WX",
            "email": order.email,
            "note": order.note,
            "createdAt": moment,
            "cancelledAt": moment if order.status == "cancelled" else None,
            "displayFinancialStatus": "PAID",
            "displayFulfillmentStatus": "UNFULFILLED",
            "billingAddress": {"name": order.name},
            "currentTotalPriceSet": money("59.9"),
            "totalPriceSet": money("59.9"),
            "shippingAddress": {"formatted": ["5 Mill Lane", "York YO1 7HH", "United Kingdom"]},
            "lineItems": lines(line("Blue mug", 2, unfulfilledQuantity=0 if order.tracking else 2)),
            "transactions": [],
            "fulfillments": [parcel(order.tracking)] if order.tracking else [],
        } | self.altered.get(order.number, {})


def _without_addresses(result):
    errors = []
    for place, order in enumerate(result["data"]["orders"]["nodes"]):
        order["shippingAddress"] = None
        path = ["orders", "nodes", place, "shippingAddress", "formatted"]
        errors.append({"message": "This app is not approved to use the field.", "path": path})
    return result | {"errors": errors}


def _selected(value, names):
    if isinstance(value, dict):
        return {name: _selected(each, names) for name, each in value.items() if name in names}
    return [_selected(each, names) for each in value] if isinstance(value, list) else value
