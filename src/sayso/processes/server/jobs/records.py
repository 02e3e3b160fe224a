"""Jobs that watch the record sources, and have stopped mail decided again once records are back."""

import json
import math
import re
from datetime import datetime, timedelta

import structlog
from sqlalchemy import Text, cast, select

from sayso.desk.decision import Desk
from sayso.desk.reasons import Reason
from sayso.desk.record import Extent, SourceMisconfigured, SourceUnavailable
from sayso.gate import alerts, audit
from sayso.gate.actor import SERVER
from sayso.gate.alerts import subject_of_source
from sayso.inbox import conversations
from sayso.inbox.conversations import Stage
from sayso.inbox.decide import decision_for
from sayso.inbox.services import Services
from sayso.records import row_counts
from sayso.store import health
from sayso.store.tables import inbound

GRACE = timedelta(minutes=1)  # A save, or a short outage, is worth no alert.

_TRY_AGAIN = timedelta(minutes=1)
_RERUNS_A_ROUND = 50
_TRIES_A_ROUND = 50
_BACKOFF = 1.25  # A source that cannot tell of a change is asked at ever longer intervals.
# A bare number counts as an id only if it has a record, so a missing id can mean a missing record.
_MISSING = (Reason.NO_MATCHING_RECORD, Reason.MISSING_REQUEST_ID, Reason.MISSING_STATUS)
_STOPS = select(inbound.c.id, inbound.c.received_at).where(
    conversations.IS_OPEN_STOP,
    cast(inbound.c.reasons, Text).in_([json.dumps([each]) for each in _MISSING]),
)

log = structlog.get_logger()


def watch_source(services: Services, name: str) -> None:
    """Try a source and report its health, with an alert if a failure lasts."""
    source = services.sources[name]
    with services.database.read() as connection:
        last = health.reports(connection).get(("records", name))
    try:
        source.id_shapes()
        extent = source.extent()
    except SourceUnavailable as error:
        _note_failure(services, name, error, last)
        return
    if extent:
        row_counts.note_count(services.database, name, extent.rows)
    if last is None or last.problem:
        with services.database.write() as transaction:
            alerts.clear_for_account(transaction, subject_of_source(name), "records_unusable")
        health.report(services.database, "records", name)


def rerun_failed_lookups(services: Services, mailbox: str) -> None:
    """Send back a desk's mail that stopped on a failed look-up, if the look-up now works.

    Each is first decided without storing the result, so a stop that would only come back stays.
    """
    with services.database.read() as connection:
        reports = health.reports(connection).values()
        down = {each.name for each in reports if each.kind == "records" and each.problem}
        if not down.isdisjoint(services.desks[mailbox].settings.records):
            return
        is_due = inbound.c.due_at <= services.database.now()
        due = conversations.find(
            connection,
            is_due,
            conversations.IS_OPEN_STOP,
            inbound.c.mailbox == mailbox,
            limit=_RERUNS_A_ROUND,
        )
    for conversation in due:
        still_fails = Reason.LOOKUP_FAILED in decision_for(services, conversation).reasons
        with services.database.write() as transaction:
            if conversations.get(transaction.connection, conversation.id) != conversation:
                continue
            if Reason.LOOKUP_FAILED not in conversation.reasons or conversation.approval_id:
                conversations.update(
                    transaction, conversation, due_at=None
                )  # A person has written a reply since.
            elif still_fails:
                conversations.update(transaction, conversation, due_at=transaction.now + _TRY_AGAIN)
            else:
                audit.record(transaction, SERVER, "mail.rerun", conversation.id)
                conversations.send_back(transaction, conversation, Stage.CLASSIFY)


class MissingRecords:
    """Sends back a desk's mail that stopped only for a missing record, once that is there."""

    def __init__(self, services: Services, mailbox: str) -> None:
        self._services = services
        self._mailbox = mailbox
        self._tried: dict[str, object] = {}  # By stop: the state of its records at the last try.

    def look_again(self) -> None:
        """Try the stops whose records may have changed, and all of them after a restart."""
        services = self._services
        with services.database.read() as connection:
            stops = connection.execute(_STOPS.filter_by(mailbox=self._mailbox)).all()
        extents = _extents(services.desks[self._mailbox]) if stops else []
        states, now = {}, services.database.now()
        for stop in stops if extents else ():
            minutes = max(1, (now - stop.received_at).total_seconds() / 60)
            interval = int(math.log(minutes, _BACKOFF)) if None in extents else None
            states[stop.id] = (extents, interval)
        self._tried = {key: state for key, state in self._tried.items() if states.get(key) == state}
        for conversation_id in [each for each in states if each not in self._tried][
            :_TRIES_A_ROUND
        ]:
            self._rerun_if_found(conversation_id)
            self._tried[conversation_id] = states[conversation_id]

    def _rerun_if_found(self, conversation_id: str) -> None:
        services = self._services
        with services.database.read() as connection:
            conversation = conversations.get(connection, conversation_id)
        if conversation is None or not conversation.is_open_stop or conversation.is_erased:
            return
        decision = decision_for(services, conversation)
        if decision.match is None or Reason.MISSING_STATUS in decision.reasons:
            return
        with services.database.write() as transaction:
            if conversations.get(transaction.connection, conversation_id) == conversation:
                audit.record(transaction, SERVER, "mail.rerun", conversation_id)
                conversations.send_back(transaction, conversation, Stage.DECIDE)


def _note_failure(
    services: Services, name: str, error: SourceUnavailable, last: health.Health | None
) -> None:
    problem, now = str(error), services.database.now()
    has_just_worked = last is not None and last.problem is None
    if last is None or _without_numbers(last.problem) != _without_numbers(problem):
        health.report(services.database, "records", name, problem, ok=has_just_worked)
        log.error(problem, records=name)
    failing_since = now if has_just_worked else last.ok_at if last else None
    is_lasting = isinstance(error, SourceMisconfigured | row_counts.RowsVanished)
    if is_lasting or not failing_since or now - failing_since >= GRACE:
        _alert_once(services, name, problem, failing_since)


def _alert_once(services: Services, name: str, problem: str, since: datetime | None) -> None:
    """Raise the alert of this outage, unless it was raised before and perhaps dismissed."""
    with services.database.read() as connection:
        if alerts.was_raised(connection, "records_unusable", subject_of_source(name), since):
            return
    with services.database.write() as transaction:
        message = f"Replies that rest on these records are held. {problem}"
        alerts.raise_for_account(transaction, "records_unusable", subject_of_source(name), message)


def _without_numbers(problem: str | None) -> str:
    """Return the problem without its numbers, since an age in it grows all the time."""
    return re.sub(r"\d+", "", problem or "")


def _extents(desk: Desk) -> list[Extent | None]:
    """Return the extent of each of the desk's sources, or nothing while one is down."""
    try:
        return [source.extent() for source in desk.sources.by_name.values()]
    except SourceUnavailable:
        return []
