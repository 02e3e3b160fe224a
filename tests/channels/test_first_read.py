"""A mailbox that looks new, because the database was lost or its name has changed."""

import shutil
import time
from contextlib import closing

import pytest

from sayso.config import load_config
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.processes.courier.watch import MailboxWatch
from sayso.roles import Role
from tests.support.in_process import InProcess
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.mails import mail

BEN = "ben@customer.example"


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox(getattr(request, "param", "maildir"), tmp_path, request)) as made:
        yield made


def answer_one_and_stop(sayso):
    sayso.sent_reply()
    sayso.pass_time(seconds=5)  # Its copy is filed.
    sayso.close()


def alert_of(sayso):
    alerts = sayso.owner.get("/alerts").json()["items"]
    (alert,) = [each for each in alerts if each["kind"] == "mail_skipped"]
    return alert["message"]


def read_as(site, name):
    """Run the courier's read while the mailbox has another name."""
    mailboxes = site.settings["mailboxes"]
    site.configure(mailboxes={name: mailboxes["support"]}, desk={"mailbox": name})
    courier_services = Services(load_config(site.config_file, Role.COURIER))
    ingester = Ingester(
        courier_services.database, name, courier_services.config.mailboxes[name], 10**6
    )
    with (
        closing(courier_services.database),
        closing(MailboxWatch(courier_services, name, ingester)) as watch,
    ):
        watch.read()
    site.configure(mailboxes=mailboxes, desk={"mailbox": "support"})


@pytest.mark.parametrize("mailbox", KINDS, indirect=True)
def test_after_a_lost_database_what_came_meanwhile_is_taken_and_nothing_twice(sayso, mailbox):
    answer_one_and_stop(sayso)
    sayso.site.configure(database=f"sqlite:///{sayso.site.folder}/state/empty.db")
    time.sleep(1)  # Servers date mail by the second.
    mailbox.deliver(mail("Where is request 1043?", sender=BEN))
    mailbox.deliver_to("spam", mail("Cancel it.", subject="Junked"))

    with closing(InProcess(sayso.site)) as anew:
        anew.run_desk()
        assert [card["recipient_id"] for card in anew.owner.cards()] == [BEN]
        assert "Junked" in [each["subject"] for each in anew.owner.mails()]
        assert "is taken" in alert_of(anew)


@pytest.mark.parametrize("mailbox", ["maildir", "imap"], indirect=True)
def test_a_renamed_mailbox_takes_what_came_meanwhile_and_no_earlier_mail(site, mailbox):
    mailbox.deliver(mail(subject="Before the start"))
    read_as(site, "earlier")
    mailbox.deliver(mail(subject="Taken under the old name"))
    read_as(site, "earlier")
    time.sleep(1)  # Servers date mail by the second.
    mailbox.deliver(mail(subject="Meanwhile"))

    with closing(InProcess(site)) as sayso:
        sayso.run_desk()
        assert [card["subject"] for card in sayso.owner.cards()] == ["Re: Meanwhile"]
        assert "renamed" in alert_of(sayso)


def test_a_mailbox_that_is_renamed_during_an_upgrade_says_what_it_leaves_out(site):
    read_as(site, "earlier")
    shutil.rmtree(site.folder / "state/courier")
    with closing(InProcess(site)) as sayso:
        assert "'earlier' has gone" in alert_of(sayso)


def test_another_address_in_the_place_of_a_mailbox_is_new(site):
    read_as(site, "earlier")
    site.mailbox.deliver(mail())
    site.configure(mailbox={"address": "sales@shop.example"})
    with closing(InProcess(site)) as sayso:
        sayso.run_desk()
        assert (sayso.owner.mails(), sayso.owner.alerts()) == ([], [])


def test_with_the_whole_state_lost_our_copies_in_sent_raise_the_alert(sayso, mailbox):
    answer_one_and_stop(sayso)
    sayso.site.configure(state_dir="empty")
    mailbox.deliver(mail("Where is request 1043?", sender=BEN))

    with closing(InProcess(sayso.site)) as anew:
        assert ("is not taken" in alert_of(anew), "`since`" in alert_of(anew)) == (True, True)

        anew.restart(mailbox={"since": "2020-01-01"})
        anew.run_desk()
        assert [card["recipient_id"] for card in anew.owner.cards()] == [BEN]


def test_a_new_installation_raises_no_alert_and_logs_where_it_starts(site, capsys):
    site.mailbox.deliver(mail())
    with closing(InProcess(site)) as sayso:
        assert sayso.owner.alerts() == []
    assert "is not taken" in "".join(capsys.readouterr())
