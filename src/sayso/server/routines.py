"""Every server answers requests. One does the work here, and another takes over if it dies."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from sayso.care import retention
from sayso.care.reopening import reopen_if_rolled_back
from sayso.gate import upkeep
from sayso.gate.actor import SERVER
from sayso.inbound import waiting
from sayso.inbound.crashes import first_is_suspect
from sayso.inbound.settling import settle_next
from sayso.inbound.sorting import sort_next
from sayso.office import Office
from sayso.outbound import uploads
from sayso.review.digest_mail import mail_digests
from sayso.routines import outages, passing_alerts
from sayso.routines.delays import explain_delays
from sayso.routines.missing_records import MissingRecords
from sayso.routines.silence import Silence
from sayso.routines.source_watch import rerun_failed_lookups, watch_source
from sayso.routines.timers import Timers
from sayso.server.context import Running
from sayso.server.monitor import Monitor

_OFTEN = 15
_EACH_MINUTE = 60


class Routine(NamedTuple):
    name: str
    step: Callable[[], object]
    pause_seconds: float = 0  # Without one, the step waits by itself.


def of_the_leader(running: Running) -> list[Routine]:
    return [*_while_there_is_work(running), *_by_the_clock(running)]


def _while_there_is_work(running: Running) -> Iterator[Routine]:
    office, changes = running.office, running.changes
    for name, step in (("sort", sort_next), ("settle", settle_next)):
        yield Routine(name, partial(changes.work_or_rest, first_is_suspect(partial(step, office))))
    yield Routine("upkeep", partial(changes.sweep, partial(keep_up, office)))
    yield Routine("recheck", partial(changes.sweep, Recheck(office)))
    for name in office.sources:
        watch = partial(watch_source, office, name)
        yield Routine(f"records {name}", partial(changes.sweep, watch))


def _by_the_clock(running: Running) -> Iterator[Routine]:
    office = running.office
    yield Routine("clock", Timers(office.database).follow_the_clock, _OFTEN)
    yield Routine("working hours", partial(waiting.start_work, office), _OFTEN)
    yield Routine("silence", Silence(office).check, _OFTEN)
    yield Routine("retention", partial(retention.erase_old_text, office), retention.PAUSE_SECONDS)
    yield Routine("uploads", partial(uploads.discard_old, office.database), _EACH_MINUTE)
    yield Routine("outages", partial(outages.note_awake, office), _EACH_MINUTE)
    yield Routine("passing alerts", partial(passing_alerts.clear, office), _EACH_MINUTE)
    if office.config.digest.mail_from:
        yield Routine("digest mail", partial(mail_digests, office), _EACH_MINUTE)
    if url := office.config.monitoring.heartbeat_url:
        yield Routine("heartbeat", Monitor(running, url).beat, _EACH_MINUTE)


def keep_up(office: Office) -> None:
    reopen_if_rolled_back(office)
    waiting.withdraw_unseen(office)
    upkeep.expire_overdue(office.database, office.ledger, SERVER)
    upkeep.give_up_lapsed_claims(office.database, office.ledger, SERVER)
    explain_delays(office.database)


class Recheck:
    """Goes round the open approvals, some at each call."""

    def __init__(self, office: Office) -> None:
        self._office = office
        self._after = 0
        self._missing = MissingRecords(office)

    def __call__(self) -> None:
        office = self._office
        self._after = upkeep.recheck_conditions(
            office.database, office.ledger, office.checks, SERVER, self._after
        )
        rerun_failed_lookups(office)
        self._missing.look_again()
