"""The cards of actions, in a browser."""

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import check, follow, press
from tests.support.acting import Shopify
from tests.support.billing import ORDER, Billing
from tests.support.shop import open_shop


@pytest.fixture
def site(site):
    return open_shop(site)


def test_a_changed_argument_locks_approve_until_it_has_its_own_card(sayso, page):
    billing = Billing(sayso)
    billing.start()
    card = billing.propose("refund", ORDER | {"notify": True}, agent_reason="It broke").json()
    page.goto(f"/cards/{card['id']}")
    approve = page.get_by_role("button", name="Approve")
    page.get_by_text("Edit", exact=True).click()
    expect(approve).to_be_enabled()

    page.get_by_label("notify").select_option("No")

    expect(approve).to_be_disabled()
    check(page, "call")
    press(page, "Make a new card")
    expect(page.locator("ins")).to_contain_text("false")


def test_a_new_address_is_edited_by_its_parts(sayso, page, request):
    Shopify(sayso, request).asks_for_address()
    page.goto(f"/cards/{sayso.card()['id']}")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Second line").fill("Flat 2")
    check(page, "address")

    press(page, "Make a new card")

    expect(page.locator("main")).to_contain_text("7 Elm Row, Flat 2")
    check(page, "address-edited")


def test_a_refund_is_started_from_a_card(sayso, page, request):
    Shopify(sayso, request).asks("status")
    page.goto(f"/cards/{sayso.card()['id']}")
    follow(page, "Start a refund")
    page.get_by_label("Blue mug").fill("1")
    check(page, "refund")

    press(page, "Make a card")

    expect(page.locator("h1")).to_have_text("Refund 29.95 EUR of order 1042")
    check(page, "refund-card")
