"""Reading Gmail and Outlook: no mail is lost or doubled, whatever the provider does."""

from contextlib import closing
from urllib.parse import quote

import pytest

from sayso.channels.mailbox import MailboxDown
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.in_process import InProcess
from tests.support.mailboxes import make_mailbox
from tests.support.mails import ADA, mail

STRANGER = "eve@elsewhere.example"  # A contact's mail is taken from spam too.

on_gmail = pytest.mark.parametrize("mailbox", ["gmail"], indirect=True)
on_outlook = pytest.mark.parametrize("mailbox", ["outlook"], indirect=True)


@pytest.fixture(params=["gmail", "outlook"])
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


def taken(sayso):
    sayso.run_desk()
    return sorted(item["subject"] for item in sayso.owner.mails())


def test_short_pages_and_empty_pages_lose_nothing(sayso, mailbox):
    mailbox.provider.page_size, mailbox.provider.empty_pages = 2, True
    for number in "12345":
        mailbox.deliver(mail(subject=number))
    assert taken(sayso) == list("12345")


def test_an_expired_cursor_loses_and_doubles_nothing_and_takes_no_old_mail(site, mailbox):
    mailbox.deliver(mail(subject="Ancient"), days_ago=3)
    mailbox.deliver(mail(subject="Just before"))
    with closing(InProcess(site)) as sayso:
        sayso.receive(subject="Seen")
        mailbox.deliver(mail(subject="Missed", sender="ben@customer.example"))
        archived = mailbox.deliver(mail(subject="Archived", sender="cy@customer.example"))
        mailbox.move(archived, "archive")
        mailbox.provider.expire_cursors()
        mailbox.provider.page_size = 2
        assert taken(sayso) == ["Archived", "Missed", "Seen"]

        sayso.receive(subject="Later", sender="di@customer.example")
        assert (len(taken(sayso)), len(sayso.classifier.questions)) == (4, 4)


def test_archived_mail_is_taken_and_spam_drafts_and_trash_are_not(sayso, mailbox):
    for place in ("archive", "spam", "drafts", "trash"):
        mailbox.move(mailbox.deliver(mail(subject=place, sender=STRANGER)), place)
    assert taken(sayso) == ["archive"]


def test_mail_that_is_rescued_from_spam_is_taken_then(sayso, mailbox):
    spam = {p: mailbox.deliver(mail(subject=p, sender=STRANGER)) for p in ("archive", "inbox")}
    for stored in spam.values():
        mailbox.move(stored, "spam")
    assert taken(sayso) == []
    for place, stored in spam.items():
        mailbox.move(stored, place)
    assert taken(sayso) == ["archive", "inbox"]


def test_old_mail_that_leaves_the_trash_stays_old(site, mailbox):
    mailbox.move(old := mailbox.deliver(mail(), days_ago=9), "trash")
    mailbox.deliver(mail(), days_ago=1)
    with closing(InProcess(site)) as sayso:
        mailbox.move(old, "inbox")
        assert taken(sayso) == []


def test_a_mail_that_is_moved_about_is_fetched_once(sayso, mailbox):
    stored = mailbox.deliver(mail(subject="Moved"))
    sayso.run_desk()
    with sayso.site.database() as connection:
        before = connection.exec_driver_sql("SELECT provider_id FROM messages").all()
    for place in ("archive", "trash", "inbox"):
        mailbox.move(stored, place)
        assert taken(sayso) == ["Moved"]
    with sayso.site.database() as connection:
        assert connection.exec_driver_sql("SELECT provider_id FROM messages").all() == before


def test_a_mail_deleted_between_list_and_fetch_holds_up_no_other(sayso, mailbox):
    gone = mailbox.deliver(mail(subject="Gone"))
    mailbox.deliver(mail(subject="Stays"))
    mailbox.provider.fail(mailbox.FETCH, lambda: mailbox.erase(gone))
    assert (sayso.watch.read(), taken(sayso)) == (True, ["Stays"])


def test_a_failed_fetch_is_tried_again(sayso, mailbox):
    mailbox.deliver(mail(subject="Shy"))
    for answer in (DROP, Reply(503), Reply(404, b"<html>"), Reply(200, b"{")):
        mailbox.provider.fail(mailbox.FETCH, answer)
        assert not sayso.watch.read()
        sayso.clock.advance(seconds=10)
    assert taken(sayso) == ["Shy"]


def test_long_throttling_uses_up_no_mails_tries(sayso, mailbox):
    mailbox.deliver(mail())
    mailbox.provider.fail(mailbox.FETCH, mailbox.error(429, "tooMany", Retry_After=0), times=8)
    for _ in range(8):
        with pytest.raises(MailboxDown, match="asks for a pause"):
            sayso.watch.read()
        sayso.clock.advance(seconds=20)
    sayso.run_desk()
    assert sayso.card()


def test_nothing_is_asked_until_retry_after_is_over(sayso, mailbox):
    mailbox.provider.fail(mailbox.POLL, mailbox.error(429, "tooMany", Retry_After=600.5))
    asked = len(mailbox.provider.requests)
    for _ in range(3):
        with pytest.raises(MailboxDown, match="asks for a pause"):
            sayso.watch.read()
    assert len(mailbox.provider.requests) == asked + 1


def test_a_mailbox_that_fails_for_minutes_raises_one_alert_until_it_recovers(sayso, mailbox):
    mailbox.provider.fail(mailbox.POLL, Reply(500), times=4)
    seen = []
    for _ in range(4):
        with pytest.raises(MailboxDown):
            sayso.watch.read()
        seen.append(sayso.owner.alerts())
        sayso.clock.advance(minutes=3)
    assert seen == [[], [], ["intake_stalled"], ["intake_stalled"]]

    sayso.restart()
    assert sayso.owner.alerts() == []


def test_an_oversized_mail_goes_to_a_person_with_its_sender(sayso):
    sayso.restart(limits={"mail_megabytes": 0.01})
    sayso.receive("Where is request 1042?\n" * 1000)
    item = sayso.last_mail()
    assert (item["sender"], "too_large" in item["reasons"]) == (ADA, True)


def test_a_mail_has_a_link_into_the_providers_web_client(sayso, mailbox):
    stored = mailbox.deliver(mail(Message_ID="<a+b@home.example>"))
    expected = {
        "gmail": "?authuser=help%40shop.example#search/rfc822msgid%3Aa%2Bb%40home.example",
        "outlook": "/owa/?ItemID=" + quote(stored.id.replace("-", "/").replace("_", "+"), safe=""),
    }
    settings = sayso.services.config.mailboxes["support"]
    link = settings.thread_url("thread", "<a+b@home.example>", f"inbox/{stored.id}")
    assert expected[settings.kind] in link


@on_gmail
@pytest.mark.parametrize("labels", [["SENT", "INBOX"], ["SENT"]])
def test_a_web_form_that_gmail_labels_as_sent_gets_a_card(sayso, mailbox, labels):
    sayso.restart(mailbox={"form_senders": [mailbox.address]})
    mailbox.deliver(mail(sender=mailbox.address, Reply_To=ADA), labels=labels)
    sayso.run_desk()
    assert sayso.card()["recipient_id"] == ADA


@on_gmail
def test_mail_that_the_index_lacks_during_a_rescan_is_taken_later(sayso, mailbox):
    late = mailbox.deliver(mail(subject="Late"))
    late.is_indexed = False
    mailbox.provider.expire_cursors()
    assert taken(sayso) == []
    late.is_indexed = True
    assert taken(sayso) == ["Late"]


@on_gmail
def test_a_backlog_is_finished_once_there_is_quota_again(sayso, mailbox):
    for number in "123":
        mailbox.deliver(mail(subject=number))
    mailbox.provider.units = 120
    with pytest.raises(MailboxDown, match="quota"):
        sayso.watch.read()
    mailbox.provider.units = 6000
    sayso.clock.advance(minutes=1)
    assert taken(sayso) == list("123")


@on_outlook
def test_mail_that_a_rule_files_is_taken_though_no_delta_shows_it(sayso, mailbox):
    mailbox.provider.replays = True
    sayso.receive(subject="Plain")
    mailbox.deliver(mail(subject="Filed"), folder="archive")
    assert taken(sayso) == taken(sayso) == ["Filed", "Plain"]


@on_outlook
def test_mail_rescued_from_junk_days_later_is_taken(sayso, mailbox):
    sayso.restart(mailbox={"since": "2020-01-01"})
    junk = mailbox.deliver(mail(subject="Rescued"), folder="junkemail", days_ago=5)
    sayso.receive(subject="Newer")
    mailbox.move(junk, "inbox")
    assert taken(sayso) == ["Newer", "Rescued"]


@on_outlook
def test_a_link_to_another_host_is_not_followed(sayso, mailbox):
    with closing(make_mailbox("outlook", None, None)) as elsewhere:
        link = {"value": [], "@odata.nextLink": f"{elsewhere.provider.url}/v1.0/me/messages"}
        mailbox.provider.fail(mailbox.POLL, Reply(200, link))
        sayso.receive()
        assert (elsewhere.provider.requests, len(sayso.owner.cards())) == ([], 1)
