"""Whatever happens in whichever order, a cancellation is confirmed truly, once, and in the end."""

from contextlib import suppress
from random import Random

import pytest

from sayso.gate import queries
from sayso.gate.refusal import Refusal
from sayso.inbox import conversations, tasks
from sayso.inbox.stops import key_of
from sayso.inbox.tasks import State
from tests.support.in_process import ScriptedClassifier
from tests.support.mails import ADA, SHOP, mail
from tests.support.shop import OWNER, open_shop, open_tasks

PROMISE, CONFIRMATION = "again to confirm", "cancelled"
WORDS = {
    "cancel": "Please cancel order 1042.",
    "status": "Any news on order 1042?",
    "refund_status": "When is my money back for order 1042?",
    "complaint": "You are hopeless.",
    "thanks": "Thank you!",
}


@pytest.fixture
def site(site):
    return open_shop(site, mails_per_sender_per_hour=100)


class Reader(ScriptedClassifier):
    """Finds the requests by their words, also in merged mails."""

    def answer(self, task):
        found = [name for name, words in WORDS.items() if words in task.question.text]
        self.says(*[each for each in found if each != "thanks"] or found)
        return super().answer(task)


class Shop:
    """A customer, a colleague and the owner, who each act at random."""

    def __init__(self, sayso, random):
        self._sayso, self._random, self._mails = sayso, random, []
        self._status, self._sent = "processing", set()
        sayso.classifier = Reader()

    def customer_writes(self):
        others = [["status"], ["thanks"], ["cancel", "refund_status"], ["complaint"]]
        requests = self._random.choice([["cancel"]] * 4 + others)
        text = " ".join((*map(WORDS.get, requests), "Hello" + "!" * len(self._mails)))
        self._mails.append(mail(text, replying_to=self._random.choice([None, *self._mails[-1:]])))
        self._sayso.mailbox.deliver(self._mails[-1])

    def colleague_writes(self):
        asked = self._random.choice(self._mails)
        self._sayso.mailbox.file_in_sent(mail("OK.", sender=SHOP, to=ADA, replying_to=asked))

    def record_changes(self):
        other = "cancelled" if self._status == "processing" else "processing"
        self._status = self._random.choice([other] * 4 + ["shipped"])
        self._sayso.site.change_record("1042", status=self._status)

    def owner_decides(self):
        action = self._random.choice(["approve", "approve", "approve", "reject", "edit"])
        for card in self._one_of(self._sayso.owner.cards()):
            edited = {"message_text": card["message_text"] + "!"} if action == "edit" else None
            assert self._sayso.owner.decide(action, card, edited).status_code < 500

    def owner_ends_a_task(self):
        ending = self._random.choice(["done", "done", "done", "drop"])
        for task in self._one_of(open_tasks(self._sayso)):
            assert self._sayso.owner.post(f"/tasks/{task.id}/{ending}").status_code == 200

    def owner_acts_on_a_stop(self):
        stops, action = self._sayso.services.stops, self._random.choice(["guess", "again", "close"])
        for stop in self._one_of(self._open_stops()):
            with suppress(Refusal):
                if action == "guess" and stop.guesses:
                    stops.choose(stop.id, OWNER, key_of(stop.guesses[0]))
                elif action == "close":
                    stops.mark_all_handled([stop.id], OWNER)
                else:
                    stops.run_again(stop.id, OWNER)

    def a_day_passes(self):
        self._sayso.clock.advance(days=1)

    def sayso_dies_midway(self):
        self._sayso.run_courier_job("read support")
        for name in self._random.choices(["sort", "recheck", "settle"], k=4):
            self._sayso.run_server_job(name)
            self._sayso.classify_next()
        self._sayso.restart()

    def catch_up(self):
        """Let Sayso work, and check what it has sent and would send."""
        self._sayso.run_until_idle()
        self._sayso.run_desk()
        to_cancel = [each for each in self.read(tasks.find) if each.kind == "cancel"]
        done = [each for each in to_cancel if each.state in (State.DONE, State.CLOSED)]
        is_cancelled = self._status == "cancelled" or any(e.closed_by == "owner" for e in done)
        cards = self.read(queries.find)
        fresh = [c for c in cards if c.status in ("pending", "sent") and c.id not in self._sent]
        self._sent.update(each.id for each in fresh if each.status == "sent")
        telling = [each for each in fresh if says_cancelled(each) and not each.edited_by]

        assert sum(each.is_unfinished for each in to_cancel) <= 1
        assert is_cancelled or not telling
        assert len(telling) <= 1 or not any(each.step for each in telling)

    def empty_the_queue(self):
        stops = self._sayso.services.stops
        self.catch_up()
        while waiting := self._sayso.owner.cards() or self._open_stops():
            if self._sayso.owner.cards():
                self._sayso.owner.approve(waiting[0])
            elif waiting[0].is_confirming:
                stops.write_reply(waiting[0].id, OWNER, "It is settled.")
            else:
                stops.mark_handled(waiting[0].id, OWNER)
            self.catch_up()
            assert len(self._sent) < 30

    def read(self, find, *where):
        with self._sayso.services.database.read() as connection:
            return find(connection, *where)

    def _open_stops(self):
        return self.read(conversations.find, conversations.IS_OPEN_STOP)

    def _one_of(self, things):
        return self._random.sample(things, min(1, len(things)))


def says_cancelled(card):
    return CONFIRMATION in card.draft.message_text and PROMISE not in card.draft.message_text


WEIGHTS = {
    Shop.customer_writes: 4,
    Shop.colleague_writes: 1,
    Shop.record_changes: 4,
    Shop.owner_decides: 5,
    Shop.owner_ends_a_task: 2,
    Shop.owner_acts_on_a_stop: 2,
    Shop.a_day_passes: 1,
    Shop.sayso_dies_midway: 1,
}


@pytest.mark.parametrize(
    "seed", [12, *(pytest.param(each, marks=pytest.mark.slow) for each in range(13, 32))]
)
def test_any_order_of_events(sayso, seed):
    random = Random(seed)
    shop = Shop(sayso, random)
    for event in (Shop.customer_writes, *random.choices([*WEIGHTS], [*WEIGHTS.values()], k=25)):
        event(shop)
        if random.random() < 0.75:
            shop.catch_up()
    shop.empty_the_queue()

    sent = [(c.inbound_id, c.step) for c in shop.read(queries.find) if c.status == "sent"]
    assert len(sent) == len(sayso.sent())
    for task in shop.read(tasks.find):
        assert task.state is not State.DONE
        if task.state is State.CLOSED and task.step:
            assert sent.count((task.inbound_id, task.step)) == 1
