"""What a customer is told of a WooCommerce order, and how its site takes the key."""

import pytest

from sayso.desk.record import SourceMisconfigured
from tests.support.emulators.json_api import SECRET, Order
from tests.support.emulators.woocommerce import fulfilment, meta
from tests.support.record_sources import WooCommerce


@pytest.fixture
def shop(request):
    shop = WooCommerce(request)
    shop.hold(Order("501"), Order("502"))
    return shop


def facts_of(shop, **fields):
    shop.server.altered["501"] = fields
    (record,) = shop.open(facts=None).lookup("501")
    return record.facts


def details_of(shop, **fields):
    shop.server.altered["501"] = fields
    (record,) = shop.open().lookup("501")
    return {name: text for name, text in record.details.as_text().items() if text}


def refunds(*amounts):
    return [{"id": 7, "reason": "", "total": each} for each in amounts]


def test_a_site_that_does_not_see_https_is_read_with_signed_requests(shop):
    shop.server.sees_https = False
    shop.hold(Order("501", "o'neil+mugs@customer.example"))
    source = shop.open()
    assert [each.id for each in source.of_contact("o'neil+mugs@customer.example", 5)] == ["501"]
    first, *later = shop.server.requests
    assert "Authorization" in first.headers
    assert not any("Authorization" in x.headers or SECRET in str(x.query) for x in later)


def test_a_site_that_drops_the_header_is_read_with_signed_requests(shop):
    shop.server.drops_authorization = True
    assert [each.id for each in shop.open().lookup("501")] == ["501"]


def test_a_site_that_comes_to_see_https_goes_on_being_read(shop):
    shop.server.sees_https = False
    source = shop.open()
    found = source.lookup("501")
    shop.server.sees_https = True
    assert source.lookup("501") == found != []


def test_a_key_that_is_taken_in_no_way_names_both_causes(shop):
    with pytest.raises(SourceMisconfigured, match=r"`consumer_key`.*HTTPS, as behind a proxy"):
        shop.open(consumer_key="ck_deleted").id_shapes()


@pytest.mark.parametrize(
    ("state", "status"),
    [
        ("fulfilled", "shipped"),
        ("partially_fulfilled", "partly shipped"),
        ("ready_for_pickup", "ready for pickup"),
        ("unfulfilled", "being prepared"),
    ],
)
def test_woocommerces_own_fulfilments_give_the_status(shop, state, status):
    assert facts_of(shop, meta_data=meta(_fulfillment_status=state))["status"] == status


def test_the_fulfilments_that_have_left_give_the_tracking_at_one_request(shop):
    shop.server.fulfilments = {
        501: [
            fulfilment("RM1", "royal-mail"),
            fulfilment("DRAFT", is_fulfilled=False),
            fulfilment("GONE") | {"date_deleted": "2026-03-05 10:00:00"},
            fulfilment("B2", "other", _provider_name="bike post"),
        ]
    }
    shipped = {"meta_data": meta(_fulfillment_status="fulfilled")}
    shop.server.altered = {"501": shipped, "502": shipped}
    source = shop.open(facts=None)
    source.id_shapes()
    shop.server.requests.clear()
    assert [each.value for each in source.lookup("501")[0].declared.values()] == [
        "RM1, B2",
        "https://track.example/RM1, https://track.example/B2",
        "Royal Mail, bike post",
    ]
    assert shop.server.count("fulfillments") == 1


@pytest.mark.parametrize(
    ("order_status", "amounts", "status"),
    [
        ("processing", ["-0.00"], "being prepared"),
        ("completed", ["0.00", "-9.90"], "completed, partly refunded"),
        ("completed", ["-59.90"], "refunded"),
        ("processing", ["-50.00", "-9.90"], "refunded"),
        ("cancelled", ["-59.90"], "cancelled"),
    ],
)
def test_refunds_count_by_their_sum(shop, order_status, amounts, status):
    assert facts_of(shop, status=order_status, refunds=refunds(*amounts))["status"] == status


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"date_paid": None}, "awaiting payment"),
        ({}, "on hold"),
        ({"date_paid": None, "payment_method": "cod"}, "on hold"),
        ({"date_paid": None, "payment_method": "card", "transaction_id": "ch_1"}, "on hold"),
    ],
)
def test_an_order_on_hold_awaits_payment_only_if_that_is_due(shop, fields, status):
    assert facts_of(shop, status="on-hold", **fields)["status"] == status


@pytest.mark.parametrize(
    ("stored", "name"),
    [("deutsche-post-dhl", "Deutsche Post DHL"), ("postnl", "PostNL"), ("bPost NV", "bPost NV")],
)
def test_a_carriers_slug_is_written_as_its_name(shop, stored, name):
    parcels = [{"tracking_provider": stored, "tracking_number": "1"}]
    assert facts_of(shop, meta_data=meta(_wc_shipment_tracking_items=parcels))["carrier"] == name


def test_an_order_has_its_details_with_those_of_plugins(shop):
    tracked = {"tracking_provider": "dhl", "tracking_number": "JD42", "date_shipped": "1772668800"}
    shop.server.refunds[501] = [
        {"amount": "0.00", "date_created": "2026-03-12T09:00:00"},
        {"amount": "9.90", "date_created": "2026-03-11T23:30:00"},
    ]
    plugins = meta(_wc_shipment_tracking_items=[tracked], _invoice_url="https://shop.example/i/7")
    assert details_of(
        shop,
        refunds=refunds("0.00", "-9.90"),
        line_items=[{"id": 31, "name": "Cup &amp; saucer", "quantity": 2}],
        meta_data=plugins,
    ) == {
        "shipped_on": "2026-03-05",
        "refunded_on": "2026-03-11",
        "parcels": "DHL JD42",
        "items": "2 x Cup & saucer",
        "total": "59.90 EUR",
        "refunded": "9.90 EUR",
        "address": "5 Mill Lane, York, GB",
        "invoice": "https://shop.example/i/7",
    }


def test_a_completed_order_has_no_day_of_dispatch_and_its_billing_address_is_not_used(shop):
    found = details_of(
        shop, status="completed", date_completed="2026-03-05T10:00:00", shipping={"country": "GB"}
    )
    assert list(found) == ["items", "total"]


def test_a_fulfilment_tells_which_items_have_left_and_when_in_the_sites_time(shop):
    part = {"_items": [{"item_id": 31, "qty": 1}], "_date_fulfilled": "2026-03-05 23:30:00"}
    shop.server.fulfilments = {501: [fulfilment("JD42", **part)]}
    found = details_of(shop, meta_data=meta(_fulfillment_status="partially_fulfilled"))
    assert found["items"] == "1 x Blue mug (not shipped); 1 x Blue mug (shipped)"
    assert found["shipped_on"] == "2026-03-06"


def test_germanizeds_shipments_count_once_they_have_left_and_change_no_fact(shop):
    sent = {"type": "simple", "status": "shipped", "shipping_provider": "dhl"}
    sent |= {"tracking_id": "JD42", "date_sent": "2026-03-05T10:00:00"}
    others = [
        sent | {"tracking_id": "JD43", **x} for x in ({"type": "return"}, {"status": "draft"})
    ]
    found = details_of(shop, shipments=[sent, *others])
    assert (found["parcels"], found["shipped_on"]) == ("DHL JD42", "2026-03-05")
    assert facts_of(shop, shipments=[sent]) == facts_of(shop)


def test_what_a_plugin_has_stored_wrongly_is_unreadable_and_the_order_is_still_found(shop):
    tracked = [{"tracking_number": "JD42", "date_shipped": "soon"}]
    stored = meta(_wc_shipment_tracking_items=tracked, invoice_url="/var/www/7.pdf")
    found = details_of(shop, meta_data=stored, date_created_gmt="-0001-11-30T00:00:00")
    assert (found["shipped_on"], found["invoice"]) == ("(unreadable)", "(unreadable)")
    assert found["parcels"] == "JD42"


def test_a_declared_column_takes_the_place_of_a_detail(shop):
    shop.server.altered["501"] = {"date_completed": "2026-03-05T10:00:00"}
    (record,) = shop.open(columns={"shipped_on": "date_completed"}).lookup("501")
    assert (str(record.details.shipped_on), str(record.details.total)) == (
        "2026-03-05",
        "59.90 EUR",
    )


def test_only_the_fields_that_are_read_are_asked_for(shop):
    (record,) = shop.open(facts={"item": "line_items[*].name"}).lookup("501")
    asked = {name for each in shop.server.requests for name in each.query["_fields"].split(",")}
    assert (record.facts["item"], "customer_note" in asked) == ("Blue mug", False)


@pytest.mark.parametrize(
    "fields", [{"status": "awaiting-stock"}, {"meta_data": meta(_fulfillment_status="returned")}]
)
def test_a_status_that_a_plugin_adds_stops_for_a_person(sayso, shop, fields):
    sayso.restart(records={"requests": {"kind": "woocommerce"} | shop.keys})
    shop.server.altered["501"] = fields
    sayso.receive("Where is order 501?", subject="A question")
    assert sayso.last_mail()["reasons"] == ["unknown_status"]
