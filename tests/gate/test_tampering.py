"""Someone who can write to the database, but has no key, can send nothing."""

import json
from datetime import timedelta

import pytest

from sayso.gate import files, mail_draft, queries
from sayso.gate.actor import Actor
from sayso.gate.approval import Proposal
from tests.support.api import Api

EVE = "eve@customer.example"


def draft_with_a_file(sayso):
    with sayso.services.database.write() as transaction:
        file = files.store(transaction, "terms.txt", "text/plain", b"Pay in 30 days.")
    mailbox = sayso.services.config.mailboxes["support"]
    draft = mail_draft.new_draft(
        "support",
        mailbox,
        to="ada@customer.example",
        subject="Terms",
        text="Hi",
        attachments=(file,),
    )
    proposal = Proposal(draft, Actor("agent", "bot"), "Ada", "thread", timedelta(hours=1))
    return sayso.owner.now({"id": sayso.services.decisions.propose(proposal, []).id})


def change(sayso, card, column, value):
    sayso.site.tamper(f"UPDATE approvals SET {column} = :v WHERE id = :id", v=value, id=card["id"])


def recompute_hash(sayso, card):
    with sayso.services.database.read() as connection:
        digest = queries.get(connection, card["id"]).draft.digest()
    change(sayso, card, "message_hash", digest)


def assert_cancelled_with_an_alert(sayso, card):
    sayso.run_until_idle()
    record = sayso.owner.now(card)
    assert (record["status"], record["reason"]) == ("cancelled", "tampered")
    assert sayso.owner.alerts(card) == ["tampered"]
    assert sayso.mailbox.sent_folder() == []


def test_an_untouched_attachment_arrives_byte_for_byte(sayso):
    sayso.owner.approve(draft_with_a_file(sayso))
    sayso.run_until_idle()
    (file,) = sayso.sent()[0].iter_attachments()
    assert (file.get_filename(), file.get_payload(decode=True)) == ("terms.txt", b"Pay in 30 days.")


@pytest.mark.parametrize("with_new_hash", [False, True])
@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("message_text", "Hi!"),
        ("recipient_id", EVE),
        ("subject", "terms"),
        ("channel", "telegram"),
        ("account", "elsewhere"),
        ("attachments", "[]"),
        ("attachments", "not json"),
        ("details", json.dumps({"from_address": "help@shop.example", "bcc": [EVE]})),
    ],
)
def test_a_draft_changed_after_approval_is_not_sent(sayso, column, value, with_new_hash):
    card = sayso.owner.approve(draft_with_a_file(sayso))
    change(sayso, card, column, value)
    if with_new_hash:
        recompute_hash(sayso, card)
    assert_cancelled_with_an_alert(sayso, card)


def test_an_attachment_whose_bytes_were_changed_is_not_sent(sayso):
    card = sayso.owner.approve(draft_with_a_file(sayso))
    sayso.site.tamper("UPDATE files SET content = :v", v=b"Pay in 3 days.")
    assert_cancelled_with_an_alert(sayso, card)


@pytest.mark.parametrize(
    ("column", "value"),
    [("conditions", "{}"), ("approved_by", "sam"), ("send_by", 4e12), ("signature", "zz")],
)
def test_the_terms_of_an_approval_cannot_be_changed_either(sayso, column, value):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    change(sayso, card, column, value)

    assert_cancelled_with_an_alert(sayso, card)
    assert sayso.last_mail()["reasons"] == ["draft_cancelled"]


def test_a_signature_does_not_carry_over_to_an_identical_draft(sayso):
    approved, pending = sayso.owner.approve(sayso.bot.draft()), sayso.bot.draft()
    sayso.owner.decide("reject", approved)
    copied = ("approved_by", "approved_at", "send_by", "signature")
    values = ", ".join(f"{each} = (SELECT {each} FROM approvals WHERE id = :a)" for each in copied)
    statement = f"UPDATE approvals SET status = 'approved', {values} WHERE id = :b"
    sayso.site.tamper(statement, a=approved["id"], b=pending["id"])

    assert_cancelled_with_an_alert(sayso, pending)


@pytest.mark.parametrize(("action", "body"), [("approve", None), ("edit", {"message_text": "x"})])
def test_a_draft_changed_while_it_waits_cannot_be_approved_or_edited(sayso, action, body):
    card = sayso.bot.draft()
    change(sayso, card, "recipient_id", EVE)

    assert sayso.owner.decide(action, card, body).status_code == 409
    assert_cancelled_with_an_alert(sayso, card)


def test_an_agents_token_cannot_be_made_a_reviewers(sayso):
    card = sayso.bot.draft()
    sayso.site.tamper("UPDATE tokens SET kind = 'reviewer', holder = 'owner' WHERE holder = 'bot'")
    assert Api(sayso.client, sayso.bot.token).decide("approve", card).status_code == 401


def test_a_draft_is_not_sent_from_an_address_that_the_account_no_longer_has(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.restart(mailbox={"address": "sales@shop.example"})
    sayso.run_until_idle()
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("account_changed", [])
