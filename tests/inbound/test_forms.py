"""A contact form writes for many people, often from the mailbox's own address."""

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
    sayso.classifier.says("other", topic="refund")
    first = form("The lamp of 1042 flickers.", Cc=ADA)
    deliver_twice(sayso, first)
    deliver_twice(sayso, form("And it hums.", References=first["Message-ID"]))
    assert len(open_stops(sayso)) == 2
    sayso.mailbox.file_in_sent(mail("A new one follows.", sender=SHOP, to=ADA, replying_to=first))
    sayso.run_desk()
    assert len(open_stops(sayso)) == 1


def test_two_visitors_of_one_form_are_not_one_item(sayso):
    sayso.classifier.says("other", topic="question")
    for visitor in (ADA, BEN):
        sayso.mailbox.deliver(form("Is 1042 insured?", visitor, References="<form@shop.example>"))
    sayso.run_desk()
    assert len(open_stops(sayso)) == 2


def test_a_form_from_our_own_account_needs_no_known_label_for_its_message(sayso):
    sayso.classifier.says("other", topic="cancellation")
    for text in (
        f"Naam: Ada\nE-mailadres: {ADA}\nOpmerking: Graag annuleren.",
        f"Nombre: Ben\nEmail: {BEN}\nQuiero cancelar mi pedido.",
        "Name: Cleo\nTelefon: 030 1234\nNachricht: Bitte rufen Sie mich an.",
    ):
        deliver_twice(sayso, mail(text, sender=SHOP, subject="Website"))
    assert len(open_stops(sayso)) == 3
