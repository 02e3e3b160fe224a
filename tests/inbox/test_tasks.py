"""A promise stays open until the record or a person closes it, and is then confirmed once."""

from datetime import timedelta

import pytest

from sayso.gate.actor import Actor
from sayso.gate.outcome import Unknown
from sayso.gate.refusal import Refusal
from sayso.inbox import tasks
from sayso.inbox.stops import key_of
from tests.support.browser import Browser
from tests.support.mails import ADA, SHOP, mail, text_of
from tests.support.shop import (
    CANCEL,
    OWNER,
    asks,
    deliver,
    finish_task,
    open_shop,
    open_tasks,
    promised_a_cancellation,
    send_card,
)

PROMISE, CONFIRMATION = "again to confirm", "cancelled"
ADDRESS, OTHER_ADDRESS = "7 Elm Row, Bath BA1 2XY", "9 Oak Way, York YO1 3AB"


@pytest.fixture
def site(site):
    return open_shop(site)


def is_confirmation(card):
    return CONFIRMATION in card["message_text"] and PROMISE not in card["message_text"]


def record_shows(sayso, status, **cells):
    sayso.site.change_record("1042", status=status, **cells)
    sayso.run_desk()


def asks_for_address(sayso, address, **fields):
    text = f"Please send order 1042 to {address}"
    return asks(sayso, "address_change", text=text, found={"address": address}, **fields)


def colleague_writes(sayso, question):
    sayso.mailbox.file_in_sent(mail("Will do.", sender=SHOP, to=ADA, replying_to=question))
    sayso.run_desk()


def trash_the_inbox(sayso):
    for file in sayso.mailbox.inbox.glob("new/*"):
        sayso.mailbox.move(file.name, "trash")
    sayso.pass_time(minutes=2)


def first_mail(sayso):
    return sayso.services.stops.get(sayso.owner.mails()[0]["id"], OWNER)


def test_a_cancellation_opens_one_urgent_task_however_often_it_is_decided(sayso):
    asks(sayso, "cancel")
    first = sayso.card()
    record_shows(sayso, "processing", address=ADDRESS)

    (task,) = open_tasks(sayso)
    assert (task.kind, task.request_id, task.is_urgent) == ("cancel", "1042", True)
    assert (sayso.card()["supersedes"], PROMISE in first["message_text"]) == (first["id"], True)


def test_a_mail_that_stops_opens_no_task(sayso):
    asks(sayso, "cancel", found={"is_sure": False})
    assert (open_tasks(sayso), first_mail(sayso).is_urgent) == ([], True)


@pytest.mark.parametrize("by", ["the record", "owner"])
def test_the_confirmation_follows_the_promise_once_in_the_same_thread(sayso, by):
    question = promised_a_cancellation(sayso)
    (task,) = open_tasks(sayso)
    assert sayso.owner.cards() == []

    record_shows(sayso, "cancelled") if by == "the record" else finish_task(sayso)
    assert is_confirmation(sayso.card())
    send_card(sayso)
    ended = sayso.services.stops.finish_task(task.id, OWNER)
    record_shows(sayso, "cancelled")
    sayso.restart()
    sayso.pass_time(days=1)

    assert [each["In-Reply-To"] for each in sayso.sent()] == [question["Message-ID"]] * 2
    assert (ended.closed_by, open_tasks(sayso), sayso.owner.cards()) == (by, [], [])


def test_a_restart_between_the_word_and_the_card_makes_one_card(sayso):
    promised_a_cancellation(sayso)
    sayso.services.stops.finish_task(open_tasks(sayso)[0].id, OWNER)
    sayso.restart()
    sayso.run_desk()
    assert is_confirmation(sayso.card())


@pytest.mark.parametrize("first", ["pending", "approved", "rejected", "expired"])
@pytest.mark.parametrize("by", ["the record", "owner"])
def test_the_confirmation_replaces_a_promise_that_has_not_left(sayso, first, by):
    asks(sayso, "cancel")
    if first == "expired":
        sayso.pass_time(days=1)
    elif first != "pending":
        sayso.owner.decide({"approved": "approve", "rejected": "reject"}[first], sayso.card())

    record_shows(sayso, "cancelled") if by == "the record" else finish_task(sayso)
    assert is_confirmation(sayso.card())
    send_card(sayso)

    assert (len(sayso.sent()), sayso.owner.cards()) == (1, [])


def test_a_card_made_afresh_from_a_record_that_shows_the_step_is_the_confirmation(sayso):
    asks(sayso, "cancel")
    sayso.site.change_record("1042", status="cancelled")
    assert sayso.owner.decide("approve", sayso.card()).status_code == 409
    while sayso.run_server_job("settle"):
        pass

    assert CONFIRMATION in send_card(sayso)
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])


@pytest.mark.parametrize("first", ["edited", "own", "answers more"])
def test_the_confirmation_waits_for_a_reply_that_it_cannot_replace(sayso, first):
    asks(sayso, "cancel", *(["refund_status"] if first == "answers more" else []))
    if first == "edited":
        sayso.owner.decide("edit", sayso.card(), {"message_text": "On it, Ada."})
    elif first == "own":
        sayso.owner.decide("reject", sayso.card())
        sayso.services.stops.write_reply(first_mail(sayso).id, OWNER, "On it, Ada.")
    promise = sayso.card()

    finish_task(sayso)
    assert sayso.card()["id"] == promise["id"]
    send_card(sayso)

    assert is_confirmation(sayso.card())


def test_the_confirmation_waits_while_the_promise_may_be_on_its_way(sayso, monkeypatch):
    asks(sayso, "cancel")
    monkeypatch.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
    promise = sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    finish_task(sayso)
    assert sayso.owner.cards() == []

    sayso.services.decisions.resolve(promise["id"], OWNER, was_sent=True)
    sayso.run_desk()
    assert is_confirmation(sayso.card())


def test_a_dropped_task_is_never_confirmed(sayso):
    promised_a_cancellation(sayso)
    (task,) = open_tasks(sayso)
    sayso.services.stops.drop_task(task.id, OWNER)
    record_shows(sayso, "cancelled")

    with pytest.raises(Refusal, match="dropped"):
        sayso.services.stops.finish_task(task.id, OWNER)
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])


def test_a_dropped_task_stays_dropped_until_the_customer_asks_again(sayso):
    asks(sayso, "cancel")
    sayso.services.stops.drop_task(open_tasks(sayso)[0].id, OWNER)
    record_shows(sayso, "processing", address=ADDRESS)
    assert open_tasks(sayso) == []
    assert "Dropped by owner" in Browser(sayso).read(f"/cards/{sayso.card()['id']}")

    send_card(sayso)
    asks(sayso, "cancel", text=f"{CANCEL} Now!")
    assert len(open_tasks(sayso)) == 1


def test_a_task_that_a_correction_dropped_comes_back_with_the_next_correction(sayso):
    asks(sayso, "cancel")
    for request, count in (("status", 0), ("cancel", 1)):
        sayso.services.corrections.correct(first_mail(sayso).id, OWNER, [request])
        sayso.run_desk()
        assert len(open_tasks(sayso)) == count


@pytest.mark.parametrize("first", ["picked", "found by its sender"])
def test_a_task_on_the_wrong_order_goes_when_a_person_names_the_right_one(sayso, first):
    sayso.restart(desk={"find_by_sender": first != "picked"})
    asks(sayso, "cancel", text="Please cancel my order.")
    sayso.site.add_record("1050", ADA, "processing")
    sayso.run_desk()
    stops, asked = sayso.services.stops, first_mail(sayso).id
    if first == "picked":
        stops.run_again(asked, OWNER)
        sayso.run_desk()
        stops.pick_record(asked, OWNER, "1042")
        sayso.run_desk()
        sayso.owner.decide("reject", sayso.card())
        (right,) = (each for each in first_mail(sayso).guesses if each.request_id == "1050")
        stops.choose(asked, OWNER, key_of(right))
    else:
        stops.pick_record(asked, OWNER, "1050")
    sayso.run_desk()

    assert [each.request_id for each in open_tasks(sayso)] == ["1050"]


def test_a_task_opens_at_night_although_its_card_waits_for_the_morning(sayso):
    today = sayso.clock().date()
    closed_on = [str(today + timedelta(days)) for days in (0, 1)]
    sayso.restart(working_hours={"days": {"mon-sun": "00:00-24:00"}, "closed_on": closed_on})
    asks(sayso, "cancel")
    assert (len(open_tasks(sayso)), sayso.owner.cards()) == (1, [])

    record_shows(sayso, "cancelled")
    assert sayso.owner.cards() == []
    sayso.pass_time(days=3)
    assert is_confirmation(sayso.card())


@pytest.mark.parametrize("actor", [Actor("reviewer", "sam"), Actor("agent", "bot")])
def test_only_an_approver_closes_a_task(sayso, actor):
    asks(sayso, "cancel")
    (task,) = open_tasks(sayso)
    for close in (sayso.services.stops.finish_task, sayso.services.stops.drop_task):
        with pytest.raises(Refusal):
            close(task.id, actor)
    assert open_tasks(sayso) == [task]


@pytest.mark.parametrize("event", ["thanks", "colleague", "trash", "all handled", "merged"])
def test_nothing_else_closes_a_task(sayso, event):
    question = asks(sayso, "cancel")
    if event == "thanks":
        send_card(sayso)
        asks(sayso, "thanks", text="Thank you!", replying_to=question)
        send_card(sayso)
    elif event == "colleague":
        colleague_writes(sayso, question)
    elif event == "merged":
        asks(sayso, "cancel", "complaint", text="You are hopeless.", replying_to=question)
        sayso.services.stops.mark_handled(sayso.last_mail()["id"], OWNER)
    elif event == "trash":
        sayso.owner.decide("reject", sayso.card())
        trash_the_inbox(sayso)
        assert first_mail(sayso).handled_by
    else:
        sayso.owner.decide("reject", sayso.card())
        assert sayso.services.stops.mark_all_handled([first_mail(sayso).id], OWNER) == 1

    finish_task(sayso)
    assert is_confirmation(sayso.card())


def test_a_colleague_who_is_quicker_than_the_desk_leaves_the_task_to_do(sayso):
    sayso.classifier.says("cancel")
    sayso.mailbox.deliver(question := mail(CANCEL))
    colleague_writes(sayso, question)
    assert (first_mail(sayso).is_open_stop, sayso.owner.cards()) == (False, [])

    finish_task(sayso)
    assert is_confirmation(sayso.card())


def test_a_confirmation_does_not_take_the_place_of_a_stop(sayso):
    question = asks(sayso, "cancel")
    asks(sayso, "cancel", "complaint", text="You are hopeless.", replying_to=question)
    finish_task(sayso)
    assert (sayso.last_mail()["reasons"], sayso.owner.cards()) == (["second_issue"], [])

    sayso.services.stops.write_reply(sayso.last_mail()["id"], OWNER, "We are sorry.")
    send_card(sayso)
    assert is_confirmation(sayso.card())


@pytest.mark.parametrize("in_thread", [True, False])
@pytest.mark.parametrize("promise_has_left", [True, False])
def test_asking_again_moves_the_one_task_to_the_new_mail(sayso, in_thread, promise_has_left):
    question = promised_a_cancellation(sayso) if promise_has_left else asks(sayso, "cancel")
    again = asks(
        sayso, "cancel", text=f"{CANCEL} Now!", replying_to=question if in_thread else None
    )
    send_card(sayso)

    assert finish_task(sayso).inbound_id == sayso.last_mail()["id"]
    assert CONFIRMATION in send_card(sayso)
    assert sayso.sent()[-1]["In-Reply-To"] == again["Message-ID"]


@pytest.mark.parametrize("in_thread", [True, False])
@pytest.mark.parametrize("by", ["the record", "owner"])
def test_asking_again_while_the_confirmation_waits_gets_it_once(sayso, in_thread, by):
    question = promised_a_cancellation(sayso)
    record_shows(sayso, "cancelled") if by == "the record" else finish_task(sayso)

    asks(sayso, "cancel", text=f"{CANCEL} Well?", replying_to=question if in_thread else None)

    assert is_confirmation(sayso.card())
    send_card(sayso)
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])


def test_asking_for_news_while_a_cancellation_waits_to_be_confirmed_gets_it_once(sayso):
    promised_a_cancellation(sayso)
    finish_task(sayso)
    asks(sayso, "status", text="Any news on order 1042?")
    assert is_confirmation(sayso.card())


@pytest.mark.parametrize("confirmation", ["edit", "approve"])
@pytest.mark.parametrize("by", ["the record", "owner"])
def test_asking_again_stops_while_a_persons_confirmation_waits(sayso, confirmation, by):
    promised_a_cancellation(sayso)
    record_shows(sayso, "cancelled") if by == "the record" else finish_task(sayso)
    words = {"message_text": "It is cancelled."} if confirmation == "edit" else None
    sayso.owner.decide(confirmation, sayso.card(), words)

    asks(sayso, "cancel", text=f"{CANCEL} Well?")

    assert (sayso.last_mail()["reasons"], open_tasks(sayso)) == (["duplicate_request"], [])


def test_of_two_mails_that_were_not_merged_only_the_later_is_told(sayso):
    asks(sayso, "cancel")
    sayso.owner.decide("edit", sayso.card(), {"message_text": "On it, Ada."})
    asks(sayso, "cancel", text=f"{CANCEL} Now!")

    record_shows(sayso, "cancelled")

    assert is_confirmation(sayso.card())
    assert first_mail(sayso).reasons == ("duplicate_request",)


@pytest.mark.parametrize("also", [(), ("refund_status",)])
def test_a_colleagues_answer_to_a_repeated_request_does_not_lose_the_confirmation(sayso, also):
    promised_a_cancellation(sayso)
    record_shows(sayso, "cancelled")
    again = asks(sayso, "cancel", *also, text=f"{CANCEL} Well?")

    colleague_writes(sayso, again)
    sayso.run_desk()

    mail = sayso.services.stops.get(sayso.last_mail()["id"], OWNER)
    assert (mail.is_confirming, mail.is_open_stop or is_confirmation(sayso.card())) == (True, True)


def test_an_answer_that_tells_of_the_step_is_followed_by_no_confirmation(sayso):
    asks(sayso, "cancel", "refund_status")
    record_shows(sayso, "cancelled")
    assert CONFIRMATION in send_card(sayso)
    sayso.run_desk()
    assert sayso.owner.cards() == []


@pytest.mark.parametrize("promise_has_left", [True, False])
def test_a_step_that_the_record_takes_back_is_not_confirmed(sayso, promise_has_left):
    promised_a_cancellation(sayso) if promise_has_left else asks(sayso, "cancel")
    record_shows(sayso, "cancelled")

    record_shows(sayso, "processing")

    waiting = [PROMISE in each["message_text"] for each in sayso.owner.cards()]
    assert (waiting, len(open_tasks(sayso))) == ([] if promise_has_left else [True], 1)
    record_shows(sayso, "cancelled")
    assert is_confirmation(sayso.card())


def test_a_further_damaged_item_joins_the_first(sayso):
    deliver(sayso)
    for item in ("mug", "jug", "mug"):
        asks(sayso, "damaged", text=f"The {item} of order 1042 is broken.", found={"item": item})
        send_card(sayso)
    assert [each.detail for each in open_tasks(sayso)] == ["mug; jug"]


def test_a_further_address_after_dispatch_is_not_answered_with_the_first(sayso):
    asks_for_address(sayso, ADDRESS)
    send_card(sayso)
    record_shows(sayso, "shipped", address=ADDRESS)

    asks_for_address(sayso, OTHER_ADDRESS)

    assert ADDRESS not in sayso.card()["message_text"]
    assert [(each.detail, each.is_too_late) for each in open_tasks(sayso)] == [
        (OTHER_ADDRESS, True)
    ]


def test_a_second_address_takes_the_place_of_the_first(sayso):
    question = asks_for_address(sayso, ADDRESS)
    send_card(sayso)
    asks_for_address(sayso, OTHER_ADDRESS, replying_to=question)
    send_card(sayso)
    record_shows(sayso, "processing", address=ADDRESS)
    assert [each.detail for each in open_tasks(sayso)] == [OTHER_ADDRESS]

    record_shows(sayso, "processing", address=OTHER_ADDRESS)
    assert (OTHER_ADDRESS in send_card(sayso), open_tasks(sayso)) == (True, [])


def test_two_tasks_of_one_mail_share_a_confirmation_that_has_not_left(sayso):
    record_shows(sayso, "processing", estimated_on="2020-01-05")
    text = f"Where is order 1042? Send it to {ADDRESS}"
    asks(sayso, "status", "address_change", text=text, found={"address": ADDRESS})
    send_card(sayso)

    for task in open_tasks(sayso):
        sayso.services.stops.finish_task(task.id, OWNER)
        sayso.run_desk()

    with sayso.services.database.read() as connection:
        confirmed = tasks.confirmed_by(connection, first_mail(sayso))
    assert [each.kind for each in confirmed] == ["status", "address_change"]
    assert (ADDRESS in send_card(sayso), len(sayso.sent())) == (True, 2)


def test_a_thank_you_does_not_lose_the_confirmation_that_waits(sayso):
    question = promised_a_cancellation(sayso)
    finish_task(sayso)
    asks(sayso, "thanks", text="Thank you!", replying_to=question)
    sayso.services.stops.close_unanswered(sayso.last_mail()["id"], OWNER)

    assert is_confirmation(sayso.card())
    assert CONFIRMATION in send_card(sayso)


@pytest.mark.parametrize("end", ["expiry", "colleague"])
def test_a_confirmation_that_ends_unsent_waits_for_a_person(sayso, end):
    question = promised_a_cancellation(sayso)
    finish_task(sayso)
    sayso.pass_time(days=1) if end == "expiry" else colleague_writes(sayso, question)

    trash_the_inbox(sayso)
    sayso.services.stops.mark_all_handled([first_mail(sayso).id], OWNER)
    assert (first_mail(sayso).is_open_stop, sayso.owner.cards()) == (True, [])

    sayso.services.stops.run_again(first_mail(sayso).id, OWNER)
    sayso.run_desk()
    assert is_confirmation(sayso.card())


def test_a_confirmation_stops_while_its_playbook_is_off(sayso):
    promised_a_cancellation(sayso)
    finish_task(sayso)
    sayso.restart(desk={"playbooks": {"status": {}}})
    sayso.run_desk()
    assert (first_mail(sayso).is_open_stop, sayso.owner.cards()) == (True, [])


def test_an_order_that_leaves_after_the_promise_brings_the_mail_back(sayso):
    promised_a_cancellation(sayso)
    record_shows(sayso, "shipped")
    stop = first_mail(sayso)
    assert (stop.reasons, stop.is_open_stop, sayso.owner.cards()) == (("too_late",), True, [])
    assert sayso.last_mail()["facts"]["status"] == "shipped"
    assert sayso.last_mail()["guesses"][0]["in_words"] == "Tell them where order 1042 stands"

    sayso.services.stops.choose(stop.id, OWNER, key_of(*stop.guesses))
    sayso.run_desk()
    assert PROMISE not in send_card(sayso)
    assert [each.is_too_late for each in open_tasks(sayso)] == [True]
    assert not first_mail(sayso).is_open_stop


def test_a_part_that_leaves_after_the_promise_brings_the_mail_back_and_so_does_the_rest(sayso):
    promised_a_cancellation(sayso)
    for status in ("partially shipped", "shipped"):
        record_shows(sayso, status)
        assert (first_mail(sayso).reasons, first_mail(sayso).is_open_stop) == (("too_late",), True)
        sayso.services.stops.mark_handled(first_mail(sayso).id, OWNER)
        sayso.run_desk()
        assert not first_mail(sayso).is_open_stop


def test_an_order_that_leaves_before_the_promise_changes_the_card(sayso):
    asks(sayso, "cancel")
    record_shows(sayso, "shipped")
    assert PROMISE not in send_card(sayso)
    assert [each.is_too_late for each in open_tasks(sayso)] == [True]
    assert not first_mail(sayso).is_open_stop


@pytest.mark.parametrize("first", ["rejected", "expired", "own"])
def test_an_order_that_leaves_while_its_mail_is_unanswered_gets_a_card_that_says_so(sayso, first):
    asks(sayso, "cancel")
    sayso.pass_time(days=1) if first == "expired" else sayso.owner.decide("reject", sayso.card())
    if first == "own":
        sayso.services.stops.write_reply(first_mail(sayso).id, OWNER, "We will cancel it.")

    record_shows(sayso, "shipped")

    assert "already left" in sayso.card()["message_text"]
    assert [each.is_too_late for each in open_tasks(sayso)] == [True]


def test_an_order_that_leaves_while_the_promise_may_be_on_its_way_is_noticed(sayso, monkeypatch):
    asks(sayso, "cancel")
    monkeypatch.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
    sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    record_shows(sayso, "shipped")
    assert (first_mail(sayso).reasons, first_mail(sayso).is_open_stop) == (("too_late",), True)


def test_no_card_calls_an_order_cancelled_that_the_record_shows_as_shipped(sayso):
    promised_a_cancellation(sayso)
    record_shows(sayso, "shipped")
    finish_task(sayso)
    assert (first_mail(sayso).reasons, sayso.owner.cards()) == (("needs_judgement",), [])

    sayso.services.stops.write_reply(first_mail(sayso).id, OWNER, "We have recalled it.")
    send_card(sayso)
    assert ("recalled" in text_of(sayso.sent()[-1]), sayso.owner.cards()) == (True, [])


def test_a_promise_that_turns_up_as_sent_does_not_cancel_the_confirmation(sayso, monkeypatch):
    asks(sayso, "cancel")
    with monkeypatch.context() as broken:
        broken.setattr("sayso.channels.maildir.send.Sender.send", lambda *_: Unknown("Lost."))
        promise = sayso.owner.approve(sayso.card())
        sayso.run_until_idle()
    sayso.pass_time(days=1)
    sayso.services.decisions.resolve(promise["id"], OWNER, was_sent=False)
    finish_task(sayso)

    answer = {"In_Reply_To": f"<{promise['id']}@shop.example>", "Auto_Submitted": "auto-replied"}
    sayso.receive("I am away.", **answer)

    assert ("sent_late" in sayso.owner.alerts(), is_confirmation(sayso.card())) == (True, True)
