"""One mailbox under its several spellings."""

import pytest

from tests.support.mails import ADA, mail, raw_of

ON_RECORD = "mia.holm@gmail.com"


@pytest.mark.parametrize(
    ("on_record", "sender"),
    [
        (ON_RECORD, "mia.holm@googlemail.com"),
        (ON_RECORD, "miaholm@gmail.com"),
        (ON_RECORD, "m.i.a.holm+mugs@googlemail.com"),
        ("Mia.Holm+shop@GoogleMail.com", "miaholm@gmail.com"),
    ],
)
def test_another_spelling_of_a_gmail_contact_is_answered_as_it_wrote(sayso, on_record, sender):
    sayso.site.change_record("1042", email=on_record)
    sayso.receive(sender=sender)
    assert sayso.card()["recipient_id"] == sender


@pytest.mark.parametrize(
    ("on_record", "sender"),
    [
        (ON_RECORD, "mia.holm1@gmail.com"),
        (ON_RECORD, "eve+mia.holm@gmail.com"),
        (ON_RECORD, "mia.holm@gmail.com.example"),
        ("mia.holm@post.example", "miaholm@post.example"),
        ("mia@post.example", "mia+x@post.example"),
    ],
)
def test_an_address_that_may_be_someone_elses_is_no_contact(sayso, on_record, sender):
    sayso.site.change_record("1042", email=on_record)
    sayso.receive(sender=sender)
    assert sayso.last_mail()["reasons"] == ["sender_not_authorized"]


def test_a_cancellation_from_another_spelling_withdraws_the_card(sayso):
    sayso.site.change_record("1042", email=ON_RECORD)
    question = sayso.receive(sender=ON_RECORD)
    sayso.classifier.says("cancel")
    sayso.receive("Cancel it.", sender="miaholm@googlemail.com", replying_to=question)
    assert sayso.owner.cards() == []


@pytest.mark.parametrize("on_record", ["jo@müller.example", "Jo@MÜLLER.example"])
@pytest.mark.parametrize("sender", ["jo@müller.example", "jo@xn--mller-kva.example"])
def test_a_domain_with_accents_is_one_domain_however_it_is_written(sayso, on_record, sender):
    sayso.site.change_record("1042", email=on_record)
    sayso.mailbox.deliver(raw_of(mail()).replace(ADA.encode(), sender.encode()))
    sayso.run_desk()
    assert sayso.card()["recipient_id"] == "jo@xn--mller-kva.example"


def test_a_stop_lists_the_orders_of_a_sender_under_another_spelling(sayso):
    sayso.site.change_record("1042", email=ON_RECORD)
    sayso.receive("Where is my order?", sender="miaholm+shop@googlemail.com")
    assert [each["id"] for each in sayso.last_mail()["choices"]] == ["1042"]
