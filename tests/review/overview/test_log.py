"""The action log and its export."""

import codecs
import csv
import io
import re
from datetime import datetime
from importlib.resources import files
from pathlib import Path

import pytest

from sayso.cli.maintenance.forget import forget
from sayso.gate import alerts, audit, pause
from sayso.gate.actor import CONSOLE
from sayso.gate.status import Status
from sayso.review import action_log
from sayso.review.action_log_csv import MAX_CELL, as_text
from sayso.review.timeline import EVENTS
from tests.review.overview.reading import (
    export,
    log,
    receive_at_payroll,
    set_clock,
    tree_of,
)
from tests.support.browser import Browser
from tests.support.databases import both_databases
from tests.support.mails import ADA

MARKED = [
    *("=1+1", "+49 30 1234", "-2+3", "@SUM(A1)", " =1+1", "\u00a0=1", "\u3000=1", "＝1+1", "＋1"),
    *("－1", "＠A1", "'=1", '"=1"', "#N/A", "(5)", "$5", "0042", "1e10", "1234567890123456"),
    *("12345678e1234567", "1/2", "3-4", "12:30", "5%", "TRUE", "Wahr", "Mar 5", "marzec 5"),
    *("EUR 1,200", "Friday, March 5, 2027", "März 2027", "Jan 5 10:00 PM", "Mar" + " " * 70 + "5"),
]
PLAIN = [
    "",
    "Where is order 1042?",
    "ada1@ab.cd",
    "apr_123456e1",
    "Grüße, 東京",
    "sha256:" + "1" * 64,
]


@both_databases
def test_the_log_tells_a_mails_story_and_each_filter_narrows_it(sayso):
    sayso.receive()
    mail = sayso.last_mail()
    sayso.owner.approve(sayso.owner.decide("edit", sayso.card(), {"message_text": "Soon."}).json())
    sayso.run_until_idle()
    sayso.receive("Where is it?", sender="cara@customer.example", subject="<b>Parcel</b>")
    sayso.api("reviewer", "sam").decide("reject", sayso.bot.draft(subject="Offer"), {})
    browser, reply = Browser(sayso), f"{ADA} · Re: My request"

    assert log(browser, f"about=http://shop.example/mail/{mail['id']}")[::-1] == [
        f"Received by the server {ADA} · My request",
        f"Found answerable by the desk main {ADA} · My request",
        f"Card made by the desk main {reply}",
        f"Edited by owner {reply} A new version takes its place.",
        f"Card made by owner {reply} It replaces an earlier version.",
        f"Approved by owner {reply}",
        f"Claimed for sending by the courier {reply}",
        f"Sent by the courier {reply}",
    ]

    def events(query):
        return [each.partition(" by ")[0] for each in log(browser, query)]

    assert events("topic=decisions") == ["Rejected", "Approved", "Edited"]
    assert events("topic=decisions&actor=reviewer:sam") == ["Rejected"]
    assert events("topic=sends") == ["Sent", "Claimed for sending"]
    assert events("actor=agent&account=support") == ["Card made"]
    assert events("topic=access")[:2] == ["Signed in", "Sign-in link used up"]
    assert events("actor=%25") == events("account=%00") == []
    assert log(browser, "topic=mail")[0] == (
        "Stopped by the desk main cara@customer.example · <b>Parcel</b> "
        "It names no order or request number."
    )
    assert [row["Event"] for row in export(browser, "topic=decisions")] == events("topic=decisions")


def test_days_in_a_filter_are_the_businesss(sayso):
    sayso.restart(working_hours={"time_zone": "Asia/Tokyo"})
    for moment in ("06T14:59", "06T15:00", "07T14:59", "07T15:00"):
        set_clock(sayso, datetime.fromisoformat(f"2030-01-{moment}Z"))
        sayso.bot.draft(subject=moment)
    browser = Browser(sayso)
    rows = export(browser, "since=2030-01-07&until=2030-01-07")
    assert [row["Time"][:16] + row["Time"][19:] for row in rows] == [
        "2030-01-07T23:59+09:00",
        "2030-01-07T00:00+09:00",
    ]
    for query in ("since=7.1.2030", "until=9999-12-31", "since=0001-01-01", "before=x", "topic=x"):
        assert browser.client.get(f"/log?{query}").status_code == 400


def test_pages_and_the_export_hold_each_entry_once_while_the_log_grows(sayso, monkeypatch):
    monkeypatch.setattr("sayso.processes.server.web.reports.LOG_ROWS", 3)
    monkeypatch.setattr(action_log, "BATCH_ROWS", 2)
    ids = [sayso.bot.draft(subject=f"Offer {n}")["id"] for n in range(6)][::-1]
    browser = Browser(sayso)
    assert [row["Id"] for row in export(browser, "topic=drafts")] == ids

    first = tree_of(browser, "/log?topic=drafts")
    sayso.bot.draft(subject="Meanwhile")
    second = tree_of(browser, *first.xpath("//a[@rel='next']/@href"))
    links = [href for page in (first, second) for href in page.xpath("//ol//a/@href")]
    assert (links, second.xpath("//a[@rel='next']")) == ([f"/cards/{each}" for each in ids], [])


@both_databases
def test_nobody_reads_of_anothers_mailbox_tokens_or_agents(sayso, private):
    sayso.restart(reviewers={"owner": {}, "sam": {}, "Owner": {}})
    owner = Browser(sayso)
    before = export(owner)

    receive_at_payroll(sayso, private, subject="My salary")
    sam, sams = sayso.api("reviewer", "sam"), Browser(sayso, "sam")
    sam.approve(*sam.cards())
    for holder in ("helper", "helper:sam", "helper:Owner"):
        sayso.api("agent", holder).post("/operations/list_approvals", {"correlation_id": "c"})
    with sayso.services.database.write() as transaction:
        alerts.raise_for_account(transaction, "intake_stalled", "payroll", "It stalls.")
        for name in ("payroll", "records:salaries"):
            audit.record(transaction, CONSOLE, "grant.stored", name, purpose="read")
    sams.submit(f"/alerts/{sam.get('/alerts').json()['items'][0]['seq']}/clear")
    forget(sayso.services, "nobody@customer.example")

    assert export(owner) == before
    assert log(owner, "account=payroll") == log(owner, f"about={sam.mails()[0]['id']}") == []
    assert "payroll" not in owner.read("/log")
    events = [row["Event"] for row in export(sams)]
    expected = {"Received": 1, "Approved": 1, "Operation refused": 2, "Connected": 2}
    expected |= {"Alert dismissed": 1, "A person forgotten": 1}
    assert {event: events.count(event) for event in expected} == expected

    with sayso.services.database.write() as transaction:
        pause.pause(transaction, CONSOLE)
    assert log(owner)[0] == log(sams)[0] == "Sending paused by the command line"


def test_a_forgotten_customer_is_in_no_entry(sayso):
    sayso.sent_reply()
    forget(sayso.services, ADA)
    browser = Browser(sayso)
    everything = browser.read("/log") + browser.client.get("/log.csv").text
    assert ("Text erased" in everything, "ada@" in everything) == (True, False)
    assert "My request" not in everything


def test_the_export_is_a_download_that_excel_reads_as_utf_8_with_either_separator(sayso):
    subject = '=HYPERLINK("x");=1+1,@A1 Grüße 東京'
    card = sayso.bot.draft(subject=subject)
    browser = Browser(sayso)
    response = browser.client.get("/log.csv")
    assert response.content.startswith(codecs.BOM_UTF8 + b'"Time","Event"')
    assert response.headers["content-type"] == "text/csv; charset=utf-8"
    assert response.headers["content-disposition"].startswith('attachment; filename="sayso-log-')
    rows = export(browser)
    assert export(browser, "separator=semicolon", ";") == rows
    assert rows[0]["Entry hash"] == f"sha256:{audit.verify(sayso.services.database)[1]}"
    (row,) = [each for each in rows if each["Id"] == card["id"]]
    assert row["Subject"] == "'=HYPERLINK(\"x\");'=1+1,'@A1 Grüße 東京"
    assert row["Message hash"] == f"sha256:{card['message_hash']}"

    for ours, theirs in (("comma", ";"), ("semicolon", ",")):
        text = browser.client.get(f"/log.csv?separator={ours}").text
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=theirs) for cell in row]
        assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))] == []


def test_no_page_is_for_a_stranger_or_for_a_token(sayso):
    for path in ("/overview", "/connections", "/log", "/log.csv"):
        assert (sayso.client.get(path).status_code, sayso.bot.get(path).status_code) == (401, 401)


def test_a_cell_is_marked_if_a_spreadsheet_could_take_it_for_more_than_text():
    assert [as_text(each) for each in MARKED] == [f"'{each}" for each in MARKED]
    assert [as_text(each) for each in PLAIN] == PLAIN


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("\t=1+1", "' =1+1"),
        ("\r=1+1", "'⟦U+000D⟧=1+1"),
        ("\ufeff=1+1", "'⟦U+FEFF⟧=1+1"),
        ("Your order\n=1+1", "Your order =1+1"),
        ('Your order; "=1+1', "Your order; \"'=1+1"),
        pytest.param("x" * 40_000, "x" * MAX_CELL + "…", id="long"),
    ],
)
def test_nothing_in_a_cell_can_start_another(text, cell):
    assert as_text(text) == cell


def test_every_action_that_the_code_records_has_its_words():
    source = "".join(each.read_text("utf-8") for each in Path(str(files("sayso"))).rglob("*.py"))
    named = re.findall(r'(?:record|_acting)\([^()"]*"([a-z]+\.[a-z_]+)"', source)
    assert len(set(named)) > 20
    assert {*named, *(f"approval.{status}" for status in Status)} - EVENTS.keys() == set()
