"""A chat follows what is done in the browser, and links only to pages that a phone can open."""

from datetime import timedelta
from typing import get_args

from sayso.gate import alerts
from sayso.gate.actor import Actor
from sayso.processes.server.web import first_moment
from tests.support.browser import Browser
from tests.support.chats import on_one_surface

OWNER = Actor("reviewer", "owner")


def test_a_card_shows_whose_it_is_and_can_still_be_approved(chat, sayso):
    sayso.receive()
    chat.settle()

    sayso.services.team.take(sayso.last_mail()["id"], OWNER)

    chat.press("Approve", "Taken by owner.")
    sayso.run_until_idle()
    (card,) = chat.messages("For approval")
    assert "Sent. Approved by owner." in card.text
    assert "Taken by" not in card.text


@on_one_surface
def test_a_stop_shows_the_note_on_its_rejection(chat, sayso):
    sayso.receive()
    sayso.owner.decide("reject", sayso.card(), {"note": "Ask the depot first"})
    assert "Note on the rejection: Ask the depot first" in chat.message("Stopped").text


def test_every_alert_has_a_heading():
    assert set(alerts.HEADINGS) == set(get_args(alerts.Kind))


@on_one_surface
def test_a_snoozed_card_is_quiet_and_comes_again_when_it_is_back(chat, sayso):
    sayso.receive()
    first = chat.message("For approval")

    until = sayso.clock() + timedelta(minutes=5)
    sayso.services.team.snooze(sayso.last_mail()["id"], OWNER, until)
    assert chat.message("Snoozed until") is first
    chat.command("queue")
    assert chat.message("Queue: nothing waits")

    chat.pass_time(minutes=6)
    assert chat.message("For approval", button="Approve") is not first
    assert first.buttons == {}


@on_one_surface
def test_a_card_tells_of_an_edit_that_was_sent_before_the_chat_could_show_it(chat, sayso):
    sayso.receive()
    card, old = chat.message("For approval"), sayso.card()

    sayso.services.decisions.edit(old["id"], OWNER, old["message_hash"], "It leaves today.")
    sayso.owner.approve(sayso.card())
    chat.settle()
    sayso.run_until_idle()

    assert chat.messages("Its new version: Sent. Approved by owner.") == [card]


@on_one_surface
def test_an_undone_send_loses_its_buttons_and_its_copy_can_be_approved(chat, sayso):
    sayso.receive()
    first, browser = chat.message("For approval"), Browser(sayso)
    card, shown = sayso.card(), first_moment.stamp(sayso.services)
    path = f"/cards/{card['id']}"
    sayso.clock.advance(seconds=1)
    browser.submit(f"{path}/approve", message_hash=card["message_hash"], shown=shown)
    assert chat.message("Approved by owner") is first

    browser.press(f"{path}/undo")

    assert chat.message("Undone") is first
    assert first.buttons == {}
    chat.press("Approve", "For approval")
    sayso.run_until_idle()
    assert len(sayso.sent()) == 1


@on_one_surface
def test_a_stop_tells_of_a_reply_that_was_sent_from_the_browser(chat, sayso):
    sayso.receive("Where is my parcel?")
    notice = chat.message("Stopped")

    sayso.services.stops.write_reply(sayso.last_mail()["id"], OWNER, "It leaves today.")
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    assert chat.messages("Answered. Sent. Approved by owner.") == [notice]


def test_with_only_a_local_address_no_message_has_a_link_and_cards_say_how_to_get_one(chat, sayso):
    sayso.receive()
    sayso.receive("Where is my parcel?", sender="ben@customer.example")
    sayso.bot.draft(attachments=[sayso.bot.upload(b"terms").json()["sha256"]])
    chat.command("queue")

    assert len(chat.messages("run `sayso address`")) == 3
    assert chat.messages("http") == []
