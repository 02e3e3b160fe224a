"""What a customer is told of a Shopify order, and what its owner is told of the app."""

import pytest

from sayso.desk.record import SourceMisconfigured
from sayso.desk.statuses import meaning_of
from sayso.inbox.decide import MAX_LOOKUP_RETRIES
from sayso.records.shopify import Settings, orders
from tests.support.commands import sayso_command
from tests.support.emulators import shopify
from tests.support.emulators.json_api import SECRET, Order
from tests.support.emulators.shopify import line, lines, parcel, transaction
from tests.support.record_sources import Shopify

PAYMENT, STAGE = "displayFinancialStatus", "displayFulfillmentStatus"
VERSION = Settings.model_fields["api_version"].default
DUE = "2026-03-10T15:00:00Z"
FACTS = {"due": "estimated_delivery", "tracking": "tracking_number"}


@pytest.fixture
def shop(request):
    shop = Shopify(request)
    shop.hold(Order("#2040", day="2026-01-05"), Order("#2041"), Order("#2042"))
    return shop


@pytest.fixture
def desk(sayso, shop):
    sayso.restart(records={"requests": {"kind": "shopify"} | shop.keys})
    return sayso


@pytest.fixture
def schema():
    return shopify.schema(VERSION) or pytest.skip(
        f"Shopify's schemas are not fetched: see {shopify.SCHEMAS} in .ci/run"
    )


def fulfilled(*shown, stage="FULFILLED", status="SUCCESS"):
    parcels = [parcel(f"JD{n}", status, each, DUE) for n, each in enumerate(shown)]
    return {STAGE: stage, "fulfillments": parcels}


def facts_of(shop, fields):
    shop.server.altered["#2041"] = fields
    (record,) = shop.open(facts=FACTS).lookup("2041")
    return record.facts


def details_of(shop, fields):
    shop.server.altered["#2041"] = fields
    (record,) = shop.open().lookup("2041")
    return {name: text for name, text in record.details.as_text().items() if text}


def refund(amount, day, status="SUCCESS", kind="REFUND"):
    moment = f"2026-03-{day}T15:00:00Z"
    return transaction(kind, amount, status=status, processedAt=moment)


def outcome_of(desk, text):
    desk.receive(text, subject="A question")
    return desk.last_mail()["reasons"], desk.last_mail()["request_id"]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        (fulfilled("DELAYED"), "delayed"),
        (fulfilled("DELIVERED", "DELAYED"), "delayed"),
        (fulfilled("DELAYED", stage="PARTIALLY_FULFILLED"), "delayed"),
        (fulfilled("DELAYED") | {PAYMENT: "PARTIALLY_REFUNDED"}, "delayed, partly refunded"),
        (fulfilled("ATTEMPTED_DELIVERY"), "not delivered"),
        (fulfilled("LABEL_PRINTED", "LABEL_PURCHASED", "CONFIRMED"), "label created"),
        (fulfilled("LABEL_PRINTED", stage="PARTIALLY_FULFILLED"), "being prepared"),
        (fulfilled("LABEL_PURCHASED", "IN_TRANSIT"), "partly shipped"),
        (fulfilled("SUBMITTED"), "being prepared"),
        (fulfilled(None, status="PENDING"), "being prepared"),
    ],
)
def test_a_parcel_that_is_late_or_has_not_left_is_not_shipped_and_has_no_estimate(
    shop, fields, status
):
    facts = facts_of(shop, fields)
    assert (facts["status"], facts["due"]) == (status, "")


@pytest.mark.parametrize("shown", ["FULFILLED", "IN_TRANSIT", "CARRIER_PICKED_UP", None])
def test_a_parcel_under_way_keeps_the_facts_that_waiting_cards_were_signed_with(shop, shown):
    expected = {"status": "shipped", "name": "Zoë Example", "due": "2026-03-10", "tracking": "JD0"}
    assert facts_of(shop, fulfilled(shown)) == expected


@pytest.mark.parametrize(
    ("payment", "status"), [("PAID", "nothing to ship"), ("PENDING", "awaiting payment")]
)
def test_an_order_with_nothing_to_ship_does_not_hide_its_payment(shop, payment, status):
    assert facts_of(shop, {STAGE: "FULFILLMENT_NOT_REQUIRED", PAYMENT: payment})["status"] == status


def test_a_german_customer_is_told_in_german_that_the_parcel_is_late(desk, shop):
    shop.server.altered["#2041"] = fulfilled("DELAYED")
    desk.classifier.says(language="de")
    desk.receive("Wo bleibt meine Bestellung 2041?", subject="Frage")
    assert "verspätet" in desk.card()["message_text"]


@pytest.mark.parametrize(
    "fields",
    [
        fulfilled("LABEL_VOIDED"),
        fulfilled("FAILURE", status="ERROR"),
        fulfilled("IN_TRANSIT", "RETURNED") | {PAYMENT: "PARTIALLY_REFUNDED"},
        fulfilled("IN_TRANSIT", status="SUSPENDED"),
        {STAGE: "COMPLETED"},
        {PAYMENT: "CHARGED_BACK"},
    ],
)
def test_a_voided_label_or_a_value_that_shopify_adds_stops_for_a_person(desk, shop, fields):
    shop.server.is_newer_than_its_schema = True
    shop.server.altered["#2041"] = fields
    assert outcome_of(desk, "Where is order 2041?") == (["unknown_status"], "#2041")


def test_an_order_has_its_details_with_the_days_of_the_shops_time_zone(shop):
    arrived = parcel("JD0042", shown="DELIVERED", due=DUE) | {"deliveredAt": "2026-03-09T01:00:00Z"}
    transactions = [refund("59.9", "04", kind="SALE"), refund("5", "11"), refund("3.5", "12")]
    fields = {
        STAGE: "FULFILLED",
        "fulfillments": [arrived, parcel("OLD1", status="CANCELLED")],
        "lineItems": lines(line("Mug", 2, unfulfilledQuantity=0), line("Jug", currentQuantity=0)),
        "transactions": [*transactions, refund("9", "13", status="PENDING")],
    }
    assert details_of(shop, fields) == {
        "shipped_on": "2026-03-05",
        "delivered_on": "2026-03-08",
        "estimated_on": "2026-03-10",
        "refunded_on": "2026-03-12",
        "parcels": "DHL JD0042 https://dhl.example/JD0042",
        "items": "2 x Mug (shipped)",
        "total": "59.90 EUR",
        "refunded": "8.50 EUR",
        "address": "5 Mill Lane, York YO1 7HH, United Kingdom",
    }


@pytest.mark.parametrize(
    ("shown", "items", "shipped_on"),
    [
        (["IN_TRANSIT"], "1 x Mug (not shipped); 2 x Mug (shipped)", "2026-03-05"),
        (["LABEL_PRINTED"], "3 x Mug (not shipped)", None),
        (["LABEL_PRINTED", "IN_TRANSIT"], "3 x Mug", "2026-03-05"),
    ],
)
def test_an_item_with_only_a_label_has_not_left(shop, shown, items, shipped_on):
    fields = fulfilled(*shown, stage="PARTIALLY_FULFILLED")
    found = details_of(shop, fields | {"lineItems": lines(line("Mug", 3, unfulfilledQuantity=1))})
    assert (found["items"], found.get("shipped_on")) == (items, shipped_on)


def test_an_order_is_not_delivered_while_one_parcel_is_under_way(shop):
    arrived = parcel("JD0042", shown="DELIVERED") | {"deliveredAt": DUE}
    assert "delivered_on" not in details_of(shop, {"fulfillments": [arrived, parcel("JD0043")]})


def test_a_list_of_items_that_goes_on_is_not_stated(shop):
    found = details_of(shop, {"lineItems": lines(line("Mug"), has_more=True)})
    assert found["items"] == "(unreadable)"


def test_an_app_that_may_not_read_addresses_gets_all_else(shop):
    whole = details_of(shop, {})
    shop.server.shows_addresses = False
    assert whole.pop("address") and details_of(shop, {}) == whole


def test_without_the_scope_for_old_orders_a_contacts_list_is_that_of_60_days(shop):
    shop.server.scopes = ["read_orders"]
    found = shop.open().all_of("ada@customer.example")
    assert sorted(each.id for each in found) == ["#2041", "#2042"]


def test_the_emulator_refuses_a_query_that_costs_too_much(shop, monkeypatch):
    dear = orders.ORDERS.replace("first: 10", "first: 20")
    monkeypatch.setattr("sayso.records.shopify.ORDERS", dear)
    with pytest.raises(SourceMisconfigured, match="refused the query"):
        shop.open().id_shapes()


def test_the_number_of_a_voided_label_is_no_tracking(shop):
    assert facts_of(shop, fulfilled("LABEL_VOIDED", "IN_TRANSIT"))["tracking"] == "JD1"


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("7KQ2MZ4TA", "Where is my order? The confirmation number is 7KQ2MZ4TA."),
        ("M4TQZ2K7A", "Wo bleibt die Bestellung #m4tqz2k7a?"),
        ("WQXZKRTPL", "Any news on confirmation #WQXZKRTPL, PLEASE?"),
        ("7KQ2MZ4TA", "Where is order #2041 (confirmation 7KQ2MZ4TA)?"),
    ],
)
def test_a_mail_that_cites_the_confirmation_number_is_answered(desk, shop, code, text):
    shop.server.altered["#2041"] = {"confirmationNumber": code}
    assert outcome_of(desk, text) == ([], "#2041")
    desk.owner.approve(desk.card())
    desk.run_until_idle()
    assert len(desk.sent()) == 1


def test_a_confirmation_number_of_two_orders_stops_and_a_part_of_one_finds_none(desk, shop):
    shop.server.altered = {key: {"confirmationNumber": "7KQ2MZ4TA"} for key in ("#2041", "#2042")}
    assert outcome_of(desk, "Where is order 7KQ2MZ4TA?")[0] == ["multiple_matching_records"]
    assert shop.open().lookup("7KQ2MZ4") == []


@pytest.mark.parametrize(
    ("scopes", "number", "reason"),
    [
        (["read_orders"], "2040", "lookup_failed"),
        (["read_orders"], "2099", "no_matching_record"),
        (["read_orders", "read_all_orders"], "2001", "no_matching_record"),
    ],
)
def test_only_an_order_that_cannot_be_hidden_by_its_age_is_no_such_record(
    desk, shop, scopes, number, reason
):
    shop.server.scopes = scopes
    desk.receive(f"Where is order {number}?", subject="A question")
    for _ in range(MAX_LOOKUP_RETRIES):
        desk.pass_time(seconds=2)
    assert desk.last_mail()["reasons"] == [reason]


def test_the_owner_is_told_why_an_old_order_is_not_found(desk, shop):
    assert "read_all_orders" not in sayso_command(desk.site, "records", "check").out
    shop.server.scopes = ["read_orders"]
    assert "`read_all_orders`" in sayso_command(desk.site, "records", "check").out
    assert "last 60 days" in sayso_command(desk.site, "records", "lookup", "2040").err


def test_a_retired_api_version_goes_on_working_and_is_named(shop):
    current, retired = shop.open(), shop.open(api_version="2024-04")
    assert retired.lookup("2041") == current.lookup("2041") != []
    assert current.warnings() == []
    assert "version 2024-04 of its API, and answers with 2025-10" in retired.warnings()[0]


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"plan": "Basic"}, "On the Basic plan.*Grow plan.*CSV"),
        ({"plan": "Starter"}, "On the Starter plan"),
        ({"scopes": []}, "Give the app `read_orders`"),
        ({"owns_the_app": False}, "different organisations"),
    ],
)
def test_an_app_that_may_not_read_gets_advice_that_can_be_followed(shop, change, advice):
    vars(shop.server).update(change)
    with pytest.raises(SourceMisconfigured, match=advice):
        shop.open(token=None, client_id=shopify.CLIENT_ID, client_secret=SECRET).id_shapes()


def test_every_status_that_a_reply_may_state_has_words_in_the_customers_language():
    tables = (orders.STAGES, orders.PARCELS, orders.ENDED_PAYMENTS)
    statuses = [each for table in tables for each in table.values() if each]
    assert list(map(meaning_of, statuses)) == statuses


def test_every_value_of_shopifys_enums_is_mapped(schema):
    mapped = {
        "OrderDisplayFulfillmentStatus": orders.STAGES,
        "OrderDisplayFinancialStatus": (*orders.STANDING_PAYMENTS, *orders.ENDED_PAYMENTS),
        "FulfillmentDisplayStatus": orders.PARCELS,
        "FulfillmentStatus": ("SUCCESS", *orders.OPEN_FULFILMENTS, *orders.ENDED_FULFILMENTS),
    }
    for name, values in mapped.items():
        assert set(schema.get_type(name).values) == set(values), name


@pytest.mark.usefixtures("schema")
def test_the_emulator_refuses_a_query_that_shopifys_schema_does(shop, monkeypatch):
    wrong = orders.ORDERS.replace("cancelledAt", "cancelledAt canceledAt")
    monkeypatch.setattr("sayso.records.shopify.ORDERS", wrong)
    with pytest.raises(SourceMisconfigured, match="refused the query"):
        shop.open().id_shapes()
