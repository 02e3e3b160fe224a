"""Stops that help: what a reviewer can do with them, and how they leave the queue."""

import pytest

from sayso.cli.backtest.scoring import LabelledCase
from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import corrections
from sayso.review.card import card_of
from sayso.review.queue import queue_of
from tests.support.mails import ADA, SHOP, mail, text_of
from tests.support.site import WAITING

OWNER, SAM = Actor("reviewer", "owner"), Actor("reviewer", "sam")
EVE = "eve@elsewhere.example"
NO_NUMBER = "Where is my parcel?"
SAVED = {
    "Sorry": {"en": "Dear {name}, we are sorry.", "de": "Das tut uns leid."},
    "Status": "{request_id} is {status}.",
}


def stops(sayso):
    queue = queue_of(sayso.services, OWNER)
    rows = [row.item for line in queue.lines.values() for entry, row in line.rows if entry.mailbox]
    return sorted((each for each in rows if each.is_open_stop), key=lambda each: each.seq)


def stop(sayso, text=NO_NUMBER, **fields):
    sayso.receive(text, **fields)
    return stops(sayso)[-1]


def warnings(sayso):
    with sayso.services.database.read() as connection:
        approval = queries.get(connection, sayso.card()["id"])
    return " ".join(card_of(sayso.services, approval).warnings)


def answer(sayso, question, to=ADA):
    sayso.mailbox.file_in_sent(mail("Done.", sender=SHOP, to=to, replying_to=question))
    sayso.run_desk()


def test_a_mail_with_no_number_gets_its_reply_by_a_pick_and_an_approval(sayso):
    sayso.site.add_record("1050", ADA, "packed")
    conversation = stop(sayso)
    assert [(each.id, each.status) for each in conversation.choices] == [
        ("1050", "packed"),
        ("1042", WAITING),
    ]

    sayso.services.stops.pick_record(conversation.id, OWNER, "1042")
    sayso.run_desk()
    assert "owner picked it" in warnings(sayso)
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()

    assert (WAITING in text_of(*sayso.sent()), stops(sayso)) == (True, [])


def test_only_a_listed_record_can_be_picked_and_it_is_checked_like_any(sayso):
    conversation = stop(sayso)
    for actor, record_id in ((OWNER, "1043"), (SAM, "1042")):
        with pytest.raises(Refusal):
            sayso.services.stops.pick_record(conversation.id, actor, record_id)
    sayso.site.change_record("1042", email="new-owner@customer.example")
    sayso.services.stops.pick_record(conversation.id, OWNER, "1042")
    sayso.run_desk()
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["sender_not_authorized"], [])


def test_a_pick_does_not_wave_a_second_issue_through(sayso):
    sayso.classifier.says("status", "complaint")
    sayso.services.stops.pick_record(stop(sayso).id, OWNER, "1042")
    sayso.run_desk()
    (conversation,) = stops(sayso)
    assert (conversation.reasons, conversation.facts["status"]) == (("second_issue",), WAITING)


def test_the_answer_to_asking_for_the_number_is_judged_with_the_question(sayso):
    sayso.classifier.says(language="de")
    sayso.services.stops.ask_for_number(stop(sayso).id, OWNER)
    assert sayso.sent() == []
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    (question,) = sayso.sent()
    assert "Vorgangsnummer" in text_of(question)

    sayso.receive("Nummer 1042", replying_to=question)

    assert NO_NUMBER in sayso.classifier.questions[-1].text
    assert WAITING in sayso.card()["message_text"]


def test_a_stranger_is_offered_no_record_and_waits_for_the_digest(sayso):
    stranger, customer = stop(sayso, sender=EVE), stop(sayso)
    assert (stranger.choices, stranger.can_wait_for_the_digest) == ((), True)
    assert not customer.can_wait_for_the_digest
    sayso.services.stops.write_reply(stranger.id, OWNER, "Who are you?")
    assert "found on no record" in warnings(sayso)


@pytest.fixture
def with_saved_replies(sayso):
    sayso.restart(desk={"saved_replies": SAVED})
    sayso.classifier.says("complaint")
    return sayso


def test_a_saved_reply_with_facts_is_withdrawn_when_they_change(with_saved_replies):
    sayso = with_saved_replies
    sayso.services.stops.use_saved_reply(stop(sayso, "Order 1042 is late!").id, OWNER, "Status")
    assert sayso.card()["message_text"].startswith(f"1042 is {WAITING}.")
    sayso.site.change_record("1042", status="shipped")
    sayso.run_desk()
    assert (sayso.owner.cards(), len(stops(sayso))) == ([], 1)


def test_a_saved_reply_tells_a_stranger_nothing_of_a_record(with_saved_replies):
    sayso = with_saved_replies
    conversation = stop(sayso, "Order 1042 is late!", sender=EVE)
    with pytest.raises(Refusal, match="states facts"):
        sayso.services.stops.use_saved_reply(conversation.id, OWNER, "Status")
    sayso.services.stops.use_saved_reply(conversation.id, OWNER, "Sorry")
    assert sayso.card()["message_text"].startswith("Dear, we are sorry.")
    assert "not on the record" in warnings(sayso)


def test_a_day_of_stops_answered_from_the_mail_client_ends_with_an_empty_queue(sayso):
    sayso.classifier.says("refund_status")
    senders = [f"customer{n}@customer.example" for n in range(4)]
    questions = [sayso.receive("I want a refund.", sender=each) for each in senders]
    sayso.classifier.says()
    with_card, with_cc = sayso.receive(), sayso.receive(NO_NUMBER, sender=EVE)
    answer(sayso, questions[0], to="warehouse@shop.example")
    assert len(stops(sayso)) == 5

    for sender, question in zip(senders, questions, strict=True):
        sayso.clock.advance(hours=1)
        answer(sayso, question, to=sender)
    answer(sayso, with_card)
    sayso.receive("Done.", sender="sam@shop.example", to=EVE, Cc=SHOP, replying_to=with_cc)

    queue = queue_of(sayso.services, OWNER)
    assert (queue.is_empty, queue.alerts, sayso.sent()) == (True, [], [])


def test_a_mail_that_follows_the_answer_stays_in_the_queue(sayso):
    question = sayso.receive(NO_NUMBER)
    reply = mail("Which one?", sender=SHOP, to=ADA, replying_to=question)
    sayso.mailbox.file_in_sent(reply)
    sayso.receive("The blue one.", replying_to=reply)
    assert [conversation.seq for conversation in stops(sayso)] == [3]


def test_several_stops_are_marked_handled_at_once(sayso):
    ids = [stop(sayso, sender=f"c{n}@customer.example").id for n in range(3)]
    sayso.services.stops.mark_handled(ids[0], OWNER)
    assert sayso.services.stops.mark_all_handled(ids[:2], OWNER) == 1
    assert [conversation.id for conversation in stops(sayso)] == ids[2:]


def test_ignoring_a_sender_can_be_undone_and_loses_no_mail(sayso):
    sayso.services.stops.ignore_sender(stop(sayso, sender=EVE).id, OWNER)
    sayso.receive(NO_NUMBER, sender=EVE, subject="Again")
    assert [each["reasons"] for each in sayso.owner.mails()] == [["ignored_sender"]] * 2
    assert (stops(sayso), len(sayso.classifier.questions)) == ([], 1)

    assert sayso.services.stops.stop_ignoring("support", EVE, OWNER) == 2
    sayso.receive(NO_NUMBER, sender=EVE, subject="Once more")

    assert len(stops(sayso)) == 3


def test_mails_of_one_sender_about_one_record_are_one_item_across_threads(sayso):
    first = sayso.receive(subject="First")
    sayso.receive(subject="Second")
    sayso.receive(sender=EVE)
    card = sayso.card()
    assert card["subject"] == "Re: Second"
    assert [each["approval_id"] for each in sayso.owner.mails()] == [card["id"], card["id"], None]

    answer(sayso, first)

    assert (sayso.owner.status(card), [conversation.customer for conversation in stops(sayso)]) == (
        "cancelled",
        [EVE],
    )


def test_an_answer_to_an_old_reply_counts_for_the_card_that_its_thread_has_joined(sayso):
    reply = sayso.sent_reply(subject="First")
    sayso.receive("And order 1042 now?", replying_to=reply)
    sayso.receive(subject="Second")
    card = sayso.owner.approve(sayso.card())
    sayso.mailbox.deliver(mail("Cancel it.", replying_to=reply))

    sayso.post.send_next()

    assert sayso.owner.now(card)["reason"] == "newer_mail"


def test_a_question_joins_the_complaint_about_the_same_record_and_keeps_who_has_it(sayso):
    sayso.classifier.says("status", "cancel")
    sayso.services.team.take(stop(sayso, "Cancel order 1042.", subject="Cancel").id, OWNER)
    sayso.receive(subject="Status")
    (conversation,) = stops(sayso)
    assert (conversation.subject, conversation.taken_by) == ("Status", "owner")
    assert "Cancel order 1042." in sayso.classifier.questions[-1].text


def test_a_mail_in_another_thread_leaves_an_edited_card_alone(sayso):
    sayso.receive(subject="First")
    edited = sayso.owner.decide("edit", sayso.card(), {"message_text": "Soon."}).json()
    sayso.receive(subject="Second")
    assert (sayso.owner.status(edited), len(sayso.owner.cards())) == ("pending", 2)


def test_corrections_are_counted_and_come_out_as_cases(sayso):
    sayso.receive("Where is order 1043? Oh, and I moved.", sender="ben@customer.example")
    sayso.owner.decide("reject", sayso.card())
    sayso.services.stops.report_second_issue(stops(sayso)[0].id, OWNER)
    sayso.classifier.says(is_sure=False)
    sayso.services.stops.only_asks_for_status(stop(sayso, "Order 1042, pray?").id, OWNER)
    sayso.run_desk()

    with sayso.services.database.read() as connection:
        assert corrections.counts(connection, ["support"]) == {"status_only": 1, "second_issue": 1}
        cases = list(
            map(
                LabelledCase.model_validate,
                corrections.examples(connection, sayso.services.config, ["support"]),
            )
        )
    assert [(each.outcome, each.reasons, each.request_id, each.body[:5]) for each in cases] == [
        ("manual_review", ("second_issue",), None, "Where"),
        ("draft", (), "1042", "Order"),
    ]
