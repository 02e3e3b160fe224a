"""The gauges for Prometheus. All come from the database, so every server gives the same."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, get_args

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, Connection, Table, func, select

from sayso.config import Config
from sayso.core import Core
from sayso.gate import alerts, pause
from sayso.gate.status import MOVES
from sayso.inbound import corrections, items
from sayso.review import progress
from sayso.store import health, tables

_Line = tuple[int, datetime | None]  # How many wait, and since when the first does.


class Metrics(Collector):
    """Labels hold only fixed words and names from the config."""

    def __init__(self, core: Core) -> None:
        self._core = core

    def as_text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterable[Metric]:
        config, now = self._core.config, self._core.database.now()
        with self._core.database.snapshot() as connection:
            return [
                *_of_mails(config, connection, now),
                *_of_approvals(connection, now),
                *_of_health(config, connection, now),
                _of_alerts(connection),
                _of_corrections(config, connection),
                GaugeMetricFamily(
                    "sayso_sending_paused",
                    "1 while all sending is paused.",
                    value=pause.current(connection) is not None,
                ),
            ]


def _of_mails(config: Config, connection: Connection, now: datetime) -> Iterator[Metric]:
    stages = progress.lines(config) | {
        "waiting": (tables.inbound, items.IS_WAITING),
        "manual_review": (tables.inbound, items.IS_OPEN_STOP),
    }
    lines = {
        stage: _line(connection, table, waits, table.c.received_at)
        for stage, (table, waits) in stages.items()
    }
    return _depth_and_age("mails", "stage", lines, now)


def _of_approvals(connection: Connection, now: datetime) -> Iterator[Metric]:
    table = tables.approvals
    since = func.coalesce(table.c.approved_at, table.c.created_at)
    lines = {each.value: _line(connection, table, table.c.status == each, since) for each in MOVES}
    return _depth_and_age("approvals", "status", lines, now)


def _line(
    connection: Connection, table: Table, waits: ColumnElement[bool], since: ColumnElement[Any]
) -> _Line:
    count = connection.execute(select(func.count()).select_from(table).where(waits)).scalar_one()
    if not count:
        return 0, None
    return count, connection.scalar(select(since).where(waits).order_by(table.c.seq).limit(1))


def _depth_and_age(
    what: str, label: str, lines: Mapping[str, _Line], now: datetime
) -> Iterator[Metric]:
    depths = {name: count for name, (count, _) in lines.items()}
    ages = {name: max((now - (at or now)).total_seconds(), 0) for name, (_, at) in lines.items()}
    yield _gauge(f"{what}_waiting", f"How many {what} wait.", label, depths)
    yield _gauge(f"{what}_oldest_seconds", "The age of the first in line.", label, ages)


def _of_health(config: Config, connection: Connection, now: datetime) -> Iterator[Metric]:
    reports = health.reports(connection)

    def last_ok(kind: health.Kind, names: Iterable[str]) -> dict[str, float]:
        times = {name: (each := reports.get((kind, name))) and each.last_ok(now) for name in names}
        return {name: at.timestamp() if at else 0 for name, at in times.items()}

    def failing(kind: health.Kind, names: Iterable[str]) -> dict[str, float]:
        return {name: bool((each := reports.get((kind, name))) and each.problem) for name in names}

    beats, reads = last_ok("process", ("agent", "courier")), last_ok("mailbox", config.mailboxes)
    yield _gauge("process_heartbeat_timestamp_seconds", "The last heartbeat.", "process", beats)
    yield _gauge("mailbox_last_poll_timestamp_seconds", "The last good read.", "mailbox", reads)
    for label, values in (
        ("mailbox", failing("mailbox", config.mailboxes)),
        ("account", failing("account", config.accounts)),
        ("source", failing("records", config.records)),
    ):
        yield _gauge(f"{label}_failing", f"1 while the {label} cannot be read.", label, values)


def _of_alerts(connection: Connection) -> Metric:
    kind, cleared_at = tables.alerts.c.kind, tables.alerts.c.cleared_at
    rows = connection.execute(select(kind, func.count()).where(cleared_at.is_(None)).group_by(kind))
    counts = dict.fromkeys(get_args(alerts.Kind), 0) | {row[0]: row[1] for row in rows}
    return _gauge("alerts_open", "Alerts that nobody has cleared.", "kind", counts)


def _of_corrections(config: Config, connection: Connection) -> Metric:
    counts = corrections.counts(connection, list(config.mailboxes))
    by_kind = {kind.value: count for kind, count in counts.items()}
    return _gauge("corrections", "Mails on which the classifier was put right.", "kind", by_kind)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"sayso_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
