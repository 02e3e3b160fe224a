"""Requests, guesses, tasks and lessons in the HTTP API."""

import pytest

from tests.support.shop import ABROAD, CANCEL, asks, asks_about, open_shop, send_card


@pytest.fixture
def site(site):
    return open_shop(site)


def fields(record, *names):
    return tuple(record[name] for name in names)


def test_a_mail_gives_its_requests_its_playbooks_and_its_task(sayso):
    asks(sayso, "cancel")

    mail = sayso.last_mail()

    assert fields(mail, "requests", "playbooks", "urgent") == (["cancel"], ["cancel"], True)
    assert fields(mail, "category", "topic") == ("other", "cancellation")
    assert mail["found"] == [{"type": "cancel", "words": CANCEL}]
    assert mail["tasks"] == sayso.owner.get("/tasks").json()["items"]
    assert fields(mail["tasks"][0], "in_words", "state") == ("Cancel order 1042", "open")


@pytest.mark.parametrize(
    ("requests", "category", "topic"),
    [(["status"], "status_request", None), (["status", "invoice"], "mixed_or_unclear", "billing")],
)
def test_the_category_and_the_topic_follow_from_the_requests(sayso, requests, category, topic):
    asks(sayso, *requests, text="Where is order 1042?")
    assert fields(sayso.last_mail(), "category", "topic") == (category, topic)


def test_a_stop_gives_its_guesses_and_one_of_them_is_chosen(sayso):
    asks_about(sayso, ABROAD, is_sure=False)
    stop = sayso.last_mail()
    assert fields(stop, "playbooks", "approval_id") == ([], None)
    assert "and to Norway" in stop["guesses"][0]["passages"][0]["text"]
    choose = f"/inbound/{stop['id']}/choose"

    assert sayso.owner.post(choose, {"guess": "0" * 8}).json()["reason"] == "guess_changed"
    sayso.owner.post(choose, {"guess": stop["guesses"][0]["key"]})
    sayso.run_desk()

    assert "and to Norway" in sayso.card()["message_text"]
    assert fields(sayso.last_mail(), "playbooks", "guesses") == (["question"], [])


def test_a_task_is_called_done_and_its_confirmation_waits_for_approval(sayso):
    asks(sayso, "cancel")
    send_card(sayso)
    (task,) = sayso.last_mail()["tasks"]

    done = sayso.owner.post(f"/tasks/{task['id']}/done").json()
    sayso.run_until_idle()

    assert fields(done, "state", "closed_by") == ("closed", "owner")
    assert sayso.card()["id"] == sayso.last_mail()["approval_id"]
    assert (sayso.owner.get("/tasks").json()["items"], len(sayso.sent())) == ([], 1)


@pytest.mark.parametrize("requests", [[], ["refund"], "cancel", [1]])
def test_a_correction_that_names_no_request_is_refused(sayso, requests):
    sayso.receive()
    path = f"/inbound/{sayso.last_mail()['id']}/correct"

    refused = sayso.owner.post(path, {"requests": requests})

    assert (refused.status_code, refused.json()["field"].partition(".")[0]) == (400, "requests")
    assert sayso.card()


def test_only_an_approver_teaches_unlearns_and_ends_tasks(sayso):
    sayso.receive("I no longer want order 1042.")
    correct, body = f"/inbound/{sayso.last_mail()['id']}/correct", {"requests": ["cancel"]}
    sayso.owner.post(correct, body)
    sayso.run_desk()
    (lesson,) = sayso.owner.get("/lessons").json()["items"]
    (task,) = sayso.last_mail()["tasks"]
    undo = f"/lessons/{lesson['id']}/undo"
    paths = (undo, "/lessons/undo", f"/tasks/{task['id']}/done", f"/tasks/{task['id']}/drop")

    for caller in (sayso.bot, sayso.api("reviewer", "sam")):
        assert caller.post(correct, body).status_code == 403
        assert {caller.post(path).status_code for path in paths} == {403}

    assert {sayso.bot.get(path).status_code for path in ("/tasks", "/lessons")} == {403}
    assert fields(lesson, "predicted", "requests") == (["status"], ["cancel"])
    assert sayso.owner.post(undo).json() == {"count": 1}
