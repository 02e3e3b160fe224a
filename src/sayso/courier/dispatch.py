"""One account's outgoing messages: send what is approved, and follow up on what was sent."""

import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

import structlog

from sayso import plugins
from sayso.channels.channel import Carrier
from sayso.core import Core
from sayso.courier.lease import kept_alive
from sayso.errors import SaysoError
from sayso.gate.actor import COURIER
from sayso.gate.approval import Approval
from sayso.gate.claims import Claims
from sayso.gate.conditions import Broken
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Unknown
from sayso.gate.rollbacks import Checkpoint
from sayso.gate.status import Status
from sayso.runtime.log import describe

ACCOUNT_CHANGED = Broken(Status.CANCELLED, "account_changed")

_RECORD_TRIES = 30
_FIRST_FOLLOW_UP = timedelta(seconds=1)
_SLOWEST_FOLLOW_UP = timedelta(minutes=10)
_COPY_TIME = timedelta(seconds=15)
_GIVE_UP_COPY = timedelta(days=1)

log = structlog.get_logger()


def open_carrier(core: Core, name: str) -> Carrier:
    account = core.config.accounts[name]
    carrier: Carrier = plugins.load(plugins.CHANNELS, account.kind, "send").Carrier(
        account, core, name
    )
    return carrier


class Dispatch:
    """`send_next` and `follow_up_next` run side by side, each on a thread of its own."""

    def __init__(self, core: Core, claims: Claims, account: str, carrier: Carrier) -> None:
        self._core = core
        self._claims = claims
        self._account = account
        self._carrier = carrier
        self._checkpoint = Checkpoint(core.database, core.config.state_dir)

    def send_next(self) -> bool:
        """False if nothing is ready."""
        approval = self._claims.next_ready(self._account)
        if approval and self._checkpoint.pause_if_rolled_back(COURIER):
            return False
        if approval and (outgoing := self._claims.verify(approval)):
            if not self._is_ours_to_send(outgoing.draft):
                self._claims.withdraw(approval, ACCOUNT_CHANGED)
            elif problem := self._carrier.catch_up(approval.conditions):
                self._claims.hold(approval, problem)
            elif claimed := self._claims.claim(approval):
                self._send(claimed, replace(outgoing, attempted_at=claimed.changed_at))
        return approval is not None

    def follow_up_next(self) -> bool:
        if approval := self._claims.next_follow_up(self._account):
            outgoing = self._claims.unpack(approval)
            if outgoing and not self._is_ours_to_send(outgoing.draft):
                outgoing = None
            age = self._core.database.now() - approval.changed_at
            pause = min(max(age / 2, _FIRST_FOLLOW_UP), _SLOWEST_FOLLOW_UP)
            if outgoing and approval.status is Status.SEND_UNKNOWN:
                self._search(approval, outgoing, pause)
            elif outgoing and approval.status is Status.SENT and age < _GIVE_UP_COPY:
                self._file_copy(approval, outgoing, max(pause, _COPY_TIME))
            else:
                self._claims.finish_follow_up(approval)
        return approval is not None

    def _is_ours_to_send(self, draft: Draft) -> bool:
        """The account's name may have been given to another since the approval."""
        same_channel = draft.channel == self._core.config.channels[self._account]
        return same_channel and self._carrier.accepts(draft)

    def _send(self, claimed: Approval, outgoing: Outgoing) -> None:
        with kept_alive(self._claims, claimed) as still_claimed:
            outcome = self._attempt(outgoing, still_claimed)
        self._record(claimed, outcome)

    def _attempt(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        try:
            self._checkpoint.advance(COURIER)
        except Exception as error:
            return NotSent(describe(error), retryable=True)
        try:
            return self._carrier.send(outgoing, still_claimed)
        except Exception as error:  # With no proof either way, it may have left.
            return Unknown(describe(error))

    def _record(self, claimed: Approval, outcome: Outcome) -> None:
        # Only this process knows the outcome, so it outlasts a short database outage.
        for tries_left in reversed(range(_RECORD_TRIES)):
            try:
                return self._claims.record(claimed, outcome)
            except Exception:
                if not tries_left:
                    raise
                time.sleep(1)
        return None

    def _search(self, approval: Approval, outgoing: Outgoing, again_after: timedelta) -> None:
        if not self._claims.take_follow_up(approval, again_after):
            return
        try:
            proof = self._carrier.find_sent(outgoing)
        except SaysoError as error:
            log.warning(f"Cannot look for an unknown send. {error}", id=approval.id)
            return
        if proof:
            self._claims.record(approval, proof, reason="reconciled")

    def _file_copy(self, approval: Approval, outgoing: Outgoing, again_after: timedelta) -> None:
        if not self._claims.take_follow_up(approval, again_after):
            return
        try:
            self._carrier.file_copy(outgoing)
        except SaysoError as error:
            log.warning(f"It was sent, but its copy is not in Sent yet. {error}", id=approval.id)
            return
        self._claims.finish_follow_up(approval)
