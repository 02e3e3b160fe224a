"""A shop's mail in `sayso review`."""

import pytest

from sayso.text import one_line
from tests.support.acting import Shopify
from tests.support.billing import ORDER, Billing
from tests.support.commands import sayso_command
from tests.support.shop import ABROAD, CANCEL, asks, asks_about, open_shop, open_tasks, send_card


@pytest.fixture
def site(site):
    return open_shop(site)


@pytest.fixture
def review(sayso, monkeypatch):
    """Types these lines, and returns what was shown."""
    monkeypatch.setattr("sayso.review.terminal.sleep", lambda _: sayso.run_desk())

    def run(*lines):
        typed = "".join(f"{line}\n" for line in lines)
        return one_line(sayso_command(sayso.site, "review", "--as", "owner", typed=typed).out)

    return run


def test_an_urgent_card_and_its_task_come_first(sayso, review):
    asks(sayso, "status", text="Where is order 1043?", sender="ben@customer.example")
    asks(sayso, "cancel")

    shown = review("", "", "")

    parts = ("Urgent: Reply to Ada", f"A cancellation “{CANCEL}”", "Urgent: Cancel order", "to Ben")
    places = [shown.index(each) for each in parts]
    assert places == sorted(places)


def test_a_stop_shows_the_current_facts_and_why_its_card_was_rejected(sayso, review):
    asks(sayso, "status", text="Where is order 1042?")
    sayso.owner.decide("reject", sayso.card(), {"note": "Ask the depot first"})
    sayso.site.change_record("1042", status="lost at sea")

    shown = review("quit")

    assert "lost at sea" in shown
    assert "Ask the depot first" in shown


def test_a_task_that_is_done_leads_to_its_confirmation(sayso, review):
    asks(sayso, "cancel")
    send_card(sayso)

    shown = review("done", "approve")
    sayso.run_until_idle()

    assert "Confirmation to Ada Example" in shown
    assert len(sayso.sent()) == 2


def test_a_task_is_dropped(sayso, review):
    asks(sayso, "cancel")
    send_card(sayso)
    review("drop")
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])


def test_a_passage_is_shown_before_its_guess_is_chosen(sayso, review):
    asks_about(sayso, ABROAD, is_sure=False)
    before_the_choice, _, _ = review("guess 1").partition("Type guess 1")
    assert "We ship to every country" in before_the_choice
    assert "and to Norway" in sayso.card()["message_text"]


def test_a_card_is_corrected(sayso, review):
    sayso.receive("I no longer want order 1042.")
    assert "Answers a cancellation of order 1042." in review("correct", "Cancel")


def test_a_mistyped_correction_names_the_requests_and_changes_nothing(sayso, review):
    sayso.receive()
    card = sayso.card()
    shown = review("correct", "refund")
    assert "refund_status" in shown.partition("each request in the mail:")[2]
    assert sayso.card() == card


def test_a_call_is_edited_by_field_after_a_slip(sayso, review):
    billing = Billing(sayso)
    billing.start()
    billing.propose(agent_reason="It broke")

    shown = review("edit", "amount: lots", ".", "edit", "amount: 9", ".", "approve")

    assert "It broke" in shown
    assert "amount “12.5” → “9”" in shown
    billing.after(sayso.owner.cards("approved")[0])
    assert billing.calls[0]["arguments"] == ORDER | {"amount": 9}


def test_a_mails_subject_is_edited(sayso, review):
    sayso.bot.draft()
    review("fields", "Subject: Your mug", ".")
    assert sayso.card()["subject"] == "Your mug"


def test_an_expired_draft_is_renewed(sayso, review):
    old = sayso.bot.draft()
    sayso.pass_time(minutes=31)
    review("renew")
    assert sayso.card()["message_hash"] == old["message_hash"]


def test_a_refund_is_started_from_a_card(sayso, review, request):
    shop = Shopify(sayso, request)
    shop.asks("status")
    no_items = [""] * len(sayso.services.sources["requests"].lookup("1042")[0].sale.items)

    shown = review("refund", *no_items, "12,50", "approve")
    shop.settle()

    assert "Left to refund of order 1042: 59.90 EUR" in shown
    assert [(each.kind, each.amount) for each in shop.server.writes] == [("refund", 12.5)]
