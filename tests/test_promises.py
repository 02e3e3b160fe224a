"""One test for each promise of docs/security.md. The other folders try each in many more ways."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.config import load_config
from sayso.gate.outcome import Unknown
from sayso.gate.refusal import Refusal
from sayso.mail.challenge_codes import codes_in
from sayso.roles import Role
from sayso.store.tables import metadata
from tests.cli.maintenance.steps import back_up, go_back_to, sent_and_forgotten, snapshot
from tests.settings.steps import invite, remove, save, stored_invitation, write_by_hand
from tests.support.acting import NUMBER, MappedEndpoint, Shopify
from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.databases import each_database  # noqa: F401
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.emulators.shopify import parcel
from tests.support.mails import ADA, SHOP, mail, text_of
from tests.support.shop import (
    ABROAD,
    HELP,
    asks,
    asks_about,
    open_shop,
    open_tasks,
    save_help,
    send_card,
)
from tests.support.site import WAITING


def test_nothing_is_sent_without_an_approval_of_that_exact_message(sayso):
    unanswered, fetched, changed = (sayso.bot.draft(subject=each) for each in "abc")
    sayso.owner.get(f"/approvals/{fetched['id']}/approve")
    sayso.owner.approve(changed)
    statement = "UPDATE approvals SET message_text = 'Pay now.' WHERE id = :id"
    sayso.site.tamper(statement, id=changed["id"])

    sayso.run_until_idle()
    sayso.pass_time(days=1)

    states = [sayso.owner.status(card) for card in (unanswered, fetched, changed)]
    assert (states, sayso.sent()) == (["expired", "expired", "cancelled"], [])


def test_one_approval_is_sent_at_most_once(sayso):
    card = sayso.bot.draft()
    while_pending = back_up(sayso, "pending.backup")
    sayso.owner.approve(card)
    while_approved = back_up(sayso, "approved.backup")

    def approve_and_send(_):
        sayso.owner.approve(card)
        sayso.new_post().send_next()

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(approve_and_send, range(20)))
    sayso.restart()
    sayso.pass_time(minutes=1)
    for backup in (while_approved, while_pending):
        go_back_to(sayso, backup)
        sayso.owner.decide("approve", card)
        sayso.run_until_idle()

    assert len(sayso.sent()) == 1


def test_one_approval_is_sent_at_most_once_through_a_rollback(sayso):
    sent_and_forgotten(sayso)
    sayso.pass_time(minutes=1)
    assert len(sayso.sent()) == 1


def test_one_tap_sends_only_what_stood_on_the_screen(sayso):
    sayso.receive()
    form = Form(sayso, Browser(sayso), f"/cards/{sayso.card()['id']}")
    sayso.site.change_record("1042", status="approved")

    changed = form.refused(message_text="It leaves today.")
    unseen = changed.post(cc="eve@elsewhere.example")
    sayso.pass_time(seconds=6)
    assert sayso.sent() == []

    Form(sayso, Browser(sayso), unseen.headers["location"]).send(cc="")
    sayso.pass_time(seconds=6)
    assert [(text_of(each).strip(), each["Cc"]) for each in sayso.sent()] == [
        ("It leaves today.", None)
    ]


def test_a_double_tap_sends_once_and_never_the_next_item(sayso):
    browser = Browser(sayso)
    cards = [sayso.bot.draft(subject=each) for each in "ab"]
    form = Form(sayso, browser, f"/cards/{cards[0]['id']}")

    form.send(message_text="Typed.")
    form.send(message_text="Typed.", after=0)
    Form(sayso, browser, "/next").post(after=-0.5)
    sayso.pass_time(seconds=6)

    assert (len(sayso.sent()), sayso.owner.status(cards[1])) == (1, "pending")


def test_a_send_from_a_browser_can_be_undone_for_five_seconds(sayso):
    card, browser = sayso.bot.draft(), Browser(sayso)
    Form(sayso, browser, f"/cards/{card['id']}").send()
    sayso.pass_time(seconds=2)

    browser.submit(f"/cards/{card['id']}/undo")
    sayso.pass_time(seconds=10)

    assert (sayso.sent(), sayso.card()["message_hash"]) == ([], card["message_hash"])


def test_an_uncertain_send_is_never_retried(sayso, monkeypatch):
    attempts = []
    monkeypatch.setattr(
        "sayso.channels.maildir.send.Sender.send",
        lambda *_: attempts.append(1) or Unknown("No answer."),
    )
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()
    sayso.owner.approve(card)
    sayso.restart()
    sayso.pass_time(days=7)

    assert (sayso.owner.status(card), len(attempts)) == ("send_unknown", 1)


def test_a_desk_reply_states_only_current_facts_of_its_recipients_records(sayso):
    sayso.receive(sender="ben@customer.example")
    sayso.receive(Cc="eve@elsewhere.example")
    sayso.owner.approve(sayso.card())
    sayso.site.change_record("1042", status="shipped")
    sayso.post.send_next()
    sayso.run_desk()
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    (reply,) = sayso.mailbox.sent_folder()
    assert (reply["To"], reply["Cc"], "shipped" in text_of(reply)) == (ADA, None, True)
    assert not any(words in text_of(reply) for words in (WAITING, "in review", "internal"))


def test_a_desk_reply_with_no_record_goes_only_to_the_sender_or_a_trusted_forms_customer(sayso):
    form, eve, mallory = "forms@forms.example", "eve@elsewhere.example", "mallory@third.example"
    open_shop(sayso.site)
    sayso.restart(mailbox={"form_senders": [form]})
    asks_about(sayso, ABROAD, sender=eve, Reply_To=mallory, Cc=mallory)
    send_card(sayso)
    asks_about(sayso, ABROAD, sender=form, Reply_To=ADA)
    send_card(sayso)

    sent = [(each["To"], each["Cc"]) for each in sayso.mailbox.sent_folder()]
    assert sorted(sent) == [(ADA, None), (eve, None)]


def test_no_reply_calls_a_step_done_before_the_record_or_a_person_does(sayso):
    open_shop(sayso.site)
    sayso.restart()
    question = asks(sayso, "cancel")
    assert "cancelled" not in send_card(sayso)
    will_do = mail("Will do.", sender=SHOP, to=ADA, replying_to=question)
    sayso.mailbox.file_in_sent(will_do)
    asks(sayso, "thanks", text="Thanks for cancelling it!", replying_to=will_do)
    assert "cancelled" not in send_card(sayso)
    sayso.pass_time(days=30)
    assert (len(open_tasks(sayso)), sayso.owner.cards()) == (1, [])

    sayso.site.change_record("1042", status="cancelled")
    sayso.run_desk()
    assert ("cancelled" in send_card(sayso), open_tasks(sayso)) == (True, [])


def test_a_reply_never_quotes_a_passage_that_has_changed(sayso):
    open_shop(sayso.site)
    sayso.restart()
    asks_about(sayso, ABROAD)
    card = sayso.owner.approve(sayso.card())
    save_help(sayso.site, HELP.replace("9 euros", "12 euros"))

    sayso.post.send_next()

    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("passage_changed", [])


def test_an_order_is_changed_only_for_a_proven_sender(sayso, request):
    form = "forms@forms.example"
    open_shop(sayso.site).configure(mailbox={"form_senders": [form]})
    shop = Shopify(sayso, request)
    asks(sayso, "cancel")
    send_card(sayso)
    forms_own = "mx.example; dmarc=pass header.from=forms.example"
    asks(sayso, "cancel", sender=form, Reply_To=ADA, Authentication_Results=forms_own)
    (code,) = codes_in(send_card(sayso))
    shop.settle(minutes=30)
    assert (shop.writes, sayso.owner.cards(), len(sayso.sent(ADA))) == ([], [], 2)

    sayso.receive(code)
    shop.carry_out()
    assert "cancel" in shop.writes


def test_an_action_is_withdrawn_when_its_order_changes(sayso, request):
    open_shop(sayso.site)
    shop = Shopify(sayso, request)
    shop.asks_to_cancel()
    card = sayso.owner.approve(sayso.card())
    shop.server.alter(NUMBER, displayFulfillmentStatus="FULFILLED", fulfillments=[parcel("T1")])

    shop.settle()

    assert (sayso.owner.status(card), shop.writes) == ("superseded", [])


def test_an_action_is_confirmed_only_once_the_shop_shows_it(sayso, request):
    open_shop(sayso.site)
    shop = MappedEndpoint(sayso, request)
    shop.lags = True
    shop.asks_to_cancel()
    assert (shop.carry_out()["status"], sayso.owner.cards()) == ("sent", [])

    shop.lags = False
    shop.settle(minutes=6)
    assert "cancelled" in send_card(sayso)


def test_an_uncertain_action_is_never_retried(sayso, request):
    open_shop(sayso.site)
    shop = MappedEndpoint(sayso, request)
    shop.endpoint.fail("POST /cancel", Reply(500, b"Oops"), after_accepting=True)
    shop.lags = True
    shop.asks_to_cancel()
    card = shop.carry_out()
    sayso.restart()
    shop.settle(days=1)

    assert (sayso.owner.status(card), shop.writes) == ("send_unknown", ["cancel"])
    assert shop.action_cards() == []


def test_only_a_reviewer_starts_a_refund_and_never_above_what_was_paid(sayso, request):
    open_shop(sayso.site)
    shop = Shopify(sayso, request)
    shop.asks("refund_status", text=f"Refund order {NUMBER} now.")
    by_an_agent = sayso.bot.propose(channel="shopify", account="shop", recipient_id=NUMBER)
    assert (by_an_agent.is_client_error, shop.action_cards()) == (True, [])

    shop.carry_out(shop.refund("50"))
    with pytest.raises(Refusal):
        shop.refund("9.91")
    assert shop.writes == ["refund"]


def test_no_live_setting_names_a_file_or_a_host_or_causes_a_send(sayso):
    sayso.restart(digest={"daily": False})
    rule = {"agent": "bot", "channel": "email", "recipient": "a@b.example", "max_per_hour": 9}
    beyond_the_list = {
        ("desks", "main", "templates"): "elsewhere",
        ("desks", "main", "answers"): "elsewhere",
        ("desks", "main", "approvers"): ["sam"],
        ("desks", "main"): {"mailbox": "support", "answers": "elsewhere"},
        ("mailboxes", "support", "smtp_host"): "mail.elsewhere.example",
        ("outbound_messages", "auto_send"): {"enabled": True, "rules": [rule]},
        ("reviewers", "eve"): {},
        ("digest", "mail_from"): "support",
        ("digest",): {"mail_from": "support"},
        ("digest", "daily"): True,
    }
    for key, value in beyond_the_list.items():
        with pytest.raises(Refusal):
            save(sayso, {key: value})
        write_by_hand(sayso, key, json.dumps(value))
    write_by_hand(sayso, "no key", "no value")

    settings = sayso.services.settings
    assert sayso.services.config == settings.file
    assert len(settings.current.unfit) == len(beyond_the_list) + 1


def test_no_row_in_the_database_makes_anyone_an_approver(sayso):
    invite(sayso)
    genuine, card = stored_invitation(sayso), sayso.bot.draft()
    anna, eve = (sayso.api("reviewer", name) for name in ("Anna", "Eve"))
    put_back = snapshot(sayso.site)
    remove(sayso)

    put_back()
    write_by_hand(sayso, ["colleagues", "Eve"], genuine | {"name": "Eve", "id": "0" * 32})

    assert [each.decide("approve", card).status_code for each in (anna, eve)] == [401, 401]
    assert sayso.owner.status(card) == "pending"


def test_no_mail_is_lost(sayso):
    mails = [
        mail(),
        mail("Hello?"),
        mail(Auto_Submitted="auto-replied"),
        mail(sender=SHOP),
        b"\0\1",
    ]
    for each in mails:
        sayso.mailbox.deliver(each)
    sayso.watch.read()
    sayso.restart()
    sayso.run_desk()

    ends = sorted((item["outcome"], bool(item["reasons"])) for item in sayso.owner.mails())
    assert ends == [("draft", False), *[("ignored", True)] * 2, *[("manual_review", True)] * 2]


def test_code_that_runs_a_model_holds_no_send_credential_and_cannot_approve(sayso):
    card, worker = sayso.bot.draft(), sayso.api("worker", "agent")
    seen_by_agent = load_config(sayso.site.config_file, Role.AGENT)
    probe = "import sys, sayso.processes.agent.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()

    assert (worker.decide("approve", card).status_code, worker.propose().status_code) == (403, 403)
    assert (seen_by_agent.mailboxes, seen_by_agent.database) == ({}, None)
    assert [name for name in loaded if name in ("smtplib", "sqlalchemy")] == []


def test_no_credential_reaches_a_log_or_the_database(sayso, capsys):
    link = sayso.services.sign_in_link("owner")
    sayso.client.post(link)
    sayso.sent_reply()
    keys = [path.read_text().strip() for path in sayso.site.folder.glob("state/keys/server/*")]
    credentials = [*keys, link[-48:], sayso.owner.token[-48:], *sayso.client.cookies.values()]

    with sayso.services.database.read() as connection:
        stored = str([connection.execute(table.select()).all() for table in metadata.sorted_tables])
    logged = "".join(capsys.readouterr())
    shown_to_model = str(sayso.classifier.questions)

    assert (len(credentials), "approval.approved" in logged) == (5, True)
    assert [each for each in credentials if each in stored + logged + shown_to_model] == []
