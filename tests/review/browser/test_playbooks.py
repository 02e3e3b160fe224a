"""A shop's queue, guesses, tasks and lessons on a phone."""

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import SIZES, check, follow, open_menu, press
from tests.support.shop import asks, deliver, open_shop, send_card

MOVED = "Hello,\n\nI have moved. Please send my order to 9 Elm Row, York YO1 7HH.\n\nThanks,\nAda"


@pytest.fixture
def site(site):
    return open_shop(site, find_by_sender=True)


def test_a_guess_is_on_the_first_screen_and_its_card_can_be_corrected(sayso, open_page):
    deliver(sayso)
    doubt = {"is_sure": False, "guesses": ["status"]}
    asks(sayso, "return", text="The boots of 1042 are not for me.", found=doubt)
    page = open_page("phone")
    page.goto("/next")
    guess = page.get_by_role("button", name="A return of order 1042")
    box = guess.bounding_box()
    assert box["y"] + box["height"] < SIZES["phone"]["height"]
    check(page, "stop-with-guesses")

    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/correct", {"requests": ["return"]})
    sayso.run_desk()
    expect(guess).to_have_attribute("aria-disabled", "true")
    page.goto("/next")
    check(page, "return-card")
    open_menu(page)
    page.get_by_text("Correct the request").click()
    check(page, "correcting")

    page.goto("/learning")
    check(page, "learning")
    press(page, "Undo lesson 1")
    expect(page.get_by_text("Nothing has been learnt")).to_be_visible()


def test_a_task_stands_in_the_queue_and_on_its_mails_page(sayso, open_page):
    asks(sayso, "other", text="Buy our SEO!", found={"is_spam": True}, sender="seo@else.example")
    keys = list(sayso.services.desks["support"].help_pages.passages())
    sayso.classifier.says("question", picks=[{"nearest": keys, "is_sure": False}])
    sayso.receive("Do you do presents?", sender="ben@customer.example", subject="Presents")
    asks(sayso, "address_change", text=MOVED, found={"address": "9 Elm Row, York YO1 7HH"})
    page = open_page("phone")
    paths = {"queue-of-a-shop": "/", "card-with-a-task": "/next", "overview-of-a-shop": "/overview"}
    for name, path in (paths | {"passages": f"/mail/{sayso.owner.mails()[1]['id']}"}).items():
        page.goto(path)
        check(page, name)

    send_card(sayso)
    page.goto("/")
    follow(page, "Start")

    expect(page.get_by_role("heading", name="Change the address of order 1042")).to_be_visible()
    check(page, "task")
