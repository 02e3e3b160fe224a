"""Stop notices, the digest and alerts."""

import pytest

from sayso.processes.server.jobs.watchdog import SilenceCheck
from sayso.store import health
from tests.support import mails
from tests.support.chats import on_one_surface
from tests.support.emulators.telegram import numbered, rich

NO_NUMBER = "Where is my order?"


def test_a_stop_notice_gives_its_reasons_and_has_no_approve(sayso, chat):
    sayso.receive(NO_NUMBER)
    notice = chat.message("It names no order or request number.")
    assert list(notice.buttons) == [
        "1042 · awaiting customer d…",
        "Ask for the number",
        "Write a reply",
        "Mark handled",
        "I'll take this",
        "Run again",
        "Correct the request",
        "Ignore this sender",
    ]
    chat.press("Mark handled")
    assert "Marked handled by owner" in notice.text
    assert notice.buttons == {}


def test_a_reply_to_a_notice_makes_a_card_and_sends_nothing(sayso, chat):
    sayso.receive(NO_NUMBER)
    assert "Typing never decides" in chat.reply("ok", "Stopped")
    chat.reply("Which number is it?", "Stopped")
    sayso.run_until_idle()
    assert "Which number is it?" in chat.message(button="Approve").text
    assert sayso.sent() == []


def test_a_reviewer_can_overrule_the_classifier(sayso, chat):
    sayso.classifier.says(is_sure=False)
    sayso.receive()
    chat.press("It only asks for the status")
    sayso.run_desk()
    assert "owner said it only asks" in chat.message(button="Approve").text


@on_one_surface
def test_a_mail_that_stops_again_gets_a_new_notice_and_the_old_buttons_die(sayso, chat):
    sayso.receive(NO_NUMBER)
    old = chat.message()
    token = old.buttons["Mark handled"]
    chat.press("Run again")
    sayso.run_desk()
    assert "Nothing was changed" in chat.press_token(token, old)
    assert [bool(each.buttons) for each in chat.messages()] == [False, True]


def test_a_strangers_huge_mail_is_one_message(sayso, chat):
    sayso.receive("Where is my order? Tell me more.\n" * 1000)
    (notice,) = chat.messages()
    assert "too long for a chat" in notice.text


def test_out_of_scope_mail_comes_as_one_digest(sayso, chat):
    sayso.classifier.says("other")
    for number in range(12):
        subject = f"Offer {number}" + "\u0333" * 60
        sayso.mailbox.deliver(mails.mail("Buy.", sender=f"s{number}@pens.example", subject=subject))
    sayso.run_desk()
    assert chat.messages() == []
    chat.pass_time(minutes=61)
    chat.start()
    chat.pass_time(minutes=61)
    (digest,) = chat.messages()
    assert "12 mails" in digest.text
    assert "And 2 more" in digest.text
    chat.press("Show 2")
    line = next(line for line in digest.text.splitlines() if line.startswith("2. "))
    assert line.partition(": ")[2] in chat.message(button="Mark handled").text


def test_a_bounce_alerts_each_reviewer_once(sayso, chat):
    sayso.mailbox.deliver(mails.bounce_of(sayso.sent_reply(), to=sayso.mailbox.address))
    chat.pass_time(seconds=1)
    chat.start()
    assert [len(chat.messages("Alert: bounced", name)) for name in ("owner", "sam")] == [1, 1]


@on_one_surface
def test_a_silent_courier_raises_an_alert_that_clears_when_it_is_back(sayso, chat):
    silence, database = SilenceCheck(sayso.services), sayso.services.database
    sayso.clock.advance(hours=8)  # The machine slept.
    for _ in range(3):
        assert sayso.owner.alerts() == []
        health.report(database, "process", "agent")
        silence.check()
        sayso.clock.advance(minutes=3)
    assert len(chat.messages("The courier process has been silent")) == len(chat.messages()) == 1
    health.report(database, "process", "courier")
    silence.check()
    assert sayso.owner.alerts() == []


def reply_with(chat, card, text, where="owner", **content):
    chat.listen()
    chat.service.say(chat.id_of("owner"), chat.id_of(where), text, card, **content)
    chat.wait_until_heard()


@pytest.mark.parametrize("where", ["owner", "group"])
@pytest.mark.parametrize(
    ("chat", "text", "content"),
    [
        ("telegram", None, rich(numbered("Unpack it", "Plug it in"))),
        ("telegram", None, {"photo": [], "caption": "Send this too"}),
        ("slack", "Send this too", {"subtype": "file_share"}),
    ],
    indirect=["chat"],
)
def test_a_reply_that_is_not_plain_text_changes_nothing_and_is_answered(
    sayso, chat, text, content, where
):
    chat.start(group=True)
    draft = sayso.bot.draft()
    reply_with(chat, chat.message(chat=where), text, where, **content)
    assert ["only plain text" in each for each in chat.service.answers] == [True]
    assert sayso.owner.status(draft) == "pending"


@pytest.mark.parametrize("chat", ["telegram"], indirect=True)
def test_a_groups_own_pictures_and_a_pin_get_no_answer(sayso, chat):
    chat.start(group=True)
    chat.service.say(chat.id_of("owner"), chat.id_of("owner"), None, pinned_message={})
    reply_with(chat, None, None, "group", photo=[])
    assert chat.service.answers == []


def test_a_refused_token_is_not_tried_at_every_round(chat, health_problems):
    chat.service.fail("revoked")
    before = len(chat.service.requests)
    for _ in range(20):
        chat.bot.listen()
    assert len(chat.service.requests) - before == 3
    assert "refuses the token" in str(health_problems())
