import pytest

from tests.support.commands import sayso_command
from tests.support.mails import ADA
from tests.support.record_files import COLUMNS
from tests.support.site import WAITING


@pytest.fixture
def site(local_site):
    local_site.add_record("1043", "")
    local_site.add_record("SO-20417", ADA, status="on hold", customer="Ada \x1b[2J")
    local_site.configure(desk={"manual_statuses": ["on hold"]})
    return local_site


def test_check_shows_what_was_understood_and_what_is_wrong(site):
    result = sayso_command(site, "records", "check")
    assert result.status == 0, result.err
    for words in (
        "requests (file): 4 records",
        "contacts: email",
        "Id shapes: 9999 (3), SO-99999 (1)",
        "Duplicate ids: 1 (1043)",
        "No contact: 1 (1043)",
        f"| It is currently marked as “{WAITING}”.",
        "| It is currently marked as “in review”.",
        "| Always stops for a person.",
    ):
        assert words in result.out
    assert "internal" not in result.out
    assert not (site.folder / "state").exists()


def test_details_are_read_only_once_the_config_names_the_columns_that_check_suggests(site):
    site.records_file.write_text(
        f"request_id,customer,email,status,Shipped on,Total\n7,Ada,{ADA},shipped,2026-03-04,soon\n"
    )
    assert '    shipped_on: "Shipped on"' in sayso_command(site, "records", "check").out
    assert "2026" not in sayso_command(site, "records", "lookup", "7").out

    columns = COLUMNS | {"shipped_on": "Shipped on", "total": "Total"}
    records = {"kind": "file", "path": str(site.records_file), "columns": columns}
    site.configure(records={"requests": records})
    assert "`total` is not a number: 1 (7)" in sayso_command(site, "records", "check").out
    assert sayso_command(site, "records", "lookup", "7").out.splitlines()[-2:] == [
        "  shipped_on: 2026-03-04",
        "  total: (unusable: it is not a number)",
    ]


def test_check_fails_with_the_cause(site):
    site.records_file.write_text("number,state\n1,open\n")
    result = sayso_command(site, "records", "check")
    assert (result.status, "no column 'request_id'" in result.err) == (1, True)


def test_a_wording_with_an_undeclared_fact_is_a_mistake_in_the_config(site):
    site.configure(desk={"status_wording": {"shipped": {"en": "see {parcel}"}}})
    result = sayso_command(site, "records", "check")
    assert (result.status, "Declare it under `facts`" in result.err) == (2, True)


@pytest.mark.parametrize("typed", ["SO-20417", "so 20417", "20417"])
def test_lookup_shows_one_record_as_the_desk_sees_it(site, typed):
    assert sayso_command(site, "records", "lookup", typed).out.splitlines() == [
        "SO-20417 (in requests)",
        f"  contacts: {ADA}",
        "  status: on hold",
        "  name: Ada ⟦U+001B⟧[2J",
    ]


def test_lookup_tells_none_from_several(site):
    assert "2 records match" in sayso_command(site, "records", "lookup", "1043").out
    assert sayso_command(site, "records", "lookup", "9").status == 1
    assert sayso_command(site, "records", "lookup", "9", "--source", "x").status == 2
