"""What is stored of a playbook's card or of a stop's guesses, and what withdraws such a card."""

import pytest

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from sayso.inbox import conversations, corrections
from sayso.inbox.stops import key_of
from tests.support.mails import ADA, text_of
from tests.support.shop import (
    ABROAD,
    HELP,
    OWNER,
    asks,
    asks_about,
    open_shop,
    open_tasks,
    save_help,
    send_card,
)

EVE, MALLORY = "eve@elsewhere.example", "mallory@third.example"


@pytest.fixture
def site(site):
    return open_shop(site)


def last_conversation(sayso):
    return sayso.services.stops.get(sayso.last_mail()["id"], OWNER)


def choose(sayso, stop, guess):
    sayso.services.stops.choose(stop.id, OWNER, key_of(guess))
    sayso.run_desk()


def raise_the_price(sayso):
    save_help(sayso.site, HELP.replace("9 euros", "12 euros"))


def edit(sayso, text="In my own words."):
    return sayso.owner.decide("edit", sayso.card(), {"message_text": text}).json()


def test_a_conversation_keeps_its_requests_and_the_playbooks_of_its_card(sayso):
    asks(sayso, "cancel", "refund_status")
    drafted = last_conversation(sayso)
    sayso.owner.decide("reject", sayso.card())
    sayso.services.stops.write_reply(drafted.id, OWNER, "By hand.")

    assert drafted.requests == drafted.playbooks == ("cancel", "refund_status")
    assert (drafted.is_urgent, last_conversation(sayso).playbooks) == (True, ())


@pytest.mark.parametrize(
    ("sender", "request_type", "found", "can_wait", "is_spam"),
    [
        (ADA, "complaint", {}, False, False),
        (ADA, "other", {"is_spam": True}, False, False),
        (EVE, "other", {}, True, False),
        (EVE, "other", {"is_spam": True}, True, True),
        (EVE, "complaint", {"is_pressing": True}, False, False),
        (EVE, "cancel", {}, False, False),
        (EVE, "question", {}, False, False),
    ],
)
def test_only_a_strangers_idle_mail_waits_for_the_digest(
    sayso, sender, request_type, found, can_wait, is_spam
):
    asks(sayso, request_type, text="Hello there.", sender=sender, found=found)
    stop = last_conversation(sayso)
    assert (stop.is_open_stop, stop.can_wait_for_the_digest) == (True, can_wait)
    assert stop.is_spam is is_spam


def test_one_tap_on_a_guess_makes_its_card_and_teaches_nothing(sayso):
    asks(sayso, "cancel", found={"is_sure": False, "guesses": ["status"]})
    stop = last_conversation(sayso)
    assert [each.requests for each in stop.guesses] == [("cancel",), ("status",)]

    choose(sayso, stop, stop.guesses[0])

    assert (len(open_tasks(sayso)), last_conversation(sayso).overruled_by) == (1, "owner")
    assert "again to confirm" in sayso.card()["message_text"]
    with sayso.services.database.read() as connection:
        assert list(corrections.examples(connection, sayso.services.config, ["support"])) == []


def test_after_a_wrong_choice_another_guess_can_be_chosen(sayso):
    asks(sayso, "status", found={"is_sure": False, "guesses": ["cancel"]})
    stop = last_conversation(sayso)
    choose(sayso, stop, stop.guesses[0])
    sayso.owner.decide("reject", sayso.card())
    choose(sayso, stop, stop.guesses[1])
    assert last_conversation(sayso).playbooks == ("cancel",)


@pytest.mark.parametrize("change", ["contact", "passage", "newer mail", "another's guess"])
def test_a_guess_that_has_changed_is_refused(sayso, change):
    question = asks_about(sayso, ABROAD, "cancel", is_sure=False)
    stop = last_conversation(sayso)
    guess = stop.guesses[0]
    if change == "contact":
        sayso.site.change_record("1042", email=EVE)
    elif change == "passage":
        raise_the_price(sayso)
    elif change == "newer mail":
        asks(sayso, "complaint", text="Forget order 1042.", replying_to=question)
    else:
        guess = guess.model_copy(update={"request_id": "1043"})

    with pytest.raises(Refusal) as refused:
        choose(sayso, stop, guess)
    sayso.run_desk()

    assert (refused.value.status, sayso.owner.cards()) == (409, [])
    assert last_conversation(sayso).is_open_stop


def test_only_an_approver_chooses(sayso):
    asks(sayso, "cancel", found={"is_sure": False})
    stop = last_conversation(sayso)
    with pytest.raises(Refusal):
        sayso.services.stops.choose(stop.id, Actor("reviewer", "sam"), key_of(stop.guesses[0]))
    assert last_conversation(sayso) == stop


@pytest.mark.parametrize("between", ["thanks", "question", "stopped thanks"])
def test_a_thread_keeps_its_record_past_a_mail_that_needs_none(sayso, between):
    first = sayso.receive()
    earlier = send_card(sayso)
    if between == "question":
        asks_about(sayso, ABROAD, replying_to=first)
    else:
        asks(
            sayso,
            "thanks",
            text="Thanks!",
            replying_to=first,
            found={"is_sure": between == "thanks"},
        )
    if between == "stopped thanks":
        sayso.services.stops.mark_handled(sayso.last_mail()["id"], OWNER)
    else:
        send_card(sayso)

    asks(sayso, "status", text="Any news?", replying_to=first)

    assert (sayso.last_mail()["request_id"], send_card(sayso) != earlier) == ("1042", True)


def test_a_thank_you_is_returned_once_a_thread(sayso):
    first = asks(sayso, "thanks", text="Thanks!")
    send_card(sayso)
    asks(sayso, "thanks", text="Thanks again!", replying_to=first)
    assert sayso.last_mail()["reasons"] == ["already_thanked"]


def test_one_tap_closes_a_thank_you_unanswered_and_time_alone_does_not(sayso):
    asks(sayso, "thanks", text="Thanks!")
    sayso.pass_time(days=40)
    assert last_conversation(sayso).is_open_stop
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    sayso.run_desk()
    card = sayso.card()

    sayso.services.stops.close_unanswered(sayso.last_mail()["id"], OWNER)
    sayso.run_until_idle()

    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("unanswered", [])
    assert sayso.last_mail()["handled_by"] == "owner"


def test_no_other_card_is_closed_as_a_thank_you(sayso):
    asks(sayso, "cancel")
    with pytest.raises(Refusal, match="no thank-you"):
        sayso.services.stops.close_unanswered(sayso.last_mail()["id"], OWNER)
    assert sayso.card()


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_changed_detail_withdraws_the_card(sayso, is_edited):
    sayso.site.change_record("1042", status="shipped", tracking_number="AB123456789GB")
    sayso.receive()
    old = edit(sayso) if is_edited else sayso.card()
    sayso.site.change_record("1042", tracking_number="CD987654321GB")
    sayso.run_desk()

    assert sayso.owner.now(old)["reason"] == "facts_changed"
    assert "CD987654321GB" in sayso.card()["message_text"]


def test_a_field_that_a_card_was_not_signed_with_is_not_compared(sayso):
    sayso.receive()
    card = sayso.card()
    statement = "UPDATE approvals SET conditions = replace(conditions, :field, '')"
    sayso.site.tamper(statement, field='"address":"",')
    sayso.site.change_record("1042", address="7 Elm Row, Bath")
    sayso.run_desk()
    assert sayso.card()["id"] == card["id"]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_changed_passage_withdraws_the_card_and_has_the_passage_picked_again(sayso, is_edited):
    asks_about(sayso, ABROAD)
    old = edit(sayso) if is_edited else sayso.card()
    raise_the_price(sayso)
    sayso.classifier.picks(sayso.services.desks["support"], ABROAD)
    sayso.run_desk()

    assert sayso.owner.now(old)["reason"] == "passage_changed"
    assert "12 euros" in sayso.card()["message_text"]


def test_a_change_to_another_passage_withdraws_nothing(sayso):
    asks_about(sayso, ABROAD)
    card = sayso.card()
    save_help(sayso.site, HELP.replace("3 euros", "4 euros"))
    sayso.run_desk()
    assert sayso.card()["id"] == card["id"]


def test_help_pages_that_cannot_be_read_hold_an_approved_reply(sayso):
    asks_about(sayso, ABROAD)
    (sayso.site.folder / "help.md").unlink()
    card = sayso.owner.approve(sayso.card())
    sayso.run_until_idle()
    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("held", [])

    save_help(sayso.site)
    sayso.pass_time(seconds=5)
    assert len(sayso.sent()) == 1


@pytest.mark.parametrize("is_approved", [False, True])
def test_a_further_order_withdraws_a_card_that_was_found_by_its_sender(sayso, is_approved):
    sayso.restart(desk={"find_by_sender": True})
    sayso.receive("Where is my parcel?")
    card = sayso.owner.approve(sayso.card()) if is_approved else sayso.card()
    sayso.site.add_record("1050", ADA, "processing")

    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.now(card)["reason"], sayso.sent()) == ("further_record", [])
    assert [each.request_id for each in last_conversation(sayso).guesses] == ["1050", "1042"]


def test_switching_a_playbook_off_withdraws_its_cards_alone(sayso):
    asks(sayso, "cancel")
    off = sayso.card()
    asks(sayso, "status", text="Where is 1043?", sender="ben@customer.example")
    sayso.restart(desk={"playbooks": {"status": {}}})
    sayso.run_desk()

    assert sayso.owner.now(off)["reason"] == "playbook_off"
    assert (sayso.card()["recipient_id"], len(open_tasks(sayso))) == ("ben@customer.example", 1)


def test_a_card_whose_desk_is_gone_comes_back_as_a_stop(sayso):
    sayso.receive()
    sayso.restart(desks={})
    sayso.run_server_job("recheck")
    with sayso.services.database.read() as connection:
        (stop,) = conversations.find(connection, conversations.IS_OPEN_STOP)
    assert stop.reasons == ("draft_cancelled",)


def test_an_edited_reply_with_no_record_goes_to_the_sender_also_after_it_expired(sayso):
    asks_about(sayso, ABROAD, sender=EVE, Reply_To=MALLORY)
    edit(sayso)
    sayso.pass_time(days=1)
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    card = sayso.card()
    assert (card["recipient_id"], card["message_text"]) == (EVE, "In my own words.")

    raise_the_price(sayso)
    assert sayso.owner.decide("approve", card).json()["reason"] == "passage_changed"


@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize("new", [b"%PDF-1.7 new", None])
def test_a_changed_invoice_withdraws_its_card(sayso, is_approved, new):
    (pdf := sayso.site.folder / "1042.pdf").write_bytes(b"%PDF-1.7 wrong")
    sayso.site.change_record("1042", invoice="1042.pdf")
    asks(sayso, "invoice", text="The invoice for order 1042, please.")
    old = sayso.owner.approve(sayso.card()) if is_approved else sayso.card()

    pdf.write_bytes(new) if new else pdf.unlink()
    sayso.post.send_next()
    sayso.run_until_idle()

    assert (sayso.owner.now(old)["reason"], sayso.sent()) == ("file_changed", [])
    assert sayso.last_mail()["reasons"] == ([] if new else ["missing_fact"])


def test_an_invoice_leaves_with_its_reply_also_after_an_edit_that_expired(sayso):
    (sayso.site.folder / "1042.pdf").write_bytes(b"%PDF-1.7 invoice")
    sayso.site.change_record("1042", invoice="1042.pdf")
    asks(sayso, "invoice", text="The invoice for order 1042, please.")
    edit(sayso)
    sayso.pass_time(days=1)
    sayso.services.stops.run_again(sayso.last_mail()["id"], OWNER)
    send_card(sayso)

    (reply,) = sayso.sent()
    assert [each.get_content() for each in reply.iter_attachments()] == [b"%PDF-1.7 invoice"]
    assert text_of(reply) == "In my own words."
