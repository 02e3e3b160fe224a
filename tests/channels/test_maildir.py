import os
import shutil
from contextlib import closing

import pytest

from sayso.channels.mailbox import MailboxDown
from sayso.channels.maildir import folders
from sayso.channels.opening import open_reader
from sayso.processes.courier.dispatch import open_sender
from tests.support.in_process import InProcess
from tests.support.mails import mail, raw_of


def test_reading_moves_nothing_and_a_clients_rename_is_no_new_mail(sayso):
    sayso.receive()
    (file,) = (sayso.mailbox.inbox / "new").iterdir()
    file.rename(sayso.mailbox.inbox / "cur" / f"{file.name}:2,S")
    sayso.restart()
    sayso.run_desk()
    assert len(sayso.owner.mails()) == 1


def test_a_mail_moved_in_with_an_old_date_is_new(sayso):
    file = sayso.mailbox.inbox / "cur" / "moved:2,S"
    file.write_bytes(raw_of(mail()))
    os.utime(file, (1e9, 1e9))
    sayso.run_desk()
    assert sayso.card()


def test_drafts_and_half_written_files_are_skipped(sayso):
    for name in ("cur/draft:2,DS", "tmp/partial", "new/.hidden"):
        (sayso.mailbox.inbox / name).write_bytes(raw_of(mail()))
    sayso.run_desk()
    assert sayso.owner.mails() == []


def test_a_missing_maildir_is_made_at_first_and_reported_later(site):
    shutil.rmtree(site.mailbox.inbox)
    with closing(InProcess(site)) as sayso:
        sayso.receive()
        shutil.rmtree(site.mailbox.inbox)
        with pytest.raises(MailboxDown, match="There is no Maildir"):
            sayso.watch.read()


def test_an_outbox_that_cannot_be_written_delays_the_send(sayso):
    shutil.rmtree(sayso.mailbox.outbox / "tmp")
    (sayso.mailbox.outbox / "tmp").write_text("in the way")
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()
    assert "Check `outbox`" in sayso.owner.now(card)["note"]

    (sayso.mailbox.outbox / "tmp").unlink()
    sayso.pass_time(seconds=2)
    assert len(sayso.sent()) == 1


def test_the_mail_of_a_mailbox_without_a_desk_is_not_copied(sayso):
    sayso.restart(desks={})
    sayso.receive()
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM bodies").scalar() == 0


@pytest.mark.parametrize("mark", ";!")
def test_flags_are_read_as_windows_programs_write_them(sayso, monkeypatch, mark):
    monkeypatch.setattr(folders, "_IS_WINDOWS", True)
    cur = sayso.mailbox.inbox / "cur"
    (cur / f"draft{mark}2,DS").write_bytes(raw_of(mail()))
    (cur / f"seen{mark}2,").write_bytes(raw_of(mail()))
    with closing(open_reader(sayso.courier_services, "support")) as reader:
        (cur / f"seen{mark}2,").rename(cur / f"seen{mark}2,S")
        (page,) = reader.pages("inbox", "started")
        assert [each for each in page.ids if reader.fetch("inbox", each, 999)] == ["inbox/seen"]


def test_a_sent_copy_that_is_moved_during_the_search_is_still_proof(sayso, monkeypatch):
    sayso.owner.approve(sayso.bot.draft())
    (approval,) = sayso.approved("support")
    outgoing = sayso.claims.verify(approval)
    sent = open_sender(sayso.courier_services, "support").send(outgoing, lambda: True)
    reader = open_reader(sayso.courier_services, "support")
    fetch = reader.fetch

    def be_overtaken_and_fetch(*arguments):
        for file in sayso.mailbox.outbox.glob("new/*"):
            file.rename(sayso.mailbox.outbox / "cur" / f"{file.name}:2,S")
        return fetch(*arguments)

    monkeypatch.setattr(reader, "fetch", be_overtaken_and_fetch)
    assert reader.find_sent(outgoing) == sent
    assert not list(sayso.mailbox.outbox.glob("new/*"))


def test_without_a_desk_too_a_missing_maildir_is_made_only_at_the_first_start(local_site):
    local_site.configure(desks={}, mailbox={"path": "new/inbox"})
    with closing(InProcess(local_site)) as sayso:
        assert (local_site.folder / "new/inbox/cur").is_dir()
        shutil.rmtree(local_site.folder / "new")
        with pytest.raises(MailboxDown, match="There is no Maildir"):
            sayso.watch.read()
