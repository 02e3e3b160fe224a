"""xlsx, xls and ods: their sheets, their typed cells, and their limits."""

import io
import struct
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.tables import unpack
from sayso.records.tables.unpack.number_formats import formatter_of
from tests.support.record_files import (
    HEADER,
    ZOE,
    ZOE_ROW,
    Formatted,
    as_ods,
    as_xls,
    as_xlsx,
    source_of,
)

ROWS = [HEADER, ZOE_ROW]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "requests.xlsx"


def rezipped(data, old=b"", new=b"", **more):
    written = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as before, ZipFile(written, "w", ZIP_DEFLATED) as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
        for name, content in more.items():
            after.writestr(name, content)
    return written.getvalue()


def with_stated_size(size):
    """The last part's size, as the archive's directory gives it."""
    data = bytearray(rezipped(as_xlsx(ROWS), padding=bytes(1_000_000)))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, size)
    return bytes(data)


@pytest.mark.parametrize("saved_as", [as_xlsx, as_xls, as_ods])
def test_a_number_says_what_its_format_shows(path, saved_as):
    ids = [Formatted(42, "00000", "00042"), Formatted(43, '"SO-"0000', "SO-0043"), 44]
    cells = [1.234, Formatted(0.25, "0%", "25%"), *ZOE_ROW[1:]]
    rows = [[], [None, HEADER[0], "kg", "done", *HEADER[1:]], *([None, n, *cells] for n in ids)]
    facts = {"kg": {"column": "kg", "type": "number"}, "done": "done"}
    records = list(source_of(path, saved_as(rows), facts=facts).sample())
    assert [each.id for each in records] == ["00042", "SO-0043", "44"]
    assert (records[0].facts["kg"], records[0].facts["done"]) == ("1.234", "25%")


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("000\\-000", "001-042"),
        ("00-0", "104-2"),
        ("\\#0", "#1042"),
        ("[$-409]000000;@", "001042"),
        *((code, None) for code in ("General", "0", "#,##0", "0.00", "0.00E+00", "dd/mm", "@")),
    ],
)
def test_only_a_format_that_adds_to_a_number_is_applied(code, shown):
    spelling = formatter_of(code)
    assert (spelling and spelling(1042.0)) == shown


def test_a_formula_gives_its_saved_result_and_an_error_gives_nothing(path):
    rows = [[*HEADER, "notes"], ["=1041+1", *ZOE_ROW[1:], "=A1"], [1043, *ZOE_ROW[1:3], "#REF!"]]
    data = as_xlsx(rows)
    for empty in (b"<v/>", b"<v />", b"<v></v>"):
        data = rezipped(data, b"1041+1</f>" + empty, b"1041+1</f><v>1042</v>")
    source = source_of(path, data)
    assert (source.lookup("1042"), source.lookup("1043")[0].status) == ([ZOE], "")


def test_a_merged_cell_counts_for_each_of_its_rows(path):
    rows = [["Requests"], HEADER, [], [1041, *ZOE_ROW[1:]], ZOE_ROW[:3]]
    source = source_of(path, as_xlsx(rows, merged=["A1:D1", "A2:A3", "D4:D5"]))
    assert (source.lookup("1042"), source.extent().rows) == ([ZOE], 2)


def test_the_one_shown_sheet_with_the_columns_is_read(path):
    old = [HEADER, [*ZOE_ROW[:3], "new"]]
    data = as_xlsx(Cover=[["Requests"]], Old=old, Open=ROWS, hidden=["Old"])
    assert source_of(path, data).lookup("1042") == [ZOE]
    assert source_of(path, sheet=" old").lookup("1042")[0].status == "new"
    with pytest.raises(SourceMisconfigured, match=r"Did you mean 'Open'.* 'Old' \(hidden\)"):
        source_of(path, sheet="Opne").lookup("1042")


RENAMED = [[*HEADER[:3], "state"], ZOE_ROW]
ENCRYPTED = unpack.OLE + bytes(600) + "EncryptedPackage".encode("utf-16-le")
REFUSALS = {
    "two sheets": (lambda: as_xlsx(A=ROWS, B=ROWS), "Set `sheet` to one of: 'A', 'B'"),
    "an archive beside a renamed column": (lambda: as_xlsx(A=RENAMED, B=ROWS), "several sheets"),
    "hidden": (lambda: as_xlsx(A=[["x"]], B=ROWS, hidden=["B"]), "only on a hidden sheet"),
    "renamed": (lambda: as_xlsx(A=[["x"]], B=RENAMED), r"\(sheet 'B'\) has no column 'status'"),
    "long id": (lambda: as_xlsx([HEADER, [1234567890123456789]]), "row 2: .* only 15 digits"),
    "id as date": (lambda: as_xlsx([HEADER, [date(2026, 3, 4)]]), "turned into a date"),
    "bare formula": (lambda: as_xlsx([*ROWS, ["=A2+1"]]), "row 3: the formula under 'request_id'"),
    "password": (lambda: ENCRYPTED, "protected by a password"),
    # The record that follows the first becomes the one that announces a password.
    "xls password": (lambda: as_xls(ROWS).replace(b"\xe1\0\2\0", b"\x2f\0\2\0"), "by a password"),
    "ods password": (lambda: rezipped(as_ods(ROWS), b"file-entry", b"encryption-data"), "password"),
    "half an xlsx": (lambda: as_xlsx(ROWS)[:2000], "middle of a save"),
    "half an xls": (lambda: as_xls(ROWS * 200)[:9000], "middle of a save"),
    "other archive": (lambda: rezipped(b"PK\x05\x06" + bytes(18), a="b"), "is no xlsx"),
    "bomb": (lambda: with_stated_size(unpack.MAX_UNPACKED_BYTES), "unpacks to over 400 MB"),
    "lying size": (lambda: with_stated_size(10), "is damaged"),
    "far cell": (lambda: as_xlsx(ROWS, far_cell="XFD1048576"), "too many cells"),
    "repeats": (lambda: as_ods(ROWS, repeated=1_000_000), "too many cells"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_workbook_that_cannot_be_read_safely_says_why(path, case):
    make, complaint = REFUSALS[case]
    with pytest.raises(SourceUnavailable, match=complaint):
        source_of(path, make()).lookup("1042")


def test_a_reader_that_dies_holds_the_lookup(path, monkeypatch):
    monkeypatch.setenv("PYTHONHOME", str(path.parent))  # No Python can start with this.
    with pytest.raises(SourceUnavailable, match="ended with 1"):
        source_of(path, as_xlsx(ROWS)).lookup("1042")
