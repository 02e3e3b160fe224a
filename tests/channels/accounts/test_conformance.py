"""What every channel must do, whatever its provider."""

from contextlib import closing

import pytest

from sayso.config.load import variables_of
from sayso.gate.outcome import CLAIM_LOST
from sayso.roles import Role
from tests.support.accounts import ACCOUNTS, TEXT


def test_a_message_leaves_only_once_approved_and_then_once(account, sayso):
    account.carrier.check()
    record = account.draft()
    assert (account.after(record, minutes=1)["status"], account.send_requests) == ("pending", 0)

    sayso.owner.approve(record)
    assert account.after(record)["provider_message_id"]
    assert account.after(record, days=1)["status"] == "sent"
    assert (account.received(), account.send_requests) == ([TEXT], 1)


def test_an_edit_is_what_leaves(account, sayso):
    edited = sayso.owner.decide("edit", account.draft(), {"message_text": "[1,\r\n2]"}).json()
    assert account.after(sayso.owner.approve(edited))["status"] == "sent"
    assert account.received() == ["[1,\n2]"]


def test_a_refusal_fails_the_send_without_the_providers_words(account):
    account.refuse_next()
    record = account.after(account.send(), minutes=10)
    assert (record["status"], account.received(), account.send_requests) == ("failed", [], 1)
    assert "refused" in record["note"]
    assert "Words of" not in str(record | {"result": None})
    assert [each for each in account.SECRETS.values() if each in str(record)] == []


def test_a_throttled_send_is_tried_again_and_arrives_once(account):
    account.throttle_next()
    record = account.send()
    assert (record["status"], account.received()) == ("approved", [])
    assert (account.after(record, minutes=1)["status"], account.received()) == ("sent", [TEXT])


def test_a_provider_that_cannot_be_reached_was_provably_sent_nothing(account):
    account.carrier.check()
    account.go_offline()
    record = account.send()
    # A channel that reads before it sends does not even claim.
    assert (record["status"], record["reason"] in ("not_sent", "held")) == ("approved", True)


def test_a_send_that_was_accepted_but_never_confirmed_is_not_repeated(account, sayso):
    for number, how in enumerate(("drop", "error", "timeout"), 1):
        account.lose_next_confirmation(how)
        record = account.send(message_text=str(number))
        assert record["status"] == "send_unknown"

        record = account.after(record, minutes=1)
        if account.FINDS_ITS_SENDS:
            assert (record["status"], record["reason"]) == ("sent", "reconciled")
        else:
            assert (record["status"], sayso.owner.alerts(record)) == (
                "send_unknown",
                ["send_unknown"],
            )
            assert sayso.owner.decide("resolve", record, {"was_sent": True}).status_code == 200
    account.after(record, minutes=30)
    assert (account.received(), account.send_requests) == (["1", "2", "3"], 3)


def test_a_send_that_is_not_found_stays_unknown_and_holds_the_next_one(account):
    account.send()  # The same words, sent earlier, prove nothing.
    account.lose_next_request()
    lost, following = account.send(), account.approved(message_text="2")
    assert account.after(lost, minutes=10)["status"] == "send_unknown"
    assert (account.after(following)["status"], account.send_requests) == ("approved", 2)


def test_a_courier_that_has_lost_its_claim_sends_nothing(account, sayso):
    account.approved()
    (approval,) = sayso.approved(account.name)
    assert account.carrier.send(sayso.claims.verify(approval), lambda: False) == CLAIM_LOST
    assert account.received() == []


def test_a_config_that_leads_elsewhere_cancels_the_approval_and_makes_another_card(account):
    moves = account.moves()
    pending = [account.draft(message_text=str(number)) for number in range(len(moves))]
    shown = account.shown(pending[0])
    for record, move in zip(pending, moves, strict=True):
        account.configure(**move)
        record = account.after(account.sayso.owner.approve(record))
        assert (record["status"], record["reason"]) == ("cancelled", "account_changed")

        again = account.draft(message_text=record["message_text"])
        assert again["message_hash"] != record["message_hash"]
        assert account.shown(again) != shown == account.shown(record)
    assert account.send_requests == 0


@pytest.mark.parametrize("kind", [kind for kind in ACCOUNTS if ACCOUNTS[kind].SECRETS])
def test_only_the_courier_resolves_the_send_credential(kind, local_site):
    with closing(ACCOUNTS[kind]()) as account:
        account.add_to(local_site)
    path, secrets = local_site.config_file, set(account.SECRETS)
    assert {role for role in Role if secrets & variables_of(path, role)} == {Role.COURIER}
