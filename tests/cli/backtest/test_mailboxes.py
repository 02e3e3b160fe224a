"""On a Maildir, on Dovecot and Postfix, and on the emulators of Gmail and Graph."""

import os
import re
import signal
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from sqlalchemy import inspect

from sayso.channels.maildir.read import Reader
from sayso.gate.keys import Keys
from sayso.store import Database
from tests.cli.backtest.steps import BEN, BENS_QUESTION, answered, backtest, run, subjects
from tests.support.emulators.google_and_microsoft import DROP
from tests.support.in_process import InProcess
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.mails import ADA, mail
from tests.support.site import Site

APIS = ("gmail", "outlook")


@pytest.fixture
def site(tmp_path, request, sqlite_url):
    with closing(make_mailbox(request.param, tmp_path, request)) as mailbox:
        site = Site(tmp_path, mailbox)
        mailbox.connect(site)
        yield site


def on_each(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


def receive(site, subject, *text, **headers):
    message = mail(*text, to=site.mailbox.address, subject=subject, **headers)
    return message, site.mailbox.deliver(message)


def reply_to(site, question):
    now = format_datetime(datetime.now(UTC))
    site.mailbox.file_in_sent(answered(question, sender=site.mailbox.address, Date=now))


def receive_long_ago(site, subject, days):
    mailbox, message = site.mailbox, mail(subject=subject)
    if mailbox.settings["kind"] == "imap":
        mailbox.append(message, date=datetime.now(UTC) - timedelta(days=days))
    elif mailbox.settings["kind"] == "maildir":
        os.utime(
            mailbox.inbox / "new" / mailbox.deliver(message), (time.time() - days * 86400,) * 2
        )
    else:
        mailbox.deliver(message, days_ago=days)


def rows_of(site):
    with site.database() as connection:
        tables = inspect(connection).get_table_names()
        return {name: connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables}


@on_each(*KINDS)
def test_the_inbox_the_archive_and_sent_are_read_and_nothing_is_sent_or_stored(site):
    receive_long_ago(site, "Before the period", days=33)
    receive_long_ago(site, "Long before", days=90)
    question, stored = receive(site, "Archived")
    reply_to(site, question)
    site.mailbox.move(stored, "archive")
    site.mailbox.move(receive(site, "Unwanted")[1], "spam")
    receive(site, "Waiting", BENS_QUESTION, sender=BEN)
    before = rows_of(site)

    found = backtest(site)

    replies = {each["subject"]: each["reply"] and each["reply"]["text"] for each in found["mails"]}
    assert replies == {"Archived": "It ships on Monday.", "Waiting": None}
    assert found["drafted"] == 2
    assert (site.mailbox.send_requests, site.mailbox.received_by(ADA)) == (0, [])
    assert rows_of(site) == before


@on_each("imap")
def test_over_imap_it_needs_no_smtp_password_and_changes_no_flag(site):
    site.configure(mailbox={"smtp_password": "${ONLY_THE_COURIER_HAS_THIS}"})
    site.mailbox.copy(receive(site, "Twice")[1], "Archives/2026")

    found = backtest(site)

    assert (subjects(found), found["left_out"]["duplicate"]) == (["Twice"], 1)
    commands = re.findall(rb"(?m)^\w+ (?:UID )?([A-Z]+)", b"".join(site.mailbox.imap.commands))
    assert set(commands) <= {b"CAPABILITY", b"LOGIN", b"LIST", b"EXAMINE", b"SEARCH", b"FETCH"}
    with site.mailbox.servers.imap(site.mailbox.address) as client:
        assert client.folder_status("INBOX", ["UNSEEN"]) == {b"UNSEEN": 1}


@on_each("gmail")
def test_the_grant_to_send_is_not_needed(site):
    receive(site, "My request")
    (key,) = Keys(site.folder / "state").folder.rglob("send-grants.key")
    key.unlink()
    site.mailbox.provider.revoke("send")

    assert backtest(site)["drafted"] == 1


@on_each("imap", "maildir")
def test_another_folder_is_read_only_if_it_is_named(site):
    site.mailbox.move(receive(site, "Filed")[1], "Work/Done")
    name = re.search(r"Work.Done", run(site, "--folder", "Done").err)[0]

    assert subjects(backtest(site)) == []
    assert subjects(backtest(site, "--folder", name)) == ["Filed"]


@on_each("imap")
def test_the_archive_of_an_account_is_not_read_for_a_desk_on_one_of_its_folders(site):
    site.mailbox.move(receive(site, "For the desk")[1], "Support")
    site.mailbox.move(receive(site, "Private")[1], "archive")
    site.configure(mailbox={"folder": "Support"})

    assert subjects(backtest(site)) == ["For the desk"]


@on_each("imap")
def test_a_running_sayso_goes_on_as_if_there_were_no_backtest(site):
    with closing(InProcess(site)) as sayso:
        sayso.run_until_idle()
        receive(site, "My request")

        assert backtest(site)["drafted"] == 1

        sayso.run_until_idle()
        assert [row.status for row in rows_of(site)["approvals"]] == ["pending"]


@on_each("imap")
@pytest.mark.parametrize("command", [rb"BODY\.PEEK\[\]", rb"UID SEARCH"])
def test_a_dropped_connection_loses_no_mail(site, pauses, command):
    for subject in ("One", "Two"):
        site.mailbox.append(mail(subject=subject))
    site.mailbox.imap.drop_at, site.mailbox.imap.drops = command, 2

    assert subjects(backtest(site)) == ["One", "Two"]
    assert site.mailbox.imap.drops == 0


@on_each("imap")
def test_a_mailbox_that_cannot_be_opened_ends_it_at_once_with_the_fix(site, pauses):
    site.configure(mailbox={"folder": "Nowhere"})

    result = run(site)

    assert (result.status, "Check `folder`" in result.err, sum(pauses) < 1) == (1, True, True)
    assert not (site.folder / "report.html").exists()


@on_each("imap")
def test_a_folder_that_cannot_be_opened_leaves_the_others_and_a_partial_report(site, pauses):
    site.mailbox.append(mail())
    site.configure(mailbox={"sent_folder": "Nowhere"})

    found = backtest(site, status=1)

    assert (found["drafted"], "cannot open 'Nowhere'" in found["cut_short_by"][0]) == (1, True)


@on_each(*APIS)
def test_throttling_is_waited_out_and_slows_the_rest_down(site, pauses, monkeypatch):
    now = Database.now
    monkeypatch.setattr(Database, "now", lambda self: now(self) + timedelta(seconds=sum(pauses)))
    for subject in ("One", "Two", "Three"):
        receive(site, subject)
    provider, is_gmail = site.mailbox.provider, site.mailbox.settings["kind"] == "gmail"
    refusal = (403, "rateLimitExceeded") if is_gmail else (429, "ApplicationThrottled")
    provider.fail(site.mailbox.FETCH, site.mailbox.error(*refusal), times=2)
    provider.fail(site.mailbox.FETCH, DROP)

    found = backtest(site)

    assert (subjects(found), found["partial"]) == (["One", "Three", "Two"], False)
    assert sum(pauses) == pytest.approx(51 + 3 * 30 + 2 * 0.3)  # Two minutes, in growing steps.


@on_each("gmail")
def test_a_mail_that_is_never_handed_over_is_counted_and_the_rest_judged(site):
    receive(site, "Good")
    site.mailbox.provider.fail(receive(site, "Bad")[1].id, site.mailbox.error(500, "x"), times=99)

    found = backtest(site)

    assert (subjects(found), found["left_out"]["not_fetched"]) == (["Good"], 1)


@on_each("gmail")
def test_a_quota_that_stays_used_up_leaves_a_partial_report(site, pauses):
    _, older = receive(site, "Older")
    receive(site, "Newer")
    site.mailbox.provider.fail(older.id, site.mailbox.error(403, "dailyLimitExceeded"), times=999)

    found = backtest(site, status=1)

    assert (subjects(found), "quota" in found["cut_short_by"][0]) == (["Newer"], True)


@on_each("maildir")
def test_ctrl_c_while_fetching_judges_what_has_come_and_marks_the_report(site, monkeypatch):
    for days, subject in enumerate(("Newest", "Older", "Oldest")):
        receive_long_ago(site, subject, days)
    fetch = Reader.fetch
    monkeypatch.setattr(Reader, "fetch", lambda *a: signal.raise_signal(signal.SIGINT) or fetch(*a))

    found = backtest(site, status=1)

    assert (subjects(found), found["partial"]) == (["Newest"], True)
    assert "This report is partial." in (site.folder / "report.html").read_text("utf-8")


def test_a_missing_maildir_is_not_made(local_site, pauses):
    local_site.configure(mailbox={"path": "misspelt"})

    assert "There is no Maildir" in run(local_site).err
    assert not (local_site.folder / "misspelt").exists()
