"""One account's outgoing messages: send what is approved, and follow up on what was sent."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import structlog

from sayso import plugins
from sayso.channels import email
from sayso.channels.channel import Carrier
from sayso.channels.mailbox import MailboxDown, Sender
from sayso.channels.opening import open_reader, open_throttled_token_store
from sayso.config.sources import MailboxSettings
from sayso.errors import SaysoError
from sayso.gate import queries
from sayso.gate.actor import COURIER
from sayso.gate.approval import Approval, Broken, Conditions
from sayso.gate.claims import LEASE, Claims
from sayso.gate.draft import Draft
from sayso.gate.outcome import NotSent, Outcome, Outgoing, Sent, Unknown
from sayso.gate.restores import RollbackGuard
from sayso.gate.status import Status
from sayso.inbox import stored
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.log import describe
from sayso.net.oauth.app import TokenStore
from sayso.store.tables import approvals

# MERGED: Keeps a claim while a slow provider is being talked to.


@contextmanager
def kept_alive(claims: Claims, claimed: Approval) -> Iterator[Callable[[], bool]]:
    """Gives the check that a sender must make before its final write."""
    done = threading.Event()

    def still_claimed() -> bool:
        try:
            return claims.renew(claimed)
        except Exception:  # A claim that cannot be confirmed is not held.
            return False

    def keep_renewing() -> None:
        while not done.wait(LEASE.total_seconds() / 4):
            still_claimed()

    threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
    try:
        yield still_claimed
    finally:
        done.set()


ACCOUNT_CHANGED = Broken(Status.CANCELLED, "account_changed")

_RECORD_TRIES = 30
_FIRST_FOLLOW_UP = timedelta(seconds=1)
_SLOWEST_FOLLOW_UP = timedelta(minutes=10)
_COPY_TIME = timedelta(seconds=15)
_GIVE_UP_COPY = timedelta(days=1)

log = structlog.get_logger()


def open_carrier(services: Services, name: str) -> Carrier:
    account = services.config.accounts[name]
    carrier: Carrier = plugins.load(plugins.CHANNELS, account.kind, "send").Carrier(
        account, services, name
    )
    return carrier


class Dispatcher:
    """`send_next` and `follow_up_next` run side by side, each on a thread of its own."""

    def __init__(self, services: Services, claims: Claims, account: str, carrier: Carrier) -> None:
        self._services = services
        self._claims = claims
        self._account = account
        self._carrier = carrier
        self._checkpoint = RollbackGuard(services.database, services.config.state_dir)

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
            age = self._services.database.now() - approval.changed_at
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
        same_channel = draft.channel == self._services.config.channels[self._account]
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


# MERGED: A mailbox as a carrier: its sender, and its readers for what a send depends on.


def open_sender(services: Services, name: str) -> Sender:
    return sender_of(services.config.mailboxes[name], open_throttled_token_store(services, name))


def sender_of(mailbox: MailboxSettings, token_store: TokenStore) -> Sender:
    sender: Sender = plugins.load(plugins.MAILBOXES, mailbox.kind, "send").Sender(
        mailbox, token_store
    )
    return sender


class MailCarrier(Carrier):
    def __init__(
        self,
        services: Services,
        account: str,
        ingester: Ingester,
        await_sorting: Callable[[int], bool],
    ) -> None:
        self._services = services
        self._account = account
        self._ingester = ingester
        self._await_sorting = await_sorting
        # One each, since sending and searching run side by side.
        self._reader, self._searcher = (
            open_reader(services, account),
            open_reader(services, account),
        )
        self._sender = open_sender(services, account)

    def check(self) -> None:
        self._sender.check()

    def accepts(self, draft: Draft) -> bool:
        own_addresses = self._services.config.mailboxes[self._account].own_addresses
        return draft.details.get("from_address") in own_addresses

    def catch_up(self, conditions: Conditions) -> str | None:
        """Read the mailbox, so that the thread is judged as it is now."""
        if conditions.thread is None:
            return None
        try:
            if not self._ingester.read(self._reader):
                return "A new message in the mailbox could not be fetched yet."
        except MailboxDown as error:
            return str(error)
        with self._services.database.read() as connection:
            unsorted = stored.newest_unparsed(connection, self._account)
        if unsorted is not None and not self._await_sorting(unsorted):
            return "New mail has come, and the server has not read it yet."
        return None

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        return self._sender.send(outgoing, still_claimed)

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        return self._searcher.find_sent(outgoing, by_mark_only=self._has_a_twin(outgoing))

    def file_copy(self, outgoing: Outgoing) -> None:
        self._sender.file_copy(outgoing)

    def close(self) -> None:
        self._reader.close()
        self._searcher.close()

    def _has_a_twin(self, outgoing: Outgoing) -> bool:
        """Whether a copy with the same words and a fitting date could be another approval's."""
        with self._services.database.read() as connection:
            twins = queries.find(
                connection,
                approvals.c.id != outgoing.approval_id,
                approvals.c.account == self._account,
                approvals.c.recipient_id == outgoing.draft.recipient_id,
                approvals.c.message_text == outgoing.draft.message_text,
                approvals.c.attempted_at >= outgoing.attempted_at - email.FILING_TIME,
                limit=1,
            )
        return bool(twins)
