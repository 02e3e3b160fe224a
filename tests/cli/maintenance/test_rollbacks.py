"""A database that goes back in time without `sayso restore`."""

import shutil
from contextlib import closing

import pytest

from sayso.processes.server.jobs import retention
from tests.cli.maintenance.steps import (
    back_up,
    copy_sqlite,
    go_back_to,
    is_warned,
    sent_and_forgotten,
    snapshot,
    succeeds,
)
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.installation import Installation
from tests.support.mails import ADA
from tests.support.site import Site
from tests.support.waiting import eventually

BEN = "ben@customer.example"


def sends_with_no_alarm(sayso):
    card = sayso.owner.approve(sayso.bot.draft(recipient_id=BEN))
    sayso.run_until_idle()
    return sayso.owner.status(card) == "sent" and "rolled_back" not in sayso.owner.alerts()


@both_databases
def test_the_courier_stops_by_itself_and_the_server_treats_it_as_a_restore(sayso):
    waiting = sayso.bot.draft(subject="Still pending")
    card = sent_and_forgotten(sayso)

    while sayso.post.send_next():
        pass

    assert (sayso.owner.status(card), len(sayso.sent())) == ("approved", 1)
    assert "gone back in time" in sayso_command(sayso.site, "resume").err
    sayso.run_until_idle()
    assert (sayso.owner.now(card)["reason"], len(sayso.sent())) == ("reconciled", 1)
    assert (sayso.owner.status(waiting), is_warned(sayso, sayso.card())) == ("superseded", True)
    assert sayso.owner.alerts() == ["rolled_back"]
    succeeds(sayso.site, "restore", "--settled")
    assert sends_with_no_alarm(sayso)
    succeeds(sayso.site, "audit", "verify")


@both_databases
def test_a_database_that_has_grown_past_the_position_is_still_noticed(sayso):
    sent_and_forgotten(sayso)
    for number in range(10):
        sayso.bot.draft(subject=f"Later {number}")

    sayso.post.send_next()

    assert len(sayso.sent()) == 1


def test_an_old_file_that_is_put_back_while_stopped_does_not_call_its_send_expired(sayso):
    card, file = sayso.owner.approve(sayso.bot.draft()), sayso.site.folder / "state/sayso.db"
    copy_sqlite(file, old := sayso.site.folder / "old.db")
    sayso.run_until_idle()
    sayso.close()
    for side in file.parent.glob("sayso.db*"):
        side.unlink()
    old.rename(file)
    sayso.clock.advance(days=1)

    sayso.restart()
    sayso.run_until_idle()

    assert (sayso.owner.status(card), len(sayso.sent())) == ("sent", 1)


def test_a_standing_rule_does_not_serve_a_forgotten_request_again(sayso):
    rule = {"agent": "bot", "channel": "email", "recipient": ADA, "max_per_hour": 9}
    sayso.restart(policy={"auto_send": {"enabled": True, "rules": [rule]}})
    roll_back = snapshot(sayso.site)
    sayso.bot.draft(key="invoice-12")
    sayso.run_until_idle()
    roll_back()

    unnoticed = sayso.bot.draft(key="invoice-12")
    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.status(unnoticed), len(sayso.sent())) == ("send_unknown", 1)
    assert sayso.bot.draft(key="invoice-13", subject="Next")["reason"] == "may_repeat"


def test_a_lost_database_warns_on_the_mail_that_is_read_again(sayso):
    sayso.sent_reply()
    sayso.close()
    for path in (*sayso.site.folder.glob("state/sayso.db*"), *sayso.mailbox.outbox.glob("new/*")):
        path.unlink()

    sayso.restart(mailbox={"since": "2020-01-01T00:00:00Z"})
    sayso.run_until_idle()

    assert (is_warned(sayso, sayso.card()), "rolled_back" in sayso.owner.alerts()) == (True, True)


def test_a_rollback_between_the_check_and_the_claim_is_not_written_over(sayso, monkeypatch):
    first = sayso.owner.approve(sayso.bot.draft())
    sayso.owner.approve(sayso.bot.draft(recipient_id=BEN))
    roll_back, claim = snapshot(sayso.site), sayso.claims.claim
    sayso.post.send_next()
    monkeypatch.setattr(sayso.claims, "claim", lambda seen: (roll_back(), claim(seen))[1])

    sayso.post.send_next()
    monkeypatch.undo()
    sayso.pass_time(seconds=5)

    assert (sayso.owner.status(first), len(sayso.sent()), sayso.sent(BEN)) == ("sent", 1, [])


def test_a_second_rollback_is_noticed_too_and_each_only_once(sayso):
    sayso.clock.advance(days=2)
    sent_and_forgotten(sayso)
    sayso.run_until_idle()
    sayso.clock.advance(days=-2)  # The first restore is now dated after all that follows.
    card = sayso.owner.approve(sayso.bot.draft(recipient_id=BEN))
    roll_back = snapshot(sayso.site)
    sayso.run_until_idle()
    roll_back()

    for _ in range(3):
        sayso.run_until_idle()

    assert (sayso.owner.status(card), len(sayso.sent(BEN))) == ("sent", 1)
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM restores").scalar() == 2


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_one_courier_stops_those_on_other_machines(sayso, database_url):
    shutil.copytree(sayso.site.folder / "state", sayso.site.folder / "other/state")
    site = Site(sayso.site.folder / "other", sayso.mailbox, database_url)
    site.configure(mailbox={"path": str(sayso.mailbox.inbox), "outbox": str(sayso.mailbox.outbox)})
    with closing(InProcess(site)) as other:
        card = sent_and_forgotten(sayso)

        sayso.run_courier_job("upkeep")
        other.post.send_next()
        other.run_until_idle()

        assert (other.owner.now(card)["reason"], len(sayso.sent())) == ("reconciled", 1)


@both_databases
def test_a_restore_is_not_taken_for_a_rollback(sayso):
    backup = back_up(sayso)
    sayso.sent_reply()
    go_back_to(sayso, backup)
    assert sends_with_no_alarm(sayso)


def test_upkeep_and_a_move_to_postgresql_raise_no_alarm(sayso, postgres):
    sayso.sent_reply()
    sayso.restart(retention={"erase_after_days": 1})
    sayso.clock.advance(days=2)
    assert retention.erase_old_text(sayso.services)
    for command in (["forget", ADA], ["compact"], ["keys", "rotate"]):
        succeeds(sayso.site, *command)
    assert sends_with_no_alarm(sayso)

    succeeds(sayso.site, "db", "copy", url := postgres.new_database(migrated=False))
    sayso.run_until_idle()
    sayso.restart(database=url)

    assert sends_with_no_alarm(sayso)


def test_nothing_leaves_while_the_position_cannot_be_saved(sayso):
    (sayso.site.folder / "state/courier/checkpoint.lock").mkdir(parents=True)
    card = sayso.owner.approve(sayso.bot.draft())

    sayso.run_until_idle()

    assert (sayso.sent(), "Cannot write" in sayso.owner.now(card)["note"]) == ([], True)
    (sayso.site.folder / "state/courier/checkpoint.lock").rmdir()
    sayso.pass_time(seconds=3)
    assert len(sayso.sent()) == 1


def test_a_damaged_position_counts_as_one_rollback(sayso):
    sayso.sent_reply()
    (sayso.site.folder / "state/courier/checkpoint.json").write_bytes(b"\0\xff")
    sayso.run_until_idle()
    assert sayso.owner.alerts() == ["rolled_back"]
    succeeds(sayso.site, "restore", "--settled")
    assert sends_with_no_alarm(sayso)


@both_databases
def test_real_processes_repeat_no_send_when_rolled_back_under_them(site):
    site.configure(desks={})
    with closing(Installation(site)) as sayso:
        eventually(sayso.start("server").health, "the server", 120)
        card = sayso.owner.approve(sayso.bot.draft())
        roll_back = snapshot(site)
        sayso.start("courier", "courier 2").reaches(card, "sent")

        roll_back()

        eventually(lambda: "rolled_back" in sayso.owner.alerts(), "the alert")
        assert sayso.reaches(card, "sent")["reason"] == "reconciled"
        sayso.reaches(sayso.owner.approve(sayso.bot.draft(recipient_id=BEN)), "sent")
        assert len(site.mailbox.received_by(ADA)) == 1
