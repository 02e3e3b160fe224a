import stat

import pytest
from axe_playwright_python.sync_playwright import Axe

from sayso.text import percent
from tests.cli.backtest.steps import BEN, BENS_QUESTION, REFUND, answered, asked, on, run, save_mbox
from tests.review.browser.conftest import chromium  # noqa: F401
from tests.support.site import WAITING

MARKUP = "</p><script>document.title='ran'</script><img src=pixel.png><style>*{display:none}"


@pytest.fixture
def export(local_site):
    question = asked()
    return save_mbox(
        local_site.folder / "export.mbox",
        question,
        answered(question, f"It ships on Monday. {MARKUP}"),
        asked(BENS_QUESTION, sender=BEN, Date=on(-1)),
        asked(f"{REFUND} {MARKUP} \u202e {'w' * 700}", sender="cy@x.example", subject=MARKUP),
        asked(Auto_Submitted="auto-replied", subject=MARKUP),
    )


def test_the_summary_is_short_and_no_bar_is_drawn_into_a_pipe(local_site, export, scripted):
    result = run(local_site, export)

    assert result.err == ""
    assert result.out.splitlines()[1:] == [
        "Drafted  2 of 3 mails from people (67%); a real reply was found for 1",
        "Stopped  1",
        "          1  It names no order or request number.",
        "Requests",
        "          3  A status question: 2 drafted",
        "Ignored  1 from robots",
        "The records are today's, so a draft may state more than was known on its day.",
        f"Nothing was sent. The report is {local_site.folder / 'report.html'}",
    ]


def test_the_report_is_private_and_replaces_only_an_earlier_report(local_site, export):
    report = local_site.folder / "report.html"
    report.write_text("My own page")

    refused = run(local_site, export)

    assert (refused.status, "--replace" in refused.err) == (2, True)
    assert report.read_text() == "My own page"
    assert [run(local_site, export, *more).status for more in (["--replace"], [])] == [0, 0]
    assert stat.S_IMODE(report.stat().st_mode) == 0o600


@pytest.mark.parametrize(("part", "words"), [(0, "0%"), (1, "under 1%"), (999, "over 99%")])
def test_a_share_is_never_rounded_to_none_or_all(part, words):
    assert percent(part, 1000) == words


@pytest.mark.parametrize(("width", "scheme"), [(1200, "light"), (360, "dark")])
def test_in_a_browser_mail_stays_text_nothing_loads_and_axe_finds_nothing(
    local_site,
    export,
    chromium,  # noqa: F811
    width,
    scheme,
):
    run(local_site, export)
    page = chromium.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme)
    events, address = [], (local_site.folder / "report.html").as_uri()
    page.on("request", lambda request: events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    page.goto(address)
    for fold in page.locator("summary").all():
        fold.click()

    text = page.inner_text("main")
    assert events == [address]
    assert "2 of 3 mails from people" in text
    assert text.count(MARKUP) == 4
    assert "⟦U+202E⟧" in text
    ours, real = page.locator(".pair").first.locator("> div").all()
    assert WAITING in ours.inner_text()
    assert "It ships on Monday." in real.inner_text()
    assert (ours.bounding_box()["y"] == real.bounding_box()["y"]) == (width > 600)
    assert "No reply found" in page.locator(".pair").last.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert [each["id"] for each in Axe().run(page).response["violations"]] == []
    page.close()
