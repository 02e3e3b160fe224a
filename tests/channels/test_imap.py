"""Intake from a real Dovecot."""

import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from sayso.channels.imap import Settings
from sayso.channels.imap.session import Session
from sayso.channels.mailbox import MailboxDown
from sayso.channels.opening import open_reader
from sayso.config import load_config
from sayso.gate.actor import Actor
from sayso.inbox.ingest import MAX_FETCH_TRIES
from sayso.inbox.services import Services
from sayso.processes.courier.dispatch import open_sender
from sayso.review.queue import queue_of
from sayso.roles import Role
from tests.support.in_process import InProcess
from tests.support.mails import ADA, mail
from tests.support.waiting import eventually, free_port


@pytest.fixture
def mailbox(server_mailbox):
    return server_mailbox


def subjects(sayso):
    return [item["subject"] for item in sayso.owner.mails()]


def test_mail_is_taken_whether_read_or_not_and_no_flag_changes(sayso):
    sayso.mailbox.append(mail(subject="Opened"), flags=[b"\\Seen"])
    sayso.receive(subject="Unopened")

    with sayso.mailbox.servers.imap(sayso.mailbox.address) as client:
        client.select_folder("INBOX", readonly=True)
        flags = [set(each) - {b"\\Recent"} for each in client.get_flags([1, 2]).values()]
    assert (subjects(sayso), flags) == (["Opened", "Unopened"], [{b"\\Seen"}, set()])


def test_a_saved_draft_is_neither_a_job_nor_an_answer(sayso):
    question = sayso.receive()
    draft = mail("Dear Ada", sender=sayso.mailbox.address, to=ADA, replying_to=question)
    sayso.mailbox.append(draft, flags=[b"\\Draft"])
    sayso.run_desk()
    assert (len(sayso.owner.mails()), len(sayso.owner.cards())) == (1, 1)


def test_after_a_new_uidvalidity_only_the_new_mail_is_taken(site):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    before_the_start, answered = mail(subject="Before"), mail(subject="Answered")
    with site.mailbox.servers.imap(site.mailbox.address) as client:
        client.create_folder("Desk")
    site.configure(mailbox={"folder": "Desk"})
    site.mailbox.append(before_the_start, "Desk", date=yesterday)
    with closing(InProcess(site)) as sayso:
        site.mailbox.append(answered, "Desk")
        sayso.run_desk()
        with site.mailbox.servers.imap(site.mailbox.address) as client:
            validity = client.folder_status("Desk")[b"UIDVALIDITY"]
            client.delete_folder("Desk")
            client.create_folder("Desk")
            assert client.folder_status("Desk")[b"UIDVALIDITY"] != validity
        site.mailbox.append(mail(subject="New"), "Desk")
        site.mailbox.append(before_the_start, "Desk", date=yesterday)
        site.mailbox.append(answered, "Desk")

        sayso.run_desk()

        assert (subjects(sayso), len(sayso.owner.cards(""))) == (["Answered", "New"], 2)


def test_since_takes_mail_from_that_moment_and_does_not_date_each_older_one(site):
    since = datetime.now(UTC).replace(microsecond=0) - timedelta(days=10)
    for hours in (-500, -1, 0, -400, -300):
        site.mailbox.append(mail(subject=f"{hours} hours"), date=since + timedelta(hours=hours))
    site.configure(mailbox={"since": since})
    with closing(InProcess(site)) as sayso:
        site.mailbox.append(mail(subject="Moved in later"), date=since - timedelta(days=99))
        sayso.run_desk()
        assert subjects(sayso) == ["0 hours", "Moved in later"]
    assert any(b"UID FETCH 2,3,5 (INTERNALDATE)" in each for each in site.mailbox.imap.commands)


@pytest.mark.parametrize(("failures", "last"), [(1, []), (1000, ["unreadable"])])
def test_a_mail_that_cannot_be_fetched_holds_up_no_other_and_is_not_lost(sayso, failures, last):
    for subject in ("First", "Second", "Third"):
        sayso.mailbox.deliver(mail(subject=subject))
    sayso.mailbox.imap.drop_at, sayso.mailbox.imap.drops = rb"UID FETCH 2 ", failures

    sayso.run_desk()
    assert subjects(sayso) == ["First", "Third"]

    for _ in range(MAX_FETCH_TRIES):
        sayso.pass_time(seconds=20)
    assert [item["reasons"] for item in sayso.owner.mails()] == [[], [], last]


def test_a_mail_that_was_set_aside_holds_no_send_and_is_fetched_once_it_can_be(sayso):
    sayso.receive(subject="First")
    sayso.mailbox.deliver(mail(subject="Second"))
    sayso.mailbox.imap.drop_at, sayso.mailbox.imap.drops = rb"UID FETCH 2 ", 1000
    sayso.owner.approve(sayso.card())
    for _ in range(MAX_FETCH_TRIES + 2):
        sayso.pass_time(seconds=40)
    assert (len(sayso.sent()), subjects(sayso)) == (1, ["First", ""])

    sayso.mailbox.imap.drops = 0
    sayso.pass_time(minutes=5)

    assert sayso.card()["subject"] == "Re: Second"
    queue = queue_of(sayso.services, Actor("reviewer", "owner"))
    assert queue.count == 1  # That card, and no stop.


def test_another_folder_with_the_same_uidvalidity_is_not_read_from_the_old_cursor(sayso):
    session = Session(sayso.courier_services.config.mailboxes["support"], None)
    with closing(session), session.use() as client:
        client.select_folder = lambda *_, **__: {b"UIDVALIDITY": 1}
        assert session.examine("INBOX") != session.examine("Desk")


def test_a_sent_folder_is_found_by_its_name_in_another_language(sayso):
    session = Session(sayso.courier_services.config.mailboxes["support"], None)
    with closing(session), session.use() as client:
        client.list_folders = lambda: [((), b".", "INBOX"), ((), b".", "INBOX.Éléments envoyés")]
        assert session.sent_folder() == "INBOX.Éléments envoyés"


def test_a_mail_over_the_limit_is_not_downloaded_whole(sayso):
    sayso.restart(limits={"mail_megabytes": 0.01})
    sayso.receive("Many words.\n" * 5000)
    assert sayso.last_mail()["reasons"] == ["too_large"]
    assert any(b"BODY.PEEK[]<0.10486>" in command for command in sayso.mailbox.imap.commands)


def test_a_dropped_connection_is_opened_again(sayso):
    sayso.mailbox.imap.drop_at, sayso.mailbox.imap.drops = rb"EXAMINE", 1
    sayso.receive()
    assert (sayso.mailbox.imap.drops, len(sayso.owner.cards())) == (0, 1)


def test_an_outage_holds_replies_and_loses_no_mail(sayso):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    sayso.mailbox.deliver(mail(subject="Meanwhile"))
    sayso.mailbox.imap.drop_at, sayso.mailbox.imap.drops = rb".", 1000

    with pytest.raises(MailboxDown):
        sayso.watch.read()
    sayso.post.send_next()
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])

    sayso.mailbox.imap.drops = 0
    sayso.pass_time(seconds=2)
    assert (subjects(sayso)[-1], len(sayso.sent())) == ("Meanwhile", 1)


def test_idle_wakes_the_reader_long_before_its_next_poll(sayso):
    with closing(open_reader(sayso.courier_services, "support")) as reader:
        waiter = threading.Thread(target=reader.wait, args=(1000, threading.Event()), daemon=True)
        waiter.start()
        eventually(lambda: any(b"IDLE" in each for each in sayso.mailbox.imap.commands))
        assert waiter.is_alive()
        sayso.mailbox.deliver(mail())
        waiter.join(60)
        assert not waiter.is_alive()


def test_a_server_without_idle_is_polled(site):
    site.mailbox.imap.offers_idle = False
    site.configure(mailbox={"poll_seconds": 0.1})
    with closing(InProcess(site)) as sayso:
        sayso.watch.run_and_wait(threading.Event(), sayso.watch.read)
        sayso.receive()
        assert sayso.card()
    assert not any(b"IDLE" in command for command in site.mailbox.imap.commands)


@pytest.mark.parametrize("opener", [open_reader, open_sender])
@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"password": "wrong-pass"}, "refused the sign-in .* Check `username` and `password`"),
        ({"password": "wrong-pässword"}, "refused the sign-in"),
        ({"ca_file": None}, "untrusted certificate"),
        ({"ca_file": "requests.csv"}, "no PEM certificate"),
    ],
)
def test_a_bad_setting_is_one_clear_line(site, opener, change, complaint):
    site.configure(mailbox=site.mailbox.without_proxies().settings | change)
    with pytest.raises(MailboxDown, match=complaint) as caught:
        opener(Services(load_config(site.config_file, Role.COURIER)), "support").check()
    assert "wrong-p" not in str(caught.value)


def test_smtp_without_starttls_is_never_given_the_password(site):
    site.configure(mailbox={"smtp": f"smtp://127.0.0.1:{site.mailbox.servers.smtp_port}"})
    with pytest.raises(MailboxDown, match="no sign-in over TLS"):
        open_sender(Services(load_config(site.config_file, Role.COURIER)), "support").check()


def test_a_closed_port_is_named(site):
    site.configure(mailbox={"imap": f"imaps://127.0.0.1:{(port := free_port())}"})
    with pytest.raises(MailboxDown, match=f"Cannot talk to 127.0.0.1:{port} .Connection refused"):
        open_reader(Services(load_config(site.config_file, Role.COURIER)), "support").check()


@pytest.mark.parametrize(("key", "opener"), [("imap", open_reader), ("smtp", open_sender)])
def test_tls_from_the_first_byte_on_a_plain_port_names_the_other_scheme(site, key, opener):
    site.configure(mailbox={key: f"{key}s://127.0.0.1:{site.mailbox.servers.submission_port}"})
    with pytest.raises(MailboxDown, match=f"seems to need {key}://"):
        opener(Services(load_config(site.config_file, Role.COURIER)), "support").check()


def test_a_server_that_turns_us_away_is_not_called_silent(site):
    site.mailbox.smtp.faults["CONNECT"] = b"554 Not from there\r\n"
    with pytest.raises(MailboxDown, match=r"SMTP 554.* admits this machine"):
        open_sender(Services(load_config(site.config_file, Role.COURIER)), "support").check()


@pytest.mark.parametrize(
    ("host", "fix"),
    [("imap.gmail.com", "apppasswords in `password`"), ("outlook.office365.com", "kind: outlook")],
)
def test_a_refused_password_gets_its_providers_own_fix(host, fix):
    keys = {"kind": "imap", "address": ADA, "password": "x", "smtp": "smtp://127.0.0.1"}
    assert fix in Settings(**keys, imap=f"imaps://{host}").sign_in_fix("read")
