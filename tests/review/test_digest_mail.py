"""The daily digest by mail."""

from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest

from sayso.gate import pause, queries, restores
from sayso.gate.actor import CONSOLE, Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import absences
from sayso.review import digest
from sayso.review.digest import digest_of
from tests.support.mails import SHOP, bounce_of, mail, text_of
from tests.support.routines import go_to, run_routines

OWNER, SAM = "olga@home.example", "sam@home.example"


@pytest.fixture(autouse=True)
def started_on_monday_with_a_stop(sayso):
    sayso.restart(
        reviewers={"owner": {"email": OWNER}, "sam": {"email": SAM}},
        mailbox={"owners": ["owner"]},
        digest={"mail_from": "support"},
        working_hours={"time_zone": "Asia/Tokyo", "days": {"mon-fri": "07:00-17:00"}},
    )
    sayso.classifier.says("other")
    sayso.receive("My teapot is broken.", subject="Teapot")
    assert digests_by(sayso, "monday 09:00") == []


def digests_by(sayso, moment):
    go_to(sayso, moment)
    run_routines(sayso, "digest mail")
    sayso.run_until_idle()
    return sayso.sent(OWNER)


def counts_at(sayso, *moments):
    return [len(digests_by(sayso, each)) for each in moments]


def test_a_digest_has_figures_and_links_and_goes_to_owners_by_a_signed_rule(sayso):
    (digest,) = digests_by(sayso, "tuesday 08:00")

    url, text = sayso.services.config.server.url, text_of(digest)
    assert "Stops: 1" in text and f"{url}/mail/{sayso.last_mail()['id']}\n" in text
    assert not any(each in digest.as_string().lower() for each in ("teapot", "ada@", "signin"))
    (record,) = sayso.owner.cards("")
    assert (record["status"], record["approved_by"], sayso.sent(SAM)) == ("sent", "rule:digest", [])
    with sayso.site.database() as connection:
        approvers = "SELECT actor FROM audit WHERE action = 'approval.approved'"
        assert connection.exec_driver_sql(approvers).scalars().all() == ["rule:digest"]


def test_there_is_one_a_day_across_a_restart_and_a_new_hour(sayso):
    assert counts_at(sayso, "tuesday 07:59", "tuesday 08:00", "tuesday 08:01") == [0, 1, 1]
    sayso.restart(digest={"mail_from": "support", "at": "12:00"})
    assert counts_at(sayso, "tuesday 12:01", "wednesday 11:59", "wednesday 12:00") == [1, 1, 2]


def test_two_servers_at_once_send_one(sayso):
    def while_another_server_does_it_all(*arguments):
        with patch.object(digest, "digest_of", digest_of):
            run_routines(sayso, "digest mail")
        return digest_of(*arguments)

    with patch.object(digest, "digest_of", while_another_server_does_it_all):
        assert counts_at(sayso, "tuesday 08:00") == [1]


def test_the_weekends_digest_comes_when_work_starts_and_is_mondays_only_one(sayso):
    moments = ("friday 08:00", "saturday 08:00", "monday 07:00", "monday 08:00", "tuesday 07:30")
    assert counts_at(sayso, *moments, "tuesday 08:00") == [1, 1, 2, 2, 2, 3]


def test_none_goes_to_someone_who_is_away(sayso):
    with sayso.services.database.write() as transaction:
        until = transaction.now + timedelta(days=1, hours=1)
        absences.begin(sayso.services.config, transaction, Actor("reviewer", "owner"), until, None)
    assert counts_at(sayso, "tuesday 08:00", "tuesday 16:00", "wednesday 08:00") == [0, 0, 1]


def test_it_waits_out_a_pause_and_skips_the_day_of_a_restore(sayso):
    with sayso.services.database.write() as transaction:
        pause.pause(transaction, CONSOLE)
    assert (counts_at(sayso, "tuesday 08:00"), sayso.owner.cards("")) == ([0], [])
    with sayso.services.database.write() as transaction:
        pause.resume(transaction, CONSOLE)
        restores.begin(transaction, transaction.now, CONSOLE)
    assert counts_at(sayso, "tuesday 08:01", "wednesday 08:00") == [0, 1]


def test_its_copies_and_echoes_make_no_card_no_stop_and_no_further_digest(sayso):
    (digest,) = digests_by(sayso, "tuesday 08:00")
    sayso.mailbox.move(next((sayso.mailbox.inbox / "new").iterdir()).name, "trash")
    away = mail("I am away.", sender=OWNER, replying_to=digest, Auto_Submitted="auto-replied")
    digest_of_another_mailbox = digest.as_bytes().replace(SHOP.encode(), b"sales@shop.example")
    for echo in (digest.as_bytes(), digest_of_another_mailbox, away, bounce_of(digest)):
        sayso.mailbox.deliver(echo)
    sayso.pass_time(minutes=1)

    assert [each["outcome"] for each in sayso.owner.mails()[1:]] == ["ignored"] * 4
    assert (sayso.owner.cards(), sayso.owner.alerts()) == ([], ["bounced"])
    assert digest_of(sayso.services, ["support"], sayso.clock() - timedelta(days=1)).sent == 0
    assert counts_at(sayso, "wednesday 08:00") == [1]


def test_no_agent_can_use_the_rule(sayso):
    (digest,) = digests_by(sayso, "tuesday 08:00")
    fields = {"recipient_id": OWNER, "subject": digest["Subject"], "message_text": text_of(digest)}
    assert sayso.api("agent", "digest").draft(**fields)["status"] == "pending"


def test_the_rule_covers_no_other_recipient_and_no_other_mailbox(sayso):
    digests_by(sayso, "tuesday 08:00")
    with sayso.services.database.read() as connection:
        draft = queries.find(connection)[0].draft
    for change in ({"recipient_id": SAM}, {"details": {"cc": [SAM]}}, {"account": "sales"}):
        with pytest.raises(Refusal), sayso.services.database.write() as transaction:
            sayso.services.decisions.send_digest(transaction, replace(draft, **change), "owner", "")
