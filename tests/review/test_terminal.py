"""A shop's mail in `sayso review`."""

import pytest

from sayso.text import one_line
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
