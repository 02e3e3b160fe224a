"""Refunds and tool calls over the HTTP API."""

import json

import pytest

from sayso import Client, Refused
from tests.support.acting import NUMBER, MappedTool, Shopify


@pytest.fixture
def tool(gate, request):
    desk = MappedTool(gate, request)
    gate.restart(accounts={"billing": desk.account}, desk={"actions": None})
    gate.run_courier_job("publish billing")
    return desk.tools


def call(gate, arguments):
    fields = {"channel": "mcp", "account": "billing", "recipient_id": "refund", "subject": ""}
    return gate.bot.draft(**fields, message_text=arguments)


def test_a_reviewer_refunds_items_but_never_more_than_is_left(sayso, request):
    shop = Shopify(sayso, request)
    sayso.receive(text=f"Where is order {NUMBER}?")
    path = f"/inbound/{sayso.last_mail()['id']}/refund"
    left = sayso.owner.get(path).json()
    assert (left["request_id"], left["refundable"]["amount"]) == (NUMBER, "59.90")
    assert sayso.bot.post(path, {"amount": "1"}).status_code == 403
    for wrong in ({}, {"amount": "59.91"}, {"amount": "1,50"}, {"items": {"none": 1}}):
        assert sayso.owner.post(path, wrong).status_code == 400

    card = sayso.owner.post(path, {"items": {left["items"][0]["key"]: 1}}).json()
    assert (card["status"], shop.writes) == ("pending", [])
    assert (shop.carry_out(card)["status_text"], shop.writes) == ("Done.", ["refund"])


def test_the_client_starts_a_refund_only_with_an_approvers_token(served, client, request):
    Shopify(served, request)
    served.receive(text=f"Where is order {NUMBER}?")
    mail_id = served.last_mail()["id"]
    with pytest.raises(Refused):
        client.refund(mail_id, "12.50")
    with Client(token=served.owner.token) as owner:
        assert "12.50" in owner.refund(mail_id, "12.50").message_text


def test_a_call_is_edited_by_the_fields_that_are_listed(gate, tool):
    card = call(gate, '{"order": "1042", "amount": 5}')
    fields = gate.owner.get(f"/approvals/{card['id']}/fields").json()["items"]
    amount = next(each["name"] for each in fields if each["value"] == "5")
    both = {"message_text": "{}", "fields": {amount: "4"}}
    assert gate.owner.decide("edit", card, both).status_code == 400
    edited = gate.owner.decide("edit", card, {"fields": {amount: "4"}}).json()
    assert json.loads(edited["message_text"]) == {"order": "1042", "amount": 4}


def test_a_call_is_the_same_in_whatever_order_its_arguments_are_repeated(gate, tool):
    renewed, repeated = (call(gate, f'{{"order": "{each}", "amount": 5}}') for each in "12")
    gate.pass_time(minutes=31)
    renewal = gate.owner.decide("renew", renewed).json()

    assert call(gate, '{"amount":5,"order":"1"}')["id"] == renewal["id"]
    call(gate, '{"amount":5,"order":"2"}')
    assert gate.owner.decide("renew", repeated).json()["reason"] == "proposed_again"


def test_a_call_is_not_renewed_once_its_tool_has_changed(gate, tool):
    old = call(gate, "{}")
    gate.pass_time(minutes=31)
    tool.offer({"name": "refund", "description": "Pays twice", "inputSchema": {"type": "object"}})
    gate.restart()
    gate.run_courier_job("publish billing")
    assert (gate.owner.decide("renew", old).status_code, gate.owner.cards()) == (409, [])
