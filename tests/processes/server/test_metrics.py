import re
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.gate import pause, queries
from sayso.gate.actor import CONSOLE
from sayso.roles import Role
from sayso.store import health
from tests.support import mails
from tests.support.api import Api
from tests.support.databases import both_databases
from tests.support.paths import ROOT

SECRET = "a-secret-for-the-scraper"


@pytest.fixture
def site(site):
    site.set_secrets({"SCRAPER": SECRET})
    site.configure(monitoring={"metrics_token": "${SCRAPER}"})
    return site


def scrape(sayso):
    answer = Api(sayso.client, SECRET).get("/metrics")
    assert answer.headers["content-type"].startswith("text/plain; version=0.0.4")
    return {
        " ".join([sample.name.removeprefix("sayso_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(answer.text)
        for sample in family.samples
    }


@both_databases
def test_the_gauges_tell_what_waits_and_what_fails(sayso):
    card = sayso.owner.approve(sayso.bot.draft(recipient_id="ben@customer.example"))
    with sayso.courier_services.database.read() as connection:
        approval = queries.get(connection, card["id"])
    assert sayso.claims.claim(approval)  # And never heard of again.
    sayso.pass_time(minutes=10)
    sayso.receive()
    sayso.receive(sender="stranger@elsewhere.example")
    sayso.mailbox.deliver(mails.mail())
    sayso.watch.read()
    health.report(sayso.courier_services.database, "mailbox", "support")
    health.report(sayso.courier_services.database, "records", "requests", "It is gone.", ok=False)
    with sayso.services.database.write() as transaction:
        pause.pause(transaction, CONSOLE)

    now, gauges = sayso.clock().timestamp(), scrape(sayso)
    assert {name: value for name, value in gauges.items() if value and "seconds" not in name} == {
        "mails_waiting sort": 1,
        "mails_waiting manual_review": 1,
        "approvals_waiting pending": 1,
        "approvals_waiting send_unknown": 1,
        "alerts_open send_unknown": 1,
        "source_failing requests": 1,
        "sending_paused": 1,
    }
    unknown, pending = (
        gauges[f"approvals_oldest_seconds {s}"] for s in ("send_unknown", "pending")
    )
    assert (unknown - pending >= 600, gauges["approvals_oldest_seconds sending"]) == (True, 0)
    courier = gauges["process_heartbeat_timestamp_seconds courier"]
    assert 0 < courier <= gauges["mailbox_last_poll_timestamp_seconds support"] <= now
    assert gauges["process_heartbeat_timestamp_seconds agent"] == 0
    assert not any("@" in name for name in gauges)


def test_the_gauges_tell_of_mail_without_its_card_and_of_corrections(sayso):
    sayso.classifier.says(is_sure=False)
    sayso.receive()
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/status-only")
    sayso.classifier.says()
    back = {"until": str(sayso.clock().date() + timedelta(days=2))}
    sayso.owner.request("PUT", "/absences/mine", json=back)
    sayso.receive("Where is order 1043?", sender="ben@customer.example")

    gauges = scrape(sayso)
    names = ("mails_waiting waiting", "corrections status_only", "corrections second_issue")
    assert [gauges[name] for name in names] == [1, 1, 0]


def test_only_the_scrapers_token_opens_the_metrics_and_it_opens_nothing_else(sayso):
    strangers = [Api(sayso.client, token) for token in (None, SECRET[:-1], SECRET + "x")]
    for caller in (*strangers, sayso.bot, sayso.owner, sayso.api("worker", "agent")):
        assert caller.get("/metrics").status_code == 401
    assert Api(sayso.client, SECRET).decide("approve", sayso.bot.draft()).status_code == 401
    assert load_config(sayso.site.config_file, Role.AGENT).monitoring.metrics_token is None

    sayso.restart(monitoring={})
    assert Api(sayso.client, SECRET).get("/metrics").status_code == 401


@pytest.mark.parametrize("token", ["", "short", f"sayso_{'0' * 16}_{'0' * 48}"])
def test_a_weak_or_mighty_token_is_refused_at_the_start(local_site, token):
    local_site.configure(monitoring={"metrics_token": token})
    with pytest.raises(ConfigError, match=r"metrics_token: .* Make one with"):
        load_config(local_site.config_file, Role.SERVER)


def test_no_scrape_or_health_check_walks_through_finished_records(sayso):
    sayso.receive()
    sayso.receive(sender="stranger@elsewhere.example")
    engine, asked = sayso.services.database.engine, []
    event.listen(engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    scrape(sayso)
    sayso.client.get("/healthz")

    with sayso.site.database() as connection:
        steps = [
            step.detail
            for statement, values in asked
            if re.search(r"FROM (approvals|inbound|messages|alerts|corrections)\b", statement)
            for step in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values)
        ]
    only_open = r"approvals_status|inbound_stage|inbound_\w*(open|stop)|messages_kind|alerts_open"
    only_open += r"|SCAN corrections|inbound_id \(id=\?\)"
    assert len(steps) > 10
    assert [each for each in steps if not re.search(f"{only_open}|FOR GROUP BY", each)] == []


def test_every_gauge_is_documented(sayso):
    manual = (ROOT / "docs/monitoring.md").read_text("utf-8")
    served = re.findall(r"# TYPE (\w+)", Api(sayso.client, SECRET).get("/metrics").text)
    assert set(served) == set(re.findall(r"`(sayso_\w+)", manual))
