from contextlib import ExitStack, closing

import pytest

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.processes.server import rate_limits
from tests.support.api import Api
from tests.support.in_process import InProcess


def test_failed_sign_ins_are_refused_for_a_minute_and_lock_nobody_out(
    local_site, sqlite_url, monkeypatch
):
    monkeypatch.setattr(rate_limits, "MAX_FAILURES_A_MINUTE", 2)
    with closing(InProcess(local_site)) as sayso:
        guesser = Api(sayso.client, f"sayso_{'0' * 16}_{'0' * 48}")
        tries = [guesser.get("/alerts"), guesser.post("/signin/guess"), guesser.get("/alerts")]
        assert [each.status_code for each in tries] == [401, 401, 429]
        assert tries[-1].headers["retry-after"] == "60"

        link = sayso.services.sign_in_link("owner").removeprefix(sayso.services.config.server.url)
        assert sayso.owner.get("/alerts").status_code == sayso.client.post(link).status_code == 200
        sayso.clock.advance(minutes=1)
        assert guesser.get("/alerts").status_code == 401


def test_all_agents_together_leave_room_for_reviewers_and_the_worker():
    requests = rate_limits.OpenRequests()
    with ExitStack() as held:
        for number in range(rate_limits.MAX_OPEN_OF_ALL_AGENTS):
            held.enter_context(requests.one_of(Actor("agent", f"bot{number}")))
        with pytest.raises(Refusal, match="for all agents"):
            held.enter_context(requests.one_of(Actor("agent", "late")))
        held.enter_context(requests.one_of(Actor("reviewer", "owner")))
        held.enter_context(requests.one_of(Actor("worker", "agent")))
