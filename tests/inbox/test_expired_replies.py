"""What a person wrote, chose or edited outlives its card, and never with stale facts."""

from contextlib import closing

import pytest

from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.mails import text_of
from tests.support.site import WAITING

EDIT = "Dear Ada, only your passport is missing."


def expire(sayso):
    sayso.pass_time(minutes=31)
    assert sayso.owner.cards() == []


def act(sayso, action, body=None):
    response = sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/{action}", body)
    assert response.is_success, response.text
    sayso.run_desk()


def page_of_card(sayso):
    return Browser(sayso).read(f"/cards/{sayso.card()['id']}")


def expired_edit(sayso):
    sayso.receive()
    sayso.owner.decide("edit", sayso.card(), {"message_text": EDIT})
    expire(sayso)


def expired_saved_reply(sayso):
    sayso.classifier.says("complaint")
    sayso.receive("Request 1042 takes far too long.")
    act(sayso, "saved-reply", {"name": "Status"})
    expire(sayso)


def draft_one_again(sayso):
    act(sayso, "rerun")


def draft_all_again(sayso):
    assert sayso.owner.post("/inbound/draft-again").json() == {"count": 1}
    sayso.run_desk()


every_way = pytest.mark.parametrize("draft_again", [draft_one_again, draft_all_again])


@every_way
def test_an_expired_edit_comes_back_word_for_word_and_is_sent(sayso, draft_again):
    expired_edit(sayso)
    draft_again(sayso)
    assert "Edited by owner" in page_of_card(sayso)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert [text_of(each) for each in sayso.sent()] == [EDIT]


def test_carried_words_are_still_withdrawn_when_the_record_changes(sayso):
    expired_edit(sayso)
    draft_one_again(sayso)
    carried = sayso.card()
    sayso.site.change_record("1042", status="cancelled")
    sayso.run_desk()
    assert (carried["message_text"], sayso.owner.status(carried)) == (EDIT, "superseded")


def test_the_card_says_what_changed_under_carried_words(sayso):
    expired_edit(sayso)
    sayso.site.change_record("1042", status="cancelled")
    draft_one_again(sayso)
    page = page_of_card(sayso)
    assert sayso.card()["message_text"] == EDIT
    assert f"status was “{WAITING}”, and is now “cancelled”" in page
    assert "written before that change" in page


def test_words_are_not_carried_to_someone_who_has_left_the_record(sayso):
    expired_edit(sayso)
    sayso.site.change_record("1042", email="new@customer.example")
    draft_one_again(sayso)
    assert (sayso.owner.cards(), sayso.last_mail()["reasons"]) == ([], ["sender_not_authorized"])


@every_way
def test_a_saved_reply_is_filled_in_afresh(sayso, draft_again):
    sayso.restart(desk={"saved_replies": {"Status": "It is {status}."}})
    expired_saved_reply(sayso)
    sayso.site.change_record("1042", status="cancelled")
    draft_again(sayso)
    assert sayso.card()["message_text"].startswith("It is cancelled.")


def test_draft_again_in_a_chat_does_not_send_the_old_status(local_site):
    local_site.configure(desk={"saved_replies": {"Status": "It is {status}."}})
    with closing(SteppedChat("telegram", local_site)) as chat:
        sayso = chat.sayso
        sayso.classifier.says("complaint")
        sayso.receive("Request 1042 takes far too long.")
        act(sayso, "saved-reply", {"name": "Status"})
        chat.message("It is awaiting", button="Approve")
        expire(sayso)
        local_site.change_record("1042", status="cancelled")
        chat.press("Draft again")
        chat.press("Approve", "and is now “cancelled”")
        sayso.run_until_idle()
        assert [text_of(each).partition("\n")[0] for each in sayso.sent()] == ["It is cancelled."]


def test_the_page_of_a_stop_brings_an_expired_reply_back(sayso):
    sayso.classifier.says("refund_status")
    sayso.receive("I want my money back.")
    act(sayso, "reply", {"message_text": "It is on its way."})
    expire(sayso)
    browser, path = Browser(sayso), f"/mail/{sayso.last_mail()['id']}"
    assert "It is on its way." in browser.read(path)
    assert sayso.card()["message_text"].count("Kind regards") == 1


def test_an_edit_that_expired_overnight_is_there_when_work_starts(sayso):
    sayso.receive()
    sayso.owner.decide("edit", sayso.card(), {"message_text": EDIT})
    until = sayso.clock().replace(year=sayso.clock().year + 1, month=1, day=1)
    sayso.restart(working_hours={"days": {"mon-sun": "00:00-24:00"}, "closed_on": [until.date()]})
    sayso.pass_time(seconds=(until - sayso.clock()).total_seconds())
    assert sayso.owner.cards() == []
    sayso.pass_time(days=1)
    assert sayso.card()["message_text"] == EDIT


def test_the_change_still_shows_when_the_words_are_carried_a_second_time(sayso):
    expired_edit(sayso)
    sayso.site.change_record("1042", status="cancelled")
    draft_one_again(sayso)
    expire(sayso)
    draft_one_again(sayso)
    assert "written before that change" in page_of_card(sayso)
