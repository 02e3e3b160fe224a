"""The overview's figures by playbook, its open questions, its lists and its export."""

import csv
import io

import pytest

from sayso.processes.server.jobs.retention import erase_old_text
from tests.review.overview.reading import Overview, text_of, tree_of
from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.databases import both_databases
from tests.support.shop import asks, open_shop

NORWAY, OSLO, GIFTS = "ffff0000", "fffe0001", "00ff00ff"  # The first two agree in 30 of 32 bits.


@pytest.fixture
def site(site):
    return open_shop(site)


def writes(sayso, name, *requests, **fields):
    number = str(2000 + len(sayso.site.rows))
    sayso.site.add_record(number, f"{name}@customer.example", "processing")
    asks(
        sayso, *requests, text=f"It is about {number}.", sender=f"{name}@customer.example", **fields
    )


def wonders(sayso, name, words, sketch):
    (key, *_) = sayso.services.desks["support"].help_pages.passages()
    picks = [{"nearest": [key], "is_sure": False, "sketch": sketch}]
    found = {"words": words, "picks": picks}
    asks(sayso, "question", text=words, found=found, sender=f"{name}@customer.example")
    sayso.run_desk()  # A scripted pick names no version of the pages, so it is made once more.


def a_day(sayso):
    def card_to(name):
        (card,) = owner.cards(to=f"{name}@customer.example")
        return card

    def sent_after(minutes, card):
        sayso.clock.advance(minutes=minutes, seconds=5)
        owner.approve(card)
        sayso.run_until_idle()

    owner = sayso.owner
    for name in ("ann", "bob", "cem"):
        writes(sayso, name, "status")
    writes(sayso, "dee", "status", "cancel")
    writes(sayso, "eli", "cancel")
    owner.decide("reject", card_to("eli"), {})
    sent_after(4, card_to("ann"))
    sent_after(6, card_to("bob"))
    sent_after(2, owner.decide("edit", card_to("dee"), {"message_text": "We will."}).json())
    sent_after(8, card_to("cem"))
    sayso.clock.advance(minutes=100)
    owner.post(f"/inbound/{sayso.last_mail()['id']}/reply", {"message_text": "Too late, sorry."})
    sent_after(0, card_to("eli"))
    writes(sayso, "fay", "complaint")
    writes(sayso, "gus", "status", Auto_Submitted="auto-replied")
    wonders(sayso, "hal", "Do you ship to Norway?", NORWAY)
    wonders(sayso, "ida", "=Can you wrap it?", GIFTS)
    wonders(sayso, "jon", "Can you deliver to Oslo?", OSLO)


@both_databases
def test_each_playbook_has_its_replies_fates_and_the_wait_for_the_first(sayso):
    a_day(sayso)
    expected = {
        "A status question": ["3", "1", "0", "10 minutes"],
        "A cancellation": ["0", "1", "1", "12 minutes"],
        "Your own words": ["–", "–", "–", "2 hours"],
    }

    page = Overview(Browser(sayso))
    assert page.table("Playbooks") == expected
    assert page.tiles["First reply"] == ["12 minutes", "median of 5 mails"]

    sayso.restart(retention={"erase_after_days": 1})
    sayso.clock.advance(days=2)
    assert erase_old_text(sayso.services)
    assert Overview(Browser(sayso)).table("Playbooks") == expected


def test_like_questions_count_together_until_one_has_its_answer(sayso):
    a_day(sayso)
    browser = Browser(sayso)
    page = Overview(browser)
    asked = [row[:2] for row in page.lists("Open questions")]
    assert asked == [["2", "Can you deliver to Oslo?"], ["1", "=Can you wrap it?"]]

    (editor, _) = page.tree.xpath("//a[.='Answer']/@href")
    (form,) = tree_of(browser, editor).xpath("//main//form[.//textarea]")
    typed = dict(form.form_values()) | {"answer": "We ship to all of Scandinavia."}
    assert browser.client.post(form.action, data=typed).status_code == 200
    assert [row[1] for row in Overview(browser).lists("Open questions")] == ["=Can you wrap it?"]


@both_databases
def test_every_count_leads_to_a_list_of_that_length(sayso, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.overview.ROWS", 3)
    a_day(sayso)
    browser = Browser(sayso)

    def length_of(address):
        page = tree_of(browser, address)
        older = (
            length_of(f"/overview/list{each}") for each in page.xpath("//a[@rel='next']/@href")
        )
        return len(page.xpath("//main//ul/li")) + sum(older)

    links = Overview(browser).tree.xpath("//a[starts-with(@href, '/overview/list')]")
    assert len(links) > 15
    lengths = {each.get("href"): length_of(each.get("href")) for each in links}
    assert lengths == {each.get("href"): int(text_of(each)) for each in links}


def test_the_export_has_the_pages_figures_and_no_formula(sayso):
    a_day(sayso)

    response = Browser(sayso).client.get("/overview.csv?separator=semicolon")

    rows = list(csv.reader(io.StringIO(response.content.decode("utf-8-sig")), delimiter=";"))
    assert rows[1:] == [
        ["Playbook", "status", "3", "1", "0", "10", ""],
        ["Playbook", "cancel", "0", "1", "1", "12", ""],
        ["People", "Your own words", "", "", "", "120", ""],
        ["Question", "Can you deliver to Oslo?", "", "", "", "", "2"],
        ["Question", "'=Can you wrap it?", "", "", "", "", "1"],
    ]


@pytest.mark.parametrize("path", ["/overview/list", "/overview.csv"])
def test_another_persons_desk_has_neither_a_list_nor_an_export(sayso, path):
    assert Browser(sayso).client.get(f"{path}?desk=wages").status_code == 404


@pytest.mark.parametrize(
    ("typed", "fates"), [({}, ["1", "0", "0"]), ({"message_text": "Soon."}, ["0", "1", "0"])]
)
def test_a_reply_that_was_undone_counts_once_when_it_is_sent(sayso, typed, fates):
    writes(sayso, "ann", "status")
    browser = Browser(sayso)
    Form(sayso, browser, f"/cards/{sayso.card()['id']}").send(**typed)
    copy = Form(sayso, browser, "/", "/undo").post().headers["location"]

    Form(sayso, browser, copy).send()
    sayso.pass_time(seconds=6)

    assert Overview(browser).table("Playbooks")["A status question"][:3] == fates
