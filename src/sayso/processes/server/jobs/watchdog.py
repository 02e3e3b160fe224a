"""Raises an alert when the courier or the agent has gone quiet, since neither can say so."""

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

MINUTES = 5
_PATIENCE = timedelta(minutes=MINUTES)
_EFFECTS = {"courier": "No mail is read or sent", "agent": "New mail gets no draft"}


class SilenceCheck:
    def __init__(self, services: Services) -> None:
        self._database = services.database
        self._watched = ("courier", "agent") if services.config.desks else ("courier",)
        self._awake_since = self._checked_at = services.database.now()
        self._is_silent: dict[str, bool] = {}

    def check(self) -> None:
        now = self._database.now()
        if now - self._checked_at > _PATIENCE:  # The machine slept, and the others with it.
            self._awake_since = now
        self._awake_since -= max(self._checked_at - now, timedelta())  # The clock was put back.
        self._checked_at = now
        with self._database.read() as connection:
            reports = health.reports(connection)
        for name in self._watched:
            report = reports.get(("process", name))
            if report and report.was_ok_within(_PATIENCE, now):
                self._note(name, is_silent=False)
            elif now - self._awake_since >= _PATIENCE:
                self._note(name, is_silent=True)

    def _note(self, name: str, *, is_silent: bool) -> None:
        if self._is_silent.get(name) == is_silent:
            return
        # Not a mailbox's name: the courier raises and clears those alerts by itself.
        account = f"the {name} process"
        with self._database.write() as transaction:
            if is_silent:
                message = (
                    f"The {name} process has been silent for {MINUTES} minutes. "
                    f"{_EFFECTS[name]} until it is back. Start it with `sayso run {name}`."
                )
                alerts.raise_for_account(transaction, "intake_stalled", account, message)
            else:
                alerts.clear_for_account(transaction, account, "intake_stalled")
        self._is_silent[name] = is_silent


# MERGED: Tells the reviewers when Sayso has been away, since a chat drops the taps that nobody fetches.

# Between two notes, which are a minute apart. Telegram keeps a tap for 150 seconds.
LONGEST_QUIET_GAP = timedelta(minutes=3)
SHOWN_FOR = timedelta(hours=1)

_AWAKE = "awake at"
_SUBJECT = "the server process"  # No account's name, so every reviewer hears of it.


def note_awake(services: Services) -> None:
    with services.database.write() as transaction:
        noted = checkpoints.get(transaction.connection, _AWAKE)
        checkpoints.put(transaction, _AWAKE, transaction.now.isoformat())
        left_at = datetime.fromisoformat(noted) if noted else transaction.now
        if transaction.now - left_at > LONGEST_QUIET_GAP:
            message = _notice(services.config.working_hours, left_at, transaction.now)
            alerts.clear_for_account(transaction, _SUBJECT, "outage")  # Or it would hide this one.
            alerts.raise_for_account(transaction, "outage", _SUBJECT, message)


def has_passed(config: Config, alert: alerts.Alert, now: datetime) -> bool:
    """Outside working hours nobody has seen it yet."""
    before = now - SHOWN_FOR
    return alert.raised_at <= before and config.working_hours.is_open(before)


def _notice(hours: WorkingHours, left_at: datetime, now: datetime) -> str:
    start, end = (f"{moment.astimezone(hours.zone):%a %d %b %H:%M}" for moment in (left_at, now))
    return (
        f"Sayso was away for about {duration(now - left_at)}, from {start} to {end} "
        f"({hours.time_zone}). If you tapped a button in that time and nothing happened, tap it "
        "again. Mail that came meanwhile is being read."
    )


# MERGED: Clears the alerts that end by themselves.


_HAS_PASSED = {"outage": has_passed, "model_capped": classify.cap_alert_has_passed}


def clear_passed_alerts(services: Services) -> None:
    with services.database.read() as connection:
        raised = alerts.open_alerts(connection)
    for alert in raised:
        has_passed = _HAS_PASSED.get(alert.kind)
        if has_passed and has_passed(services.config, alert, services.database.now()):
            with services.database.write() as transaction:
                alerts.clear(transaction, alert)


# MERGED: A clock that was ahead and is put right leaves leases and retries far in the future.

_JITTER = timedelta(seconds=2)


class Timers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._last: datetime | None = None

    def follow_the_clock(self) -> None:
        """At the start too, since it may have been put back. An early retry is harmless."""
        now = self._database.now()
        if self._last is None or now < self._last - _JITTER:
            self._pull_in()
        self._last = now

    def _pull_in(self) -> None:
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


# MERGED: Calls an outside monitor while Sayso works, so that it notices when the calls stop.

_TIMEOUT_SECONDS = 10

log = structlog.get_logger()


class Monitor:
    def __init__(self, server: ServerContext, url: SecretStr) -> None:
        self._running = server
        self._url = url
        self._is_failing = False

    def beat(self) -> None:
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
        """What went wrong, in words that never quote the address."""
        url = self._url.get_secret_value()
        try:
            with http.new_client(url, _TIMEOUT_SECONDS) as client, client.stream("GET", url) as got:
                return None if got.is_success else f"HTTP {got.status_code}"
        except httpx2.HTTPError as error:
            return http.cause_of(error)
        except (httpx2.InvalidURL, ValueError):
            return "no usable address"
