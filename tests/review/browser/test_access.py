"""By keyboard alone, without the script, and axe-core on every page."""

from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from tests.review.browser.pages import SIZES, check, press, reply_box, send

NOT_PAGES = {
    *("/live", "/mcp", "/openapi.json", "/manifest.webmanifest", "/service-worker.js"),
    *("/log.csv", "/overview.csv", "/me/corrections.jsonl"),
}


def test_the_keyboard_alone_skips_one_card_and_approves_the_next(sayso, open_page):
    first, second = (sayso.bot.draft(subject=each) for each in ("First", "Second"))
    page = open_page()
    page.goto("/")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url(f"/cards/{first['id']}")
    page.keyboard.press("n")
    page.wait_for_url(f"/cards/{second['id']}")

    page.keyboard.press("a")
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_focused()
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_enabled()
    page.keyboard.press("Enter")
    assert sayso.owner.status(second) == "pending"
    with page.expect_event("load"):
        page.keyboard.press("Space")

    expect(page.get_by_text("Those that you skipped are still here.")).to_be_visible()
    assert [sayso.owner.status(each) for each in (first, second)] == ["pending", "approved"]


def test_keys_are_letters_in_an_editor_and_can_be_switched_off(sayso, open_page):
    here, page = f"/cards/{sayso.bot.draft()['id']}", open_page()
    page.goto(here)
    page.keyboard.type("rnear")
    expect(page.get_by_label("Why?")).to_have_value("near")
    page.get_by_label("Why?").clear()

    page.goto("/me")
    page.get_by_label("Use these keys").uncheck()
    page.goto(here)
    page.keyboard.press("r")

    expect(page.get_by_label("Why?")).to_be_hidden()


def test_an_edit_is_sent_with_one_tap_without_the_script_and_never_by_enter(sayso, open_page):
    sayso.bot.draft()
    page = open_page(java_script_enabled=False)
    page.goto("/next")
    sayso.clock.advance(seconds=1)
    reply_box(page).fill("In other words.")
    page.get_by_text("Add Cc").click()
    page.get_by_role("textbox", name="Subject").press("Enter")
    assert sayso.owner.cards("approved") == []

    send(page)

    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert [each["message_text"] for each in sayso.owner.cards("approved")] == ["In other words."]


def test_mail_is_found_by_a_word_and_a_filter(sayso, page):
    sayso.receive()
    sayso.receive("Is 1042 on its way?", sender="eve@elsewhere.example", subject="Hurry")
    sayso.receive("Where is 1043?", sender="ben@customer.example", subject="Another")
    page.goto("/mail")
    page.get_by_role("searchbox").fill("1042")
    page.keyboard.press("Enter")
    expect(page.locator(".what")).to_have_text(["Hurry", "My request"])

    page.get_by_text("Filters").click()
    page.get_by_label("Outcome").select_option(label="Needed a person")
    press(page, "Apply")

    expect(page.locator(".what")).to_have_text(["Hurry"])
    check(page, "search")


def test_every_page_without_an_id_fits_a_phone_and_passes_axe(sayso, open_page):
    """The routes are the list, so a new page cannot be forgotten."""
    sayso.sent_reply()
    sayso.receive("Is 1042 on its way?", sender="eve@elsewhere.example")
    page, link = open_page("phone"), sayso.services.sign_in_link("owner")
    routes = [
        each for each in iter_route_contexts(sayso.app.routes) if "GET" in (each.methods or ())
    ]
    paths = {each.path for each in routes if not each.include_in_schema and "{" not in each.path}
    assert {"/", "/settings/wording", "/overview/list"} < paths

    for path in [*sorted(paths - NOT_PAGES), "/cards/none"]:
        page.goto(path)
        check(page, f"page{path.replace('/', '-')}")
    page.goto(link)
    check(page, "signin")


def test_a_phone_has_a_menu_where_a_desktop_shows_every_link(open_page):
    page = open_page()
    page.goto("/settings")
    log = page.get_by_role("link", name="Log", exact=True)
    expect(log).to_be_visible()

    page.set_viewport_size(SIZES["phone"])
    expect(log).to_be_hidden()
    page.get_by_text("More", exact=True).click()
    expect(log).to_be_visible()
    check(page, "menu")
    page.keyboard.press("Escape")
    expect(log).to_be_hidden()
