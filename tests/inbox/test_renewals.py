"""An agent's draft at night: when it expires, and how an approver renews it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from sayso.gate import queries
from sayso.gate.actor import Actor
from sayso.gate.revocation import agent_is_revoked
from sayso.gate.tokens import id_of
from sayso.inbox import renewals
from sayso.review import credentials
from sayso.review.card_warnings import warnings_of

OWNER = Actor("reviewer", "owner")
HALF_AN_HOUR = timedelta(minutes=30)
CLAIMS = {"agent_reason": "Ada asked twice.", "agent_mail": "> Where is my parcel?"}


def now_of(sayso):
    return sayso.services.database.now()


def in_minutes(sayso, minutes):
    return (now_of(sayso) + timedelta(minutes=minutes)).isoformat(timespec="seconds")


def expiry_of(card):
    return datetime.fromisoformat(card["expires_at"])


def close_for_today(sayso):
    """Return when work starts again."""
    tomorrow = sayso.services.today() + timedelta(days=1)
    sayso.restart(working_hours={"days": {f"{tomorrow:%a}": "09:00-17:00"}})
    return datetime.fromisoformat(f"{tomorrow}T09:00Z")


def expired(sayso, **fields):
    card = sayso.bot.draft(**fields)
    sayso.pass_time(minutes=31)
    assert sayso.owner.status(card) == "expired"
    return card


def renew(sayso, card):
    return sayso.owner.decide("renew", card)


def refusal_of(response):
    return response.status_code, response.json().get("reason")


def renewable(sayso):
    with sayso.services.database.read() as connection:
        return [each.id for each in queries.find(connection, renewals.is_renewable(now_of(sayso)))]


def warnings_on(sayso, card):
    with sayso.services.database.read() as connection:
        return " ".join(warnings_of(connection, queries.get(connection, card["id"]), None))


def is_revoked(sayso, card):
    with sayso.services.database.read() as connection:
        approval = queries.get(connection, card["id"])
        return agent_is_revoked(connection, sayso.services.policy, approval, now_of(sayso))


def test_the_time_of_a_draft_made_at_night_starts_with_work_and_outlasts_an_edit(gate):
    morning = close_for_today(gate)
    card = gate.bot.draft()
    edited = gate.owner.decide("edit", card, {"message_text": "Tomorrow."}).json()
    for each in (card, edited):
        assert abs(expiry_of(each) - (morning + HALF_AN_HOUR)) < timedelta(seconds=5)


def test_its_time_starts_on_the_first_working_hour_after_its_approvers_are_back(gate):
    back = gate.services.today() + timedelta(days=3)
    gate.restart(working_hours={"days": {"mon-sun": "09:00-17:00"}})
    for name in gate.services.config.reviewers:
        gate.api("reviewer", name).request("PUT", "/absences/mine", json={"until": str(back)})
    assert f"{expiry_of(gate.bot.draft()):%F %H:%M}" == f"{back} 09:30"


def test_a_deadline_ends_the_night_early_and_rules_out_a_renewal(gate):
    close_for_today(gate)
    deadline = in_minutes(gate, 10)
    card = expired(gate, deadline=deadline)
    assert expiry_of(card) == datetime.fromisoformat(deadline)
    assert (refusal_of(renew(gate, card)), renewable(gate)) == ((409, "deadline_passed"), [])


def test_nothing_is_sent_after_the_deadline_although_it_was_approved(gate):
    card = gate.owner.approve(gate.bot.draft(deadline=in_minutes(gate, 10)))
    gate.pass_time(minutes=11)
    assert (gate.owner.status(card), gate.sent()) == ("expired", [])


def test_a_repeat_with_an_earlier_deadline_gives_one_card_that_keeps_it(gate):
    first, sooner = gate.bot.draft(), in_minutes(gate, 5)
    gate.bot.draft(deadline=sooner)
    gate.bot.draft(deadline=in_minutes(gate, 20))
    card = gate.card()
    assert (card["supersedes"], expiry_of(card)) == (first["id"], datetime.fromisoformat(sooner))


@pytest.mark.parametrize(
    "deadline", ["2020-01-01T00:00:00Z", "2999-01-01T09:00", "9999-12-31T23:00-12:00", 4e9, "4000"]
)
def test_a_deadline_that_is_past_or_unclear_is_refused(gate, deadline):
    refusal = gate.bot.propose(deadline=deadline)
    assert (refusal.status_code, refusal.json()["field"]) == (400, "deadline")


def test_a_renewal_is_one_new_card_of_the_agents_which_its_wait_follows(gate):
    old = expired(gate, **CLAIMS)
    assert (renewable(gate), gate.bot.decide("renew", old).status_code) == ([old["id"]], 403)

    with ThreadPoolExecutor(4) as pool:
        (new_id,) = set(pool.map(lambda _: renew(gate, old).json()["id"], range(4)))

    new = gate.card()
    expected = CLAIMS | {"id": new_id, "created_by": "bot", "message_hash": old["message_hash"]}
    assert new.items() >= (expected | {"renewed_by": "owner"}).items()
    assert (gate.bot.status(old), renewable(gate)) == ("expired", [])
    gate.owner.approve(new)
    gate.run_until_idle()
    followed = gate.bot.get(f"/approvals/{old['id']}/wait", until="finished").json()
    assert (followed["id"], followed["status"], len(gate.sent())) == (new_id, "sent", 1)


@pytest.mark.parametrize("was_edited", [False, True])
def test_a_draft_that_was_proposed_again_is_not_renewed(gate, was_edited):
    old = gate.bot.draft()
    if was_edited:
        old = gate.owner.decide("edit", old, {"message_text": "Tomorrow."}).json()
    gate.pass_time(minutes=31)
    gate.owner.approve(gate.bot.draft())
    gate.run_until_idle()
    assert (refusal_of(renew(gate, old)), renewable(gate)) == ((409, "proposed_again"), [])


def test_a_mail_that_was_proposed_again_in_other_words_is_not_renewed(gate):
    old = expired(gate, subject="Your parcel")
    gate.bot.draft(subject="Your invoice")
    assert renewable(gate) == [old["id"]]
    gate.bot.draft(subject="your parcel", message_text="It left today.")
    assert (refusal_of(renew(gate, old)), renewable(gate)) == ((409, "proposed_again"), [])


def test_two_mails_that_waited_side_by_side_are_both_renewed(gate):
    both = gate.bot.draft(message_text="One more thing."), expired(gate)
    assert [renew(gate, each).status_code for each in both] == [201, 201]


def test_a_renewal_and_a_later_draft_for_its_recipient_warn_of_each_other(gate):
    earlier = gate.owner.approve(gate.bot.draft(subject="Earlier"))
    gate.run_until_idle()
    renewed = renew(gate, expired(gate)).json()
    assert earlier["id"] not in warnings_on(gate, renewed)

    reworded = gate.bot.draft(subject="Once more", message_text="It left today.")
    assert reworded["id"] in warnings_on(gate, renewed)
    gate.owner.approve(renewed)
    gate.run_until_idle()
    assert f"was renewed, and has been sent ({renewed['id']})" in warnings_on(gate, reworded)
    assert warnings_on(gate, gate.bot.draft(recipient_id="ben@customer.example")) == ""


def test_an_agent_that_proposes_again_after_a_renewal_gets_the_renewal_for_a_day(gate):
    renewed = renew(gate, expired(gate)).json()
    edited = gate.owner.decide("edit", renewed, {"message_text": "Tomorrow."}).json()
    assert gate.bot.draft()["id"] == edited["id"]
    gate.owner.approve(edited)
    assert gate.bot.draft()["id"] == edited["id"]
    gate.pass_time(minutes=1)
    assert (gate.bot.draft()["status"], gate.owner.cards(), len(gate.sent())) == ("sent", [], 1)

    gate.pass_time(days=1)
    assert gate.bot.draft()["status"] == "pending"


def test_only_an_expired_draft_that_its_agent_still_wants_is_renewed(gate):
    assert refusal_of(renew(gate, gate.bot.draft(subject="Waits"))) == (409, "not_renewable")
    old = expired(gate)
    gate.bot.decide("cancel", old)
    assert refusal_of(renew(gate, old)) == (409, "deadline_passed")


def test_a_renewal_waits_for_a_person_whatever_rule_there_is(gate):
    old = expired(gate)
    rule = {"agent": "bot", "channel": "email", "recipient": old["recipient_id"], "max_per_hour": 9}
    gate.restart(outbound_messages={"auto_send": {"enabled": True, "rules": [rule]}})
    assert renew(gate, old).json()["status"] == "pending"


def test_a_renewal_stays_within_the_grant_as_it_is_now(gate):
    old = expired(gate)
    gate.restart(agents={"bot": {"recipients": ["*@shop.example"]}})
    assert (renew(gate, old).status_code, gate.owner.cards()) == (403, [])


def test_a_rotation_revokes_no_agent_but_revoking_the_rotated_token_does(gate):
    card = expired(gate)
    gate.api("agent", "bot")  # It keeps another token all along.
    token = gate.services.identify(gate.bot.token, ["agent"])
    rotated = credentials.rotate(gate.services, token, OWNER, None)
    assert not is_revoked(gate, card)

    credentials.revoke(gate.services, id_of(rotated), OWNER)
    assert is_revoked(gate, card)
    assert refusal_of(renew(gate, card)) == (409, "agent_revoked")


def test_an_agent_is_revoked_once_its_last_token_has_run_out_or_its_grant_is_gone(gate):
    card = gate.bot.draft()
    gate.bot.token = gate.services.issue_token("agent", "temp", timedelta(minutes=1))
    of_temp = gate.bot.draft(subject="Soon")
    gate.clock.advance(minutes=2)
    assert (is_revoked(gate, card), is_revoked(gate, of_temp)) == (False, True)

    gate.restart(agents={"bot": {"accounts": []}})
    assert is_revoked(gate, card)
