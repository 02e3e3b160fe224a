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
from tests.review.browser.pages import check, follow, places, press
from tests.support.llm import ScriptedLlm
from tests.support.mails import text_of
from tests.support.site import WAITING


@pytest.fixture
def card(sayso):
    sayso.receive()
    return sayso.card()


def state_of(page):
    return expect(page.get_by_role("status"))


@pytest.mark.parametrize("page", ["desktop", "phone"], indirect=True)
def test_approving_sends_what_was_shown_and_the_timeline_tells_of_it(sayso, card, page):
    page.goto("/")
    page.get_by_text(f"1042: {WAITING}").click()
    shown = page.locator(".outgoing").text_content()
    check(page, "card")

    press(page, "Approve")

    state_of(page).to_contain_text("Approved")
    sayso.run_until_idle()
    state_of(page).to_contain_text("Sent.")
    assert [text_of(each) for each in sayso.sent()] == [shown]
    follow(page, "The mail and its whole timeline")
    expect(page.locator(".timeline")).to_contain_text("Approved by owner")
    check(page, "timeline")


def test_an_edit_makes_a_new_card_that_shows_what_changed(sayso, card, page):
    page.goto(f"/cards/{card['id']}")
    edited = card["message_text"].replace("Thank you", "Many thanks").replace(" other", "")
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("The whole message").fill(edited)
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()

    press(page, "Make a new card")

    expect(page.get_by_role("deletion")).to_contain_text(["removed: Thank you", "other"])
    expect(page.get_by_role("insertion")).to_have_text("[added: Many thanks]")
    assert page.locator(".outgoing").text_content() == edited
    check(page, "edited")
    press(page, "Approve")
    state_of(page).to_contain_text("Approved")
    sayso.run_until_idle()
    assert [text_of(each) for each in sayso.sent()] == [edited]


def test_a_rejection_sends_nothing_and_returns_the_mail_to_a_person(sayso, card, page):
    page.goto(f"/cards/{card['id']}")
    page.get_by_text("Reject", exact=True).click()
    page.get_by_label("Why?").fill("I will ring her.")
    check(page, "rejecting")

    press(page, "Reject for good")

    state_of(page).to_contain_text("Rejected. Nothing was sent.")
    follow(page, "Open the mail")
    expect(page.get_by_text("Its reply was rejected. The customer")).to_be_visible()
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("rejected", [])


def test_a_stale_card_says_so_in_place_and_keeps_what_was_typed(sayso, card, page):
    page.goto(f"/cards/{card['id']}")
    page.get_by_text("Edit", exact=True).click()
    editor = page.get_by_label("The whole message")
    editor.fill("My careful")
    before = places(page, ".panel, .decision :is(button, summary, textarea), .bar .button")

    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()

    state_of(page).to_contain_text("The record changed. This reply was not sent.")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    assert places(page, ".panel, .decision :is(button, summary, textarea), .bar .button") == before
    assert page.locator(".outgoing").text_content() == card["message_text"]
    page.keyboard.type(" words")
    check(page, "stale")
    with page.expect_popup() as opened:
        follow(page, "Open the new card")
    expect(opened.value.get_by_role("insertion")).to_contain_text("shipped")
    expect(editor).to_have_value("My careful words")


def test_a_stop_notice_gives_its_reasons_and_leads_to_a_card(sayso, page):
    sayso.receive("Where is my parcel?")
    page.goto("/")
    page.get_by_text("It names no order").click()
    expect(page.get_by_role("heading", name="Why it stopped")).to_be_visible()
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    check(page, "stop")

    page.get_by_text("Write a reply").click()
    page.get_by_label("Your words").fill("Which parcel do you mean?")
    press(page, "Make a card")

    expect(page.get_by_role("button", name="Approve")).to_be_visible()
    assert sayso.card()["message_text"].startswith("Which parcel do you mean?")


def test_an_unknown_send_is_called_unsent_only_after_the_search(sayso, page):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.claims.record(sayso.claims.claim(*sayso.approved("support")), Unknown("No answer."))
    page.goto("/")
    page.get_by_text("Your parcel").click()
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
