"""What a reviewer can type to the bot."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from sayso.gate.refusal import Refusal
from sayso.review.chat.commands import read_until
from tests.support.chats import on_one_surface

FRIDAY = datetime(2027, 3, 26, 15, 30, tzinfo=ZoneInfo("Europe/Berlin"))
NO_NUMBER = "Where is my parcel?"


def test_the_queue_lists_the_oldest_first_and_marks_only_the_stops_that_it_listed(sayso, chat):
    for number, text in ((2001, NO_NUMBER), (2002, "Where is order 2002?"), (2003, NO_NUMBER)):
        chat.customers_write([number], text)
        sayso.run_desk()
    chat.press("I'll take this", "c2001")
    chat.command("queue")
    queue = chat.message("Queue: 3 waiting")
    lines = [line for line in queue.text.splitlines() if line]
    assert [line[:8] for line in lines[1:7:2]] == ["1. c2001", "2. c2002", "3. c2003"]
    assert lines[2].endswith("taken by owner")
    chat.press("Run again", "c2003")
    sayso.receive(NO_NUMBER)

    assert "Marked 1 stop handled" in chat.press("Mark 2 listed stops handled")

    assert "c2001" not in chat.message("Queue: 3 waiting").text
    assert "dealt with" in chat.press_token(queue.buttons["Show 1"], queue)


@on_one_surface
def test_show_brings_a_card_down_to_the_foot_of_the_chat(sayso, chat):
    draft, old = sayso.bot.draft(), chat.message()
    chat.say("/queue@shop_review_bot")
    chat.press("Show 1")
    assert ("further down" in old.text, old.buttons) == (True, {})
    assert "Approve" in chat.messages()[-1].buttons
    chat.press("Approve")
    assert sayso.owner.status(draft) == "approved"


@on_one_surface
def test_the_groups_queue_leaves_out_a_mailbox_with_owners(sayso, chat):
    sayso.site.configure(mailbox={"owners": ["owner"]})
    chat.start(group=True)
    sayso.receive()
    chat.command("queue", chat="group")
    assert ["nothing waits" in each.text for each in chat.messages(chat="group")] == [True]


def test_a_sign_in_link_comes_only_in_a_private_chat_and_works_once(sayso, chat):
    chat.start(group=True)
    for answer in (chat.command("login", chat="group"), chat.command("login", by="stranger")):
        assert "/signin/" not in answer
    answer = chat.command("login")
    request = chat.service.requests[-1][1]
    assert "only local" in answer
    assert request.get("unfurl_links") is False or request["link_preview_options"]["is_disabled"]
    link = answer.split()[-1]
    assert sayso.client.post(link, follow_redirects=False).status_code == 303
    sayso.client.cookies.clear()  # From the same browser, it would be a double tap.
    assert sayso.client.post(link, follow_redirects=False).status_code == 401


def test_help_names_each_command_as_it_is_typed_there(chat):
    lines = chat.command("help").splitlines()
    assert {line[0] for line in lines} == {"/" if chat.kind == "telegram" else "!"}
    names = [line[1:].partition(":")[0] for line in lines]
    assert {"queue", "away", "back", "login"} < set(names)
    assert chat.kind == "slack" or chat.service.commands == names


@pytest.mark.parametrize(
    ("word", "until"),
    [
        ("tomorrow", "2027-03-27T00:00+01:00"),
        ("Mon", "2027-03-29T00:00+02:00"),
        ("thursday", "2027-04-01T00:00+02:00"),
        ("3d", "2027-03-29T15:30+02:00"),
        ("2w", "2027-04-09T15:30+02:00"),
        ("2027-05-04", "2027-05-04T00:00+02:00"),
        ("4.5.", "2027-05-04T00:00+02:00"),
        ("04.05.2027", "2027-05-04T00:00+02:00"),
        ("2.1", "2028-01-02T00:00+01:00"),
    ],
)
def test_the_end_of_an_absence_is_read_in_the_teams_zone(word, until):
    assert read_until(word, FRIDAY).isoformat(timespec="minutes") == until


@pytest.mark.parametrize("word", ["friday", "4/5", "4.5.27", "31.2.", "2027-13-01", "3", "t", "3m"])
def test_a_day_that_could_be_misread_is_refused(word):
    with pytest.raises(Refusal, match="Nothing was changed"):
        read_until(word, FRIDAY)
