"""Sends an account's approved messages, and follows up on what was sent."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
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

ACCOUNT_CHANGED = Broken(Status.CANCELLED, "account_changed")

_RECORD_TRIES = 30
_FIRST_FOLLOW_UP = timedelta(seconds=1)
_SLOWEST_FOLLOW_UP = timedelta(minutes=10)
_COPY_TIME = timedelta(seconds=15)
_GIVE_UP_COPY = timedelta(days=1)

log = structlog.get_logger()


class Dispatcher:
    """Sends for one account. `send_next` and `follow_up_next` each run on their own thread."""

    def __init__(
        self,
        services: Services,
        claims: Claims,
        account: str,
        carrier: Carrier,
        carriers: Mapping[str, Carrier] = {},
    ) -> None:
        self._services = services
        self._claims = claims
        self._account = account
        self._carrier = carrier
        self._carriers = carriers  # Those of the other accounts.
        self._can_search = type(carrier).find_sent is not Carrier.find_sent
        self._rollback_guard = RollbackGuard(services.database, services.config.state_dir)

    def send_next(self) -> bool:
        """Check the next approved message and try it once. Return False if none is ready."""
        approval = self._claims.next_ready(self._account)
        if approval and self._rollback_guard.pause_if_rolled_back(COURIER):
            return False
        if approval and approval.conditions.desk:
            self._services.settings.refresh()  # Its playbooks and help pages are live.
        if approval and (outgoing := self._claims.verify(approval)):
            if not self._is_ours_to_send(outgoing.draft):
                self._claims.withdraw(approval, ACCOUNT_CHANGED)
            elif problem := self._catch_up(approval.conditions):
                self._claims.hold(approval, problem)
            elif claimed := self._claims.claim(approval):
                self._send(claimed, replace(outgoing, attempted_at=claimed.changed_at))
        return approval is not None

    def follow_up_next(self) -> bool:
        """Look for an unknown send, or file a sent copy. Return False if neither is due."""
        if approval := self._claims.next_follow_up(self._account):
            outgoing = self._claims.unpack(approval)
            if outgoing and not self._is_ours_to_send(outgoing.draft):
                outgoing = None
            age = self._services.database.now() - approval.changed_at
            pause = min(max(age / 2, _FIRST_FOLLOW_UP), _SLOWEST_FOLLOW_UP)
            if outgoing and approval.status is Status.SEND_UNKNOWN and self._can_search:
                self._search(approval, outgoing, pause)
            elif outgoing and approval.status is Status.SENT and age < _GIVE_UP_COPY:
                self._file_copy(approval, outgoing, max(pause, _COPY_TIME))
            else:
                self._claims.finish_follow_up(approval)
        return approval is not None

    def _catch_up(self, conditions: Conditions) -> str | None:
        """Take in what may overtake a draft. For a desk's action, that includes its mailbox."""
        problem = self._carrier.catch_up(conditions)
        desk = conditions.desk if conditions.action else None
        mailbox = self._carriers.get(desk.mailbox) if desk else None
        return problem or (mailbox.catch_up(conditions) if mailbox else None)

    def _is_ours_to_send(self, draft: Draft) -> bool:
        """Return False if the account's name has passed to another account since the approval."""
        same_channel = draft.channel == self._services.config.channels[self._account]
        return same_channel and self._carrier.accepts(draft)

    def _send(self, claimed: Approval, outgoing: Outgoing) -> None:
        with _keep_claim(self._claims, claimed) as still_claimed:
            outcome = self._attempt(outgoing, still_claimed)
        if isinstance(outcome, Unknown) and not self._can_search:
            outcome = replace(outcome, can_be_searched=False)
        self._record(claimed, outcome)

    def _attempt(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        """Make the one attempt to send, and return its outcome. It never raises."""
        try:
            self._rollback_guard.advance(COURIER)
        except Exception as error:
            return NotSent(describe(error), retryable=True)
        try:
            return self._carrier.send(outgoing, still_claimed)
        except Exception as error:  # With no proof either way, it may have left.
            return Unknown(describe(error))

    def _record(self, claimed: Approval, outcome: Outcome) -> None:
        # Only this process knows the outcome, so it retries through a short database outage.
        for tries_left in reversed(range(_RECORD_TRIES)):
            try:
                return self._claims.record(claimed, outcome)
            except Exception:
                if not tries_left:
                    raise
                time.sleep(1)
        return None

    def _search(self, approval: Approval, outgoing: Outgoing, again_after: timedelta) -> None:
        """Ask the provider whether an unknown send left or never will, and record any proof."""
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


class MailCarrier(Carrier):
    """A mailbox as a carrier: its sender, and the readers for what a send depends on."""

    def __init__(
        self,
        services: Services,
        account: str,
        ingester: Ingester,
        wait_until_parsed: Callable[[int], bool],
    ) -> None:
        self._services = services
        self._account = account
        self._ingester = ingester
        self._wait_until_parsed = wait_until_parsed
        # Two readers, since sending and searching run on different threads.
        self._reader, self._searcher = (
            open_reader(services, account),
            open_reader(services, account),
        )
        self._reading = threading.Lock()  # An action's account catches up on its own thread.
        self._sender = open_sender(services, account)

    def check(self) -> None:
        self._sender.check()

    def accepts(self, draft: Draft) -> bool:
        own_addresses = self._services.config.mailboxes[self._account].own_addresses
        return draft.details.get("from_address") in own_addresses

    def catch_up(self, conditions: Conditions) -> str | None:
        """Read the mailbox to judge the thread as it is now. Return why the send must wait."""
        if conditions.thread is None:
            return None
        try:
            with self._reading:
                if not self._ingester.read(self._reader):
                    return "A new message in the mailbox could not be fetched yet."
        except MailboxDown as error:
            return str(error)
        with self._services.database.read() as connection:
            unparsed = stored.newest_unparsed(connection, self._account)
        if unparsed is not None and not self._wait_until_parsed(unparsed):
            return "New mail has come, and the server has not read it yet."
        return None

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        return self._sender.send(outgoing, still_claimed)

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        return self._searcher.find_sent(outgoing, by_mark_only=self._has_lookalike(outgoing))

    def file_copy(self, outgoing: Outgoing) -> None:
        self._sender.file_copy(outgoing)

    def close(self) -> None:
        self._reader.close()
        self._searcher.close()

    def _has_lookalike(self, outgoing: Outgoing) -> bool:
        """Return whether a sent copy with the same text and date could be another approval's."""
        with self._services.database.read() as connection:
            lookalikes = queries.find(
                connection,
                approvals.c.id != outgoing.approval_id,
                approvals.c.account == self._account,
                approvals.c.recipient_id == outgoing.draft.recipient_id,
                approvals.c.message_text == outgoing.draft.message_text,
                approvals.c.attempted_at >= outgoing.attempted_at - email.FILING_TIME,
                limit=1,
            )
        return bool(lookalikes)


def open_carrier(services: Services, name: str) -> Carrier:
    """Return the carrier of an account, from its channel's `send` module."""
    account = services.config.accounts[name]
    carrier: Carrier = plugins.load(plugins.CHANNELS, account.kind, "send").Carrier(
        account, services, name
    )
    return carrier


def open_sender(services: Services, name: str) -> Sender:
    """Return the sender of the mailbox with this name."""
    return sender_of(services.config.mailboxes[name], open_throttled_token_store(services, name))


def sender_of(mailbox: MailboxSettings, token_store: TokenStore) -> Sender:
    """Return the sender of a mailbox, from its provider's `send` module."""
    sender: Sender = plugins.load(plugins.MAILBOXES, mailbox.kind, "send").Sender(
        mailbox, token_store
    )
    return sender


@contextmanager
def _keep_claim(claims: Claims, claimed: Approval) -> Iterator[Callable[[], bool]]:
    """Renew a claim during the block. Yield the check to make before a send's final write."""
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
