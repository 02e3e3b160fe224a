"""A shop's playbooks on their own, with orders at each stage."""

from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

from sayso.config.playbooks import PLAYBOOKS
from sayso.config.schema import DeskSettings
from sayso.desk.help_pages import Passage
from sayso.desk.playbooks import Playbooks
from sayso.desk.playbooks.request import Request
from sayso.desk.record import Details, Item, Money, Parcel, Record
from sayso.desk.replies import Replies

TODAY = date(2026, 3, 20)
PARCEL = Parcel("DHL", "JD0042", "https://track.example/JD0042")
NEW_ADDRESS = "7 Mill Lane, Leeds LS1 4AB"
EVERY_PLAYBOOK = {name: {} for name in PLAYBOOKS} | {
    "return": {"within_days": 30},
    "exchange": {"within_days": 14},
}


def ago(days):
    return TODAY - timedelta(days)


def passage(heading, text, language="en"):
    return Passage(key=text, page="help.md", heading=heading, text=text, language=language)


POLICIES = {
    "return": passage("Returns", "Post it to 2 Kiln Road within 30 days."),
    "exchange": passage("Exchanges", "Tell us the size that you want."),
    "damaged": passage("Damage", "We replace broken goods. If a parcel is lost, we trace it."),
    "refund_status": passage("Refunds", "We never charge for it. Banks take 5 days to show it."),
}


def order(status, **details):
    details = {"items": (Item("Mug", 2), Item("Vase"))} | details
    return Record("2143", status, (), "Ada Example", details=Details(**details))


def changed(record, **details):
    return replace(record, details=replace(record.details, **details))


WAITING = order("unfulfilled")
SHIPPED = order("fulfilled", shipped_on=ago(3), parcels=(PARCEL,))
PARTLY = replace(
    changed(SHIPPED, items=(Item("Mug", 2, True), Item("Vase", 1, False))), status="partial"
)
DELIVERED = changed(
    SHIPPED, shipped_on=ago(12), delivered_on=ago(10), invoice="https://shop.example/i/7"
)
CANCELLED = order("cancelled", cancelled_on=ago(2))
REFUNDED = replace(
    changed(DELIVERED, refunded=Money(Decimal("1234.5"), "EUR"), refunded_on=ago(1)),
    status="refunded",
)


class ShopDesk:
    """By default, every playbook is on and the help pages have each policy."""

    def __init__(self, playbooks=EVERY_PLAYBOOK, **settings):
        settings = DeskSettings(mailbox="m", records="r", playbooks=playbooks, **settings)
        replies = Replies(settings)
        replies.check()
        self.playbooks = Playbooks(settings, replies)

    def answer(self, types, record=None, **fields):
        return self.playbooks.answer(_request(types.split(), record, fields))

    def text(self, types, record=None, **fields):
        return self.answer(types, record, **fields).text

    def confirm(self, task, record, **fields):
        return self.playbooks.confirm((task,), _request([task.kind], record, fields))

    def is_shown_done(self, task, record):
        return self.playbooks.is_shown_done(task, record, TODAY)


def _request(types, record, fields):
    usual = {"language": "en", "today": TODAY, "received_on": TODAY}
    found = {"policies": POLICIES, "address": NEW_ADDRESS}
    return Request(tuple(types), record=record, **usual | found | fields)
