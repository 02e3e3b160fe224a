"""How cells become an order's details, whatever the source."""

from datetime import date
from decimal import Decimal

import pytest

from sayso.config.records import RecordSettings
from sayso.desk.record import Details, Item, Money, Parcel
from sayso.records.rows.layout import Layout, declared_columns
from tests.support.record_files import COLUMNS, HEADER, ZOE_ROW, as_xlsx, source_of

LINK, OTHER_LINK = "https://track.example/RK111111GB", "https://track.example/?a=1,2"


def details(*rows, others=(), **settings):
    """The details of one order's rows, in which each column is named by its key."""
    parts = {"id": "1", "status": "open", "contacts": "ada@customer.example"}
    keys = {key: key for row in (parts, *rows, *others) for key in row}
    declared = RecordSettings(kind="any", columns=keys, line_items=True, **settings)

    def cells(row):
        return [(parts | row).get(name) for name in declared_columns(declared)]

    layout = Layout(declared, lambda: map(cells, (*rows, *others)))
    (record,) = layout.records(list(map(cells, rows)))
    return record.details


@pytest.mark.parametrize("cell", ["", "-", "n/a", "no", "0000-00-00 00:00:00", "NULL", 0.0])
def test_each_way_of_writing_nothing_is_no_detail(cell):
    keys = ("shipped_on", "carrier", "tracking_number", "tracking_url", "items", "refunded")
    assert details(dict.fromkeys((*keys, "address", "invoice"), cell)) == Details()


@pytest.mark.parametrize(
    ("key", "cell", "field"),
    [
        ("shipped_on", "next week", "shipped_on"),
        ("estimated_on", "3-5 March 2026", "estimated_on"),
        ("tracking_number", "ask Sam on day 3", "parcels"),
        ("tracking_number", "9.40011E+21", "parcels"),
        ("tracking_number", 9.4001118992233e21, "parcels"),
        ("tracking_number", "1,234,567,890", "parcels"),
        ("tracking_number", "2026-03-16", "parcels"),
        ("tracking_number", ", ".join(f"RK{n:09}" for n in range(51)), "parcels"),
        ("tracking_url", "javascript:alert(1)", "parcels"),
        ("tracking_url", "https://shop.example@other.example/", "parcels"),
        ("tracking_url", "track.example/1", "parcels"),
        ("carrier", "12345", "parcels"),
        ("items", "3", "items"),
        ("items", "Mug; " * 2001, "items"),
        ("refunded", "half", "refunded"),
        ("refunded", "50%", "refunded"),
        ("refunded", "€8 USD", "refunded"),
        ("address", "?", "address"),
        ("invoice", "INV-7", "invoice"),
        ("invoice", "file:///invoices/7.pdf", "invoice"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_cell_that_makes_no_sense_is_unreadable_and_breaks_nothing_else(key, cell, field):
    found = details({key: cell, "total": "31.00"})
    assert list(found.unreadable) == [field]
    assert found == Details(total=Money(Decimal(31)), unreadable=found.unreadable)
    assert found.as_text()[field] == "(unreadable)"


def test_a_date_that_could_be_two_days_is_settled_by_the_other_dates_or_the_config():
    row = {"delivered_on": "03/04/2026"}
    assert "Set `date_order`" in details(row).unreadable["delivered_on"]
    assert details(row, others=[{"shipped_on": "25/03/2026"}]).delivered_on == date(2026, 4, 3)
    assert details(row, date_order="month_first").delivered_on == date(2026, 3, 4)


def test_an_order_is_delivered_with_its_last_parcel():
    first = {"shipped_on": "2026-03-02", "delivered_on": "2026-03-04"}
    second = {"shipped_on": "2026-03-05"}
    assert details(first, {}).delivered_on == date(2026, 3, 4)
    assert details(first, second) == Details(shipped_on=date(2026, 3, 5))
    assert details(first, second | {"delivered_on": "2026-03-07"}).delivered_on == date(2026, 3, 7)


@pytest.mark.parametrize(
    ("carrier", "number", "link", "expected"),
    [
        ("royal_mail", "RK111111GB", LINK, [("Royal Mail", "RK111111GB", LINK)]),
        ("UPS", "1Z 999 AA1 0123 4567", "", [("UPS", "1Z 999 AA1 0123 4567", "")]),
        ("", 123456789012.0, "", [("", "123456789012", "")]),
        ("", '="0012345678"', "", [("", "0012345678", "")]),
        ("DHL", LINK, "", [("DHL", "", LINK)]),
        ("DHL", "", "", [("DHL", "", "")]),
        (
            "DHL",
            "JD222222 RK111111GB",
            LINK,
            [("DHL", "JD222222", ""), ("DHL", "RK111111GB", LINK)],
        ),
        ("DHL, DHL", "A111\nB222", "", [("DHL", "A111", ""), ("DHL", "B222", "")]),
        ("DHL; UPS", "A111 / B222", "", [("DHL", "A111", ""), ("UPS", "B222", "")]),
        ("DHL; UPS", "A111", "", [("", "A111", "")]),
        ("", "", f"{OTHER_LINK},{LINK}", [("", "", OTHER_LINK), ("", "", LINK)]),
        (["DHL", "UPS"], ["A111", "B222"], None, [("DHL", "A111", ""), ("UPS", "B222", "")]),
    ],
)
def test_parcels_are_paired_only_as_far_as_the_cells_show(carrier, number, link, expected):
    row = {"carrier": carrier, "tracking_number": number, "tracking_url": link}
    assert details(row, row).parcels == tuple(Parcel(*each) for each in expected)


@pytest.mark.parametrize(
    "cell",
    [
        *("2 x Mug; 1 x Bowl", "2x Mug, 1x Bowl", "2× Mug, 1× Bowl", "2 X Mug | Bowl"),
        *("2 x Mug\n1 x Bowl\n", "2 x Mug + 1 x Bowl", "2 * Mug;Bowl;", "2 Stk. Mug; Bowl"),
        *("Mug x2, Bowl x1", "Mug × 2; Bowl × 1", "Mug (x2), Bowl", "Mug (Qty: 2); Bowl"),
        *("2 x Mug; 0 x Jug; Bowl", ["2 x Mug", "Bowl"]),
    ],
)
def test_a_list_of_items_is_the_same_however_it_is_written(cell):
    assert details({"items": cell}).items == (Item("Mug", 2), Item("Bowl"))


@pytest.mark.parametrize(
    "name",
    ["Napkins, set of 4", "Frame 30 x 40", "Frame 30 x40", "30 x 40 cm print", "12 Xmas cards"],
)
def test_a_number_in_a_name_is_no_quantity(name):
    assert details({"items": name}).items == (Item(name),)
    assert details({"items": f"2 x {name}; Bowl"}).items[0].name.endswith(name)


def test_a_list_that_each_parcels_row_repeats_counts_once():
    rows = [{"items": "2 x Mug; Bowl", "tracking_number": each} for each in ("A111", "B222")]
    assert details(*rows).items == (Item("Mug", 2), Item("Bowl"))


def test_beside_a_quantity_a_cell_is_one_name():
    assert details({"items": "4 x 4 truck; red", "quantity": 2.0}).items == (
        Item("4 x 4 truck; red", 2),
    )


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"refunded": "1.234,50 €"}, "1234.50 EUR"),
        ({"refunded": "US $1,234.5"}, "1234.50 USD"),
        ({"refunded": "€8.00 EUR"}, "8.00 EUR"),
        ({"refunded": "-8", "currency": "gbp"}, "8.00 GBP"),
        ({"refunded": "$8", "currency": "CAD"}, "8.00 CAD"),
        ({"refunded": "$8"}, "8.00 $"),
        ({"refunded": 8.5, "total": "£31"}, "8.50 GBP"),
        ({"refunded": "1900.00"}, "1900.00"),
        ({"refunded": "0,00 €"}, ""),
    ],
)
def test_an_amount_has_one_spelling_and_the_currency_that_its_row_shows(row, expected):
    assert details(row).as_text()["refunded"] == expected


def test_rows_that_disagree_on_a_detail_are_still_one_record():
    found = details({"total": "16", "address": "York"}, {"total": "10", "address": "Leeds"})
    assert list(found.unreadable) == ["total", "address"]


def test_sorting_an_orders_rows_changes_nothing_that_a_card_is_signed_with():
    rows = [
        {"items": "Mug", "tracking_number": "A111"},
        {"items": "Jug", "tracking_number": "B222"},
    ]
    assert details(*rows).as_text() == details(*reversed(rows)).as_text()


def test_an_invoice_must_be_a_pdf_inside_its_folder(tmp_path):
    folder = tmp_path / "invoices"
    folder.mkdir()
    (folder / "out.pdf").symlink_to(tmp_path / "payroll.pdf")
    (folder / "env.pdf").symlink_to(folder / ".env")

    def invoice(cell):
        return details({"invoice": cell}, invoices=folder).invoice

    assert invoice("2026\\7.pdf") == invoice(str(folder / "2026/7.pdf")) == f"{folder}/2026/7.pdf"
    outside = ("../payroll.pdf", str(tmp_path / "payroll.pdf"), "out.pdf", "env.pdf", ".env")
    assert set(map(invoice, outside)) == {""}
    assert "Set `invoices`" in details({"invoice": "7.pdf"}).unreadable["invoice"]


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        ("31.00,0.00", "delivered"),
        ("31.00,8.00", "delivered, partly refunded"),
        ("31.00,31.00", "refunded"),
        (",8.00", "delivered"),
    ],
)
def test_the_total_shows_whether_a_refund_is_of_all_or_of_a_part(tmp_path, cells, status):
    content = f"{','.join(HEADER)},Total,Refund amount\n7,Ada,a@x.example,delivered,{cells}\n"
    columns = COLUMNS | {"total": "Total", "refunded": "Refund amount"}
    (record,) = source_of(tmp_path / "orders.csv", content, columns=columns).lookup("7")
    assert record.status == status


def test_a_workbooks_invoices_lie_beside_it_and_a_formula_without_a_result_is_unreadable(tmp_path):
    data = as_xlsx([[*HEADER, "bill", "sum"], [*ZOE_ROW, "7.pdf", "=1+1"]])
    columns = COLUMNS | {"invoice": "bill", "total": "sum"}
    (record,) = source_of(tmp_path / "orders.xlsx", data, columns=columns).lookup("1042")
    assert record.details.invoice == str(tmp_path / "7.pdf")
    assert list(record.details.unreadable) == ["total"]
