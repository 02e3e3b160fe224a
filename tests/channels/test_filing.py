"""`answered_mail`: a mail is marked read or archived once its reply has left."""

from contextlib import closing
from mailbox import Maildir

import pytest

from sayso.channels.mailbox import MailboxDown
from sayso.channels.maildir import filing
from sayso.processes.courier.dispatch import open_sender
from sayso.processes.courier.filing import GIVE_UP_AFTER
from sayso.store.tables import messages
from tests.support.databases import both_databases
from tests.support.in_process import InProcess
from tests.support.mailboxes import KINDS, make_mailbox
from tests.support.mails import ADA, mail, parse

UNTOUCHED, READ, ARCHIVED = ("inbox", False), ("inbox", True), ("archive", True)


def on(*kinds):
    return pytest.mark.parametrize("mailbox", kinds, indirect=True)


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox(getattr(request, "param", "maildir"), tmp_path, request)) as made:
        yield made


@pytest.fixture
def sayso(site, request):
    site.configure(mailbox={"answered_mail": getattr(request, "param", "archive")})
    with closing(InProcess(site)) as running:
        yield running


def places(mailbox):
    """Where each of the customers' mails lies, and whether it is read, by its subject."""
    match mailbox.settings["kind"]:
        case "gmail":
            return {
                x.message["Subject"]: (
                    "inbox" if "INBOX" in x.labels else "archive",
                    "UNREAD" not in x.labels,
                )
                for x in mailbox.provider.messages.values()
                if "SENT" not in x.labels
            }
        case "outlook":
            theirs = (x for x in mailbox.provider.messages if x.folder != "sentitems")
            return {x.message["Subject"]: (x.folder, x.is_read) for x in theirs}
        case "imap":
            root = mailbox.servers.maildir(mailbox.address)
        case _:
            root = mailbox.inbox
    return {
        parse(file.read_bytes())["Subject"]: (place, "S" in file.name.partition(":2,")[2])
        for place, folder in (("inbox", root), ("archive", root / ".Archive"))
        for file in (*folder.glob("new/*"), *folder.glob("cur/*"))
    }


def file_all(sayso):
    while sayso.run_courier_job("file support"):
        pass
    return places(sayso.mailbox)


@on(*KINDS)
def test_the_answered_mail_is_archived_once_and_the_thread_goes_on(sayso, mailbox):
    sayso.receive("Where is it?", sender="eve@elsewhere.example", subject="Waits")
    sayso.receive(subject="Asked")
    sayso.owner.approve(sayso.card())
    assert file_all(sayso)["Asked"] == UNTOUCHED
    sayso.run_until_idle()
    (reply,) = sayso.sent()
    sayso.receive("Any news on 1042?", replying_to=reply)
    expected = {"Asked": ARCHIVED, "Waits": UNTOUCHED, "Re: Asked": UNTOUCHED}

    assert file_all(sayso) == expected
    with sayso.services.database.read() as connection:
        asked = connection.execute(messages.select().filter_by(kind="person")).all()[1]
    open_sender(sayso.courier_services, "support").file_answered(asked.provider_id)
    sayso.pass_time(minutes=2)

    assert places(mailbox) == expected
    fates = [(x["subject"], x["outcome"], x["handled_by"]) for x in sayso.owner.mails()]
    assert fates == [
        ("Waits", "manual_review", None),
        ("Asked", "draft", None),
        ("Re: Asked", "draft", None),
    ]
    assert (len(sayso.sent()), sayso.card()["recipient_id"]) == (1, ADA)


@on(*KINDS)
@pytest.mark.parametrize("sayso", ["mark_read"], indirect=True)
def test_or_it_is_only_marked_read(sayso):
    sayso.sent_reply(subject="Asked")
    assert file_all(sayso) == {"Asked": READ}
    sayso.pass_time(minutes=2)
    assert len(sayso.owner.mails()) == 1


@both_databases
def test_all_the_mails_that_one_reply_answers_are_filed(sayso):
    first = sayso.receive(subject="Asked")
    sayso.sent_reply(text="Any news on 1042?", replying_to=first)
    assert file_all(sayso) == {"Asked": ARCHIVED, "Re: Asked": ARCHIVED}


@on("outlook")
def test_a_mail_that_somebody_has_moved_stays_where_they_put_it(sayso, mailbox):
    stored = mailbox.deliver(mail(subject="Asked"))
    sayso.run_desk()
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    mailbox.move(stored, "trash")
    assert file_all(sayso) == {"Asked": ("deleteditems", False)}


@on("gmail", "outlook")
def test_only_the_grant_that_sends_is_widened_and_only_when_asked(sayso):
    on = sayso.services.config.mailboxes["support"]
    off = on.model_copy(update={"answered_mail": "leave"})
    assert on.scopes("read") == off.scopes("read")
    assert (len(off.scopes("send")), len(on.scopes("send"))) == (1, 2)


@pytest.mark.parametrize(
    ("outage", "place"), [(GIVE_UP_AFTER / 24, ARCHIVED), (GIVE_UP_AFTER * 2, UNTOUCHED)]
)
def test_a_failure_is_tried_again_for_a_day_and_touches_no_send(sayso, monkeypatch, outage, place):
    def refuse(*_):
        raise MailboxDown("No.")

    sayso.sent_reply(subject="Asked")
    with monkeypatch.context() as patch:
        patch.setattr(filing, "file_answered", refuse)
        sayso.pass_time(seconds=outage.total_seconds())
        assert file_all(sayso) == {"Asked": UNTOUCHED}
    sayso.pass_time(hours=2)

    assert file_all(sayso) == {"Asked": place}
    assert (len(sayso.sent()), len(sayso.owner.cards("sent"))) == (1, 1)


def test_in_a_folder_that_mbsync_keeps_it_joins_the_archive_beside_without_its_uid(sayso, mailbox):
    Maildir(archive := mailbox.inbox.with_name("Archiv"))
    (mailbox.inbox / "cur" / "17.host,U=4:2,Fa").write_bytes(mail().as_bytes())
    sayso.run_desk()
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    assert file_all(sayso) == {}
    sayso.run_desk()

    assert [each.name for each in archive.glob("*/*")] == ["17.host:2,FS"]
    assert len(sayso.owner.mails()) == 1


@pytest.mark.parametrize("sayso", ["leave"], indirect=True)
def test_by_default_nothing_is_filed(sayso, mailbox):
    sayso.sent_reply(subject="Asked")
    assert "file support" not in sayso.courier_jobs
    assert places(mailbox) == {"Asked": UNTOUCHED}
