"""What a reviewer does, in Chromium, at desktop and at phone width."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from playwright.sync_api import expect

from sayso.config import load_config
from sayso.gate.outcome import Unknown
from sayso.processes.agent.link import ServerLink
from sayso.processes.agent.process import take_turn
from sayso.roles import Role
from tests.review.browser.pages import (
    check,
    follow,
    open_menu,
    places,
    press,
    reply_box,
    send,
)
from tests.support.llm import ScriptedLlm
from tests.support.mails import text_of
from tests.support.site import SIGNATURE, WAITING


@pytest.fixture
def card(sayso):
    sayso.receive()
    return sayso.card()


def state_of(page):
    return expect(page.get_by_role("status"))


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_one_tap_sends_what_was_shown_and_the_mail_then_shows_it(sayso, card, page):
    page.goto("/next")
    shown = reply_box(page).input_value()
    check(page, "card")

    send(page)

    expect(page.get_by_text("Sent to Ada")).to_be_visible()
    sayso.pass_time(seconds=5)
    assert [text_of(each) for each in sayso.sent()] == [shown]
    page.goto(f"/mail/{card['inbound_id']}")
    expect(page.get_by_text("Answered", exact=True)).to_be_visible()
    expect(page.locator(".ours")).to_contain_text(WAITING)
    check(page, "answered")
    open_menu(page)
    page.get_by_text("Timeline").click()
    expect(page.locator(".timeline")).to_contain_text("Approved by owner")
    check(page, "timeline")


def test_undo_covers_no_button_and_gives_the_edit_back(sayso, card, open_page):
    sayso.receive("Where is 1043?", sender="ben@customer.example")
    page = open_page("phone")
    page.goto(f"/cards/{card['id']}")
    edited = card["message_text"].replace("Thank you", "Many thanks").replace(" other", "")
    reply_box(page).fill(edited)
    send(page)
    expect(page.locator("h1")).to_have_text("ben@customer.example")
    ((_, toast),) = places(page, ".toast")
    for _, button in places(page, ".screen :is(a, button, summary, textarea):visible"):
        is_beside = button["right"] <= toast["left"] or button["left"] >= toast["right"]
        assert is_beside or button["top"] >= toast["bottom"]

    with page.expect_event("load"):
        page.locator(".toast button").dispatch_event("click")  # However slow this machine is.

    expect(reply_box(page)).to_have_value(edited)
    check(page, "edited")
    sayso.pass_time(seconds=5)
    assert sayso.sent() == []


def test_a_rejection_sends_nothing_and_its_note_is_on_the_stop(sayso, card, page):
    page.goto(f"/cards/{card['id']}")
    page.get_by_text("Reject", exact=True).click()
    page.get_by_label("Why?").fill("I will ring her.")
    check(page, "rejecting")

    send(page, "Reject for good")

    stop = expect(page.locator(".stopped"))
    stop.to_contain_text("Its reply was rejected. The customer")
    stop.to_contain_text("I will ring her.")
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("rejected", [])


def test_a_stop_is_answered_between_its_greeting_and_its_signature(sayso, page):
    sayso.receive("Where is my parcel?")
    page.goto("/next")
    expect(page.get_by_text("It names no order or request number.").last).to_be_visible()
    check(page, "stop")

    reply_box(page).click(position={"x": 5, "y": 12})
    page.keyboard.type("Which one?")
    send(page)

    sayso.pass_time(seconds=5)
    assert list(map(text_of, sayso.sent())) == [f"Hello,\n\nWhich one?\n\n{SIGNATURE}"]


def test_an_unknown_send_is_called_unsent_only_after_the_search(sayso, page):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.claims.record(sayso.claims.claim(*sayso.approved("support")), Unknown("No answer."))
    page.goto(f"/cards/{card['id']}")
    expect(page.get_by_role("button", name="It was not")).to_have_attribute("disabled", "")
    check(page, "unknown")

    sayso.clock.advance(minutes=5)
    page.reload()
    press(page, "It was not")

    state_of(page).to_contain_text("Not sent, by a reviewer's word.")
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("failed", [])


def test_the_assistants_answer_comes_by_itself_with_its_source(sayso, page):
    with closing(ScriptedLlm()) as llm:
        llm.answers = ["Ada asks about ![it](/static/icon.svg) <b>lunch</b> [m1]."]
        sayso.restart(model=llm.settings(), agents={"inbox": {"mailboxes": {"owner": "support"}}})
        sayso.receive("Shall we eat at noon?", subject="Lunch")
        sayso.services.hand_out_tokens()
        page.goto("/ask")
        page.get_by_label("Your question").fill("What is in the mail with subject: Lunch")
        press(page, "Ask")
        expect(page.get_by_text("Looking…")).to_be_visible()

        config = load_config(sayso.site.config_file, Role.AGENT)
        link = ServerLink(config, client=sayso.client)
        with ThreadPoolExecutor() as pool:  # Playwright has this thread's event loop.
            pool.submit(take_turn, config.model, link, wait=0).result()

    expect(page.get_by_text("<b>lunch</b>")).to_be_visible()
    expect(page.get_by_label("Your question")).to_be_visible()
    check(page, "ask")
    follow(page, "Lunch")
    expect(page.get_by_text("Shall we eat at noon?")).to_be_visible()
    check(page, "message")
