"""The traps of changing a WooCommerce order."""

import json
from decimal import Decimal

import pytest

from sayso.gate.outcome import NotSent, Sent, Unknown
from sayso.gate.refusal import Refusal
from tests.support.emulators.google_and_microsoft import DROP
from tests.support.emulators.woocommerce import error
from tests.support.record_sources import WooCommerce
from tests.support.shop_accounts import ShopAccount

REFUNDS = "POST .*/refunds"
ALL_OF_IT = ("refund", Decimal("59.90"))


@pytest.fixture
def shop(request):
    return ShopAccount(WooCommerce(request))


@pytest.mark.parametrize("speaks_english", [True, False])
@pytest.mark.parametrize("make", [ShopAccount.refund, ShopAccount.cancel])
def test_a_gateway_that_cannot_refund_fails_cleanly_despite_its_500(shop, make, speaks_english):
    shop.alter(payment_method="invoice")
    shop.server.speaks_english = speaks_english

    outcome = shop.send(make(shop))

    assert isinstance(outcome, NotSent) and not outcome.retryable and not shop.writes
    assert outcome.result["code"] == "woocommerce_rest_cannot_create_order_refund"


@pytest.mark.parametrize("fault", ["before", "after"])
@pytest.mark.parametrize("make", [ShopAccount.refund, ShopAccount.cancel])
def test_a_gateways_own_error_proves_nothing_although_no_refund_shows(shop, make, fault):
    shop.server.gateway_fault = fault

    outcome = shop.send(make(shop))

    assert isinstance(outcome, Unknown) and "perhaps after paying" in outcome.reason
    assert outcome.result["message"] == "The gateway did not answer."
    assert shop.reconcile() is None and "cancel" not in shop.writes


def test_a_refund_that_the_gateway_has_not_paid_does_not_count(shop):
    shop.server.fail(REFUNDS, DROP, after_accepting=True)
    shop.send(shop.refund())

    shop.server.refunds[501][0]["refunded_payment"] = False

    assert shop.reconcile() is None


def test_a_cancellation_goes_on_once_the_order_shows_its_unconfirmed_refund(shop):
    shop.server.fail(REFUNDS, DROP, after_accepting=True)

    assert isinstance(shop.send(shop.cancel()), Sent) and shop.writes == [ALL_OF_IT, "cancel"]


@pytest.mark.parametrize("stop", ["claim", DROP, error(401, "woocommerce_rest_cannot_edit")])
def test_a_cancellation_that_stops_after_its_refund_is_neither_failed_nor_done(shop, stop):
    if stop != "claim":
        shop.server.fail("PUT", stop)

    outcome = shop.send(shop.cancel(), lambda: stop != "claim" or not shop.writes)

    assert isinstance(outcome, Unknown) and "59.90 EUR is refunded, but" in outcome.reason
    assert shop.reconcile(after_a_crash=True) is None and shop.writes == [ALL_OF_IT]
    shop.alter(status="cancelled")
    assert isinstance(shop.reconcile(after_a_crash=True), Sent)


def test_an_items_tax_is_booked_as_tax(shop):
    shop.send(shop.refund_one_item())

    asked = json.loads(shop.server.requests[-1].body)
    tax = [{"id": 1, "refund_total": "4.78"}]
    assert asked["line_items"] == [
        {"id": 31, "quantity": 1, "refund_total": "25.17", "refund_tax": tax}
    ]
    assert (asked["amount"], asked["api_restock"]) == ("29.95", False)


def test_a_change_is_noted_once_for_the_staff_alone(shop):
    assert shop.send(shop.move(line2="<b>Flat 2")).file_copy_after is not None

    shop.file_copy()
    shop.file_copy()

    (note,) = shop.server.notes[501]
    assert "&lt;b&gt;Flat 2" in note["note"] and "5 Mill Lane" in note["note"]
    assert not shop.server.mailed


def test_a_site_that_does_not_see_https_takes_signed_writes(shop):
    shop.server.sees_https = False

    shop.carrier.check()

    assert isinstance(shop.send(shop.cancel()), Sent)


def test_a_cancellation_cannot_promise_not_to_restock(shop):
    with pytest.raises(Refusal, match="restocks every order"):
        shop.prepare(shop.cancel(restocks=False))
