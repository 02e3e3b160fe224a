"""The courier's threads. Each account has its own, so a slow one delays no other."""

import threading
import time
from functools import partial

import structlog

from sayso.config import Config
from sayso.core import Core
from sayso.courier.bell import Bell
from sayso.courier.chat_watch import ChatWatch
from sayso.courier.dispatch import ACCOUNT_CHANGED, Dispatch, open_carrier
from sayso.courier.mail_carrier import MailCarrier
from sayso.courier.mailbox_watch import MailboxWatch
from sayso.gate import queries, upkeep
from sayso.gate.actor import COURIER
from sayso.gate.claims import Chore, Claims
from sayso.gate.rollbacks import Checkpoint
from sayso.gate.status import Status
from sayso.inbound import stored
from sayso.inbound.intake import Intake
from sayso.roles import Role
from sayso.runtime.keys import Keys
from sayso.runtime.loops import Loops
from sayso.store import health
from sayso.store.changes import Changes
from sayso.store.leases import open_leases
from sayso.store.tables import approvals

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
    core = Core(config)
    claims = Claims(core.database, core.ledger, core.checks, verifying_key)
    changes, loops = Changes(core.database, stop, _CALM_POLL_SECONDS), Loops(stop)
    leases = open_leases(core.database, Role.COURIER)
    carriers = {name: open_carrier(core, name) for name in config.accounts}
    for name, carrier in carriers.items():
        if carrier.listens:
            is_ours = partial(leases.holds, f"account {name}")
            listen = partial(loops.only_while, is_ours, ChatWatch(core, name, carrier).listen)
            loops.start(f"listen {name}", listen, pause=0.01, awaited=False)
    for name, mailbox in config.mailboxes.items():
        intake = Intake(core.database, name, mailbox, config.limits.mail_bytes)
        carriers[name] = MailCarrier(core, name, intake, partial(_await_sorting, core, changes))
        is_ours = partial(leases.holds, f"mailbox {name}", one_of=len(config.mailboxes))
        watch = MailboxWatch(core, name, intake, is_ours)
        loops.start(f"read {name}", partial(watch.read_and_wait, stop), pause=0.01, awaited=False)
    bell = Bell(claims, carriers, stop)
    for name, carrier in carriers.items():
        dispatch = Dispatch(core, claims, name, carrier)
        steps = {Chore.SEND: dispatch.send_next, Chore.FOLLOW_UP: dispatch.follow_up_next}
        for chore, step in steps.items():
            loops.start(f"{chore} {name}", partial(bell.answer, name, chore, step))
    loops.start("bell", partial(changes.work_or_rest, bell.ring))
    beat = health.BEAT.total_seconds()
    loops.start("leases", partial(leases.holds, Role.COURIER), pause=beat)
    loops.start(
        "heartbeat", partial(health.report, core.database, "process", "courier"), pause=beat
    )
    loops.start("upkeep", partial(changes.sweep, partial(keep_up, core, claims)))
    stop.wait()
    bell.ring_all()
    loops.join(_FINISH_SECONDS)


def keep_up(core: Core, claims: Claims) -> None:
    Checkpoint(core.database, core.config.state_dir).pause_if_rolled_back(COURIER)
    upkeep.give_up_lapsed_claims(core.database, core.ledger, COURIER)
    # No account's thread would ever look at these.
    unknown_account = approvals.c.account.not_in(list(core.config.channels))
    with core.database.read() as connection:
        strays = queries.find(connection, approvals.c.status == Status.APPROVED, unknown_account)
    for approval in strays:
        if claims.verify(approval):
            claims.withdraw(approval, ACCOUNT_CHANGED)


def _await_sorting(core: Core, changes: Changes, seq: int) -> bool:
    deadline = time.monotonic() + _SORTING_SECONDS
    while (left := deadline - time.monotonic()) > 0 and not changes.stopped:
        seen = changes.version
        with core.database.read() as connection:
            if stored.is_sorted(connection, seq):
                return True
        changes.wait(seen, left)
    return False
