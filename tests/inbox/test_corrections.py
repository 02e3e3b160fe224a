"""A reviewer corrects what a mail asks for, and sees and undoes the lessons that this gives."""

import pytest

from sayso.cli.maintenance.forget import forget
from sayso.desk.lessons import Use
from sayso.gate.actor import CONSOLE, Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import conversations, corrections, lessons, tasks
from sayso.inbox.lessons import Example
from sayso.processes.server.jobs.retention import erase_old_text
from tests.support.mails import ADA, QUESTION

OWNER = Actor("reviewer", "owner")
BEN = {"text": "Where is order 1043?", "sender": "ben@customer.example"}


def correct(sayso, *requests, actor=OWNER):
    sayso.services.corrections.correct(sayso.last_mail()["id"], actor, requests)
    sayso.run_desk()


def taught(sayso):
    with sayso.services.database.read() as connection:
        return lessons.find(connection, ["support"])


def counts(sayso):
    return sayso.owner.get("/corrections").json()


def conversation(sayso):
    with sayso.services.database.read() as connection:
        return conversations.get(connection, sayso.last_mail()["id"])


def import_texts(sayso, *texts):
    examples = [Example("", text, ("status",)) for text in texts]
    with sayso.services.database.write() as transaction:
        return lessons.add_import(transaction, "support", "old.jsonl", examples, CONSOLE)


def test_a_corrected_stop_gets_its_card_and_gives_a_lesson(sayso):
    sayso.classifier.says("other", is_sure=False)
    sayso.receive()
    correct(sayso, "status")

    (lesson,) = taught(sayso)
    assert (lesson.predicted, lesson.requests) == (("other",), ("status",))
    assert (lesson.taught_by, lesson.use) == ("owner", Use.WAITING)
    assert QUESTION.split("\n")[-1] in lesson.excerpt
    assert (conversation(sayso).requests, len(sayso.owner.cards())) == (("status",), 1)


@pytest.mark.parametrize("is_approved", [False, True])
def test_correcting_a_mail_withdraws_its_unsent_card(sayso, is_approved):
    sayso.receive()
    card = sayso.owner.approve(sayso.card()) if is_approved else sayso.card()
    correct(sayso, "status", "complaint")
    sayso.run_until_idle()

    assert (sayso.owner.status(card), sayso.sent()) == ("superseded", [])
    assert sayso.last_mail()["reasons"] == ["second_issue"]
    assert counts(sayso) == {"status_only": 0, "second_issue": 1}


def test_correcting_an_answered_mail_only_teaches(sayso):
    sayso.sent_reply()
    correct(sayso, "status")
    assert (sayso.owner.cards(), len(taught(sayso))) == ([], 1)


def test_correcting_a_handled_stop_does_not_reopen_it(sayso):
    sayso.classifier.says("other")
    sayso.receive()
    sayso.services.stops.mark_handled(sayso.last_mail()["id"], OWNER)
    correct(sayso, "status")
    assert (sayso.owner.cards(), conversation(sayso).needs_a_person) == ([], False)


def test_a_persons_own_reply_outlives_a_correction(sayso):
    sayso.classifier.says("other")
    sayso.receive()
    reply = sayso.services.stops.write_reply(sayso.last_mail()["id"], OWNER, "I will call you.")
    correct(sayso, "complaint")

    assert sayso.card()["id"] == reply.id
    assert counts(sayso)["other_requests"] == 1


def test_a_task_that_came_of_a_misreading_is_dropped(sayso):
    sayso.site.change_record("1042", status="processing")
    sayso.restart(desk={"playbooks": {"status": {}, "cancel": {}}})
    sayso.classifier.says("cancel")
    sayso.receive()
    correct(sayso, "status")

    with sayso.services.database.read() as connection:
        assert [each.state for each in tasks.of(connection, conversation(sayso))] == ["dropped"]
    assert conversation(sayso).playbooks == ("status",)


def test_a_correction_stands_when_the_classifier_is_asked_again(sayso):
    sayso.receive()
    correct(sayso, "address_change")
    assert len(sayso.classifier.questions) == 2
    assert conversation(sayso).requests == ("address_change",)


def test_a_second_correction_replaces_the_first_and_keeps_the_prediction(sayso):
    sayso.classifier.says("other")
    sayso.receive()
    correct(sayso, "return")
    correct(sayso, "exchange", "thanks")
    assert [(each.predicted, each.requests) for each in taught(sayso)] == [
        (("other",), ("exchange",))
    ]


def test_answering_one_half_of_a_mixed_mail_teaches_nothing(sayso):
    sayso.classifier.says("status", "complaint")
    sayso.receive()
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/status-only")
    sayso.run_desk()
    assert (len(sayso.owner.cards()), counts(sayso)["status_only"], taught(sayso)) == (1, 1, [])


def test_the_two_short_corrections_teach(sayso):
    sayso.receive(**BEN)
    sayso.owner.decide("reject", sayso.card())
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/second-issue")
    sayso.classifier.says(is_sure=False)
    sayso.receive()
    sayso.owner.post(f"/inbound/{sayso.last_mail()['id']}/status-only")
    assert [each.requests for each in taught(sayso)] == [("status",), ("status", "other")]


@pytest.mark.parametrize(
    "actor", [Actor("reviewer", "sam"), Actor("agent", "bot"), Actor("worker", "agent")]
)
def test_only_an_approver_teaches_or_undoes(sayso, actor):
    sayso.receive()
    added = import_texts(sayso, "Any news?")
    attempts = (
        lambda: correct(sayso, "return", actor=actor),
        lambda: sayso.services.corrections.undo(added.id, actor),
        lambda: sayso.services.corrections.undo_all(actor),
    )
    for attempt in attempts:
        with pytest.raises(Refusal) as refused:
            attempt()
        assert refused.value.status == 403
    assert len(taught(sayso)) == 1


def test_the_worker_can_neither_add_nor_relabel_a_lesson(sayso):
    import_texts(sayso, "Any news?")
    (before,) = taught(sayso)
    learnt = {"model": "m", "readings": {"lsn_new": "AAAA"}, "requests": {before.id: ["cancel"]}}

    assert sayso.bot.post("/jobs/desks/main/learnt", learnt).status_code == 403
    assert sayso.bot.get("/jobs/desks/main/lessons", model="m").status_code == 403
    assert sayso.api("worker", "agent").post("/jobs/desks/main/learnt", learnt).status_code == 204
    assert taught(sayso) == [before]


@pytest.mark.parametrize("requests", [(), ("status", "refund")])
def test_a_correction_must_name_known_requests(sayso, requests):
    sayso.receive()
    with pytest.raises(Refusal, match="Choose from: status, return"):
        correct(sayso, *requests)


def test_an_ignored_mail_cannot_be_corrected(sayso):
    sayso.receive(Auto_Submitted="auto-replied")
    with pytest.raises(Refusal, match="no requests of its own"):
        correct(sayso, "status")


def test_one_lesson_one_import_or_all_can_be_undone(sayso):
    sayso.receive()
    correct(sayso, "status")
    first, _ = import_texts(sayso, "One?", "Two?"), import_texts(sayso, "Three?")
    undoing = sayso.services.corrections

    assert undoing.undo(taught(sayso)[-1].id, OWNER) == 1
    assert (counts(sayso)["status_only"], len(sayso.owner.cards())) == (0, 1)
    assert undoing.undo(first.id, OWNER) == 2
    assert [each.excerpt for each in taught(sayso)] == ["Three?"]
    assert (undoing.undo_all(OWNER), taught(sayso)) == (1, [])
    with pytest.raises(Refusal, match="no such lesson"):
        undoing.undo(first.id, OWNER)


def test_at_the_limit_a_correction_displaces_the_oldest_lesson(sayso, monkeypatch):
    monkeypatch.setattr(lessons, "MAX_LESSONS", 2)
    import_texts(sayso, "One?", "Two?")
    sayso.receive(**BEN)
    correct(sayso, "status")
    assert [each.excerpt for each in taught(sayso)] == [BEN["text"], "Two?"]


def test_an_exported_case_expects_what_the_desks_playbooks_allow(sayso):
    sayso.receive()
    correct(sayso, "return")

    def exported():
        with sayso.services.database.read() as connection:
            (case,) = corrections.examples(connection, sayso.services.config, ["support"])
        return case["requests"], case["outcome"], case.get("reasons")

    assert exported() == (["return"], "manual_review", ["out_of_scope"])
    sayso.restart(desk={"playbooks": {"return": {}}})
    assert exported() == (["return"], "draft", None)


def test_forgetting_a_person_erases_their_lessons_and_imported_ones_that_name_them(sayso):
    for mail in ({}, BEN):
        sayso.receive(**mail)
        correct(sayso, "complaint")
    import_texts(sayso, f"Please write to {ADA}.")

    forget(sayso.services, ADA)
    assert [each.excerpt for each in taught(sayso)] == [BEN["text"]]


def test_retention_erases_old_lessons(sayso):
    sayso.restart(retention={"erase_after_days": 30})
    sayso.sent_reply()
    correct(sayso, "status")
    import_texts(sayso, "Old?")
    sayso.clock.advance(days=31)
    import_texts(sayso, "New?")

    erase_old_text(sayso.services)
    assert [each.excerpt for each in taught(sayso)] == ["New?"]
