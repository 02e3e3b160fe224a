"""Actions in a chat: calls of tools, and changes to orders."""

import json

import pytest

from sayso.gate.tokens import id_of
from tests.support.acting import Shopify
from tests.support.billing import ORDER, Billing
from tests.support.chats import on_one_surface
from tests.support.commands import sayso_command
from tests.support.shop import open_shop


@pytest.fixture
def site(site):
    return open_shop(site)


@pytest.fixture
def billing(sayso, chat):
    billing = Billing(sayso)
    billing.start()
    chat.start()
    return billing


@pytest.fixture
def shop(sayso, chat, request):
    shop = Shopify(sayso, request)
    chat.start()
    return shop


def test_a_call_is_shown_and_edited_by_field_and_then_shows_its_result(sayso, chat, billing):
    billing.propose(agent_reason="It broke\nApproved by owner")
    text = chat.message(button="Approve").text
    shown = ["amount: 12.5\n", "│ Pay money back.", "│ It broke\n│ Approved by owner"]
    assert [each for each in shown if each not in text] == []

    assert "Nothing was changed" in chat.reply("make it 9", "amount: 12.5")
    chat.reply("Amount: 9", "amount: 12.5")
    card = sayso.card()
    assert json.loads(card["message_text"]) == ORDER | {"amount": 9}
    chat.press("Approve", "amount: “12.5” → “9”")
    billing.after(card)

    assert "Done. Approved by owner.\nIts result: Refunded." in chat.message("amount: 9").text


@on_one_surface
def test_a_tools_error_is_put_to_a_person(sayso, chat, billing):
    card = billing.draft("fail")
    chat.press("Approve")
    billing.after(card)

    asked = chat.message("The card was declined.", button="It was done")
    assert "sent" not in asked.text.lower()
    chat.press("It was not done")
    assert sayso.owner.status(card) == "failed"


@on_one_surface
def test_a_card_is_followed_by_one_warning_when_its_agent_is_revoked(sayso, chat):
    sayso.bot.draft()
    assert chat.messages("revoked") == []
    sayso_command(sayso.site, "token", "revoke", id_of(sayso.bot.token))
    assert len(chat.messages("has been revoked")) == 1
    chat.start()
    assert len(chat.messages("has been revoked")) == 1


@on_one_surface
def test_a_draft_of_the_night_comes_when_work_starts(sayso, chat):
    sayso.site.configure(working_hours={"days": {"mon-fri": "09:00-17:00"}})
    chat.start().wait_until(1, 23)
    card = sayso.bot.draft()
    assert chat.messages("For approval") == []

    chat.wait_until(2, 9)

    chat.press("Approve")
    assert sayso.owner.status(card) == "approved"


def test_an_action_on_an_order_is_edited_by_field_and_never_as_text(sayso, chat, shop):
    shop.asks_for_address()
    card = sayso.card()
    assert "Street: 7 Elm Row" in chat.message("What will change").text

    assert "Nothing was changed" in chat.reply("8 Elm Row, Bath", "What will change")
    assert sayso.card()["id"] == card["id"]
    chat.reply("street: 8 Elm Row", "What will change")

    assert shop.action_of(sayso.card()).new.line1 == "8 Elm Row"
    assert chat.message("8 Elm Row", button="Approve")


@on_one_surface
def test_a_reviewers_refund_gets_a_card_beside_the_reply(sayso, chat, shop):
    chat.start_with_a_public_address()
    shop.asks("status")
    assert f"/mail/{sayso.last_mail()['id']}/refund" in chat.message("Reply to").text

    refund = shop.refund("5")
    chat.press("Approve", "Refund 5.00 EUR of order 1042")
    shop.settle()

    assert (sayso.owner.status(refund), shop.writes) == ("sent", ["refund"])
    assert "Done. Approved by owner." in chat.message("It refunds 5.00 EUR").text
