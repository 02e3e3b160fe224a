"""A shop's account on its emulator: actions are made of what its source reads, and carried out."""

from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count
from types import SimpleNamespace

from sayso import plugins
from sayso.channels.channel import Ask
from sayso.desk.actions import Cancel, ChangeAddress, Refund, RefundedItem
from sayso.desk.record import Money
from sayso.gate.outcome import Outgoing
from sayso.records import SalesOnRequest
from tests.support.emulators.json_api import Order
from tests.support.in_process import Clock

NUMBER = "501"


class ShopAccount:
    def __init__(self, system):
        self.system, self.server = system, system.server
        self.clock = Clock()
        self._ids = count(1)
        system.hold(Order(NUMBER), Order("502"))
        self.configure()

    def configure(self, **keys):
        kind, context = self.system.kind, SimpleNamespace(database=SimpleNamespace(now=self.clock))
        given = self.server.account_settings | keys
        settings = plugins.load(plugins.CHANNELS, kind).Settings.model_validate(given)
        self.drafter = plugins.load(plugins.CHANNELS, kind, "draft").Drafter(settings, context)
        self.carrier = plugins.load(plugins.CHANNELS, kind, "send").Carrier(
            settings, context, "shop"
        )

    def alter(self, **fields):
        self.server.alter(NUMBER, **fields)

    @property
    def record(self):
        source = self.system.open()
        if isinstance(source, SalesOnRequest):
            source.read_sales()
        (record,) = source.lookup(NUMBER)
        return record

    @property
    def writes(self):
        return [(x.kind, x.amount) if x.amount else x.kind for x in self.server.writes]

    def cancel(self, *, refunds=True, **more):
        sale = self.record.sale
        return Cancel(**_of(sale), refundable=sale.refundable, refunds=refunds, **more)

    def move(self, **parts):
        sale = self.record.sale
        parts = {"line1": "9 High Street", "postcode": "ls1 4ap", "city": "Leeds"} | parts
        return ChangeAddress(**_of(sale), old=sale.address, new=replace(sale.address, **parts))

    def refund(self, amount="10"):
        sale = self.record.sale
        money = Money(Decimal(amount), sale.refundable.currency)
        return Refund(**_of(sale), refundable=sale.refundable, amount=money)

    def refund_one_item(self):
        sale = self.record.sale
        item = sale.items[0]
        amount = item.amount.share(1, item.quantity)
        items = (RefundedItem(key=item.key, name=item.name, quantity=1, amount=amount),)
        return Refund(**_of(sale), refundable=sale.refundable, amount=amount, items=items)

    def prepare(self, action):
        return self.drafter.prepare(Ask("shop", NUMBER, "", "", (), action.model_dump(mode="json")))

    def send(self, action, still_claimed=lambda: True):
        draft = self.prepare(action).draft
        self._last = Outgoing(f"approval{next(self._ids)}", draft, (), datetime.now(UTC))
        outcome = self.carrier.send(self._last, still_claimed)
        self._last = replace(self._last, result=outcome.result)
        return outcome

    def reconcile(self, *, after_a_crash=False):
        """Look for the last action. A crash loses what the shop had answered."""
        return self.carrier.find_sent(
            replace(self._last, result=None) if after_a_crash else self._last
        )

    def file_copy(self):
        self.carrier.file_copy(self._last)


def _of(sale):
    return {"order_id": NUMBER, "order_key": sale.key}
