"""The queue's filters and spam, and the team's tools, as a phone and a desktop show them."""

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import check, follow, press
from tests.support.shop import asks, open_shop, send_card


@pytest.fixture
def site(site):
    site.configure(reviewers={"owner": {}, "sam": {}}, policy={"approvers": ["owner", "sam"]})
    return open_shop(site)


def test_a_mail_gets_a_note_and_an_assignee_and_is_snoozed(sayso, open_page):
    asks(sayso, "status", text="Where is order 1043?", sender="Ben Okafor <ben@customer.example>")
    page = open_page("phone")
    open_page(reviewer="sam").goto("/next")
    page.goto(f"/cards/{sayso.card()['id']}")

    def open_tool(name):
        page.locator("details:has(.team-tool) > summary").first.click()
        page.locator(".team-tool > summary", has_text=name).click()

    open_tool("Add a private note")
    page.get_by_label("Private note").fill(" ")
    press(page, "Save the note")
    expect(page.get_by_role("heading", name="The note was not saved")).to_be_visible()
    check(page, "note-refused")
    page.get_by_role("link", name="The mail").click()
    open_tool("Add a private note")
    page.get_by_label("Private note").fill("He rang as well. I promised news by Friday.")
    check(page, "writing-a-note")
    press(page, "Save the note")
    open_tool("Assign")
    press(page, "To me")
    expect(page.get_by_text("Assigned to you")).to_be_visible()
    check(page, "card-with-a-note")
    open_tool("Snooze")
    check(page, "snoozing")
    page.get_by_role("button", name="Tomorrow").click()

    expect(page.get_by_role("heading", name="Nothing is waiting")).to_be_visible()
    check(page, "empty-queue")
    follow(page, "Snoozed 1")
    expect(page.get_by_role("link", name="Ben Okafor")).to_contain_text("Until")
    check(page, "snoozed")


def test_the_queue_is_filtered_and_its_spam_cleared(sayso, page):
    asks(sayso, "cancel")
    send_card(sayso)
    asks(sayso, "complaint", text="The mug is ugly.", sender="ben@customer.example", subject="Mug")
    asks(sayso, "other", text="Buy our SEO.", found={"is_spam": True}, sender="seo@pitch.example")
    page.goto("/")

    press(page, "Clear all")
    check(page, "spam-cleared")
    press(page, "Undo")
    expect(page.get_by_text("Buy our SEO.")).to_be_visible()
    page.locator(".filters summary", has_text="Request").click()
    check(page, "filtering")
    follow(page, "Complaint 1")

    expect(page.locator(".what")).to_have_text(["Mug"])
