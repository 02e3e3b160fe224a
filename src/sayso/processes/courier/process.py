"""The courier's threads. Each account has its own, so a slow one delays no other."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

import structlog

from sayso.config import Config
from sayso.gate import expiry, queries
from sayso.gate.actor import COURIER
from sayso.gate.claims import Claims, CourierTask
from sayso.gate.keys import Keys
from sayso.gate.restores import RollbackGuard
from sayso.gate.status import Status
from sayso.inbox import stored
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.loops import Loops
from sayso.processes.courier.dispatch import ACCOUNT_CHANGED, Dispatcher, MailCarrier, open_carrier
from sayso.processes.courier.watch import ChatWatch, MailboxWatch
from sayso.roles import Role
from sayso.store import health
from sayso.store.changes import Changes
from sayso.store.leases import open_leases
from sayso.store.tables import approvals

# MERGED: Wakes the threads of the accounts that have something due, so the others cost nothing.


class DueWork:
    def __init__(self, claims: Claims, accounts: Iterable[str], stop: threading.Event) -> None:
        self._claims = claims
        self._stop = stop
        self._rung = {
            (each, chore): threading.Event() for each in accounts for chore in CourierTask
        }

    def ring(self) -> None:
        for due in self._claims.due_tasks():
            if due in self._rung:
                self._rung[due].set()

    def ring_all(self) -> None:
        for rung in self._rung.values():
            rung.set()

    def answer(self, account: str, chore: CourierTask, step: Callable[[], bool]) -> None:
        rung = self._rung[account, chore]
        if not self._stop.is_set():  # The last ring may have been cleared already.
            rung.wait()
        rung.clear()
        while not self._stop.is_set() and step():
            pass


_FINISH_SECONDS = 20  # A send in progress gets this long after SIGTERM.
_SORTING_SECONDS = 2
_CALM_POLL_SECONDS = 0.25  # With no card open, no approval can come at once.

log = structlog.get_logger()


def run(config: Config, stop: threading.Event) -> None:
    keys = Keys(config.state_dir)
    if keys.verifying_key() is None:
        log.info(f"Waiting for the server to write {keys.verifying_file}.")
    while (verifying_key := keys.verifying_key()) is None:
        if stop.wait(0.2):
            return
    services = Services(config)
    claims = Claims(services.database, services.state_machine, services.checks, verifying_key)
    changes, loops = Changes(services.database, stop, _CALM_POLL_SECONDS), Loops(stop)
    leases = open_leases(services.database, Role.COURIER)
    carriers = {name: open_carrier(services, name) for name in config.accounts}
    for name, carrier in carriers.items():
        if carrier.listens:
            is_ours = partial(leases.holds, f"account {name}")
            listen = partial(loops.only_while, is_ours, ChatWatch(services, name, carrier).listen)
            loops.start(f"listen {name}", listen, pause=0.01, awaited=False)
    for name, mailbox in config.mailboxes.items():
        ingester = Ingester(services.database, name, mailbox, config.limits.mail_bytes)
        carriers[name] = MailCarrier(
            services, name, ingester, partial(_await_sorting, services, changes)
        )
        is_ours = partial(leases.holds, f"mailbox {name}", one_of=len(config.mailboxes))
        watch = MailboxWatch(services, name, ingester, is_ours)
        loops.start(f"read {name}", partial(watch.read_and_wait, stop), pause=0.01, awaited=False)
    bell = DueWork(claims, carriers, stop)
    for name, carrier in carriers.items():
        dispatch = Dispatcher(services, claims, name, carrier)
        steps = {
            CourierTask.SEND: dispatch.send_next,
            CourierTask.FOLLOW_UP: dispatch.follow_up_next,
        }
        for chore, step in steps.items():
            loops.start(f"{chore} {name}", partial(bell.answer, name, chore, step))
    loops.start("bell", partial(changes.run_on_change, bell.ring))
    beat = health.HEARTBEAT_INTERVAL.total_seconds()
    loops.start("leases", partial(leases.holds, Role.COURIER), pause=beat)
    loops.start(
        "heartbeat", partial(health.report, services.database, "process", "courier"), pause=beat
    )
    loops.start("upkeep", partial(changes.sweep, partial(run_maintenance, services, claims)))
    stop.wait()
    bell.ring_all()
    loops.join(_FINISH_SECONDS)


def run_maintenance(services: Services, claims: Claims) -> None:
    RollbackGuard(services.database, services.config.state_dir).pause_if_rolled_back(COURIER)
    expiry.give_up_lapsed_claims(services.database, services.state_machine, COURIER)
    # No account's thread would ever look at these.
    unknown_account = approvals.c.account.not_in(list(services.config.channels))
    with services.database.read() as connection:
        strays = queries.find(connection, approvals.c.status == Status.APPROVED, unknown_account)
    for approval in strays:
        if claims.verify(approval):
            claims.withdraw(approval, ACCOUNT_CHANGED)


def _await_sorting(services: Services, changes: Changes, seq: int) -> bool:
    deadline = time.monotonic() + _SORTING_SECONDS
    while (left := deadline - time.monotonic()) > 0 and not changes.stopped:
        seen = changes.version
        with services.database.read() as connection:
            if stored.is_parsed(connection, seq):
                return True
        changes.wait(seen, left)
    return False
