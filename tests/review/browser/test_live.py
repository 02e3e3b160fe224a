"""An open page follows the server, and nothing on it moves."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from sayso.gate import alerts
from tests.review.browser.pages import check, follow, places, press, reply_box, send

ROWS = "li[data-seq] :is(a, input)"


def test_the_queue_takes_in_news_and_moves_no_row(sayso, page):
    page.goto("/")
    first = sayso.bot.draft(subject="First")
    sayso.receive("Where is my parcel?", subject="Parcel")
    page.get_by_role("checkbox", name="Parcel").check()
    expect(page.get_by_text("First")).to_be_visible()
    before = places(page, ROWS)

    sayso.owner.decide("reject", first)
    sayso.bot.draft(subject="Second")
    sayso.receive("Is it on its way?", subject="Later", sender="ben@customer.example")

    expect(page.get_by_role("link", name="First").get_by_text("no longer waits")).to_be_visible()
    expect(page.get_by_text("Later", exact=True)).to_be_visible()
    assert [each for each in places(page, ROWS) if each in before] == before
    expect(page.get_by_text("Second")).to_have_count(0)  # It would push the mail down.
    check(page, "queue")
    follow(page, "Show 1 new")
    expect(page.locator("#cards .what")).to_have_text(["Second"])
    press(page, "Mark 1 handled")
    expect(page.locator("#waiting .what")).to_have_text(["Later"])


def test_a_row_that_is_pushed_off_the_first_page_is_not_called_gone(sayso, open_page, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.queue.FIRST_ROWS", 1)
    sayso.receive(subject="Older")
    older, until = sayso.last_mail()["id"], sayso.clock() + timedelta(days=1)
    sayso.owner.post(f"/inbound/{older}/snooze", {"until": until.isoformat()})
    sayso.receive("Where is my parcel?", subject="Newer", sender="ben@customer.example")
    page = open_page()
    page.goto("/")

    sayso.owner.post(f"/inbound/{older}/wake")

    expect(page.locator("#news")).to_have_text("1 new.")
    expect(page.locator(".gone")).to_have_count(0)


def test_a_warning_that_would_move_the_rows_is_announced(sayso, open_page):
    sayso.bot.draft()
    page = open_page("phone")
    page.goto("/")

    with sayso.services.database.write() as transaction:
        alerts.raise_for_account(transaction, "outage", "support", "The mailbox is down.")

    expect(page.locator("#news")).to_have_text("There is a new warning.")
    follow(page, "Show a warning")
    expect(page.get_by_text("The mailbox is down.")).to_be_visible()


def test_a_mail_that_the_desk_is_reading_goes_on_to_its_card(sayso, open_page, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.mail.SETTLE_SECONDS", 0)
    sayso.receive("Where is my parcel?")
    page = open_page()
    page.goto("/next")
    page.get_by_role("button", name="1042").click()
    expect(page.get_by_role("status")).to_have_text("The desk is reading it.")

    sayso.run_desk()

    page.wait_for_url(f"/cards/{sayso.card()['id']}")


ENDS = {
    "Replaced by an edited": lambda s, card: s.owner.decide("edit", card, {"message_text": "Hi"}),
    "Approved by sam": lambda s, card: s.api("reviewer", "sam").approve(card),
    "Rejected": lambda s, card: s.owner.decide("reject", card),
}


@pytest.mark.parametrize("words", ENDS)
def test_a_card_that_ends_under_the_finger_approves_nothing(sayso, open_page, words):
    sayso.restart(policy={"approvers": ["owner", "sam"]})
    card, page, posts = sayso.bot.draft(), open_page("phone"), []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    page.goto(f"/cards/{card['id']}")
    approve = page.get_by_role("button", name="Send", exact=True)
    expect(approve).to_be_enabled()
    approve.hover()
    before = places(page, ".screen :is(button, summary, textarea)")
    page.mouse.down()

    ENDS[words](sayso, card)

    expect(page.get_by_role("status")).to_contain_text(words)
    page.mouse.up()
    approve.press("Space")
    assert places(page, ".screen :is(button, summary, textarea)") == before
    assert reply_box(page).input_value() == card["message_text"]
    assert posts == []


def test_a_stop_that_a_colleague_handles_keeps_the_reply_being_typed(sayso, open_page):
    sayso.restart(policy={"approvers": ["owner", "sam"]})
    sayso.receive("Where is my parcel?")
    here, page = sayso.last_mail()["id"], open_page("phone")
    page.goto(f"/mail/{here}")
    reply_box(page).fill("Dear Ada")

    sayso.api("reviewer", "sam").post(f"/inbound/{here}/handled")

    expect(page.get_by_role("status")).to_contain_text("Marked as handled by sam")
    send(page, "Send")
    expect(page.locator("#changes")).to_contain_text("By sam")
    expect(reply_box(page)).to_have_value("Dear Ada")


def test_a_tap_that_comes_with_the_page_presses_nothing(sayso, open_page):
    card, page = sayso.bot.draft(), open_page()
    page.clock.install(time=0)
    page.clock.pause_at(60)
    page.goto(f"/cards/{card['id']}")
    sayso.clock.advance(seconds=1)  # So that it is the page that refuses.
    button = page.get_by_role("button", name="Send", exact=True)
    expect(button).to_be_disabled()

    button.click(force=True)

    assert sayso.owner.status(card) == "pending"
    page.clock.resume()
    send(page)
    assert sayso.owner.status(card) == "approved"


def test_a_page_says_when_it_is_cut_off_and_catches_up_afterwards(sayso, open_page):
    page = open_page()
    page.clock.install()
    page.route("**/live?*", lambda route: route.abort())
    page.goto("/")
    expect(page.get_by_role("link", name="Offline")).to_be_visible()
    sayso.bot.draft(subject="Meanwhile")

    page.unroute("**/live?*")
    page.clock.fast_forward(5000)

    expect(page.get_by_text("Meanwhile")).to_be_visible()
    expect(page.get_by_role("link", name="Offline")).to_have_count(0)
