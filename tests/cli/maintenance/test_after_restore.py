"""Nothing that may have left since the backup leaves again without a warning."""

import os
import time
from contextlib import closing

import pytest

from sayso.gate.tokens import id_of
from sayso.inbox import closing as closed
from tests.cli.maintenance.steps import back_up, go_back_to, is_warned, snapshot, succeeds
from tests.support.api import Api
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.databases import both_databases
from tests.support.mails import ADA, bounce_of, mail


def lose_the_sent_folder(sayso):
    for path in sayso.mailbox.outbox.glob("new/*"):
        path.unlink()


@both_databases
def test_what_was_approved_is_looked_for_and_never_sent(sayso):
    left = sayso.owner.approve(sayso.bot.draft(subject="Left"))
    stayed = sayso.owner.approve(sayso.bot.draft(subject="Stayed"))
    backup = back_up(sayso)
    sayso.post.send_next()

    report = go_back_to(sayso, backup)
    sayso.run_until_idle()

    assert (sayso.owner.status(left), sayso.owner.status(stayed)) == ("sent", "send_unknown")
    assert (len(sayso.sent()), sayso.owner.alerts(stayed)) == (1, ["send_unknown"])
    assert "will be looked for: 2." in report
    succeeds(sayso.site, "audit", "verify")


def test_a_send_that_was_under_way_is_looked_for(sayso, monkeypatch):
    card, backups = sayso.owner.approve(sayso.bot.draft()), []
    renew = sayso.claims.renew
    monkeypatch.setattr(
        sayso.claims, "renew", lambda claimed: backups.append(back_up(sayso)) or renew(claimed)
    )
    sayso.post.send_next()

    go_back_to(sayso, backups[0])
    sayso.run_until_idle()

    assert (sayso.owner.now(card)["reason"], len(sayso.sent())) == ("reconciled", 1)


def test_what_was_pending_is_asked_again_with_a_warning_that_outlasts_an_edit(sayso):
    old = sayso.bot.draft(key="one")
    go_back_to(sayso, back_up(sayso))
    succeeds(sayso.site, "restore", "--settled")

    new = sayso.card()
    assert sayso.owner.decide("approve", old).status_code == 409
    assert sayso.bot.draft(key="one")["superseded_by"] == new["id"]
    assert "may have been sent" in new["status_text"]
    assert "may have been sent already" in Browser(sayso).read(f"/cards/{new['id']}")
    edited = sayso.owner.decide("edit", new, {"message_text": "Tomorrow."}).json()
    assert is_warned(sayso, edited)
    sayso.owner.approve(edited)
    sayso.run_until_idle()
    assert len(sayso.sent()) == 1


@pytest.mark.parametrize("facts_change", [False, True])
def test_a_card_that_turns_out_to_have_left_is_withdrawn(sayso, facts_change):
    sayso.receive()
    sayso.bot.draft()
    backup = back_up(sayso)
    for card in sayso.owner.cards():
        sayso.owner.approve(card)
    sayso.run_until_idle()
    if facts_change:
        sayso.site.change_record("1042", status="shipped")

    go_back_to(sayso, backup)
    sayso.run_until_idle()

    assert (sayso.owner.cards(), len(sayso.sent())) == ([], 2)
    assert sayso.last_mail()["reasons"] == ["already_answered"]


def stops_in(sayso):
    stops = sayso.owner.get("/inbound", outcome="manual_review").json()["items"]
    return [stop for stop in stops if not stop["handled_by"]]


def answer_by_hand(sayso):
    path = f"/inbound/{sayso.last_mail()['id']}/reply"
    return sayso.owner.post(path, {"message_text": "We will call you."}).json()


@pytest.mark.parametrize("backed_up", ["before the mail", "as a stop", "pending", "approved"])
def test_a_stop_whose_reply_has_left_leaves_the_queue(sayso, backed_up):
    backups = {"before the mail": back_up(sayso, "1")}
    sayso.receive("Hello?")
    backups["as a stop"] = back_up(sayso, "2")
    card = answer_by_hand(sayso)
    backups["pending"] = back_up(sayso, "3")
    sayso.owner.approve(card)
    backups["approved"] = back_up(sayso, "4")
    sayso.run_until_idle()

    go_back_to(sayso, backups[backed_up])
    sayso.run_until_idle()

    assert (stops_in(sayso), sayso.owner.cards(), len(sayso.sent())) == ([], [], 1)


@pytest.mark.parametrize("meanwhile", ["nothing", "expired", "rewritten", "record changed"])
def test_a_mail_leaves_the_queue_whatever_became_of_the_card_that_asked_again(sayso, meanwhile):
    sayso.receive()
    backup = back_up(sayso)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    (copy,) = sayso.mailbox.outbox.glob("new/*")
    filed_late = copy.rename(sayso.site.folder / "copy")
    go_back_to(sayso, backup)
    if meanwhile == "record changed":
        sayso.site.change_record("1042", status="shipped")
    elif meanwhile != "nothing":
        sayso.clock.advance(days=3)
    sayso.run_until_idle()
    if meanwhile == "rewritten":
        answer_by_hand(sayso)

    filed_late.rename(copy)
    sayso.run_until_idle()

    assert (stops_in(sayso), sayso.owner.cards()) == ([], [])


def test_a_reply_that_was_called_unsent_after_the_restore_and_turns_up_closes_its_stop(sayso):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    backup = back_up(sayso)
    sayso.run_until_idle()
    (copy,) = sayso.mailbox.outbox.glob("new/*")
    filed_late = copy.rename(sayso.site.folder / "copy")
    go_back_to(sayso, backup)
    sayso.pass_time(days=1)
    sayso.owner.post(f"/approvals/{card['id']}/resolve", {"was_sent": False})
    assert len(stops_in(sayso)) == 1

    filed_late.rename(copy)
    sayso.run_until_idle()

    assert stops_in(sayso) == []


def test_a_reply_that_left_before_the_restore_and_bounced_stays_in_the_queue(sayso):
    sayso.receive()
    backup = back_up(sayso)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    sayso.mailbox.deliver(bounce_of(sayso.sent()[0]))

    go_back_to(sayso, backup)
    sayso.run_until_idle()

    assert [stop["reasons"] for stop in stops_in(sayso)] == [["reply_bounced"]]
    assert (sayso.owner.cards(), sayso.owner.alerts()) == ([], ["bounced"])


def test_mail_taken_in_again_is_stopped_by_a_copy_that_the_database_never_heard_of(sayso):
    backup = back_up(sayso)
    sayso.sent_reply()

    go_back_to(sayso, backup)
    sayso.run_until_idle()

    stop = sayso.last_mail()
    assert (stop["reasons"], sayso.owner.cards()) == (["already_answered"], [])
    assert stop["handled_by"] == closed.BY_A_REPLY
    written = sayso.owner.post(f"/inbound/{stop['id']}/reply", {"message_text": "Hello."})
    assert is_warned(sayso, written.json())


def test_a_stop_that_is_taken_in_again_has_the_warning(sayso):
    backup = back_up(sayso)
    sayso.receive("Hello?")
    go_back_to(sayso, backup)
    sayso.run_until_idle()
    page = Browser(sayso).read(f"/mail/{sayso.last_mail()['id']}")
    assert "may have been answered already" in page


def test_mail_taken_in_again_has_the_warning_and_later_mail_has_none(sayso):
    backup = back_up(sayso)
    sayso.sent_reply()
    lose_the_sent_folder(sayso)
    go_back_to(sayso, backup)
    succeeds(sayso.site, "restore", "--settled")
    seen = set(sayso.mailbox.inbox.glob("new/*"))
    sayso.mailbox.deliver(mail("Where is order 1043?", sender="ben@customer.example"))
    (later,) = set(sayso.mailbox.inbox.glob("new/*")) - seen
    os.utime(later, (time.time() + 600,) * 2)

    sayso.run_desk()

    assert [is_warned(sayso, card) for card in sayso.owner.cards()] == [True, False]


def test_no_standing_rule_approves_until_a_person_calls_the_restore_settled(sayso):
    rule = {"agent": "bot", "channel": "email", "recipient": ADA, "max_per_hour": 9}
    sayso.restart(policy={"auto_send": {"enabled": True, "rules": [rule]}})
    backup = back_up(sayso)
    assert sayso.bot.draft(key="report-7")["status"] == "approved"
    sayso.run_until_idle()

    go_back_to(sayso, backup)
    repeated = sayso.bot.draft(key="report-7")
    sayso.run_until_idle()
    assert (repeated["status"], is_warned(sayso, repeated)) == ("pending", True)
    assert len(sayso.sent()) == 1

    succeeds(sayso.site, "restore", "--settled")
    assert sayso.bot.draft(subject="Next")["status"] == "approved"
    assert is_warned(sayso, repeated)


def test_a_draft_that_was_changed_in_the_database_is_not_asked_again(sayso):
    card = sayso.bot.draft()
    sayso.site.tamper("UPDATE approvals SET message_text = 'Pay now.'")

    go_back_to(sayso, back_up(sayso))

    assert (sayso.owner.now(card)["reason"], sayso.owner.cards()) == ("tampered", [])


def test_a_used_link_and_a_token_revoked_since_stay_dead(sayso):
    link, leaked, kept = sayso.services.sign_in_link("owner"), sayso.bot.token, sayso.owner.token
    backup = back_up(sayso)
    sayso.client.post(link)
    succeeds(sayso.site, "token", "revoke", id_of(leaked))

    go_back_to(sayso, backup)

    answers = [Api(sayso.client, token).get("/approvals").status_code for token in (leaked, kept)]
    assert (sayso.client.post(link).status_code, answers) == (401, [401, 200])


def test_a_chat_button_from_before_approves_nothing(site):
    with closing(SteppedChat("telegram", site)) as chat:
        chat.sayso.bot.draft()
        old = chat.message(button="Approve")
        token = old.buttons["Approve"]
        go_back_to(chat.sayso, back_up(chat.sayso))
        chat.start()

        chat.press_token(token, old)

        assert [card["approved_by"] for card in chat.sayso.owner.cards("")] == [None, None]
        assert chat.message("may have been sent already", button="Approve")


def test_a_chat_hears_of_a_rollback_under_it_and_gets_the_new_card(site):
    with closing(SteppedChat("telegram", site)) as chat:
        sayso = chat.sayso
        sayso.bot.draft(subject="Waiting")
        chat.message("Waiting", button="Approve")
        roll_back = snapshot(site)
        for number in range(4):
            sayso.owner.approve(sayso.bot.draft(subject=f"Left {number}"))
        sayso.run_until_idle()
        sayso.bot.draft(subject="Lost")
        chat.message("Lost", button="Approve")

        roll_back()
        sayso.run_until_idle()

        assert chat.message("gone back in time")
        assert chat.message("may have been sent already", button="Approve")
