"""What the other system answered, and what an agent says of its draft."""

import pytest
from sqlalchemy import select
from structlog.testing import capture_logs

from sayso.channels.channel import Carrier
from sayso.cli.maintenance.forget import forget
from sayso.gate.outcome import NotSent, Sent, Unknown
from sayso.processes.courier.dispatch import Dispatcher
from sayso.processes.server.jobs.retention import erase_old_text
from sayso.store.tables import audit
from tests.gate.test_claims import claimed

ANSWER = {"receipt": "for grace@customer.example"}
CLAIMS = {"agent_reason": "She asked twice.", "agent_mail": "From: ben@customer.example"}


class Unsearchable(Carrier):
    def check(self):
        pass

    def accepts(self, draft):
        return True

    def send(self, outgoing, still_claimed):
        return Unknown("The tool reported an error.", ANSWER)


def status_and_result(sayso, card):
    record = sayso.bot.now(card)
    return record["status"], record["result"]


def test_a_result_is_in_the_record_and_in_no_log(sayso):
    card, claim = claimed(sayso)
    with capture_logs() as logged:
        sayso.claims.record(claim, Sent("1", result=ANSWER))
    with sayso.services.database.read() as connection:
        entries = connection.execute(select(audit)).all()
    assert (card["result"], status_and_result(sayso, card)) == (None, ("sent", ANSWER))
    assert "receipt" not in f"{logged}{entries}"


@pytest.mark.parametrize(
    ("proof", "status"), [(Sent("1"), "sent"), (NotSent("It was dropped.", True), "failed")]
)
def test_a_search_ends_an_unknown_send_and_keeps_its_result(sayso, proof, status):
    card, claim = claimed(sayso)
    sayso.claims.record(claim, Unknown("An error.", ANSWER))
    sayso.claims.record(claim, proof, reason="reconciled")
    assert status_and_result(sayso, card) == (status, ANSWER)


def test_an_answer_that_comes_after_its_lease_is_kept(sayso):
    card, claim = claimed(sayso)
    sayso.pass_time(seconds=11)
    sayso.claims.record(claim, Unknown("An error.", ANSWER))
    assert status_and_result(sayso, card) == ("send_unknown", ANSWER)


def test_the_answer_to_an_earlier_try_is_not_taken_for_that_of_the_last(sayso):
    card, claim = claimed(sayso)
    sayso.claims.record(claim, NotSent("Busy.", True, "Try later"))
    sayso.pass_time(seconds=3)
    assert status_and_result(sayso, card) == ("sent", None)


def test_a_person_settles_at_once_what_no_search_can(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    Dispatcher(sayso.courier_services, sayso.claims, "support", Unsearchable()).send_next()
    sayso.owner.decide("resolve", card, {"was_sent": False})
    assert status_and_result(sayso, card) == ("failed", ANSWER)


def test_an_agents_claims_are_neither_hashed_nor_sent_and_outlast_an_edit(sayso):
    card = sayso.bot.draft(**CLAIMS)
    assert card["message_hash"] == sayso.owner.draft()["message_hash"]
    edited = sayso.owner.decide("edit", card, {"fields": {"subject": "Soon"}}).json()
    sayso.owner.approve(edited)
    sayso.run_until_idle()
    assert edited.items() >= (CLAIMS | {"subject": "Soon"}).items()
    assert "twice" not in sayso.sent()[0].as_string()


@pytest.mark.parametrize(("field", "limit"), [("agent_reason", 2000), ("agent_mail", 20_000)])
def test_an_agents_claims_are_bounded(sayso, field, limit):
    answers = [
        sayso.bot.propose(**{field: text}) for text in ("x" * limit, "x" * (limit + 1), "\0")
    ]
    assert [each.status_code for each in answers] == [201, 413, 400]


@pytest.mark.parametrize("named", ["grace@customer.example", "ben@customer.example", None])
def test_the_result_and_the_claims_are_erased_with_their_draft(sayso, named):
    card, claim = claimed(sayso, **CLAIMS)
    sayso.claims.record(claim, Sent("1", result=ANSWER))
    if named:
        forget(sayso.services, named)
    else:
        sayso.restart(retention={"erase_after_days": 1})
        sayso.clock.advance(days=2)
        erase_old_text(sayso.services)
    sayso.claims.record(claim, Sent("1", result=ANSWER))  # A late repeat brings nothing back.
    assert [sayso.bot.now(card)[name] for name in ("result", *CLAIMS)] == [None] * 3
