"""A shop's day in a chat: cards of each kind, guesses, tasks and corrections."""

import pytest

from tests.support.chats import on_one_surface
from tests.support.mails import ADA, text_of
from tests.support.shop import ABROAD, asks, asks_about, deliver, open_shop, open_tasks

RETURN = "I would like to send order 1042 back."
MOVED = "Please send order 1042 to 9 Elm Row, York."


@pytest.fixture
def site(site):
    return open_shop(site)


def approve(chat, containing):
    """Approve the card with this text, and return what the customer has had since."""
    before = len(chat.sayso.sent())
    chat.press("Approve", containing)
    chat.sayso.run_until_idle()
    return [text_of(each) for each in chat.sayso.sent()[before:]]


def test_a_return_runs_from_its_card(chat, sayso):
    deliver(sayso)
    asks(sayso, "return", text=RETURN)

    card = chat.message("For approval").text
    (sent,) = approve(chat, "Answers a return of order 1042.")

    assert f"A return: “{RETURN}”" in card
    assert "Passage: help.md, under “Returns”" in card
    assert "Source: requests" in card
    assert "4 Mill Lane, Leeds" in sent
    assert sent in card


def test_a_question_runs_from_its_card(chat, sayso):
    asks_about(sayso, ABROAD)

    card = chat.message("For approval").text
    (sent,) = approve(chat, "Answers a general question.")

    assert f"Passage: help.md, under “{ABROAD}”" in card
    assert "⚠" not in card
    assert "Shipping abroad costs 9 euros." in sent


def test_a_cancellation_and_its_confirmation_run_from_their_cards(chat, sayso):
    asks(sayso, "cancel")
    assert chat.message("Urgent · For approval")
    (promise,) = approve(chat, "Opens a task: Cancel order 1042.")
    assert chat.messages("Confirmation to") == []

    chat.press("Done", "Urgent · Task: Cancel order 1042")
    sayso.run_desk()
    (confirmation,) = approve(chat, "Confirms the task: Cancel order 1042. Done, says owner.")

    assert "cancelled" in confirmation
    assert confirmation != promise
    assert chat.message("Urgent · Task").buttons == {}
    assert open_tasks(sayso) == []


@on_one_surface
def test_a_task_is_posted_afresh_when_its_order_leaves(chat, sayso):
    asks(sayso, "cancel")
    old = chat.message("Urgent · Task", button="Done")
    sayso.owner.decide("reject", sayso.card())

    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()

    assert chat.message("The order has left meanwhile.", button="Done") is not old
    assert old.buttons == {}


@on_one_surface
def test_a_dropped_task_gets_no_confirmation(chat, sayso):
    asks(sayso, "cancel")
    approve(chat, "For approval")

    answer = chat.press("Drop the task")
    sayso.run_until_idle()

    assert answer == "Dropped by owner. No confirmation is sent."
    assert (open_tasks(sayso), sayso.owner.cards(), len(sayso.sent())) == ([], [], 1)


@on_one_surface
def test_only_an_approver_ends_a_task(chat, sayso):
    chat.start(group=True)
    asks(sayso, "cancel")
    for by in ("sam", "stranger"):
        chat.press("Done", by=by, chat="group")
    assert len(open_tasks(sayso)) == 1


@on_one_surface
def test_a_task_that_names_an_old_address_cannot_be_called_done(chat, sayso):
    first = asks(sayso, "address_change", text=MOVED, found={"address": "9 Elm Row, York"})
    old = chat.message("New address: 9 Elm Row, York", button="Done")
    token = old.buttons["Done"]
    approve(chat, "For approval")
    again = "Sorry, order 1042 goes to 2 Oak Way, Hull."
    found = {"address": "2 Oak Way, Hull"}
    asks(sayso, "address_change", text=again, found=found, replying_to=first)

    answer = chat.press_token(token, old)

    assert "This task has changed" in answer
    assert len(open_tasks(sayso)) == 1
    assert chat.message("New address: 2 Oak Way, Hull", button="Done")


@on_one_surface
def test_an_open_task_is_listed_after_a_restart_and_not_posted_twice(chat, sayso):
    asks(sayso, "cancel")
    approve(chat, "For approval")

    chat.start().command("queue")

    assert "Cancel order 1042\nTask, urgent" in chat.message("Queue: 1 waiting").text
    assert len(chat.messages("Urgent · Task")) == 1


def test_one_tap_makes_the_card_of_a_stops_best_guess(chat, sayso):
    deliver(sayso)
    asks(sayso, "return", text=RETURN, found={"is_sure": False, "guesses": ["status"]})
    notice = chat.message("Looks like a return of order 1042")
    assert list(notice.buttons)[:2] == [
        "1 · A return of order 1042",
        "It only asks for the status",
    ]
    assert ("Approve" not in notice.buttons, sayso.owner.cards()) == (True, [])

    chat.press("1 · A return of order 1042")
    sayso.run_desk()

    assert chat.message("owner chose to answer it as a return of order 1042.", button="Approve")
    assert sayso.owner.get("/lessons").json()["items"] == []


def test_the_nearest_passages_are_shown_as_text_before_the_tap(chat, sayso):
    page = "# Gifts <b>@everyone</b>\n\nWe wrap gifts. Type /pause to see how we do that for you.\n"
    (sayso.site.folder / "help.md").write_text(page)
    chat.start()
    (key,) = sayso.services.desks["support"].help_pages.passages()
    sayso.classifier.says("question", picks=[{"nearest": [key], "is_sure": False}])
    sayso.receive("Do you do presents?")

    notice = chat.message("Stopped")

    assert "│ We wrap gifts. Type /pause" in notice.text
    chat.press(next(iter(notice.buttons)), "Stopped")
    sayso.run_desk()
    assert "We wrap gifts." in sayso.card()["message_text"]


def test_a_card_is_corrected_with_a_tap(chat, sayso):
    sayso.receive("I no longer want order 1042.")
    wrong = sayso.card()
    assert list(chat.message("For approval").buttons)[:3] == ["Approve", "Edit", "Reject"]

    chat.press("Correct the request")
    choices = chat.message("Correct the request: ")
    chat.press("Cancel")
    sayso.run_desk()

    assert sayso.owner.status(wrong) == "superseded"
    assert chat.message("Answers a cancellation of order 1042.", button="Approve")
    assert "Nothing was changed" in chat.press_token(choices.buttons["Return"], choices)
    assert sayso.last_mail()["requests"] == ["cancel"]


@on_one_surface
def test_a_correction_can_add_a_request(chat, sayso):
    sayso.receive("Where is order 1042? And you have charged me twice.")
    chat.press("Correct the request")
    chat.press("+ Complaint")
    sayso.run_desk()

    assert sayso.last_mail()["requests"] == ["status", "complaint"]
    assert sayso.owner.cards() == []
    assert chat.message("Stopped", button="It only asks for the status")


def test_one_tap_closes_a_thank_you_unanswered(chat, sayso):
    asks(sayso, "thanks", text="Thank you so much!")

    chat.press("Close unanswered", "For approval")
    sayso.run_until_idle()

    assert (sayso.owner.cards(), sayso.sent()) == ([], [])
    assert sayso.last_mail()["handled_by"] == "owner"


@on_one_surface
def test_the_daily_digest_counts_urgent_mail_tasks_and_requests(chat, sayso):
    asks(sayso, "cancel", "complaint")
    asks(sayso, "cancel", text="Cancel order 1043.", sender="ben@customer.example")
    approve(chat, "For approval")

    sayso.site.configure(digest={"daily": True})
    chat.start().pass_time(days=1)

    counts = "Urgent mails: 1\nOpen tasks: 1\nWith a cancellation: 1\nWith a complaint: 1\n"
    assert counts in chat.message("Daily digest").text


@on_one_surface
def test_urgent_mail_passes_a_flood(chat, sayso):
    chat.customers_write(range(2001, 2009))
    sayso.run_desk()
    assert chat.message("Held back")

    asks(sayso, "cancel")

    (card,) = chat.messages("For approval")
    assert ADA in card.text
    assert chat.message("Urgent · Task", button="Done")


@on_one_surface
def test_only_a_flood_of_urgent_mail_is_held_back(chat, sayso, monkeypatch):
    monkeypatch.setattr("sayso.review.chat.backlog.MAX_URGENT_UNTOUCHED", 8)
    sayso.classifier.says("cancel")
    chat.customers_write(range(2001, 2009), "Cancel order {number}.")
    sayso.run_desk()

    assert len(chat.messages("Urgent · ")) == 8
    assert "Held back, to spare you a flood: 8 tasks." in chat.message("Summary").text
