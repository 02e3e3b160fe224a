"""The cards of actions, in a browser."""

import json

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import check, follow, open_menu, press, send
from tests.support.acting import Shopify
from tests.support.billing import ORDER, Billing
from tests.support.shop import open_shop


@pytest.fixture
def site(site):
    return open_shop(site)


def test_a_changed_argument_takes_the_old_ones_place_and_is_approved_with_one_tap(sayso, page):
    billing = Billing(sayso)
    billing.start()
    card = billing.propose("refund", ORDER | {"notify": True}, agent_reason="It broke").json()
    page.goto(f"/cards/{card['id']}")
    check(page, "call")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("notify").select_option("No")
    expect(page.locator(".arguments")).to_be_hidden()
    check(page, "call-edited")

    send(page, "Approve")

    (approved,) = sayso.owner.cards("approved")
    assert json.loads(approved["message_text"]) == ORDER | {"notify": False}


def test_a_new_address_is_edited_by_its_parts(sayso, page, request):
    Shopify(sayso, request).asks_for_address()
    page.goto(f"/cards/{sayso.card()['id']}")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Second line").fill("Flat 2 ")  # The card will write it without the space.
    check(page, "address")

    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    send(page, "Review")

    expect(page.locator("main")).to_contain_text("7 Elm Row, Flat 2")
    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    check(page, "address-edited")


def test_a_refund_is_started_from_a_card(sayso, page, request):
    Shopify(sayso, request).asks("status")
    page.goto(f"/cards/{sayso.card()['id']}")
    open_menu(page)
    follow(page, "Start a refund")
    page.get_by_label("Blue mug").fill("1")
    check(page, "refund")

    press(page, "Make a card")

    expect(page.locator(".change")).to_contain_text("Refund 29.95 EUR of order 1042")
    check(page, "refund-card")
