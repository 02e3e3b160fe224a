"""Mail that lies in Junk, or was filed before Sayso read it."""

import time
from contextlib import closing
from email.utils import formatdate

import pytest

from sayso.channels.imap import folders
from sayso.channels.maildir import read
from sayso.inbox.closing import BY_A_MOVE, BY_A_REPLY
from tests.support.in_process import InProcess
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.mails import ADA, bounce_of, mail

STRANGER = "prizes@lottery.example"
LEFT_OUT = ("other_pages", "__dict__", "__weakref__")
BEN = "ben@customer.example"


def on(*kinds):
    return pytest.mark.parametrize("mailbox", kinds, indirect=True)


everywhere = on(*KINDS)


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox(getattr(request, "param", "maildir"), tmp_path, request)) as made:
        yield made


def taken(sayso):
    sayso.run_desk()
    return sorted(each["subject"] for each in sayso.owner.mails())


def fates(sayso):
    sayso.pass_time(minutes=1)
    return [(each["outcome"], each["handled_by"]) for each in sayso.owner.mails()]


@everywhere
def test_a_cancellation_in_junk_withdraws_the_card_just_before_its_send(sayso, mailbox):
    question = sayso.receive()
    card = sayso.owner.approve(sayso.card())
    mailbox.deliver_to("spam", mail("Please cancel it.", replying_to=question))

    sayso.post.send_next()

    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])
    assert fates(sayso)[-1] == ("manual_review", None)


@everywhere
def test_a_bounce_in_junk_raises_its_alert(sayso, mailbox):
    mailbox.deliver_to("spam", bounce_of(sayso.sent_reply(), to=mailbox.address))
    sayso.run_desk()
    assert sayso.owner.alerts() == ["bounced"]


@everywhere
def test_a_contacts_mail_in_junk_stays_a_stop_and_gets_its_card_once_rescued(sayso, mailbox):
    stored = mailbox.deliver_to("spam", mail())
    assert fates(sayso) == fates(sayso) == [("manual_review", None)]
    assert sayso.last_mail()["reasons"] == ["in_spam"]

    mailbox.bring_back(stored, "spam")

    assert (fates(sayso), len(sayso.owner.cards())) == ([("draft", None)], 1)


@everywhere
def test_other_spam_is_neither_kept_nor_queued_until_it_is_rescued(sayso, mailbox):
    stored = mailbox.deliver_to("spam", mail("Request 1042 won!", sender=STRANGER, subject="Won"))
    forged = mail(sender=mailbox.address, to=mailbox.address, subject="Forged")
    for spam in (forged, bounce_of(mail(to=STRANGER))):
        mailbox.deliver_to("spam", spam)
    assert taken(sayso) == []
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM bodies").scalar() == 0

    mailbox.bring_back(stored, "spam")
    assert "Won" in taken(sayso)


def test_junk_is_kept_from_a_contacts_domain_a_form_and_someone_we_wrote_to(sayso, mailbox):
    sayso.site.add_record("1050", "*@firm.example")
    sayso.site.add_record("1051", "di.sample@gmail.com")
    sayso.owner.approve(sayso.bot.draft(recipient_id="cy@supplier.example"))
    sayso.run_until_idle()
    for subject, fields in {
        "Domain": {"sender": "anyone@firm.example"},
        "Form": {"sender": "www@host.example", "Reply_To": BEN},
        "Spelling": {"sender": "DiSample@googlemail.com"},
        "Written to": {"sender": "cy@supplier.example"},
    }.items():
        mailbox.deliver_to("spam", mail("Good morning.", subject=subject, **fields))
    assert taken(sayso) == ["Domain", "Form", "Spelling", "Written to"]


def test_junk_is_kept_while_the_records_cannot_say_who_is_a_contact(sayso, mailbox):
    sayso.site.records_file.unlink()
    sayso.restart()
    mailbox.deliver_to("spam", mail(subject="Unknown"))
    assert taken(sayso) == ["Unknown"]


@everywhere
@pytest.mark.parametrize("place", ["spam", "trash"])
def test_a_stop_that_a_move_closed_opens_when_its_mail_is_back(sayso, mailbox, place):
    sayso.classifier.says("other")
    stored = mailbox.deliver(mail())
    sayso.run_desk()
    mailbox.move(stored, place)
    assert fates(sayso) == fates(sayso) == [("manual_review", BY_A_MOVE)]

    sayso.restart()
    mailbox.bring_back(stored, place)

    assert fates(sayso) == fates(sayso) == [("manual_review", None)]


@on("gmail", "outlook")
def test_a_stop_stays_closed_when_the_trash_is_emptied(sayso, mailbox):
    sayso.classifier.says("other")
    stored = mailbox.deliver(mail())
    sayso.run_desk()
    mailbox.move(stored, "trash")
    fates(sayso)
    mailbox.erase(stored)
    assert fates(sayso) == [("manual_review", BY_A_MOVE)]


def test_a_stop_that_was_answered_meanwhile_stays_closed_when_its_mail_is_back(sayso, mailbox):
    sayso.classifier.says("other")
    stored = mailbox.deliver(question := mail())
    sayso.run_desk()
    mailbox.move(stored, "spam")
    fates(sayso)
    mailbox.file_in_sent(mail("Done.", sender=mailbox.address, to=ADA, replying_to=question))
    mailbox.bring_back(stored, "spam")
    assert fates(sayso) == [("manual_review", BY_A_REPLY)]


@everywhere
def test_mail_that_a_rule_or_a_colleague_files_first_is_taken_once(sayso, mailbox):
    mailbox.deliver_to("archive", mail(subject="Rule"))
    mailbox.move(mailbox.deliver(mail(subject="Colleague", sender=BEN)), "archive")
    seen = mailbox.deliver(mail(subject="Read first", sender=STRANGER))
    sayso.run_desk()
    mailbox.move(seen, "archive")
    sayso.restart()
    assert taken(sayso) == ["Colleague", "Read first", "Rule"]


@on("maildir", "imap")
def test_filed_mail_is_taken_from_any_folder_but_trash_drafts_and_those_skipped(sayso, mailbox):
    sayso.restart(mailbox={"skip_folders": ["Staff"]})
    places = ("Customers/Spam", "Aufträge", "Trash/Old", "Entwürfe", "Staff/Pay", "Sent Items")
    for place in places:
        mailbox.deliver_to(place, mail(subject=place, sender=STRANGER))
    assert taken(sayso) == ["Aufträge", "Customers/Spam"]


@on("maildir", "imap")
def test_filing_an_earlier_answer_cancels_no_card(sayso, mailbox):
    question = sayso.receive()
    earlier = mail("Noted.", sender=mailbox.address, to=ADA, replying_to=question)
    mailbox.deliver_to("Customers", earlier)
    assert (taken(sayso), len(sayso.owner.cards())) == (["My request"], 1)


@on("maildir", "imap")
def test_a_folder_that_is_another_mailbox_is_left_to_it(sayso, mailbox):
    own = {"folder": "Returns"} if "imap" in mailbox.settings else {"path": "inbox/.Returns"}
    sayso.restart(mailboxes={"support": mailbox.settings, "returns": mailbox.settings | own})
    for place in ("Returns", "Orders"):
        mailbox.deliver_to(place, mail(subject=place))
    assert taken(sayso) == ["Orders"]


@everywhere
def test_an_upgrade_takes_no_old_mail_from_other_folders(site, mailbox):
    site.configure(mailbox={"since": "2020-01-01"})
    with closing(InProcess(site)) as sayso:
        site.tamper("DELETE FROM cursors WHERE folder NOT IN ('inbox', 'sent')")
        mailbox.deliver_to("spam", mail(subject="Old spam"), days_ago=2)
        if mailbox.settings["kind"] in ("imap", "maildir"):
            mailbox.deliver_to("archive", mail(subject="Old filing"), days_ago=2)
        sayso.restart()
        mailbox.deliver_to("spam", mail(subject="New"))
        assert taken(sayso) == ["New"]


@on("maildir", "imap")
def test_old_mail_that_a_sync_tool_writes_anew_is_still_old(sayso, mailbox):
    for subject, age in (("Old", 86400), ("New", 0)):
        hop = f"by mx.shop.example; {formatdate(time.time() - age)}"
        mailbox.deliver_to("archive", mail(subject=subject, Received=hop))
    assert taken(sayso) == ["New"]


def test_beside_a_maildir_named_inbox_only_junk_and_the_archive_are_read(sayso, mailbox):
    others = mailbox.settings | {"path": "Archives"}
    sayso.restart(mailboxes={"support": mailbox.settings, "other": others})
    for name in ("Archive", "Spam", "Private", "Archives"):
        (folder := mailbox.inbox.parent / name / "new").mkdir(parents=True)
        (folder / name).write_bytes(mail(subject=name).as_bytes())
    assert taken(sayso) == ["Archive", "Spam"]


@on("imap")
def test_a_desk_with_one_folder_reads_no_other_and_tells_of_mail_that_left_unread(site, mailbox):
    mailbox.deliver_to("Desk", mail(), days_ago=1)
    site.configure(mailbox={"folder": "Desk"})
    with closing(InProcess(site)) as sayso:
        mailbox.deliver_to("Private", mail(subject="Private"))
        mailbox.deliver_to("Desk/Returns", mail(subject="Below"))
        assert (taken(sayso), sayso.owner.alerts()) == (["Below"], [])

        with mailbox.servers.imap(mailbox.address) as client:
            mailbox.deliver_to("Desk", mail(subject="Moved"))
            client.select_folder("Desk")
            client.move([2], "Private")
        assert (taken(sayso), sayso.owner.alerts()) == (["Below"], ["mail_skipped"])


@on("imap")
def test_many_folders_take_turns_and_a_quiet_one_is_not_opened(sayso, mailbox, monkeypatch):
    monkeypatch.setattr(folders, "FOLDERS_PER_READ", 2)
    for name in "ABCDE":
        mailbox.deliver_to(name, mail(subject=name))
    for _ in range(3):
        sayso.watch.read()
    assert taken(sayso) == list("ABCDE")

    mailbox.imap.commands.clear()
    sayso.watch.read()
    commands = b"".join(mailbox.imap.commands)
    assert (commands.count(b"STATUS") <= 2, b"SEARCH" in commands) == (True, False)


def test_a_kind_that_knows_only_the_inbox_and_sent_works_as_before(site, mailbox, monkeypatch):
    first_contract = {k: v for k, v in vars(read.Reader).items() if k not in LEFT_OUT}
    monkeypatch.setattr(read, "Reader", type("Reader", (), first_contract))
    with closing(InProcess(site)) as sayso:
        mailbox.deliver_to("spam", mail(subject="Unseen"))
        sayso.sent_reply(subject="Seen")
        assert (taken(sayso), len(sayso.sent())) == (["Seen"], 1)


@on("maildir", "imap")
def test_an_answer_in_a_mail_clients_own_sent_folder_cancels_the_card(sayso, mailbox):
    question = sayso.receive()
    card = sayso.owner.approve(sayso.card())
    answer = mail("On its way.", sender=mailbox.address, to=ADA, replying_to=question)
    mailbox.deliver_to("Sent Messages", answer)
    sayso.post.send_next()
    assert (sayso.owner.status(card), sayso.sent()) == ("cancelled", [])


@on("imap")
def test_old_mail_that_a_rebuild_has_dated_today_stays_old(site, mailbox):
    old = mail(subject="Old", Received=f"by mx.shop.example; {formatdate(time.time() - 9e6)}")
    mailbox.deliver_to("Desk", mail(), days_ago=1)
    site.configure(mailbox={"folder": "Desk"})
    with closing(InProcess(site)) as sayso:
        sayso.watch.close()
        with mailbox.servers.imap(mailbox.address) as client:
            client.delete_folder("Desk")
        for message in (old, mail(subject="New")):
            mailbox.deliver_to("Desk", message)
        assert taken(sayso) == ["New"]


def test_a_mail_that_is_filed_beside_the_inbox_and_flagged_is_not_in_the_trash(sayso, mailbox):
    sayso.classifier.says("other")
    stored = mailbox.deliver(question := mail())
    sayso.run_desk()
    (folder := mailbox.inbox.parent / "Clients/new").mkdir(parents=True)
    (folder / "copy").write_bytes(question.as_bytes())
    mailbox.mark(stored, "deleted")
    assert fates(sayso) == [("manual_review", None)]
