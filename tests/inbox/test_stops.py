"""The manual queue: what returns to it, and what a person can do there."""

import pytest

from sayso.gate.outcome import NotSent, Unknown
from tests.support.databases import each_database  # noqa: F401
from tests.support.mails import SHOP, bounce_of, mail, text_of
from tests.support.site import SIGNATURE, WAITING


def act(sayso, action, body=None, api=None):
    return (api or sayso.owner).post(f"/inbound/{sayso.last_mail()['id']}/{action}", body)


def waits_for_a_person(sayso, index=-1):
    conversation = sayso.owner.mails()[index]
    return (
        conversation["reasons"]
        if conversation["outcome"] == "manual_review" and not conversation["handled_at"]
        else None
    )


def claim_the_card(sayso):
    sayso.receive()
    card = sayso.owner.approve(sayso.card())
    return card, sayso.claims.claim(*sayso.approved("support"))


def test_an_expired_reply_returns_and_can_be_drafted_again(sayso):
    sayso.receive()
    sayso.pass_time(minutes=30)
    assert waits_for_a_person(sayso) == ["draft_expired"]

    act(sayso, "rerun")
    sayso.run_desk()

    assert WAITING in sayso.card()["message_text"]
    assert waits_for_a_person(sayso) is None


def test_a_rejected_reply_returns_in_the_same_transaction(sayso):
    sayso.receive()
    sayso.owner.decide("reject", sayso.card())
    assert waits_for_a_person(sayso) == ["draft_rejected"]


def test_a_failed_send_returns(sayso):
    _, claim = claim_the_card(sayso)
    sayso.claims.record(claim, NotSent("No such user.", retryable=False))
    assert (waits_for_a_person(sayso), sayso.owner.alerts()) == (["send_failed"], ["send_failed"])


def test_a_bounce_of_our_reply_is_never_answered_and_returns_the_mail(sayso):
    reply = sayso.sent_reply()
    sayso.mailbox.deliver(bounce_of(reply, "delayed", "4.4.1"))
    sayso.run_desk()
    assert (waits_for_a_person(sayso, 0), sayso.owner.alerts()) == (None, [])

    sayso.mailbox.deliver(bounce_of(reply))
    sayso.run_desk()

    assert (waits_for_a_person(sayso, 0), sayso.owner.alerts()) == (["reply_bounced"], ["bounced"])
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["automated"], [])


def test_the_customers_answer_proves_that_an_unknown_send_left(sayso):
    card, claim = claim_the_card(sayso)
    sayso.claims.record(claim, Unknown("No answer."))
    sayso.receive("Thank you!", In_Reply_To=f"<{card['id']}@shop.example>")
    assert sayso.owner.status(card) == "sent"


def test_a_stop_can_be_marked_handled_by_an_approver(sayso):
    sayso.receive("Where is my order?")
    assert act(sayso, "handled", api=sayso.api("reviewer", "sam")).status_code == 403
    assert act(sayso, "handled", api=sayso.bot).status_code == 403
    assert act(sayso, "handled").json()["handled_by"] == "owner"
    assert waits_for_a_person(sayso) is None


def test_a_stop_run_again_sees_the_mended_record(sayso):
    sayso.receive(sender="office@customer.example")
    sayso.site.change_record("1042", email="office@customer.example")
    act(sayso, "rerun")
    sayso.run_desk()
    assert sayso.card()["recipient_id"] == "office@customer.example"


def test_a_person_can_overrule_the_classifier_and_nothing_else(sayso):
    sayso.classifier.says(is_sure=False)
    sayso.receive(sender="eve@elsewhere.example")
    assert act(sayso, "status-only").status_code == 409

    sayso.receive()
    assert act(sayso, "status-only").status_code == 200
    sayso.run_until_idle()

    assert WAITING in sayso.card()["message_text"]
    assert sayso.sent() == []


def test_a_persons_own_reply_is_a_draft_that_needs_approval(sayso):
    question = sayso.receive("Where is my order?")
    card = act(sayso, "reply", {"message_text": "Which number is it?"}).json()
    sayso.run_until_idle()
    assert (sayso.sent(), act(sayso, "reply", {"message_text": "Again"}).status_code) == ([], 409)

    sayso.owner.approve(card)
    sayso.run_until_idle()

    (sent,) = sayso.sent()
    assert text_of(sent) == f"Which number is it?\n\n{SIGNATURE}"
    assert sent["In-Reply-To"] == question["Message-ID"]


def test_a_rejected_own_reply_brings_the_stop_back_with_its_reasons(sayso):
    sayso.receive("Where is my order?")
    sayso.owner.decide("reject", act(sayso, "reply", {"message_text": "Hm?"}).json())
    assert waits_for_a_person(sayso) == ["missing_request_id", "draft_rejected"]


@pytest.mark.parametrize("sender", [None, SHOP])
def test_there_is_no_reply_to_nobody_or_to_ourselves(sayso, sender):
    sayso.restart(mailbox={"form_senders": [SHOP]})
    sayso.mailbox.deliver(mail(sender=sender))
    sayso.run_desk()
    assert act(sayso, "reply", {"message_text": "Hello?"}).status_code == 400
    assert waits_for_a_person(sayso)
