"""In which order mail is decided, and that one desk's slow shop holds up no other."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.desk.classification import JobResult
from sayso.inbox import classify
from tests.support.mailboxes import LocalMailbox
from tests.support.mails import ADA, mail
from tests.support.shop import asks, open_shop, open_tasks
from tests.support.waiting import eventually

BEN, EVE = "ben@customer.example", "eve@elsewhere.example"


def classified(sayso, sender, *requests, **found):
    sayso.mailbox.deliver(mail("About my order.", sender=sender))
    sayso.run_courier_job("read support")
    sayso.parse_all()
    sayso.classifier.says(*requests, **found)
    sayso.classify_next()


def order_of_deciding(sayso):
    decided = {}
    while sayso.run_server_job("settle"):
        decided |= {each["id"]: each["sender"] for each in sayso.owner.mails() if each["outcome"]}
    return list(decided.values())


@pytest.mark.parametrize(("asked", "is_pressing"), [("complaint", True), ("cancel", False)])
def test_an_urgent_mail_is_decided_first_and_then_the_longest_waiting(sayso, asked, is_pressing):
    classified(sayso, ADA)
    classified(sayso, BEN)
    classified(sayso, EVE, asked, is_pressing=is_pressing)
    sayso.site.tamper(f"UPDATE inbound SET received_at = received_at - 9000 WHERE sender = '{BEN}'")
    assert order_of_deciding(sayso) == [EVE, BEN, ADA]


def test_a_flood_of_urgent_mail_holds_a_customer_up_by_a_few_at_most(sayso):
    for _ in range(8):
        classified(sayso, EVE, "complaint", is_pressing=True)
    classified(sayso, ADA)
    assert order_of_deciding(sayso).index(ADA) == 3


@pytest.fixture
def slow_mailbox(sayso, tmp_path):
    """That of a second desk, with records of its own."""
    (tmp_path / "slow").mkdir()
    site, mailbox = open_shop(sayso.site), LocalMailbox(tmp_path / "slow")
    site.settings["mailboxes"]["slow"] = mailbox.settings | {
        "path": "slow/inbox",
        "outbox": "slow/outbox",
    }
    site.settings["records"]["shop"] = dict(site.settings["records"]["requests"])
    desk = site.settings["desks"]["main"] | {"mailbox": "slow", "records": "shop"}
    site.settings["desks"]["slow"] = desk
    sayso.restart()
    sayso.run_courier_job("read slow")
    return mailbox


def deliver_to(sayso, slow_mailbox):
    slow_mailbox.deliver(mail("Please cancel order 1043.", sender=BEN))
    sayso.run_courier_job("read slow")
    sayso.parse_all()


@pytest.fixture
def hang(sayso, slow_mailbox, monkeypatch):
    """Have the second desk's shop hang until the event that is returned is set."""
    source, is_back = sayso.services.sources["shop"], threading.Event()
    lookup = source.lookup

    def slow_lookup(*arguments, **options):
        is_back.wait()
        return lookup(*arguments, **options)

    yield lambda: monkeypatch.setattr(source, "lookup", slow_lookup) or is_back
    is_back.set()


def test_a_slow_shop_keeps_no_other_desks_mail_from_the_classifier(sayso, slow_mailbox, hang):
    deliver_to(sayso, slow_mailbox)
    is_back, dealer = hang(), sayso.services.dealer
    sayso.mailbox.deliver(mail())
    sayso.run_courier_job("read support")
    sayso.parse_all()

    assert eventually(dealer.lease).desk == "main"
    is_back.set()

    late = eventually(dealer.lease)
    assert (late.desk, late.question.typed_ids) == ("slow", ("1043",))
    answer = sayso.classifier.answer(late)
    classify.finish(sayso.services, late.id, JobResult(lease_id=late.lease_id, **answer))


def test_a_slow_shop_holds_up_no_other_desks_decisions_cards_or_tasks(sayso, slow_mailbox, hang):
    sayso.classifier.says("cancel")
    deliver_to(sayso, slow_mailbox)
    sayso.run_desk()
    asks(sayso, "cancel")
    deliver_to(sayso, slow_mailbox)
    sayso.classify_next()
    is_back = hang()
    sayso.site.change_record("1042", status="cancelled")

    with ThreadPoolExecutor() as threads:
        try:
            stuck = [
                threads.submit(sayso.run_server_job, f"{x} slow") for x in ("settle", "recheck")
            ]
            for name in ("recheck", "recheck support", "settle support"):
                sayso.server_jobs[name].step()

            assert not any(each.done() for each in stuck)
            assert [each.request_id for each in open_tasks(sayso)] == ["1043"]
            assert ADA in [card["recipient_id"] for card in sayso.owner.cards("superseded")]
            assert ADA in [card["recipient_id"] for card in sayso.owner.cards()]
        finally:
            is_back.set()
