"""Which columns of an export are taken for an order's details. All rows are invented."""

from datetime import UTC, datetime, timedelta

import pytest

from sayso.records.column_guessing import Sheet, guess_columns
from sayso.records.detail_guessing import guess_details
from tests.support.record_files import as_csv, source_of

ADA = "ada@customer.example"
NEXT_WEEK = str(datetime.now(UTC).date() + timedelta(days=7))


def table(text):
    """Makes rows of lines such as "Header = first cell | second cell", one for each column."""
    columns = [line.partition(" =") for line in text.strip().splitlines()]
    cells = [[name.strip(), *map(str.strip, rest.split(" | "))] for name, _, rest in columns]
    height = max(map(len, cells))
    return list(zip(*(each + [""] * (height - len(each)) for each in cells), strict=True))


def guess(rows):
    sheet = Sheet.of("", rows)
    parts = {k: v for k, v in guess_columns(sheet).items() if k in ("id", "status", "contacts")}
    return parts, guess_details(sheet, parts)


def keys_of(columns, status="shipped | shipped"):
    """The keys that are found and left out, for these columns beside an id, status and address."""
    _, found = guess(table(f"Order = 1 | 2\nEmail = {ADA} | {ADA}\nStatus = {status}\n{columns}"))
    return list(found.columns), list(found.doubtful)


def details_of(rows, tmp_path):
    parts, found = guess(rows)
    names = {key: [each.name for each in columns] for key, columns in found.columns.items()}
    columns = {key: each if key == "address" else each[0] for key, each in names.items()}
    columns |= {part: column.name for part, column in parts.items()}
    source = source_of(tmp_path / "orders.csv", as_csv(rows), columns=columns, line_items=True)
    (record,) = source.sample()
    return {name: text for name, text in record.details.as_text().items() if text}


SHOPIFY = f"""
Name = #1001 | #1001
Email = {ADA} | {ADA}
Financial Status = paid
Paid at = 2026-03-01 09:01:00 +0100
Fulfillment Status = partial
Fulfilled at = 2026-03-02 23:30:00 -0500
Currency = EUR
Subtotal = 26.00
Shipping = 5.00
Total = 31.00
Shipping Method = Standard
Created at = 2026-03-01 09:00:00 +0100 | 2026-03-01 09:00:00 +0100
Lineitem quantity = 2 | 1
Lineitem name = Mug | Napkins, set of 4
Lineitem price = 8.00 | 10.00
Lineitem requires shipping = true | true
Lineitem fulfillment status = fulfilled | pending
Billing Street = 1 Bill Road
Billing City = Leeds
Shipping Name = Cy Gift
Shipping Street = 5 Mill Lane, Flat 2
Shipping Address1 = 5 Mill Lane
Shipping Address2 = Flat 2
Shipping Company = Gifts Ltd
Shipping City = Dresden
Shipping Zip = '01067
Shipping Province = SN
Shipping Country = DE
Shipping Phone = 0171 2345678
Cancelled at =
Refunded Amount = 0.00
Outstanding Balance = 0.00
Shipping Province Name = Saxony
"""
WOOCOMMERCE_BY_ITEM = f"""
Order Number = 2041 | 2041
Order Status = Completed | Completed
Completed Date = 2026-03-04 10:00 | 2026-03-04 10:00
Address 1&2 (Billing) = 1 Bill Road | 1 Bill Road
Email (Billing) = {ADA} | {ADA}
Address 1&2 (Shipping) = 5 Mill Lane | 5 Mill Lane
City (Shipping) = Austin | Austin
State Code (Shipping) = TX | TX
Postcode (Shipping) = 73301 | 73301
Country Code (Shipping) = US | US
Shipping Method Title = Flat rate | Flat rate
Order Subtotal Amount = 26 | 26
Order Shipping Amount = 5 | 5
Order Total Amount (- Refund) = 31 | 31
Order Refund Amount = 0 | 0
Order Total Amount = 31 | 31
Order Total Tax Amount = 2 | 2
Item # = 1 | 2
Item Name = Mug | Bowl
Quantity (- Refund) = 2 | 1
Item Cost = 8 | 10
"""
WOOCOMMERCE_BY_ORDER = f"""
order_number = 2041
status = completed
shipping_total = 5.00
order_total = 31.00
refunded_total = 0.00
order_currency = GBP
billing_email = {ADA}
billing_address_1 = 1 Bill Road
shipping_company = Gifts Ltd
shipping_address_1 = 5 Mill Lane
shipping_address_2 =
shipping_postcode = YO1 7HH
shipping_city = York
shipping_country = GB
line_items = id:1|name:Mug|product_id:7|quantity:2|total:16.00;id:2|name:Bowl|quantity:1|total:10.00
shipping_items = method:Flat rate|total:5.00
line_item_1 = name:Mug|quantity:2
"""
ETSY = f"""
Sale Date = 03/14/26
Order ID = 3400000001
Number of Items = 3
Date Shipped = 03/16/26
Street 1 = 5 Mill Lane
Street 2 =
Ship City = Austin
Ship State = TX
Ship Zipcode = 73301
Ship Country = United States
Currency = USD
Order Value = 26.00
Shipping = 5.00
Order Total = 31.00
Status = Completed
Order Net = 28.10
Adjusted Order Total = 0.00
Email = {ADA}
"""
EBAY = f"""
Order Number = 12-34567-89012 | 12-34567-89012 | 12-34567-89012
Status = Shipped
Buyer Email = {ADA}
Buyer Address 1 = 1 Bill Road
Buyer City = Leeds
Post To Address 1 = 5 Mill Lane
Post To City = York
Post To Postcode = YO1 7HH
Item Number =  | 110012345678 | 110012345679
Item Title =  | Mug | Bowl
Item Country = GB
Quantity = 3 | 2 | 1
Sold For = £26.00 | £8.00 | £10.00
Total Price = £31.00
Post By Date = 17-Mar-26
Minimum Estimated Delivery Date = 18-Mar-26
Maximum Estimated Delivery Date = 20-Mar-26
Dispatched On Date = 16-Mar-26
Delivery Service = Royal Mail Tracked 48
Tracking Number =  | RK123456789GB | RK123456789GB
"""
AMAZON = f"""
amazon-order-id = 302-1234567-1234567 | 302-1234567-1234567
buyer-email = {ADA} | {ADA}
order-status = Shipping | Shipping
ship-service-level = Standard | Standard
product-name = Mug | Bowl
item-status = Shipped | Unshipped
quantity-purchased = 2 | 1
currency = EUR | EUR
item-price = 16.00 | 10.00
ship-address-1 = Mühlweg 5 | Mühlweg 5
ship-postal-code = 01067 | 01067
ship-city = Dresden | Dresden
bill-address-1 = Rechnungsweg 1 | Rechnungsweg 1
earliest-ship-date = 2026-03-15T23:00:00+00:00 | 2026-03-15T23:00:00+00:00
latest-ship-date = 2026-03-16T22:59:59+00:00 | 2026-03-16T22:59:59+00:00
earliest-delivery-date = 2026-03-17T23:00:00+00:00 | 2026-03-17T23:00:00+00:00
latest-delivery-date = 2026-03-20T22:59:59+00:00 | 2026-03-20T22:59:59+00:00
delivery-end-date =
"""
SQUARESPACE = f"""
Order ID = 00042
Email = {ADA}
Financial Status = PARTIALLY_REFUNDED
Fulfillment Status = fulfilled
Fulfilled at = 2026-03-16 10:00:00 -0500
Currency = USD
Amount Refunded = 8.00
Total = 31.00
Discount Amount = 2.00
Lineitem quantity = 1
Lineitem name = Mug
Lineitem variant = Blue
"""
WIX = f"""
Order number = 10042 | 10042
Total order quantity = 3 | 3
Contact email = {ADA} | {ADA}
Item = Mug | Bowl
Qty = 2 | 1
Quantity refunded = 0 | 0
Price = 8.00 | 10.00
Delivery method = Standard | Standard
Delivery time = 3-5 business days | 3-5 business days
Delivery country = GBR | GBR
Delivery city = York | York
Delivery address = 5 Mill Lane | 5 Mill Lane
Delivery zip/postal code = YO1 7HH | YO1 7HH
Billing address = 1 Bill Road | 1 Bill Road
Total tax = 2.00 | 2.00
Total = 31.00 | 31.00
Currency = GBP | GBP
Refunded amount = 0 | 0
Net amount = 31.00 | 31.00
Fulfillment status = Fulfilled | Fulfilled
Tracking number = RK123456789GB, RK987654321GB | RK123456789GB, RK987654321GB
Fulfillment service = Wix | Wix
"""
BIGCOMMERCE = f"""
Order ID = 142
Customer Email = {ADA}
Order Status = Shipped
Order Total (ex tax) = 29.00
Order Total (inc tax) = 31.00
Total Quantity = 3
Total Shipped = 3
Date Shipped = 16/03/2026
Order Currency Code = AUD
Shipping Street 1 = 5 Mill Lane
Shipping Suburb = Perth
Shipping State = Western Australia
Shipping State Abbreviation = WA
Shipping Zip = 6000
Product Details = Product ID: 7, Product Qty: 2, Product Name: Mug, blue, Product Weight: 1|\
Product ID: 8, Product Qty: 1, Product Name: Bowl, Product Weight: 1
"""
PRESTASHOP = f"""
Reference = KHWLILZLL
Email = {ADA}
Delivery = France
total_paid_tax_excl = 25.830000
total_paid_tax_incl = 31.000000
total_products = 26.000000
Status = Expédié
carrier_name = Colissimo
shipping_number = 6A12345678901
delivery_date = 2026-03-16 10:00:00
"""
SHOPWARE = f"""
order_number = 10042
customer_email = {ADA}
order_state = In progress
billing_address_street = Rechnungsweg 1
shipping_address_street = Mühlweg 5
shipping_address_zipcode = 01067
shipping_address_city = Dresden
amount_total = 31
amount_net = 26.05
currency = EUR
tracking_codes = 00340434161094042557|00340434161094042564
line_items = 2x 0190a3b2c4d57e8f9a0b1c2d3e4f5a6b|1x 0190a3b2c4d57e8f9a0b1c2d3e4f5a6c
"""
SHIPSTATION = f"""
Order - Number = 1042
Order - Status = Shipped
Customer Email = {ADA}
Date - Ship By Date = 3/17/2026
Date - Shipped Date = 3/16/2026 2:30:00 PM
Date - Deliver By Date = 3/20/2026
Amount - Order Total = $31.00
Amount - Shipping Cost = $5.00
Carrier = ups
Shipment - Tracking Number = 1Z999AA10123456784
Ship To - Name = Cy Gift
Ship To - Company = Gifts Ltd
Ship To - Address 1 = 5 Mill Lane
Ship To - City = Austin
Ship To - Postal Code = 73301
Ship From - Address 1 = 9 Kiln Yard
Item - Name = Mug
Item - Qty = 2
"""
BOTH = "1 x Bowl; 2 x Mug"
EXPORTS = {
    "Shopify": (
        SHOPIFY,
        {
            "shipped_on": "2026-03-02",
            "items": "1 x Napkins, set of 4 (not shipped); 2 x Mug (shipped)",
            "total": "31.00 EUR",
            "address": "5 Mill Lane, Flat 2, Dresden, 01067, SN, DE",
        },
    ),
    "WooCommerce by item": (
        WOOCOMMERCE_BY_ITEM,
        {"items": BOTH, "total": "31.00", "address": "5 Mill Lane, Austin, 73301, TX, US"},
    ),
    "WooCommerce by order": (
        WOOCOMMERCE_BY_ORDER,
        {"items": BOTH, "total": "31.00 GBP", "address": "5 Mill Lane, YO1 7HH, York, GB"},
    ),
    "Etsy": (
        ETSY,
        {
            "shipped_on": "2026-03-16",
            "total": "31.00 USD",
            "address": "5 Mill Lane, Austin, 73301, TX, United States",
        },
    ),
    "eBay": (
        EBAY,
        {
            "shipped_on": "2026-03-16",
            "estimated_on": "2026-03-20",
            "parcels": "Royal Mail Tracked 48 RK123456789GB",
            "items": BOTH,
            "total": "31.00 GBP",
            "address": "5 Mill Lane, York, YO1 7HH",
        },
    ),
    "Amazon": (
        AMAZON,
        {
            "estimated_on": "2026-03-20",
            "items": "1 x Bowl (not shipped); 2 x Mug (shipped)",
            "address": "Mühlweg 5, 01067, Dresden",
        },
    ),
    "Squarespace": (
        SQUARESPACE,
        {
            "shipped_on": "2026-03-16",
            "items": "1 x Mug",
            "total": "31.00 USD",
            "refunded": "8.00 USD",
        },
    ),
    "Wix": (
        WIX,
        {
            "parcels": "RK123456789GB; RK987654321GB",
            "items": BOTH,
            "total": "31.00 GBP",
            "address": "5 Mill Lane, York, YO1 7HH, GBR",
        },
    ),
    "BigCommerce": (
        BIGCOMMERCE,
        {
            "shipped_on": "2026-03-16",
            "items": "1 x Bowl; 2 x Mug, blue",
            "total": "31.00 AUD",
            "address": "5 Mill Lane, Perth, 6000, Western Australia",
        },
    ),
    "PrestaShop": (PRESTASHOP, {"parcels": "Colissimo 6A12345678901", "total": "31.00"}),
    "Shopware": (
        SHOPWARE,
        {
            "parcels": "00340434161094042557; 00340434161094042564",
            "total": "31.00 EUR",
            "address": "Mühlweg 5, 01067, Dresden",
        },
    ),
    "ShipStation": (
        SHIPSTATION,
        {
            "shipped_on": "2026-03-16",
            "parcels": "UPS 1Z999AA10123456784",
            "items": "2 x Mug",
            "total": "31.00 $",
            "address": "5 Mill Lane, Austin, 73301",
        },
    ),
}


@pytest.mark.parametrize("shop", EXPORTS)
def test_a_shops_export_gives_all_of_its_details_and_no_other(shop, tmp_path):
    export, expected = EXPORTS[shop]
    assert details_of(table(export), tmp_path) == expected


ENTRIES = {
    "shipped_on": "16.03.2026",
    "delivered_on": "18.03.2026",
    "estimated_on": "19.03.2026",
    "cancelled_on": "20.03.2026",
    "refunded_on": "21.03.2026",
    "carrier": "Velo Post",
    "tracking_number": "VP1234567",
    "tracking_url": "https://track.example/VP1234567",
    "items": "2 x Mug",
    "total": "31,00",
    "refunded": "8,00",
    "currency": "EUR",
    "address": "Mühlweg 5, 01067 Dresden",
    "invoice": "https://shop.example/invoice/7",
}


@pytest.mark.parametrize(
    "headers",
    [
        "Dispatched;Delivered;ETA;Cancelled;Refund date;Courier;Tracking;Tracking link;Products;"
        "Order value;Refund;Currency;Ship to;Invoice",
        "shipDate;deliveryDate;expectedDelivery;canceledAt;refundedAt;shippedVia;trackingCode;"
        "trackingUrl;lineItems;grandTotal;totalRefunded;currencyCode;deliveryAddress;invoicePdf",
        "Versanddatum;Zugestellt am;Voraussichtliches Lieferdatum;Stornodatum;Erstattet am;"
        "Versanddienstleister;Sendungsnummer;Sendungslink;Artikel;Gesamtbetrag;Erstattungsbetrag;"
        "Währung;Lieferadresse;Rechnungslink",
        "Versendet am;Lieferdatum;Lieferung geplant;Storniert am;Rückerstattungsdatum;Paketdienst;"
        "Tracking-Nr.;Sendungsverfolgung;Bestellte Artikel;Summe (€);Erstattet;Waehrung;"
        "Lieferanschrift;Rechnung (PDF)",
        "Date d'expédition;Livré le;Livraison prévue;Annulée le;Date de remboursement;Transporteur;"
        "N° de suivi;Lien de suivi;Articles;Total TTC;Montant remboursé;Devise;"
        "Adresse de livraison;Facture",
        "Fecha de envío;Entregado el;Entrega estimada;Fecha de cancelación;Fecha de reembolso;"
        "Transportista;Nº de seguimiento;Enlace de seguimiento;Artículos;Importe total;"
        "Importe reembolsado;Moneda;Dirección de envío;URL de la factura",
        "Spedito il;Data di consegna;Consegna prevista;Annullato il;Data rimborso;Corriere;"
        "Codice di tracciamento;Link tracciamento;Prodotti;Totale ordine;Importo rimborsato;Valuta;"
        "Indirizzo di spedizione;Fattura",
        "Data de envio;Entregue em;Previsão de entrega;Cancelado em;Data do reembolso;"
        "Transportadora;Código de rastreio;Link de rastreio;Itens;Valor total;Valor reembolsado;"
        "Moeda;Morada de entrega;Fatura",
        "Verzenddatum;Bezorgd op;Verwachte leverdatum;Geannuleerd op;Terugbetaald op;Vervoerder;"
        "Track & Trace-code;Track & Trace-link;Artikelen;Totaalbedrag;Terugbetaald bedrag;Valuta;"
        "Afleveradres;Factuurlink",
    ],
    ids=lambda headers: headers.partition(";")[0],
)
def test_plain_headers_are_read_in_seven_languages(headers):
    names = headers.split(";")
    rows = [["Order", "Email", "Status", *names], ["1", ADA, "delivered", *ENTRIES.values()]]
    found = {key: columns[0].name for key, columns in guess(rows)[1].columns.items()}
    assert found == dict(zip(ENTRIES, names, strict=True))


@pytest.mark.parametrize(
    "column",
    [
        "Billing address = 1 Bill Road, Leeds LS1 4AP",
        "Rechnungsadresse = Rechnungsweg 1, 01067 Dresden",
        "Ship by = 2026-03-16",
        "Expected ship date = 2026-03-16",
        "Requested delivery date = 2026-03-16",
        "Liefertermin = 16.03.2026",
        "Can be cancelled until = 2026-03-16",
        "Shipped = yes",
        "Refunded = 1 | 0",
        "Tax refund = 2.00",
        "Price = 8.00",
        "Total weight = 8.00",
        "Shipping method = DHL | Pickup",
        "Shipped by = Sam",
        "Shipment ID = 100042",
        "Items = 3",
        "Product = M-1001",
        "Item 1 = Mug\nItem 2 = Bowl",
        "Invoice = INV-2026-001",
        "Tracking = will follow",
        "Total = 8.00\nTotal = 9.00",
    ],
)
def test_a_look_alike_is_not_taken(column):
    assert keys_of(column)[0] == []


@pytest.mark.parametrize(
    ("status", "columns", "is_taken"),
    [
        ("delivered | shipped", "Delivery date = 2026-03-18", True),
        ("delivered | shipped", "Delivery date = 2026-03-18 | 2026-03-19", False),
        ("delivered | delivered", f"Delivery date = 2026-03-18 | {NEXT_WEEK}", False),
        (
            "shipped | shipped",
            "Delivery date = 2026-03-18\nShipped = 2026-03-16 | 2026-03-17",
            True,
        ),
        (
            "shipped | shipped",
            "Delivery date =  | 2026-03-18\nShipped = 2026-03-16 | 2026-03-17",
            False,
        ),
        ("shipped | shipped", "Delivery date =", False),
    ],
)
def test_a_delivery_date_is_taken_only_if_the_rows_show_that_it_is_no_plan(
    status, columns, is_taken
):
    found, left_out = keys_of(columns, status)
    assert ("delivered_on" in found, "delivered_on" in left_out) == (is_taken, not is_taken)


def test_an_addresss_lines_keep_their_order_and_a_bad_quantity_is_never_one(tmp_path):
    columns = "Ship address 2 = Flat 2\nShip address 1 = 5 Mill Lane\nItem = Mug\nQty = a few"
    found = details_of(table(f"Order = 1\nEmail = {ADA}\nStatus = new\n{columns}"), tmp_path)
    assert found == {"items": "(unreadable)", "address": "5 Mill Lane, Flat 2"}


def test_a_total_that_differs_between_an_orders_rows_is_left_out():
    _, found = guess(table(f"Order = 1 | 1\nEmail = {ADA} | {ADA}\nTotal = 16.00 | 10.00"))
    assert (found.columns, list(found.doubtful)) == ({}, ["total"])


def test_an_offices_table_has_no_dispatch_and_no_delivery_address():
    columns = "Sent on = 2026-03-16\nAddress = 5 Mill Lane, York YO1 7HH"
    assert keys_of(columns, "in review") == ([], ["shipped_on", "address"])
    assert keys_of(columns, "shipped") == (["shipped_on", "address"], [])


def test_a_column_that_has_no_entry_yet_is_taken_if_its_header_is_clear():
    columns = "Refunded at =\nRefund amount =\nRefunded =\nInvoice =\nTracking number ="
    assert keys_of(columns)[0] == ["refunded_on", "tracking_number", "refunded"]
