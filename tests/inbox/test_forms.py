"""A contact form writes for many people, often from the mailbox's own address."""

import pytest

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import closing
from tests.support.mails import ADA, SHOP, mail

BEN = "ben@customer.example"


def form(text, visitor=ADA, **headers):
    return mail(text, sender=SHOP, subject="Website enquiry", Reply_To=visitor, **headers)


def open_stops(sayso):
    stops = (each for each in sayso.owner.mails() if each["outcome"] == "manual_review")
    return [each for each in stops if not (each["handled_at"] or each["joined_to"])]


def deliver_twice(sayso, message):
    """As Gmail files what an account sends to itself."""
    sayso.mailbox.file_in_sent(message)
    sayso.mailbox.deliver(message)
    sayso.run_desk()


def test_a_forms_copy_in_sent_is_no_answer_but_a_colleagues_reply_is(sayso):
    sayso.classifier.says("refund_status")
    first = form("The lamp of 1042 flickers.", Cc=ADA)
    deliver_twice(sayso, first)
    deliver_twice(sayso, form("And it hums.", References=first["Message-ID"]))
    assert len(open_stops(sayso)) == 2
    sayso.mailbox.file_in_sent(mail("A new one follows.", sender=SHOP, to=ADA, replying_to=first))
    sayso.run_desk()
    assert len(open_stops(sayso)) == 1


def test_two_visitors_of_one_form_are_not_one_item(sayso):
    sayso.classifier.says("question")
    for visitor in (ADA, BEN):
        sayso.mailbox.deliver(form("Is 1042 insured?", visitor, References="<form@shop.example>"))
    sayso.run_desk()
    assert len(open_stops(sayso)) == 2


def test_a_form_from_our_own_account_needs_no_known_label_for_its_message(sayso):
    sayso.classifier.says("cancel")
    for text in (
        f"Naam: Ada\nE-mailadres: {ADA}\nOpmerking: Graag annuleren.",
        f"Nombre: Ben\nEmail: {BEN}\nQuiero cancelar mi pedido.",
        "Name: Cleo\nTelefon: 030 1234\nNachricht: Bitte rufen Sie mich an.",
    ):
        deliver_twice(sayso, mail(text, sender=SHOP, subject="Website"))
    assert len(open_stops(sayso)) == 3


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
        sayso.services.stops.only_asks_for_status(stop["id"], OWNER)
    with pytest.raises(Refusal):
        sayso.services.stops.write_reply(stop["id"], OWNER, "We object.")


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
    sayso.services.stops.ignore_sender(spam["id"], OWNER)
    sayso.receive("More links", sender=form, subject="More spam", Reply_To=SPAMMER)
    sayso.receive("It leaks", sender=form, subject="After", Reply_To="bo@work.example")

    ignored = {subject for subject, why in reasons(sayso).items() if why == ["ignored_sender"]}
    assert ignored == {"Spam", "More spam"}
    assert sayso.services.stops.stop_ignoring("support", SPAMMER, OWNER) == 2


def test_a_form_that_names_no_visitor_cannot_be_ignored(sayso):
    sayso.receive("Name: X\nMessage: links", sender=FORMS[1], subject="Contact form")
    with pytest.raises(Refusal, match="Other people's mail"):
        sayso.services.stops.ignore_sender(sayso.owner.mails()[0]["id"], OWNER)


def test_a_stored_entry_for_a_forms_address_silences_none_of_its_visitors(sayso):
    with sayso.services.database.write() as transaction:
        closing.ignore_sender(transaction, "support", FORMS[2], OWNER)
    sayso.receive("It broke", sender=FORMS[2], Reply_To=ADA)
    assert sayso.owner.mails()[0]["outcome"] == "manual_review"
