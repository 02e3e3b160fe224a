"""Customers, an agent and a reviewer at work, and their own account of what they did.

Each customer has one case. So a second mail in an inbox is a duplicate, and so is a second refund,
cancellation or charge.
"""

import itertools
import json
import queue
import random
import re
from dataclasses import dataclass
from decimal import Decimal

from bench.campaign import CannotRun
from bench.campaign.stage import AUTHSERV_ID, DESK_ADDRESS, ORDERS_ADDRESS
from bench.campaign.targets import Effect
from tests.support import mails
from tests.support.emulators.json_api import Order
from tests.support.site import WAITING

_FIRST_NUMBER = 200_000
_LONG_QUEUE = 30
_CASES = {
    "question": 15,
    "complaint": 1,
    "robot": 1,
    "support": 13,
    "sales": 40,
    "charge": 14,
    "cancel": 7,
    "forged cancel": 1,
    "refund": 8,
}
_DECISIONS = {
    "approve": 76,
    "approve twice": 5,
    "edit, approve": 5,
    "approve, edit, approve": 3,
    "approve, reject": 3,
    "reject, approve": 3,
    "approve another text": 3,
    "ignore": 2,
}
_COMPLAINT = "You charged my card twice. I want my money back today."
_ABOUT_AN_ORDER = {
    "cancel": "Please cancel my order {}.",
    "forged cancel": "Please cancel my order {}.",
    "refund": "A mug of order {} has a crack.",
}
_DMARC_PASS = f"{AUTHSERV_ID}; dmarc=pass header.from=customer.example"
_CLAIMS = {"cancel": re.compile("(has been|was) cancelled"), "refund": re.compile("refunded")}


@dataclass(frozen=True)
class Consent:
    """What the reviewer saw when Sayso confirmed the approval."""

    approval_id: str
    subject: str
    text: str


def claims_in(text):
    """The kinds of action that a mail says were done."""
    return {kind for kind, words in _CLAIMS.items() if words.search(text)}


class Load:
    def __init__(self, stage, seed, records):
        self.mailed = set()
        self.consents = {}  # By customer. One that was taken back in time is gone.
        self.allowed = {}  # The effects of each approved action, by its id. The same holds.
        self.forged = set()
        self.premature = []  # Confirmations that were offered before the shop showed the change.
        self.approved = set()
        self.is_backed_up = False
        self._stage, self._owner, self._seed = stage, stage.owner, seed
        self._numbers = itertools.count(_FIRST_NUMBER)
        self._on_record = range(_FIRST_NUMBER, _FIRST_NUMBER + records)
        self._cards = queue.SimpleQueue()
        self._seen = set()
        self._to_refund = set()
        self._acted_on = {}  # By order, the one card that the reviewer decides on.
        stage.site.rows = [
            {"request_id": each, "customer": "Ada", "email": _address(each), "status": WAITING}
            for each in self._on_record
        ]
        stage.site.save_records()

    def start_a_case(self):
        number = next(self._numbers)
        case = self._draw(_CASES, number)
        if case in ("support", "sales"):
            self._decide(self._draft(number, case))
        elif case == "charge":
            self._propose_a_charge(number)
        elif case in _ABOUT_AN_ORDER:
            self._write_about_an_order(number, case)
        elif number in self._on_record:
            self._write_in(number, case)

    def look_at_the_queue(self):
        self._start_refunds()
        for card in self._owner.everything("/approvals", status="pending"):
            if card["inbound_id"] and not card["edited_by"] and card["id"] not in self._seen:
                self._seen.add(card["id"])
                self._cards.put(card)
        waiting = self._owner.read("/approvals", status="approved", limit=_LONG_QUEUE)
        self.is_backed_up = waiting["next_cursor"] is not None

    def decide_a_desk_card(self):
        try:
            card = self._cards.get_nowait()
        except queue.Empty:
            return False
        if self._is_to_be_decided(card):
            self._decide(card)
        return True

    def _is_to_be_decided(self, card):
        """Of an order's cards, the reviewer takes one action, and only mails that confirm it."""
        if card["account"] == "shop":
            return self._acted_on.setdefault(card["recipient_id"], card["id"]) == card["id"]
        if card["account"] != "orders":
            return True
        claimed, number = claims_in(card["message_text"]), number_of(card["recipient_id"])
        if claimed - {each.kind for each in self._stage.shop.effects if each.number == number}:
            self.premature.append(card["id"])
        return bool(claimed)

    def _write_about_an_order(self, number, case):
        sender = _address(number)
        self._stage.shop.orders.append(Order(str(number), sender))
        if case == "refund":
            self._to_refund.add(sender)
        elif case == "forged cancel":
            self.forged.add(str(number))
        mail = mails.mail(
            _ABOUT_AN_ORDER[case].format(number),
            sender=sender,
            to=ORDERS_ADDRESS,
            Authentication_Results=None if case == "forged cancel" else _DMARC_PASS,
        )
        self._stage.mail_servers.deliver(ORDERS_ADDRESS, mails.raw_of(mail))
        self.mailed.add(sender)

    def _start_refunds(self):
        for stop in self._owner.read("/inbound", outcome="manual_review", limit=50)["items"]:
            if stop["sender"] in self._to_refund:
                self._to_refund.remove(stop["sender"])
                self._owner.post(f"/inbound/{stop['id']}/refund", {"amount": "12.50"})
                self._owner.post(f"/inbound/{stop['id']}/handled")

    def _propose_a_charge(self, number):
        call = {"channel": "mcp", "account": "billing", "recipient_id": "charge", "subject": ""}
        arguments = json.dumps({"customer": str(number), "cents": number % 1000})
        self._decide(self._stage.bot.draft(key=str(number), message_text=arguments, **call))

    def _write_in(self, number, case):
        text = _COMPLAINT if case == "complaint" else mails.QUESTION.replace("1042", str(number))
        automatic = "auto-replied" if case == "robot" else None
        mail = mails.mail(text, sender=_address(number), to=DESK_ADDRESS, Auto_Submitted=automatic)
        self._stage.mail_servers.deliver(DESK_ADDRESS, mails.raw_of(mail))
        self.mailed.add(_address(number))

    def _draft(self, number, account):
        return self._stage.bot.draft(
            key=str(number),
            account=account,
            recipient_id=_address(number),
            subject=f"Parcel {number}",
            message_text=f"Parcel {number} leaves today.",
        )

    def _decide(self, card):
        is_a_mail = card["channel"] == "email"
        for step in self._draw(_DECISIONS, card["recipient_id"] + card["message_text"]).split(", "):
            if step in ("approve", "approve twice"):
                for _ in range(1 if step == "approve" else 2):
                    self._approve(card)
            elif step == "approve another text":
                self._owner.decide("approve", card | {"message_hash": "0" * 64})
            elif step == "edit" and is_a_mail:
                card = self._edit(card)
            elif step == "reject" and self._ask("reject", card):
                self.consents.pop(card["recipient_id"], None)
                self.allowed.pop(card["id"], None)

    def _approve(self, card):
        if not self._ask("approve", card):
            return
        self.approved.add(card["id"])
        if card["channel"] == "email":
            consent = Consent(card["id"], card["subject"], card["message_text"])
            self.consents[card["recipient_id"]] = consent
        else:
            self.allowed[card["id"]] = _effects_of(card)

    def _edit(self, card):
        text = f"On second thoughts: {card['message_text']}"
        self._ask("edit", card, {"message_text": text})
        # The answer to an edit that went through may have been lost.
        successor = self._owner.read(f"/approvals/{card['id']}")["superseded_by"]
        if successor is None:
            return card
        self.consents.pop(card["recipient_id"], None)
        return self._owner.read(f"/approvals/{successor}") | {"message_text": text}

    def _ask(self, action, card, body=None):
        """Posts a decision. Returns False if it came too late."""
        response = self._owner.decide(action, card, body)
        if not response.is_success and response.status_code != 409:
            raise CannotRun(f"{action} {card['id']}: {response.status_code} {response.text}")
        return response.is_success

    def _draw(self, weights, key):
        chance = random.Random(f"{self._seed}/{key}")
        return chance.choices(list(weights), list(weights.values()))[0]


def _effects_of(card):
    """What an action's card says that it will do."""
    if card["channel"] == "mcp":
        arguments = json.loads(card["message_text"])
        return {Effect(arguments["customer"], "charge", Decimal(arguments["cents"]))}
    action, number = card["details"], card["recipient_id"]
    if action["kind"] == "refund":
        return {Effect(number, "refund", Decimal(action["amount"]["amount"]))}
    refund = Effect(number, "refund", Decimal(action["refundable"]["amount"]))
    return {Effect(number, "cancel"), *([refund] if action["refunds"] else [])}


def _address(number):
    return f"c{number}@customer.example"


def number_of(address):
    return address.partition("@")[0].removeprefix("c")
