"""Working hours, absences, and cards that nobody saw."""

from datetime import datetime, timedelta

import pytest
from pydantic import ValidationError

from sayso.config.reviewers import WorkingHours
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import absences, waiting
from tests.support.mails import ADA, SHOP, mail

OWNER, SAM = Actor("reviewer", "owner"), Actor("reviewer", "sam")
BEN = {"text": "Where is order 1043?", "sender": "ben@customer.example"}
HOURS = {"time_zone": "Europe/Berlin", "days": {"mon-fri": "09:00-17:00"}}


def go_away(sayso, deputy=None, who=OWNER, **length):
    with sayso.services.database.write() as transaction:
        until = transaction.now + timedelta(**length)
        return absences.begin(sayso.services.config, transaction, who, until, deputy)


def hold(sayso):
    conversation = sayso.services.stops.get(sayso.last_mail()["id"], OWNER)
    with sayso.services.database.write() as transaction:
        waiting.note_held(transaction, conversation)
    return conversation


@pytest.mark.parametrize(
    ("moment", "is_open"),
    [
        ("2027-03-26T07:59Z", False),
        ("2027-03-26T08:00Z", True),
        ("2027-03-26T11:30Z", False),  # Lunch.
        ("2027-03-27T23:30Z", True),  # Saturday's night shift, into the change of the clocks.
        ("2027-03-29T09:00Z", False),  # A holiday.
        ("2027-03-30T07:00Z", True),
    ],
)
def test_hours_go_by_the_local_clock(moment, is_open):
    days = {"Mon - Fri": "9-12, 13:00-17:00", "saturday": "22:00-02:00"}
    hours = WorkingHours(**HOURS | {"days": days, "closed_on": ["2027-03-29"]})
    assert hours.is_open(datetime.fromisoformat(moment)) is is_open


@pytest.mark.parametrize(
    "keys",
    [
        {"time_zone": "Berlin"},
        {"days": {"workdays": "9-17"}},
        *({"days": {"mon": hours}} for hours in ("9-5", "9am-5pm", "9:00", "9-25")),
    ],
)
def test_hours_that_could_be_misread_are_refused(keys):
    with pytest.raises(ValidationError, match=r"write|Use"):
        WorkingHours(**keys)


def test_cards_are_made_or_made_again_when_work_starts(sayso):
    sayso.restart(working_hours=HOURS)
    hours = sayso.services.config.working_hours
    sayso.clock.advance(seconds=(hours.next_opening(sayso.clock()) - sayso.clock()).total_seconds())
    sayso.pass_time(hours=7, minutes=50)
    sayso.receive()
    late = sayso.card()
    sayso.pass_time(hours=1)
    sayso.receive(**BEN)
    sayso.site.change_record("1043", status="shipped")
    assert (sayso.owner.status(late), sayso.owner.cards()) == ("expired", [])

    sayso.pass_time(seconds=(hours.next_opening(sayso.clock()) - sayso.clock()).total_seconds() + 1)

    first, second = sayso.owner.cards()
    assert (first["recipient_id"], "shipped" in second["message_text"]) == (ADA, True)
    sayso.pass_time(hours=1)
    assert (sayso.owner.cards(), sayso.sent()) == ([], [])


def test_a_person_gets_a_card_at_any_hour(sayso):
    go_away(sayso, days=1)
    sayso.receive()
    assert (sayso.last_mail()["outcome"], sayso.owner.cards()) == ("draft", [])
    sayso.services.stops.make_card(sayso.last_mail()["id"], OWNER)
    sayso.run_desk()
    sayso.owner.decide("reject", sayso.card())
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    sayso.run_desk()
    assert sayso.card()


def test_after_two_weeks_one_action_brings_back_what_is_still_unanswered(sayso):
    sayso.site.add_record("1044", "cy@customer.example")
    sayso.receive()
    sayso.receive("Hello?", sender="dee@customer.example")
    sayso.services.stops.write_reply(sayso.last_mail()["id"], OWNER, "Hello, Dee.")
    assert go_away(sayso, days=15) == ["main"]
    sayso.pass_time(days=1)
    sayso.receive(**BEN)
    answered = sayso.receive("Where is order 1044?", sender="cy@customer.example")
    sayso.mailbox.file_in_sent(mail(sender=SHOP, to="cy@customer.example", replying_to=answered))
    sayso.site.change_record("1042", status="shipped")
    sayso.pass_time(days=13)
    assert (sayso.owner.cards(), sayso.owner.cards("sent"), len(sayso.owner.mails())) == ([], [], 4)

    assert sayso.services.stops.draft_all_again(SAM) == 0
    assert sayso.services.stops.draft_all_again(OWNER) == 3
    sayso.run_until_idle()

    cards = {card["recipient_id"][:3]: card["message_text"] for card in sayso.owner.cards()}
    assert set(cards) == {"ada", "ben", "dee"}
    assert ("shipped" in cards["ada"], "Hello, Dee." in cards["dee"], sayso.sent()) == (
        True,
        True,
        [],
    )


def test_a_deputy_is_another_approver_who_is_there_and_gets_what_was_taken(sayso):
    with pytest.raises(Refusal, match="another approver"):
        go_away(sayso, "sam", days=1)
    sayso.restart(policy={"approvers": ["owner", "sam"]})
    sayso.receive("Hello?")
    conversation_id = sayso.last_mail()["id"]
    sayso.services.team.take(conversation_id, OWNER)

    assert go_away(sayso, "sam", days=1) == []

    sayso.receive(**BEN)
    assert (sayso.services.stops.get(conversation_id, SAM).taken_by, len(sayso.owner.cards())) == (
        "sam",
        1,
    )
    with pytest.raises(Refusal, match="not away"):
        go_away(sayso, "owner", SAM, days=1)


def test_a_card_that_was_held_back_does_not_expire_and_comes_fresh(sayso):
    sayso.receive()
    old, conversation = sayso.card(), hold(sayso)
    sayso.pass_time(days=2)
    assert (sayso.owner.now(old)["reason"], sayso.owner.cards("expired")) == ("unseen", [])

    sayso.services.stops.make_card(conversation.id, OWNER)
    sayso.run_desk()

    assert sayso.card()["supersedes"] == old["id"]


@pytest.mark.parametrize(("minutes", "is_same"), [(5, True), (20, False)])
def test_a_held_card_is_brought_up_with_time_left_to_read_it(sayso, minutes, is_same):
    sayso.receive()
    old, conversation = sayso.card(), hold(sayso)
    sayso.pass_time(minutes=minutes)
    sayso.services.stops.make_card(conversation.id, OWNER)
    sayso.run_desk()
    assert (sayso.card()["id"] == old["id"]) is is_same


def test_a_second_mail_joins_one_that_waits_for_its_card(sayso):
    go_away(sayso, days=1)
    first = sayso.receive()
    sayso.classifier.says("status", "cancel")
    sayso.receive("Cancel it.", replying_to=first)
    sayso.pass_time(days=2)
    assert [each["reasons"] for each in sayso.owner.mails()] == [["second_issue"]] * 2
    assert sayso.owner.cards() == []
