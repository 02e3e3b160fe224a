"""The composer in Chromium, on a phone: typed words are never lost, and all that leaves is seen."""

import pytest
from playwright.sync_api import expect

from sayso.inbox import uploads
from tests.review.browser.pages import (
    SIZES,
    check,
    follow,
    places,
    press,
    reply_box,
    send,
    sign_out,
)
from tests.support.mails import text_of
from tests.support.shop import open_shop

WORDS = "My careful words"


@pytest.fixture
def site(site):
    return open_shop(site, saved_replies={"Sorry": "We are sorry."})


@pytest.fixture
def page(sayso, open_page):
    """It shows the card for Ada's question."""
    sayso.receive()
    page = open_page("phone")
    page.goto("/next")
    return page


def sent_texts(sayso):
    sayso.pass_time(seconds=5)
    return [text_of(each) for each in sayso.sent()]


def a_file(name, size=10):
    return {"name": name, "mimeType": "text/plain", "buffer": bytes(size)}


def kept_in(page):
    return "".join(each for each in page.evaluate("Object.values(localStorage)") if WORDS in each)


def test_words_survive_a_reload_the_back_button_and_a_failed_request(sayso, page):
    card = page.url
    reply_box(page).fill(WORDS)
    page.reload()
    expect(reply_box(page)).to_have_value(WORDS)
    check(page, "restored")
    follow(page, "Back to the queue")
    page.go_back()
    expect(reply_box(page)).to_have_value(WORDS)
    page.route("**/send", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    send(page)
    page.goto(card)

    send(page)

    assert (sent_texts(sayso), kept_in(page)) == ([WORDS], "")


def test_words_are_discarded_on_request_and_on_signing_out(sayso, page):
    reply_box(page).fill(WORDS)
    page.reload()
    press(page, "Discard them")
    expect(reply_box(page)).to_have_value(sayso.card()["message_text"])
    assert kept_in(page) == ""
    reply_box(page).fill(WORDS)
    page.goto("/")
    assert WORDS in kept_in(page)

    sign_out(page)

    assert kept_in(page) == ""


def test_words_outlast_an_expiry_and_leave_with_one_tap(sayso, page):
    reply_box(page).fill(WORDS)
    sayso.pass_time(hours=1)
    expect(page.get_by_role("status")).to_contain_text("Expired")

    send(page)

    assert sent_texts(sayso) == [WORDS]


@pytest.mark.parametrize("reloads", [False, True])
def test_words_on_a_withdrawn_card_take_a_second_tap_once_the_change_is_shown(sayso, page, reloads):
    reply_box(page).fill(WORDS)
    controls = ".screen :is(button, summary, textarea, .tool)"
    before = places(page, controls)
    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()
    expect(page.get_by_role("status")).to_contain_text("The record changed.")
    assert places(page, controls) == before
    check(page, "stale")
    if reloads:
        page.reload()
        expect(reply_box(page)).to_have_value(WORDS)

    send(page)

    expect(page.locator("#changes")).to_contain_text("shipped")
    expect(reply_box(page)).to_have_value(WORDS)
    assert sent_texts(sayso) == []
    check(page, "changed-facts")
    send(page)
    assert sent_texts(sayso) == [WORDS]


def test_a_reload_after_a_refusal_posts_nothing_and_keeps_the_newest_words(sayso, page):
    reply_box(page).fill("My first words")
    page.get_by_label("Attach a file").set_input_files(a_file("label.txt"))
    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()
    send(page)
    reply_box(page).fill(WORDS)

    assert page.reload().request.method == "GET"

    expect(reply_box(page)).to_have_value(WORDS)
    expect(page.get_by_text("No longer attached: label.txt")).to_be_visible()


def test_a_file_that_was_taken_off_stays_off_when_the_words_come_back(sayso, open_page):
    card = sayso.bot.draft(attachments=[sayso.bot.upload(b"wrong").json()["sha256"]])
    page = open_page("phone")
    page.goto(f"/cards/{card['id']}")
    reply_box(page).fill(WORDS)
    page.locator("[name=keep]").uncheck()

    page.reload()

    expect(page.locator("[name=keep]")).not_to_be_checked()


def test_files_that_are_too_large_are_not_uploaded(sayso, page):
    page.get_by_label("Attach a file").set_input_files(a_file("film.txt", uploads.MAX_BYTES + 1))
    expect(page.get_by_text("18 MB in all")).to_be_visible()
    assert not page.evaluate("document.forms.composer.checkValidity()")

    press(page, "Remove")
    send(page)

    assert len(sent_texts(sayso)) == 1


def test_send_takes_no_tap_just_after_it_is_drawn_even_with_no_script(sayso, page):
    """On a slow network, the page is older by then than the server's first moment."""
    page.route("**/*.js*", lambda route: route.abort())
    page.reload()
    button = page.get_by_role("button", name="Send", exact=True)

    at_700_ms = button.evaluate("""button => {
        button.replaceWith(button = button.cloneNode(true));
        for (const each of button.getAnimations()) each.currentTime = 700;
        return getComputedStyle(button).pointerEvents;
    }""")

    assert at_700_ms == "none"


def test_words_are_shown_where_a_colleague_was_quicker(sayso, page):
    reply_box(page).fill(WORDS)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    page.reload()

    expect(page.locator("#homeless")).to_contain_text(WORDS)


def test_a_file_a_cc_a_saved_reply_and_a_passage_are_put_in_and_sent(sayso, open_page):
    sayso.classifier.says("complaint")
    sayso.receive("I am not happy.")
    page = open_page("phone")
    page.goto("/next")
    page.get_by_text("Add Cc").click()
    page.keyboard.type("sam@shop.example\n")
    for name in ("label.txt", "wrong.txt"):
        page.get_by_label("Attach a file").set_input_files(a_file(name))
    page.get_by_role("button", name="Remove").last.click()
    page.get_by_label("Put in a saved reply").click()
    page.get_by_role("button", name="Sorry").click()
    page.get_by_label("Put in a saved reply").click()
    page.get_by_label("Search the help pages").fill("gift")
    passage = page.get_by_role("button", name="Gift wrapping")
    expect(passage).to_be_visible()
    check(page, "inserting")
    passage.click()
    shown = reply_box(page).input_value()
    check(page, "composing")

    send(page)
    if page.get_by_text("Please look at this once more").count():  # The Cc is new to Sayso.
        send(page)

    sayso.pass_time(seconds=5)
    (mail,) = sayso.sent()
    assert shown.index("We are sorry.") < shown.index("Tick the box") < shown.index("Kind regards")
    assert (text_of(mail), mail["Cc"]) == (shown, "sam@shop.example")
    assert [each.get_filename() for each in mail.iter_attachments()] == ["label.txt"]


@pytest.mark.parametrize("has_script", [True, False])
def test_send_stands_below_the_end_of_a_long_text(sayso, open_page, has_script):
    card = sayso.bot.draft(message_text="A line that is long enough to wrap on a phone.\n" * 40)
    page = open_page("phone", java_script_enabled=has_script)
    page.goto(f"/cards/{card['id']}")

    text = reply_box(page).bounding_box()
    button = page.get_by_role("button", name="Send", exact=True).bounding_box()

    assert button["y"] >= text["y"] + text["height"] > SIZES["phone"]["height"]
    assert reply_box(page).evaluate("box => box.scrollHeight <= box.clientHeight")
