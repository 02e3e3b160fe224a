"""What the browser tests do with any page."""

import os
import re
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

SIZES = {"desktop": {"width": 1280, "height": 800}, "phone": {"width": 360, "height": 740}}
SCHEMES = ("light", "dark")

_AXE = Axe()
# `Axe.run` would load the script anew, and bring back all that passed too.
_RUN_AXE = """async (options) => (await axe.run(options)).violations.flatMap(
  ({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))"""


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def reply_box(page):
    return page.get_by_role("textbox", name=re.compile("^(Reply|Message)$"))


def open_menu(page):
    page.get_by_label("More actions").click()


def sign_out(page):
    if page.viewport_size == SIZES["phone"]:
        page.get_by_text("More", exact=True).click()
    send(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def send(page, name="Send"):
    """Press it, and wait for the page that follows."""
    with page.expect_event("load"):
        press(page, name)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def places(page, selector):
    """Each match's text and its box in the window."""
    return page.locator(selector).evaluate_all(
        "all => all.map(each => [each.textContent, each.getBoundingClientRect().toJSON()])"
    )


def screenshot(page, name):
    """In both schemes, into the folder that SAYSO_SCREENSHOTS names, if any."""
    if folder := os.environ.get("SAYSO_SCREENSHOTS"):
        width = page.viewport_size["width"]
        for scheme in reversed(SCHEMES):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"), full_page=True)


def axe_findings(page):
    """Of any weight, in both schemes. Only contrast can differ between them."""
    page.evaluate(_AXE.axe_script)
    found = []
    for scheme, rules in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        page.emulate_media(color_scheme=scheme)
        found += page.evaluate(_RUN_AXE, rules | {"resultTypes": ["violations"]})
    return found


def check(page, name):
    """The page fits its window, and axe-core finds nothing. It is then photographed."""
    screenshot(page, name)
    width = page.evaluate("document.documentElement.scrollWidth")
    assert width <= page.viewport_size["width"], f"{name} is {width} pixels wide"
    findings = axe_findings(page)
    assert not findings, "\n".join(findings)
