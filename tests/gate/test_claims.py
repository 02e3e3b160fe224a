from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.channels.maildir.send import Sender
from sayso.gate.outcome import CLAIM_LOST, NotSent, Sent, Unknown
from sayso.processes.server.jobs.watchdog import Timers


def claimed(sayso, **fields):
    card = sayso.owner.approve(sayso.bot.draft(**fields))
    (approval,) = sayso.approved("support")
    return card, sayso.claims.claim(approval)


def test_many_couriers_that_saw_one_approval_claim_it_once(sayso):
    sayso.owner.approve(sayso.bot.draft())
    (approval,) = sayso.approved("support")
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(sayso.claims.claim, [approval] * 8))
    assert len([claim for claim in claims if claim]) == 1


def test_a_courier_that_slept_through_a_whole_attempt_cannot_claim(sayso):
    sayso.owner.approve(sayso.bot.draft())
    (stale,) = sayso.approved("support")
    sayso.claims.record(sayso.claims.claim(stale), NotSent("Busy.", retryable=True))
    assert sayso.claims.claim(stale) is None


def test_only_proof_that_nothing_left_leads_to_another_try(sayso):
    card, claim = claimed(sayso)
    sayso.claims.record(claim, NotSent("The server is busy.", retryable=True))
    assert (sayso.owner.status(card), sayso.claims.next_ready("support")) == ("approved", None)
    assert sayso.owner.alerts(card) == ["send_delayed"]

    sayso.pass_time(seconds=2)

    assert (sayso.owner.status(card), len(sayso.sent()), sayso.owner.alerts()) == ("sent", 1, [])


def test_a_claim_whose_lease_runs_out_is_unknown_and_never_tried_again(sayso):
    card, _ = claimed(sayso)
    sayso.pass_time(seconds=11)
    sayso.restart()
    sayso.pass_time(days=1)

    assert (sayso.owner.status(card), sayso.sent()) == ("send_unknown", [])
    assert sayso.owner.alerts(card) == ["send_unknown"]


def test_a_courier_paused_past_its_lease_does_not_make_the_final_write(sayso):
    card, claim = claimed(sayso)
    outgoing = sayso.claims.unpack(claim)
    sayso.pass_time(seconds=11)

    sender = Sender(sayso.courier_services.config.mailboxes["support"], None)
    outcome = sender.send(outgoing, lambda: sayso.claims.renew(claim))
    sayso.claims.record(claim, outcome)

    assert (outcome, sayso.sent(), sayso.owner.status(card)) == (CLAIM_LOST, [], "failed")


def test_a_renewed_lease_outlasts_a_slow_provider(sayso):
    card, claim = claimed(sayso)
    for _ in range(5):
        sayso.pass_time(seconds=5)
        assert sayso.claims.renew(claim)
    assert sayso.owner.status(card) == "sending"


def test_a_late_success_is_still_recorded(sayso):
    card, claim = claimed(sayso)
    sayso.pass_time(seconds=11)
    sayso.claims.record(claim, Sent("<late@shop.example>"))
    assert (sayso.owner.status(card), sayso.owner.alerts()) == ("sent", [])


def test_a_success_that_comes_after_a_person_called_it_unsent_raises_an_alert(sayso):
    card, claim = claimed(sayso)
    sayso.pass_time(seconds=11)
    sayso.pass_time(minutes=5)
    sayso.owner.decide("resolve", card, {"was_sent": False})

    sayso.claims.record(claim, Sent("<late@shop.example>"))

    assert sayso.owner.alerts(card) == ["sent_late"]


def test_a_copy_that_turns_up_after_a_person_called_it_unsent_cancels_the_repeat(sayso):
    card, claim = claimed(sayso)
    outgoing = sayso.claims.unpack(claim)
    sayso.pass_time(seconds=11)
    sayso.pass_time(minutes=5)
    sayso.owner.decide("resolve", card, {"was_sent": False})
    repeat = sayso.bot.draft()

    Sender(sayso.courier_services.config.mailboxes["support"], None).send(outgoing, lambda: True)
    sayso.run_desk()

    assert (sayso.owner.alerts(card), sayso.owner.status(repeat)) == (["sent_late"], "cancelled")


def test_a_crash_between_the_send_and_its_record_is_reconciled(sayso):
    card, claim = claimed(sayso)
    Sender(sayso.courier_services.config.mailboxes["support"], None).send(
        sayso.claims.unpack(claim), lambda: True
    )

    sayso.restart()
    sayso.pass_time(seconds=11)

    record = sayso.owner.now(card)
    assert (record["status"], record["reason"], len(sayso.sent())) == ("sent", "reconciled", 1)


def test_a_fault_in_a_channel_counts_as_unknown(sayso, monkeypatch):
    monkeypatch.setattr(Sender, "send", lambda *_: 1 / 0)
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()
    assert sayso.owner.status(card) == "send_unknown"


@pytest.mark.parametrize(("was_sent", "status"), [(True, "sent"), (False, "failed")])
def test_an_unknown_send_holds_its_thread_until_a_person_decides(sayso, was_sent, status):
    unknown, claim = claimed(sayso)
    sayso.claims.record(claim, Unknown("No answer."))
    same_thread = sayso.owner.approve(sayso.bot.draft(subject="RE: your parcel"))
    other_thread = sayso.owner.approve(sayso.bot.draft(subject="Your invoice"))

    sayso.pass_time(minutes=5)
    assert [sayso.owner.status(each) for each in (same_thread, other_thread)] == [
        "approved",
        "sent",
    ]

    assert sayso.owner.decide("resolve", unknown, {"was_sent": was_sent}).json()["status"] == status
    sayso.run_until_idle()
    assert [mail["Subject"] for mail in sayso.sent()] == ["Your invoice", "RE: your parcel"]


def test_a_send_cannot_be_called_unsent_while_it_is_still_being_looked_for(sayso):
    card, claim = claimed(sayso)
    sayso.claims.record(claim, Unknown("No answer."))

    refusal = sayso.owner.decide("resolve", card, {"was_sent": False})

    assert (refusal.status_code, refusal.json()["reason"]) == (409, "still_searching")
    assert sayso.bot.decide("resolve", card, {"was_sent": True}).status_code == 403


def test_a_dead_couriers_claim_lapses_although_the_clock_was_put_back(sayso):
    timers = Timers(sayso.services.database)
    sayso.clock.advance(hours=1)
    timers.follow_the_clock()
    card, _ = claimed(sayso)
    sayso.clock.advance(hours=-1)

    timers.follow_the_clock()
    sayso.pass_time(seconds=1)

    assert sayso.owner.status(card) == "send_unknown"
