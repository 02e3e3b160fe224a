"""`/healthz` when work stops without an error."""

import pytest

from sayso.gate import pause
from sayso.gate.actor import CONSOLE
from sayso.inbox import classify
from sayso.review.health import READ_OVERDUE, STALLED_AFTER
from sayso.store import health
from tests.support import mails

STALL = STALLED_AFTER.total_seconds() + 1
OVERDUE = READ_OVERDUE.total_seconds()
STEPS = {
    "sorting": lambda sayso: sayso.run_server_job("sort"),
    "classifying": lambda sayso: sayso.classify_next(),
    "deciding": lambda sayso: sayso.run_server_job("settle"),
}


def health_after(sayso, seconds=0, *, reads=True, agent_says=None):
    """The processes live on meanwhile."""
    sayso.clock.advance(seconds=seconds)
    sayso.run_courier_job("heartbeat")
    health.report(sayso.courier_services.database, "process", "agent", agent_says)
    if reads:
        health.report(sayso.courier_services.database, "mailbox", "support")
    answer = sayso.client.get("/healthz")
    return answer.status_code, answer.json().get("message")


def pile_up(sayso, before, count=1):
    for number in range(count):
        sayso.mailbox.deliver(mails.mail(sender=f"c{number}@customer.example"))
    sayso.watch.read()
    for name in list(STEPS)[: list(STEPS).index(before)]:
        while STEPS[name](sayso):
            pass


def queue_page(sayso):
    sayso.client.post(
        sayso.services.sign_in_link("owner").removeprefix(sayso.services.config.server.url)
    )
    return sayso.client.get("/").text


def test_a_reader_that_hangs_is_overdue_by_its_own_pace(sayso):
    sayso.site.configure(mailbox={"poll_seconds": 600})
    sayso.restart()
    assert health_after(sayso, OVERDUE + 590, reads=False) == (200, None)
    assert health_after(sayso, 20, reads=False) == (503, "Not working: mailbox.")
    assert "Its last good read was 13 minutes ago" in queue_page(sayso)
    assert health_after(sayso) == (200, None)


@pytest.mark.parametrize("step", STEPS)
def test_a_backlog_is_healthy_only_while_it_moves(sayso, step):
    pile_up(sayso, step, count=3)
    assert health_after(sayso) == (200, None)
    STEPS[step](sayso)
    later = list(STEPS)[list(STEPS).index(step) + 1 :]
    for name in later:
        STEPS[name](sayso)
    assert health_after(sayso, STALL) == (200, None)
    assert health_after(sayso, STALL) == (503, f"Not working: {step}.")
    sayso.run_desk()
    assert health_after(sayso, STALL) == health_after(sayso, STALL) == (200, None)


def test_a_classifier_that_hangs_is_noticed_though_its_lease_is_renewed(sayso):
    pile_up(sayso, "classifying")
    job = sayso.services.dealer.lease(patience=None)
    assert health_after(sayso) == (200, None)
    sayso.clock.advance(seconds=STALL)
    classify.renew(sayso.services, {job.id: job.lease_id})
    assert health_after(sayso) == (503, "Not working: classifying.")


def test_mail_may_wait_for_a_model_that_is_loading(sayso):
    pile_up(sayso, "classifying")
    for _ in range(2):
        assert health_after(sayso, STALL, agent_says="Loading the language model.") == (200, None)
    assert health_after(sayso, STALL) == (200, None)


def test_mail_of_a_desk_that_is_gone_is_no_stall(sayso):
    pile_up(sayso, "classifying")
    sayso.restart(desks={})
    assert health_after(sayso) == health_after(sayso, STALL) == (200, None)


def test_a_pause_shows_on_the_queue_page_and_is_healthy(sayso):
    with sayso.services.database.write() as transaction:
        pause.pause(transaction, CONSOLE)
    assert health_after(sayso) == (200, None)
    assert "Sending was paused by" in queue_page(sayso)
