from datetime import date, datetime
from decimal import Decimal

import pytest
from pydantic import ValidationError

from sayso.config.records import RecordSettings
from sayso.desk.record import Fact
from sayso.records.rows.layout import Layout, declared_columns

ADA = "ada@acme.example"
COLUMNS = {"id": "id", "status": "status", "contacts": "email"}


def settings(**keys):
    return RecordSettings(**{"kind": "any", "columns": COLUMNS} | keys)


def fact(cell, kind="auto", others=(), **keys):
    declared = settings(facts={"x": {"column": "x", "type": kind}}, **keys)
    row, *rows = (["1", "open", ADA, each] for each in (cell, *others))
    return Layout(declared, lambda: rows).record(row).declared["x"]


def record(email, **keys):
    return Layout(settings(**keys)).record(["1", "open", email])


@pytest.mark.parametrize(
    "cell",
    [
        *(date(2026, 3, 25), *map(datetime.fromisoformat, ("2026-03-25", "2026-03-25T14:30"))),
        *("2026-03-25", "2026/3/25", "2026-03-25T23:30:00-05:00", "2026-03-25 00:00:00.000"),
        *("25.03.2026", "25. 3. 2026", "25/03/2026", "25-03-2026", "3/25/2026 2:30 PM"),
        *("March 25th, 2026", "Wed, 25 Mar 2026 09:00:00 +0000", "25-Mar-2026", "25. März 2026"),
        *("mercredi 25 mars 2026", "25 de marzo de 2026", "quarta-feira, 25 de março de 2026"),
        *("25 maart 2026", "25 mrt. 2026", "25.03.2026, 14:30 Uhr", "2026-03-25 14:30:00 +0100"),
    ],
)
def test_a_date_is_one_fact_however_it_is_spelled(cell):
    assert fact(cell) == Fact("2026-03-25", "date")


@pytest.mark.parametrize("cell", ["25.03.26", "25-Mar-26", "20260325", "46106", 46106.0, 46106.5])
def test_a_short_form_is_a_date_only_in_a_column_of_dates(cell):
    assert (fact(cell, "date"), fact(cell).kind) == (Fact("2026-03-25", "date"), "text")


@pytest.mark.parametrize(
    "cell", ["next week", "31.02.2026", "0001-01-01", "by 25 March 2026", "9600004603 Mar.00"]
)
def test_what_is_no_date_is_never_made_one(cell):
    assert (fact(cell), fact(cell, "date").problem) == (Fact(cell), "is not a date")


def test_day_and_month_are_never_guessed():
    assert "date_order" in fact("03/04/2026").problem
    assert "date_order" in fact("03/04/2026", others=["25/04/2026", "04/25/2026"]).problem
    assert fact("03/04/2026", others=["25/04/2026"]).value == "2026-04-03"
    assert fact("03/04/2026", others=["4/25/2026"]).value == "2026-03-04"
    assert fact("03/04/2026", date_order="month_first").value == "2026-03-04"


@pytest.mark.parametrize(
    "cell",
    [1234.5, Decimal("1234.500"), "1234.5", "1,234.50", "1.234,50", "1\u202f234,5", "1’234.50"],
)
def test_a_number_is_one_fact_however_it_is_spelled(cell):
    assert (fact(cell, "number").value, fact(cell, "amount").value) == ("1234.5", "1234.50")


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("€12,5", "12.50 €"),
        ("-$3", "-3.00 $"),
        ("12 CHF", "12.00 CHF"),
        (0.1 + 0.2, "0.30"),
        (7, "7.00"),
    ],
)
def test_an_amount_keeps_its_sign_and_currency(cell, value):
    assert fact(cell, "amount") == Fact(value, "number")


def test_a_thousand_is_never_taken_for_one():
    assert "decimal_mark" in fact("1,234", "number").problem
    assert fact("1,234", "number", others=["12,50"]).value == "1.234"
    assert fact("1,234", "number", decimal_mark="point").value == "1234"
    assert fact(1.234, "number", decimal_mark="comma").value == "1.234"
    assert fact("about 12 or so", "number").problem == "is not a number"


def test_a_tracking_number_stays_as_it_is_and_an_object_gives_nothing_away():
    assert fact("00340434161094015902") == Fact("00340434161094015902")
    assert fact({"note": "internal"}) == Fact("")
    assert fact("x" * 2001).problem


def test_contacts_can_stand_in_several_columns():
    declared = settings(columns=COLUMNS | {"contacts": ["email", "second"]})
    assert declared_columns(declared) == ("id", "status", "email", "second")
    row = ["1", "open", "Ada <ADA@acme.example>", "b@acme.example / c@acme.example"]
    assert Layout(declared).record(row).contacts == (ADA, "b@acme.example", "c@acme.example")


@pytest.mark.parametrize(
    ("email", "keys", "counts"),
    [
        (ADA, {}, False),
        ("ada @acme.example", {}, False),
        ("*@acme.example", {}, True),
        (ADA, {"company_domains": "acme.example"}, True),
        ("ada@other.example", {"company_domains": "acme.example"}, False),
        (ADA, {"second_addresses": {ADA: "ben@acme.example"}}, True),
        (ADA, {"second_addresses": {"ben@acme.example": ADA}}, False),
    ],
)
def test_another_address_counts_only_where_the_record_or_the_config_says_so(email, keys, counts):
    found = record(email, **keys)
    assert found.has_contact("ben@acme.example") is counts
    assert not found.has_contact("ben@sub.acme.example")


def test_a_public_mail_service_is_no_company():
    assert record("*@gmail.com").contacts == ()
    with pytest.raises(ValidationError, match="anyone can have an address"):
        settings(company_domains="hotmail.co.uk")


@pytest.mark.parametrize(
    ("second", "line_items", "count"),
    [
        (["1", "open", ADA], False, 2),
        (["1", "open", ADA], True, 1),
        (["1", "", ""], True, 1),
        (["1", "shipped", ADA], True, 2),
        (["1", "open", "eve@acme.example"], True, 2),
    ],
)
def test_line_items_are_one_record_when_the_config_says_so_and_they_agree(
    second, line_items, count
):
    records = Layout(settings(line_items=line_items)).records([second, ["1", "open", ADA]])
    assert len(records) == count
    assert (records[-1].status, records[-1].contacts) == ("open", (ADA,))


@pytest.mark.parametrize(
    ("cell", "status"),
    [
        *((each, "cancelled") for each in ("03/04/2026", date(2026, 3, 25), 46106.5)),
        *((each, "open") for each in (None, "", " ", "no", 0, "0000-00-00")),
        ("asked", "unclear: see the column 'cancelled at'"),
    ],
)
def test_a_declared_column_tells_whether_a_record_was_cancelled(cell, status):
    layout = Layout(settings(columns=COLUMNS | {"cancelled": "cancelled at"}))
    assert layout.record(["1", "open", ADA, cell]).status == status
