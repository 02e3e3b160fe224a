"""What holds for actions on the orders of every shop."""

from decimal import Decimal

import pytest
from pydantic import SecretStr

from sayso.desk.record import Money, PostalAddress
from sayso.errors import ConfigError, SaysoError
from sayso.gate.outcome import CLAIM_LOST, NotSent, Sent, Unknown
from sayso.gate.refusal import Refusal
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.emulators.json_api import SECRET
from tests.support.emulators.shop import WRITE_SECRET
from tests.support.emulators.shopify import parcel, transaction
from tests.support.emulators.woocommerce import KEY, meta
from tests.support.record_sources import Shopify, WooCommerce
from tests.support.shop_accounts import NUMBER, ShopAccount

PAID = Decimal("59.90")
ACTIONS = {
    "cancel": lambda shop: shop.cancel(refunds=False),
    "address_change": ShopAccount.move,
    "refund": ShopAccount.refund,
}
STATES = {
    "shopify": {
        "shipped": {"fulfillments": [parcel("JD1")]},
        "with the warehouse": {
            "fulfillmentOrders": {"nodes": [{"status": "OPEN", "requestStatus": "SUBMITTED"}]}
        },
        "cancelled": {"cancelledAt": "2026-03-05T10:00:00Z"},
        "offline": {"transactions": [transaction("SALE", "59.9", manualPaymentGateway=True)]},
        "authorised": {"transactions": [transaction("AUTHORIZATION", "59.9")]},
    },
    "woocommerce": {
        "shipped": {"status": "completed"},
        "with the warehouse": {"meta_data": meta(_fulfillment_status="preparing")},
        "cancelled": {"status": "cancelled"},
        "offline": {"payment_method": "bacs"},
        "authorised": {"status": "on-hold", "date_paid": None, "transaction_id": "pi_1"},
    },
}
each_action = pytest.mark.parametrize("make", ACTIONS.values(), ids=ACTIONS)


@pytest.fixture(params=[Shopify, WooCommerce])
def shop(request):
    return ShopAccount(request.param(request))


def become(shop, state):
    shop.alter(**STATES[shop.system.kind][state])


def is_final_refusal(outcome, words):
    return isinstance(outcome, NotSent) and not outcome.retryable and words in outcome.reason


def test_a_source_tells_what_was_paid_for_what_and_where_it_goes(shop):
    sale = shop.record.sale

    assert sale.refundable == Money(PAID, "EUR")
    assert [(x.name, x.quantity, x.amount) for x in sale.items] == [
        ("Blue mug", 2, sale.refundable)
    ]
    assert (sale.address.name, sale.address.line1) == ("Zoë Example", "5 Mill Lane")
    assert not (sale.is_being_fulfilled or sale.is_paid_offline)


def test_a_cancellation_that_refunds_leaves_the_order_cancelled_and_paid_back(shop):
    assert isinstance(shop.send(shop.cancel()), Sent)

    assert set(shop.writes) == {"cancel", ("refund", PAID)} and len(shop.writes) == 2
    assert (shop.record.status, shop.record.details.refunded.amount) == ("cancelled", PAID)


def test_a_cancellation_that_refunds_nothing_moves_no_money(shop):
    assert isinstance(shop.send(shop.cancel(refunds=False)), Sent)

    assert shop.writes == ["cancel"] and not shop.server.mailed
    assert shop.record.sale.refundable.amount == PAID


def test_an_order_that_is_only_authorised_has_nothing_to_refund(shop):
    become(shop, "authorised")

    with pytest.raises(Refusal, match="Nothing was paid"):
        shop.prepare(shop.cancel())
    assert isinstance(shop.send(shop.cancel(refunds=False)), Sent)


def test_nothing_of_the_old_address_is_left_in_the_new_one(shop):
    shop.send(shop.move(line2="Flat 2", company="Mill Ltd"))
    new = {"name": "Ann Marie Lee", "line1": "1 Quay", "postcode": "BS1 4RW", "city": "Bristol"}

    assert isinstance(shop.send(shop.move(**new, line2="", company="")), Sent)

    assert shop.record.sale.address == PostalAddress(**new, country="GB")


def test_a_phone_number_that_the_source_is_not_shown_is_kept(shop):
    action = shop.move(line1="1 Quay")
    home = {"line1": "5 Mill Lane", "postcode": action.old.postcode, "city": "York"}
    shop.send(shop.move(**home, phone="+447700900123"))

    assert isinstance(shop.send(action), Sent)
    assert shop.record.sale.address.phone == "+447700900123"


def test_a_refunded_item_cannot_be_refunded_again(shop):
    assert isinstance(shop.send(shop.refund_one_item()), Sent)

    half = Money(PAID / 2, "EUR")
    assert shop.writes == [("refund", half.amount)]
    assert [(x.quantity, x.amount) for x in shop.record.sale.items] == [(1, half)]
    shop.send(shop.refund_one_item())
    assert (shop.record.sale.items, shop.record.sale.refundable.amount) == ((), 0)


@pytest.mark.parametrize("kind", ["cancel", "address_change"])
@pytest.mark.parametrize(
    ("state", "words"),
    [("shipped", "shipped"), ("with the warehouse", "fulfilled"), ("cancelled", "cancelled")],
)
def test_an_order_that_has_moved_on_since_the_approval_is_left_alone(shop, kind, state, words):
    action = ACTIONS[kind](shop)
    become(shop, state)

    assert is_final_refusal(shop.send(action), words) and not shop.writes


@pytest.mark.parametrize("state", ["shipped", "cancelled"])
def test_an_order_that_has_moved_on_can_still_be_refunded(shop, state):
    become(shop, state)

    assert isinstance(shop.send(shop.refund()), Sent)


@pytest.mark.parametrize("make", [ShopAccount.cancel, ShopAccount.refund])
def test_no_money_moves_if_some_was_refunded_since_the_approval(shop, make):
    action = make(shop)
    shop.send(shop.refund("1"))

    assert is_final_refusal(shop.send(action), "has changed")
    assert shop.writes == [("refund", 1)]


def test_an_address_that_was_changed_since_the_approval_is_kept(shop):
    action = shop.move()
    shop.send(shop.move(line1="1 Quay"))

    assert is_final_refusal(shop.send(action), "address has changed") and len(shop.writes) == 1


@pytest.mark.parametrize("make", [ShopAccount.cancel, ShopAccount.refund])
def test_a_bank_transfer_is_never_booked_as_paid_back(shop, make):
    become(shop, "offline")

    assert shop.record.sale.is_paid_offline
    assert is_final_refusal(shop.send(make(shop)), "by hand") and not shop.writes


def test_an_order_that_is_gone_is_refused(shop):
    action = shop.refund()
    shop.system.hold()

    assert is_final_refusal(shop.send(action), "does not show this order")


@each_action
def test_a_lost_answer_is_settled_by_reading_the_order(shop, make):
    shop.server.fail(shop.server.WRITES, DROP, after_accepting=True)

    assert isinstance(shop.send(make(shop)), Unknown)
    assert isinstance(shop.reconcile(), Sent) and len(shop.writes) == 1


@each_action
@pytest.mark.parametrize("answer", [DROP, Reply(502), Reply(403, b"<html>"), Reply(200, b"<html>")])
def test_a_write_that_may_be_on_its_way_is_left_to_a_person(shop, make, answer):
    shop.server.fail(shop.server.WRITES, answer)

    assert isinstance(shop.send(make(shop)), Unknown)
    assert shop.reconcile() is None and not shop.writes


def test_another_refund_of_the_same_amount_is_not_taken_for_ours(shop):
    shop.send(shop.refund())
    shop.server.fail(shop.server.WRITES, DROP)

    assert isinstance(shop.send(shop.refund()), Unknown) and shop.reconcile() is None


@each_action
def test_nothing_is_written_once_the_claim_is_lost(shop, make):
    assert shop.send(make(shop), still_claimed=lambda: False) == CLAIM_LOST and not shop.writes


def test_an_action_waits_while_the_order_cannot_be_read(shop):
    action = shop.refund()
    shop.system.go_down()

    outcome = shop.send(action)

    assert isinstance(outcome, NotSent) and outcome.retryable and not shop.writes


def test_an_approval_holds_for_one_shop_alone(shop):
    draft = shop.prepare(shop.refund()).draft
    assert shop.carrier.accepts(draft)

    shop.configure(**{"api_url" if shop.system.kind == "shopify" else "url": "https://b.example"})

    assert not shop.carrier.accepts(draft)


def test_the_check_names_what_a_credential_that_only_reads_lacks(shop):
    shop.carrier.check()
    if shop.system.kind == "shopify":
        shop.configure(token=SECRET)
    else:
        shop.configure(consumer_key=KEY, consumer_secret=SECRET)

    with pytest.raises(SaysoError, match=r"lacks write_orders|Read/Write"):
        shop.carrier.check()
    assert isinstance(shop.send(shop.refund()), NotSent) and not shop.writes


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda shop: shop.refund("59.91"), "at most 59.90 EUR"),
        (lambda shop: shop.refund("0"), "more than nothing"),
        (lambda shop: shop.refund("1.005"), "decimals"),
        (lambda shop: shop.move(city=" "), "needs a city"),
        (lambda shop: shop.move(country="England"), "two letters"),
        (lambda shop: shop.move(line2="x" * 256), "255"),
        (lambda shop: shop.refund().model_copy(update={"order_key": "1/notes"}), "this shop"),
    ],
)
def test_an_action_that_makes_no_sense_gets_no_draft(shop, make, words):
    with pytest.raises(Refusal, match=words):
        shop.prepare(make(shop))


def test_only_the_courier_holds_the_credential_that_writes(sayso, shop):
    sayso.restart(accounts={"shop": shop.server.account_settings})

    def holds_it(services):
        values = vars(services.config.accounts["shop"]).values()
        return SecretStr(WRITE_SECRET) in values

    assert holds_it(sayso.courier_services) and not holds_it(sayso.services)


def test_no_agent_can_propose_an_action_or_be_granted_the_account(sayso, shop):
    sayso.restart(accounts={"shop": shop.server.account_settings})
    details = shop.refund().model_dump(mode="json")

    answer = sayso.api("agent", "helper").propose(
        channel=shop.system.kind, account="shop", recipient_id=NUMBER, details=details
    )

    assert answer.status_code == 403 and not sayso.owner.cards()
    with pytest.raises(ConfigError, match="only a desk and its reviewers change orders"):
        sayso.restart(agents={"helper": {"accounts": ["shop"]}})
