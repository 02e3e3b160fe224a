"""The traps of changing a Shopify order."""

import pytest

from sayso.channels.shopify import Settings
from sayso.errors import SaysoError
from sayso.gate.outcome import NotSent, Sent, Unknown
from sayso.gate.refusal import Refusal
from tests.support.emulators import shopify
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.emulators.shop import WRITE_SECRET
from tests.support.emulators.shopify import line, lines, money, transaction
from tests.support.record_sources import Shopify
from tests.support.shop_accounts import ShopAccount


@pytest.fixture
def shop(request, monkeypatch):
    monkeypatch.setattr("sayso.channels.shopify.send.JOB_PAUSES", (0, 0))
    return ShopAccount(Shopify(request))


@pytest.fixture
def changes(shop):
    return shop.server.changes


@pytest.mark.parametrize(("end", "outcome"), [("SUCCEEDED", Sent), ("FAILED", NotSent)])
def test_a_cancellation_is_unknown_until_its_job_has_ended(shop, changes, end, outcome):
    changes.jobs_end_as = "STARTED"
    assert isinstance(shop.send(shop.cancel()), Unknown) and shop.reconcile() is None

    changes.jobs_end_as = end
    changes.run_jobs()

    assert isinstance(shop.reconcile(), outcome) and shop.server.count("mutation") == 1


def test_a_job_that_fails_says_why(shop, changes):
    changes.jobs_end_as = "FAILED"

    outcome = shop.send(shop.cancel())

    assert isinstance(outcome, NotSent) and not outcome.retryable
    assert outcome.result["errors"] == ["A fulfilment is in the way."]
    assert shop.reconcile(after_a_crash=True) is None


def test_a_cancellation_by_the_staff_is_not_taken_for_ours(shop):
    shop.server.fail("mutation", DROP)
    shop.send(shop.cancel(refunds=False))

    shop.alter(cancelledAt="2026-03-05T10:00:00Z", cancellation={"staffNote": None})

    assert shop.reconcile() is None


def test_a_cancellation_whose_refund_fails_is_put_to_a_person(shop, changes):
    changes.refunds_end_as = "FAILURE"

    outcome = shop.send(shop.cancel())

    assert isinstance(outcome, Unknown) and "cancelled, but" in outcome.reason


@pytest.mark.parametrize(
    ("end", "outcome"), [("SUCCESS", Sent), ("FAILURE", NotSent), ("ERROR", type(None))]
)
def test_a_refund_counts_once_its_transaction_has_succeeded(shop, changes, end, outcome):
    changes.refunds_end_as = "PENDING"
    assert isinstance(shop.send(shop.refund("9.9")), Unknown) and shop.reconcile() is None
    assert str(shop.record.sale.refundable) == "50.00 EUR"

    changes.settle_refunds(end)

    assert isinstance(shop.reconcile(), outcome)


def test_a_refund_is_spread_over_the_payments_in_the_customers_currency(shop):
    paid = [transaction("SALE", "1000", "JPY", gateway="gift_card")]
    paid += [
        transaction("AUTHORIZATION", "4000", "JPY", 2),
        transaction("CAPTURE", "4000", "JPY", 3),
    ]
    shop.alter(presentmentCurrencyCode="JPY", transactions=paid)
    with pytest.raises(Refusal, match="decimals"):
        shop.prepare(shop.refund("1500.5"))

    assert shop.send(shop.refund("1500")).result["statuses"] == ["SUCCESS", "SUCCESS"]

    assert shop.writes == [("refund", 1500)] and shop.record.sale.refundable.amount == 3500


@pytest.mark.parametrize(("is_included", "price"), [(True, "18.00 EUR"), (False, "21.60 EUR")])
def test_an_items_price_is_after_discounts_and_with_tax(shop, is_included, price):
    more = {"discountAllocations": [{"allocatedAmountSet": money("3")}], "refundableQuantity": 2}
    mugs = line("Mug", 3, "30", taxLines=[{"priceSet": money("5.4")}], **more)
    shop.alter(taxesIncluded=is_included, lineItems=lines(mugs))

    assert str(shop.record.sale.items[0].amount) == price


def test_shopify_mails_the_customer_nothing(shop):
    shop.send(shop.refund())
    shop.send(shop.cancel())

    assert len(shop.writes) == 3 and not shop.server.mailed


@pytest.mark.parametrize("make", [ShopAccount.cancel, ShopAccount.move, ShopAccount.refund])
def test_a_refusal_is_final_and_keeps_its_words_without_the_token(shop, changes, make):
    changes.refusal = f"No, {WRITE_SECRET}."

    outcome = shop.send(make(shop))

    assert isinstance(outcome, NotSent) and not outcome.retryable
    assert outcome.result == {"errors": ["No, [redacted]."]}


def test_a_country_that_shopify_does_not_know_is_refused(shop):
    if not shopify.schema("2026-10"):
        pytest.skip(f"Shopify's schemas are not fetched: see {shopify.SCHEMAS} in .ci/run")

    outcome = shop.send(shop.move(country="UK"))

    assert isinstance(outcome, NotSent) and not outcome.retryable


def test_a_throttled_mutation_is_tried_again_after_the_pause(shop):
    action = shop.refund()
    shop.server.fail("mutation", shop.server.throttled(5))

    assert shop.send(action).retryable and shop.send(action).retryable and not shop.writes
    shop.clock.advance(seconds=5)
    assert isinstance(shop.send(action), Sent)


@pytest.mark.parametrize(
    "error",
    [
        {"extensions": {"code": "INTERNAL_SERVER_ERROR"}},
        {"extensions": {"code": "ACCESS_DENIED"}, "path": ["refundCreate", "refund", "id"]},
    ],
)
def test_an_error_that_may_follow_the_mutation_proves_nothing(shop, error):
    answer = Reply(200, {"errors": [{"message": "Words."} | error]})
    shop.server.fail("mutation", answer, after_accepting=True)

    assert isinstance(shop.send(shop.refund()), Unknown) and isinstance(shop.reconcile(), Sent)


def test_an_app_signs_in_again_when_its_token_is_revoked(shop):
    shop.configure(token=None, client_id=shopify.WRITE_CLIENT_ID, client_secret=WRITE_SECRET)
    shop.carrier.check()
    shop.server.access_tokens.clear()

    assert shop.send(shop.refund()).retryable and isinstance(shop.send(shop.refund()), Sent)


def test_the_check_names_just_the_scope_that_is_lacking(shop):
    shop.server.write_scopes = ["write_orders", "write_merchant_managed_fulfillment_orders"]

    with pytest.raises(SaysoError, match=r"lacks read_third_party_fulfillment_orders\."):
        shop.carrier.check()


@pytest.mark.parametrize("keys", [{}, {"client_id": "a"}, {"client_id": "a", "token": "b"}])
def test_an_account_needs_exactly_one_credential(keys):
    with pytest.raises(ValueError, match="set either"):
        Settings.model_validate({"kind": "shopify", "shop": "the-shop"} | keys)
