"""An agent's reply to a mail that no desk has stored."""

import pytest

from tests.assistant.turns.test_mailboxes import break_down

on_one_kind = pytest.mark.parametrize("mailbox", ["maildir"], indirect=True)


def reply_to(sayso, message_id, subject=""):
    return sayso.bot.propose(subject=subject, details={"in_reply_to": message_id})


def test_a_reply_that_gives_only_in_reply_to_gets_the_subject_and_the_whole_thread(
    assistant, sayso
):
    first = assistant.has("Blaue Krüge")
    second = assistant.has("", replying_to=first, Message_ID="<o'neil+2@customer.example>")
    for day in range(6):
        assistant.has(f"Lunch {day}")

    sayso.owner.approve(reply_to(sayso, second["Message-ID"]).json())
    sayso.run_until_idle()

    (sent,) = sayso.sent()
    assert sent["Subject"] == "Re: Blaue Krüge"
    assert sent["References"].split() == [first["Message-ID"], second["Message-ID"]]


@on_one_kind
def test_a_reply_keeps_a_subject_of_its_own_and_still_joins_the_thread(assistant, sayso):
    first = assistant.has("Mugs")
    second = assistant.has("", replying_to=first)
    card = reply_to(sayso, second["Message-ID"], "Your offer").json()
    assert card["subject"] == "Your offer"
    assert card["details"]["references"] == [first["Message-ID"], second["Message-ID"]]


@on_one_kind
def test_with_a_desk_the_subject_comes_from_the_stored_mail(sayso):
    sayso.restart(desks={"main": {"mailbox": "support", "records": "requests"}})
    asked = sayso.receive("Do you have mugs?", subject="Mugs")
    break_down(sayso.mailbox)
    assert reply_to(sayso, asked["Message-ID"]).json()["subject"] == "Re: Mugs"


@pytest.mark.parametrize("mailbox", ["maildir", "imap"], indirect=True)
def test_where_the_mail_cannot_be_had_a_reply_still_does_not_go_without_a_subject(assistant, sayso):
    asked = assistant.has("Mugs")["Message-ID"]
    unknown = reply_to(sayso, "<unknown@customer.example>").json()
    break_down(sayso.mailbox)
    unread = reply_to(sayso, asked).json()

    assert unknown["subject"] == "Re:"
    assert (unread["field"], "cannot be read" in unread["message"]) == ("subject", True)
    assert reply_to(sayso, asked, "Re: Mugs").json()["details"]["references"] == [asked]


@on_one_kind
def test_a_message_shows_where_its_answer_belongs(assistant, sayso):
    assistant.has("Enquiry", sender="form@shop.example", Reply_To="Kim <kim@home.example>")
    agent = sayso.api("agent", "inbox:owner")
    (hit,) = agent.post("/mailbox/search_mail", {}).json()["messages"]
    (read,) = agent.post("/mailbox/read_message", {"id": hit["id"]}).json()["messages"]
    assert read["reply_to"] == ["kim@home.example (Kim)"]
