"""A visitor's walk through `sayso demo`, as in tutorial-desk.md, in Chromium."""

import re
import signal
import subprocess
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import SIZES, check, press, reply_box, send
from tests.support.installation import SAYSO
from tests.support.waiting import eventually, free_port


@pytest.fixture(scope="module")
def demo(chromium, language_model):
    command = [*SAYSO, "demo", "--no-browser", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = chromium.new_page()
            page.goto(process.stdout.readline().strip())
            expect(page.get_by_text("growth@pitch.example")).to_be_visible(timeout=120_000)
            yield page
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0


@pytest.fixture
def page(demo):
    complaints = []
    demo.on("console", lambda message: complaints.append(message.text))
    demo.on("pageerror", lambda error: complaints.append(str(error)))
    go_to(demo, "Queue")
    yield demo
    assert complaints == []


def go_to(page, name):
    page.set_viewport_size(SIZES["desktop"])  # On a phone, a conversation has no tabs.
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def open_mail(page, words):
    page.get_by_role("link", name=words).first.click()
    page.wait_for_load_state()


def open_fresh_card(page, subject, words):
    """Open a mail again and again, until the desk has made the card that has these words."""

    def is_made():
        go_to(page, "Queue")
        if not page.get_by_role("link", name=subject).count():
            return False
        open_mail(page, subject)
        return reply_box(page).count() and words in reply_box(page).input_value()

    eventually(is_made, f"a card that says {words}")


def approve(page, button="Send"):
    send(page, button)
    expect(page.get_by_role("button", name="Undo")).to_be_visible()


def set_status(page, order, status):
    go_to(page, "Records")
    page.get_by_label(f"Status of {order}").fill(status)
    press(page, f"Save {order}")
    go_to(page, "Queue")


def expect_received(page, words):
    def has_arrived():
        go_to(page, "Customer's inbox")
        page.wait_for_load_state()
        return page.get_by_text(words).count()

    eventually(has_arrived, "the reply")
    expect(page.get_by_text(words)).to_have_count(1)


def test_a_visitor_changes_a_record_approves_and_sees_the_customers_inbox(page):
    set_status(page, "1042", "delivered")
    open_fresh_card(page, "Ada Byrne", "has been delivered")
    expect(page.get_by_text("The record changed, so")).to_be_visible()

    approve(page)

    expect_received(page, re.compile("order 1042.*has been delivered", re.DOTALL))
    expect(page.get_by_text(re.compile("order 1042.*should reach you", re.DOTALL))).to_have_count(0)


def test_a_cancellation_is_confirmed_once_the_record_shows_it(page):
    open_mail(page, "Please cancel 1045")
    approve(page)
    expect_received(page, "We have your request to cancel")
    go_to(page, "Queue")
    expect(page.get_by_text("Cancel order 1045", exact=True)).to_be_visible()

    set_status(page, "1045", "cancelled")
    open_fresh_card(page, "Dev Raman", "has been cancelled")
    approve(page)

    expect_received(page, "Your order has been cancelled.")


def test_an_order_of_the_web_shop_is_cancelled_and_confirmed_in_two_approvals(page):
    open_mail(page, "Ordered twice")
    expect(page.locator(".change")).to_contain_text("119.00")
    approve(page, "Approve")

    open_fresh_card(page, "Olive Brennan", "cancelled")
    approve(page)

    expect_received(page, re.compile("Olive.*cancelled", re.DOTALL))


def test_one_tap_on_a_passage_answers_a_question(page):
    open_mail(page, "Before I order")

    page.locator(".choices").get_by_role("button", name="Our wool").click()
    page.wait_for_url("**/cards/*")
    approve(page)

    expect_received(page, "soft enough to wear next to the skin")


@pytest.mark.parametrize("name", ["Write a mail", "Records", "Help pages", "Customer's inbox"])
def test_the_visitors_pages_suit_a_phone(page, name):
    go_to(page, name)
    page.set_viewport_size(SIZES["phone"])
    check(page, f"demo-{page.url.rpartition('/')[2]}")


def test_enter_never_approves_and_an_edit_leaves_with_one_press(page):
    open_mail(page, "Maya Tremblay")
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    button = page.get_by_role("button", name="Send", exact=True)
    expect(button).to_be_enabled()

    page.keyboard.press("Enter")
    button.press("Enter")
    page.get_by_text("Add Cc").click()
    page.keyboard.press("Enter")
    reply_box(page).fill("Wash it with care.")
    assert posts == []
    with page.expect_event("load"):
        button.press("Space")

    expect_received(page, "Wash it with care.")


def test_on_a_phone_a_mail_with_no_number_gets_its_reply_in_two_taps(page):
    page.set_viewport_size(SIZES["phone"])
    open_mail(page, "My parcel")
    assert page.evaluate("document.documentElement.scrollWidth") <= SIZES["phone"]["width"]

    page.get_by_role("button", name="1046 shipped").click()
    page.wait_for_url("**/cards/*")
    approve(page)

    expect_received(page, "your order 1046 – Scarf")


def test_a_rejected_reply_returns_as_a_stop_that_can_be_answered_on_a_phone(page):
    page.set_viewport_size(SIZES["phone"])
    open_mail(page, "Bestellung 1044")
    assert page.evaluate("document.documentElement.scrollWidth") <= SIZES["phone"]["width"]
    page.get_by_text("Reject", exact=True).click()
    send(page, "Reject for good")
    expect(page.locator(".stopped")).to_contain_text("Its reply was rejected. The customer")

    reply_box(page).click()
    page.keyboard.type("Wir rufen Sie an.")
    approve(page)

    expect_received(page, "Wir rufen Sie an.")


def test_ticks_outlast_the_queues_refresh_and_are_handled_at_once(page):
    expect(page.get_by_text("stranger@elsewhere.example")).to_be_visible()
    page.get_by_role("checkbox", name="Ben Novak").check()
    press(page, "Tick list")
    form = {"csrf": page.locator("#ticked [name=csrf]").input_value(), "text": "Where is it?"}
    page.request.post(urljoin(page.url, "/demo/write"), form=form | {"sender": "x@home.example"})
    page.wait_for_event("response", lambda response: "x@home.example" in response.text())

    page.get_by_role("button", name=re.compile(r"Mark \d handled")).click()

    expect(page.get_by_text("x@home.example")).to_be_visible()
    expect(page.get_by_text(re.compile("ben@|stranger@"))).to_have_count(0)
