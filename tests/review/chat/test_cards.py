"""What a card shows and what its buttons do, alike in Telegram and Slack."""

from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.gate import queries
from sayso.gate.outcome import Unknown
from sayso.processes.courier.dispatch import MailCarrier
from sayso.review.card import card_of
from sayso.review.chat.adapter import MAX_SPANS, Span, size, split
from tests.support import mails
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.mailboxes import make_mailbox
from tests.support.site import SIGNATURE, WAITING, Site

NEW_TEXT = "Dear Ada,\n\nWe have <all> we need & more."


@both_databases
def test_a_card_shows_the_whole_case_and_approve_sends_it_once(sayso, chat):
    sayso.receive()
    card, text = chat.message(button="Approve"), sayso.card()["message_text"]
    for fact in (mails.ADA, "Not verified", "status of request 1042", WAITING, "Expires", text):
        assert fact in card.text
    assert list(card.buttons) == ["Approve", "Edit", "Reject", "Correct the request"]
    token = card.buttons["Approve"]
    assert sayso.card()["id"].removeprefix("apr_") not in token

    assert "Approved" in chat.press_token(token, card)
    assert "Nothing was changed" in chat.press_token(token, card)
    chat.pass_time(seconds=1)

    assert [mails.text_of(each) for each in sayso.sent()] == [text]
    assert "Sent. Approved by owner." in card.text
    assert (chat.messages(), card.buttons) == ([card], {})


@pytest.mark.parametrize(("who", "answer"), [("stranger", "not a reviewer"), ("sam", "approver")])
def test_only_an_approvers_press_or_reply_counts(sayso, chat, who, answer):
    chat.start(group=True)
    draft = sayso.bot.draft()
    assert answer in chat.press("Approve", by=who, chat="group")
    assert answer in chat.reply(NEW_TEXT, by=who, chat="group")
    assert sayso.owner.cards() == [sayso.owner.now(draft)]
    assert chat.messages(chat="sam") == []


def test_every_copy_of_a_card_shows_who_decided(sayso, chat):
    chat.start(group=True)
    sayso.bot.draft()
    chat.press("Reject", chat="group")
    for where in ("owner", "group"):
        (card,) = chat.messages("Rejected. Nothing was sent. Decided by owner.", where)
        assert card.buttons == {}


def test_a_mailbox_with_owners_never_reaches_the_group(sayso, chat):
    sayso.site.configure(mailbox={"owners": ["owner"]})
    chat.start(group=True)
    sayso.receive("Where is my order?")
    sayso.mailbox.deliver(mails.bounce_of(sayso.sent_reply(), to=sayso.mailbox.address))
    sayso.bot.draft()
    chat.pass_time(seconds=1)
    assert all(chat.messages(text) for text in ("Stopped", "Alert", "For approval"))
    assert chat.messages(chat="group") == chat.messages(chat="sam") == []


def test_a_reply_makes_a_new_card_and_the_old_button_sends_nothing(sayso, chat):
    sayso.receive()
    old = chat.message()
    token = old.buttons["Approve"]
    assert "Reply to this card" in chat.press("Edit")
    assert "new card" in chat.reply(NEW_TEXT)

    assert "Replaced by an edited version" in old.text
    assert "Replaced by an edited version" in chat.press_token(token, old)
    assert "cannot be edited" in chat.say("A third text", reply_to=old)
    sayso.run_until_idle()
    assert sayso.sent() == []

    chat.press("Approve", "Edited by owner")
    sayso.run_until_idle()
    assert [mails.text_of(each) for each in sayso.sent()] == [NEW_TEXT]


def test_a_typed_yes_neither_approves_nor_becomes_the_message(sayso, chat):
    draft = sayso.bot.draft()
    for word in ("yes", "OK!", "Send it", "👍", ":+1:", "/approve", "no"):
        assert "Typing never decides" in chat.reply(word)
    assert "Typing never decides" in chat.say("yes")
    assert [card["id"] for card in sayso.owner.cards()] == [draft["id"]]


def test_talk_in_the_group_gets_no_answer(sayso, chat):
    chat.start(group=True)
    assert chat.say("Lunch?", chat="group") is None
    assert chat.id_of("group") in chat.say("/id", by="stranger", chat="group")


def test_a_long_card_comes_whole_in_parts_with_its_buttons_last(sayso, chat):
    text = "".join(f"Line {number} 😀😀 & <b>more</b>\n" for number in range(240)) + "😀" * 3000
    text = sayso.bot.draft(message_text=text)["message_text"]
    *parts, last = chat.messages()
    assert "".join(block for part in parts for block in part.blocks) == text
    assert not any(part.buttons for part in parts)
    assert "Approve" in last.buttons
    assert "new card" in chat.say(NEW_TEXT, reply_to=parts[0])


def test_a_card_too_long_for_a_chat_has_no_approve(sayso, chat):
    sayso.bot.draft(message_text="a" + "\u200b" * 50_000)
    (card,) = chat.messages()
    assert "decide in the browser" in card.text
    assert "Approve" not in card.buttons


def test_a_card_arrives_with_every_character(sayso, chat):
    text = " * 2 mugs <blue> [gift\ta\u030a \u202egift"
    sayso.bot.draft(recipient_id="mara_k@home.example", message_text=text)
    card = chat.message(button="Approve")
    spelled = text.replace("\u202e", "⟦U+202E⟧")
    if chat.kind == "telegram":
        spelled = spelled.replace("\t", "⟦U+0009⟧").replace("\u030a", "⟦U+030A⟧")
    assert card.blocks == [f"{spelled}\n\n{SIGNATURE}"]
    assert "To: mara_k@home.example" in card.text


def test_a_customer_cannot_forge_lines_mentions_commands_or_links(sayso, chat):
    bait = "<!channel> @everyone /start https://evil.example *bold*"
    sender = f'"{bait}" <{mails.ADA}>'
    sayso.receive(f"Status of 1042?\nStatus: refunded\n{bait}", subject=bait, sender=sender)
    sayso.classifier.says(is_sure=False)
    sayso.receive(f"1043 {bait}\nStatus: refunded", subject=bait, sender="ben@customer.example")
    assert len(chat.messages(bait)) == 2
    for message in chat.messages():
        assert "│ Status: refunded" in message.text
        assert "\nStatus: refunded" not in message.text
        assert not any(piece in message.parsed for piece in bait.split())
        assert not message.has_previews


def test_one_reminder_comes_before_expiry(sayso, chat):
    sayso.bot.draft()
    card = chat.message()
    chat.pass_time(minutes=20)
    assert chat.messages("Reminder") == []
    chat.pass_time(minutes=4)
    chat.start()
    chat.pass_time(minutes=2)
    assert [each.reply_to for each in chat.messages("Reminder")] == [card.ref]


def test_a_press_after_expiry_sends_nothing(sayso, chat):
    draft = sayso.bot.draft()
    card = chat.message()
    sayso.clock.advance(minutes=31)
    assert "Expired" in chat.press_token(card.buttons["Approve"], card)
    assert sayso.owner.status(draft) == "expired"


def test_draft_again_reruns_a_desks_mail_with_todays_facts(sayso, chat):
    sayso.receive()
    old = chat.message()
    chat.pass_time(minutes=31)
    assert chat.messages() == [old]
    sayso.site.change_record("1042", status="shipped")
    chat.press("Draft again", "Expired")
    chat.pass_time(seconds=1)
    assert "shipped" in chat.message(button="Approve").text
    assert old.buttons == {}


def test_an_agents_expired_draft_is_renewed_once_and_stays_its_own(sayso, chat):
    sayso.bot.draft()
    old = chat.message()
    chat.pass_time(minutes=31)
    token = old.buttons["Renew"]
    chat.press_token(token, old)
    assert "Nothing was changed" in chat.press_token(token, old)
    assert (sayso.card()["created_by"], sayso.card()["message_text"]) == ("bot", old.blocks[0])
    assert old.buttons == {}


def test_draft_again_keeps_the_words_that_a_person_wrote(sayso, chat):
    sayso.receive("Where is my order?")
    chat.reply(NEW_TEXT, "Stopped")
    text = sayso.card()["message_text"]
    chat.pass_time(minutes=31)
    chat.press("Draft again")
    assert sayso.card()["message_text"] == text


@pytest.mark.parametrize(("label", "status"), [("It was sent", "sent"), ("It was not", "failed")])
def test_an_unknown_send_alerts_and_offers_both_choices(sayso, chat, monkeypatch, label, status):
    monkeypatch.setattr(MailCarrier, "send", lambda *_, **__: Unknown("No answer came."))
    draft = sayso.bot.draft()
    chat.press("Approve")
    chat.pass_time(seconds=1)
    assert len(chat.messages("Alert: outcome unknown")) == 1
    assert "still looking" in chat.press("It was not")
    chat.pass_time(days=1)
    chat.press(label)
    assert sayso.owner.status(draft) == status


texts = st.text("ab \n😀", max_size=300)
spans = st.lists(st.builds(Span, texts, st.sampled_from(["plain", "block"])), max_size=20)


def styled_characters(spans):
    return [(character, span.style) for span in spans for character in span.text]


@given(spans, st.integers(2, 200))
def test_parts_fit_and_hold_every_character_in_its_style(spans, limit):
    parts = list(split(spans, limit))
    assert all(0 < size(part) <= limit for part in parts)
    assert styled_characters(span for part in parts for span in part) == styled_characters(spans)


def test_a_part_holds_no_more_styles_than_telegram_keeps():
    assert max(map(len, split([Span("a", "value"), Span(" ")] * 500, 4000))) == MAX_SPANS


@pytest.mark.parametrize(("kind", "host"), [("gmail", "mail.google.com"), ("outlook", "outlook.")])
def test_a_card_links_to_the_thread_in_the_mailbox(tmp_path, request, kind, host):
    with (
        closing(make_mailbox(kind, tmp_path, request)) as mailbox,
        closing(InProcess(Site(tmp_path, mailbox))) as sayso,
    ):
        sayso.receive()
        with sayso.services.database.read() as connection:
            card = card_of(sayso.services, queries.get(connection, sayso.card()["id"]))
    assert card.thread_url.startswith(f"https://{host}")


def test_a_chat_card_links_to_its_attachments(sayso, chat):
    chat.start_with_a_public_address()
    card = sayso.bot.draft(attachments=[sayso.bot.upload(b"terms").json()["sha256"]])
    assert f"/cards/{card['id']}" in chat.message("Download its files").text
