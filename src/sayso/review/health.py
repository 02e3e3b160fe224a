"""The result type of all health checks, and the checks behind `/healthz` and the queue page.

These checks contact nothing. They judge what the processes have written to the database.
"""

import shutil
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Connection, Table, select

from sayso.config import Config
from sayso.errors import SaysoError
from sayso.gate import pause
from sayso.gate.actor import Actor
from sayso.gate.alerts import subject_of_source
from sayso.gate.claims import HELD
from sayso.gate.draft import ACTION_CHANNELS
from sayso.gate.status import Status
from sayso.inbox.conversations import Stage
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.store import health
from sayso.store.tables import approvals, inbound, messages
from sayso.text import visible

STALLED_AFTER = timedelta(minutes=5)  # Longer than any backoff of one mail.
READ_OVERDUE = timedelta(minutes=3)  # On top of `poll_seconds`. Good reads are reported in less.

_PARSE = "sort"  # The name of this stage in the metrics.
_Head = tuple[int, int]  # The first mail in line, and its tries.
_FULL_BELOW_BYTES = 1_000_000
_STALLS: dict[str, tuple[str, str]] = {
    _PARSE: ("sorting", "server"),
    Stage.CLASSIFY: ("classifying", "agent"),
    Stage.DECIDE: ("deciding", "server"),
}
_Reports = Mapping[tuple[health.Kind, str], health.Health]


@dataclass(frozen=True)
class CheckResult:
    """The result of one health check, for `sayso doctor`, `/healthz` or a page."""

    verdict: Literal["ok", "warn", "FAIL"]  # With "warn", work goes on or may resume by itself.
    name: str  # The kind of part, then its own name if it has one: "mailbox support".
    message: str  # What works, or the cause of a problem. Backticks head code.
    fix: str = ""  # What to do, unless the message says so.
    label: str = ""  # Names the part where the result is shown away from it.
    error: SaysoError | None = None  # What the check raised.

    @property
    def has_failed(self) -> bool:
        return self.verdict == "FAIL"

    @property
    def words(self) -> str:
        """The message, after the label if there is one."""
        return f"{self.label} {self.message}" if self.label else self.message

    def raise_if_failed(self) -> None:
        if self.has_failed:
            raise self.error or SaysoError(self.words)

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.name}: {visible(self.words)}"


class StallDetector:
    """Finds the steps whose first mail in line has stayed the same for too long.

    Each step takes mail in order. A mail's age would prove nothing, since a backlog is old and
    healthy.
    """

    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, _Head], datetime] = {}
        self._lock = threading.Lock()

    def stalled(
        self, config: Config, connection: Connection, now: datetime, excused: Collection[str]
    ) -> list[str]:
        """Return the steps that have stalled, apart from the `excused`."""
        heads = [
            (step, head)
            for step, queue in work_queues(config).items()
            if step not in excused and (head := _first_in_line(connection, *queue))
        ]
        with self._lock:
            seen = self._first_seen = {
                each: min(self._first_seen.get(each, now), now) for each in heads
            }
        return [step for (step, _), at in seen.items() if now - at > _stall_timeout(config, step)]


def health_problems(
    config: Config, connection: Connection, now: datetime, since: datetime, stalls: StallDetector
) -> list[CheckResult]:
    """Return what is wrong with the installation.

    `since` is when this server started. An earlier heartbeat does not count, since its process may
    have died in the meantime.
    """
    reports = health.reports(connection)
    oldest_heartbeat = now - health.HEARTBEAT_TIMEOUT
    # A start in the future means that the clock was put back.
    found = list(
        _check_processes(
            reports, since if oldest_heartbeat < since <= now else oldest_heartbeat, now
        )
    )
    # A process's own problem already says why its work is not done.
    unhealthy = {each.name for each in found}
    found += _check_mailboxes(config, reports, None if "courier" in unhealthy else now)
    excused = [Stage.CLASSIFY] if "agent" in unhealthy else []
    found += map(_stall_result, stalls.stalled(config, connection, now, excused))
    if paused := pause.current(connection):
        found.append(CheckResult("warn", "pause", paused.words))
    return [
        *_check_disk(config),
        *found,
        *_check_held_sends(connection),
        *_check_services(config, reports),
    ]


def visible_problems(
    services: Services, reviewer: Actor, found: Iterable[CheckResult]
) -> list[CheckResult]:
    """Leave out the problems of accounts and records that are not this reviewer's."""

    def is_visible(problem: CheckResult) -> bool:
        kind, _, name = problem.name.partition(" ")
        if kind == "records":
            return name in sources_of(services, reviewer)
        return kind not in ("mailbox", "account", "sends") or services.policy.owns(reviewer, name)

    return list(filter(is_visible, found))


def sources_of(services: Services, reviewer: Actor) -> list[str]:
    """Return the record sources, less those that only other people's desks use."""
    is_notified_of = services.policy.is_notified_of
    return [
        name
        for name in services.config.records
        if is_notified_of(reviewer, subject_of_source(name))
    ]


def work_queues(config: Config) -> dict[str, tuple[Table, ColumnElement[bool]]]:
    """Return the rows that wait for each step, less those of mailboxes that left the config."""
    unparsed = (messages.c.kind == Kind.UNPARSED) & messages.c.mailbox.in_(list(config.mailboxes))
    has_desk = inbound.c.mailbox.in_([desk.mailbox for desk in config.desks.values()])
    return {_PARSE: (messages, unparsed)} | {
        stage.value: (inbound, (inbound.c.stage == stage) & has_desk)
        for stage in (Stage.CLASSIFY, Stage.DECIDE)
    }


def _check_disk(config: Config) -> Iterator[CheckResult]:
    if shutil.disk_usage(config.state_dir).free < _FULL_BELOW_BYTES:
        yield CheckResult(
            "FAIL", "disk", "The disk is full, so no mail is taken in or sent. Make room."
        )


def _check_held_sends(connection: Connection) -> Iterator[CheckResult]:
    """Yield, for each account, why its last held message waits."""
    is_held = (approvals.c.status == Status.APPROVED) & (approvals.c.reason == HELD)
    held = select(approvals.c.account, approvals.c.channel, approvals.c.note).where(is_held)
    last = {row.account: row for row in connection.execute(held.order_by(approvals.c.seq))}
    for account, row in last.items():
        what = "action" if row.channel in ACTION_CHANNELS else "message"
        problem = f"An approved {what} is held. {row.note or ''}".strip()
        yield CheckResult("warn", f"sends {account}", problem, label=f"Account '{account}':")


def _check_processes(
    reports: _Reports, oldest_heartbeat: datetime, now: datetime
) -> Iterator[CheckResult]:
    for name in ("agent", "courier"):
        report = reports.get(("process", name))
        if report is None or not report.was_ok_within(now - oldest_heartbeat, now):
            yield CheckResult("FAIL", name, f"The {name} process is not running.")
        elif report.problem:
            yield CheckResult("warn", name, report.problem, label="New mail has to wait.")


def _check_mailboxes(
    config: Config, reports: _Reports, now: datetime | None
) -> Iterator[CheckResult]:
    """Yield the mailboxes that fail or, if `now` is given, whose next read is overdue."""
    for name, mailbox in config.mailboxes.items():
        report = reports.get(("mailbox", name))
        problem = report.problem if report else "It has not been read yet."
        if not problem and now and report and report.ok_at:
            problem = _overdue_message(report.last_ok(now), now, mailbox.poll_seconds)
        if problem:
            yield CheckResult("FAIL", f"mailbox {name}", problem, label=f"Mailbox '{name}':")


def _overdue_message(read_at: datetime | None, now: datetime, poll_seconds: float) -> str | None:
    if read_at is None:
        return (
            "Its last good read is dated in the future. Check the clock, and restart the courier."
        )
    age = now - read_at
    if age <= READ_OVERDUE + timedelta(seconds=poll_seconds):
        return None
    minutes = age // timedelta(minutes=1)
    return f"Its last good read was {minutes} minutes ago, and the next hangs. Restart the courier."


def _stall_result(step: str) -> CheckResult:
    work, process = _STALLS[step]
    fix = f"Look at the {process}'s log, and restart it."
    return CheckResult("FAIL", work, f"Mail is waiting, and {work} has come to a halt. {fix}")


def _check_services(config: Config, reports: _Reports) -> Iterator[CheckResult]:
    bots = {"Telegram": config.telegram, "Slack": config.slack}
    chats = [name for kind, name in reports if kind == "chat" and bots.get(name.partition(",")[0])]
    services: list[tuple[health.Kind, Iterable[str], str]] = [
        ("account", config.accounts, "Account '{}':"),
        ("records", config.records, "Records '{}':"),
        ("chat", chats, "{}:"),
    ]
    for kind, names, label in services:
        for name in names:
            if (report := reports.get((kind, name))) and report.problem:
                yield CheckResult(
                    "warn", f"{kind} {name}", report.problem, label=label.format(name)
                )


def _first_in_line(
    connection: Connection, table: Table, waits: ColumnElement[bool]
) -> _Head | None:
    query = select(table.c.seq, table.c.tries).where(waits).order_by(table.c.seq).limit(1)
    row = connection.execute(query).first()
    return (row.seq, row.tries) if row else None


def _stall_timeout(config: Config, step: str) -> timedelta:
    asks_model = step == Stage.CLASSIFY and any(desk.uses_model for desk in config.desks.values())
    if asks_model and config.model:  # One answer classifies, and one words the reply.
        return STALLED_AFTER + 2 * timedelta(seconds=config.model.timeout_seconds)
    return STALLED_AFTER
