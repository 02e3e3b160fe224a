"""Refused sign-ins, limits and quotas on a real Dovecot and Postfix, and an unusable Maildir."""

import shutil
from contextlib import closing, suppress

import pytest

from sayso.channels.mailbox import MailboxDown
from sayso.channels.opening import open_browser, open_reader
from sayso.channels.search import Query
from sayso.processes.courier.dispatch import open_sender
from sayso.store import health
from tests.support.commands import sayso_command
from tests.support.in_process import InProcess
from tests.support.mail_servers import PASSWORD
from tests.support.mails import mail


@pytest.fixture
def mailbox(server_mailbox):
    return server_mailbox


def sign_ins(mailbox):
    return sum(b" LOGIN " in each for each in mailbox.imap.commands) + mailbox.smtp.sign_ins


def problem_of(sayso):
    with sayso.courier_services.database.read() as connection:
        return health.reports(connection)["mailbox", "support"].problem


def use_password(sayso, password):
    """Change it under the running processes, as a change at the server does."""
    sayso.watch.close()
    for process in (sayso.courier_services, sayso.services):
        process.config.mailboxes["support"].password._secret_value = password


def use_every_connection(sayso):
    with suppress(MailboxDown):
        sayso.watch.read()
    while sayso.post.send_next() or sayso.post.follow_up_next():
        pass
    with suppress(MailboxDown), closing(open_browser(sayso.services, "support")) as browser:
        browser.search(Query(words="parcel"))


def test_a_changed_password_is_tried_four_times_in_ten_minutes_and_then_recovers(sayso, mailbox):
    sayso.receive()
    for card in (sayso.card(), sayso.bot.draft(subject="Another")):
        sayso.owner.approve(card)
    use_password(sayso, "changed")
    before = sign_ins(mailbox)
    for _ in range(60):
        use_every_connection(sayso)
        sayso.clock.advance(seconds=10)
    assert sign_ins(mailbox) - before == 4
    assert "Check `username` and `password`" in problem_of(sayso)

    use_password(sayso, PASSWORD)
    sayso.pass_time(minutes=5)
    assert (problem_of(sayso), len(sayso.sent())) == (None, 2)


def test_a_corrected_password_is_tried_at_the_restart(sayso):
    use_password(sayso, "changed")
    use_every_connection(sayso)
    sayso.restart()
    sayso.receive()
    assert sayso.card()


def test_a_refused_sending_password_is_spaced_out_and_holds_up_no_reading(sayso, mailbox):
    sayso.restart(mailbox={"smtp_password": "wrong"})
    sayso.owner.approve(sayso.bot.draft())
    for _ in range(5):
        sayso.watch.close()
        sayso.pass_time(seconds=10)
    sayso.receive()
    assert (mailbox.smtp.sign_ins, len(sayso.owner.cards())) == (1, 1)


def test_a_connection_that_breaks_during_the_sign_in_is_no_refusal(sayso, mailbox):
    sayso.watch.close()
    mailbox.imap.drop_at, mailbox.imap.drops = rb"LOGIN", 1
    with pytest.raises(MailboxDown, match="Cannot talk to"):
        open_reader(sayso.courier_services, "support").check()
    assert sayso.watch.read()


def test_a_limit_of_connections_is_named_and_the_password_is_not_blamed(sayso, mailbox):
    sayso.watch.close()
    mailbox.imap.source = "127.0.0.2"
    sayso.watch.read()
    with pytest.raises(MailboxDown, match="limit of connections") as caught:
        open_reader(sayso.courier_services, "support").check()
    assert "password" not in str(caught.value)


@pytest.mark.parametrize(
    ("stage", "reply", "cause"),
    [
        ("CONNECT", b"421 4.7.0 Error: too many connections from you\r\n", "limit of connections"),
        ("AUTH", b"454 4.7.0 Temporary authentication failure\r\n", "just now"),
    ],
)
def test_a_busy_smtp_server_is_not_blamed_on_the_password(sayso, mailbox, stage, reply, cause):
    mailbox.smtp.faults[stage] = reply
    with pytest.raises(MailboxDown, match=cause):
        open_sender(sayso.courier_services, "support").check()


@pytest.mark.parametrize("rule", ["storage=20K", "messages=1"])
def test_a_full_mailbox_fails_doctor_and_alerts_until_there_is_room(request, mailbox, rule):
    mailbox.servers.set_quota(mailbox.address, rule)
    sayso = request.getfixturevalue("sayso")
    large = mailbox.deliver(mail("Many words.\n" * 1480, subject="Large"))
    sayso.pass_time(minutes=1)
    assert (sayso.owner.alerts(), len(sayso.owner.mails())) == (["mailbox_full"], 1)
    assert "quota" in problem_of(sayso)
    assert "FAIL  mailbox support: The mailbox is full" in sayso_command(sayso.site, "doctor").out

    mailbox.erase(large)
    sayso.pass_time(minutes=1)
    assert (sayso.owner.alerts(), problem_of(sayso)) == ([], None)


def test_a_maildir_at_its_quota_fails_doctor(local_site):
    (local_site.mailbox.inbox / "maildirsize").write_text("50000S,100C\n60000 9\n-10500 -1\n")
    assert "The mailbox is full (99%" in sayso_command(local_site, "doctor").out


def test_an_empty_folder_is_no_working_maildir(local_site):
    for part in ("new", "cur", "tmp"):
        shutil.rmtree(local_site.mailbox.inbox / part)
    assert "is no Maildir" in sayso_command(local_site, "doctor").out
    with pytest.raises(MailboxDown, match="is no Maildir"):
        InProcess(local_site)
