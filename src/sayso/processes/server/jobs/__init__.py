"""The list of the server's background jobs.

Every server answers requests and posts webhooks. One of them, the leader, does the other jobs, and
another takes over if it dies.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sayso.gate import expiry
from sayso.gate.actor import SERVER
from sayso.inbox import snooze, uploads, waiting
from sayso.inbox.after_restore import recover_if_rolled_back
from sayso.inbox.decide import decide_next
from sayso.inbox.parse import parse_next
from sayso.inbox.search_index import Backfill
from sayso.inbox.server_services import ServerServices
from sayso.inbox.stored import first_is_suspect
from sayso.processes.background import BackgroundJob
from sayso.processes.server.context import ServerContext
from sayso.processes.server.jobs import retention, webhooks
from sayso.processes.server.jobs.delays import explain_delays
from sayso.processes.server.jobs.rechecks import DeskRecheck, OtherRecheck
from sayso.processes.server.jobs.records import watch_source
from sayso.processes.server.jobs.watchdog import (
    Monitor,
    SilenceCheck,
    Timers,
    clear_passed_alerts,
    note_awake,
)
from sayso.review.digest import mail_digests
from sayso.review.push.notifier import Notifier
from sayso.roles import Role
from sayso.store import health
from sayso.store.leases import Leases

# Pauses, in seconds.
_SECOND = 1
_OFTEN = 15
_MINUTE = 60
_HOUR = 3600


def background_jobs(server: ServerContext, leases: Leases) -> list[BackgroundJob]:
    """Return the jobs to start. Call this before serving requests, or webhooks miss the first."""
    is_leader = partial(leases.holds, Role.SERVER)
    leader_jobs = [*_jobs_on_mail_and_approvals(server), *_timed_jobs(server)]
    return [
        *webhooks.background_jobs(server.services, server.changes),
        # For jobs, bots and long polls, should another server change them.
        BackgroundJob("settings", server.services.settings.refresh, server.changes.run_on_change),
        # A stall is timed from the first check that finds it, so this cannot wait for a visitor.
        BackgroundJob("stalls", server.health_problems, pause=_MINUTE),
        BackgroundJob("leases", is_leader, pause=health.HEARTBEAT_INTERVAL.total_seconds()),
        *(replace(job, is_ours=is_leader) for job in leader_jobs),
    ]


def _jobs_on_mail_and_approvals(server: ServerContext) -> Iterator[BackgroundJob]:
    """All that may ask a shop has a thread for each desk, so a slow one holds up no other."""
    services, changes = server.services, server.changes
    for mailbox in services.config.mailboxes:
        parse = first_is_suspect(partial(parse_next, services, mailbox))
        yield BackgroundJob(f"sort {mailbox}", parse, changes.run_on_change)
    for mailbox in services.desks:
        decide = first_is_suspect(partial(decide_next, services, mailbox))
        yield BackgroundJob(f"settle {mailbox}", decide, changes.run_on_change)
        yield BackgroundJob(f"recheck {mailbox}", DeskRecheck(services, mailbox), changes.sweep)
    yield BackgroundJob("search index", Backfill(services.database), changes.run_on_change)
    yield BackgroundJob("upkeep", partial(_run_maintenance, services), changes.sweep)
    yield BackgroundJob("recheck", OtherRecheck(services), changes.sweep)
    yield BackgroundJob("push", Notifier(services).step, changes.run_on_change, pause=_SECOND)
    for name in services.sources:
        yield BackgroundJob(f"records {name}", partial(watch_source, services, name), changes.sweep)


def _timed_jobs(server: ServerContext) -> Iterator[BackgroundJob]:
    services, database = server.services, server.services.database
    yield BackgroundJob("clock", Timers(database).follow_the_clock, pause=_OFTEN)
    yield BackgroundJob("working hours", partial(waiting.start_work, services), pause=_OFTEN)
    yield BackgroundJob("silence", SilenceCheck(services).check, pause=_OFTEN)
    yield BackgroundJob("retention", partial(retention.erase_old_text, services), pause=_HOUR)
    yield BackgroundJob("uploads", partial(uploads.discard_old, database), pause=_MINUTE)
    yield BackgroundJob("outages", partial(note_awake, services), pause=_MINUTE)
    yield BackgroundJob("passing alerts", partial(clear_passed_alerts, services), pause=_MINUTE)
    if services.config.digest.mail_from:
        yield BackgroundJob("digest mail", partial(mail_digests, services), pause=_MINUTE)
    if url := services.config.monitoring.heartbeat_url:
        yield BackgroundJob("heartbeat", Monitor(server, url).beat, pause=_MINUTE)


def _run_maintenance(services: ServerServices) -> None:
    """Apply what time alone brings about: expiries, lapsed claims and notes on delays."""
    recover_if_rolled_back(services)
    snooze.wake_due(services.database)
    waiting.withdraw_unseen(services)
    expiry.expire_overdue(services.database, services.state_machine, SERVER)
    expiry.give_up_lapsed_claims(services.database, services.state_machine, SERVER)
    explain_delays(services.database)
