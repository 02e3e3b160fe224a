"""What a card tells beside its reply."""

from datetime import timedelta
from email.utils import format_datetime

from tests.support.browser import Browser
from tests.support.chats import on_one_surface
from tests.support.mails import ADA, SHOP

CANCEL = "Please cancel what I ordered yesterday."


def page_of_card(sayso):
    return Browser(sayso).read(f"/cards/{sayso.card()['id']}")


def receive_cancellation(sayso, sender=ADA):
    sayso.classifier.says("cancel")
    sayso.receive(CANCEL, sender=sender, subject="Second thoughts")
    sayso.classifier.says()
    return sayso.last_mail()["id"]


def test_a_card_names_the_customers_open_request_until_it_is_handled(sayso):
    receive_cancellation(sayso, "adam@customer.example")
    stop = receive_cancellation(sayso)
    sayso.receive()
    page = page_of_card(sayso)
    assert page.count("another open request (a cancellation)") == 1
    assert CANCEL in page
    sayso.owner.post(f"/inbound/{stop}/handled")
    assert "open request" not in page_of_card(sayso)


def test_an_open_request_counts_under_another_spelling_or_from_another_contact(sayso):
    sayso.site.change_record("1042", email="ada.test@gmail.com; office@customer.example")
    receive_cancellation(sayso, "a.datest+shop@googlemail.com")
    receive_cancellation(sayso, "office@customer.example")
    sayso.receive(sender="ada.test@gmail.com")
    assert page_of_card(sayso).count("another open request") == 2


def test_a_card_tells_of_a_request_about_its_record_from_an_unknown_address(sayso):
    sayso.classifier.says("cancel")
    sayso.receive("Please cancel order 1042.", sender="ada@work.example")
    sayso.classifier.says()
    sayso.receive()
    assert "not on this record has another open request (a cancellation)" in page_of_card(sayso)


@on_one_surface
def test_a_card_in_a_chat_learns_of_a_request_that_came_after_it(chat):
    chat.sayso.receive()
    assert chat.message(button="Approve")
    for _ in range(2):
        receive_cancellation(chat.sayso)
    (warning,) = chat.messages("another open request")
    assert "Second thoughts" in warning.text


def test_a_card_shows_the_date_and_every_recipient_of_the_mail(sayso):
    sayso.receive(to=f"{SHOP}, lawyer@firm.example")
    page = page_of_card(sayso)
    assert "lawyer@firm.example" in page
    assert f"Date {sayso.clock():%Y}-" in page
    assert "days old" not in page


def test_a_card_for_an_old_mail_says_how_old_it_is(sayso):
    written = sayso.clock() - timedelta(days=380)
    sayso.receive(Date=format_datetime(written))
    assert f"380 days old, from {written:%Y-%m-%d}" in page_of_card(sayso)


def test_only_a_stranger_is_said_to_be_on_no_record(sayso):
    sayso.site.add_record("1044", ADA)
    said = {}
    for sender in (ADA, "eve@elsewhere.example"):
        sayso.receive("Where are orders 1042 and 1044?", sender=sender)
        path = f"/inbound/{sayso.last_mail()['id']}/reply"
        card = sayso.owner.post(path, {"message_text": "Both left."}).json()
        said[sender] = "on no record" in Browser(sayso).read(f"/cards/{card['id']}")
    assert said == {ADA: False, "eve@elsewhere.example": True}


def test_a_huge_stored_subject_does_not_bloat_the_pages(sayso):
    stop = receive_cancellation(sayso)
    sayso.site.tamper("UPDATE inbound SET subject = :subject", subject="word " * 34_000)
    browser = Browser(sayso)
    for path in ("/", "/mail", f"/mail/{stop}"):
        page = browser.client.get(path)
        assert (page.status_code, len(page.text) < 30_000) == (200, True)
