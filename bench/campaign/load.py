"""Customers, an agent and a reviewer at work, and their own account of what they did.

Each customer is written to about one case, so a second mail in an inbox is a duplicate.
"""

import itertools
import queue
import random
from dataclasses import dataclass

from bench.campaign import CannotRun
from bench.campaign.stage import DESK_ADDRESS
from tests.support import mails
from tests.support.site import WAITING

_FIRST_NUMBER = 200_000
_LONG_QUEUE = 30
_CASES = {"question": 15, "complaint": 1, "robot": 1, "support": 13, "sales": 70}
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


@dataclass(frozen=True)
class Consent:
    """What the reviewer saw when Sayso confirmed the approval."""

    approval_id: str
    subject: str
    text: str


class Load:
    def __init__(self, stage, seed, records):
        self.mailed = set()
        self.consents = {}  # By customer. One that was taken back in time is gone.
        self.approved = set()
        self.is_backed_up = False
        self._stage, self._owner, self._seed = stage, stage.owner, seed
        self._numbers = itertools.count(_FIRST_NUMBER)
        self._on_record = range(_FIRST_NUMBER, _FIRST_NUMBER + records)
        self._cards = queue.SimpleQueue()
        self._seen = set()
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
        elif number in self._on_record:
            self._write_in(number, case)

    def look_at_the_queue(self):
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
        self._decide(card)
        return True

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
        for step in self._draw(_DECISIONS, card["recipient_id"]).split(", "):
            if step in ("approve", "approve twice"):
                for _ in range(1 if step == "approve" else 2):
                    self._approve(card)
            elif step == "approve another text":
                self._owner.decide("approve", card | {"message_hash": "0" * 64})
            elif step == "edit":
                card = self._edit(card)
            elif step == "reject" and self._ask("reject", card):
                self.consents.pop(card["recipient_id"], None)

    def _approve(self, card):
        if self._ask("approve", card):
            self.approved.add(card["id"])
            consent = Consent(card["id"], card["subject"], card["message_text"])
            self.consents[card["recipient_id"]] = consent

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


def _address(number):
    return f"c{number}@customer.example"
