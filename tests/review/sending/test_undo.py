"""A send from a browser waits five seconds, in which it can be taken back."""

from unittest.mock import patch

import pytest
from sqlalchemy.exc import IntegrityError

from sayso.processes.server.context import ServerContext
from tests.support.browser import Browser, words_of
from tests.support.composer import Form
from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import text_of
from tests.support.shop import asks, open_shop, open_tasks

WORDS = "Dear Ada, it leaves tomorrow."


def test_undo_gives_back_a_pending_copy_with_the_edit_its_files_and_its_conditions(sayso):
    open_shop(sayso.site)
    sayso.restart()
    asks(sayso, "cancel")
    browser = Browser(sayso)
    form = Form(sayso, browser, f"/cards/{sayso.card()['id']}")
    form.send(message_text=WORDS, files=[("label.txt", b"A label")])
    (approved,), judged = sayso.approved("support"), len(sayso.classifier.questions)
    sayso.pass_time(seconds=2)
    undo = Form(sayso, browser, "/", "/undo")

    first, second = (undo.post(after=0).headers["location"] for _ in "12")
    sayso.pass_time(seconds=10)

    copy = sayso.card()
    assert first == second == f"/cards/{copy['id']}?done=undone"
    assert (copy["message_hash"], copy["edited_by"]) == (approved.message_hash, "owner")
    assert (sayso.sent(), len(sayso.classifier.questions)) == ([], judged)
    assert (sayso.last_mail()["approval_id"], len(open_tasks(sayso))) == (copy["id"], 1)
    Form(sayso, browser, first).send()
    assert sayso.approved("support")[0].conditions == approved.conditions
    sayso.pass_time(seconds=6)
    assert [text_of(each).strip() for each in sayso.sent()] == [WORDS]


def test_a_page_that_says_nothing_was_sent_does_not_tell_of_the_send_before(sayso, browser):
    cards = [sayso.bot.draft(subject=subject) for subject in "ab"]
    first, second = (Form(sayso, browser, f"/cards/{each['id']}") for each in cards)
    first.send()

    refused = second.refused(to="nobody")
    second.send()
    undone = Form(sayso, browser, "/", "/undo").post(after=0).headers["location"]

    assert "Sent to" not in refused.words + words_of(browser.client.get(undone))
    assert "Sent to" in words_of(browser.client.get("/"))


def test_an_undo_that_is_too_late_says_so(sayso, browser, open_card):
    sayso.receive()
    open_card().send()
    undo = Form(sayso, browser, "/", "/undo")
    sayso.pass_time(seconds=6)

    answer = undo.post()

    assert "It is too late to undo this. Sent." in words_of(answer)
    assert (len(sayso.sent()), sayso.owner.cards()) == (1, [])
    assert "/undo" not in browser.client.get("/").text


@pytest.mark.parametrize("typed", [{}, {"message_text": WORDS}], ids=["untouched", "edited"])
def test_the_old_page_does_not_send_again_what_was_undone(sayso, browser, open_card, typed):
    sayso.receive()
    form = open_card()
    form.send(**typed)
    Form(sayso, browser, "/", "/undo").post()

    form.post(**typed)
    sayso.pass_time(seconds=6)

    assert (sayso.sent(), len(sayso.owner.cards())) == ([], 1)


def test_neither_the_claim_nor_the_database_lets_it_leave_early(sayso, open_card):
    sayso.receive()
    open_card().send()
    (card,) = sayso.approved("support")
    sayso.site.tamper("UPDATE approvals SET due_at = NULL")

    assert (sayso.claims.next_ready("support"), sayso.claims.claim(card)) == (None, None)
    with pytest.raises(IntegrityError), sayso.services.database.write() as transaction:
        transaction.connection.exec_driver_sql("UPDATE approvals SET status = 'sending'")


def test_a_waiting_agent_hears_of_an_approval_only_once_it_cannot_be_undone(sayso, open_card):
    card = sayso.bot.draft()
    open_card().send()
    is_done = []

    async def watch(_server, look, has_come, _timeout):
        for seconds in (0, 6):
            sayso.clock.advance(seconds=seconds)
            is_done.append(has_come(look()))
        return look()

    with patch.object(ServerContext, "watch", watch):
        sayso.bot.get(f"/approvals/{card['id']}/wait")

    assert is_done == [False, True]


def test_an_approval_through_the_api_does_not_wait(sayso):
    sayso.owner.approve(sayso.bot.draft())

    sayso.run_until_idle()

    assert len(sayso.sent()) == 1


def test_a_clock_that_is_put_back_does_not_prolong_the_wait(sayso, open_card):
    sayso.bot.draft()
    open_card().send()

    sayso.clock.advance(hours=-1)
    sayso.run_server_job("clock")
    sayso.run_until_idle()

    assert len(sayso.sent()) == 1


def test_an_undone_send_frees_its_turn_under_the_cap_and_its_agent_waits_on(sayso):
    sayso.restart(agents={"bot": {"sends_per_hour": 1}})
    card, browser = sayso.bot.draft(), Browser(sayso)
    Form(sayso, browser, f"/cards/{card['id']}").send()
    page = Form(sayso, browser, "/", "/undo").post().headers["location"]

    waited = sayso.bot.get(f"/approvals/{card['id']}/wait", timeout=0).json()
    Form(sayso, browser, page).send()
    sayso.pass_time(seconds=6)

    assert (waited["status"], waited["supersedes"]) == ("pending", card["id"])
    assert len(sayso.sent()) == 1
