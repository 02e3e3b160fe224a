"""A flood is one summary, and nothing in it is lost."""

import threading
from contextlib import closing

import pytest

from sayso.gate import alerts
from sayso.processes.server.process import open_bots
from tests.support.chats import on_one_surface
from tests.support.databases import both_databases
from tests.support.mails import mail

HOURS = {"time_zone": "Europe/Berlin", "days": {"mon-fri": "09:00-17:00"}}
NO_NUMBER = "Where is my parcel?"


def flood(chat, count=8, start=2001):
    chat.customers_write(range(start, start + count))
    chat.sayso.run_desk()
    chat.settle()


def raise_alerts(sayso, kind, count):
    with sayso.services.database.write() as transaction:
        for number in range(count):
            alerts.raise_for_account(transaction, kind, f"account {number}", f"Trouble {number}")


def a_weekends_mail(chat, count, batches):
    """Of ten mails, four ask with a number, two without, two are sales talk and two robots'."""
    sayso, tenth = chat.sayso, count // batches // 10
    for first in range(2000, 2000 + count, count // batches):
        sayso.classifier.says()
        chat.customers_write(range(first, first + 4 * tenth))
        chat.customers_write(range(first + 4 * tenth, first + 6 * tenth), NO_NUMBER)
        sayso.run_desk()
        chat.settle()
        sayso.classifier.says("other")
        for number in range(first, first + 4 * tenth):
            robot = {"Auto_Submitted": "auto-generated"} if number % 2 else {}
            sayso.mailbox.deliver(mail("Buy pens.", sender=f"s{number}@pens.example", **robot))
        sayso.run_desk()
        chat.settle()


def assert_calm_and_nothing_expired_unseen(chat):
    for hours in (0.4, 0.2, 1, 4):
        chat.pass_time(hours=hours)
    shown = "".join(each.text for each in chat.messages("For approval"))
    assert len(chat.messages()) <= 10
    assert all(card["id"] in shown for card in chat.sayso.owner.cards("expired"))


@on_one_surface
@pytest.mark.slow
def test_800_mails_waiting_on_monday_give_at_most_10_messages_and_none_expires_unseen(sayso, chat):
    sayso.site.configure(working_hours=HOURS, digest={"daily": True})
    chat.start().wait_until(5, 12)
    a_weekends_mail(chat, 800, batches=1)
    assert chat.messages() == []

    chat.wait_until(0, 9)

    assert_calm_and_nothing_expired_unseen(chat)
    assert "320 cards, 160 stops" in chat.message("Summary").text
    chat.press("Next card")
    sayso.run_desk()
    assert "Approved" in chat.press("Approve")


def test_a_flood_that_trickles_in_with_no_working_hours_gives_at_most_10_messages(sayso, chat):
    sayso.site.configure(digest={"daily": True})
    chat.start().wait_until(0, 6)
    flood(chat, 5, start=1100)
    a_weekends_mail(chat, 20, batches=2)
    assert_calm_and_nothing_expired_unseen(chat)
    assert [len(chat.messages(each)) for each in ("Summary", "Digest", "Daily digest")] == [1] * 3


@on_one_surface
def test_single_cards_give_way_to_one_summary_that_is_edited_at_a_modest_rate(sayso, chat):
    for number in range(2001, 2010):
        flood(chat, 1, start=number)
    *cards, summary = chat.messages()
    assert (len(cards), "1 card." in summary.text) == (5, True)
    chat.pass_time(seconds=21)
    assert "4 cards." in summary.text
    assert [method for method, _ in chat.service.requests].count(chat.service.EDIT) == 1
    chat.start().pass_time(minutes=25)
    assert chat.messages() == [*cards, summary]


@on_one_surface
def test_cards_that_a_working_reviewer_leaves_lying_hold_no_new_one_back(sayso, chat):
    flood(chat, 5)
    chat.press("Approve")
    flood(chat, 3, start=2011)
    assert (len(chat.messages("For approval")), chat.messages("Summary")) == (8, [])


def test_next_brings_alerts_then_known_cards_then_known_stops_then_the_oldest(sayso, chat):
    chat.start(summary_above=1)
    sayso.receive("Where is order 1042?", sender="eve@elsewhere.example")
    sayso.bot.draft()
    sayso.receive(NO_NUMBER)
    sayso.receive("Where is order 1043?", sender="ben@customer.example")
    raise_alerts(sayso, "bounced", 4)
    assert len(chat.messages("Alert")) == 3

    for expected in ("Trouble 3", "ben@", NO_NUMBER, "eve@", "It leaves today."):
        chat.press("Next card")
        assert expected in chat.messages()[-1].text

    assert chat.message("Summary").buttons == {}
    chat.command("next")
    assert "Nothing more" in chat.messages()[-1].text


@on_one_surface
def test_a_flood_of_alerts_is_bounded_and_silences_no_other_kind(sayso, chat):
    raise_alerts(sayso, "bounced", 30)
    raise_alerts(sayso, "grant_lapsed", 1)
    chat.settle()
    chat.pass_time(hours=3)
    assert (len(chat.messages()), len(chat.messages("connected again"))) == (5, 1)
    summary = chat.message("27 alerts")
    sayso.site.tamper("UPDATE alerts SET cleared_at = 1")
    chat.pass_time(minutes=2)
    assert summary.buttons == {}


@pytest.mark.parametrize("fault", ["throttled", "outage"])
@on_one_surface
def test_no_card_expires_while_the_chat_is_down(sayso, chat, fault):
    chat.service.fail(fault)
    flood(chat, 1)
    flood(chat, 7, start=2002)
    chat.pass_time(hours=2)
    chat.service.recover()
    chat.pass_time(minutes=2)
    assert (sayso.owner.cards("expired"), len(chat.messages())) == ([], 1)
    assert "8 cards" in chat.message("Summary").text


@on_one_surface
def test_the_chat_returns_to_fresh_single_cards_once_the_backlog_is_small(sayso, chat):
    flood(chat, 6)
    chat.pass_time(hours=1)
    chat.press("Next card")
    sayso.run_desk()
    chat.press("Approve")
    sayso.run_desk()
    assert len([each for each in chat.messages() if "Approve" in each.buttons]) == 5
    assert "one by one" in chat.message("Summary").text


@on_one_surface
def test_a_card_that_aged_while_it_was_held_is_made_afresh(sayso, chat):
    flood(chat, 6)
    old = {card["id"] for card in sayso.owner.cards()}
    chat.pass_time(minutes=28)
    chat.press("Next card")
    sayso.run_desk()
    assert not any(each in chat.message(button="Approve").text for each in old)


@on_one_surface
def test_what_comes_of_ones_own_press_or_reply_passes_a_flood_and_a_restart(sayso, chat):
    sayso.receive(NO_NUMBER)
    chat.settle()
    flood(chat)
    chat.press("1042 · awaiting customer d…")
    chat.start()
    sayso.run_desk()
    chat.reply("It leaves on Friday.", "owner picked it")
    chat.press("Reject", "It leaves on Friday.")
    assert "Its reply was rejected" in chat.messages()[-1].text


@both_databases
@on_one_surface
def test_a_press_that_reached_another_server_is_met(sayso, chat):
    flood(chat)
    summary = chat.message("Summary")
    (other,) = open_bots(sayso.services, sayso.app, threading.Event())
    with closing(other.adapter):
        update = chat.service.press(chat.id_of("owner"), summary, summary.buttons["Next card"])
        other.adapter.take(update, other.handle)
    assert "Approve" in chat.messages()[-1].buttons


@on_one_surface
def test_an_agents_flood_that_expires_unseen_is_one_digest(sayso, chat):
    for number in range(12):
        sayso.bot.draft(subject=f"Number {number}")
    chat.settle()
    chat.pass_time(minutes=31)
    chat.pass_time(minutes=31)
    chat.start().pass_time(hours=2)
    summary, digest = chat.messages()
    assert (summary.buttons, "12 drafts that expired unseen" in digest.text) == ({}, True)


@on_one_surface
def test_strangers_mail_buzzes_no_more_often_than_the_digests_interval(sayso, chat):
    chat.pass_time(days=1)  # So each mail is long overdue when it comes.
    for number in range(4):
        sayso.receive(NO_NUMBER, sender=f"s{number}@elsewhere.example")
        chat.start().pass_time(minutes=10)
    assert len(chat.messages()) == 1
    chat.pass_time(minutes=31)
    assert "Marked 3 stops handled" in chat.press("Mark 3 listed stops handled", "Digest: 3 mails")
