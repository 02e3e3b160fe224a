"""Only a reviewer starts a refund, and never for more than was paid and not yet refunded."""

import pytest

from sayso.gate.actor import Actor
from sayso.gate.refusal import Refusal
from tests.support.acting import SHOPS, SYSTEMS, MappedEndpoint
from tests.support.emulators.google_and_microsoft import Reply
from tests.support.shop import OWNER, open_shop, open_tasks, send_card

COMPLAINT = "Order 1042 cost more than your page said."


@pytest.fixture
def site(local_site):
    return open_shop(local_site)


@pytest.fixture
def mapped(sayso, request):
    desk = MappedEndpoint(sayso, request)
    desk.asks("complaint", text=COMPLAINT)
    return desk


def left_to_refund(sayso):
    _, sale = sayso.services.refunds.sale_of(sayso.last_mail()["id"], OWNER)
    return str(sale.refundable)


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_amount_is_refunded_from_a_stop_and_confirmed_with_no_playbook(sayso, request, system):
    desk = system(sayso, request)
    desk.configure(playbooks={"status": {}})
    desk.asks("complaint", text=COMPLAINT)
    card = desk.refund("12.50")
    desk.settle(minutes=1)
    assert (desk.writes, desk.reply_cards()) == ([], [])

    desk.carry_out(card)

    assert ("12.50" in send_card(sayso), desk.writes) == (True, ["refund"])
    assert (left_to_refund(sayso), open_tasks(sayso), sayso.owner.cards()) == ("47.40 EUR", [], [])


@pytest.mark.parametrize("system", SHOPS)
def test_items_are_refunded_at_what_was_paid_for_them(sayso, request, system):
    desk = system(sayso, request)
    desk.asks("complaint", text=COMPLAINT)
    _, sale = sayso.services.refunds.sale_of(sayso.last_mail()["id"], OWNER)
    (mugs,) = sale.items
    for wrong in ({mugs.key: 3}, {mugs.key: -1}, {mugs.key: 0}, {"another": 1}):
        with pytest.raises(Refusal):
            desk.refund(quantities=wrong)
    desk.carry_out(desk.refund(quantities={mugs.key: 1}))
    assert left_to_refund(sayso) == "29.95 EUR"


@pytest.mark.parametrize("amount", ["59.91", "0", "-1", "1.001", "NaN", "Infinity", "1e999", None])
def test_a_senseless_amount_makes_no_card_and_no_task(sayso, mapped, amount):
    with pytest.raises(Refusal) as refused:
        mapped.refund(amount)
    assert (refused.value.status, sayso.owner.cards(), open_tasks(sayso)) == (400, [], [])


@pytest.mark.parametrize("state", ["pending", "send_unknown", "sent"])
def test_a_refund_that_the_record_does_not_show_counts_against_the_next(sayso, mapped, state):
    mapped.lags = True
    first = mapped.refund("40")
    if state == "send_unknown":
        mapped.endpoint.fail("POST /refund", Reply(500, b"Oops"))
    if state != "pending":
        mapped.carry_out(first)
    assert (sayso.owner.status(first), left_to_refund(sayso)) == (state, "19.90 EUR")
    with pytest.raises(Refusal, match=r"at most 19\.90 EUR"):
        mapped.refund("20")

    second = mapped.refund("10")
    with pytest.raises(Refusal, match=r"at most 19\.90 EUR"):
        sayso.services.decisions.edit(second["id"], OWNER, second["message_hash"], {"amount": "20"})
    assert mapped.reply_cards() == []


def test_an_edited_amount_is_what_moves_and_what_is_confirmed(sayso, mapped):
    card = mapped.refund("40")
    sayso.services.decisions.edit(card["id"], OWNER, card["message_hash"], {"amount": "4,10"})
    mapped.carry_out()
    assert mapped.calls == [("refund", {"order": "1042", "amount": 4.1})]
    assert "4.10" in send_card(sayso)


def test_a_rejected_refund_leaves_the_mail_as_it_was(sayso, mapped):
    before = sayso.last_mail()
    sayso.owner.decide("reject", mapped.refund("40"))
    mapped.settle(minutes=1)
    assert (open_tasks(sayso), sayso.owner.cards()) == ([], [])
    assert sayso.last_mail()["reasons"] == before["reasons"]


def test_a_refund_that_another_overtakes_keeps_its_task_and_is_not_confirmed(sayso, mapped):
    first, second = mapped.refund("10"), mapped.refund("5")
    mapped.carry_out(first)
    sayso.owner.decide("approve", second)
    mapped.settle(minutes=1)
    assert (sayso.owner.status(second), mapped.writes) == ("superseded", ["refund"])
    assert [each.action_id for each in open_tasks(sayso)] == [second["id"]]


def test_a_refund_closes_the_task_of_a_customer_who_asked_after_it(sayso, request):
    desk = MappedEndpoint(sayso, request)
    desk.asks("refund_status", text="Where is my refund for order 1042?")
    send_card(sayso)
    desk.carry_out(desk.refund("20"))
    assert ("20.00" in send_card(sayso), open_tasks(sayso), sayso.owner.cards()) == (True, [], [])


def test_nobody_but_a_reviewer_starts_one_and_only_for_an_order(sayso, mapped):
    with pytest.raises(Refusal) as refused:
        sayso.services.refunds.sale_of(sayso.last_mail()["id"], Actor("agent", "bot"))
    assert refused.value.status == 403
    mapped.asks("complaint", text="Your shop is awful.", sender="bob@customer.example")
    with pytest.raises(Refusal, match="has no order"):
        mapped.refund("1")


def test_each_confirmation_names_its_own_refund_and_not_the_sum(sayso, mapped):
    for amount in ("12.50", "10.00"):
        mapped.carry_out(mapped.refund(amount))
        assert amount in send_card(sayso)


@pytest.mark.parametrize("amount", ["10", "59.90"])
def test_a_refund_that_is_started_twice_has_one_card(sayso, mapped, amount):
    first = mapped.refund(amount)
    assert mapped.refund(amount)["id"] == first["id"]
    sayso.owner.approve(first)
    assert mapped.refund(amount)["id"] == first["id"]
    mapped.settle()
    assert (mapped.writes, mapped.action_cards(), open_tasks(sayso)) == (["refund"], [], [])


def test_an_agent_proposes_a_mapped_call_only_if_its_grant_names_the_account(sayso, mapped):
    call = {"channel": "http", "account": "shop", "recipient_id": "refund", "message_text": "{}"}
    refused = sayso.bot.post("/approvals", call)
    assert (refused.status_code, "`accounts`" in refused.text) == (403, True)
    sayso.restart(agents={"bot": {"accounts": ["shop"]}})
    assert sayso.bot.post("/approvals", call).status_code == 201


@pytest.mark.parametrize("system", SHOPS)
def test_a_cancellation_confirms_only_what_it_refunded_itself(sayso, request, system):
    desk = system(sayso, request)
    desk.asks("complaint", text=COMPLAINT)
    desk.carry_out(desk.refund("10"))
    send_card(sayso)
    desk.asks_to_cancel()
    desk.carry_out()
    assert "49.90" in send_card(sayso)
