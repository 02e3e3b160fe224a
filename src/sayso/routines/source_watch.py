"""Reports a source of records that fails, and picks its mail up again when it is back."""

import re
from datetime import datetime, timedelta

import structlog

from sayso.core import Core
from sayso.desk.reasons import Reason
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.gate import alerts, audit
from sayso.gate.actor import SERVER
from sayso.gate.alerts import subject_of_source
from sayso.inbound import items
from sayso.inbound.items import Stage
from sayso.inbound.settling import decide
from sayso.records import shrinkage
from sayso.store import health
from sayso.store.tables import inbound

GRACE = timedelta(minutes=1)  # A save, or a short outage, is worth no alert.

_TRY_AGAIN = timedelta(minutes=1)
_RERUNS_A_ROUND = 50

log = structlog.get_logger()


def watch_source(core: Core, name: str) -> None:
    source = core.sources[name]
    with core.database.read() as connection:
        last = health.reports(connection).get(("records", name))
    try:
        source.id_shapes()
        extent = source.extent()
    except SourceUnavailable as error:
        _note_failure(core, name, error, last)
        return
    if extent:
        shrinkage.note_count(core.database, name, extent.rows)
    if last is None or last.problem:
        with core.database.write() as transaction:
            alerts.clear_for_account(transaction, subject_of_source(name), "records_unusable")
        health.report(core.database, "records", name)


def rerun_failed_lookups(core: Core) -> None:
    """Each is tried quietly first, so that a stop which would only come back stays as it is."""
    with core.database.read() as connection:
        reports = health.reports(connection).values()
        down = {each.name for each in reports if each.kind == "records" and each.problem}
        served = [box for box, desk in core.desks.items() if down.isdisjoint(desk.settings.records)]
        is_due = inbound.c.due_at <= core.database.now()
        due = items.find(
            connection,
            is_due,
            items.IS_OPEN_STOP,
            inbound.c.mailbox.in_(served),
            limit=_RERUNS_A_ROUND,
        )
    for item in due:
        still_fails = Reason.LOOKUP_FAILED in decide(core, item).reasons
        with core.database.write() as transaction:
            if items.get(transaction.connection, item.id) != item:
                continue
            if Reason.LOOKUP_FAILED not in item.reasons or item.approval_id:
                items.update(transaction, item, due_at=None)  # A person has written a reply since.
            elif still_fails:
                items.update(transaction, item, due_at=transaction.now + _TRY_AGAIN)
            else:
                audit.record(transaction, SERVER, "mail.rerun", item.id)
                items.send_back(transaction, item, Stage.CLASSIFY)


def _note_failure(
    core: Core, name: str, error: SourceUnavailable, last: health.Health | None
) -> None:
    problem, now = str(error), core.database.now()
    has_just_worked = last is not None and last.problem is None
    if last is None or _gist(last.problem) != _gist(problem):
        health.report(core.database, "records", name, problem, ok=has_just_worked)
        log.error(problem, records=name)
    failing_since = now if has_just_worked else last.ok_at if last else None
    is_lasting = isinstance(error, SourceMisconfigured | shrinkage.RowsVanished)
    if is_lasting or not failing_since or now - failing_since >= GRACE:
        _alert_once(core, name, problem, failing_since)


def _alert_once(core: Core, name: str, problem: str, since: datetime | None) -> None:
    """Also when someone has dismissed the alert of this outage."""
    with core.database.read() as connection:
        if alerts.was_raised(connection, "records_unusable", subject_of_source(name), since):
            return
    with core.database.write() as transaction:
        message = f"Replies that rest on these records are held. {problem}"
        alerts.raise_for_account(transaction, "records_unusable", subject_of_source(name), message)


def _gist(problem: str | None) -> str:
    """An age in it grows all the time."""
    return re.sub(r"\d+", "", problem or "")
