"""Jobs that watch Sayso itself: silent processes, outages, the clock, and an outside monitor."""

from datetime import datetime, timedelta

import httpx2
import structlog
from pydantic import SecretStr

from sayso.config import Config
from sayso.config.reviewers import WorkingHours
from sayso.gate import alerts
from sayso.gate.claims import LEASE
from sayso.inbox import classify
from sayso.inbox.services import Services
from sayso.net import http
from sayso.processes.server.context import ServerContext
from sayso.store import Database, checkpoints, health
from sayso.store.tables import approvals, inbound
from sayso.text import duration

_SILENCE_MINUTES = 5
_SILENCE_TIMEOUT = timedelta(minutes=_SILENCE_MINUTES)
_EFFECTS = {"courier": "No mail is read or sent", "agent": "New mail gets no draft"}
# `note_awake` runs each minute, and Telegram keeps a tap for 150 seconds.
_LONGEST_QUIET_GAP = timedelta(minutes=3)
_OUTAGE_SHOWN_FOR = timedelta(hours=1)
_AWAKE_AT = "awake at"
_OUTAGE_SUBJECT = "the server process"  # No account's name, so every reviewer hears of it.
_CLOCK_JITTER = timedelta(seconds=2)
_MONITOR_TIMEOUT_SECONDS = 10

log = structlog.get_logger()


class SilenceCheck:
    """Raises an alert when the courier or the agent has gone silent, since neither can say so."""

    def __init__(self, services: Services) -> None:
        self._database = services.database
        self._watched = ("courier", "agent") if services.config.desks else ("courier",)
        self._awake_since = self._checked_at = services.database.now()
        self._is_silent: dict[str, bool] = {}

    def check(self) -> None:
        """Raise or clear the alert of each watched process."""
        now = self._database.now()
        if now - self._checked_at > _SILENCE_TIMEOUT:  # The machine slept, and the others with it.
            self._awake_since = now
        self._awake_since -= max(self._checked_at - now, timedelta())  # The clock was put back.
        self._checked_at = now
        with self._database.read() as connection:
            reports = health.reports(connection)
        for name in self._watched:
            report = reports.get(("process", name))
            if report and report.was_ok_within(_SILENCE_TIMEOUT, now):
                self._note(name, is_silent=False)
            elif now - self._awake_since >= _SILENCE_TIMEOUT:
                self._note(name, is_silent=True)

    def _note(self, name: str, *, is_silent: bool) -> None:
        if self._is_silent.get(name) == is_silent:
            return
        # Not a mailbox's name: the courier raises and clears those alerts by itself.
        account = f"the {name} process"
        with self._database.write() as transaction:
            if is_silent:
                message = (
                    f"The {name} process has been silent for {_SILENCE_MINUTES} minutes. "
                    f"{_EFFECTS[name]} until it is back. Start it with `sayso run {name}`."
                )
                alerts.raise_for_account(transaction, "intake_stalled", account, message)
            else:
                alerts.clear_for_account(transaction, account, "intake_stalled")
        self._is_silent[name] = is_silent


def note_awake(services: Services) -> None:
    """Record that the server runs, and alert the reviewers if it has been away.

    They need to know, because a chat service drops the taps that nobody fetches.
    """
    with services.database.write() as transaction:
        noted = checkpoints.get(transaction.connection, _AWAKE_AT)
        checkpoints.put(transaction, _AWAKE_AT, transaction.now.isoformat())
        left_at = datetime.fromisoformat(noted) if noted else transaction.now
        if transaction.now - left_at > _LONGEST_QUIET_GAP:
            message = _outage_message(services.config.working_hours, left_at, transaction.now)
            alerts.clear_for_account(
                transaction, _OUTAGE_SUBJECT, "outage"
            )  # Or it would hide this one.
            alerts.raise_for_account(transaction, "outage", _OUTAGE_SUBJECT, message)


def clear_passed_alerts(services: Services) -> None:
    """Clear the alerts that end by themselves."""
    tests = {"outage": _outage_has_passed, "model_capped": classify.cap_alert_has_passed}
    with services.database.read() as connection:
        raised = alerts.open_alerts(connection)
    for alert in raised:
        has_passed = tests.get(alert.kind)
        if has_passed and has_passed(services.config, alert, services.database.now()):
            with services.database.write() as transaction:
                alerts.clear(transaction, alert)


class Timers:
    """Repairs the leases and retries that lie far in the future after the clock was put back."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: datetime | None = None

    def follow_the_clock(self) -> None:
        """Reset them if the clock has gone back, and at the start. An early retry is harmless."""
        now = self._database.now()
        if self._last is None or now < self._last - _CLOCK_JITTER:
            self._reset_far_timers()
        self._last = now

    def _reset_far_timers(self) -> None:
        is_capped = approvals.c.reason.is_not_distinct_from("capped")
        with self._database.write() as transaction:
            latest = transaction.now + 2 * LEASE
            for timer, *only in (
                (approvals.c.lease_until, approvals.c.status == "sending"),
                (approvals.c.due_at, ~is_capped),
                (inbound.c.due_at,),
            ):
                late = timer.table.update().where(timer > latest, *only)
                transaction.connection.execute(late.values({timer.name: transaction.now}))


class Monitor:
    """Calls an outside monitor while Sayso works, so that it notices when the calls stop."""

    def __init__(self, server: ServerContext, url: SecretStr) -> None:
        self._running = server
        self._url = url
        self._is_failing = False

    def beat(self) -> None:
        """Call the monitor unless a health check fails, and log when the calls fail or recover."""
        if any(each.has_failed for each in self._running.health_problems()):
            return
        problem = self._call()
        if problem and not self._is_failing:
            fix = "Check `monitoring.heartbeat_url`."
            log.warning(f"The heartbeat did not reach its monitor ({problem}). {fix}")
        elif self._is_failing and not problem:
            log.info("The heartbeat reaches its monitor again.")
        self._is_failing = problem is not None

    def _call(self) -> str | None:
        """Make the call. Return what went wrong, in words that never quote the address."""
        url = self._url.get_secret_value()
        try:
            with (
                http.new_client(url, _MONITOR_TIMEOUT_SECONDS) as client,
                client.stream("GET", url) as got,
            ):
                return None if got.is_success else f"HTTP {got.status_code}"
        except httpx2.HTTPError as error:
            return http.cause_of(error)
        except (httpx2.InvalidURL, ValueError):
            return "no usable address"


def _outage_has_passed(config: Config, alert: alerts.Alert, now: datetime) -> bool:
    """Return whether the alert is old enough, and was there in working hours to be seen."""
    before = now - _OUTAGE_SHOWN_FOR
    return alert.raised_at <= before and config.working_hours.is_open(before)


def _outage_message(hours: WorkingHours, left_at: datetime, now: datetime) -> str:
    start, end = (f"{moment.astimezone(hours.zone):%a %d %b %H:%M}" for moment in (left_at, now))
    return (
        f"Sayso was away for about {duration(now - left_at)}, from {start} to {end} "
        f"({hours.time_zone}). If you tapped a button in that time and nothing happened, tap it "
        "again. Mail that came meanwhile is being read."
    )
