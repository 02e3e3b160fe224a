"""Text files on disk: how they are read, and when they are not believed."""

import os
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import Mock

import pytest
from pydantic import ValidationError

from sayso.desk.record import Extent, SourceMisconfigured, SourceUnavailable
from sayso.records.file import Settings, disk
from sayso.records.tables import delimited, parser, table
from tests.support.record_files import COLUMNS, HEADER, ZOE, ZOE_ROW, as_csv, save, source_of

HEAD = "request_id,customer,email,status\n"
CLEAN = HEAD + "1042,Zoë Example,zoe@customer.example,in review\n"
THREE = CLEAN + "1043,Ben,ben@customer.example,shipped late\n1044,Cy,cy@customer.example,paid\n"
NOTED = THREE.replace("\n", ",private\n").replace("status,private", "status,notes")
ID_LAST = re.sub(r"(?m)^(\w+),(.*)", r"\2,\1", THREE)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "requests.csv"


@pytest.fixture
def source(path):
    return source_of(path)


@pytest.fixture
def parses(monkeypatch):
    counted = Mock(wraps=delimited.Delimited)
    monkeypatch.setattr(parser, "Delimited", counted)
    return counted


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", delimiter) for delimiter in ("|", ", ")),
        *(CLEAN.replace("\n", end) for end in ("\r", "\n\n", ",,\n", "\r\r\n")),
        CLEAN.replace("review", "review,"),
        CLEAN.encode("utf-32"),
        CLEAN + "\x1a",
        CLEAN + "Total,,,1\nExported on 4 March",
        "sep=^\n" + CLEAN.replace(",", "^"),
        *(
            CLEAN.replace("1042", spelled)
            for spelled in ("1042.000", " 1042 ", '="1042"', "'1042", "1.042", "1’042", "1.042E+03")
        ),
        CLEAN.replace("in review", '"in\nreview "').removesuffix("\n"),
        NOTED.replace("private", '"Flat 1, Main Street, Leeds\n10115, Berlin, DE"'),
        NOTED.replace("private", "x" * 200_000),
        NOTED.replace("private", 'a 5" nail'),
    ],
    ids=lambda _: "",
)
def test_a_file_is_read_however_it_was_saved(path, content):
    assert source_of(path, content).lookup("1042") == [ZOE]


@pytest.mark.parametrize("name", ["O’Brien – “Bob”", "Šimon Groß", "ÉMILE ÅSE", "Nº 5, 20 m² €"])
def test_windows_text_is_read_with_no_setting(path, name):
    source = source_of(path, CLEAN.replace("Zoë Example", f'"{name}"').encode("cp1252"))
    assert source.lookup("1042")[0].name == name


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1251", "Иван Петров"), ("mac_roman", "Jürgen"), ("cp850", "Muñoz")]
)
def test_another_code_page_is_named_and_utf_8_is_still_read(path, encoding, name):
    for saved_in in (encoding, "utf-8"):
        content = CLEAN.replace("Zoë Example", name).encode(saved_in)
        assert source_of(path, content, encoding=encoding).lookup("1042")[0].name == name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_large_file_is_read_whole_though_its_only_accent_comes_last(path, encoding):
    name = '"' + "Ben\r\n" * 200 + 'Example"'
    rows = "".join(f"{n},{name},ben@customer.example,paid\r\n" for n in range(2000, 4500))
    source = source_of(path, (HEAD + rows + CLEAN.removeprefix(HEAD)).encode(encoding))
    assert source.extent().rows == 2501
    assert source.lookup("1042") == [ZOE]


@pytest.mark.parametrize("delimiter", ["\t", "|"])
@pytest.mark.parametrize(
    "items",
    [
        ('"Home" sign, oak', "tray", "cup"),
        ('"Unclosed sign', "tray", "cup"),
        ('"Wide sign', "tray", 'ruler 12"'),
        ('"A" and "B"', '""', '"'),
    ],
)
@pytest.mark.parametrize("place", [1, 4])
def test_quotes_in_a_report_are_part_of_its_text(path, delimiter, items, place):
    rows = [line.split(",") for line in THREE.splitlines()]
    for row, item in zip(rows, ("item", *items), strict=True):
        row.insert(place, item)
    content = "".join(delimiter.join(row) + "\n" for row in rows)
    records = list(source_of(path, content, facts={"item": "item"}).sample())
    assert [each.status for each in records] == ["in review", "shipped late", "paid"]
    assert records[0].facts["item"] == items[0]


@pytest.mark.parametrize("item", ['the "Home" sign', "sign\nin oak", "sign\tin oak"])
def test_a_spreadsheets_quotes_between_tabs_are_still_quotes(path, item):
    rows = [[*HEADER, "item"], [*ZOE_ROW, item], [1043, "Ben", "ben@x.example", "paid", "cup"]]
    source = source_of(path, as_csv(rows, delimiter="\t"), facts={"item": "item"})
    assert [each.facts["item"] for each in source.sample()] == [" ".join(item.split()), "cup"]


@pytest.mark.parametrize(
    "totals",
    [
        "Total,3,,,",
        "Gesamtsumme:,3129,,,",
        "Totaal,3,,,3 orders",
        ",Total,,,3 orders",
        ",TOTAL-2026,,,",
        ",Grand Total,,,EUR 90.00",
        ",3,Sous-total,,",
        ",2,,,paid Total",
        ",2,,zoe@customer.example Total,",
        "90.00,3,,,",
        "Sum,1.23457E+15,,,",
    ],
)
def test_a_row_of_totals_is_no_record(path, totals):
    content = "".join(f"shop,{line}\n" for line in THREE.splitlines()) + totals + "\n"
    assert [each.id for each in source_of(path, content).sample()] == ["1042", "1043", "1044"]


@pytest.mark.parametrize(
    "row", ["1045,Total,buyer@total.example,paid", "1045,Total Wines,,paid", "1045,,,"]
)
def test_a_record_that_looks_like_totals_is_kept(path, row):
    assert source_of(path, f"{THREE}{row}\n").lookup("1045")


def test_a_cell_can_hold_several_contacts_but_never_half_an_address(path, source):
    save(path, CLEAN.replace("zoe@customer.example", "b@x.example; a@x.example zoë@y.example"))
    assert source.lookup("1042")[0].contacts == ("a@x.example", "b@x.example")


@pytest.mark.parametrize("cell", ["", "NULL", "#N/A", "#WERT!", "#¡REF!", "Err:502", "####"])
def test_an_exports_word_for_nothing_is_no_status(path, cell):
    assert source_of(path, CLEAN.replace("in review", cell)).lookup("1042")[0].status == ""


@pytest.mark.parametrize(
    ("content", "error", "complaint"),
    [
        ("", SourceUnavailable, "middle of a save"),
        (HEAD, SourceUnavailable, "lost all its rows"),
        (NOTED.encode() + bytes(4096), SourceUnavailable, "ends in zeros"),
        (NOTED + '1045,"Ben', SourceUnavailable, "line 5: the file ends inside quotes"),
        (NOTED.replace("private", '"private" too'), SourceUnavailable, "line 2: text follows"),
        (NOTED.replace("Ben", "Sample, Ben"), SourceUnavailable, "line 3: there are more"),
        (NOTED.replace("late,private", "late, sorry,"), SourceUnavailable, "line 3: there are"),
        (
            NOTED.replace("in review", '"in review').replace("paid", 'paid"'),
            SourceUnavailable,
            "lines 2 to 4: one cell in quotes seems to hold whole rows",
        ),
        (
            NOTED.replace("review,private", 'review,"private').replace("late,private", 'late,5"'),
            SourceUnavailable,
            "lines 2 to 3: one cell",
        ),
        (NOTED.replace("email", "mail"), SourceMisconfigured, "no column 'email'.* 'mail'"),
        (NOTED.replace("notes", "Status"), SourceMisconfigured, "two columns"),
        (NOTED.partition("\n")[2], SourceMisconfigured, "Add a header row"),
        (NOTED.replace("1043", "1.23457E+15"), SourceMisconfigured, "row 3: .* lost digits"),
        (NOTED.replace("1043", '"1,04E+03"'), SourceMisconfigured, "row 3: .* lost digits"),
        ("<html><table><tr><td>private", SourceMisconfigured, "is HTML or XML"),
        ('<?xml version="1.0"?><Workbook>private', SourceMisconfigured, "is HTML or XML"),
        ("%PDF-1.7 private", SourceMisconfigured, "is a PDF"),
        (NOTED + "x" * delimited.MAX_LINE, SourceMisconfigured, "a line of over 4,000,000"),
    ],
    ids=lambda _: "",
)
def test_a_broken_file_is_never_read_as_a_missing_record(path, source, content, error, complaint):
    save(path, NOTED)
    source.lookup("1042")
    save(path, content)
    for _ in range(2):
        with pytest.raises(error, match=complaint) as raised:
            source.lookup("1042")
    assert "private" not in str(raised.value)
    save(path, NOTED)
    assert source.lookup("1042") == [ZOE]


def test_a_broken_file_is_parsed_once(path, parses):
    source = source_of(path, CLEAN + '1043,"Ben')
    for _ in range(3):
        with pytest.raises(SourceUnavailable):
            source.id_shapes()
    assert parses.call_count == 1


def test_a_change_is_seen_even_with_the_same_size_and_time(path, source):
    save(path, CLEAN, age=1)
    assert source.lookup("1042") == [ZOE]
    before = path.stat()
    path.write_text(CLEAN.replace("in review", "cancelled"), encoding="utf-8")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert source.lookup("1042")[0].status == "cancelled"


@pytest.mark.parametrize("whole", [THREE, ID_LAST, THREE.rstrip()], ids=["status", "id", "open"])
def test_a_save_caught_at_any_byte_is_held_or_says_the_same(path, whole):
    source = source_of(path, whole)
    records, data = list(source.sample()), whole.encode()
    for length in range(len(data)):
        save(path, data[:length], age=1)
        try:
            assert list(source.sample()) == records
        except SourceUnavailable:
            continue


@pytest.mark.parametrize("end", ["10", "1045,Di,di@cust", "1045,Di,di@customer.example,shipped"])
def test_a_process_that_starts_on_a_cut_off_file_holds_it(path, end):
    with pytest.raises(SourceUnavailable, match="cut off in the middle of a row"):
        source_of(path, THREE + end).lookup("1042")


def test_a_first_version_that_ends_open_is_given_time_to_grow(path, source, monkeypatch):
    save(path, THREE.removesuffix("id\n"), age=0)

    def finish_the_save(seconds):
        if seconds > 0.2:
            save(path, THREE)

    monkeypatch.setattr(disk, "time", Mock(time=time.time, sleep=finish_the_save))
    with pytest.raises(SourceUnavailable, match="middle of a save"):
        source.lookup("1044")
    assert source.lookup("1044")[0].status == "paid"


def test_rows_removed_in_place_are_gone_once_the_file_has_settled(path, parses, monkeypatch):
    source = source_of(path, THREE)
    source.id_shapes()
    save(path, CLEAN, age=1)
    with pytest.raises(SourceUnavailable, match="left alone for 10 seconds"):
        source.lookup("1044")
    later = time.time() + disk.SETTLING_SECONDS
    monkeypatch.setattr(disk, "time", Mock(time=lambda: later))
    assert (source.lookup("1044"), parses.call_count) == ([], 2)


def test_a_file_that_was_renamed_into_place_needs_no_settling(path):
    source = source_of(path, THREE)
    source.id_shapes()
    save(path.with_suffix(".tmp"), CLEAN, age=1)
    path.with_suffix(".tmp").replace(path)
    assert source.lookup("1044") == []


def test_a_file_that_is_open_in_excel_is_read_and_one_that_it_is_saving_is_held(path, monkeypatch):
    source = source_of(path, CLEAN)
    path.with_name(f"~${path.name}").write_bytes(b"\x05owner")
    assert source.lookup("1042") == [ZOE]
    path.unlink()
    with pytest.raises(SourceUnavailable, match="There is no file"):
        source.lookup("1042")
    save(path, THREE)
    with monkeypatch.context() as locked, pytest.raises(SourceUnavailable, match="has locked it"):
        locked.setattr(Path, "open", Mock(side_effect=PermissionError(13, "Permission denied")))
        source.lookup("1042")
    assert source.lookup("1042") == [ZOE]


def test_a_databases_address_in_place_of_a_path_is_not_repeated(tmp_path):
    with pytest.raises(SourceUnavailable, match="kind: sql") as raised:
        source_of(tmp_path / "mysql://shop:Tr0ub4dor@db.example/orders").lookup("1042")
    assert "Tr0ub4dor" not in str(raised.value)


def test_a_file_past_a_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(SourceMisconfigured, match="over 2 rows"):
        source_of(path, THREE).id_shapes()
    os.truncate(path, parser.MAX_BYTES + 1)
    with pytest.raises(SourceMisconfigured, match="over 200 MB"):
        source_of(path).id_shapes()


def test_the_extent_counts_records_and_tells_when_they_were_saved(path):
    source = source_of(path, THREE + HEAD + ",,,\nTotal,,,3\n")
    assert source.extent() == Extent(3, datetime.fromtimestamp(path.stat().st_mtime, UTC))
    assert not source.id_shapes().has_wordlike_ids


def test_a_stale_export_is_refused_until_it_is_made_again(path):
    source = source_of(path, max_age="26h")
    save(path, CLEAN, age=27 * 3600)
    with pytest.raises(SourceUnavailable, match=r"saved 27 hours ago.* Export it again"):
        source.lookup("1042")
    save(path, CLEAN)
    assert source.lookup("1042") == [ZOE]


@pytest.mark.parametrize(
    ("given", "hours"), [("90m", 1.5), ("2d", 48), ("1 Week", 168), ("1h 30min", 1.5)]
)
def test_max_age_is_written_with_its_unit(path, given, hours):
    settings = Settings(kind="file", path=path, columns=COLUMNS, max_age=given)
    assert settings.max_age == timedelta(hours=hours)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        *(({"max_age": age}, "such as 90m") for age in (26, "0h", "2 months", "-1d")),
        ({"encoding": "zip"}, "name a code page"),
        ({"link": "https://1drv.example/x"}, "Remove one of the two"),
        ({"path": None}, "this key is missing"),
        ({"path": None, "link": "https://1drv.example/x"}, "needs it to sign in"),
    ],
)
def test_a_mistake_in_the_keys_names_its_fix(path, keys, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Settings(**{"kind": "file", "path": path, "columns": COLUMNS} | keys)


def test_every_row_of_a_longer_file_is_found_by_its_id_and_by_its_contact(path):
    rows = (f"#SO-{n},Ann,{'ANN' if n % 50 else 'joann'}@X.example,paid\n" for n in range(200))
    source = source_of(path, HEAD + "".join(rows) + "so 7,Bo,bo@x.example,open\n")
    assert [len(source.lookup(f"SO{n}")) for n in range(201)] == [*[1] * 7, 2, *[1] * 192, 0]
    assert [each.id for each in source.of_contact("ann@x.example", 2)] == ["#SO-199", "#SO-198"]
    assert len(source.of_contact("ann@x.example", 500)) == 196


def test_a_contacts_records_follow_dates_line_items_and_second_addresses(path):
    content = (
        "request_id,made,email,status\n"
        "1,25/03/2026,zoe@müller.example,paid\n1,,,\n2,01/02/2026,zoe@müller.example,open\n"
    )
    source = source_of(
        path,
        content,
        columns=COLUMNS | {"name": None, "date": "made"},
        line_items=True,
        second_addresses={"zoe@müller.example": "zoe@home.example"},
    )
    records = source.of_contact("zoe@home.example", 5)
    assert [(each.id, str(each.made_on)) for each in records] == [
        ("1", "2026-03-25"),
        ("2", "2026-02-01"),
    ]
    assert list(source.sample()) == records
