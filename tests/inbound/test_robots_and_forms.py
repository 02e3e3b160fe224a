"""Robots and contact forms on their whole way through the desk."""

import pytest

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbound import ignoring
from tests.support.mails import ADA, SHOP

OWNER = Actor("reviewer", "owner")
SPAMMER = "seo@spam.example"
FORMS = [SHOP, "noreply@shop.example", "wordpress@shop.example", "mailer@platform.example"]


def reasons(sayso):
    return {each["subject"]: each["reasons"] for each in sayso.owner.mails()}


def test_a_dispute_notice_stops_unclassified_and_cannot_be_answered(sayso):
    sayso.receive("The bank took it back.", sender="no-reply@pay.example", subject="Chargeback")
    [stop] = sayso.owner.mails()
    assert (stop["outcome"], stop["reasons"]) == ("manual_review", ["needs_action"])
    assert sayso.classifier.questions == []
    with pytest.raises(Refusal):
        sayso.office.stops.only_asks_for_status(stop["id"], OWNER)
    with pytest.raises(Refusal):
        sayso.office.stops.write_reply(stop["id"], OWNER, "We object.")


def test_a_robot_that_matters_does_not_withdraw_its_threads_card(sayso):
    asked = sayso.receive()
    card = sayso.card()
    sayso.receive("The deadline is today.", replying_to=asked, Auto_Submitted="auto-generated")
    assert reasons(sayso)["Re: My request"] == ["needs_action"]
    assert sayso.owner.status(card) == "pending"


def test_a_customer_who_goes_on_holiday_and_gives_an_address_withdraws_their_card(sayso):
    asked = sayso.receive()
    card = sayso.card()
    text = "I am on holiday next week, so use 5 Elm Street."
    sayso.receive(text, replying_to=asked, Subject="Out of office: my request")
    assert sayso.owner.status(card) == "superseded"


@pytest.mark.parametrize("form", FORMS)
def test_ignoring_spam_from_a_form_silences_its_visitor_and_not_the_form(sayso, form):
    sayso.receive("Buy links", sender=form, subject="Spam", Reply_To=SPAMMER)
    [spam] = sayso.owner.mails()
    sayso.receive("It broke", sender=form, subject="Before", Reply_To=ADA)
    sayso.office.stops.ignore_sender(spam["id"], OWNER)
    sayso.receive("More links", sender=form, subject="More spam", Reply_To=SPAMMER)
    sayso.receive("It leaks", sender=form, subject="After", Reply_To="bo@work.example")

    ignored = {subject for subject, why in reasons(sayso).items() if why == ["ignored_sender"]}
    assert ignored == {"Spam", "More spam"}
    assert sayso.office.stops.stop_ignoring("support", SPAMMER, OWNER) == 2


def test_a_form_that_names_no_visitor_cannot_be_ignored(sayso):
    sayso.receive("Name: X\nMessage: links", sender=FORMS[1], subject="Contact form")
    with pytest.raises(Refusal, match="Other people's mail"):
        sayso.office.stops.ignore_sender(sayso.owner.mails()[0]["id"], OWNER)


def test_a_stored_entry_for_a_forms_address_silences_none_of_its_visitors(sayso):
    with sayso.office.database.write() as transaction:
        ignoring.ignore(transaction, "support", FORMS[2], OWNER)
    sayso.receive("It broke", sender=FORMS[2], Reply_To=ADA)
    assert sayso.owner.mails()[0]["outcome"] == "manual_review"
