"""By keyboard alone, without the script, and on the pages that no other test opens."""

from playwright.sync_api import expect

from tests.review.browser.pages import check, press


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
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Approve")).to_be_focused()
    assert sayso.owner.status(second) == "pending"
    with page.expect_event("load"):
        page.keyboard.press("Space")
    page.keyboard.press("n")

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


def test_a_card_is_approved_without_the_script(sayso, open_page):
    card, page = sayso.bot.draft(), open_page(java_script_enabled=False)
    page.goto("/next")
    press(page, "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved")
    assert sayso.owner.status(card) == "approved"


def test_mail_is_found_by_a_word_and_a_filter(sayso, page):
    sayso.receive()
    sayso.receive("Is 1042 on its way?", sender="eve@elsewhere.example", subject="Hurry")
    sayso.receive("Where is 1043?", sender="ben@customer.example", subject="Another")
    page.goto("/mail")
    page.get_by_role("searchbox").fill("1042")
    page.keyboard.press("Enter")
    expect(page.locator(".what")).to_have_text(["Hurry", "My request"])

    page.get_by_text("Filters").click()
    page.get_by_label("Outcome").select_option(label="Stopped")
    press(page, "Apply")

    expect(page.locator(".what")).to_have_text(["Hurry"])
    check(page, "search")


def test_the_other_pages_fit_a_phone_and_pass_axe(sayso, open_page):
    sayso.receive()
    page, link = open_page("phone"), sayso.services.sign_in_link("owner")
    paths = {"drafts": "/cards", "refusal": "/cards/none", "signin": link[link.index("/signin") :]}
    for name, path in (paths | {"me": "/me"}).items():
        page.goto(path)
        if name == "me":
            page.get_by_text("More", exact=True).click()
        check(page, name)

    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()
