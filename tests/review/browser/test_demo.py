"""A visitor's walk through `sayso demo`, in Chromium."""

import re
import signal
import subprocess
from urllib.parse import urljoin

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import SIZES, check, press
from tests.support.installation import SAYSO
from tests.support.waiting import free_port


@pytest.fixture(scope="module")
def demo(chromium, language_model):
    command = [*SAYSO, "demo", "--no-browser", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            page = chromium.new_page()
            page.goto(process.stdout.readline().strip())
            expect(page.get_by_text("stranger@elsewhere.example")).to_be_visible(timeout=120_000)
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
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def test_a_visitor_changes_a_record_approves_and_sees_the_customers_inbox(page):
    expect(page.get_by_text("1042: awaiting customer documents")).to_be_visible()
    go_to(page, "Records")
    check(page, "demo-records")
    page.get_by_label("Status of 1042").fill("shipped today")
    press(page, "Save 1042")
    go_to(page, "Queue")
    page.get_by_text("1042: shipped today").click()
    expect(page.get_by_text("The record changed")).to_be_visible()

    press(page, "Approve")

    expect(page.get_by_role("status")).to_contain_text("Sent.")
    go_to(page, "Customer's inbox")
    expect(page.get_by_text("Its current status is: shipped today")).to_have_count(1)
    expect(page.get_by_text("awaiting customer documents")).to_have_count(0)
    check(page, "demo-inbox")


def test_enter_never_approves_and_an_edit_makes_a_new_card(page):
    go_to(page, "Write a mail")
    check(page, "demo-write")
    press(page, "Send to the shop")
    page.get_by_text("1045: packed").click()
    page.wait_for_load_state()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))

    page.keyboard.press("Enter")
    page.get_by_role("button", name="Approve").press("Enter")
    page.get_by_text("Edit", exact=True).press("Enter")
    page.get_by_label("The whole message").fill("Packed with care.")
    page.keyboard.press("Enter")
    press(page, "Make a new card")

    expect(page.get_by_text("Edited by owner")).to_be_visible()
    assert [url.rpartition("/")[2] for url in posts] == ["edit"]
    page.get_by_role("button", name="Approve").press("Space")
    expect(page.get_by_role("status")).to_contain_text("Sent.")


def test_on_a_phone_a_mail_with_no_number_gets_its_reply_in_two_taps(page):
    page.set_viewport_size(SIZES["phone"])
    page.get_by_text("My parcel").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= SIZES["phone"]["width"]

    page.get_by_role("button", name="1047 out for delivery").click()
    press(page, "Approve")

    expect(page.get_by_role("status")).to_contain_text("Sent.")
    go_to(page, "Customer's inbox")
    expect(page.get_by_text("Its current status is: out for delivery")).to_have_count(1)


def test_a_rejected_reply_returns_as_a_stop_that_can_be_answered_on_a_phone(page):
    page.set_viewport_size(SIZES["phone"])
    page.get_by_text("1044: versandt").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= SIZES["phone"]["width"]
    page.get_by_text("Reject", exact=True).click()
    press(page, "Reject for good")
    page.get_by_role("link", name="Open the mail", exact=True).click()
    expect(page.get_by_text("Its reply was rejected. The customer")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    page.get_by_text("Write a reply").click()
    page.get_by_role("textbox").fill("Wir rufen Sie an.")
    press(page, "Make a card")

    expect(page.get_by_text("A person wrote or chose these words.")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_be_visible()


def test_ticks_outlast_the_queues_refresh_and_are_handled_at_once(page):
    expect(page.get_by_text("stranger@elsewhere.example")).to_be_visible()
    page.get_by_role("checkbox", name="ben@customer.example").check()
    press(page, "Tick list")
    form = {"csrf": page.locator("#ticked [name=csrf]").input_value(), "text": "Where is it?"}
    page.request.post(urljoin(page.url, "/demo/write"), form=form | {"sender": "x@home.example"})
    page.wait_for_event("response", lambda response: "x@home.example" in response.text())

    page.get_by_role("button", name=re.compile(r"Mark \d handled")).click()

    expect(page.get_by_text("x@home.example")).to_be_visible()
    expect(page.get_by_text(re.compile("ben@|stranger@"))).to_have_count(0)
