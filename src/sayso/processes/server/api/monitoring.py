"""Routes for monitoring: the health check, Prometheus metrics and open alerts."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, get_args

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Table, func, select

from sayso.config import Config
from sayso.gate import alerts, pause
from sayso.gate.alerts import Alert
from sayso.gate.refusal import Refusal
from sayso.gate.status import MOVES
from sayso.inbox import conversations, corrections
from sayso.inbox.services import Services
from sayso.processes.server.api.auth import Reviewer, require_scraper
from sayso.processes.server.api.schemas import RefusalBody
from sayso.processes.server.context import TheServer, TheServices
from sayso.review.health import work_queues
from sayso.store import health, tables

_Queue = tuple[int, datetime | None]  # How many rows wait, and since when the first has.

router = APIRouter(tags=["status"])


class Alerts(BaseModel):
    items: list[Alert]


@router.get("/healthz", responses={503: {"model": RefusalBody, "description": "Not working"}})
def healthz(server: TheServer) -> dict[str, str]:
    """200 while the three processes are up, each mailbox is read, and stored mail moves on."""
    # Anyone may ask, so this says which kind of part is down and no more.
    if down := {each.name.split()[0] for each in server.health_problems() if each.has_failed}:
        fix = "Look at the queue page, or run `sayso doctor`."
        raise Refusal(
            503, "not_ready", f"Not working: {', '.join(sorted(down))}.", required_action=fix
        )
    return {"status": "ok"}


@router.get("/metrics", dependencies=[Depends(require_scraper)], response_class=PlainTextResponse)
def metrics(services: TheServices) -> PlainTextResponse:
    """Gauges for Prometheus. The bearer token is `monitoring.metrics_token`."""
    return PlainTextResponse(
        generate_latest(_Metrics(services)), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )


@router.get("/alerts")
def list_alerts(services: TheServices, reviewer: Reviewer) -> Alerts:
    """The open alerts of the mailboxes that you own, oldest first."""
    with services.database.read() as connection:
        raised = alerts.open_alerts(connection)
    return Alerts(
        items=[each for each in raised if services.policy.is_notified_of(reviewer, each.account)]
    )


class _Metrics(Collector):
    """Reads the gauges from the database, so that every server reports the same.

    Labels hold only fixed words and names from the config.
    """

    def __init__(self, services: Services) -> None:
        self._services = services

    def collect(self) -> Iterable[Metric]:
        config, now = self._services.config, self._services.database.now()
        with self._services.database.snapshot() as connection:
            return [
                *_mail_gauges(config, connection, now),
                *_approval_gauges(connection, now),
                *_health_gauges(config, connection, now),
                _alert_gauge(connection),
                _correction_gauge(config, connection),
                GaugeMetricFamily(
                    "sayso_sending_paused",
                    "1 while all sending is paused.",
                    value=pause.current(connection) is not None,
                ),
            ]


def _mail_gauges(config: Config, connection: Connection, now: datetime) -> Iterator[Metric]:
    stages = work_queues(config) | {
        "waiting": (tables.inbound, conversations.IS_WAITING & ~conversations.IS_SNOOZED),
        "manual_review": (tables.inbound, conversations.IS_OPEN_STOP & ~conversations.IS_SNOOZED),
    }
    queues = {
        stage: _measure(connection, table, waits, table.c.received_at)
        for stage, (table, waits) in stages.items()
    }
    return _depth_and_age("mails", "stage", queues, now)


def _approval_gauges(connection: Connection, now: datetime) -> Iterator[Metric]:
    table = tables.approvals
    since = func.coalesce(table.c.approved_at, table.c.created_at)
    queues = {
        each.value: _measure(connection, table, table.c.status == each, since) for each in MOVES
    }
    return _depth_and_age("approvals", "status", queues, now)


def _measure(
    connection: Connection, table: Table, waits: ColumnElement[bool], since: ColumnElement[Any]
) -> _Queue:
    count = connection.execute(select(func.count()).select_from(table).where(waits)).scalar_one()
    if not count:
        return 0, None
    return count, connection.scalar(select(since).where(waits).order_by(table.c.seq).limit(1))


def _depth_and_age(
    what: str, label: str, queues: Mapping[str, _Queue], now: datetime
) -> Iterator[Metric]:
    depths = {name: count for name, (count, _) in queues.items()}
    ages = {name: max((now - (at or now)).total_seconds(), 0) for name, (_, at) in queues.items()}
    yield _gauge(f"{what}_waiting", f"How many {what} wait.", label, depths)
    yield _gauge(f"{what}_oldest_seconds", "The age of the first in line.", label, ages)


def _health_gauges(config: Config, connection: Connection, now: datetime) -> Iterator[Metric]:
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


def _alert_gauge(connection: Connection) -> Metric:
    kind, cleared_at = tables.alerts.c.kind, tables.alerts.c.cleared_at
    rows = connection.execute(select(kind, func.count()).where(cleared_at.is_(None)).group_by(kind))
    counts = dict.fromkeys(get_args(alerts.Kind), 0) | {row[0]: row[1] for row in rows}
    return _gauge("alerts_open", "Alerts that nobody has cleared.", "kind", counts)


def _correction_gauge(config: Config, connection: Connection) -> Metric:
    counts = corrections.counts(connection, list(config.mailboxes))
    by_kind = {kind.value: count for kind, count in counts.items()}
    return _gauge("corrections", "Mails on which the classifier was put right.", "kind", by_kind)


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"sayso_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
