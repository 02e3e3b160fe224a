"""Starts and stops the courier, and lists its background jobs."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import structlog

from sayso.config import Config
from sayso.gate import expiry, queries
from sayso.gate.actor import COURIER
from sayso.gate.claims import Claims, CourierTask
from sayso.gate.keys import Keys
from sayso.gate.restores import RollbackGuard
from sayso.gate.signing import Verifier
from sayso.gate.status import Status
from sayso.inbox import stored
from sayso.inbox.ingest import Ingester
from sayso.inbox.services import Services
from sayso.loops import Loops
from sayso.processes.background import BackgroundJob, Step
from sayso.processes.courier.dispatch import ACCOUNT_CHANGED, Dispatcher, MailCarrier, open_carrier
from sayso.processes.courier.filing import Filer
from sayso.processes.courier.watch import ChatWatch, MailboxWatch, Publisher, ToolWatch
from sayso.roles import Role
from sayso.store import health
from sayso.store.changes import Changes
from sayso.store.leases import Leases, open_leases
from sayso.store.tables import approvals

_FINISH_SECONDS = 20  # A send in progress gets this long after SIGTERM.
_PARSE_SECONDS = 2
_CALM_POLL_SECONDS = 0.25  # With no card open, no approval can come at once.

log = structlog.get_logger()


def run(config: Config, stop: threading.Event) -> None:
    """Run the courier until `stop` is set. It first waits for the server's public key."""
    keys = Keys(config.state_dir)
    if keys.verifying_key() is None:
        log.info(f"Waiting for the server to write {keys.verifying_file}.")
    while (verifying_key := keys.verifying_key()) is None:
        if stop.wait(0.2):
            return
    services = Services(config)
    changes, loops = Changes(services.database, stop, _CALM_POLL_SECONDS), Loops(stop)
    leases = open_leases(services.database, Role.COURIER)
    courier = Courier(
        services, verifying_key, leases, partial(_wait_until_parsed, services, changes)
    )
    due = DueWork(courier.claims, courier.dispatchers, stop)
    for job in courier.background_jobs(changes, due, stop):
        job.start(loops)
    stop.wait()
    due.notify_all()
    loops.join(_FINISH_SECONDS)


class DueWork:
    """Wakes the threads of the accounts that have work due, so that idle accounts cost nothing."""

    def __init__(self, claims: Claims, accounts: Iterable[str], stop: threading.Event) -> None:
        self._claims = claims
        self._stop = stop
        self._signals = {
            (each, task): threading.Event() for each in accounts for task in CourierTask
        }

    def notify(self) -> None:
        """Wake each thread whose task is due."""
        for due in self._claims.due_tasks():
            if due in self._signals:
                self._signals[due].set()

    def notify_all(self) -> None:
        """Wake every thread, so that it sees the stop."""
        for signal in self._signals.values():
            signal.set()

    def wait_and_run(self, account: str, task: CourierTask, step: Step) -> None:
        """Wait until the task is due, then repeat `step` for as long as it finds work."""
        signal = self._signals[account, task]
        if not self._stop.is_set():  # The signal for the stop may have been cleared already.
            signal.wait()
        signal.clear()
        while not self._stop.is_set() and step():
            pass


class Courier:
    """The watch and the dispatcher of each mailbox and account, and the jobs that run them."""

    def __init__(
        self,
        services: Services,
        verifying_key: Verifier,
        leases: Leases,
        wait_until_parsed: Callable[[int], bool],
    ) -> None:
        config, database = services.config, services.database
        self._services = services
        self._leases = leases
        self.claims = Claims(database, services.state_machine, services.checks, verifying_key)
        self.carriers = {name: open_carrier(services, name) for name in config.accounts}
        self.watches: dict[str, MailboxWatch] = {}
        for name, mailbox in config.mailboxes.items():
            ingester = Ingester(database, name, mailbox, config.limits.mail_bytes)
            self.carriers[name] = MailCarrier(services, name, ingester, wait_until_parsed)
            is_ours = partial(leases.holds, f"mailbox {name}", one_of=len(config.mailboxes))
            self.watches[name] = MailboxWatch(services, name, ingester, is_ours)
        self.dispatchers = {
            name: Dispatcher(services, self.claims, name, carrier, self.carriers)
            for name, carrier in self.carriers.items()
        }

    def background_jobs(
        self, changes: Changes, due: DueWork, stop: threading.Event
    ) -> Iterator[BackgroundJob]:
        """Yield the jobs to start. Each account has its own, so a slow one delays no other."""
        yield from self._reading_jobs(stop)
        for name, dispatcher in self.dispatchers.items():
            for task, step in (
                (CourierTask.SEND, dispatcher.send_next),
                (CourierTask.FOLLOW_UP, dispatcher.follow_up_next),
            ):
                yield BackgroundJob(f"{task} {name}", step, partial(due.wait_and_run, name, task))
        for name, mailbox in self._services.config.mailboxes.items():
            if mailbox.answered_mail != "leave":
                file_next = Filer(self._services, name).file_next
                yield BackgroundJob(f"file {name}", file_next, changes.run_on_change, awaited=False)
        yield BackgroundJob("wake senders", due.notify, changes.run_on_change)
        interval = health.HEARTBEAT_INTERVAL.total_seconds()
        heartbeat = partial(health.report, self._services.database, "process", "courier")
        yield BackgroundJob("leases", partial(self._leases.holds, Role.COURIER), pause=interval)
        yield BackgroundJob("heartbeat", heartbeat, pause=interval)
        yield BackgroundJob("upkeep", self._run_maintenance, changes.sweep)

    def _reading_jobs(self, stop: threading.Event) -> Iterator[BackgroundJob]:
        # A shutdown does not wait for these, since they may be in a long poll and lose nothing.
        reading_job = partial(BackgroundJob, pause=0.01, awaited=False)
        for name, carrier in self.carriers.items():
            is_ours = partial(self._leases.holds, f"account {name}")
            if carrier.listens:
                listen = ChatWatch(self._services, name, carrier).listen
                yield reading_job(f"listen {name}", listen, is_ours=is_ours)
            if isinstance(carrier, Publisher):
                tools = ToolWatch(self._services, name, carrier)
                yield reading_job(
                    f"publish {name}", tools.publish, tools.run_and_wait, is_ours=is_ours
                )
        for name, watch in self.watches.items():
            yield reading_job(f"read {name}", watch.read, partial(watch.run_and_wait, stop))

    def _run_maintenance(self) -> None:
        """Notice a rollback, give up lapsed claims, and withdraw the sends of removed accounts."""
        config, database = self._services.config, self._services.database
        RollbackGuard(database, config.state_dir).pause_if_rolled_back(COURIER)
        expiry.give_up_lapsed_claims(database, self._services.state_machine, COURIER)
        is_removed = approvals.c.account.not_in(list(config.channels))
        with database.read() as connection:
            orphans = queries.find(connection, approvals.c.status == Status.APPROVED, is_removed)
        for approval in orphans:
            if self.claims.verify(approval):
                self.claims.withdraw(approval, ACCOUNT_CHANGED)


def _wait_until_parsed(services: Services, changes: Changes, seq: int) -> bool:
    """Wait briefly for the server to parse a message. Return whether it has."""
    deadline = time.monotonic() + _PARSE_SECONDS
    while (left := deadline - time.monotonic()) > 0 and not changes.stopped:
        seen = changes.version
        with services.database.read() as connection:
            if stored.is_parsed(connection, seq):
                return True
        changes.wait(seen, left)
    return False
