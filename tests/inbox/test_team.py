"""Snoozing, assigning and private notes."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from sayso.config.reviewers import WorkingHours
from sayso.gate.actor import Actor
from sayso.inbox import conversations
from sayso.review.digest import digest_of
from sayso.review.teamwork import snooze_choices
from sayso.review.terminal import TerminalReview
from sayso.store.tables import metadata
from tests.support.browser import Browser, words_of
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.mails import ADA
from tests.support.shop import asks, open_shop, send_card

BEN = "ben@customer.example"
SECRET = "zebra-striped remark"


@pytest.fixture
def site(site):
    site.configure(reviewers={"owner": {}, "sam": {}, "guest": {}})
    site.configure(policy={"approvers": ["owner", "sam"]})
    return open_shop(site)


def route(sayso, action):
    return f"/inbound/{sayso.last_mail()['id']}/{action}"


def snooze(sayso, **delta):
    until = sayso.clock() + timedelta(**delta)
    return sayso.owner.post(route(sayso, "snooze"), {"until": until.isoformat()})


def snoozed(sayso):
    return [each["id"] for each in sayso.owner.mails() if each["snoozed_until"]]


def tables_with(sayso, words):
    with sayso.services.database.read() as connection:
        return [
            table.name
            for table in metadata.sorted_tables
            if words in repr(connection.execute(select(table)).all())
        ]


@both_databases
def test_a_snoozed_mail_is_out_of_sight_and_uncounted_until_its_time(sayso):
    asks(sayso, "cancel", subject="Oops")
    browser = Browser(sayso)
    snooze(sayso, hours=5)

    for hours in (0, 4):  # Its card expires in between.
        sayso.pass_time(hours=hours)
        assert "Nothing is waiting" in browser.read("/")
        assert not digest_of(sayso.services, ["support"], sayso.clock()).has_work
    assert browser.client.get("/next").url.path == "/"
    assert "Oops" in browser.read("/?snoozed=1")

    sayso.pass_time(hours=1)
    assert (snoozed(sayso), "Oops" in browser.read("/")) == ([], True)


@pytest.mark.parametrize(
    ("fields", "is_back"),
    [({}, True), ({"sender": BEN}, False), ({"Auto_Submitted": "auto-replied"}, False)],
)
def test_only_the_customers_own_next_mail_ends_a_snooze(sayso, fields, is_back):
    asks(sayso, "complaint", text="I am cross.")
    snooze(sayso, days=3)

    asks(sayso, "other", text="Something else.", subject="Other", **fields)

    assert (snoozed(sayso) == []) is is_back


def test_a_mail_that_turns_urgent_is_back_at_once(sayso):
    asks(sayso, "complaint", text="I am cross.")
    snooze(sayso, days=3)
    with sayso.services.database.write() as transaction:
        (mail,) = conversations.find(transaction.connection)
        conversations.update(transaction, mail, is_urgent=True)

    sayso.run_desk()

    assert snoozed(sayso) == []


def test_a_snoozed_task_is_back_when_its_order_leaves(sayso):
    asks(sayso, "cancel")
    send_card(sayso)
    assert snooze(sayso, days=3).json()["snoozed_until"]

    sayso.site.change_record("1042", status="shipped")
    sayso.pass_time(minutes=5)

    assert snoozed(sayso) == []


def test_a_snooze_ends_in_the_next_months_and_with_a_reply(sayso):
    asks(sayso, "status", text="Where is order 1042?")
    assert [snooze(sayso, days=days).status_code for days in (-1, 91, 1)] == [400, 400, 200]

    send_card(sayso)

    assert (snoozed(sayso), snooze(sayso, days=1).status_code) == ([], 409)


def test_the_choices_are_in_the_businesss_zone_and_start_with_its_day():
    hours = WorkingHours(time_zone="Europe/Berlin", days={"mon-fri": "09:30-17:00"})
    saturday = datetime(2027, 3, 27, 11, tzinfo=UTC)  # The clocks change that night.

    assert [(each.label, each.in_words) for each in snooze_choices(hours, saturday)] == [
        ("In 3 hours", "15:00"),
        ("Tomorrow", "Sun 08:00"),
        ("Next week", "Mon 09:30"),
        ("In 3 days", "Tue 09:30"),
    ]


def test_the_page_snoozes_and_brings_back(sayso):
    asks(sayso, "complaint", text="I am cross.")
    browser, here = Browser(sayso), f"/mail/{sayso.last_mail()['id']}"

    assert browser.tap(here, "Tomorrow").url.path == "/"
    assert "Snoozed until" in browser.read(here)
    browser.tap(here, "Bring back")
    assert snoozed(sayso) == []


def test_a_card_is_assigned_only_by_and_to_those_who_may_decide_it(sayso):
    asks(sayso, "status", text="Where is order 1042?")
    assign = route(sayso, "assign")
    assert sayso.api("reviewer", "guest").post(assign, {"assignee": "sam"}).status_code == 403
    refused = sayso.owner.post(assign, {"assignee": "guest"})
    assert (refused.status_code, "owner, sam" in refused.text) == (400, True)

    assert sayso.owner.post(assign, {"assignee": "sam"}).json()["taken_by"] == "sam"

    assert Browser(sayso).client.get("/next").url.path == "/"
    sayso.restart(policy={"approvers": ["owner"]})
    assert Browser(sayso).client.get("/next").url.path == f"/cards/{sayso.card()['id']}"


@both_databases
def test_a_note_and_an_assignee_follow_a_merge_and_the_note_goes_nowhere_else(sayso):
    first = asks(sayso, "status", text="Where is order 1042?")
    for _ in range(2):
        assert sayso.owner.post(route(sayso, "notes"), {"text": SECRET}).status_code == 201
    sayso.owner.post(route(sayso, "take"))

    asks(sayso, "status", text="Any news of 1042?", replying_to=first)
    reply = send_card(sayso)

    (note,) = sayso.api("reviewer", "guest").get(route(sayso, "notes")).json()["items"]
    assert (note["author"], note["text"], sayso.last_mail()["taken_by"]) == (
        "owner",
        SECRET,
        "owner",
    )
    assert tables_with(sayso, SECRET) == ["notes"]
    assert SECRET not in f"{reply} {sayso.classifier.questions}"
    assert sayso.bot.get(route(sayso, "notes")).status_code == 403


def test_a_refused_note_is_kept_in_a_notes_box_and_only_its_author_deletes_one(sayso):
    asks(sayso, "complaint", text="I am cross.")
    browser, here = Browser(sayso), f"/mail/{sayso.last_mail()['id']}"
    page = browser.submit(f"{here}/notes", private_note="x" * 4001)
    assert (page.status_code, "x" * 4001 in page.text) == (413, True)
    assert "message_text" not in page.text
    assert browser.submit(f"{here}/notes", private_note=" \n").status_code == 400

    assert "<b>mine" in words_of(browser.press(f"{here}/notes", private_note="<b>mine"))

    (note,) = sayso.owner.get(route(sayso, "notes")).json()["items"]
    its_route = route(sayso, f"notes/{note['id']}")
    assert sayso.api("reviewer", "sam").request("DELETE", its_route).status_code == 403
    assert sayso.owner.request("DELETE", its_route).status_code == 204
    assert tables_with(sayso, "<b>mine") == []


def test_the_terminal_shows_a_mails_notes(sayso, monkeypatch, capsys):
    asks(sayso, "status", text="Where is order 1042?")
    sayso.owner.post(route(sayso, "notes"), {"text": SECRET})
    monkeypatch.setattr("builtins.input", lambda _: "quit")

    TerminalReview(sayso.services, Actor("reviewer", "sam")).run()

    assert SECRET in capsys.readouterr().out


def test_forgetting_erases_their_notes_and_any_other_that_names_them(sayso):
    asks(sayso, "complaint", text="I am cross.")
    sayso.owner.post(route(sayso, "notes"), {"text": SECRET})
    asks(sayso, "complaint", text="So am I.", sender=BEN)
    for text in (f"{SECRET}, like {ADA}", "Call him"):
        sayso.owner.post(route(sayso, "notes"), {"text": text})

    sayso_command(sayso.site, "forget", ADA)

    assert (tables_with(sayso, SECRET), tables_with(sayso, "Call him")) == ([], ["notes"])


def test_retention_erases_a_note_with_its_mail(sayso):
    sayso.restart(retention={"erase_after_days": 30})
    asks(sayso, "status", text="Where is order 1042?")
    sayso.owner.post(route(sayso, "notes"), {"text": SECRET})
    send_card(sayso)
    sayso.pass_time(days=31)

    sayso.run_server_job("retention")

    assert tables_with(sayso, SECRET) == []
