"""The overview, the log, the connections and the credentials, in Chromium."""

from playwright.sync_api import expect

from tests.review.browser.pages import check, follow, press
from tests.support.api import Api

LONG = "Re:" + "Bestellstatusanfrage" * 12


def test_a_reviewer_reads_the_charts_and_takes_the_log_away(sayso, page):
    page.goto("/overview")
    expect(page.get_by_role("heading", name="Nothing to count")).to_be_visible()

    sayso.sent_reply(subject=LONG)
    sayso.receive("Where is my parcel?", sender="cara@customer.example")
    sayso.owner.decide("reject", sayso.bot.draft(), {})
    follow(page, "7 days")
    expect(page.get_by_role("link", name="7 days")).to_have_attribute("aria-current", "true")
    volume = page.get_by_role("img", name="Mails per day")
    drafted, stopped = (each.bounding_box() for each in volume.locator("rect").all())
    assert abs(drafted["height"] - volume.bounding_box()["height"] / 2) < 2  # One of two.
    assert stopped["y"] < drafted["y"]
    page.locator("summary", has_text="Volume").press("Enter")
    today = page.get_by_role("table", name="Volume").get_by_role("row").nth(1)
    expect(today.get_by_role("cell")).to_have_text(["1", "1", "0"])
    check(page, "overview")

    page.goto("/log")
    page.locator("summary", has_text="Filter").click()
    page.get_by_label("What").select_option("Decisions")
    press(page, "Show")
    expect(page.locator(".entries b")).to_have_text(["Rejected", "Approved"])
    page.locator("summary", has_text="Export").click()
    check(page, "log")
    with page.expect_download() as download:
        follow(page, "With semicolons")
    rows = download.value.path().read_text("utf-8-sig").splitlines()
    assert [row.split(";")[1] for row in rows] == ['"Event"', '"Rejected"', '"Approved"']


def test_an_owner_finds_what_is_wrong_and_makes_and_ends_a_token(sayso, page):
    sayso.site.records_file.unlink()
    sayso.run_until_idle()
    page.goto("/connections")
    expect(page.get_by_role("listitem").filter(has_text="no file")).to_contain_text("Not working")
    check(page, "connections")

    page.goto("/credentials")
    page.locator("summary", has_text="Create a token").click()
    page.get_by_label("The agent's name").fill("claude")
    press(page, "Create")
    agent = Api(sayso.client, page.locator(".secret").inner_text())
    assert agent.propose().status_code == 201
    check(page, "new-token")

    page.get_by_role("main").get_by_role("link", name="Credentials").click()
    page.get_by_role("listitem").filter(has_text="Agent claude").get_by_text("Revoke").first.click()
    page.locator("summary", has_text="Create a token").click()
    check(page, "credentials")
    press(page, "Yes, revoke it")
    expect(page.get_by_role("status")).to_contain_text("The token is revoked.")
    assert agent.propose().status_code == 401
