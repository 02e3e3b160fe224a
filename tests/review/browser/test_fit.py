"""A card that is too long for a phone is set tight, and loses no word and no target by it."""

from itertools import pairwise

import pytest

from tests.review.browser.pages import SIZES, check, places

CHATTY = (
    "Hello there,\n\nI hope you are well.\n\nWhere is my order 1042?\n\nIt is for:\n\n"
    "Ada Example\n1 Long Lane\nLeeds\nLS1 1AA\nEngland\n\nMany thanks,\n\nAda\n\n"
    "Ada Example\nHead of Engines\nExample Ltd\nFloor 3\nMill Street\nLeeds\n\n"
    "Think before you print.\n\nSent from my phone\n\nP.S. Ring twice."
)
PARTS = ".head, .order-strip b, .remarks, .words, .envelope, .message, .send"
TARGETS = ".screen :is(a, button, summary, .attach):visible"
LARGE_AND_WIDE = """() => {
  document.documentElement.style.fontSize = "130%";
  document.body.style.fontFamily = "'DejaVu Sans', Verdana";
  fitScreen();
}"""


@pytest.fixture
def page(open_page):
    return open_page("phone")


def height_of(page):
    return page.evaluate("document.documentElement.scrollHeight")


def test_a_mail_of_many_short_lines_fits_with_every_word(sayso, page):
    sayso.receive(CHATTY)
    page.goto("/next")
    words = page.locator(".words")

    assert height_of(page) == SIZES["phone"]["height"]
    assert words.inner_text().split() == CHATTY.split()
    assert "Ada Example 1 Long Lane Leeds" in words.inner_text()
    assert words.evaluate("words => words.scrollHeight <= words.clientHeight")
    assert min(min(box["width"], box["height"]) for _, box in places(page, TARGETS)) >= 44
    check(page, "tight")

    page.locator(".writer").tap()
    assert "Ada Example\n1 Long Lane\nLeeds" in words.inner_text()


def test_a_card_that_fits_keeps_the_lines_of_its_mail(sayso, page):
    sayso.receive("Where is my order 1042?\nAda")
    page.goto("/next")

    assert page.locator(".words").inner_text() == "Where is my order 1042?\nAda"


def test_nothing_overlaps_in_large_wide_type(sayso, page):
    sayso.receive(CHATTY)
    page.goto("/next")

    page.evaluate(LARGE_AND_WIDE)

    boxes = [box for _, box in places(page, PARTS)]
    assert all(above["bottom"] <= below["top"] + 1 for above, below in pairwise(boxes))
    assert page.locator(".message").evaluate("box => box.scrollHeight <= box.clientHeight + 1")
    check(page, "large-type")


def test_the_buttons_below_a_stop_stay_apart_in_large_wide_type(sayso, page):
    sayso.classifier.says("complaint")
    sayso.receive()
    page.goto("/next")

    page.evaluate(LARGE_AND_WIDE)

    (_, tool), (_, send), (label, between) = places(page, ".attach, .send, .instead button")
    assert label.strip() == "Mark as handled"
    assert tool["right"] + tool["width"] <= between["left"] + 1  # Room for the second tool.
    assert between["right"] <= send["left"]
