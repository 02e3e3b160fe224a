"""What is wrong with Sayso itself, for the pages and `/healthz`."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from sayso.config import Config
from sayso.core import Core
from sayso.gate import pause
from sayso.gate.actor import Actor
from sayso.gate.alerts import subject_of_source
from sayso.gate.claims import HELD
from sayso.gate.status import Status
from sayso.inbound.items import Stage
from sayso.review.progress import SORT, Progress
from sayso.store import health
from sayso.store.tables import approvals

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
    stops_work: bool = True
    lead: str = ""  # Says which part it is, where the problem is shown away from it.

    @property
    def words(self) -> str:
        return f"{self.lead} {self.problem}".lstrip()


def troubles(
    config: Config, connection: Connection, now: datetime, since: datetime, progress: Progress
) -> list[Trouble]:
    """A heartbeat from before `since` may be that of a process which has died since."""
    reports = health.reports(connection)
    oldest_beat = now - health.SILENCE
    # A start that lies in the future tells of a clock that was put back.
    found = list(_of_processes(reports, since if oldest_beat < since <= now else oldest_beat, now))
    # A process's own trouble already says why its work is not done.
    ailing = {each.name for each in found}
    found += _of_mailboxes(config, reports, None if "courier" in ailing else now)
    excused = [Stage.CLASSIFY] if "agent" in ailing else []
    found += map(_stall, progress.stalled(config, connection, now, excused))
    if paused := pause.current(connection):
        found.append(Trouble("pause", paused.words, stops_work=False))
    return [*_of_disk(config), *found, *_of_sends(connection), *_of_services(config, reports)]


def heard_by(core: Core, reviewer: Actor, found: Iterable[Trouble]) -> list[Trouble]:
    """What is wrong with an account, or with its desk's records, is for its owners alone."""

    def is_heard(trouble: Trouble) -> bool:
        kind, _, name = trouble.name.partition(" ")
        if kind == "records":
            return name in sources_of(core, reviewer)
        return kind not in ("mailbox", "account", "sends") or core.policy.owns(reviewer, name)

    return list(filter(is_heard, found))


def sources_of(core: Core, reviewer: Actor) -> list[str]:
    """All but those that only other people's desks ask."""
    hears_of = core.policy.hears_of
    return [name for name in core.config.records if hears_of(reviewer, subject_of_source(name))]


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
        yield Trouble(f"sends {account}", problem, stops_work=False, lead=f"Account '{account}':")


def _of_processes(reports: _Reports, oldest_beat: datetime, now: datetime) -> Iterator[Trouble]:
    for name in ("agent", "courier"):
        report = reports.get(("process", name))
        if report is None or not report.was_ok_within(now - oldest_beat, now):
            yield Trouble(name, f"The {name} process is not running.")
        elif report.problem:
            yield Trouble(name, report.problem, stops_work=False, lead="New mail has to wait.")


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
