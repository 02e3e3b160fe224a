"""Sending through a real Postfix, with a fault at each stage."""

import pytest

from tests.support.mails import ADA, parse, text_of
from tests.support.proxies import SmtpProxy

DROP = SmtpProxy.DROP


@pytest.fixture
def mailbox(server_mailbox):
    return server_mailbox


def send(sayso, faults=(), **fields):
    sayso.mailbox.smtp.faults.update(faults)
    card = sayso.owner.approve(sayso.bot.draft(**fields))
    sayso.run_until_idle()
    return card


@pytest.mark.parametrize(
    "fault",
    [
        *((stage, DROP) for stage in ("EHLO", "AUTH", "MAIL", "RCPT", "DATA")),
        *((stage, b"451 4.3.0 Later\r\n") for stage in ("MAIL", "RCPT", "DATA", "DOT")),
    ],
)
def test_a_passing_failure_with_proof_is_tried_again_and_arrives_once(sayso, fault):
    card = send(sayso, [fault])
    assert (sayso.owner.status(card), sayso.sent()) == ("approved", [])
    sayso.pass_time(seconds=2)
    assert (sayso.owner.status(card), len(sayso.sent())) == ("sent", 1)


@pytest.mark.parametrize("stage", ["MAIL", "RCPT", "DATA", "DOT"])
def test_a_permanent_refusal_fails_the_send_without_the_servers_words(sayso, stage):
    card = send(sayso, {stage: b"554 5.7.1 We dislike 'It leaves today'\r\n"})
    sayso.pass_time(minutes=10)

    record = sayso.owner.now(card)
    assert (record["status"], sayso.sent(), sayso.mailbox.smtp.attempts) == ("failed", [], 1)
    assert record["note"].endswith("(SMTP 554 5.7.1).")


def test_one_refused_recipient_stops_the_send_to_all(sayso):
    sayso.restart(mailbox={"bcc_self": True})
    card = send(sayso, recipient_id="nobody@unknown.example")
    assert (sayso.owner.status(card), sayso.mailbox.smtp.accepted) == ("failed", [])


@pytest.mark.parametrize(
    ("fault", "copies"),
    [({"ACCEPTED": DROP}, 1), ({"ACCEPTED": b"What?\r\n"}, 1), ({"DOT": DROP}, 0)],
)
def test_no_clear_answer_to_the_final_dot_is_unknown_and_never_resent(sayso, fault, copies):
    card = send(sayso, fault)
    sayso.restart()
    sayso.pass_time(days=1)

    assert (sayso.owner.status(card), sayso.mailbox.smtp.attempts) == ("send_unknown", 1)
    assert (len(sayso.sent()), sayso.mailbox.sent_folder()) == (copies, [])


def test_a_server_that_stores_the_message_and_withholds_its_answer_is_unknown(sayso):
    sayso.restart(mailbox={"timeout_seconds": 2})
    card = send(sayso, {"ACCEPTED": b"250-And then silence\r\n"})
    assert (sayso.owner.status(card), len(sayso.sent())) == ("send_unknown", 1)


def test_an_unknown_send_is_settled_by_the_copy_that_the_server_filed(sayso):
    card = send(sayso, {"ACCEPTED": DROP})
    sayso.mailbox.file_in_sent(sayso.mailbox.smtp.accepted[0])
    sayso.pass_time(seconds=5)

    assert (sayso.owner.now(card)["reason"], sayso.owner.alerts()) == ("reconciled", [])
    assert (len(sayso.sent()), len(sayso.mailbox.sent_folder())) == (1, 1)


@pytest.mark.parametrize(("old", "new"), [(ADA, "eve@customer.example"), ("today", "never")])
def test_a_message_with_our_id_but_another_recipient_or_text_proves_nothing(sayso, old, new):
    card = send(sayso, {"ACCEPTED": DROP})
    sayso.mailbox.file_in_sent(sayso.mailbox.smtp.accepted[0].replace(old.encode(), new.encode()))
    sayso.pass_time(seconds=5)
    assert sayso.owner.status(card) == "send_unknown"


def test_a_bcc_to_ourselves_is_shown_hashed_and_proves_an_unknown_send(sayso):
    without = sayso.bot.draft()
    sayso.restart(mailbox={"bcc_self": True})
    card = send(sayso, {"ACCEPTED": DROP})
    sayso.mailbox.settle()
    sayso.pass_time(seconds=5)

    assert card["details"]["bcc"] == [sayso.mailbox.address]
    assert card["message_hash"] != without["message_hash"]
    assert (sayso.owner.status(card), len(sayso.mailbox.sent_folder())) == ("sent", 1)
    assert ["Bcc" in received for received in sayso.sent()] == [False]
    assert sayso.last_mail()["reasons"] == ["own_message"]


@pytest.mark.parametrize("keeps_our_id", [True, False])
def test_no_second_copy_is_filed_where_the_server_files_its_own(sayso, keeps_our_id):
    send(sayso)
    copy = parse(sayso.mailbox.smtp.accepted[0])
    if not keeps_our_id:
        copy.replace_header("Message-ID", "<servers-own@shop.example>")
    sayso.mailbox.file_in_sent(copy)
    sayso.pass_time(seconds=5)
    assert len(sayso.mailbox.sent_folder()) == 1


def test_a_failed_copy_is_tried_again_and_never_resends(sayso):
    sayso.mailbox.imap.drop_at, sayso.mailbox.imap.drops = rb"APPEND", 1
    card = send(sayso)
    sayso.pass_time(seconds=5)
    assert (sayso.owner.status(card), sayso.mailbox.sent_folder()) == ("sent", [])

    sayso.pass_time(minutes=1)

    assert (len(sayso.mailbox.sent_folder()), sayso.mailbox.smtp.attempts) == (1, 1)


def test_awkward_text_arrives_unchanged_over_starttls(sayso):
    sayso.restart(mailbox=sayso.mailbox.without_proxies().settings | {"signature": ""})
    text = f".\n..\n.hidden\nFrom here \n= =3D Grüße 🎁\n{'long ' * 400}end"
    send(sayso, message_text=text, subject="Größe =?utf-8?q?x?=")
    (received,) = sayso.sent()
    assert (text_of(received), received["Subject"]) == (text, "Größe =?utf-8?q?x?=")
