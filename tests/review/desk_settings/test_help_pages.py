"""Help pages that are written, uploaded or hidden in the browser."""

import pytest

from sayso.desk.help_pages.reading import passages_in
from tests.desk.help_pages.test_pdf import PLAIN, TITLE, pdf
from tests.support.browser import words_of
from tests.support.shop import ABROAD, HELP, asks_about, send_card

NEW, FILE = "/settings/help/page", "/settings/help/page?name=help.md"
HTML = b"""<html><nav><a href="/">Home</a></nav><h1>Care</h1><p>Wool needs little of it.</p>
<h2>Can I wash it?</h2><p>Yes, by hand at 30 * degrees, with *no* soap_ of
<a href="https://shop.example/soap">ours</a>.</p>
<ul><li>Dry it flat.</li><li>Do not wring.</li></ul>
<h1>Sizes</h1><p># 3 needles fit all of our yarn, and most others too.</p></html>"""


def quoted(sayso):
    return {
        p.heading: p.text for p in sayso.services.desks["support"].help_pages.passages().values()
    }


def upload(sayso, owner, name, content):
    data = {"csrf": owner.csrf, "seen": sayso.services.settings.current.version}
    return owner.client.post("/settings/help/upload", data=data, files={"file": (name, content)})


def test_a_desk_with_no_files_answers_from_a_written_page(sayso, owner):
    sayso.restart(desk={"answers": None})
    owner = type(owner)(sayso)
    assert "It has no help pages" in owner.read("/settings/playbooks")

    page = owner.send(NEW, "Save", {"title": "FAQ", "text": HELP})

    assert "3 passages" in words_of(page)
    asks_about(sayso, ABROAD)
    assert "Shipping abroad costs 9 euros." in send_card(sayso)


def test_a_changed_passage_withdraws_its_card_and_the_file_stays(sayso, owner):
    asks_about(sayso, ABROAD)
    old = sayso.card()

    owner.send(FILE, "Save", {"text": HELP.replace("9 euros", "12 euros")})
    sayso.classifier.picks(sayso.services.desks["support"], ABROAD)
    sayso.run_desk()

    assert sayso.owner.status(old) == "superseded"
    assert "costs 12 euros" in send_card(sayso)
    assert (sayso.site.folder / "help.md").read_text() == HELP

    owner.send(FILE, "Yes, remove it")
    assert "costs 9 euros" in quoted(sayso)[ABROAD]


def test_the_courier_sends_nothing_from_a_page_that_was_hidden_after_the_approval(sayso, owner):
    asks_about(sayso, ABROAD)
    card = sayso.owner.approve(sayso.card())

    assert "Hidden" in words_of(owner.send(FILE, "Hide this page"))
    sayso.run_courier_job("send support")

    assert (sayso.sent(), sayso.owner.status(card)) == ([], "superseded")
    owner.send(FILE, "Use this page again")
    assert ABROAD in quoted(sayso)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("care.html", HTML),
        ("CARE.TXT", "Wäsche\r\n\r\nWaschen Sie Wolle kalt, für 3 €.".encode("windows-1252")),
        ("care.md", "# Care\n\n    Wash it *cold*, and dry it flat.".encode("utf-16")),
        ("care.pdf", pdf([(TITLE, 700, "Care"), (PLAIN, 670, "Wash our wool cold, by hand.")])),
    ],
    ids=["html", "text", "markdown", "pdf"],
)
def test_an_upload_gives_the_passages_that_its_file_would(sayso, owner, name, content):
    assert "Saved" in words_of(upload(sayso, owner, name, content))
    passages = sayso.services.desks["support"].help_pages.passages().values()
    assert tuple(each for each in passages if each.page == name) == passages_in(content, name)


def test_a_page_over_the_limit_of_other_requests_is_taken(sayso, owner):
    picture = b'<img src="data:image/png;base64,' + b"A" * 3_000_000 + b'">'
    assert "3 passages" in words_of(upload(sayso, owner, "care.html", HTML + picture))


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("faq.docx", b"PK\3\4", "faq.docx is not Markdown, text, HTML or PDF."),
        ("logo.png", b"\x89PNG", "logo.png is not Markdown"),
        ("empty.md", b"", "has nothing that a reply could quote"),
        ("large.txt", b"Wool. " * 900_000, "Help pages may hold 5 MB in all."),
    ],
    ids=["word", "picture", "empty", "large"],
)
def test_a_file_that_cannot_be_used_is_refused_with_why(sayso, owner, name, content, problem):
    page = upload(sayso, owner, name, content)
    assert (page.status_code, sayso.services.settings.current.version) == (400, 0)
    assert problem in words_of(page)


def test_the_passages_are_shown_before_a_save_and_no_other_page_is_overwritten(sayso, owner):
    typed = {"title": "help.md", "text": "# Sizes\n\nOur socks run small, so take a size up."}

    page = owner.send(NEW, "Show the passages", typed)
    assert "1 passage" in words_of(page)
    page = owner.send(page, "Save")

    assert "Another page is called" in words_of(page)
    assert "Our socks run small" in words_of(page)
    assert "Sizes" not in quoted(sayso)


def test_mending_a_mistake_does_not_save_over_what_another_wrote_meanwhile(sayso, owner):
    owner.send("/settings/help/page", "Save", {"title": "Hats", "text": "We sell red hats."})
    mine = owner.client.get("/settings/help/page?name=Hats")
    owner.send(mine, "Save", {"text": "We sell green hats."})

    mistaken = owner.send(mine, "Save", {"text": ""})
    told = owner.send(mistaken, "Save", {"text": "We sell blue hats."})

    assert (mistaken.status_code, told.status_code) == (400, 409)
    owner.send(told, "Save")
    assert sayso.services.config.desks["main"].pages == {"Hats": "We sell blue hats."}
