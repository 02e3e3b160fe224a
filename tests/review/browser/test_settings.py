"""The settings' index, hours, digest, colleagues and history."""

from playwright.sync_api import expect

from tests.review.browser.pages import check, follow, press


def test_an_owner_sets_hours_invites_a_colleague_and_undoes_a_change(sayso, page):
    page.goto("/settings/hours")
    expect(page.get_by_label("Monday from")).to_be_hidden()
    page.get_by_label("Time zone").select_option("Europe/Berlin")
    page.get_by_label("Set hours").check()
    page.get_by_label("Friday until").fill("14:00")
    page.get_by_label("Add a day").fill("2099-12-24")
    press(page, "Save")
    expect(page.get_by_label("24 Dec 2099")).to_be_checked()
    check(page, "settings-hours")

    page.goto("/settings/digest")
    page.get_by_label("At (Europe/Berlin)").fill("17:30")
    press(page, "Save")
    check(page, "settings-digest")

    page.goto("/settings/colleagues")
    page.get_by_label("Their name").fill("Anna")
    press(page, "Invite")
    check(page, "settings-invitation")
    follow(page, "Colleagues")
    page.get_by_text("Remove Anna", exact=True).click()
    check(page, "settings-colleagues")
    press(page, "Yes, remove Anna")

    page.goto("/settings/history")
    check(page, "settings-history")
    press(page, "Undo Time of the digest")

    page.goto("/settings")
    expect(page.get_by_role("link", name="Daily digest")).to_contain_text("at 08:00")
    expect(page.get_by_role("link", name="Hours")).to_contain_text("Fri 09:00–14:00")
    check(page, "settings")
