"""The guess at a spreadsheet's columns. All rows are invented."""

from contextlib import closing
from datetime import date

import pytest

from sayso.records import open_sources
from sayso.records.column_guessing import Sheet, guess_columns
from sayso.records.tables.parser import rows_by_sheet
from tests.cli.wizard.newcomer import ORDERS, UNTESTED
from tests.support.emulators.sheets import SPREADSHEET, TAB, Sheets
from tests.support.mail_servers import PASSWORD
from tests.support.record_files import as_csv, as_ods, as_xls, as_xlsx

SHOPIFY = """\
Name,Email,Financial Status,Paid at,Fulfillment Status,Total,Created at,Lineitem name,\
Lineitem fulfillment status,Billing Name,Billing Zip,Shipping Name,Vendor,Id,Tax 1 Name
#1001,ada@customer.example,paid,2026-03-02 10:00:00 +0100,fulfilled,31.00,\
2026-03-01 09:00:00 +0100,Mug,fulfilled,Ada Example,'10115,Cy Gift,Kiln,5412345678901,VAT
#1001,ada@customer.example,,,,,2026-03-01 09:00:00 +0100,Plate,pending,,,,Kiln,,
#1002,ben@customer.example,pending,,unfulfilled,12.50,\
2026-03-04 12:00:00 +0100,Bowl,pending,Ben Sample,'20095,Ben Sample,Kiln,5412345678977,VAT
"""
WOOCOMMERCE = """\
Order ID,Order Number,Order Status,Order Date,Customer Note,First Name (Billing),\
Last Name (Billing),State Code (Billing),Email (Billing),Phone (Billing),Item #,SKU,Name,Quantity
8811,2041,Processing,2026-03-01 09:00,Ring twice,Ada,Example,CA,ada@customer.example,5550101,1,M-1,\
Mug,2
8811,2041,Processing,2026-03-01 09:00,Ring twice,Ada,Example,CA,ada@customer.example,5550101,2,P-7,\
Plate,1
8815,2042,On hold,2026-03-02 11:00,,Ben,Sample,NY,ben@customer.example,5550102,1,M-1,Mug,1
"""
ETSY = """\
Sale Date,Order ID,Buyer User ID,Full Name,First Name,Last Name,Number of Items,Date Shipped,\
Ship State,Order Value,Status,Order Type
03/14/26,3400000001,ada77,Ada Example,Ada,Example,1,03/16/26,TX,34.00,Completed,online
03/20/26,3400000002,bensam,Ben Sample,Ben,Sample,2,,WA,12.00,Paid,online
"""
ETSY_WITH_ADDRESSES = "".join(
    f"{line},{cell}\n"
    for line, cell in zip(
        ETSY.splitlines(), ("Email", "ada@customer.example", "ben@customer.example"), strict=True
    )
)
ROWS = [
    ["Order", "Customer", "Email", "Status", "Ordered"],
    [1042, "Zoë Example", "zoe@customer.example", "shipped", date(2026, 3, 1)],
    [1043, "Ben Sample", "ben@customer.example", "being packed", date(2026, 3, 2)],
]


def guessed(text):
    (rows,) = rows_by_sheet(text.encode(), None, None, "orders.csv").values()
    return {part: column.name for part, column in guess_columns(Sheet.of("", rows)).items()}


def record(newcomer, number):
    (found,) = open_sources(newcomer.config())["orders"].lookup(number)
    return found


def set_up(newcomer, content, *flags):
    return newcomer.scripts(*UNTESTED, "--records", newcomer.has("orders", content), *flags)


@pytest.mark.parametrize(
    "header",
    [
        "Customer no.;Order no.;Customer;E-mail;Payment status;Status;Order date;Handled by",
        "customerId;orderId;customerName;customerEmail;paymentStatus;orderStatus;createdAt;agent",
        "Kundennummer;Bestellnummer;Kunde;E-Mail-Adresse;Zahlungsstatus;Lieferstatus;"
        "Bestelldatum;Bearbeiter",
        "N° client;N° de commande;Nom du client;Courriel;État du paiement;État;Date;Vendeur",
        "Nº cliente;Nº de pedido;Nombre;Correo electrónico;Estado del pago;Estado;Fecha;Vendedor",
        "Codice cliente;Numero ordine;Nome;Posta elettronica;Stato pagamento;Stato;Data;Venditore",
        "Nº do cliente;Nº da encomenda;Nome;E-mail;Estado do pagamento;Situação;Data;Responsável",
        "Klantnummer;Bestelnummer;Klantnaam;E-mailadres;Betaalstatus;Status;Besteldatum;Medewerker",
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
def test_headers_are_read_in_seven_languages_and_look_alikes_are_passed_over(header, order):
    rows = [
        (names := header.split(";")),
        [
            "70011",
            "1042",
            "Ada",
            "ada@customer.example",
            "alpha",
            "gamma",
            "01.03.2026",
            "a@s.example",
        ],
        [
            "70012",
            "1043",
            "Ben",
            "ben@customer.example",
            "beta",
            "delta",
            "14.03.2026",
            "b@s.example",
        ],
    ]
    places = {"id": 1, "name": 2, "contacts": 3, "status": 5, "date": 6}
    found = guessed(as_csv([row[::order] for row in rows], delimiter=";"))
    assert found == {part: names[place] for part, place in places.items()}


def test_the_cells_tell_where_the_headers_do_not():
    found = guessed(
        "Pos,Zamówienie,Kwota,Adres,Etap\n"
        "1,SO-2041,12.50,ada@customer.example,shipped\n"
        "2,SO-2042,99.00,ben@customer.example,on hold\n"
    )
    assert found == {"id": "Zamówienie", "contacts": "Adres", "status": "Etap"}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("order_id,order_key,order_number", "81,wc_order_aB3dE5,81", "order_number"),
        ("ID,Référence", "5,KHWLILZLL", "Référence"),
        ("#,Job ref,Phone", "1,J-101,0171234567", "Job ref"),
        ("Zip,Invoice", "10115,2026-001", "Invoice"),
        ("Order date,No", "46095,1042", "No"),
        ("Höhe,Handy", "120,0171234567", None),
    ],
)
def test_of_several_numbers_the_one_that_customers_see_is_the_id(header, cells, expected):
    text = f"{header},Email,Status\n{cells},ada@customer.example,open\n1 record(s),until today\n"
    assert guessed(text).get("id") == expected


def test_a_spreadsheets_count_of_days_is_a_date():
    assert guessed("No,Email,Order date\n1042,ada@customer.example,46095\n")["date"] == "Order date"


@pytest.mark.parametrize(
    ("header", "region"), [("Estado", "SP"), ("Billing State", "Texas"), ("Buyer State", "Texas")]
)
def test_the_state_of_an_address_is_no_status(header, region):
    found = guessed(f"Order,Email,{header}\n1042,ada@customer.example,{region}\n")
    assert found == {"id": "Order", "contacts": "Email"}


def test_a_colleagues_address_is_never_guessed_to_be_the_customers():
    assert "contacts" not in guessed("Order,Status,Seller email\n1042,open,sam@shop.example\n")


@pytest.mark.parametrize(
    ("export", "number", "expected"),
    [
        (SHOPIFY, "1001", ("#1001", "fulfilled", "Ada Example", date(2026, 3, 1))),
        (
            SHOPIFY.replace("#", "KS"),
            "KS1001",
            ("KS1001", "fulfilled", "Ada Example", date(2026, 3, 1)),
        ),
        (WOOCOMMERCE, "2041", ("2041", "Processing", "Ada", date(2026, 3, 1))),
        (ETSY_WITH_ADDRESSES, "3400000001", ("3400000001", "Completed", "Ada", date(2026, 3, 14))),
    ],
    ids=["Shopify", "Shopify with a prefix", "WooCommerce", "Etsy with addresses added"],
)
def test_a_shops_export_gives_one_record_an_order(newcomer, export, number, expected):
    assert set_up(newcomer, export).status == 0
    found = record(newcomer, number)
    assert (found.id, found.status, found.name, found.made_on) == expected
    assert found.contacts == ("ada@customer.example",)


@pytest.mark.parametrize(
    ("header", "cell", "status"),
    [
        ("Cancelled at", "2026-03-05 08:00:00 +0100", "cancelled"),
        ("Storniert am", "05.03.2026", "cancelled"),
        ("Cancelled at", "", "unfulfilled"),
        ("Can be cancelled until", "2026-03-05", "unfulfilled"),
        ("Cancelled", "no", "unfulfilled"),
    ],
)
def test_a_cancelled_order_is_not_reported_as_unfulfilled(newcomer, header, cell, status):
    lines = zip(SHOPIFY.splitlines(), (header, "", "", cell), strict=True)
    set_up(newcomer, "".join(f"{line},{more}\n" for line, more in lines))
    assert [record(newcomer, each).status for each in ("1001", "1002")] == ["fulfilled", status]


@pytest.mark.parametrize(
    ("header", "payment", "status"),
    [
        ("Financial Status", "refunded", "refunded"),
        ("Financial Status", "voided", "payment cancelled"),
        ("Financial Status", "partially_refunded", "fulfilled, partly refunded"),
        ("Order payment status", "Partially Refunded", "fulfilled, partly refunded"),
        ("Financial Status", "authorized", "fulfilled"),
        ("Payment link status", "expired", "fulfilled"),
    ],
)
def test_a_refund_shows_in_the_status_of_an_order_of_several_rows(
    newcomer, header, payment, status
):
    set_up(newcomer, SHOPIFY.replace("Financial Status", header).replace(",paid,", f",{payment},"))
    assert [record(newcomer, each).status for each in ("1001", "1002")] == [status, "unfulfilled"]


def test_the_details_of_an_export_are_found(newcomer):
    set_up(newcomer, SHOPIFY)
    details = record(newcomer, "1001").details.as_text()
    assert details["items"] == "1 x Mug (shipped); 1 x Plate (not shipped)"
    assert details["total"] == "31.00"


def test_a_details_column_is_not_taken_for_the_name_or_the_day_of_the_order(newcomer):
    header = "Order,Customer,Email,Status,Carrier name,Delivered at"
    set_up(newcomer, f"{header}\n1042,Ada,ada@customer.example,delivered,DHL,2026-03-04\n")
    found = record(newcomer, "1042")
    assert (found.name, found.made_on) == ("Ada", None)
    assert found.details.delivered_on == date(2026, 3, 4)


def test_a_doubtful_column_is_named_and_a_person_can_say_what_it_is(newcomer):
    content = "Order,Email,Status,Delivery date\n1042,ada@customer.example,shipped,2026-03-04\n"
    answers = (newcomer.has(content=content), "details", "", "", "4", *[""] * 13, "yes")
    result = newcomer.types(PASSWORD, *answers, *[""] * 4, flags=UNTESTED)
    first, last = result.said.split("Is that right?")[:2]
    assert 'add its line to `columns`: delivered_on: "Delivery date"' in first
    assert "Not read" not in last
    assert newcomer.records.columns.of_details() == {"estimated_on": ("Delivery date",)}


def test_a_payment_gives_no_status_to_an_order_that_has_none(newcomer):
    set_up(newcomer, SHOPIFY.replace("pending,,unfulfilled", "partially_refunded,,"))
    assert record(newcomer, "1002").status == ""


@pytest.mark.parametrize("label", ["Total", "Gesamt:", "All of March"])
def test_a_row_of_totals_does_not_change_the_guess(newcomer, label):
    set_up(newcomer, f"{SHOPIFY}{label},,,,,43.50,,,,,,,,3,\n")
    assert newcomer.records.columns.id == "Name"


def test_an_export_is_ready_for_an_order_with_two_items_before_it_has_one(newcomer):
    set_up(newcomer, "".join(line for line in SHOPIFY.splitlines(True) if "Plate" not in line))
    assert newcomer.records.line_items


def test_an_export_without_addresses_is_refused_with_the_reason(newcomer):
    result = set_up(newcomer, ETSY)
    assert (result.status, newcomer.files) == (2, ["orders"])
    assert "--records: No column holds mail addresses" in result.said


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
        lambda rows: ("sep=;\n" + as_csv(rows, delimiter=";")).encode("cp1252"),
        as_xlsx,
        as_xls,
        as_ods,
    ],
    ids=["TSV", "CSV from Excel", "xlsx", "xls", "ods"],
)
def test_each_format_is_read_below_a_title(newcomer, saved):
    set_up(newcomer, saved([["Orders, March"], ["Status as of", "1 April", "by Sam"], [], *ROWS]))
    found = record(newcomer, "1042")
    assert (found.status, found.name, found.made_on) == ("shipped", "Zoë Example", date(2026, 3, 1))


def test_a_sheet_with_only_a_header_can_be_filled_later(newcomer):
    set_up(newcomer, ORDERS.splitlines(True)[0])
    newcomer.has("orders", ORDERS)
    assert record(newcomer, "1042").name == "Ada Example"


def test_of_several_sheets_the_one_with_orders_is_taken(newcomer):
    set_up(newcomer, as_xlsx(Stock=[["SKU", "Product", "Left"], ["M-1", "Mug", 4]], Sales=ROWS))
    assert newcomer.records.sheet == "Sales"


def test_between_orders_and_their_archive_a_person_chooses_and_a_script_must_say(newcomer):
    result = set_up(newcomer, as_xlsx(Archive=ROWS, Open=ROWS))
    assert (result.status, "Give --sheet" in result.said) == (2, True)
    newcomer.types(PASSWORD, "orders", "opn", "open", *[""] * 5, flags=UNTESTED)
    assert newcomer.records.sheet == "Open"


def test_the_guess_is_shown_with_rows_and_can_be_corrected(newcomer):
    file = newcomer.has(content=SHOPIFY)
    corrections = ("status", "Finance", "3", "name", "none", "contacts", "Vendor", "", "yes")
    result = newcomer.types(PASSWORD, file, *corrections, *[""] * 4, flags=UNTESTED)
    first, *_, last = result.said.split("Is that right?")[:-1]
    assert "#1002 unfulfilled ben@customer.example Ben Sample" in first
    assert "#1002 pending ben@customer.example 2026" in last
    assert "'Vendor' holds no mail addresses" in result.said
    columns = newcomer.records.columns
    assert (columns.status, columns.name, columns.id) == ("Financial Status", None, "Name")


def test_no_goes_through_all_columns_and_file_takes_another(newcomer):
    files = newcomer.has("old.csv", WOOCOMMERCE), newcomer.has(content=SHOPIFY)
    answers = (files[0], "file", files[1], "n", "", "", "", "shipping name", "", "y")
    newcomer.types(PASSWORD, *answers, *[""] * 4, flags=UNTESTED)
    assert (newcomer.records.path.name, record(newcomer, "1001").name) == ("orders.csv", "Cy Gift")


def test_a_script_names_the_column_that_cannot_be_guessed(newcomer):
    content = "Order,Email,Second,Etap\n1042,ada@customer.example,a@home.example,w drodze\n"
    result = set_up(newcomer, content)
    assert (result.status, "Give --status-column" in result.said) == (2, True)
    set_up(newcomer, content, "--status-column", "etap", "--contacts-column", "Email,Second")
    found = record(newcomer, "1042")
    assert (found.status, found.contacts) == (
        "w drodze",
        ("a@home.example", "ada@customer.example"),
    )


def test_a_fault_in_the_file_can_be_mended_while_the_question_waits(newcomer):
    file = newcomer.has(content=ORDERS + "1044,Cy, Jr.,cy@customer.example,open\n")
    mend = lambda: newcomer.has() and ""  # noqa: E731
    result = newcomer.types(PASSWORD, file, mend, *[""] * 5, flags=UNTESTED)
    assert "line 4: there are more cells than headers" in result.said
    assert record(newcomer, "1043").status == "being packed"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("%PDF-1.7", "is a PDF"),
        ("", "is empty"),
        ("1042,ada@customer.example,shipped\n", "Sayso needs a header row"),
        (b"PK\x03\x04 and no more", "is damaged"),
    ],
)
def test_what_is_no_table_is_explained_and_asked_for_again(newcomer, content, complaint):
    files = newcomer.has("first", content), newcomer.has()
    result = newcomer.types(PASSWORD, *files, *[""] * 5, flags=UNTESTED)
    assert (result.status, complaint in result.said) == (0, True)


def test_cells_and_headers_cannot_steer_the_terminal(newcomer):
    content = ORDERS.replace("Ada", "\x1b[2J[red]Ada").replace(
        "Customer", "Customer\x1b]0;\x07 name"
    )
    answers = (newcomer.has(content=content), "name", "2", "")
    result = newcomer.types(PASSWORD, *answers, *[""] * 4, flags=UNTESTED)
    assert "\x1b" not in result.err
    assert "1042 shipped ada@customer.example ⟦U+001B⟧[2J[red]Ada" in result.said


def test_a_google_sheet_is_read_by_its_link_once_it_is_shared(newcomer, web):
    with closing(Sheets()) as sheets:
        web.emulated = dict.fromkeys(("sheets.googleapis.com", "oauth2.googleapis.com"), sheets.url)
        sheets.set_rows(ROWS)
        key = sheets.settings(newcomer.folder)["service_account_file"]
        readers, sheets.shared_with = sheets.shared_with, set()

        def share():
            sheets.shared_with = readers
            return ""

        link = f"https://docs.google.com/spreadsheets/d/{SPREADSHEET}/edit#gid=0"
        result = newcomer.types(PASSWORD, link, key, TAB, share, *[""] * 7, flags=UNTESTED)
        assert "Share the spreadsheet" in result.said
        assert record(newcomer, "1042").name == "Zoë Example"
