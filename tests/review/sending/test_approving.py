"""Actions are approved, edited and undone in one tap too."""

import json

import pytest

from tests.support.acting import Shopify
from tests.support.billing import ORDER
from tests.support.browser import Browser
from tests.support.composer import Form
from tests.support.shop import open_shop, open_tasks


@pytest.fixture
def site(site):
    return open_shop(site)


def form_of(sayso, card, action="/approve"):
    return Form(sayso, Browser(sayso), f"/cards/{card['id']}", action)


def test_an_untouched_call_is_approved_itself_and_once(sayso, billing):
    card = billing.draft("refund", ORDER | {"note": "one\ntwo"})
    form = form_of(sayso, card)

    for _ in range(2):
        form.send()

    assert [each["id"] for each in sayso.owner.cards("approved")] == [card["id"]]


def test_an_edited_argument_is_approved_in_one_tap_and_once(sayso, billing):
    form = form_of(sayso, billing.draft("refund", ORDER))

    for _ in range(2):
        form.send(**{"field.amount": "9.5"})

    (approved,) = sayso.owner.cards("approved")
    assert json.loads(approved["message_text"])["amount"] == 9.5


def test_an_edited_change_to_an_order_asks_for_a_second_look(sayso, request):
    Shopify(sayso, request).asks_to_cancel()
    form = form_of(sayso, sayso.card())
    (name,) = [each for each in form.values if each.startswith("field.")]

    answer = form.post(**{name: "false" if form[name] == "true" else "true"})

    assert answer.headers["location"] == f"/cards/{sayso.card()['id']}?done=look-again"


def test_an_undone_action_keeps_its_task_and_is_carried_out_once(sayso, request):
    shop = Shopify(sayso, request)
    shop.asks_to_cancel()
    card = sayso.card()
    form_of(sayso, card).send()
    shop.settle()

    Browser(sayso).submit(f"/cards/{card['id']}/undo")
    shop.settle(seconds=10)

    assert (shop.writes, [each.action_id for each in open_tasks(sayso)]) == (
        [],
        [sayso.card()["id"]],
    )
    form_of(sayso, sayso.card()).send()
    shop.settle(seconds=6)
    assert shop.writes == ["cancel", "refund"]


def test_a_double_tap_on_reject_gives_one_result(sayso):
    sayso.receive()
    form = form_of(sayso, sayso.card(), "/reject")

    places = {form.post().headers["location"] for _ in range(2)}

    assert places == {f"/mail/{sayso.last_mail()['id']}"}
