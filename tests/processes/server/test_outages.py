"""Sayso says when it has been away, and lets an outside monitor notice that it is."""

from contextlib import closing

import pytest

from sayso.config import load_config
from sayso.errors import ConfigError
from sayso.roles import Role
from sayso.store import health
from tests.support.emulators.google_and_microsoft import DROP, Provider, Reply
from tests.support.routines import go_to, run_routines


def notices_after(sayso, **delta):
    sayso.clock.advance(**delta)
    run_routines(sayso, "outages", "passing alerts")
    return [each["message"] for each in sayso.owner.get("/alerts").json()["items"]]


def test_the_first_start_and_a_quick_restart_say_nothing(sayso):
    assert notices_after(sayso, days=3) == []
    sayso.restart()
    assert notices_after(sayso, minutes=2) == []


def test_each_outage_is_told_once_with_its_length(sayso):
    sayso.restart(working_hours={"time_zone": "Asia/Tokyo"})
    go_to(sayso, "monday 22:00")
    notices_after(sayso)
    sayso.restart()
    (notice,) = notices_after(sayso, hours=9)
    assert all(each in notice for each in ("about 9 hours", "22:00 to Tue", "tap it again"))
    assert notices_after(sayso, minutes=1) == [notice]
    (later,) = notices_after(sayso, minutes=5)
    assert "about 5 minutes" in later


def test_the_notice_clears_an_hour_after_someone_could_see_it(sayso):
    sayso.restart(working_hours={"days": {"mon-fri": "09:00-17:00"}})
    for moment in ("saturday 12:00", "sunday 12:00"):
        go_to(sayso, moment)
        run_routines(sayso, "outages")
    for moment, expected in (("monday 09:59", ["outage"]), ("monday 10:01", [])):
        go_to(sayso, moment)
        run_routines(sayso, "passing alerts")
        assert sayso.owner.alerts() == expected


class Monitor(Provider):
    def api(self, _request):
        return Reply(200, b"OK")


@pytest.fixture
def monitor(sayso):
    with closing(Monitor(account=None)) as listening:
        sayso.restart(monitoring={"heartbeat_url": f"{listening.url}/ping/s3cret?status=up"})
        for name in ("agent", "courier"):
            health.report(sayso.services.database, "process", name)
        yield listening


def test_the_heartbeat_is_called_only_while_sayso_works(sayso, monitor):
    run_routines(sayso, "heartbeat")
    sayso.clock.advance(minutes=1)  # The agent and the courier have fallen silent.
    run_routines(sayso, "heartbeat")
    calls = [(str(each), each.query) for each in monitor.requests]
    assert calls == [("GET /ping/s3cret", {"status": "up"})]


def test_a_failing_heartbeat_is_logged_once_without_its_address(sayso, monitor, capsys):
    for answer in (DROP, Reply(404, b"No such check: s3cret")):
        monitor.fail("GET", answer)
    beat = sayso.server_jobs["heartbeat"].step
    for _ in range(3):
        beat()
    logged = "".join(capsys.readouterr())
    counts = [logged.count(each) for each in ("did not reach", "monitor again", "s3cret")]
    assert counts == [1, 1, 0]


def test_the_heartbeats_address_is_the_servers_secret(local_site):
    local_site.configure(monitoring={"heartbeat_url": "monitor.example/s3cret"})
    with pytest.raises(ConfigError, match="whole address") as refusal:
        load_config(local_site.config_file, Role.SERVER)
    assert "s3cret" not in str(refusal.value)
    assert load_config(local_site.config_file, Role.AGENT).monitoring.heartbeat_url is None
