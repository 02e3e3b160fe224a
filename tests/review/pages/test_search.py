"""Search and filters, on both databases."""

import html
import re
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.browser import Browser, words_of
from tests.support.databases import each_database  # noqa: F401

EVE = "eve_1@elsewhere.example"


@pytest.fixture
def browser(sayso):
    return Browser(sayso)


def subjects_on(page):
    assert page.status_code == 200, words_of(page)
    return [html.unescape(each) for each in re.findall(r'"what"><bdi>(.*?)</bdi>', page.text)]


def found(browser, path, **search):
    return subjects_on(browser.client.get(path, params=search))


def test_mail_is_found_by_each_word_and_filter(sayso, browser):
    sayso.receive(subject="Überweisung")
    sayso.receive("Where is 1043?", sender=EVE, subject="100% \\ sure")
    sayso.receive("Where is it?", sender="eve-1@elsewhere.example", subject="1000 thanks")
    ada, eve, other = "Überweisung", "100% \\ sure", "1000 thanks"
    searches = [
        ({"q": ""}, [other, eve, ada]),
        ({"q": " ADA@Customer "}, [ada]),
        ({"q": "überWEISUNG"}, [ada]),
        ({"q": "#1043"}, [eve]),
        ({"q": "thanks elsewhere"}, [other]),
        ({"q": "thanks 1043"}, []),
        ({"q": sayso.last_mail()["id"]}, [other]),
        ({"q": "100%"}, [eve]),
        ({"q": "eve_1"}, [eve]),
        ({"q": "\\"}, [eve]),
        ({"q": "' OR 1=1 --\0"}, []),
        ({"q": " ".join(chr(0x410 + n) for n in range(100))}, []),
        ({"outcome": "draft", "reason": "", "since": ""}, [ada]),
        ({"reason": "sender_not_authorized", "q": "eve"}, [eve]),
        ({"desk": "main", "outcome": "manual_review"}, [other, eve]),
        ({"desk": "another\0"}, []),
    ]
    assert [(each, found(browser, "/mail", **each)) for each, _ in searches] == searches


def test_drafts_are_found_by_recipient_subject_record_status_and_desk(sayso, browser):
    sayso.receive(subject="Mine")
    sayso.owner.decide("reject", sayso.bot.draft(recipient_id=EVE, subject="Offer"))
    searches = [
        ({"q": "example ada"}, ["Re: Mine"]),
        ({"q": "1042"}, ["Re: Mine"]),
        ({"q": "offer eve_"}, ["Offer"]),
        ({"q": "%"}, []),
        ({"status": "rejected"}, ["Offer"]),
        ({"desk": "main"}, ["Re: Mine"]),
        ({"desk": "\0"}, []),
    ]
    assert [(each, found(browser, "/cards", **each)) for each, _ in searches] == searches


def test_days_are_those_of_the_business_and_both_ends_count(sayso):
    zone = "Pacific/Kiritimati" if sayso.clock().hour >= 11 else "Pacific/Pago_Pago"
    sayso.restart(working_hours={"time_zone": zone})  # Its day is not that of UTC.
    sayso.receive()
    browser, day = Browser(sayso), sayso.clock().astimezone(ZoneInfo(zone)).date()
    spans = [{"since": day, "until": day}, {"since": day + timedelta(1)}]
    spans += [{"until": day - timedelta(1)}, {"since": day + timedelta(1), "until": day}]
    for path in ("/mail", "/cards"):
        assert [len(found(browser, path, **span)) for span in spans] == [1, 0, 0, 1]


def test_older_pages_keep_the_search(sayso, browser, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.search.SEARCH_ROWS", 2)
    for subject in ("R&D 1", "Other", "R&D 2", "R&D 3"):
        sayso.bot.draft(subject=subject)
    first = browser.client.get("/cards", params={"q": "r&d", "status": "pending"})
    older = html.unescape(re.search(r'href="([^"]+)" rel="next"', first.text)[1])
    second = browser.client.get(older)
    assert (subjects_on(first), subjects_on(second)) == (["R&D 3", "R&D 2"], ["R&D 1"])
    assert "Older ones" not in second.text


def test_no_search_finds_what_is_in_somebody_elses_mailbox(sayso):
    sayso.restart(mailbox={"owners": ["owner"]})
    sayso.receive()
    owner, sam = Browser(sayso), Browser(sayso, "sam")
    for path, known in (("/mail", sayso.last_mail()), ("/cards", sayso.card())):
        for search in ({}, {"q": "1042"}, {"q": known["id"]}, {"desk": "main"}):
            assert [len(found(each, path, **search)) for each in (owner, sam)] == [1, 0]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_a_bad_search_is_refused_by_its_field(browser):
    bad = {"q": "x" * 201, "since": "soon", "until": "9999-12-31", "reason": "x", "before": "-1"}
    for field, value in bad.items():
        page = browser.client.get("/mail", params={field: value})
        assert (page.status_code, f"Correct {field}. " in words_of(page)) == (400, True)
