"""Where Gmail and Outlook do other than one would expect."""

import random
from contextlib import closing
from datetime import timedelta

import pytest

from sayso.channels import imap
from sayso.channels.gmail import read as gmail_read
from sayso.channels.opening import open_browser
from sayso.channels.search import Query
from sayso.errors import SaysoError
from sayso.processes.courier.dispatch import open_sender
from tests.support.commands import sayso_command
from tests.support.emulators.google_and_microsoft import with_header
from tests.support.mailboxes import make_mailbox
from tests.support.mails import ADA, bounce_of, mail, parse

ORDERS = "orders@shop.example"


def on(kind):
    return pytest.mark.parametrize("mailbox", [kind], indirect=True)


@pytest.fixture
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


def reply_from_the_alias(sayso):
    sayso.receive(to=ORDERS)
    card = sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    return sayso.owner.now(card)


@on("gmail")
def test_gmail_does_not_send_from_an_alias_of_another_host(sayso, mailbox):
    mailbox.provider.aliases = {ORDERS: "accepted"}
    mailbox.provider.relays = {ORDERS: "mail.shop.example"}
    sayso.restart(mailbox={"aliases": [ORDERS]})
    assert (reply_from_the_alias(sayso)["status"], sayso.sent()) == ("failed", [])
    assert "IMAP and SMTP at that address's own host" in sayso_command(sayso.site, "doctor").out

    mailbox.provider.relays = {ORDERS: "smtp.gmail.com"}
    open_sender(sayso.courier_services, "support").check()


@on("imap")
@pytest.mark.parametrize(("is_vouched_for", "status"), [(False, "failed"), (True, "sent")])
def test_gmails_smtp_gets_an_alias_only_on_the_owners_word(
    sayso, mailbox, monkeypatch, is_vouched_for, status
):
    monkeypatch.setattr(imap, "_GOOGLE_SMTP", ("127.0.0.1",))
    sayso.restart(mailbox={"aliases": [ORDERS], "send_from_alias_enabled": is_vouched_for})
    assert reply_from_the_alias(sayso)["status"] == status
    assert len(mailbox.smtp.accepted) == is_vouched_for


@on("imap")
def test_the_check_names_an_address_that_gmails_smtp_may_replace(sayso):
    sayso.restart(mailbox={"smtp": "smtps://smtp.gmail.com:465", "aliases": [ORDERS]})
    with pytest.raises(SaysoError, match=f"in place of {ORDERS}.*send_from_alias_enabled"):
        open_sender(sayso.courier_services, "support").check()


@on("imap")
def test_a_sent_copy_under_another_from_raises_an_alert(sayso, mailbox):
    sayso.restart(mailbox={"sent_copy": "server"})
    sayso.sent_reply()
    mailbox.file_in_sent(with_header(mailbox.smtp.accepted[0], "From", "private@shop.example"))
    sayso.run_desk()
    assert sayso.owner.alerts() == ["sender_replaced"]


@on("gmail")
def test_a_large_mail_is_uploaded_whole_in_one_request(sayso, mailbox):
    content = b"%PDF-1.4\n" + random.Random(1).randbytes(3_000_000)
    file = sayso.bot.upload(content).json()
    card = sayso.owner.approve(sayso.bot.draft(attachments=[file["sha256"]]))
    sayso.post.send_next()

    assert (sayso.owner.status(card), mailbox.send_requests) == ("sent", 1)
    assert [part.get_content() for part in sayso.sent()[0].iter_attachments()] == [content]


@on("gmail")
def test_a_bounce_is_matched_by_the_id_that_gmail_gave_late(sayso, mailbox, monkeypatch):
    sayso.sent_reply()
    (copy,) = (each for each in mailbox.provider.messages.values() if "SENT" in each.labels)
    copy.raw = with_header(copy.raw, "Message-ID", "<late@mail.gmail.com>")
    copy.message = parse(copy.raw)
    mailbox.deliver(bounce_of(mail(to=ADA, Message_ID="<late@mail.gmail.com>")))
    sayso.run_desk()
    assert sayso.owner.alerts() == []

    monkeypatch.setattr(gmail_read, "_ID_SETTLES", timedelta(0))
    sayso.run_desk()
    assert sayso.owner.alerts() == ["bounced"]


@on("gmail")
def test_a_scheduled_reply_answers_nothing_until_it_has_left(sayso, mailbox):
    question = sayso.receive()
    reply = mail("Tomorrow.", sender=mailbox.address, to=ADA, replying_to=question)
    scheduled = mailbox.deliver(reply, labels=[])
    sayso.run_desk()
    assert len(sayso.owner.cards()) == 1

    mailbox.provider.relabel(scheduled, add=["SENT"])
    sayso.run_desk()
    assert sayso.owner.cards() == []


@on("outlook")
def test_an_id_from_an_outlook_search_outlasts_a_move(sayso, mailbox):
    stored = mailbox.deliver(mail(subject="Teapot", Message_ID="<o'neil@customer.example>"))
    with closing(open_browser(sayso.services, "support")) as browser:
        (found,) = browser.search(Query(subject="teapot")).ids
        mailbox.move(stored, "archive")
        assert b"Teapot" in browser.read(found).raw


@on("outlook")
def test_mail_in_a_deleted_folder_is_neither_taken_nor_found(sayso, mailbox):
    mailbox.provider.parents = {"old": "deleteditems", "older": "old", "clients": "inbox"}
    for folder in ("older", "clients"):
        mailbox.deliver(mail(subject=f"In {folder}"), folder=folder)
    sayso.run_desk()
    with closing(open_browser(sayso.services, "support")) as browser:
        assert len(browser.search(Query(subject="in")).ids) == 1
    assert [each["subject"] for each in sayso.owner.mails()] == ["In clients"]
