"""A reviewer chooses another record, for a stop or for a waiting card."""

import pytest

from sayso.inbox import conversations
from sayso.inbox.stops import key_of
from sayso.review.situation import situation_of
from tests.support.mails import ADA, text_of
from tests.support.shop import OWNER, asks, open_shop, open_tasks


@pytest.fixture
def site(site):
    open_shop(site)
    site.add_record("1050", ADA, "processing")
    site.add_record("1051", "bob@customer.example", "processing")
    return site


def pick(sayso, number):
    answer = sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/pick", {"request_id": number})
    sayso.run_desk()
    return answer


def situation(sayso):
    with sayso.services.database.read() as connection:
        return situation_of(sayso.services, conversations.get(connection, sayso.last_mail()["id"]))


@pytest.mark.parametrize("mistyped", ["1059", "1051"])
def test_a_mistyped_number_is_mended_with_one_of_the_senders_records(sayso, mistyped):
    sayso.receive(f"Where is order {mistyped}?")
    assert {each.id for each in situation(sayso).records} == {"1042", "1050"}

    pick(sayso, "1050")
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    assert "1050" in text_of(*sayso.sent())


def test_a_pick_holds_when_it_joins_the_mail_to_another_about_that_record(sayso):
    sayso.receive("Where is order 1042?", subject="First")
    sayso.receive("Where is order 1024?", subject="Second")

    pick(sayso, "1042")

    assert "1042" in sayso.card()["message_text"]


def test_each_further_pick_withdraws_the_card_and_its_task(sayso):
    asks(sayso, "cancel")
    assert [each.id for each in situation(sayso).other_records] == ["1050"]

    for number in ("1050", "1042", "1050"):
        former = sayso.card()
        pick(sayso, number)

        assert sayso.owner.get(f"/approvals/{former['id']}").json()["reason"] == "other_record"
        assert number in sayso.card()["message_text"]
        assert [each.request_id for each in open_tasks(sayso)] == [number]


def test_a_record_that_is_not_listed_can_be_typed(sayso):
    sayso.receive("Where is order 1042?")
    sayso.site.add_record("1060", ADA, "processing")
    pick(sayso, " #1060 ")
    assert sayso.last_mail()["request_id"] == "1060"


@pytest.mark.parametrize(
    ("typed", "status", "words"),
    [
        ("1051", 409, "not a contact of 1051"),
        ("1059", 409, "No record has the number 1059"),
        (" ", 400, "1 to 100 characters"),
        ("1" * 101, 400, "1 to 100 characters"),
        ("1042", 200, "1042"),
    ],
)
def test_a_number_that_changes_nothing_costs_no_card(sayso, typed, status, words):
    asks(sayso, "cancel")
    card = sayso.card()

    answer = pick(sayso, typed)

    assert (answer.status_code, words in answer.text) == (status, True)
    assert (sayso.card(), len(open_tasks(sayso))) == (card, 1)


def test_a_pick_overrules_the_record_of_a_chosen_guess(sayso):
    sayso.receive("Where is my parcel?")
    stop = situation(sayso).conversation
    (guess,) = (each for each in stop.guesses if each.request_id == "1042")
    sayso.services.stops.choose(stop.id, OWNER, key_of(guess))
    sayso.run_desk()

    pick(sayso, "1050")

    assert "1050" in sayso.card()["message_text"]


def test_a_double_tap_is_one_pick(sayso):
    sayso.receive("Where is order 1042?")
    sayso.services.stops.pick_record(sayso.last_mail()["id"], OWNER, "1050")
    assert pick(sayso, "1050").status_code == 200
    assert "1050" in sayso.card()["message_text"]


def test_an_answered_mail_keeps_its_record(sayso):
    sayso.sent_reply(text="Where is order 1042?")
    assert not situation(sayso).may_pick
    assert (pick(sayso, "1050").status_code, sayso.owner.cards()) == (409, [])
