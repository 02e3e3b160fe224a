import json
import traceback
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from sayso.config import load_config
from sayso.config.schema import DeskSettings
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.desk.replies import Replies
from sayso.records import open_sources, web
from sayso.roles import Role
from tests.support.emulators import hubspot, shopify
from tests.support.emulators.google_and_microsoft import DROP, HANG, Reply
from tests.support.emulators.json_api import SECRET, Order
from tests.support.record_sources import APIS, HubSpot, JsonApi, Shopify, WooCommerce

ORDER = Order("SO-20417")
PAGE = b"<html><h1>Not Found</h1></html>"


def on(*systems):
    return pytest.mark.parametrize("api", systems, indirect=True)


@pytest.fixture(params=APIS, ids=lambda each: each.__name__)
def api(request):
    api = request.param(request)
    api.hold(ORDER)
    return api


def running(api, **keys):
    source = api.open(**keys)
    source.id_shapes()
    api.server.requests.clear()
    return source


def only(source, number="SO-20417"):
    (record,) = source.lookup(number)
    return record


def test_a_passing_fault_is_retried_without_a_word(api):
    source = running(api)
    api.server.fail("", DROP)
    api.server.fail("", Reply(502, PAGE))
    with capture_logs() as logs:
        assert only(source).id == "SO-20417"
    assert logs == []


def test_no_answer_but_the_systems_own_means_no_such_record(api):
    answers = (Reply(404, PAGE), Reply(404, {"message": "no Route matched"}), Reply(200, PAGE))
    answers += (Reply(200, {}), Reply(200, b""), Reply(200, [1]), Reply(200, b'{"orders": ['))
    answers += (Reply(200, b"[" * 100_000), Reply(302, headers={"Location": api.server.url}))
    for answer in answers:
        source = running(api)
        api.go_down(answer)
        with pytest.raises(SourceUnavailable):
            source.lookup("SO-20999")
        assert api.server.count("GET /$") == 0
        api.come_back()


def test_a_wrong_credential_names_its_key_and_not_its_value(api):
    api.server.secret = "another"
    with pytest.raises(
        SourceMisconfigured, match=r"401\. Check `(token|headers|consumer_key)`"
    ) as e:
        api.open().lookup("SO-20417")
    assert SECRET not in "".join(traceback.format_exception(e.value)) + repr(api.settings())
    assert len(api.server.requests) == 1


def test_a_short_pause_is_waited_out(api):
    source = running(api)
    api.server.fail("", api.server.throttled(2))
    assert only(source).id == "SO-20417"
    assert api.clock.now() == 2


def test_during_a_long_pause_nothing_is_asked(api):
    source = running(api)
    api.server.fail("", api.server.throttled(100))
    for _ in range(9):
        with pytest.raises(SourceUnavailable, match="asks for a pause"):
            source.lookup("SO-20417")
        api.clock.sleep(10)
    assert len(api.server.requests) == 1
    api.clock.sleep(10)
    assert only(source).id == "SO-20417"


def test_more_pages_than_the_limit_are_no_answer_and_no_outage(api):
    api.hold(*[ORDER] * 11, Order("SO-1", day="2026-09-09"))
    api.server.page_size = 1
    source = running(api)
    with pytest.raises(SourceUnavailable, match="over 10 pages"):
        source.lookup("SO-20417")
    assert len(source.lookup("SO-1", fresh=False)) == 1


@pytest.mark.parametrize(
    ("api", "change", "field"),
    [
        (Shopify, {"displayFulfillmentStatus": None}, "displayFulfillmentStatus"),
        (WooCommerce, {"billing": {"first_name": "Zoë", "last_name": ""}}, "billing.email"),
    ],
    indirect=["api"],
)
def test_a_field_that_a_shop_no_longer_sends_is_named(api, change, field):
    source = running(api)
    api.server.is_newer_than_its_schema = True
    api.server.altered["SO-20417"] = change
    with pytest.raises(SourceMisconfigured, match=field):
        source.lookup("SO-20417")


@on(JsonApi)
class TestHttp:
    def by_path(self, api, **keys):
        url = f"{api.server.url}/orders/{{id}}"
        return running(api, url=url, results="@", list_results="orders", **keys)

    def test_a_404_alone_proves_nothing(self, api):
        source = self.by_path(api)
        assert only(source, "SO20417").id == "SO-20417"
        with pytest.raises(SourceMisconfigured, match="`not_found` or `known_id`"):
            source.lookup("SO-1")

    @pytest.mark.parametrize(
        "proof", [{"not_found": "error == 'no_such_order'"}, {"known_id": "SO-20417"}]
    )
    def test_a_404_with_proof_is_no_such_record_until_the_route_is_lost(self, api, proof):
        source = self.by_path(api, **proof)
        assert source.lookup("SO-1") == []
        api.go_down(Reply(404, {"error": "no_route"}))
        with pytest.raises(SourceMisconfigured, match="404"):
            source.lookup("SO-1")

    def test_an_id_that_the_api_refuses_is_no_outage(self, api):
        source = self.by_path(api)
        api.server.fail("SO-1", Reply(422, {"error": "no_integer"}))
        with pytest.raises(SourceUnavailable, match="refused this id"):
            source.lookup("SO-1")
        assert len(source.lookup("SO-20417", fresh=False)) == 1

    def test_an_id_stays_inside_its_place_in_the_address(self, api):
        self.by_path(api, not_found="error").lookup("../a?b#1")
        assert api.server.requests[-1].path == "/orders/%2E%2E%2Fa%3Fb%231"

    @pytest.mark.parametrize(
        "paging", [{"next_page": "next"}, {"next_page": "cursor", "page_parameter": "cursor"}]
    )
    def test_the_next_page_may_be_a_link_or_a_cursor(self, api, paging):
        api.hold(Order("SO-204170"), Order("SO-204171"), ORDER)
        api.server.page_size = 1
        assert only(running(api, **paging)).id == "SO-20417"

    def test_a_record_that_slips_onto_the_next_page_counts_once(self, api):
        api.hold(ORDER, Order("SO-204170"))
        api.server.page_size = 1
        source = running(api)
        newer = Order("SO-204171", day="2026-09-09")
        api.server.fail("", lambda: None)
        api.server.fail("", lambda: api.server.orders.append(newer))
        assert only(source).id == "SO-20417"

    def test_the_credential_follows_no_link_to_another_origin(self, api, request):
        source, elsewhere = running(api, next_page="next"), JsonApi(request).server
        api.go_down(Reply(200, {"orders": [], "next": f"{elsewhere.url}/orders"}))
        with pytest.raises(SourceMisconfigured, match="not at its own address"):
            source.lookup("SO-1")
        assert elsewhere.requests == []

    def test_a_vanished_field_is_named_unless_it_is_optional(self, api):
        api.server.altered["SO-20417"] = {"parcel": {"number": "JD1"}}
        with pytest.raises(SourceMisconfigured, match=r"without the field 'parcel\.code'"):
            api.open().lookup("SO-20417")
        assert only(api.open(facts={"code": "parcel.code || ''"})).facts["code"] == ""

    def test_a_slow_or_huge_answer_is_an_outage(self, api, monkeypatch):
        monkeypatch.setattr(web, "MAX_RESPONSE_BYTES", 100)
        with pytest.raises(SourceUnavailable, match="answered with over"):
            api.open().id_shapes()
        api.go_down(HANG)
        with pytest.raises(SourceUnavailable, match="timed out"):
            api.open(timeout_seconds=0.05).id_shapes()

    def test_a_pause_may_be_given_as_a_date(self, api):
        until = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
        api.server.fail("", Reply(503, PAGE, {"Retry-After": until}))
        with pytest.raises(SourceUnavailable, match="asks for a pause"):
            api.open().id_shapes()

    def test_a_header_comes_from_the_environment(self, api, local_site):
        keys = api.keys | {"kind": "http", "headers": {"X-Api-Key": "${ORDERS_KEY}"}}
        local_site.configure(records={"requests": keys})
        assert load_config(local_site.config_file, Role.AGENT).records == {}
        local_site.set_secrets({"ORDERS_KEY": SECRET})
        sources = open_sources(load_config(local_site.config_file, Role.COURIER))
        assert only(sources["requests"]).id == "SO-20417"


@on(Shopify)
class TestShopify:
    def test_an_order_reads_as_a_customer_would_put_it(self, api):
        pay, ship = "displayFinancialStatus", "displayFulfillmentStatus"

        def sent(*shown):
            parcels = [shopify.parcel("JD1", shown=each) for each in shown]
            return {ship: "FULFILLED", "fulfillments": parcels}

        expected = {
            "cancelled": {"cancelledAt": "2026-03-05T10:00:00Z", pay: "REFUNDED"},
            "refunded": {pay: "REFUNDED"},
            "payment cancelled": {pay: "VOIDED"},
            "being prepared, partly refunded": {pay: "PARTIALLY_REFUNDED"},
            "awaiting payment": {pay: "PENDING"},
            "on hold": {ship: "ON_HOLD"},
            "partly shipped": sent("DELIVERED") | {ship: "PARTIALLY_FULFILLED"},
            "shipped": sent("DELIVERED", "IN_TRANSIT"),
            "delivered": sent("DELIVERED", "DELIVERED"),
            "not delivered": sent("DELIVERED", "FAILURE"),
        }
        api.hold(*(Order(f"#{1001 + number}") for number in range(len(expected))))
        api.server.altered = {f"#{1001 + n}": each for n, each in enumerate(expected.values())}
        assert [record.status for record in api.open().sample()] == list(expected)

    def test_by_default_the_facts_are_the_tracking_of_parcels_under_way(self, api):
        api.hold(Order("#1001"))
        parcels = [shopify.parcel("OLD", "CANCELLED"), shopify.parcel("JD1")]
        api.server.altered["#1001"] = {"fulfillments": parcels}
        assert only(api.open(facts=None), "1001").facts == {
            "status": "being prepared",
            "name": "Zoë Example",
            "tracking_number": "JD1",
            "tracking_url": "https://dhl.example/JD1",
            "carrier": "DHL",
        }

    def test_days_are_those_of_the_shop_and_a_total_has_its_currency(self, api):
        parcels = [shopify.parcel("JD1", due="2026-03-10T02:00:00Z")]
        api.server.altered["SO-20417"] = {"fulfillments": parcels}
        facts = {"due": "estimated_delivery", "total": {"column": "total", "type": "amount"}}
        found = only(api.open(facts=facts)).facts
        assert (found["due"], found["total"]) == ("2026-03-09", "59.90 EUR")

    def test_an_id_is_one_phrase_in_the_search(self, api):
        running(api).lookup('1" OR (a:*\\')
        search = json.loads(api.server.requests[-1].body)["variables"]["search"]
        assert search == r'name:"1\" OR \(a\:\*\\"'

    def test_a_token_is_renewed_before_its_time_and_when_revoked(self, api):
        source = running(api, token=None, client_id=shopify.CLIENT_ID, client_secret=SECRET)
        issued = []
        for event in (int, lambda: api.clock.sleep(86_300), api.server.access_tokens.clear):
            event()
            only(source)
            issued.append(len(api.server.issued))
        assert issued == [1, 2, 3]

    def test_a_wrong_client_secret_is_named(self, api):
        with pytest.raises(SourceMisconfigured, match="`client_secret`"):
            api.open(token=None, client_id=shopify.CLIENT_ID, client_secret="x").id_shapes()

    def test_half_an_answer_is_none(self, api):
        orders = {"nodes": [], "pageInfo": {"hasNextPage": False, "endCursor": None}}
        data = {"shop": {"ianaTimezone": "UTC"}, "orders": orders}
        api.go_down(shopify.error("ACCESS_DENIED", data=data))
        with pytest.raises(SourceMisconfigured, match="`read_orders`"):
            api.open().lookup("1001")


@on(WooCommerce)
class TestWooCommerce:
    def test_where_numbers_are_ids_nothing_is_searched(self, api):
        api.hold(Order("501"), Order("WC-0502"))
        source = running(api)
        assert [len(source.lookup(x)) for x in ("#501", "WC0502", "502", "9")] == [1, 1, 0, 0]
        assert not any("search" in each.query for each in api.server.requests)

    def test_a_number_is_not_taken_for_the_id_of_another_order(self, api):
        api.hold(Order("502", "ben@customer.example"), Order("7"))
        for keys in ({}, {"search_parameter": "number"}):
            assert only(api.open(**keys), "502").contacts == ("ben@customer.example",)
        assert api.server.requests[-1].query["number"] == "502"

    def test_statuses_are_words_and_a_basket_is_no_order(self, api):
        statuses = ("pending", "on-hold", "refunded", "completed", "checkout-draft")
        api.hold(*(Order(f"A{n}", status=each) for n, each in enumerate(statuses)))
        api.server.altered = {each: {"refunds": [{"total": "-5.00"}]} for each in ("A2", "A3")}
        assert [each.status for each in api.open().sample()] == [
            "awaiting payment",
            "on hold",
            "refunded",
            "completed, partly refunded",
        ]

    def test_tracking_is_read_however_php_wrote_the_list(self, api):
        parcel = {"tracking_number": "JD1", "custom_tracking_provider": "Bike Post"}
        parcel |= {"custom_tracking_link": "https://bike.example/JD1"}
        meta = [{"key": "_wc_shipment_tracking_items", "value": {"1": parcel}}]
        api.server.altered["SO-20417"] = {"meta_data": meta}
        declared = only(api.open(facts=None)).declared.values()
        assert [x.value for x in declared] == ["JD1", "https://bike.example/JD1", "Bike Post"]


@on(HubSpot)
class TestHubSpot:
    @pytest.mark.parametrize(("columns", "number"), [(None, "501"), ({"id": "case_no"}, "7501")])
    def test_a_ticket_is_found_by_its_own_id_or_by_a_number(self, api, columns, number):
        source = api.open(columns=columns)
        assert only(source, f"#{number}").id == number
        assert [source.lookup(each) for each in (f"0{number}", "502", "SO-1")] == [[]] * 3

    def test_a_change_is_seen_while_the_search_lags(self, api):
        source = running(api)
        api.server.indexed = api.server.tickets()
        api.hold(replace(ORDER, status="Waiting on contact"))
        assert only(source).status == "waiting for your reply"

    @pytest.mark.parametrize(("stage", "is_quoted"), [("Waiting on us", False), ("On hold", True)])
    def test_only_saysos_own_words_for_a_stage_are_translated(self, api, stage, is_quoted):
        api.server.stages["9"] = stage
        api.hold(replace(ORDER, status=stage))
        record = only(api.open())
        told = Replies(DeskSettings(mailbox="m", records="r")).fill("{status}", record, "de")
        assert (told == record.status) == is_quoted

    def test_a_new_stage_has_its_label_at_once(self, api):
        source = running(api)
        api.server.stages["88123"] = "With the workshop"
        api.hold(replace(ORDER, status="With the workshop"))
        assert only(source).status == "With the workshop"

    def test_of_several_contacts_each_counts_and_none_is_greeted(self, api):
        api.hold(replace(ORDER, email="a@customer.example b@customer.example"), Order("SO-1", ""))
        api.server.page_size = 1
        source = running(api)
        assert (len(only(source).contacts), only(source).name) == (2, "")
        assert only(source, "SO-1").contacts == ()

    @pytest.mark.parametrize("keys", [{"facts": {"due": "typo"}}, {"columns": {"id": "typo"}}])
    def test_an_unknown_property_is_named(self, api, keys):
        with pytest.raises(SourceMisconfigured, match="no property 'typo'"):
            api.open(**keys).id_shapes()

    def test_a_batch_that_failed_in_part_is_no_answer(self, api):
        source, failure = running(api), hubspot.error(500, "INTERNAL_ERROR").body
        api.server.fail("associations", Reply(207, {"results": [], "errors": [failure]}))
        with pytest.raises(SourceUnavailable, match="only in part"):
            source.lookup("SO-20417")

    def test_it_searches_four_times_a_second_at_most(self, api):
        source = running(api)
        api.clock.seconds = 10
        for number in range(9):
            source.lookup(f"SO-{number}")
        assert api.clock.now() == 12


@pytest.mark.parametrize(
    ("api", "keys", "message"),
    [
        (JsonApi, {"url": "http://shop.example/{id}"}, "use https"),
        (JsonApi, {"url": "https://{id}.shop.example/"}, "whole address"),
        (JsonApi, {"url": f"https://shop.example/?key={SECRET}"}, "takes {id}"),
        (JsonApi, {"url": f"https://me:{SECRET}@shop.example/{{id}}"}, "password out"),
        (JsonApi, {"sample_url": None}, "`id_examples` or `id_pattern`"),
        (JsonApi, {"facts": {"due": "due date"}}, "no JMESPath expression"),
        (JsonApi, {"page_parameter": "page"}, "needs `next_page`"),
        (JsonApi, {"headers": {"X-Api-Key": f"{SECRET}\n"}}, "ASCII characters"),
        (Shopify, {"client_id": "app"}, "either `token`"),
        (Shopify, {"shop": "www.shop.example"}, "not your own domain"),
        (Shopify, {"facts": {"link": "tracking_link"}}, "Did you mean 'tracking_url'"),
        (WooCommerce, {"url": "http://shop.example"}, "use https"),
        (HubSpot, {"columns": {"id": "Order number"}}, "internal name"),
    ],
    indirect=["api"],
)
def test_a_mistake_in_the_config_is_named(api, keys, message):
    with pytest.raises(ValidationError, match=message) as raised:
        api.settings(**keys)
    assert SECRET not in str(raised.value)
