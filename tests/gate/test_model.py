"""The real gate beside a small model of it, through seeded runs of all that can happen."""

import itertools
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from sayso.config import load_config
from sayso.gate import audit, expiry, pause, queries
from sayso.gate.actor import SERVER, Actor
from sayso.gate.approval import Approval, Broken, Conditions, Proposal, RecordCondition
from sayso.gate.claims import LEASE, Claims
from sayso.gate.decisions import Decisions, Revision
from sayso.gate.draft import Draft
from sayso.gate.keys import Keys
from sayso.gate.outcome import CLAIM_LOST, NotSent, Outcome, Sent, Unknown
from sayso.gate.policy import Policy
from sayso.gate.refusal import Refusal
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import Status
from sayso.roles import Role
from sayso.store.migrate import open_database
from sayso.store.tables import approvals
from tests.support.mails import ADA

OWNER, BOT = Actor("reviewer", "owner"), Actor("agent", "bot")
CARD_LIFE, SEND_WITHIN, SEARCH_FOR = (timedelta(minutes=each) for each in (30, 60, 5))
UNCLAIMED, IN_FLIGHT = ("pending", "approved"), ("sending", "send_unknown")

# Whether the customer gets it, and what the courier is told.
FATES = {
    "sent": (True, Sent("<id>")),
    "busy": (False, NotSent("Busy.", retryable=True)),
    "refused": (False, NotSent("Refused.", retryable=False)),
    "confirmation lost": (True, Unknown("No answer.")),
    "message lost": (False, Unknown("No answer.")),
}


@dataclass
class Record:
    """The model of one approval. It shares no code with the gate."""

    text: str
    thread: str
    facts: int | None
    deadline: datetime
    status: str = "pending"
    was_approved: bool = False
    attempts: int = 0
    lease_until: datetime | None = None
    unknown_since: datetime | None = None


class Model:
    def __init__(self, now):
        self.now = now
        self.records = {}
        self.facts = 0
        self.paused = False

    def having(self, *statuses):
        return [key for key, record in self.records.items() if record.status in statuses]

    def approve(self, record):
        self._expire(record)
        if record.status == "pending" and not self._supersede(record):
            record.status, record.was_approved = "approved", True
            record.deadline = self.now + SEND_WITHIN

    def withdraw(self, record, status):
        self._expire(record)
        if was_open := record.status in UNCLAIMED:
            record.status = status
        return was_open

    def claim(self, record, attempts_seen):
        if (record.status, record.attempts) != ("approved", attempts_seen):
            return False
        busy = {self.records[key].thread for key in self.having(*IN_FLIGHT)}
        if self._expire(record) or self._supersede(record) or self.paused or record.thread in busy:
            return False
        record.status, record.lease_until = "sending", self.now + LEASE
        record.attempts += 1
        return True

    def renew(self, record):
        if is_held := record.status == "sending" and self.now < record.lease_until:
            record.lease_until = self.now + LEASE
        return is_held and not self.paused

    def report(self, record, outcome):
        if record.status not in IN_FLIGHT:
            return
        if isinstance(outcome, Sent):
            record.status = "sent"
        elif isinstance(outcome, NotSent):
            again = outcome.retryable and record.status == "sending"
            record.status = "approved" if again else "failed"
        elif record.status == "sending":
            record.status, record.unknown_since = "send_unknown", self.now

    def decide(self, record, was_sent):
        if record.status != "send_unknown":
            return
        if was_sent or self.now >= record.unknown_since + SEARCH_FOR:
            record.status = "sent" if was_sent else "failed"

    def keep_up(self):
        for record in self.records.values():
            self._expire(record)
            self._supersede(record)
            if record.status == "sending" and record.lease_until <= self.now:
                self.report(record, Unknown("Lapsed."))

    def _expire(self, record):
        if overdue := record.status in UNCLAIMED and record.deadline <= self.now:
            record.status = "expired"
        return overdue

    def _supersede(self, record):
        if stale := record.status in UNCLAIMED and record.facts not in (None, self.facts):
            record.status = "superseded"
        return stale


class Gate:
    """The real one. Its clock and its record source are those of the run's model."""

    def __init__(self, site):
        config = load_config(site.config_file, Role.SERVER)
        keys = Keys(config.state_dir)
        signer = keys.signing_key()
        self.model = Model(datetime(2030, 1, 1, tzinfo=UTC))
        self.database = open_database(config.database_url, lambda: self.model.now)
        self.state_machine = StateMachine()
        self.claims = Claims(self.database, self.state_machine, self, keys.verifying_key())
        self.decisions = Decisions(
            self.database, self.state_machine, Policy(config), self, signer, self._revise
        )
        self.numbers = itertools.count()
        self.reached = set()

    def sources(self, conditions, *, fresh=True):
        record = conditions.record
        is_same = record is None or record.facts == {"version": str(self.model.facts)}
        return None if is_same else Broken(Status.SUPERSEDED, "facts_changed")

    def news(self, connection, conditions):
        return None

    def keep_up(self):
        expiry.expire_overdue(self.database, self.state_machine, SERVER)
        among = expiry.with_conditions()
        expiry.recheck_conditions(self.database, self.state_machine, self, SERVER, among)
        expiry.give_up_lapsed_claims(self.database, self.state_machine, SERVER)

    def get(self, approval_id):
        with self.database.read() as connection:
            return queries.get(connection, approval_id)

    def _revise(self, old, text):
        draft = replace(old.draft, message_text=text)
        return Revision(draft, old.recipient_label, old.thread_key, old.conditions)


@dataclass
class Attempt:
    seen: Approval
    claimed: Approval
    text: str
    outcome: Outcome | None = None


def one_of(candidates, pick):
    return candidates[pick % len(candidates)]


def some(*statuses):
    return precondition(lambda self: self.model.having(*statuses))


picks = st.integers(0, 11)


class GateAndModel(RuleBasedStateMachine):
    """Runs share a database, since making one takes longer than a run."""

    def __init__(self, gate):
        super().__init__()
        self.gate, self.run = gate, next(gate.numbers)
        self.model = gate.model = Model(gate.model.now + timedelta(days=1))
        self.looks = []  # What couriers have read. It goes stale, and may be claimed twice.
        self.attempts = []
        self.inbox = []
        gate.keep_up()
        self.set_pause(False)

    @initialize()
    def start_with_work_at_each_step(self):
        for number in range(5):
            self.propose(thread=number % 3, states_facts=number % 2)
        for _ in range(4):
            self.approve(0, among=("pending",), stale=False)
        for _ in range(2):
            self.look_and_claim(0)

    @rule(thread=st.integers(0, 3), states_facts=st.booleans())
    def propose(self, thread, states_facts):
        facts = self.model.facts if states_facts else None
        record = self._new_record(f"{self.run}/{thread}", facts)
        stated = RecordCondition(
            source="requests", request_id="1042", facts={"version": str(facts)}, contacts=(ADA,)
        )
        draft = Draft("email", "support", ADA, "Your request", record.text)
        conditions = Conditions(record=stated if states_facts else None)
        proposal = Proposal(draft, BOT, ADA, record.thread, CARD_LIFE, conditions)
        self.model.records[self.gate.decisions.propose(proposal, [ADA]).id] = record

    @rule(pick=picks, among=st.sampled_from([("pending",), ()]), stale=st.booleans())
    def approve(self, pick, among, stale):
        key, record = self._pick(pick, *among)
        with suppress(Refusal):
            self.gate.decisions.approve(key, OWNER, self._hash(key, stale))
        if not stale:
            self.model.approve(record)

    @rule(pick=picks, stale=st.booleans())
    def edit(self, pick, stale):
        key, old = self._pick(pick)
        new, edited = self._new_record(old.thread, old.facts), None
        with suppress(Refusal):
            edited = self.gate.decisions.edit(key, OWNER, self._hash(key, stale), new.text)
        assert bool(edited) == (not stale and self.model.withdraw(old, "superseded"))
        if edited:
            self.model.records[edited.id] = new

    @rule(pick=picks, status=st.sampled_from(["rejected", "cancelled"]))
    def reject_or_cancel(self, pick, status):
        key, record = self._pick(pick)
        with suppress(Refusal):
            if status == "rejected":
                self.gate.decisions.reject(key, OWNER)
            else:
                self.gate.decisions.cancel(key, BOT)
        self.model.withdraw(record, status)

    @some("approved")
    @rule(pick=picks)
    def look(self, pick):
        self.looks.append(self.gate.get(self._pick(pick, "approved")[0]))

    @some("approved")
    @rule(pick=picks)
    def look_and_claim(self, pick):
        self.look(pick)
        self.claim(-1)

    @rule(pick=picks)
    def claim(self, pick):
        self._claim(one_of(self.looks, pick))

    @precondition(lambda self: self.attempts)
    @rule(pick=picks, fate=st.sampled_from(list(FATES)), reports_late=st.booleans())
    def go_on_sending(self, pick, fate, reports_late):
        attempt = one_of(self.attempts, pick)
        if attempt.outcome is None:
            attempt.outcome = self._final_write(attempt, *FATES[fate])
            if reports_late:
                return
        self.attempts.remove(attempt)
        self.gate.claims.record(attempt.claimed, attempt.outcome)
        self.model.report(self.model.records[attempt.claimed.id], attempt.outcome)
        self._claim(attempt.seen)  # As a rival does that read the same row, and was slow.

    @precondition(lambda self: self.attempts)
    @rule(pick=picks)
    def crash(self, pick):
        self.attempts.remove(one_of(self.attempts, pick))
        self.pass_time(LEASE, with_expiry=True)

    @precondition(lambda self: self.attempts)
    @rule(pick=picks, with_expiry=st.booleans(), fate=st.sampled_from(list(FATES)))
    def sleep_through_the_lease(self, pick, with_expiry, fate):
        self.pass_time(LEASE, with_expiry)
        self.go_on_sending(pick, fate, reports_late=False)

    @some("send_unknown")
    @rule(pick=picks)
    def reconcile(self, pick):
        key, record = self._pick(pick, "send_unknown")
        if (key, record.text) in self.inbox:
            self.gate.claims.record(self.gate.get(key), Sent("<id>"), reason="reconciled")
            self.model.report(record, Sent("<id>"))

    @rule(pick=picks, was_sent=st.booleans())
    def a_person_decides(self, pick, was_sent):
        key, record = self._pick(pick, "send_unknown")
        with suppress(Refusal):
            self.gate.decisions.resolve(key, OWNER, was_sent=was_sent)
        self.model.decide(record, was_sent)

    @rule(
        span=st.sampled_from([LEASE / 2, SEND_WITHIN, LEASE, SEARCH_FOR, CARD_LIFE]),
        with_expiry=st.booleans(),
    )
    def pass_time(self, span, with_expiry):
        self.model.now += span
        if with_expiry:
            self.gate.keep_up()
            self.model.keep_up()
        elif self.model.having("approved"):
            self.look_and_claim(0)

    @rule(before_a_claim=st.booleans(), pick=picks)
    def change_facts(self, before_a_claim, pick):
        self.model.facts += 1
        if before_a_claim and self.model.having("approved"):
            self.look_and_claim(pick)

    @rule(paused=st.booleans())
    def set_pause(self, paused):
        with self.gate.database.write() as transaction:
            (pause.pause if paused else pause.resume)(transaction, OWNER)
        self.model.paused = paused

    @invariant()
    def every_state_is_the_models(self):
        ours = approvals.c.thread_key.startswith(f"{self.run}/")
        with self.gate.database.read() as connection:
            rows = connection.execute(select(approvals.c.id, approvals.c.status).where(ours))
            states = dict(rows.all())
        assert states == {key: record.status for key, record in self.model.records.items()}
        self.gate.reached.update(states.values())

    @invariant()
    def only_what_was_approved_is_sent_and_at_most_once(self):
        records = self.model.records.items()
        approved = Counter((key, record.text) for key, record in records if record.was_approved)
        assert Counter(self.inbox) <= approved

    def _claim(self, seen):
        outgoing = self.gate.claims.verify(seen)
        claimed = self.gate.claims.claim(seen)
        assert bool(claimed) == self.model.claim(self.model.records[seen.id], seen.attempts)
        if claimed:
            self.attempts.append(Attempt(seen, claimed, outgoing.draft.message_text))

    def _final_write(self, attempt, arrives, outcome):
        is_held = self.gate.claims.renew(attempt.claimed)
        assert is_held == self.model.renew(self.model.records[attempt.claimed.id])
        if is_held and arrives:
            self.inbox.append((attempt.claimed.id, attempt.text))
        return outcome if is_held else CLAIM_LOST

    def _new_record(self, thread, facts):
        return Record(f"Text {next(self.gate.numbers)}", thread, facts, self.model.now + CARD_LIFE)

    def _pick(self, pick, *statuses):
        key = one_of(self.model.having(*statuses) or list(self.model.records), pick)
        return key, self.model.records[key]

    def _hash(self, key, stale):
        draft = self.gate.get(key).draft
        return (replace(draft, message_text="An earlier text") if stale else draft).digest()


def test_the_gate_does_what_its_model_does(site):
    gate = Gate(site)
    runs = settings(
        max_examples=30, stateful_step_count=40, suppress_health_check=list(HealthCheck)
    )
    with closing(gate.database):
        run_state_machine_as_test(lambda: GateAndModel(gate), settings=runs)
        audit.verify(gate.database)

    assert gate.reached == set(Status)
