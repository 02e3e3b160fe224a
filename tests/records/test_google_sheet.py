"""A Google sheet: signing in, keeping a copy, and staying inside the quota."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import ValidationError

from sayso.config import load_config
from sayso.desk.record import Extent, SourceMisconfigured, SourceUnavailable
from sayso.records import google_sheet, open_sources
from sayso.records.google_sheet import Settings, Source
from sayso.roles import Role
from tests.support.emulators.google_and_microsoft import DROP, Reply
from tests.support.emulators.sheets import READ, SPREADSHEET, Sheets
from tests.support.mailboxes import GmailMailbox, store_grants
from tests.support.record_files import COLUMNS, HEADER, ZOE, ZOE_ROW, SteppedTime, connect
from tests.support.site import Site

CHANGED = [HEADER, [*ZOE_ROW[:3], "shipped"]]


@pytest.fixture
def sheets():
    with closing(Sheets()) as running:
        running.set_rows([["Requests"], [], HEADER, ZOE_ROW, [], [1043, "Ben"]])
        yield running


@pytest.fixture
def clock():
    return SteppedTime()


@pytest.fixture
def open_sheet(sheets, clock, tmp_path):
    keys = sheets.settings(tmp_path) | {"columns": COLUMNS}
    return lambda **changes: Source(Settings(**keys | changes), clock=clock)


def test_a_service_account_reads_a_ragged_range_by_the_spreadsheets_link(sheets, open_sheet):
    link = f"https://docs.google.com/spreadsheets/d/{SPREADSHEET}/edit?gid=0#gid=0"
    source = open_sheet(spreadsheet=link, range="'Open requests'!A:F")
    assert (source.lookup("1042"), source.lookup("1043")[0].status) == ([ZOE], "")
    assert (source.extent(), sheets.count("POST /token")) == (Extent(2), 1)


def test_only_a_fresh_lookup_or_the_interval_asks_again(sheets, open_sheet, clock):
    source = open_sheet()
    source.id_shapes()
    sheets.set_rows(CHANGED)
    clock.advance(29)
    assert (source.lookup("1042", fresh=False), source.extent().rows) == ([ZOE], 2)
    assert sheets.count(READ) == 1
    clock.advance(1)
    assert source.lookup("1042", fresh=False)[0].status == "shipped"
    sheets.set_rows([HEADER, ZOE_ROW])
    assert source.lookup("1042") == [ZOE]


def test_a_slow_read_does_not_hold_up_those_who_can_do_with_the_copy(sheets, open_sheet):
    source, asked, go_on = open_sheet(), threading.Event(), threading.Event()
    source.id_shapes()
    sheets.set_rows(CHANGED)
    sheets.fail(READ, lambda: asked.set() or (go_on.wait(30) and None))
    with ThreadPoolExecutor() as pool:
        fresh = pool.submit(source.lookup, "1042")
        asked.wait(30)
        assert source.lookup("1042", fresh=False) == [ZOE]
        go_on.set()
        assert fresh.result()[0].status == "shipped"


def test_an_accounts_sources_together_use_under_half_its_quota(open_sheet, clock):
    default = Settings.model_fields["reads_per_minute"].default
    sources, times = [open_sheet(reads_per_minute=default) for _ in range(2)], []
    for source in sources * 20:
        source.lookup("1042")
        times.append(clock.seconds)
    assert max(sum(start <= at <= start + 60 for at in times) for start in times) == default < 30


@pytest.mark.parametrize(
    ("trouble", "complaint"),
    [
        (Sheets.go_down, "is failing"),
        (Sheets.throttle, "quota"),
        (lambda sheets: sheets.fail(READ, DROP, 99), "Cannot talk"),
        (lambda sheets: sheets.fail(READ, Reply(200, {"login": "needed"}), 99), "unreadable"),
    ],
)
def test_an_outage_is_never_a_missing_record_and_is_asked_about_less_and_less(
    sheets, open_sheet, clock, trouble, complaint
):
    source = open_sheet()
    source.id_shapes()
    trouble(sheets)
    for second in range(120):
        with pytest.raises(SourceUnavailable, match=complaint):
            source.lookup("1042", fresh=second % 2 == 0)
        clock.advance(1)
    assert sheets.count(READ) <= 8
    sheets.recover()
    clock.advance(60)
    assert source.lookup("1042", fresh=False) == [ZOE]


@pytest.mark.parametrize(
    ("change", "error", "complaint"),
    [
        (lambda sheets: sheets.tabs.clear(), SourceMisconfigured, "Check `range`"),
        (lambda sheets: sheets.shared_with.clear(), SourceMisconfigured, "Share the spreadsheet"),
        (lambda sheets: sheets.set_rows([HEADER[:3]]), SourceMisconfigured, "no column 'status'"),
        (lambda sheets: sheets.set_rows([HEADER, ["1.2E+15"]]), SourceMisconfigured, "lost digits"),
        (lambda sheets: sheets.set_rows([HEADER]), SourceUnavailable, "lost all its rows"),
        (lambda sheets: sheets.set_rows([]), SourceUnavailable, "is empty"),
    ],
)
def test_a_sheet_that_has_changed_its_shape_says_how(sheets, open_sheet, change, error, complaint):
    source = open_sheet()
    source.id_shapes()
    change(sheets)
    with pytest.raises(error, match=complaint):
        source.lookup("1042")


def test_a_range_past_the_limit_is_refused(open_sheet, monkeypatch):
    monkeypatch.setattr(google_sheet, "MAX_BYTES", 100)
    with pytest.raises(SourceMisconfigured, match="Narrow `range`"):
        open_sheet().id_shapes()


def test_a_revoked_token_is_replaced_and_a_deleted_key_is_named(sheets, open_sheet):
    source = open_sheet()
    source.id_shapes()
    sheets.revoke()
    assert source.lookup("1042") == [ZOE]
    sheets.revoke()
    sheets.key_is_deleted = True
    with pytest.raises(SourceUnavailable, match=r"refused the key.* a new key"):
        source.lookup("1042")


def test_a_file_that_is_no_key_is_named(open_sheet, tmp_path):
    with pytest.raises(SourceUnavailable, match="Check `service_account_file`"):
        open_sheet(service_account_file=tmp_path / "other.json").id_shapes()
    (tmp_path / "other.json").write_text('{"installed": {}}')
    with pytest.raises(SourceUnavailable, match="no service account's key"):
        open_sheet(service_account_file=tmp_path / "other.json").id_shapes()


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ({"service_account_file": None}, "this key is missing"),
        ({"account": "owner@shop.example"}, "Remove one of the two"),
        ({"spreadsheet": "../other"}, "paste the spreadsheet's address"),
        ({"api_url": "http://sheets.example"}, "must start with https"),
    ],
)
def test_a_mistake_in_the_keys_names_its_fix(open_sheet, keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        open_sheet(**keys)


@pytest.mark.usefixtures("sqlite_url")
def test_a_source_is_connected_apart_from_a_mailbox_of_its_name(sheets, tmp_path):
    with closing(GmailMailbox()) as mailbox:
        site = Site(tmp_path, mailbox)
        records = {"support": sheets.oauth_settings() | {"columns": COLUMNS}}
        site.configure(records=records, desk={"records": "support"})
        store_grants(site)

    def look_up():
        return open_sources(load_config(site.config_file, Role.SERVER))["support"].lookup("1042")

    with pytest.raises(SourceUnavailable, match=r"no grant.* `sayso connect support --records`"):
        look_up()
    assert "is connected as owner@shop.example" in connect(site, "support", "--records").out
    assert look_up() == [ZOE]
    with site.database() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM grants").scalar() == 3
    sheets.revoke()
    with pytest.raises(SourceUnavailable, match=r"no longer lets.* support --records`\.$"):
        look_up()


@pytest.mark.parametrize("name", ["Q4", "fy27", "R2C2", "Orders", "Ann's list", "Rush! March"])
def test_a_tab_is_read_whatever_else_its_name_could_mean(sheets, open_sheet, name):
    sheets.set_rows(CHANGED, name)
    sheets.named_ranges["Orders"] = [HEADER, ZOE_ROW]
    assert open_sheet(range=name).lookup("1042")[0].status == "shipped"


@pytest.mark.parametrize(
    ("notation", "reads"), [("Named", 3), ("A:F", 3), ("Open requests!A:F", 2)]
)
def test_a_range_that_is_no_tab_is_read_and_tried_as_a_tab_at_most_once(
    sheets, open_sheet, notation, reads
):
    sheets.named_ranges["Named"] = [HEADER, ZOE_ROW]
    source = open_sheet(range=notation)
    assert (source.lookup("1042"), source.lookup("1042")) == ([ZOE], [ZOE])
    assert sheets.count(READ) == reads


def test_a_missing_tab_that_is_named_like_a_cell_is_not_called_empty(open_sheet):
    with pytest.raises(SourceMisconfigured, match="its tab may have been renamed"):
        open_sheet(range="Q4").id_shapes()
