"""When a contact's records are known to be all. test_conformance.py has what all sources share."""

from types import SimpleNamespace

import pytest

from sayso.desk.record import SourceUnavailable
from sayso.desk.sources import Sources
from sayso.records.remote import CACHE_SECONDS, RemoteSource
from sayso.records.row_counts import RowCountGuard, note_count
from tests.support.emulators.json_api import Order
from tests.support.record_files import source_of
from tests.support.record_sources import CsvFile, HubSpot, JsonApi, Sqlite, WooCommerce

ADA = "ada@customer.example"
THREE = [Order("SO-1"), Order("SO-2"), Order("SO-3")]


def all_of(*sources, **options):
    found = Sources(dict(enumerate(sources))).all_of(ADA, **options)
    return found and sorted(each.id for each in found)


def holding(system, *orders):
    system.hold(*orders)
    return system


def test_one_source_that_only_lists_the_newest_makes_the_list_incomplete(request):
    whole = holding(CsvFile(request), *THREE).open()
    assert all_of(whole) == ["SO-1", "SO-2", "SO-3"]
    assert all_of(whole, SimpleNamespace(of_contact=lambda *_: [])) is None


def test_so_does_a_plug_in_with_only_the_three_required_methods(request):
    system = SimpleNamespace(with_id=lambda _: [], with_contact=lambda _: [], newest=lambda: None)
    assert all_of(RemoteSource(JsonApi(request).settings(id_examples="SO-1"), system)) is None


@pytest.mark.parametrize(
    ("system", "keys"),
    [
        (JsonApi, {"contact_url": None}),
        (
            Sqlite,
            {
                "table": None,
                "query": "SELECT * FROM orders WHERE number = :id",
                "id_examples": "SO-1",
            },
        ),
        (Sqlite, {"contact_query": "SELECT * FROM orders WHERE email = :address LIMIT 3"}),
        (Sqlite, {"company_domains": "customer.example"}),
        (WooCommerce, {"columns": {"contacts": ["billing.email", "customer_note"]}}),
        (HubSpot, {"columns": {"id": "order_number", "contacts": "tracking"}}),
    ],
)
def test_a_source_that_cannot_search_all_that_names_a_contact_gives_no_list(request, system, keys):
    assert all_of(holding(system(request), *THREE).open(**keys)) is None


def test_a_limit_in_an_address_or_too_many_pages_give_no_list(request):
    api = holding(JsonApi(request), *THREE)
    assert all_of(api.open(contact_url=api.keys["contact_url"] + "&limit=4")) is not None
    assert all_of(api.open(contact_url=api.keys["contact_url"] + "&limit=3")) is None
    source = api.open()
    source.id_shapes()
    api.hold(*(Order(f"SO-{number}") for number in range(11)))
    api.server.page_size = 1
    assert all_of(source) is None


@pytest.mark.parametrize("system", [CsvFile, Sqlite])
def test_a_record_that_is_open_to_a_whole_domain_is_among_them(request, system):
    system = holding(system(request), Order("SO-1"))
    source = system.open()
    assert all_of(source) == ["SO-1"]
    system.hold(Order("SO-1"), Order("SO-2", "*@customer.example"))
    assert all_of(source) == ["SO-1", "SO-2"]


def test_a_file_lists_the_orders_of_a_company(request):
    file = holding(CsvFile(request), Order("SO-1"), Order("SO-2", "ben@customer.example"))
    assert all_of(file.open(company_domains="customer.example")) == ["SO-1", "SO-2"]


def test_a_file_with_more_rows_of_a_contact_than_are_searched_gives_no_list(tmp_path):
    rows = f"1,Ada,{ADA},open\n" * 500 + f"2,Ada,{ADA},open\n" + f"1,Ada,{ADA},open\n" * 500
    content = "request_id,customer,email,status\n" + rows
    assert all_of(source_of(tmp_path / "orders.csv", content, line_items=True)) is None


def test_an_export_that_may_have_stalled_is_an_outage(tmp_path, sayso):
    rows = [f"{number},Ada,{ADA},open\n" for number in range(3)]
    source = source_of(tmp_path / "cut.csv", "request_id,customer,email,status\n" + "".join(rows))
    guarded = RowCountGuard(source, "cut", database := sayso.services.database)
    assert all_of(guarded) == ["0", "1", "2"]
    note_count(database, "cut", 5)
    with pytest.raises(SourceUnavailable, match="may have stalled"):
        all_of(guarded)


def test_a_listed_order_has_the_items_of_rows_that_do_not_name_its_contact(request):
    database = holding(Sqlite(request), Order("SO-1", note="Mug"), Order("SO-1", "", note="Jug"))
    columns = database.keys["columns"] | {"items": "note"}
    (record,) = database.open(columns=columns, line_items=True).all_of(ADA)
    assert record.details.as_text()["items"] == "1 x Jug; 1 x Mug"


def test_a_list_that_need_not_be_fresh_is_asked_for_once_a_minute(request):
    api = holding(JsonApi(request), Order("SO-1"))
    source = api.open()
    assert all_of(source, fresh=False) == ["SO-1"]
    api.hold(*THREE)
    assert all_of(source, fresh=False) == ["SO-1"]
    api.clock.sleep(CACHE_SECONDS)
    assert all_of(source, fresh=False) == ["SO-1", "SO-2", "SO-3"]
