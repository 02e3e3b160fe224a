"""Sending through Gmail and Outlook: once, as approved, and honest about what is not known."""

from contextlib import closing

import pytest

from sayso.channels import email
from sayso.gate.outcome import NotSent
from sayso.processes.courier.dispatch import open_sender
from tests.support.emulators.google_and_microsoft import DROP, HANG, Reply
from tests.support.in_process import InProcess
from tests.support.mailboxes import make_mailbox
from tests.support.mails import ADA, bounce_of, mail
from tests.support.waiting import free_port

ORDERS = "orders@shop.example"

on_gmail = pytest.mark.parametrize("mailbox", ["gmail"], indirect=True)
on_outlook = pytest.mark.parametrize("mailbox", ["outlook"], indirect=True)


@pytest.fixture(params=["gmail", "outlook"])
def mailbox(request, tmp_path):
    with closing(make_mailbox(request.param, tmp_path, request)) as made:
        yield made


def send(sayso, card=None):
    card = sayso.owner.approve(card or sayso.bot.draft())
    sayso.post.send_next()
    return card


def reply_to_ada(sayso, **fields):
    sayso.receive(**fields)
    return send(sayso, sayso.card())


def test_each_answer_gets_its_verdict_after_one_request(sayso, mailbox):
    verdicts = [
        (mailbox.error(400, "invalidArgument"), "failed"),
        (mailbox.error(403, "denied"), "failed"),
        (mailbox.error(413, "tooLarge"), "failed"),
        (mailbox.error(408, "timeout"), "send_unknown"),
        (mailbox.error(500, "backendError"), "send_unknown"),
        (mailbox.error(504, "gatewayTimeout"), "send_unknown"),
        (Reply(403, b"<html>A proxy says no.</html>"), "send_unknown"),
        (Reply(200, b"<html>Welcome to the hotel.</html>"), "send_unknown"),
        (Reply(307, headers={"Location": f"{mailbox.provider.url}/again"}), "send_unknown"),
        (DROP, "send_unknown"),
        (mailbox.error(429, "tooMany"), "approved"),
    ]
    statuses = []
    for number, (answer, _) in enumerate(verdicts):
        mailbox.provider.fail(mailbox.SEND, answer)
        statuses.append(sayso.owner.status(send(sayso, sayso.bot.draft(subject=str(number)))))
    assert statuses == [verdict for _, verdict in verdicts]
    assert (mailbox.send_requests, mailbox.provider.count("/again")) == (len(verdicts), 0)


@pytest.mark.parametrize("trouble", ["throttled", "token revoked", "unreachable"])
def test_a_send_that_provably_did_not_leave_goes_once_later(sayso, mailbox, trouble):
    card = sayso.owner.approve(sayso.bot.draft())
    outgoing = sayso.claims.unpack(*sayso.approved("support"))
    if trouble == "unreachable":
        settings = sayso.courier_services.config.mailboxes["support"]
        update = {"api_url": f"http://127.0.0.1:{free_port()}"}
        sayso.courier_services.config.mailboxes["support"] = settings.model_copy(update=update)
    elif trouble == "throttled":
        mailbox.provider.fail(mailbox.SEND, mailbox.error(403, "userRateLimitExceeded"))
    else:
        mailbox.provider.access_tokens.clear()
    outcome = open_sender(sayso.courier_services, "support").send(outgoing, lambda: True)
    assert (type(outcome), outcome.retryable, sayso.sent()) == (NotSent, True, [])

    sayso.pass_time(minutes=1)
    assert (sayso.owner.status(card), len(sayso.sent())) == ("sent", 1)


@on_gmail
def test_a_send_that_times_out_and_shows_on_the_third_search_is_sent_once(sayso, mailbox):
    sayso.restart(mailbox={"timeout_seconds": 1})
    mailbox.lose_next_confirmation(HANG)
    card = reply_to_ada(sayso)
    statuses = []
    for search in range(3):
        if search == 2:
            mailbox.reveal_last_send()
        assert sayso.post.follow_up_next()
        statuses.append(sayso.owner.status(card))
        sayso.clock.advance(minutes=1)

    assert statuses == ["send_unknown", "send_unknown", "sent"]
    assert (mailbox.provider.count("/threads/"), mailbox.send_requests) == (3, 1)
    assert len(sayso.sent()) == 1


@pytest.mark.parametrize(("marks", "is_reply"), [("kept", False), ("dropped", True)])
def test_an_accepted_send_with_a_5xx_is_found_in_sent(sayso, mailbox, marks, is_reply):
    if marks == "dropped":
        mailbox.drop_our_marks()
    mailbox.lose_next_confirmation(mailbox.error(504, "gatewayTimeout"))
    card = reply_to_ada(sayso) if is_reply else send(sayso)
    sayso.run_until_idle()
    assert sayso.owner.status(card) == "send_unknown"

    mailbox.reveal_last_send()
    sayso.pass_time(minutes=1)
    assert (sayso.owner.now(card)["reason"], mailbox.send_requests) == ("reconciled", 1)


@pytest.mark.parametrize("marks", ["kept", "dropped"])
def test_our_identical_earlier_message_proves_nothing(sayso, mailbox, marks):
    if marks == "dropped":
        mailbox.drop_our_marks()
    send(sayso)
    mailbox.provider.fail(mailbox.SEND, DROP)
    second = send(sayso)
    sayso.pass_time(minutes=1)
    assert (sayso.owner.status(second), len(sayso.sent())) == ("send_unknown", 1)


def test_a_colleagues_identical_earlier_message_proves_nothing(sayso, mailbox):
    same = mail("It leaves today.", sender=mailbox.address, to=ADA, subject="Your parcel")
    mailbox.file_in_sent(same, days_ago=1 / 1440)
    mailbox.provider.fail(mailbox.SEND, DROP)
    card = send(sayso)
    sayso.pass_time(minutes=1)
    assert sayso.owner.status(card) == "send_unknown"


@pytest.mark.parametrize("marks", ["kept", "dropped"])
def test_our_copy_is_no_colleagues_reply_and_a_follow_up_finds_its_thread(sayso, mailbox, marks):
    if marks == "dropped":
        mailbox.drop_our_marks()
    reply = sayso.sent_reply()
    sayso.receive("Any news?", replying_to=reply, References=None)

    with sayso.site.database() as connection:
        kinds = connection.exec_driver_sql("SELECT kind FROM messages ORDER BY seq").scalars().all()
    assert kinds == ["person", "ours", "person"]
    assert "1042" in sayso.card()["message_text"]


@pytest.mark.parametrize("first", ["copy", "bounce"])
def test_a_bounce_that_cites_the_providers_message_id_raises_an_alert(sayso, mailbox, first):
    mailbox.drop_our_marks()
    mailbox.provider.files_sends = False
    card = reply_to_ada(sayso)
    steps = [mailbox.reveal_last_send, lambda: mailbox.deliver(bounce_of(*sayso.sent()))]
    for step in steps if first == "copy" else steps[::-1]:
        step()
        sayso.run_desk()
    assert sayso.owner.alerts(card) == ["bounced"]


def test_a_bcc_to_the_mailbox_is_delivered_and_hidden_from_the_customer(sayso, mailbox):
    sayso.restart(mailbox={"bcc_self": True})
    assert "Bcc" not in sayso.sent_reply()
    assert (len(sayso.sent(mailbox.address)), sayso.owner.cards()) == (1, [])


def test_a_message_over_the_providers_limit_is_not_offered(sayso, mailbox, monkeypatch):
    monkeypatch.setattr(email, "compose_with_bcc", lambda letter: bytes(36 * 1024 * 1024))
    assert (sayso.owner.status(send(sayso)), mailbox.send_requests) == ("failed", 0)


@on_gmail
def test_gmail_gets_the_thread_and_its_id_is_recorded(sayso, mailbox):
    card = reply_to_ada(sayso)
    question, reply = mailbox.provider.messages.values()
    assert reply.thread_id == question.thread_id
    assert sayso.owner.now(card)["provider_message_id"] == reply.id


@on_gmail
@pytest.mark.parametrize("status", ["accepted", "pending", None])
def test_a_reply_leaves_from_the_alias_written_to_or_not_at_all(sayso, mailbox, status):
    mailbox.provider.aliases = {ORDERS: status} if status else {}
    sayso.restart(mailbox={"aliases": [ORDERS]})
    card = reply_to_ada(sayso, to=ORDERS)
    senders = [each["From"] for each in sayso.sent()]
    expected = ("sent", [f"The Shop <{ORDERS}>"]) if status == "accepted" else ("failed", [])
    assert (sayso.owner.status(card), senders) == expected


@on_outlook
def test_outlook_replies_from_an_alias_once_exchange_allows_it(sayso, mailbox):
    mailbox.provider.aliases = {ORDERS}
    sayso.restart(mailbox={"aliases": [ORDERS], "send_from_alias_enabled": True})
    assert sayso.sent_reply(to=ORDERS)["From"] == f"The Shop <{ORDERS}>"


@on_outlook
@pytest.mark.parametrize("has_send_as", [True, False])
def test_a_member_reads_a_shared_mailbox_and_sends_with_send_as(site, mailbox, has_send_as):
    graph = mailbox.provider
    graph.signed_in_as = "sam@shop.example"
    graph.full_access = {graph.signed_in_as}
    graph.send_as = graph.full_access if has_send_as else set()
    site.configure(mailbox={"shared": True, "username": graph.signed_in_as})
    with closing(InProcess(site)) as sayso:
        record = sayso.owner.now(reply_to_ada(sayso))
        alerts = sayso.owner.get("/alerts").text
    assert record["status"] == ("sent" if has_send_as else "failed")
    assert ("Send As" in alerts, len(sayso.sent())) == (not has_send_as, has_send_as)
