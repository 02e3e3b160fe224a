"""What the desk may rely on, whatever keeps the records."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import date

import pytest

from sayso import plugins
from sayso.desk.ids import find_ids
from sayso.desk.record import MAX_OF_ONE, Details, Fact, Record, SourceUnavailable
from sayso.desk.sources import Sources
from tests.support.emulators.json_api import NOTE, SECRET, Order
from tests.support.record_sources import SYSTEMS, Api

ADA, BEN = "ada@customer.example", "ben@customer.example"
ORDER = Order("SO-20417", "Ada@Customer.Example", tracking="JD0042")
OTHER = Order("SO-20418", BEN, name="Ben Sample", day="2026-03-05")
RECORD = Record(
    id="SO-20417",
    status="being prepared",
    contacts=(ADA,),
    name="Zoë Example",
    declared={"tracking_number": Fact("JD0042")},
    made_on=date(2026, 3, 4),
)


@pytest.fixture(params=SYSTEMS, ids=lambda each: each.__name__)
def system(request):
    system = request.param(request)
    system.hold(ORDER, OTHER)
    return system


def ids(records):
    return [record.id for record in records]


def bare(records):
    """Without the details, which a shop fills unasked."""
    return [replace(record, details=Details()) for record in records]


def all_of(source, address, **options):
    found = Sources({"orders": source}).all_of(address, **options)
    return found and ids(found)


def test_every_installed_kind_is_put_through_this():
    assert {system.kind for system in SYSTEMS} == set(plugins.kinds(plugins.RECORDS))


def test_a_record_is_found_once_in_any_spelling(system):
    source = system.open()
    for spelling in ("SO-20417", "SO20417", "so 20417", "#SO–20417"):
        assert bare(source.lookup(spelling)) == [RECORD]


def test_an_id_that_is_only_like_one_on_record_finds_nothing(system):
    system.hold(ORDER, Order("0042"), Order("77"))
    source = system.open()
    assert [source.lookup(x) for x in ("SO-2041", "20417", "SO-204170", "42", "077")] == [[]] * 5
    assert ids(source.lookup("0042")) == ["0042"]


def test_a_strangers_text_is_only_ever_an_id(system):
    source = system.open()
    texts = ("x' OR '1'='1", '1" OR name:"SO', "../orders?q=SO", "SO%", "..", "", "1\0", "9" * 999)
    assert [source.lookup(text) for text in texts] == [[]] * len(texts)


def test_every_match_is_found_among_neighbours_on_earlier_pages(system):
    neighbours = [Order(f"SO-20417{digit}", day="2026-04-01") for digit in range(5)]
    twin = replace(ORDER, status="cancelled", day="2026-01-01")
    system.hold(*neighbours, ORDER, twin, replace(twin, day="2025-01-01"))
    if isinstance(system, Api):
        system.server.page_size = 2
    statuses = sorted(record.status for record in system.open().lookup("SO20417"))
    assert statuses == ["being prepared", "cancelled", "cancelled"]


def test_a_fresh_lookup_sees_a_change_and_a_removal(system):
    source = system.open(may_shrink=True)
    assert bare(source.lookup("SO-20417")) == [RECORD]
    system.hold(replace(ORDER, status="cancelled", tracking=None), OTHER)
    changed = replace(RECORD, status="cancelled", declared={"tracking_number": Fact("")})
    assert bare(source.lookup("SO-20417")) == [changed]
    system.hold(OTHER)
    assert source.lookup("SO-20417") == []


def test_an_undeclared_column_never_appears_and_changes_nothing(system):
    source = system.open()
    assert NOTE not in repr(
        [source.lookup("SO-20417"), source.of_contact(ADA, 5), *source.sample()]
    )
    system.hold(replace(ORDER, note="Rang twice"), OTHER)
    assert bare(source.lookup("SO-20417")) == [RECORD]


def test_an_outage_is_never_no_such_record_and_its_end_is_noticed(system):
    source = system.open()
    source.id_shapes()
    system.go_down()
    asks = (lambda: source.lookup("SO-20417"), lambda: source.lookup("SO-1"), source.id_shapes)
    for ask in (*asks, system.open().id_shapes):
        with pytest.raises(SourceUnavailable) as raised:
            ask()
        assert SECRET not in str(raised.value)

    system.come_back()
    system.clock.sleep(60)
    assert source.id_shapes().prefixes == {"SO"}
    assert bare(source.lookup("SO-20417", fresh=False)) == [RECORD]


def test_losing_every_record_at_once_is_an_outage(system):
    source = system.open()
    assert bare(source.lookup("SO-20417")) == [RECORD]
    system.hold()
    with pytest.raises(SourceUnavailable):
        source.lookup("SO-20417")


def test_a_contacts_records_come_newest_first_and_only_by_the_whole_address(system):
    later, earlier = Order("SO-20500", day="2026-05-01"), Order("SO-20001", day="2026-01-01")
    system.hold(earlier, later, ORDER, OTHER, Order("SO-20600", f"n{ADA}", day="2026-06-01"))
    source = system.open(second_addresses={ADA: "ada@home.example"})
    assert ids(source.of_contact(ADA, 2)) == ["SO-20500", "SO-20417"]
    assert ids(source.of_contact("ada@home.example", 9)) == ["SO-20500", "SO-20417", "SO-20001"]
    assert source.of_contact("nobody@customer.example", 9) == []


def test_all_of_a_contacts_records_are_listed_from_every_page_and_as_they_are_now(system):
    theirs = [Order(f"SO-2050{digit}", day=f"2026-05-0{digit}") for digit in (3, 2, 1)]
    system.hold(*theirs, OTHER, Order("SO-20600", f"n{ADA}"))
    if isinstance(system, Api):
        system.server.page_size = 2
    source = system.open(second_addresses={ADA: "ada@home.example"})
    assert all_of(source, "ada@home.example") == ["SO-20503", "SO-20502", "SO-20501"]
    assert all_of(source, BEN) == ["SO-20418"]
    assert all_of(source, "nobody@customer.example") == []
    system.hold(*theirs, OTHER, Order("SO-20700", BEN, day="2026-06-01"))
    assert all_of(source, BEN) == ["SO-20700", "SO-20418"]


def test_a_contacts_list_has_their_orders_under_gmails_other_spellings(system):
    system.hold(Order("SO-2", "A.da+mugs@googlemail.com"), Order("SO-1", "ada@gmail.com"))
    assert sorted(all_of(system.open(), "ada@gmail.com")) == ["SO-1", "SO-2"]


def test_a_list_that_may_lack_a_record_is_no_list(system):
    assert all_of(system.open(company_domains="customer.example"), ADA) in (
        None,
        ["SO-20418", "SO-20417"],
    )
    system.hold(*(Order(f"SO-{number}") for number in range(MAX_OF_ONE + 1)))
    assert all_of(system.open(), ADA) is None


def test_an_outage_is_never_an_empty_list(system):
    source = system.open()
    source.id_shapes()
    system.go_down()
    with pytest.raises(SourceUnavailable):
        all_of(source, ADA)


def test_the_sample_teaches_the_desk_what_ids_look_like(system):
    source = system.open()
    assert sorted(ids(source.sample())) == ["SO-20417", "SO-20418"]
    found = find_ids("Order 20417", "", source.id_shapes(), lambda key: bool(source.lookup(key)))
    assert [each.key for each in found] == ["SO20417"]


def test_threads_share_a_source_and_nothing_is_written(system):
    source, before = system.open(), system.trace()
    with ThreadPoolExecutor(4) as pool:
        assert list(map(bare, pool.map(source.lookup, ["SO-20417"] * 4))) == [[RECORD]] * 4
    assert ids(source.of_contact(BEN, 1)) == ["SO-20418"]
    assert system.trace() == before
