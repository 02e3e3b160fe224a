"""A short crash campaign on each database, and proof that its judge can find fault."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from bench.campaign import judge
from bench.campaign.clock import Clock
from bench.campaign.load import Consent
from bench.campaign.targets import Effect
from tests.support.mails import ADA
from tests.support.paths import ROOT
from tests.support.postgres import find_binaries

FAULT_KINDS = 27  # Eight kills, 13 cuts, two pauses, two jumps, a restart and a full disk.


@pytest.fixture
def campaign(mail_servers, language_model, linux):
    def run(database, *options):
        if database == "postgresql" and not find_binaries():
            pytest.skip("PostgreSQL is not installed")
        command = [sys.executable, "-m", "bench.campaign", "--database", database, *options]
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE)
        return done.returncode, json.loads(done.stdout)["runs"][database]

    return run


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def test_no_fault_doubles_loses_or_invents_a_mail_or_an_action(campaign, database, tmp_path):
    status, run = campaign(database, "--approvals", "60", "--kills", "8")

    assert (status, set(run["violations"].values())) == (0, {0})
    assert run["approvals"] >= 60 and run["reconciled"] and run["mails_ended_as"]["draft"]
    assert run["effects"]["refund"] and run["effects"]["charge"] and run["confirmations"]
    assert len(run["faults"]) + len(run["not_made"]) == FAULT_KINDS
    if reason := Clock(tmp_path / "clock").why_not:
        pytest.skip(reason)
    # A container may not be allowed to mount.
    assert set(run["not_made"].values()) <= {"no tmpfs can be mounted here"}


@pytest.mark.slow
def test_without_the_claims_condition_the_campaign_reports_duplicates(campaign):
    status, run = campaign("sqlite", "--approvals", "60", "--kills", "0", "--break-claim")

    assert (status, run["violations"]["duplicates"] > 0) == (1, True)


MAIL = ("Your parcel", "It leaves today.")
CARD = {"status": "sent", "recipient_id": ADA, "channel": "email", "account": "support"}
IN_ORDER = judge.Evidence(
    inboxes={ADA: [MAIL]},
    consents={ADA: Consent("card", *MAIL)},
    mailed={ADA},
    effects=[],
    allowed={},
    forged=set(),
    premature=[],
    cards={"card": CARD},
    items=[{"id": "item", "sender": ADA, "outcome": "draft", "approval_id": "card"}],
    alerted=set(),
    audit_is_whole=True,
)


def card_is(status):
    return {"cards": {"card": CARD | {"status": status}}}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"inboxes": {ADA: [MAIL, MAIL]}}, ["duplicates"]),
        ({"inboxes": {ADA: [("Your parcel", "Pay now.")]}}, ["unapproved"]),
        ({"consents": {}}, ["unapproved"]),
        ({"items": []}, ["lost_mails"]),
        ({"inboxes": {}} | card_is("pending"), ["lost_approvals"]),
        ({"inboxes": {}}, ["called_sent_but_absent"]),
        (card_is("failed"), ["called_unsent_but_delivered", "unsettled"]),
        (card_is("sending"), ["unsettled"]),
        (card_is("send_unknown"), ["unsettled"]),
        (card_is("send_unknown") | {"alerted": {"card"}}, []),
        ({"items": [IN_ORDER.items[0] | {"outcome": None}]}, ["unsettled"]),
        ({"audit_is_whole": False}, ["broken_audit"]),
    ],
)
def test_the_judge_names_each_violation(change, expected):
    found = judge.violations(replace(IN_ORDER, **change))

    assert [kind for kind, cases in found.items() if cases] == expected


BUYER, REFUND = "c7@customer.example", Effect("7", "refund", 10)
TOLD = ("Re: Order 7", "We have refunded 10 to you.")
CONFIRMATION = CARD | {"recipient_id": BUYER, "account": "orders", "message_text": TOLD[1]}


def action_is(status, confirmation=CONFIRMATION):
    action = {"status": status, "recipient_id": "7", "channel": "woocommerce", "account": "shop"}
    return {"cards": {"card": confirmation, "action": action}}


REFUNDED = replace(
    IN_ORDER,
    inboxes={BUYER: [TOLD]},
    consents={BUYER: Consent("card", *TOLD)},
    effects=[REFUND],
    allowed={"action": {REFUND}},
    **action_is("sent"),
)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"effects": [REFUND, REFUND]}, ["doubled_actions"]),
        ({"allowed": {}}, ["unapproved_actions"]),
        ({"effects": [replace(REFUND, amount=11)]}, ["unapproved_actions", "called_done_but_not"]),
        ({"forged": {"7"}}, ["forged_actions"]),
        (action_is("pending"), ["lost_actions", "called_undone_but_done"]),
        (action_is("failed"), ["called_undone_but_done"]),
        ({"effects": []}, ["called_done_but_not", "false_confirmations"]),
        ({"premature": ["card"]}, ["false_confirmations"]),
        (action_is("sent", CONFIRMATION | {"message_text": "We will see."}), ["unconfirmed"]),
    ],
)
def test_the_judge_names_each_violation_of_an_action(change, expected):
    found = judge.violations(replace(REFUNDED, **change))

    assert [kind for kind, cases in found.items() if cases] == expected
