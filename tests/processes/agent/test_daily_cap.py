"""A flood of mail cannot run up the LLM's bill."""

import secrets
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from sayso.config import load_config
from sayso.desk.classification import Classification, JobResult
from sayso.errors import SaysoError
from sayso.inbox import classify
from sayso.processes.agent.classifier import LocalClassifier
from sayso.processes.agent.models import Models
from sayso.processes.agent.process import Worker
from sayso.roles import Role
from tests.processes.agent.test_llm import STATUS, WORDED
from tests.support.llm import ScriptedLlm
from tests.support.routines import go_to, run_routines
from tests.support.waiting import eventually


@pytest.fixture
def load_local():
    local = SimpleNamespace(classify=lambda _: Classification(**STATUS))
    with patch.object(LocalClassifier, "load", return_value=local) as load:
        yield load


@pytest.fixture
def llm(sayso, load_local):
    with closing(ScriptedLlm()) as server:
        server.answers = [lambda request: WORDED if "courteous" in str(request) else STATUS]
        sayso.restart(
            model=server.settings(),
            desk={"classifier": "model", "wording": "model"},
            limits={"model_mails_per_day": 1},
            working_hours={"time_zone": "Asia/Tokyo"},
        )
        go_to(sayso, "monday 12:00")
        sayso.classifier = Models(load_config(sayso.site.config_file, Role.AGENT))
        yield server


def from_a_stranger(sayso):
    sayso.receive(sender=f"{secrets.token_hex(4)}@spam.example")


def test_past_the_cap_the_local_model_and_the_template_answer_with_one_alert(
    sayso, llm, load_local
):
    from_a_stranger(sayso)
    assert (len(llm.requests), sayso.owner.alerts(), load_local.called) == (2, [], False)

    sayso.restart()
    from_a_stranger(sayso)
    sayso.receive()

    assert sayso.card()["message_text"].startswith("Hello")
    assert (len(llm.requests), sayso.owner.alerts()) == (2, ["model_capped"])
    assert load_local.call_count == 1


def test_the_cap_and_its_alert_end_at_the_local_midnight(sayso, llm):
    for _ in range(2):
        from_a_stranger(sayso)
    go_to(sayso, "monday 23:58")
    run_routines(sayso, "passing alerts")
    from_a_stranger(sayso)
    assert (len(llm.requests), sayso.owner.alerts()) == (2, ["model_capped"])

    sayso.clock.advance(minutes=3)
    run_routines(sayso, "passing alerts")
    sayso.receive()
    assert (sayso.card()["message_text"][:4], sayso.owner.alerts()) == ("Dear", [])


def test_the_tries_of_one_mail_during_an_outage_count_once(sayso, llm):
    llm.answers = [503, 503, *llm.answers]
    sayso.receive()
    for _ in range(2):
        sayso.pass_time(seconds=5)
    assert (sayso.card()["message_text"][:4], sayso.owner.alerts()) == ("Dear", [])


def test_mail_waits_for_as_long_as_the_local_model_cannot_be_had(sayso, llm, load_local):
    from_a_stranger(sayso)
    load_local.side_effect = SaysoError("Cannot download the language model.")
    sayso.receive()
    beats = []
    link = SimpleNamespace(
        lease=lambda: sayso.services.dealer.lease(patience=None),
        finish=lambda job, result: classify.finish(
            sayso.services, job.id, JobResult(lease_id=job.lease_id, **vars(result))
        ),
        beat=beats.append,
    )
    worker = Worker(load_config(sayso.site.config_file, Role.AGENT), link)
    for _ in range(classify.MAX_TRIES + 1):
        sayso.clock.advance(minutes=1)
        with pytest.raises(SaysoError, match="Cannot download"):
            worker.work()
    worker.beat()
    assert sayso.last_mail()["outcome"] is None

    load_local.side_effect = None
    sayso.clock.advance(minutes=1)
    worker.work()
    worker.beat()
    eventually(lambda: sayso.run_desk() or sayso.owner.cards())
    assert [each.waiting_for for each in beats] == ["Cannot download the language model.", None]
    assert sayso.card()


def test_a_desk_without_an_llm_is_not_counted(sayso):
    sayso.restart(limits={"model_mails_per_day": 1})
    for _ in range(2):
        from_a_stranger(sayso)
    assert (len(sayso.classifier.questions), sayso.owner.alerts()) == (2, [])
