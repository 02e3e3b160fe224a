"""Typed words outlast their card, and leave only once their writer has seen what changed."""

import pytest

from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.mails import ADA, SHOP, mail, text_of
from tests.support.shop import ABROAD, HELP, asks, asks_about, open_shop, save_help
from tests.support.site import WAITING

WORDS = "Dear Ada, it leaves tomorrow."
LABEL = ("label.txt", b"A label")


def left(sayso):
    sayso.pass_time(seconds=6)
    return [text_of(each).strip() for each in sayso.sent()]


@pytest.mark.parametrize("typed", [{}, {"message_text": WORDS}], ids=["untouched", "edited"])
@pytest.mark.parametrize("since", ["unswept", "expired", "made afresh"])
def test_a_send_for_an_expired_card_goes_through_if_nothing_changed(sayso, open_card, typed, since):
    sayso.receive()
    form = open_card()
    sayso.clock.advance(minutes=31)
    if since != "unswept":
        sayso.run_until_idle()
    if since == "made afresh":
        sayso.owner.post("/inbound/draft-again")
        sayso.run_desk()

    form.send(**typed)

    assert left(sayso) == [typed.get("message_text", form["message_text"].strip())]
    assert sayso.owner.cards("sent")[0]["edited_by"] == ("owner" if typed else None)
    assert sayso.owner.cards() == []


def test_an_agents_expired_draft_is_renewed_by_its_send(sayso, open_card):
    card = sayso.bot.draft()
    form = open_card()
    sayso.pass_time(minutes=31)

    form.send(message_text=WORDS)

    assert left(sayso) == [WORDS]
    assert sayso.bot.get(f"/approvals/{card['id']}/wait", timeout=0).json()["status"] == "sent"


@pytest.mark.parametrize("is_noticed", [True, False], ids=["withdrawn", "still pending"])
def test_changed_facts_under_an_edit_are_shown_for_a_second_tap(sayso, open_card, is_noticed):
    sayso.receive()
    form = open_card()
    sayso.site.change_record("1042", status="approved")
    if is_noticed:
        sayso.pass_time(minutes=1)

    again = form.refused(message_text=WORDS, files=[LABEL])

    assert WAITING in again.words
    assert (again["message_text"], left(sayso)) == (WORDS, [])
    again.send()
    assert left(sayso) == [WORDS]
    assert [each.get_filename() for each in sayso.sent()[0].iter_attachments()] == ["label.txt"]


def test_a_double_tap_does_not_skip_what_has_changed(sayso, open_card):
    sayso.receive()
    form = open_card()
    sayso.site.change_record("1042", status="approved")

    again = form.refused(message_text=WORDS).refused(after=-0.5)

    assert ("just as the page opened" in again.words, left(sayso)) == (True, [])
    assert f"was {WAITING} and is now approved" in again.words


def test_words_for_a_request_that_was_corrected_meanwhile_become_the_reviewers_own(
    sayso, open_card
):
    sayso.receive()
    form = open_card()
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/correct", {"requests": ["complaint"]})
    sayso.run_desk()

    again = form.refused(message_text=WORDS)
    again.send()

    assert "Request: complaint" in again.words
    assert (left(sayso), sayso.owner.cards("sent")[0]["created_by"]) == ([WORDS], "owner")


def test_a_reviewer_who_asks_the_desk_again_gets_its_words_and_not_their_own(sayso, open_card):
    sayso.receive()
    sayso.owner.decide(
        "reject", sayso.owner.decide("edit", sayso.card(), {"message_text": WORDS}).json()
    )
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/rerun")
    sayso.run_desk()

    assert open_card()["message_text"] == sayso.card()["message_text"]


def test_an_expired_reply_of_ones_own_comes_back_with_its_copy_and_its_file(sayso, open_stop):
    open_stop().post(message_text=WORDS, cc="bo@elsewhere.example", files=[LABEL])
    first = sayso.card()
    sayso.pass_time(minutes=31)

    sayso.owner.post("/inbound/draft-again")

    assert sayso.card()["message_hash"] == first["message_hash"]


def test_the_desks_outdated_words_are_never_offered_for_a_second_tap(sayso, open_card):
    sayso.receive()
    form = open_card()
    sayso.site.change_record("1042", status="approved")

    answer = form.post()

    assert answer.headers["location"].endswith("/result?done=outdated")
    assert left(sayso) == []
    assert "approved" in sayso.card()["message_text"]


def test_changed_facts_beside_a_stop_are_shown_each_time_they_change(sayso, open_stop):
    form = open_stop()
    sayso.site.change_record("1042", status="approved")

    again = form.refused(message_text=WORDS)
    sayso.site.change_record("1042", status="refused")
    once_more = again.refused()

    assert (WAITING in again.words, left(sayso)) == (True, [])
    once_more.send()
    assert left(sayso) == [WORDS]


def test_words_for_someone_who_is_no_contact_any_more_become_the_reviewers_own(sayso, open_card):
    sayso.receive()
    form = open_card()
    sayso.site.change_record("1042", email="bo@example.org")

    again = form.refused(message_text=WORDS)
    again.send()

    assert "bo@example.org" in again.words
    assert (left(sayso), sayso.owner.cards("sent")[0]["created_by"]) == ([WORDS], "owner")


def test_a_changed_passage_is_shown_as_it_was_and_is(sayso):
    open_shop(sayso.site)
    sayso.restart()
    asks_about(sayso, ABROAD)
    form = Form(sayso, Browser(sayso), f"/cards/{sayso.card()['id']}")
    save_help(sayso.site, HELP.replace("9 euros", "12 euros"))

    again = form.refused(message_text=WORDS)

    assert ("9 euros" in again.words, "12 euros" in again.words, left(sayso)) == (True, True, [])
    again.send()
    assert left(sayso) == [WORDS]


def test_a_passage_that_was_put_in_is_checked_again(sayso):
    open_shop(sayso.site)
    sayso.restart()
    asks(sayso, "complaint", text="Order 1042 takes far too long.")
    browser = Browser(sayso)
    form = Form(sayso, browser, f"/mail/{sayso.last_mail()['id']}")
    (found,) = browser.client.get(f"{form.action}/passages", params={"q": "norway"}).json()
    form = form.refused("/insert", insert=found["key"])
    save_help(sayso.site, HELP.replace("9 euros", "12 euros"))

    again = form.refused()

    assert "is now We ship to every country" in again.words
    assert ("9 euros" in again["message_text"], left(sayso)) == (True, [])


def test_a_reply_can_be_written_while_the_help_pages_cannot_be_read(sayso):
    open_shop(sayso.site)
    sayso.restart()
    asks(sayso, "complaint", text="Order 1042 takes far too long.")
    (sayso.site.folder / "help.md").unlink()

    Form(sayso, Browser(sayso), f"/mail/{sayso.last_mail()['id']}").send(message_text=WORDS)

    assert left(sayso) == [WORDS]


def test_the_desks_words_that_are_kept_in_spite_of_a_change_count_as_edited(sayso, open_card):
    sayso.receive()
    form = open_card()
    sayso.site.change_record("1042", status="approved")

    form.refused(message_text=WORDS).send(message_text=form["message_text"])

    assert sayso.owner.cards("approved")[0]["edited_by"] == "owner"


def test_after_a_newer_mail_the_second_tap_answers_that_one(sayso, open_card):
    question = sayso.receive()
    form = open_card()
    newer = sayso.receive("Is request 1042 lost?", replying_to=question)

    again = form.refused(message_text=WORDS)

    assert "The customer wrote again" in again.words
    again.send()
    assert (left(sayso), sayso.owner.cards()) == ([WORDS], [])
    assert sayso.sent()[0]["In-Reply-To"] == newer["Message-ID"]


def test_a_colleagues_answer_from_the_mailbox_asks_for_a_second_tap(sayso, open_card):
    question = sayso.receive()
    form = open_card()
    sayso.mailbox.file_in_sent(mail("On its way.", sender=SHOP, to=ADA, replying_to=question))
    sayso.run_desk()

    again = form.refused(message_text=WORDS)

    assert ("A colleague answered" in again.words, left(sayso)) == (True, [])
    again.send()
    assert left(sayso) == [WORDS]


def test_a_reply_never_doubles_one_that_a_colleague_has_just_approved(sayso, open_card):
    sayso.receive()
    form = open_card()
    sayso.owner.approve(sayso.card())

    again = form.refused(message_text=WORDS)
    assert "has just approved another reply" in again.words
    sayso.run_until_idle()

    assert "Answered by owner" in again.refused().words
    assert len(left(sayso)) == 1


@pytest.mark.parametrize(
    ("action", "body", "news"),
    [("reject", {"note": "Wrong tone"}, "Wrong tone"), ("edit", {"message_text": "Mine"}, "Mine")],
)
def test_a_colleagues_decision_is_not_overridden_unseen(sayso, open_card, action, body, news):
    sayso.receive()
    form = open_card()
    sayso.owner.decide(action, sayso.card(), body)

    again = form.refused(message_text=WORDS)

    assert (news in again.words, left(sayso)) == (True, [])


def test_an_edit_comes_back_on_the_fresh_card_after_its_own_was_withdrawn(sayso, open_card):
    sayso.receive()
    sayso.owner.decide("edit", sayso.card(), {"message_text": WORDS})
    sayso.site.change_record("1042", status="approved")
    sayso.pass_time(minutes=1)

    form = open_card()

    assert (form["message_text"], WAITING in form.words) == (WORDS, True)
    form.send()
    assert left(sayso) == [WORDS]


def test_words_that_a_browser_restores_are_checked_against_their_own_page(sayso, open_card):
    sayso.receive()
    earlier = open_card()["seal"]
    sayso.site.change_record("1042", status="approved")
    sayso.pass_time(minutes=1)

    again = open_card().refused(message_text=WORDS, earlier=earlier)

    assert left(sayso) == []
    again.send()
    assert left(sayso) == [WORDS]
