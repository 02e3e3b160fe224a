"""The orders of Shopify's GraphQL Admin API, and its client credentials grant.

Queries run on Shopify's own schema, where SAYSO_TESTS_SHOPIFY_SCHEMAS names the folder that
`.ci/run` fetches. Without it, an answer has the fields that the query selects, unchecked.
"""

import gzip
import json
import os
import re
from functools import cache
from pathlib import Path
from urllib.parse import parse_qsl
from zlib import crc32

import graphql

from tests.support.emulators.google_and_microsoft import Reply, Request
from tests.support.emulators.shop import WRITE_SECRET, Shop
from tests.support.emulators.shopify_changes import Changes, money, transaction

CLIENT_ID = "the-app"
WRITE_CLIENT_ID = "the-app-that-writes"
MAX_COST = 1000
SCHEMAS = "SAYSO_TESTS_SHOPIFY_SCHEMAS"

_NEEDS = {  # One of these scopes.
    **dict.fromkeys(("order", "orders"), frozenset(("read_orders", "write_orders"))),
    "mutation": {"write_orders"},
    "fulfillmentOrders": {"read_merchant_managed_fulfillment_orders"},
}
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


def line(name, quantity=1, price="59.9", **more):
    """`price` is that of the whole quantity, before discounts."""
    counts = ("quantity", "currentQuantity", "unfulfilledQuantity", "refundableQuantity")
    return {
        "id": f"gid://shopify/LineItem/{crc32(name.encode())}",
        "name": name,
        "requiresShipping": True,
        "originalTotalSet": money(price),
        "discountAllocations": [],
        "taxLines": [],
        **dict.fromkeys(counts, quantity),
    } | more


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
    if sizes:
        return 2 + int(sizes[0]) * within
    return within + (isinstance(node, graphql.FieldNode) and node.name.value != "pageInfo")


class _Mutation(Request):
    def __str__(self):
        return f"{super().__str__()} mutation"


class Shopify(Shop):
    WRITES = "mutation"

    def __init__(self):
        super().__init__()
        self.changes = Changes(self)
        self.write_scopes = [
            "write_orders",
            "read_merchant_managed_fulfillment_orders",
            "read_third_party_fulfillment_orders",
        ]
        self.scopes = ["read_orders", "read_all_orders"]
        self.first_of_60_days = "2026-02-01"
        self.plan = "Grow"
        self.oldest_version = "2025-10"
        self.owns_the_app = True
        self.shows_addresses = True
        self.is_newer_than_its_schema = False  # Then it may send what the schema lacks.

    @property
    def account_settings(self):
        return {"kind": "shopify", "shop": "the-shop", "api_url": self.url, "token": WRITE_SECRET}

    def answer(self, request):
        is_mutation = re.search(rb'"query": ?"(\\n| )*mutation', request.body)
        return super().answer(_Mutation(**vars(request)) if is_mutation else request)

    def throttled(self, seconds):
        bucket = {"maximumAvailable": 2000, "currentlyAvailable": 0, "restoreRate": 100}
        cost = {"requestedQueryCost": seconds * 100, "throttleStatus": bucket}
        return error("THROTTLED", extensions={"cost": cost})

    def api(self, request):
        if str(request) == "POST /admin/oauth/access_token":
            return self._grant(dict(parse_qsl(request.body.decode())))
        route = re.match(r"POST /admin/api/(\d{4}-\d\d)/graphql\.json", str(request))
        if route is None:
            return Reply(404, {"errors": "Not Found"})
        token = request.headers["X-Shopify-Access-Token"]
        holder = ({self.secret: CLIENT_ID, WRITE_SECRET: WRITE_CLIENT_ID} | self.access_tokens).get(
            token
        )
        if holder is None:
            return Reply(401, {"errors": "[API] Invalid API key or access token"})
        scopes = self._scopes_of(holder)
        asked, version = json.loads(request.body), max(route[1], self.oldest_version)
        names = set(re.findall(r"\w+", asked["query"]))
        if any(name in names and not needed & set(scopes) for name, needed in _NEEDS.items()):
            return error("ACCESS_DENIED", data=None)
        if "email" in names and self.plan in ("Basic", "Starter"):
            return error("ACCESS_DENIED")
        if _cost(asked["query"]) > MAX_COST:
            return error("MAX_COST_EXCEEDED")
        result = self._result(asked, scopes, version)
        self.changes.run_jobs()
        if "shippingAddress" in names and not self.shows_addresses:
            result = _without_addresses(result)
        return Reply(200, result, {"X-Shopify-API-Version": version})

    def _scopes_of(self, client_id):
        return self.scopes if client_id == CLIENT_ID else self.write_scopes

    def _result(self, asked, scopes, version):
        variables, changes = asked["variables"], self.changes
        root = {
            "shop": {"ianaTimezone": "America/New_York", "plan": {"publicDisplayName": self.plan}},
            "currentAppInstallation": {"accessScopes": [{"handle": x} for x in scopes]},
            "orders": lambda _, **arguments: self._orders(**arguments),
            "order": lambda _, id: self.order(id.rpartition("/")[2]),
            "node": lambda _, id: changes.jobs.get(id),
            "orderCancel": lambda _, **arguments: changes.cancel(**arguments),
            "orderUpdate": lambda _, input: changes.update(input),
            "refundCreate": lambda _, input: changes.refund(input, _idempotency_key(asked)),
        }
        if not schema(version) or self.is_newer_than_its_schema:
            return {
                "data": _selected(root, graphql.parse(asked["query"]).definitions[0], variables)
            }
        document, errors = _checked(asked["query"], version)
        if errors:
            return {"errors": [each.formatted for each in errors]}
        result = graphql.execute_sync(schema(version), document, root, variable_values=variables)
        return result.formatted

    def _grant(self, form):
        secrets = {CLIENT_ID: self.secret, WRITE_CLIENT_ID: WRITE_SECRET}
        client_id = form.get("client_id")
        expected = {"client_id": client_id, "client_secret": secrets.get(client_id)}
        if form != expected | {"grant_type": "client_credentials"}:
            return Reply(400, {"error": "invalid_client"})
        if not self.owns_the_app:
            return Reply(400, b"<html><title>400 - Oauth error shop_not_permitted</title></html>")
        token = self.new_token(self.access_tokens, client_id)
        scope = ",".join(self._scopes_of(client_id))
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
        shown = {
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
            "shippingAddress": {
                **dict(zip(("firstName", "lastName"), order.name.split(" ", 1), strict=False)),
                "address1": "5 Mill Lane",
                "city": "York",
                "zip": "YO1 7HH",
                "countryCodeV2": "GB",
                "formatted": ["5 Mill Lane", "York YO1 7HH", "United Kingdom"],
            },
            "presentmentCurrencyCode": "EUR",
            "taxesIncluded": True,
            "refunds": [],
            "fulfillmentOrders": {"nodes": [{"status": "OPEN", "requestStatus": "UNSUBMITTED"}]},
            "lineItems": lines(line("Blue mug", 2, unfulfilledQuantity=0 if order.tracking else 2)),
            "transactions": [transaction("SALE", "59.9")],
            "fulfillments": [parcel(order.tracking)] if order.tracking else [],
        } | self.altered.get(order.number, {})
        return shown | {"suggestedRefund": lambda *_, **__: self.changes.suggestion(shown)}


def _without_addresses(result):
    data = result["data"]
    listed = enumerate(data["orders"]["nodes"]) if "orders" in data else ()
    orders = [(["orders", "nodes", place], order) for place, order in listed]
    errors = []
    for path, order in [(["order"], data["order"])] if "order" in data else orders:
        order["shippingAddress"] = None
        message = "This app is not approved to use the field."
        errors.append({"message": message, "path": [*path, "shippingAddress"]})
    return result | {"errors": errors}


def _idempotency_key(asked):
    named = re.search(r"@idempotent\(key: \$(\w+)\)", asked["query"])
    return named and asked["variables"][named[1]]


def _selected(value, node, variables):
    """Answer a query without a schema."""
    if callable(value):
        given = {x.name.value: x.value for x in node.arguments}
        value = value(
            None, **{x: graphql.value_from_ast_untyped(given[x], variables) for x in given}
        )
    if isinstance(value, list):
        return [_selected(each, node, variables) for each in value]
    if value is None or node.selection_set is None:
        return value
    answer = {}
    for each in node.selection_set.selections:
        if isinstance(each, graphql.InlineFragmentNode):
            answer |= _selected(value, each, variables)
        else:
            answer[each.name.value] = _selected(value.get(each.name.value), each, variables)
    return answer
