"""A desk that changes orders: in an emulated shop, or through a mapped endpoint or tool."""

import json
from decimal import Decimal

from sayso.gate import queries
from sayso.inbox.actions import action_of
from tests.support import record_sources
from tests.support.emulators.endpoint import TOKEN, Endpoint
from tests.support.emulators.json_api import Order
from tests.support.emulators.tool_server import ToolServer
from tests.support.shop import CANCEL, OWNER, asks

NUMBER, OTHER = "1042", "1043"
PROVEN = {"Authentication_Results": "mx.example; dmarc=pass header.from=customer.example"}
NEW_ADDRESS = "7 Elm Row, Bath BA1 2XY"
ARGUMENTS = {
    "cancel": {"order": "{order_id}"},
    "address_change": {"order": "{order_id}", "to": "{address}"},
    "refund": {"order": "{order_id}", "amount": "{amount}"},
}


class ActingDesk:
    """Ada's orders 1042 and 1043, each paid with 59.90 EUR and not yet sent.

    A subclass gives `source`, `account`, `actions`, and `writes`: the kind of each change made.
    """

    def __init__(self, sayso):
        self.sayso, self.server = sayso, self.source.server
        today = str(sayso.clock().date())
        self.source.hold(Order(NUMBER, day=today), Order(OTHER, day=today))
        self.configure()

    def configure(self, **desk):
        self.sayso.restart(
            records={"requests": {"kind": self.source.kind} | self.source.keys},
            accounts={"shop": self.account},
            mailbox={"authserv_id": "mx.example"},
            desk={"actions": self.actions} | desk,
        )

    def asks(self, *requests, **fields):
        """Deliver a mail of Ada's that has passed DMARC."""
        return asks(self.sayso, *requests, **PROVEN | fields)

    def asks_to_cancel(self, number=NUMBER, **fields):
        return self.asks("cancel", text=CANCEL.replace(NUMBER, number), **fields)

    def asks_for_address(self, address=NEW_ADDRESS, *also, **fields):
        text = f"Please send order {NUMBER} to {address}"
        return self.asks(*also, "address_change", text=text, found={"address": address}, **fields)

    def refund(self, amount=None, **more):
        """Start a refund from the last mail, and return its card."""
        mail, amount = self.sayso.last_mail(), amount and Decimal(amount)
        started = self.sayso.services.refunds.start(mail["id"], OWNER, amount=amount, **more)
        return self.sayso.owner.now({"id": started.id})

    def action_of(self, card):
        with self.sayso.services.database.read() as connection:
            return action_of(queries.get(connection, card["id"]))

    def action_cards(self):
        return [each for each in self.sayso.owner.cards() if each["account"] == "shop"]

    def reply_cards(self):
        return [each for each in self.sayso.owner.cards() if each["account"] == "support"]

    def carry_out(self, card=None):
        """Approve an action, let everything follow from that, and return its record."""
        (card,) = [card] if card else self.action_cards()
        self.sayso.owner.approve(card)
        self.settle()
        return self.sayso.owner.now(card)

    def settle(self, **time):
        self.sayso.clock.advance(**time)
        while any(self.sayso.run_courier_job(f"{job} shop") for job in ("send", "follow up")):
            pass
        self.show_changes()
        self.sayso.run_until_idle()

    def show_changes(self):
        """A shop's source shows them by itself."""


class _Shop(ActingDesk):
    actions = {"account": "shop"}  # noqa: RUF012

    def __init__(self, sayso, request):
        self.source = self.system(request)
        self.account = self.source.server.account_settings
        super().__init__(sayso)

    @property
    def writes(self):
        return [each.kind for each in self.server.writes]


class Shopify(_Shop):
    system = record_sources.Shopify


class WooCommerce(_Shop):
    system = record_sources.WooCommerce


class _Mapped(ActingDesk):
    """Its `calls` reach the records unless `lags` is set."""

    lags = False

    def __init__(self, sayso, request):
        self.source = record_sources.JsonApi(request)
        details = {name: name for name in ("total", "refunded", "address")}
        self.source.keys["columns"] |= details
        sold = {"total": "59.90 EUR", "refunded": None, "address": "5 Mill Lane, York YO1 7HH"}
        self.source.server.altered = {NUMBER: dict(sold), OTHER: dict(sold)}
        calls = {kind: {self.key: kind, "arguments": ARGUMENTS[kind]} for kind in ARGUMENTS}
        self.actions = {"account": "shop"} | calls
        super().__init__(sayso)

    @property
    def writes(self):
        return [kind for kind, _ in self.calls]

    def show_changes(self):
        refunded = {}
        for kind, sent in [] if self.lags else self.calls:
            order = self.server.altered[sent["order"]]
            if kind == "cancel":
                order["state"] = "cancelled"
            elif kind == "address_change":
                order["address"] = sent["to"]
            else:
                refunded[sent["order"]] = refunded.get(sent["order"], 0) + sent["amount"]
                order["refunded"] = f"{refunded[sent['order']]:.2f} EUR"


class MappedEndpoint(_Mapped):
    key = "endpoint"

    def __init__(self, sayso, request):
        self.endpoint = Endpoint()
        request.addfinalizer(self.endpoint.close)
        secret = {"secret_headers": {"Authorization": f"Bearer {TOKEN}"}}
        endpoints = {kind: {"url": f"{self.endpoint.url}/{kind}"} | secret for kind in ARGUMENTS}
        self.account = {"kind": "http", "endpoints": endpoints}
        super().__init__(sayso, request)

    @property
    def calls(self):
        return [(x.path.strip("/"), json.loads(x.body)) for x in self.endpoint.acted_on]


class MappedTool(_Mapped):
    key = "tool"

    def __init__(self, sayso, request):
        self.tools = ToolServer(request.getfixturevalue("tmp_path_factory").mktemp("tools"))
        self.tools.offer(*({"name": x, "inputSchema": {"type": "object"}} for x in ARGUMENTS))
        self.account = self.tools.settings(tools=list(ARGUMENTS))
        super().__init__(sayso, request)
        sayso.run_courier_job("publish shop")

    @property
    def calls(self):
        return [(each["tool"], each["arguments"]) for each in self.tools.calls]


SHOPS = (Shopify, WooCommerce)
SYSTEMS = (*SHOPS, MappedEndpoint, MappedTool)
