"""A desk's settings on a phone: the preview and the flags as the owner types, and axe-core."""

import pytest
from playwright.sync_api import expect

from tests.review.browser.pages import check, press
from tests.support.shop import OWNER, asks, open_shop, send_card


@pytest.fixture
def site(site):
    return open_shop(site, saved_replies={"We are on it": "Hello {first_name}, we are on it."})


def test_the_preview_follows_the_typing_and_the_chosen_record(sayso, open_page):
    page = open_page("phone")
    page.goto("/settings/wording")
    reply, greeting = page.get_by_role("region", name="The reply"), page.get_by_label("Greeting")

    greeting.fill("Ahoy ")
    press(page, "{first_name}")
    expect(reply).to_contain_text("Ahoy Ada")
    page.keyboard.type(" {nmae}")
    expect(page.get_by_text("Did you mean {name}?")).to_be_visible()
    check(page, "wording")

    greeting.fill("Ahoy {name},")
    page.get_by_text("Preview for").click()
    page.get_by_label("Record").first.select_option("1043")
    expect(reply).to_contain_text("Ahoy Ben Sample,")
    assert sayso.services.settings.current.version == 0

    press(page, "Save")
    expect(page.get_by_role("status")).to_contain_text("Saved")
    press(page, "Back to default for Greeting")
    expect(reply).to_contain_text("Hello Ben,")


def test_a_flag_goes_once_its_words_are_taken_out(sayso, open_page):
    asks(sayso, "question", text="Can I wash the blanket from order 1042?")
    mail = sayso.last_mail()["id"]
    sayso.services.stops.write_reply(mail, OWNER, "Hi Ada,\n\nYes Ada, by hand and cold.")
    send_card(sayso)
    page = open_page("phone")
    page.goto(f"/settings/answers/new?mail={mail}")
    expect(page.locator("mark")).to_have_text(["1042", "Ada"])
    check(page, "keep-answer")

    page.get_by_label("The question").fill("Can I wash the blanket?")
    expect(page.get_by_label("Keep 1042")).to_be_hidden()
    page.get_by_label("Keep Ada").check()
    press(page, "Keep this answer")

    expect(page.get_by_role("link", name="Can I wash the blanket?")).to_be_visible()
    check(page, "help-pages")


def test_the_other_pages_fit_a_phone_and_pass_axe(open_page):
    page = open_page("phone")
    for path in ("playbooks", "replies/edit?name=We are on it", "help/page?name=help.md"):
        page.goto(f"/settings/{path}")
        check(page, path.partition("?")[0].replace("/", "-"))
