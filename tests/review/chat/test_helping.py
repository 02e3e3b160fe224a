"""Stop notices from which a mail is answered in a tap or two."""

from sayso.inbox import corrections
from tests.support.chats import on_one_surface
from tests.support.databases import both_databases
from tests.support.mails import ADA, SHOP, mail, text_of
from tests.support.site import WAITING

NO_NUMBER = "Where is my parcel?"
SAVED = {"Sorry": "We are sorry.", "Closed": "We are closed."}


@both_databases
def test_a_mail_with_no_number_gets_its_reply_in_two_taps(sayso, chat):
    sayso.site.add_record("1050", ADA, "packed")
    sayso.receive(NO_NUMBER)
    assert f"• 1050: packed\n• 1042: {WAITING}" in chat.message("Stopped").text

    chat.press("1050 · packed")
    sayso.run_desk()
    chat.press("Approve", "owner picked it")
    sayso.run_until_idle()

    assert ["packed" in text_of(each) for each in sayso.sent()] == [True]


@on_one_surface
def test_a_record_is_listed_with_its_date_and_as_text(sayso, chat):
    for row in sayso.site.rows:
        row |= {"made": "2026-03-02", "status": "@everyone /pause"}
    sayso.site.save_records()
    sayso.site.settings["records"]["requests"]["columns"]["date"] = "made"
    chat.start()
    sayso.receive(NO_NUMBER)
    notice = chat.message("1042: @everyone /pause, of 2026-03-02")
    assert "everyone" not in notice.parsed


@on_one_surface
def test_asking_for_the_number_makes_a_card_and_sends_nothing(sayso, chat):
    sayso.receive(NO_NUMBER)
    chat.press("Ask for the number")
    sayso.run_until_idle()
    assert "number" in chat.message(button="Approve").blocks[-1]
    assert sayso.sent() == []


@on_one_surface
def test_a_saved_replys_button_stays_bound_to_its_name(sayso, chat):
    sayso.site.configure(desk={"saved_replies": SAVED})
    chat.start()
    sayso.receive(NO_NUMBER)
    notice = chat.message()
    tokens = dict(notice.buttons)
    sayso.site.configure(desk={"saved_replies": {"Closed": SAVED["Closed"], "New": "Welcome."}})
    chat.start()

    assert "does not work" in chat.press_token(tokens["Reply: Sorry"], notice)
    chat.press_token(tokens["Reply: Closed"], notice)

    assert chat.message(button="Approve").blocks[-1].startswith("We are closed.")


@on_one_surface
def test_a_records_button_never_picks_another_record(sayso, chat):
    sayso.site.add_record("1050", ADA, "packed")
    sayso.receive(NO_NUMBER)
    notice = chat.message()
    token = notice.buttons["1050 · packed"]
    sayso.site.tamper("UPDATE inbound SET choices = replace(choices, '1050', '1043')")
    assert "does not work" in chat.press_token(token, notice)


def test_every_copy_of_a_notice_shows_who_has_it(sayso, chat):
    sayso.site.configure(policy={"approvers": ["owner", "sam"]})
    chat.start(group=True)
    sayso.receive(NO_NUMBER)
    chat.press("I'll take this", by="sam", chat="group")
    copies = [chat.message("Taken by sam", chat=where) for where in ("owner", "sam", "group")]
    chat.press("Release")
    assert not any("Taken" in each.text for each in copies)
    assert len(chat.service.messages) == 3


def test_ignoring_a_sender_is_undone_on_the_notice(sayso, chat):
    sayso.receive(NO_NUMBER)
    chat.press("Ignore this sender")
    sayso.receive(NO_NUMBER, subject="Again")
    (notice,) = chat.start().messages()
    assert ("Ignored by owner" in notice.text, list(notice.buttons)) == (True, ["Undo"])
    token = notice.buttons["Undo"]

    assert "2 mails" in chat.press_token(token, notice)
    sayso.run_desk()

    assert [bool(each.buttons) for each in chat.messages()] == [False, True, True]
    assert "undone already" in chat.press_token(token, notice)


@on_one_surface
def test_after_a_rejection_one_tap_notes_the_second_issue(sayso, chat):
    sayso.receive()
    chat.press("Reject")
    chat.press("There was a second issue")
    assert "There was a second issue" not in chat.message("owner noted a second issue").buttons
    with sayso.services.database.read() as connection:
        assert corrections.counts(connection, ["support"])["second_issue"] == 1


@on_one_surface
def test_a_notice_and_an_expired_card_that_close_by_themselves_are_edited(sayso, chat):
    questions = sayso.receive(NO_NUMBER), sayso.receive(subject="Another")
    chat.settle()
    chat.pass_time(minutes=31)
    for question in questions:
        sayso.mailbox.file_in_sent(mail("Done.", sender=SHOP, to=ADA, replying_to=question))
    sayso.run_desk()
    closed = chat.messages("Marked handled by a reply from the mail client.")
    assert [each.buttons for each in closed] == [{}, {}]
    assert chat.messages() == closed


@on_one_surface
def test_a_notice_that_was_joined_says_so(sayso, chat):
    question = sayso.receive(NO_NUMBER)
    notice = chat.message()
    sayso.receive("It is order 1042.", replying_to=question)
    assert chat.messages() == [notice, chat.message(button="Approve")]
    assert ("judged together" in notice.text, notice.buttons) == (True, {})
