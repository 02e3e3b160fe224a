"""Working hours, absences and the daily digest."""

import pytest

from sayso.gate import alerts
from tests.support.chats import on_one_surface
from tests.support.mails import ADA, SHOP, mail
from tests.support.routines import run_routines

HOURS = {"time_zone": "Europe/Berlin", "days": {"mon-fri": "09:00-17:00"}}
NO_NUMBER = "Where is my parcel?"
BEN = {"text": "Where is order 1043?", "sender": "ben@customer.example"}


def headings(chat, where="owner"):
    return [each.text.replace("\n", ":").partition(":")[0] for each in chat.messages(chat=where)]


@pytest.fixture
def office_hours(sayso, chat):
    sayso.site.configure(working_hours=HOURS)
    chat.start().wait_until(1, 16)


def test_nothing_pings_outside_working_hours_and_it_comes_when_work_starts(
    sayso, chat, office_hours
):
    chat.pass_time(minutes=50)
    sayso.bot.draft()
    late = chat.message()
    chat.pass_time(minutes=25)  # Its reminder is due.
    sayso.receive(NO_NUMBER)
    sayso.receive(**BEN)
    with sayso.services.database.write() as transaction:
        alerts.raise_for_account(transaction, "grant_lapsed", "support", "Connect it again.")
    chat.settle()
    chat.pass_time(hours=3)
    assert (chat.messages(), "Expired" in late.text) == ([late], True)

    chat.wait_until(2, 9)

    assert headings(chat)[1:] == ["Alert", "For approval", "Stopped"]
    assert " CE" in chat.message("ben@").text  # CET or CEST.


@on_one_surface
def test_a_person_who_works_late_gets_what_they_ask_for(sayso, chat, office_hours):
    chat.wait_until(1, 22)
    sayso.receive(**BEN)
    chat.command("next")
    sayso.run_desk()
    chat.reply("It leaves on Friday.", "For approval")
    assert "Approved" in chat.press("Approve", "It leaves on Friday.")


@on_one_surface
def test_a_summary_pings_again_when_work_starts_if_more_has_come(sayso, chat, office_hours):
    chat.customers_write(range(2001, 2008))
    chat.pass_time(seconds=1)
    chat.wait_until(2, 9)
    (old,) = chat.messages()
    chat.wait_until(2, 20)
    sayso.receive(**BEN)
    assert chat.messages() == [old]
    chat.wait_until(3, 9)
    assert ["Next card" in each.buttons for each in chat.messages()] == [False, True]


def test_after_two_weeks_away_nothing_was_sent_or_lost_and_one_press_brings_fresh_cards(
    sayso, chat
):
    chat.start(group=True)
    sayso.receive(NO_NUMBER)
    chat.reply("It leaves on Friday.", "Stopped")
    assert "Desks left with nobody: main" in chat.command("away 2w")
    before = list(chat.service.messages)
    chat.pass_time(days=1)
    answered = sayso.receive(**BEN)
    sayso.mailbox.file_in_sent(mail(sender=SHOP, to=BEN["sender"], replying_to=answered))
    chat.customers_write(range(2001, 2008))
    chat.pass_time(days=6)
    chat.start(group=True).pass_time(days=6)
    assert chat.service.messages == before

    chat.pass_time(days=1, minutes=1)
    assert headings(chat)[2:] == headings(chat, "group")[2:] == ["Summary"]
    chat.press("Draft all expired again", "Summary")
    sayso.run_until_idle()

    customers = {ADA, *(f"c{number}@customer.example" for number in range(2001, 2008))}
    assert {card["recipient_id"] for card in sayso.owner.cards()} == customers
    assert chat.message("It leaves on Friday.", button="Approve")
    assert (sayso.owner.cards("sent"), sayso.sent()) == ([], [])


@on_one_surface
def test_coming_back_to_little_brings_a_welcome_and_single_cards(sayso, chat):
    assert "not away" in chat.command("back")
    chat.command("away 3d")
    sayso.receive(**BEN)
    assert chat.messages() == []
    chat.command("back")
    sayso.run_desk()
    chat.start()
    assert headings(chat) == ["Summary", "For approval"]
    assert "Draft all expired again" in chat.message("welcome back").buttons


@on_one_surface
def test_a_deputy_is_told_once_and_gets_the_cards(sayso, chat, office_hours):
    assert "another approver" in chat.command("away monday sam")
    sayso.site.configure(policy={"approvers": ["owner", "sam"]})
    chat.start(group=True)
    assert "could be today" in chat.command("away tuesday")

    answer = chat.command("away until monday Sam")
    sayso.receive()
    chat.start(group=True)

    assert all(words in answer for words in ("Monday", "00:00 (Europe/Berlin)", "deputy is sam"))
    assert "nobody" not in answer
    assert [headings(chat, where) for where in ("owner", "sam", "group")] == [
        [],
        ["You are a deputy", "For approval"],
        ["For approval"],
    ]


def test_the_daily_digest_comes_once_a_day_in_working_hours(sayso, chat, office_hours):
    sayso.site.configure(digest={"daily": True, "at": "08:00"})
    chat.start().wait_until(2, 10)
    assert chat.messages() == []  # It would be empty.
    sayso.sent_reply()
    sayso.receive(NO_NUMBER, sender=BEN["sender"])
    sayso.receive("I am away.", Auto_Submitted="auto-replied")
    sayso.site.tamper(
        "UPDATE inbound SET received_at = :now", now=int(sayso.clock().timestamp() * 1000)
    )
    chat.wait_until(3, 8)
    assert chat.messages("Daily digest") == []

    chat.wait_until(3, 9)
    chat.start().pass_time(hours=1)

    (digest,) = chat.messages("Daily digest")
    assert (
        "Sent: 1\nIgnored: 1\nWaiting: 0 cards, 1 stop\nWith a status question: 1\n" in digest.text
    )
    chat.wait_until(4, 9)
    assert "Sent: 0" in chat.messages("Daily digest")[1].text


@on_one_surface
def test_the_very_first_start_brings_no_daily_digest(sayso, chat):
    sayso.receive(NO_NUMBER)
    sayso.site.configure(digest={"daily": True})
    chat.wait_until(0, 12)
    assert headings(chat.start(group=True), "group") == ["Stopped"]


@on_one_surface
def test_a_mailed_digest_that_could_not_leave_gets_an_alert_and_no_card(sayso, chat):
    sayso.site.settings["reviewers"]["owner"]["email"] = "owner@shop.example"
    sayso.site.configure(digest={"mail_from": "support"})
    sayso.receive(NO_NUMBER)
    chat.start().wait_until(0, 12)
    run_routines(sayso, "digest mail")
    chat.wait_until(1, 12)
    run_routines(sayso, "digest mail")
    sayso.clock.advance(hours=6)
    sayso.run_desk()
    chat.settle()
    chat.pass_time(hours=2)
    assert len(sayso.owner.cards("expired")) == 1
    assert set(headings(chat)) == {"Stopped", "Daily digest", "Alert"}
