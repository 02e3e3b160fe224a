"""Requests, guesses, tasks and lessons on the pages, without JavaScript."""

from datetime import date

import lxml.html
import pytest

from sayso.gate.actor import CONSOLE
from sayso.inbox import lessons
from tests.support.browser import Browser, words_of
from tests.support.shop import (
    ABROAD,
    asks,
    asks_about,
    deliver,
    open_shop,
    open_tasks,
    send_card,
)

RETURN = "I would like to send order 1042 back."
EVE = "eve@elsewhere.example"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def site(site):
    return open_shop(site, find_by_sender=True)


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def mail_page(sayso):
    return f"/mail/{sayso.last_mail()['id']}"


def card_page(sayso):
    return f"/cards/{sayso.card()['id']}"


def test_a_stop_leads_with_its_best_guess_and_one_tap_makes_that_card(sayso, browser):
    deliver(sayso)
    asks(sayso, "return", text=RETURN, found={"is_sure": False})
    page = browser.read(mail_page(sayso))
    assert f"A return “{RETURN}”" in page
    assert page.index("Looks like a return of order 1042") < page.index("Why it stopped")
    assert sayso.owner.cards() == []

    card = browser.tap(mail_page(sayso), "A return of order 1042")

    assert card.url.path == card_page(sayso)
    assert "Answers a return of order 1042." in words_of(card)


def test_a_stop_with_no_number_offers_each_record_once(sayso, browser):
    sayso.site.rows.append(sayso.site.rows[0] | {"request_id": "1044", "status": "on hold"})
    sayso.site.save_records()
    sayso.receive("Where is my order?")

    page = browser.read(mail_page(sayso))

    assert "is it about? 1044 on hold 1042 processing Ask for the number" in page
    buttons = lxml.html.fromstring(browser.client.get(mail_page(sayso)).text).xpath("//button")
    assert sum("on hold" in each.text_content() for each in buttons) == 1


def test_the_card_for_a_part_of_a_mail_says_what_it_leaves_out(sayso, browser):
    text = "Where is order 1042? Also, the amount looks wrong."
    asks(sayso, "status", "complaint", text=text, found={"words": "the amount looks wrong"})
    page = browser.read(mail_page(sayso))
    assert "Looks like a status question about order 1042 and a complaint" in page
    assert "A complaint “the amount looks wrong”" in page
    assert "Only a status question" not in page

    card = browser.tap(mail_page(sayso), "It only asks for the status")

    assert "This reply leaves a complaint unanswered." in words_of(card)


def test_an_unanswered_question_shows_the_nearest_three_passages(sayso, browser):
    keys = list(sayso.services.desks["support"].help_pages.passages())
    sayso.classifier.says("question", picks=[{"nearest": keys, "is_sure": False}])
    sayso.receive("Do you do presents?")
    page = browser.read(mail_page(sayso))
    for words in ("and to Norway", "Tick the box at the checkout", "4 Mill Lane"):
        assert words in page
    assert "It only asks for the status" not in page

    card = browser.tap(mail_page(sayso), "“Gift wrapping”")

    assert "From your help pages Passage help.md, under “Gift wrapping”" in words_of(card)
    assert "Tick the box" in sayso.card()["message_text"]


def test_a_stop_says_which_playbook_could_have_answered_and_no_office_hears_of_orders(sayso):
    sayso.restart(desk={"playbooks": {"status": {}, "question": {}}})
    asks(sayso, "invoice", text="Please send me the invoice for 1042.")

    page = Browser(sayso).read(mail_page(sayso))

    assert "Looks like a request for the invoice of 1042" in page
    assert "The invoice playbook could have answered this, but it is off." in page
    assert "under Settings (in sayso.yaml: desks.main.playbooks)" in page
    assert "order" not in page


@pytest.mark.parametrize("playbook", ["status", "cancel"])
@pytest.mark.parametrize(("status", "name"), [("unfulfilled", "order 1042"), ("In review", "1042")])
def test_a_record_is_called_an_order_if_it_is_a_shops(sayso, playbook, status, name):
    sayso.site.change_record("1042", status=status)
    sayso.restart(desk={"playbooks": {playbook: {}}})
    asks(sayso, "complaint", text="I am unhappy about 1042.")
    assert sayso.last_mail()["in_words"] == f"Looks like a complaint about {name}"


@pytest.mark.parametrize("request_type", ["status", "complaint"])
def test_a_card_or_stop_names_the_open_task_of_an_earlier_mail(sayso, browser, request_type):
    asks(sayso, "cancel")
    send_card(sayso)
    asks(sayso, request_type, text="About order 1042.")
    page = browser.read(card_page(sayso) if sayso.owner.cards() else mail_page(sayso))
    assert "This customer has an open task: Cancel order 1042." in page


def test_a_card_shows_its_facts_their_source_and_how_its_record_was_found(sayso, browser):
    day = date.fromisoformat(deliver(sayso))
    asks(sayso, "return", text="I would like to send my order back.")

    page = browser.read(card_page(sayso))

    assert "Its record was found by the sender's address, and is their only one." in page
    assert f"Delivered {day.day} {day:%b %Y}" in page
    assert "Verified in your records: requests" in page
    assert "Passage help.md, under “Returns”" in page


def test_a_card_lists_its_file_above_send_and_serves_it(sayso, browser):
    (sayso.site.folder / "1042.pdf").write_bytes(b"%PDF-1.7 invoice")
    sayso.site.change_record("1042", invoice="1042.pdf")
    asks(sayso, "invoice", text="The invoice for order 1042, please.")

    above, _, _ = browser.read(card_page(sayso)).rpartition("Send")

    assert ".pdf 16 Bytes Open" in above
    assert browser.client.get(f"{card_page(sayso)}/attachments/1").content == b"%PDF-1.7 invoice"


def test_a_card_says_that_its_passage_is_in_another_language(sayso, browser):
    sayso.classifier.says("question", language="de")
    sayso.classifier.picks(sayso.services.desks["support"], ABROAD)
    sayso.receive("Liefern Sie nach Norwegen?")

    assert sayso.last_mail()["note"] in browser.read(card_page(sayso))
    assert "English" in sayso.last_mail()["note"]


def test_the_card_after_a_changed_detail_names_the_change(sayso, browser):
    sayso.site.change_record("1042", status="shipped", tracking_number="AB123456789")
    sayso.receive()
    sayso.site.change_record("1042", tracking_number="CD987654321")
    sayso.pass_time(minutes=5)

    assert "parcels was “AB123456789”, and is now “CD987654321”" in browser.read(card_page(sayso))


def test_a_task_stands_in_the_queue_until_done_and_its_mail_shows_both_replies(sayso, browser):
    text = "Please send order 1042 to 9 Elm Row, York."
    asks(sayso, "address_change", text=text, found={"address": "9 Elm Row, York"})
    promise = "Opens a task: Change the address of order 1042: “9 Elm Row, York”."
    assert promise in browser.read(card_page(sayso))
    send_card(sayso)
    assert "Change the address of order 1042: “9 Elm Row, York”" in browser.read("/")

    confirmation = browser.tap("/", "Done")

    assert confirmation.url.path == card_page(sayso)
    assert "Confirms the task: Change the address of order 1042" in words_of(confirmation)
    assert "What changed" not in words_of(confirmation)
    send_card(sayso)
    page = browser.read(mail_page(sayso))
    assert "Reply 2, a confirmation State Sent." in page
    assert page.count("Approved by owner,") == 2
    assert "Elm Row" not in browser.read("/")


def test_a_confirmation_that_was_not_sent_says_what_it_is(sayso, browser):
    asks(sayso, "cancel")
    send_card(sayso)
    browser.tap("/", "Done")
    sayso.owner.decide("reject", sayso.card())

    assert "the customer has not had its confirmation" in browser.read(mail_page(sayso))


def test_a_task_whose_order_has_left_says_so_and_its_card_promises_nothing(sayso, browser):
    asks(sayso, "cancel")
    send_card(sayso)
    sayso.site.change_record("1042", status="shipped")
    sayso.pass_time(minutes=5)
    assert "The order has left meanwhile." in browser.read("/")

    card = browser.tap(mail_page(sayso), "Tell them where order 1042 stands")

    assert card.url.path == card_page(sayso)
    assert "Opens a task" not in words_of(card)


def test_a_task_is_dropped_on_its_mails_page(sayso, browser):
    asks(sayso, "cancel")
    send_card(sayso)

    page = browser.tap(mail_page(sayso), "Drop the task")

    assert "Dropped by owner" in words_of(page)
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])


def test_one_tap_closes_a_thank_yous_card_or_stop(sayso, browser):
    asks(sayso, "thanks", text="Thank you!")
    browser.tap(card_page(sayso), "Close unanswered")
    asks(sayso, "thanks", text="Lovely.", found={"is_sure": False}, sender=EVE)
    browser.tap(mail_page(sayso), "Close unanswered")

    sayso.run_until_idle()
    assert [each["handled_by"] for each in sayso.owner.mails()] == ["owner", "owner"]
    assert (sayso.owner.cards(), sayso.sent()) == ([], [])


def test_a_correction_makes_the_right_card_and_can_be_seen_and_undone(sayso, browser):
    sayso.receive("I no longer want order 1042.")

    card = browser.tap(card_page(sayso), "Cancel")

    assert "Answers a cancellation of order 1042." in words_of(card)
    timeline = browser.read(mail_page(sayso))
    assert "Classified as a status question" in timeline
    assert "Request corrected by owner" in timeline
    page = browser.read("/learning")
    assert "I no longer want order 1042." in page
    assert "It was taken for a status question. Corrected by owner" in page
    assert "Nothing has been learnt" in words_of(browser.tap("/learning", "Undo"))


def test_an_import_is_listed_and_undone_whole(sayso, browser):
    examples = [lessons.Example("", text, ("cancel",)) for text in ("Scrap it.", "Call it off.")]
    with sayso.services.database.write() as transaction:
        lessons.add_import(transaction, "support", "mine.jsonl", examples, CONSOLE)
    assert "mine.jsonl 2 examples" in browser.read("/learning")
    assert "Examples imported" in browser.read("/log")

    assert "Nothing has been learnt" in words_of(browser.tap("/learning", "Undo"))


def test_a_reviewer_who_is_no_approver_gets_no_button_and_changes_nothing(sayso, browser):
    asks(sayso, "cancel")
    sam, here = Browser(sayso, "sam"), mail_page(sayso)
    forms = lxml.html.fromstring(browser.client.get(here).text).xpath("//main//form")

    statuses = {
        sam.submit(
            form.action, request_id="1043", **{button.get("name", "button"): button.get("value")}
        ).status_code
        for form in forms
        if not form.action.endswith("/notes")
        for button in form.xpath(".//button")[:1]
    }

    assert statuses == {403}
    for path in (here, card_page(sayso), "/learning"):
        assert lxml.html.fromstring(sam.client.get(path).text).xpath("//main//button") == []
    assert len(open_tasks(sayso)) == 1


def test_customers_words_and_passages_stay_text(sayso, browser):
    page = f"Gifts {MARKUP}\n\nWe wrap each gift by hand, in paper, for 3 euros. {MARKUP}\n"
    (sayso.site.folder / "help.txt").write_text(page)
    sayso.restart(desk={"answers": "help.txt"})
    browser, keys = Browser(sayso), list(sayso.services.desks["support"].help_pages.passages())
    sayso.classifier.says("question", picks=[{"nearest": keys[:1], "is_sure": False}])
    sayso.receive(f"{MARKUP} Presents?", sender=EVE)
    paths = [mail_page(sayso)]
    asks(sayso, "address_change", text=f"Send 1042 to {MARKUP}", found={"address": MARKUP})
    sayso.owner.post(
        f"/inbound/{sayso.last_mail()['id']}/correct", {"requests": ["address_change"]}
    )
    sayso.run_desk()

    for path in (*paths, mail_page(sayso), card_page(sayso), "/", "/mail", "/learning"):
        page = browser.client.get(path)
        assert "<img src=x" not in page.text
        assert MARKUP in words_of(page), path


def test_the_overview_counts_the_requests(sayso, browser):
    asks(sayso, "cancel")
    asks_about(sayso, ABROAD, sender=EVE)
    asks_about(sayso, ABROAD, sender="cy@elsewhere.example")
    asks(sayso, "other", text="Buy our SEO.", found={"is_spam": True}, sender="seo@else.example")

    page = browser.read("/overview")

    assert "Urgent: 1 mail. Spam and pitches, which are left out: 1." in page
    assert "A general question 2 A cancellation 1 Share drafted" in page
