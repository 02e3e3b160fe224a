"""What is wrong with Sayso itself, for the pages and `/healthz`."""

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
from sayso.gate.status import Status
from sayso.inbox.conversations import Stage
from sayso.inbox.services import Services
from sayso.inbox.stored import Kind
from sayso.store import health
from sayso.store.tables import approvals, inbound, messages
from sayso.text import visible


@dataclass(frozen=True)
class CheckResult:
    verdict: Literal["ok", "warn", "FAIL"]
    part: str
    words: str  # Unless it is ok: the cause, and then the fix.
    error: SaysoError | None = None

    @property
    def has_failed(self) -> bool:
        return self.verdict == "FAIL"

    def raise_if_failed(self) -> None:
        if self.has_failed:
            raise self.error or SaysoError(self.words)

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.part}: {visible(self.words)}"


# MERGED: Whether stored mail moves on through sorting, classifying and deciding.

SORT = "sort"
STALLED_AFTER = timedelta(minutes=5)  # Longer than any backoff of one mail.

_Mark = tuple[int, int]  # The first mail in line, and its tries.


def work_queues(config: Config) -> dict[str, tuple[Table, ColumnElement[bool]]]:
    """The rows that wait for each step. Nobody works on those of a mailbox that is gone."""
    unsorted = (messages.c.kind == Kind.UNPARSED) & messages.c.mailbox.in_(list(config.mailboxes))
    has_desk = inbound.c.mailbox.in_([desk.mailbox for desk in config.desks.values()])
    return {SORT: (messages, unsorted)} | {
        stage.value: (inbound, (inbound.c.stage == stage) & has_desk)
        for stage in (Stage.CLASSIFY, Stage.DECIDE)
    }


class StallDetector:
    """Each step takes mail in order, so it has stalled when the first in line stays the same.

    A mail's age would not tell: a backlog is old and healthy.
    """

    def __init__(self) -> None:
        self._first_seen: dict[tuple[str, _Mark], datetime] = {}
        self._one_at_a_time = threading.Lock()

    def stalled(
        self, config: Config, connection: Connection, now: datetime, excused: Collection[str]
    ) -> list[str]:
        marks = [
            (step, mark)
            for step, line in work_queues(config).items()
            if step not in excused and (mark := _first_in_line(connection, *line))
        ]
        with self._one_at_a_time:
            seen = self._first_seen = {
                each: min(self._first_seen.get(each, now), now) for each in marks
            }
        return [step for (step, _), at in seen.items() if now - at > _patience(config, step)]


def _first_in_line(
    connection: Connection, table: Table, waits: ColumnElement[bool]
) -> _Mark | None:
    query = select(table.c.seq, table.c.tries).where(waits).order_by(table.c.seq).limit(1)
    row = connection.execute(query).first()
    return (row.seq, row.tries) if row else None


def _patience(config: Config, step: str) -> timedelta:
    asks_model = step == Stage.CLASSIFY and any(desk.uses_model for desk in config.desks.values())
    if asks_model and config.model:  # One answer classifies, and one words the reply.
        return STALLED_AFTER + 2 * timedelta(seconds=config.model.timeout_seconds)
    return STALLED_AFTER


READ_OVERDUE = timedelta(minutes=3)  # On top of `poll_seconds`. Good reads are reported in less.

_FULL_BELOW_BYTES = 1_000_000
_STALLS: dict[str, tuple[str, str]] = {
    SORT: ("sorting", "server"),
    Stage.CLASSIFY: ("classifying", "agent"),
    Stage.DECIDE: ("deciding", "server"),
}

_Reports = Mapping[tuple[health.Kind, str], health.Health]


@dataclass(frozen=True)
class Trouble:
    name: str  # The kind of part, then its name if it has one: "mailbox support".
    problem: str
    has_failed: bool = True
    lead: str = ""  # Says which part it is, where the problem is shown away from it.

    @property
    def words(self) -> str:
        return f"{self.lead} {self.problem}".lstrip()


def health_problems(
    config: Config, connection: Connection, now: datetime, since: datetime, progress: StallDetector
) -> list[Trouble]:
    """A heartbeat from before `since` may be that of a process which has died since."""
    reports = health.reports(connection)
    oldest_beat = now - health.HEARTBEAT_TIMEOUT
    # A start that lies in the future tells of a clock that was put back.
    found = list(_of_processes(reports, since if oldest_beat < since <= now else oldest_beat, now))
    # A process's own trouble already says why its work is not done.
    ailing = {each.name for each in found}
    found += _of_mailboxes(config, reports, None if "courier" in ailing else now)
    excused = [Stage.CLASSIFY] if "agent" in ailing else []
    found += map(_stall, progress.stalled(config, connection, now, excused))
    if paused := pause.current(connection):
        found.append(Trouble("pause", paused.words, has_failed=False))
    return [*_of_disk(config), *found, *_of_sends(connection), *_of_services(config, reports)]


def visible_problems(
    services: Services, reviewer: Actor, found: Iterable[Trouble]
) -> list[Trouble]:
    """What is wrong with an account, or with its desk's records, is for its owners alone."""

    def is_heard(trouble: Trouble) -> bool:
        kind, _, name = trouble.name.partition(" ")
        if kind == "records":
            return name in sources_of(services, reviewer)
        return kind not in ("mailbox", "account", "sends") or services.policy.owns(reviewer, name)

    return list(filter(is_heard, found))


def sources_of(services: Services, reviewer: Actor) -> list[str]:
    """All but those that only other people's desks ask."""
    is_notified_of = services.policy.is_notified_of
    return [
        name
        for name in services.config.records
        if is_notified_of(reviewer, subject_of_source(name))
    ]


def _of_disk(config: Config) -> Iterator[Trouble]:
    if shutil.disk_usage(config.state_dir).free < _FULL_BELOW_BYTES:
        yield Trouble("disk", "The disk is full, so no mail is taken in or sent. Make room.")


def _of_sends(connection: Connection) -> Iterator[Trouble]:
    """For each account, why its last held message waits."""
    is_held = (approvals.c.status == Status.APPROVED) & (approvals.c.reason == HELD)
    held = select(approvals.c.account, approvals.c.note).where(is_held)
    notes = {row.account: row.note for row in connection.execute(held.order_by(approvals.c.seq))}
    for account, note in notes.items():
        problem = f"An approved message is held. {note or ''}".strip()
        yield Trouble(f"sends {account}", problem, has_failed=False, lead=f"Account '{account}':")


def _of_processes(reports: _Reports, oldest_beat: datetime, now: datetime) -> Iterator[Trouble]:
    for name in ("agent", "courier"):
        report = reports.get(("process", name))
        if report is None or not report.was_ok_within(now - oldest_beat, now):
            yield Trouble(name, f"The {name} process is not running.")
        elif report.problem:
            yield Trouble(name, report.problem, has_failed=False, lead="New mail has to wait.")


def _of_mailboxes(config: Config, reports: _Reports, now: datetime | None) -> Iterator[Trouble]:
    """Without `now`, the age of the last read is not judged."""
    for name, mailbox in config.mailboxes.items():
        report = reports.get(("mailbox", name))
        problem = report.problem if report else "It has not been read yet."
        if not problem and now and report and report.ok_at:
            problem = _overdue(report.last_ok(now), now, mailbox.poll_seconds)
        if problem:
            yield Trouble(f"mailbox {name}", problem, lead=f"Mailbox '{name}':")


def _overdue(read_at: datetime | None, now: datetime, poll_seconds: float) -> str | None:
    if read_at is None:
        return (
            "Its last good read is dated in the future. Check the clock, and restart the courier."
        )
    age = now - read_at
    if age <= READ_OVERDUE + timedelta(seconds=poll_seconds):
        return None
    minutes = age // timedelta(minutes=1)
    return f"Its last good read was {minutes} minutes ago, and the next hangs. Restart the courier."


def _stall(step: str) -> Trouble:
    work, process = _STALLS[step]
    fix = f"Look at the {process}'s log, and restart it."
    return Trouble(work, f"Mail is waiting, and {work} has come to a halt. {fix}")


def _of_services(config: Config, reports: _Reports) -> Iterator[Trouble]:
    bots = {"Telegram": config.telegram, "Slack": config.slack}
    chats = [name for kind, name in reports if kind == "chat" and bots.get(name.partition(",")[0])]
    services: list[tuple[health.Kind, Iterable[str], str]] = [
        ("account", config.accounts, "Account '{}':"),
        ("records", config.records, "Records '{}':"),
        ("chat", chats, "{}:"),
    ]
    for kind, names, lead in services:
        for name in names:
            if (report := reports.get((kind, name))) and report.problem:
                yield Trouble(f"{kind} {name}", report.problem, False, lead.format(name))
