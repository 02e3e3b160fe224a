"""Every server answers requests. One does the work here, and another takes over if it dies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sayso.gate import expiry
from sayso.gate.actor import SERVER
from sayso.inbox import uploads, waiting
from sayso.inbox.after_restore import recover_if_rolled_back
from sayso.inbox.decide import decide_next
from sayso.inbox.parse import parse_next
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stored import first_is_suspect
from sayso.processes.server.context import ServerContext
from sayso.processes.server.jobs import retention, watchdog
from sayso.processes.server.jobs.delays import explain_delays
from sayso.processes.server.jobs.records import MissingRecords, rerun_failed_lookups, watch_source
from sayso.processes.server.jobs.watchdog import Monitor, SilenceCheck, Timers
from sayso.review.digest import mail_digests

_OFTEN = 15
_EACH_MINUTE = 60


class Routine(NamedTuple):
    name: str
    step: Callable[[], object]
    pause_seconds: float = 0  # Without one, the step waits by itself.


def of_the_leader(server: ServerContext) -> list[Routine]:
    return [*_while_there_is_work(server), *_by_the_clock(server)]


def _while_there_is_work(server: ServerContext) -> Iterator[Routine]:
    services, changes = server.services, server.changes
    for name, step in (("sort", parse_next), ("settle", decide_next)):
        yield Routine(
            name, partial(changes.run_on_change, first_is_suspect(partial(step, services)))
        )
    yield Routine("upkeep", partial(changes.sweep, partial(run_maintenance, services)))
    yield Routine("recheck", partial(changes.sweep, Recheck(services)))
    for name in services.sources:
        watch = partial(watch_source, services, name)
        yield Routine(f"records {name}", partial(changes.sweep, watch))


def _by_the_clock(server: ServerContext) -> Iterator[Routine]:
    services = server.services
    yield Routine("clock", Timers(services.database).follow_the_clock, _OFTEN)
    yield Routine("working hours", partial(waiting.start_work, services), _OFTEN)
    yield Routine("silence", SilenceCheck(services).check, _OFTEN)
    yield Routine("retention", partial(retention.erase_old_text, services), retention.PAUSE_SECONDS)
    yield Routine("uploads", partial(uploads.discard_old, services.database), _EACH_MINUTE)
    yield Routine("outages", partial(watchdog.note_awake, services), _EACH_MINUTE)
    yield Routine("passing alerts", partial(watchdog.clear_passed_alerts, services), _EACH_MINUTE)
    if services.config.digest.mail_from:
        yield Routine("digest mail", partial(mail_digests, services), _EACH_MINUTE)
    if url := services.config.monitoring.heartbeat_url:
        yield Routine("heartbeat", Monitor(server, url).beat, _EACH_MINUTE)


def run_maintenance(services: ServerServices) -> None:
    recover_if_rolled_back(services)
    waiting.withdraw_unseen(services)
    expiry.expire_overdue(services.database, services.state_machine, SERVER)
    expiry.give_up_lapsed_claims(services.database, services.state_machine, SERVER)
    explain_delays(services.database)


class Recheck:
    """Goes round the open approvals, some at each call."""

    def __init__(self, services: ServerServices) -> None:
        self._services = services
        self._after = 0
        self._missing = MissingRecords(services)

    def __call__(self) -> None:
        services = self._services
        self._after = expiry.recheck_conditions(
            services.database, services.state_machine, services.checks, SERVER, self._after
        )
        rerun_failed_lookups(services)
        self._missing.look_again()
