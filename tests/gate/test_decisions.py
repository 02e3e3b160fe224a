from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests.support.api import Api
from tests.support.mails import text_of
from tests.support.site import SIGNATURE


def test_a_draft_is_sent_only_once_it_is_approved(sayso):
    card = sayso.bot.draft()
    sayso.run_until_idle()
    assert (card["status"], sayso.sent()) == ("pending", [])

    sayso.owner.approve(card)
    sayso.run_until_idle()

    (sent,) = sayso.sent()
    record = sayso.bot.now(card)
    assert text_of(sent) == card["message_text"] == f"It leaves today.\n\n{SIGNATURE}"
    assert (record["status"], record["approved_by"]) == ("sent", "owner")
    assert record["provider_message_id"] == sent["Message-ID"]


def test_only_an_approver_of_the_record_can_decide(sayso):
    card = sayso.bot.draft()
    callers = {
        401: [Api(sayso.client, None), Api(sayso.client, sayso.owner.token[:-1] + "x")],
        403: [sayso.bot, sayso.api("reviewer", "sam"), sayso.api("agent", "owner")],
    }
    for status, apis in callers.items():
        for api in apis:
            for action, body in (
                ("approve", None),
                ("edit", {"message_text": "x"}),
                ("reject", None),
            ):
                assert api.decide(action, card, body).status_code == status
    sayso.run_until_idle()
    assert (sayso.owner.status(card), sayso.sent()) == ("pending", [])


def test_a_decision_must_name_the_hash_that_was_seen(sayso):
    card, other = sayso.bot.draft(), sayso.bot.draft(message_text="Something else")
    for action, body in (("approve", None), ("edit", {"message_text": "x"})):
        path = f"/approvals/{card['id']}/{action}"
        assert sayso.owner.post(path, body).status_code == 428
        for seen in (f'"{other["message_hash"]}"', "*", f'W/"{card["message_hash"]}"'):
            assert sayso.owner.post(path, body, {"If-Match": seen}).status_code == 412
    assert sayso.owner.status(card) == "pending"


def test_an_expired_draft_cannot_be_approved_even_before_the_expiry_job_has_seen_it(sayso):
    card = sayso.bot.draft()
    sayso.clock.advance(minutes=30)

    refusal = sayso.owner.decide("approve", card)

    assert (refusal.status_code, refusal.json()["reason"]) == (409, "expired")
    assert sayso.owner.status(card) == "expired"


def test_silence_expires_a_draft_and_sends_nothing(sayso):
    sayso.restart(policy={"approval_ttl_minutes": 2.5})
    card = sayso.bot.draft()
    created, expires = (datetime.fromisoformat(card[at]) for at in ("created_at", "expires_at"))
    assert expires - created == timedelta(seconds=150)

    sayso.pass_time(seconds=100)
    assert sayso.owner.status(card) == "pending"
    sayso.pass_time(seconds=50)
    assert (sayso.owner.status(card), sayso.sent()) == ("expired", [])


def test_an_approval_that_is_not_sent_in_time_expires_with_an_alert(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.clock.advance(minutes=60)

    sayso.post.send_next()

    assert (sayso.owner.status(card), sayso.sent()) == ("expired", [])
    assert sayso.owner.alerts(card) == ["send_failed"]


def test_a_rejection_is_final(sayso):
    card = sayso.bot.draft()
    assert sayso.owner.decide("reject", card, {"note": "Too curt."}).status_code == 200
    assert sayso.owner.decide("reject", card).status_code == 200

    assert sayso.owner.decide("approve", card).status_code == 409
    assert sayso.owner.decide("edit", card, {"message_text": "x"}).status_code == 409
    sayso.run_until_idle()
    assert (sayso.bot.now(card)["note"], sayso.sent()) == ("Too curt.", [])


@pytest.mark.parametrize("approved_first", [False, True])
def test_an_edit_is_a_new_draft_that_needs_its_own_approval(sayso, approved_first):
    old = sayso.bot.draft()
    if approved_first:
        sayso.owner.approve(old)

    response = sayso.owner.decide("edit", old, {"message_text": "It leaves tomorrow."})
    new = response.json()
    sayso.run_until_idle()

    assert (response.status_code, new["status"], sayso.sent()) == (201, "pending", [])
    assert sayso.bot.now(old)["superseded_by"] == new["id"]
    assert sayso.owner.decide("approve", old).status_code == 409
    sayso.owner.approve(sayso.bot.now(new))
    sayso.run_until_idle()
    assert [text_of(mail) for mail in sayso.sent()] == ["It leaves tomorrow."]


def test_a_refused_edit_leaves_the_old_draft_as_it_was(sayso):
    card = sayso.bot.draft()
    assert sayso.owner.decide("edit", card, {"message_text": " \n"}).status_code == 400
    assert sayso.owner.status(card) == "pending"


def test_only_its_creator_can_cancel_a_draft(sayso):
    card = sayso.bot.draft()
    assert sayso.owner.decide("cancel", card).status_code == 403
    assert sayso.api("agent", "other").decide("cancel", card).status_code == 404
    assert sayso.bot.decide("cancel", card).json()["status"] == "cancelled"
    assert sayso.owner.decide("approve", card).status_code == 409


def test_what_was_sent_cannot_be_taken_back_or_approved_into_a_second_send(sayso):
    card = sayso.owner.approve(sayso.bot.draft())
    sayso.run_until_idle()

    assert sayso.owner.approve(card)["status"] == "sent"
    assert sayso.owner.decide("reject", card).status_code == 409
    assert sayso.bot.decide("cancel", card).status_code == 409
    assert sayso.owner.decide("edit", card, {"message_text": "x"}).status_code == 409
    sayso.run_until_idle()
    assert len(sayso.sent()) == 1


def test_one_request_three_times_under_one_key_is_one_record_and_one_delivery(sayso):
    first, second = sayso.bot.draft(key="k"), sayso.bot.draft(key="k")
    sayso.owner.approve(first)
    sayso.run_until_idle()
    third = sayso.bot.draft(key="k")
    sayso.run_until_idle()

    assert first["id"] == second["id"] == third["id"]
    assert (third["status"], len(sayso.sent())) == ("sent", 1)
    assert sayso.api("agent", "other").draft(key="k")["id"] != first["id"]


def test_racing_decisions_have_one_winner(sayso):
    card = sayso.bot.draft()
    actions = [("approve", None), ("reject", None), ("edit", {"message_text": "x"})] * 4
    with ThreadPoolExecutor(len(actions)) as pool:
        list(pool.map(lambda each: sayso.owner.decide(each[0], card, each[1]), actions))
    sayso.run_until_idle()

    # An approved draft can still be rejected or edited, so one of those always ends it.
    edits = sayso.owner.cards()
    assert (sayso.owner.status(card), len(edits)) in (("rejected", 0), ("superseded", 1))
    assert sayso.sent() == []


def test_a_mailbox_with_owners_is_theirs_alone(sayso):
    sayso.restart(mailbox={"owners": ["owner"]}, policy={"approvers": ["owner", "sam"]})
    sayso.receive()
    card, mail, sam = sayso.card(), sayso.last_mail(), sayso.api("reviewer", "sam")

    assert (sam.cards(), sam.mails()) == ([], [])
    refused = [sam.get(f"/approvals/{card['id']}"), sam.get(f"/inbound/{mail['id']}")]
    refused += [sam.decide("approve", card), sam.propose()]
    assert [each.status_code for each in refused] == [403] * 4


def test_a_desk_can_have_its_own_approvers_and_lifetime(sayso):
    sayso.restart(desk={"approvers": ["sam"], "approval_ttl_minutes": 120})
    sayso.receive()
    sayso.pass_time(minutes=90)

    assert sayso.owner.decide("approve", sayso.card()).status_code == 403
    assert sayso.api("reviewer", "sam").approve(sayso.card())["approved_by"] == "sam"


def test_a_reviewer_who_has_left_the_config_can_do_nothing(sayso):
    token = sayso.api("reviewer", "sam").token
    sayso.restart(reviewers={"owner": {}})
    assert Api(sayso.client, token).get("/approvals").status_code == 401


def test_an_agent_over_its_rate_cap_waits_a_minute(sayso):
    sayso.restart(limits={"drafts_per_minute": 2})
    assert [sayso.bot.propose(subject=each).status_code for each in "abc"] == [201, 201, 429]
    sayso.clock.advance(minutes=1)
    assert sayso.bot.propose(subject="c").status_code == 201
