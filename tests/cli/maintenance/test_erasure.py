"""Retention, and forgetting one person."""

import random
from contextlib import closing

import pytest
from sqlalchemy import event
from sqlalchemy.exc import IntegrityError

from sayso.channels import chats
from sayso.channels.chats import IncomingLine, Line
from sayso.cli.maintenance.person import Person
from sayso.gate import alerts
from sayso.gate.actor import Actor
from sayso.gate.outcome import Unknown
from sayso.inbox import erasure
from sayso.processes.server.jobs import retention
from sayso.store import compaction
from sayso.store.tables import turns
from tests.cli.maintenance.steps import rows_of, still_stored, succeeds
from tests.support.browser import Browser
from tests.support.chats import SteppedChat
from tests.support.commands import sayso_command
from tests.support.databases import both_databases
from tests.support.mails import ADA, QUESTION, SHOP, bounce_of, mail

BEN = "ben@customer.example"
BENS_QUESTION = "What is the status of request 1043?"


def erase_after_a_month(sayso):
    sayso.restart(retention={"erase_after_days": 30})
    sayso.clock.advance(days=31)
    return retention.erase_old_text(sayso.services)


def forget_ada(sayso):
    return succeeds(sayso.site, "forget", ADA.upper())


def hear(sayso, chat, text):
    with sayso.services.database.write() as transaction:
        line = Line("1", "them", f"Chatter{chat}", text, transaction.now)
        chats.store_line(transaction, "bot", IncomingLine(chat, f"Label{chat}", None, text, line))
        return chats.get(transaction.connection, "bot", chat).newest


def ask_the_assistant(sayso, conversation, question):
    with sayso.services.database.write() as transaction:
        times = dict.fromkeys(("asked_at", "deadline"), transaction.now)
        names = {"id": question, "conversation_id": conversation, "asker": "owner", "agent": "a"}
        row = {"question": question, "findings": {}, "state": "done"}
        transaction.connection.execute(turns.insert().values(times | names | row))


def send_a_file(sayso, content, filename, **fields):
    digest = sayso.bot.upload(content, filename).json()["sha256"]
    card = sayso.owner.approve(sayso.bot.draft(attachments=[digest], **fields))
    sayso.run_until_idle()
    return card


@both_databases
def test_old_text_leaves_every_table_and_file_and_the_chain_still_verifies(sayso):
    sayso.sent_reply(text=f"{QUESTION} Quince", subject="Medlar")
    send_a_file(sayso, b"Damson", "sloe.pdf", message_text="Greengage", subject="Bullace")
    sayso.owner.decide("reject", sayso.bot.draft(), {"note": "Loquat"})
    hear(sayso, "77", "Mulberry")
    ask_the_assistant(sayso, "one", "Rowan")
    words = [
        *("Quince", "Medlar", "Damson", "sloe.pdf", "Greengage", "Bullace", "Loquat"),
        *("Mulberry", "Chatter77", "Rowan", "awaiting customer", "Ada Example"),
    ]
    assert still_stored(sayso.site, *words) == words

    assert erase_after_a_month(sayso) == 8

    assert still_stored(sayso.site, *words) == []
    assert retention.erase_old_text(sayso.services) == 0
    succeeds(sayso.site, "audit", "verify")


def test_retention_is_off_unless_it_is_set(sayso):
    sayso.sent_reply()
    sayso.clock.advance(days=10_000)

    assert retention.erase_old_text(sayso.services) == 0


def test_what_is_open_or_young_is_kept_with_its_files(sayso):
    sayso.restart(policy={"approval_ttl_minutes": 60 * 24 * 40})
    sayso.receive("Quince?")
    sayso.receive(f"{QUESTION} Medlar")
    send_a_file(sayso, b"Damson", "terms.pdf", message_text="Greengage")
    sayso.clock.advance(days=2)
    young = send_a_file(sayso, b"Damson", "terms.pdf", message_text="Bullace")
    sayso.clock.advance(days=-2)

    erase_after_a_month(sayso)

    kept = still_stored(sayso.site, "Quince", "Medlar", "Greengage", "Bullace")
    assert kept == ["Quince", "Medlar", "Bullace"]
    assert sayso.owner.get(f"/approvals/{young['id']}/attachments/1").content == b"Damson"


def test_a_long_history_is_erased_in_batches_and_without_scanning_a_table(sayso, monkeypatch):
    for number in range(5):
        sayso.bot.decide("cancel", sayso.bot.draft(subject=str(number)))
    send_a_file(sayso, b"Damson", "terms.pdf")
    sayso.sent_reply()
    hear(sayso, "77", "Mulberry")
    ask_the_assistant(sayso, "one", "Rowan")
    monkeypatch.setattr(retention, "BATCH_ROWS", 3)
    monkeypatch.setattr(erasure, "BATCH_BYTES", 1)
    sayso.restart(retention={"erase_after_days": 1})
    sayso.clock.advance(days=2)
    steps, batches, erase_drafts = set(), [], erasure.erase_drafts
    monkeypatch.setattr(
        erasure,
        "erase_drafts",
        lambda *given: batches.append(len(given[1])) or erase_drafts(*given),
    )

    @event.listens_for(sayso.services.database.engine, "before_cursor_execute")
    def watch(_connection, cursor, statement, parameters, *_):
        if statement.startswith(("SELECT", "UPDATE", "DELETE")):
            plan = cursor.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall()
            steps.update(step[-1] for step in plan)

    retention.erase_old_text(sayso.services)

    scans = {step.split()[-1] for step in steps if step.startswith("SCAN")}
    assert scans <= {"audit_head", "uploads", "approvals_with_files"}
    assert any("messages_kept" in step for step in steps)
    assert (batches, rows_of(sayso.site)["bodies"]) == ([3, 3, 1], [])


@pytest.mark.parametrize("erase", [erase_after_a_month, forget_ada])
def test_an_erased_mail_is_not_answered_again_and_its_thread_goes_on(sayso, erase):
    asked = mail()
    sayso.mailbox.deliver(asked)
    sayso.run_desk()
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    (reply,) = sayso.sent()
    erase(sayso)

    sayso.mailbox.deliver(asked)  # Under another id, as after a new UIDVALIDITY.
    sayso.restart(mailbox={"since": "2020-01-01T00:00:00Z"})
    sayso.run_until_idle()
    assert (len(sayso.owner.mails()), sayso.owner.cards()) == (1, [])
    assert rows_of(sayso.site)["bodies"] == []

    asked.set_content(f"{QUESTION}\n\nA group's footer.")
    sayso.mailbox.deliver(asked)
    sayso.run_desk()
    assert sayso.last_mail()["reasons"] == ["already_answered"]

    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/handled")
    assert sayso.sent_reply(replying_to=reply)["Subject"] == "Re: My request"
    sayso.bot.draft(details={"in_reply_to": asked["Message-ID"]})


def test_every_page_and_route_shows_an_erased_record_calmly(sayso):
    reply = sayso.sent_reply()
    sayso.receive("Hello?", replying_to=reply)
    sayso.receive(Auto_Submitted="auto-replied")
    send_a_file(sayso, b"Damson", "terms.pdf")
    forget_ada(sayso)
    browser, cards, mails = Browser(sayso), sayso.owner.cards(""), sayso.owner.mails()
    sayso.mailbox.deliver(bounce_of(reply))
    sayso.run_until_idle()

    pages = [f"/cards/{each['id']}" for each in cards] + [f"/mail/{each['id']}" for each in mails]
    assert [page for page in pages if "has been erased" not in browser.read(page)] == []
    assert ["(erased)" in browser.read(page) for page in ("/cards", "/mail")] == [True, True]
    assert "is waiting New mail shows up here" in browser.read("/")
    for card in cards:
        assert sayso.owner.now(card)["status_text"].endswith("Its text has been erased.")
        assert sayso.owner.decide("edit", card, {"message_text": "Hi"}).status_code == 409
        assert sayso.owner.get(f"/approvals/{card['id']}/attachments/1").status_code == 404
    for action, body in (("rerun", None), ("reply", {"message_text": "Hi"})):
        assert sayso.owner.post(f"/inbound/{mails[1]['id']}/{action}", body).status_code == 409


@both_databases
def test_a_person_is_erased_wherever_they_stand_and_nobody_else_is(sayso):
    sayso.sent_reply(text=f"{QUESTION} Quince", Message_ID=f"<1/{ADA}>")
    sayso.receive(f"{BENS_QUESTION} Kumquat", sender=BEN)
    sayso.owner.approve(sayso.card())
    send_a_file(sayso, b"Damson", "a.pdf", recipient_id=BEN, details={"bcc": [ADA]}, key=ADA)
    send_a_file(sayso, f"Sloe,{ADA}".encode(), "b.csv", recipient_id=BEN, subject="Listing")
    sayso.bot.draft(recipient_id=BEN, message_text=f"Write to\n{ADA}, Medlar")
    sayso.bot.draft(recipient_id=f"n{BEN}", message_text="Persimmon")
    sayso.bot.upload(b"Bullace", f"{ADA}.txt")
    hear(sayso, "77", f"I am {ADA}, Mulberry")
    hear(sayso, "78", "Lychee")
    ask_the_assistant(sayso, "one", f"What did {ADA} want?")
    ask_the_assistant(sayso, "one", "And Rowan?")
    ask_the_assistant(sayso, "two", "Guava")
    with sayso.services.database.write() as transaction:
        alerts.raise_for_account(transaction, "send_failed", "support", f"<{ADA}> is unknown.")
    theirs = [ADA, "Ada Example", "Quince", "Damson", "Medlar", "Bullace", "Mulberry", "Rowan"]
    others = [BEN, "Kumquat", "Persimmon", "Lychee", "Guava", "is unknown"]
    assert still_stored(sayso.site, *theirs) == theirs

    forget_ada(sayso)

    assert still_stored(sayso.site, *theirs, "Sloe,", "Listing", *others) == others
    succeeds(sayso.site, "audit", "verify")


def test_what_is_open_for_a_person_is_ended_first(sayso):
    sayso.receive()
    sayso.owner.approve(sayso.card())
    sayso.receive("Hello?")
    sayso.bot.draft()
    sayso.mailbox.deliver(mail(subject="Being classified"))
    sayso.watch.read()
    sayso.parse_all()

    report = forget_ada(sayso)
    sayso.run_until_idle()

    assert "Cancelled first, and not sent: 2." in report
    assert [each["handled_by"] for each in sayso.owner.mails()] == ["sayso forget"] * 3
    assert (sayso.sent(), sayso.owner.cards(), still_stored(sayso.site, ADA)) == ([], [], [])


def test_an_ignored_sender_is_forgotten_too(sayso):
    sayso.receive("Hello?")
    sayso.services.stops.ignore_sender(sayso.last_mail()["id"], Actor("reviewer", "owner"))
    forget_ada(sayso)
    assert still_stored(sayso.site, ADA) == []


def test_what_cannot_be_ended_is_reported_and_erased_at_the_next_run(sayso, monkeypatch):
    monkeypatch.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
    sayso.receive()
    unknown = sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    sayso.receive("Hello?", sender=BEN, Cc=ADA)
    bens = sayso.last_mail()
    sayso.mailbox.deliver(mail(subject="Not read yet"))
    sayso.watch.read()

    result = sayso_command(sayso.site, "forget", ADA)

    named = [each in result.err for each in (unknown["id"], bens["id"], "has not read it yet")]
    assert (result.status, named, sayso.last_mail()) == (1, [True] * 3, bens)
    sayso.owner.post(f"/approvals/{unknown['id']}/resolve", {"was_sent": True})
    sayso.owner.post(f"/inbound/{bens['id']}/handled")
    sayso.run_desk()
    forget_ada(sayso)
    assert still_stored(sayso.site, ADA) == []


def test_a_chat_is_forgotten_by_its_id_and_a_newer_line_still_counts_as_newer(sayso):
    hear(sayso, "78", "Lychee, order 77")
    last = hear(sayso, "77", "Mulberry")

    succeeds(sayso.site, "forget", "77")

    assert still_stored(sayso.site, "Mulberry", "Label77", "Chatter77", "Lychee") == ["Lychee"]
    assert hear(sayso, "78", "Guava") > last


def test_a_card_in_a_chat_loses_its_buttons(site):
    with closing(SteppedChat("telegram", site)) as chat:
        chat.sayso.receive()
        chat.message(button="Approve")

        forget_ada(chat.sayso)

        assert [message.buttons for message in chat.messages()] == [{}]


def test_only_a_whole_address_that_is_not_our_own_is_forgotten(sayso):
    given = (SHOP, "", "Ada", "@customer.example", f"Ada <{ADA}>")
    assert [sayso_command(sayso.site, "forget", each).status for each in given] == [2] * 5
    ada = Person(ADA, sayso.services.config)
    named = (f"'{ADA}'", f"See {ADA.title()}.", f"mailto:{ADA}", ADA.replace("@", "%40"))
    others = (f"n{ADA}", f"x.{ADA}", f"o'{ADA}", f"{ADA}.au", f"{ADA}s")
    assert tuple(filter(ada.is_named_in, named + others)) == named


def test_a_large_file_is_rewritten_only_when_asked(sayso, monkeypatch):
    lengths = random.Random(1)
    for number in range(60):  # Enough for pages to be split.
        text = "Quince " * lengths.randrange(1, 80)
        sayso.bot.draft(**{"message_text": text} if number % 2 else {"recipient_id": BEN})
    monkeypatch.setattr(compaction, "REWRITTEN_UP_TO", 0)

    assert "`sayso compact`" in sayso_command(sayso.site, "forget", ADA).err
    succeeds(sayso.site, "compact")

    assert still_stored(sayso.site, ADA, "Quince") == []


@both_databases
def test_the_database_lets_a_thread_key_be_blanked_only_by_an_erasure(sayso):
    sayso.bot.decide("cancel", sayso.bot.draft())
    with pytest.raises(IntegrityError), sayso.site.database() as connection:
        connection.exec_driver_sql("UPDATE approvals SET thread_key = ''")
    forget_ada(sayso)
    with pytest.raises(IntegrityError), sayso.site.database() as connection:
        connection.exec_driver_sql("UPDATE approvals SET thread_key = 'another'")
