"""What a customer is told of an order, whichever columns and codes its export has.

The headers follow each system's export. All rows are invented.
"""

from datetime import date

import pytest

from sayso.config.schema import LANGUAGES, DeskSettings
from sayso.desk import statuses
from sayso.desk.record import Record
from sayso.desk.replies import MissingFact, Replies
from sayso.records import open_sources
from tests.cli.wizard.newcomer import UNTESTED, Newcomer
from tests.support.record_files import as_csv, as_xlsx, save, source_of

COLUMNS = {"id": "No", "contacts": "Mail", "status": "Progress"}
STOPS = None


def told(record, language="en", **settings):
    replies = Replies(DeskSettings(mailbox="m", records="r", **settings))
    if replies.needs_a_person(record.status) or not replies.has_words_for(record):
        return STOPS
    return replies.fill("{status}", record, language)


@pytest.fixture
def beside(tmp_path):
    """The record of an order that is being wrapped, with these further cells."""

    def read(cells, status="being wrapped", save_as=as_csv, **settings):
        rows = [[*COLUMNS.values(), *cells], ["7001", "ida@home.example", status, *cells.values()]]
        source = source_of(tmp_path / "orders", save_as(rows), columns=COLUMNS, **settings)
        (record,) = source.lookup("7001")
        return record

    return read


@pytest.fixture
def column(tmp_path):
    """The records of a sheet with these statuses."""

    def read(*cells):
        rows = [[7001 + n, "ida@home.example", cell] for n, cell in enumerate(cells)]
        content = as_csv([COLUMNS.values(), *rows])
        return list(source_of(tmp_path / "orders", content, columns=COLUMNS).sample())

    return read


# For each: the header, an open order, and what the same order shows after each change.
EXPORTS = {
    "Shopify": (
        "Name;Email;Financial Status;Fulfillment Status;Cancelled at;Refunded Amount;Notes",
        "paid;unfulfilled;;0.00;No refunds on sale items",
        {
            "paid;unfulfilled;2026-11-03 09:12:00 +0100;0.00;": "cancelled",
            "refunded;unfulfilled;;18.00;": "refunded",
            "partially_refunded;fulfilled;;4.00;": "shipped, partly refunded",
            "voided;unfulfilled;;0.00;": "payment cancelled",
        },
    ),
    "WooCommerce": (
        "Order Number;Email (Billing);Order Status;Order Refund Amount;Order Total (- Refund)",
        "Processing;0;18.00",
        {"Processing;18.00;0": STOPS, "Refunded;18.00;0": "Refunded"},
    ),
    "Magento": (
        "increment_id;customer_email;status;total_refunded;total_canceled",
        "processing;;0.0000",
        {"closed;18.0000;": STOPS, "canceled;;18.0000": "canceled"},
    ),
    "PrestaShop": (
        "Référence;E-mail;État de la livraison;État;Paiement",
        "En préparation;Paiement accepté;Chèque",
        {"En préparation;Annulé;Chèque": "cancelled", "Livré;Remboursé;Chèque": "refunded"},
    ),
    "Shopware": (
        "Bestellnummer;E-Mail;Bestellstatus;Zahlungsstatus;Lieferstatus",
        "Offen;Bezahlt;Offen",
        {
            "Abgebrochen;Bezahlt;Offen": "Abgebrochen",
            "Offen;Erstattet;Offen": "refunded",
            "Offen;Teilweise erstattet;Offen": "Offen, partly refunded",
            "Offen;Bezahlt;Abgebrochen": STOPS,
        },
    ),
    "JTL": (
        "Auftragsnummer;E-Mail;Lieferstatus;Storniert;Stornogrund",
        "Ausstehend;N;",
        {"Ausstehend;Y;Kundenwunsch": "cancelled", "Ausstehend;N;Kundenwunsch": STOPS},
    ),
    "Wix": (
        "Order number;Contact email;Payment status;Fulfillment status;Quantity refunded",
        "Paid;Unfulfilled;0",
        {"Refunded;Unfulfilled;1": "refunded", "Canceled;Unfulfilled;0": STOPS},
    ),
    "Squarespace": (
        "Order ID;Email;Financial Status;Fulfillment Status;Amount Refunded;Cancelled at",
        "PAID;pending;0.00;",
        {"REFUNDED;pending;18.00;": "refunded", "PAID;pending;18.00;": STOPS},
    ),
    "BigCommerce": (
        "Order ID;Customer Email;Order Status;Refund Amount",
        "Awaiting Fulfillment;0.00",
        {"Awaiting Fulfillment;18.00": STOPS, "Partially Refunded;4.00": "Partially Refunded"},
    ),
    "eBay": (
        "orderId;buyerEmail;orderFulfillmentStatus;orderPaymentStatus;cancelState",
        "IN_PROGRESS;PAID;NONE_REQUESTED",
        {
            "IN_PROGRESS;FULLY_REFUNDED;NONE_REQUESTED": "refunded",
            "IN_PROGRESS;PAID;CANCELED": STOPS,
            "IN_PROGRESS;PAID;IN_PROGRESS": STOPS,
        },
    ),
    "Amazon": (
        "order-id;buyer-email;order-status;item-status;is-buyer-requested-cancellation",
        "Pending;Unshipped;false",
        {"Pending;Unshipped;true": STOPS, "Pending;Cancelled;false": STOPS},
    ),
    "Nuvemshop": (
        "Número do Pedido;E-mail;Status do Envio;Status do Pedido;Status do Pagamento;"
        "Data de cancelamento",
        "Não está embalado;Aberto;Confirmado;",
        {
            "Não está embalado;Cancelado;Confirmado;": "cancelled",
            "Não está embalado;Aberto;Estornado;": "refunded",
            "Não está embalado;Aberto;Recusado;": STOPS,
            "Não está embalado;Aberto;Confirmado;03/11/2026 09:12": "cancelled",
        },
    ),
    "Lightspeed": (
        "Order_ID;Email;Shipment_status;Status;Payment_status",
        "not_shipped;processing_awaiting_shipment;paid",
        {"not_shipped;cancelled;paid": "cancelled"},
    ),
}


@pytest.mark.parametrize("system", EXPORTS)
def test_an_order_that_ends_after_init_is_told_as_it_is_or_stops(tmp_path, monkeypatch, system):
    header, is_open, changes = EXPORTS[system]
    monkeypatch.chdir(tmp_path)
    newcomer = Newcomer(tmp_path)

    def reply_with(cells):
        newcomer.has(content=f"{header}\n7001;ida@home.example;{cells}\n")
        if not newcomer.config_file.exists():
            assert newcomer.scripts(*UNTESTED, "--records", "orders.csv").status == 0
        (record,) = open_sources(newcomer.config())["orders"].lookup("7001")
        return told(record)

    assert reply_with(is_open) is not STOPS
    replies = {cells: (reply_with(cells) or "").lower() for cells in changes}
    assert replies == {cells: (words or "").lower() for cells, words in changes.items()}


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *(("Cancelled?", each) for each in ("yes", "Y", "x", "TRUE", "1", "✓", "cancelled")),
        ("isCanceled", "true"),
        ("Cancellation date", "3 Nov 2026"),
        ("Order status", "Cancelled by customer"),
        ("Storno", "ja"),
        ("Stornodatum", "03.11.2026"),
        ("Auftragsstatus", "storniert"),
        ("Commande annulée", "oui"),
        ("Date d'annulation", "03/11/2026"),
        ("Anulado", "Sí"),
        ("Fecha de anulación", "03/11/2026"),
        ("Annullato", "sì"),
        ("Data annullamento", "03/11/2026"),
        ("Stato dell'ordine", "Annullato"),
        ("Cancelada em", "2026-11-03"),
        ("Situação", "Cancelada"),
        ("Geannuleerd (j/n)", "j"),
        ("Annuleringsdatum", "03-11-2026"),
        ("Bestelstatus", "Geannuleerd"),
    ],
)
def test_a_cancellation_in_another_column_is_told(beside, header, cell):
    assert told(beside({header: cell})) == "cancelled"


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Refunded", "yes"),
        ("Payment", "fully refunded"),
        ("Zahlung", "zurückerstattet"),
        ("Statut du paiement", "Remboursée"),
        ("Estado de pago", "Reembolsado"),
        ("Stato del pagamento", "Rimborsato"),
        ("Reembolsado", "Sim"),
        ("Betaalstatus", "Terugbetaald"),
    ],
)
def test_a_refund_in_another_column_is_told(beside, header, cell):
    assert told(beside({header: cell})) == "refunded"


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("Cancelled", "asked on Monday"),
        ("Cancelled", "?"),
        ("Cancelled by", "Sam"),
        ("Cancellation requested", "yes"),
        ("Motif d'annulation", "doublon"),
        ("Order status", "cancellation pending"),
        ("Order status", "not paid, cancelled"),
        ("Order status", "Rejected"),
        ("Order status", "6"),
        ("Withdrawn on", "2026-11-03"),
        ("Decision", "Cancelled"),
        ("Delivery status", "returned to sender"),
        ("Estado del pago", "Cancelado"),
        ("Payment status", "chargeback"),
        ("Refund requested", "yes"),
        ("Partially refunded", "yes"),
        ("Refunded on", "2026-11-03"),
        ("Erstattungsbetrag", "18,00 €"),
        ("Importe devuelto", "18"),
        ("Data rimborso", "03/11/2026"),
        ("Remarks", "phoned, order cancelled"),
        ("Date de rétractation", "03/11/2026"),
        ("Geld zurück", "ja"),
        ("Zahlung", "zurücküberwiesen"),
        ("Stato pagamento", "Riaccreditato"),
        ("Cobro", "Devuelto"),
        ("Payment received", "refund sent"),
        ("Sonstiges", "storniert"),
        ("Tracking number", "CANCELLED"),
        ("Bemerkung", "am 3.11. erstattet"),
    ],
)
def test_a_cell_that_may_mean_the_end_stops_and_names_its_column(beside, header, cell):
    record = beside({header: cell})
    assert (told(record), record.status) == (STOPS, f"unclear: see the column '{header}'")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *(("Cancelled", each) for each in ("", "no", "FALSE", "0", "-", "n/a", "Nein", "não")),
        ("Cancelled at", "0000-00-00 00:00:00"),
        *(("Cancelled at", each) for each in ("01/01/1970", "30.12.1899", "1900-01-01", "(null)")),
        ("is_cancelled", "f"),
        *(
            ("Refund amount", each)
            for each in ("0", "0,00 €", "R$ 0,00", "EUR 0.00", "$ -", "0E-8")
        ),
        ("Refund status", "Not refunded"),
        ("Payment status", "paid, non-refundable"),
        ("Pago", "Contra reembolso"),
        ("Paiement", "Contre-remboursement"),
        ("Betaling", "Onder rembours"),
        ("Refundable", "yes"),
        ("Free cancellation until", "2026-11-03"),
        ("Cancel by", "2026-11-03"),
        ("Stornofrist", "03.11.2026"),
        ("Refund policy", "30 days"),
        ("Return address", "1 Mill Lane"),
        ("Returning customer", "yes"),
        ("Estado", "SP"),
        ("Shipping", "4.90"),
        ("Notes", "may cancel if it is late"),
        ("Product", "Noise-cancelling headphones"),
    ],
)
def test_an_ordinary_order_keeps_its_facts_and_so_its_waiting_card(beside, header, cell):
    assert beside({header: cell}).facts == {"status": "being wrapped", "name": ""}


@pytest.mark.parametrize("header", ["Geannuleerd op", "Bestellung storniert am", "Order void date"])
def test_the_day_of_a_cancellation_is_not_taken_for_that_of_the_order(
    tmp_path, monkeypatch, header
):
    monkeypatch.chdir(tmp_path)
    newcomer = Newcomer(tmp_path)
    row = "7001;ida@home.example;open;2026-11-01;2026-11-03"
    newcomer.has(content=f"Order;Email;Status;Date;{header}\n{row}\n")
    assert newcomer.scripts(*UNTESTED, "--records", "orders.csv").status == 0
    (record,) = open_sources(newcomer.config())["orders"].lookup("7001")
    assert record.made_on == date(2026, 11, 1)
    assert told(record) in ("cancelled", STOPS)


def test_a_cancellations_day_counts_though_the_config_names_it_as_the_date(tmp_path):
    header = [*COLUMNS.values(), "Data annullamento"]
    content = as_csv([header, ["7001", "ida@home.example", "aperto", "2026-11-03"]])
    source = source_of(tmp_path / "orders", content, columns=COLUMNS | {"date": header[-1]})
    assert [told(each) for each in source.lookup("7001")] == ["cancelled"]


def test_a_workbooks_dates_and_tick_boxes_count_too(beside):
    for cell in (date(2026, 11, 3), True):
        assert beside({"Cancelled": cell}, save_as=as_xlsx).status == "cancelled"
    assert beside({"Cancelled": False, "Refund": 0}, save_as=as_xlsx).status == "being wrapped"
    assert told(beside({"Cancelled": "=A1>0"}, save_as=as_xlsx)) is STOPS


def test_a_column_that_is_a_fact_still_bears_on_the_status(beside):
    assert beside({"Cancelled": "yes"}, facts={"gone": "Cancelled"}).status == "cancelled"


def test_a_column_that_only_seems_to_bear_on_the_status_can_be_ignored(beside):
    record = beside({"Tax refund": "310.00"}, ignored_columns="tax refund")
    assert told(record) == "being wrapped"


def test_a_column_that_is_added_later_is_read(tmp_path):
    path, row = tmp_path / "orders", "7001,ida@home.example,open"
    source = source_of(path, f"No,Mail,Progress\n{row}\n", columns=COLUMNS)
    assert source.lookup("7001")[0].status == "open"
    save(path, f"No,Mail,Progress,Cancelled\n{row},yes\n")
    assert source.lookup("7001")[0].status == "cancelled"
    assert source.extent().side_columns == ("Cancelled",)


@pytest.mark.parametrize(
    "rows", [("open,", "open,yes"), ("open,yes", "open,no"), ("open,", ",yes")]
)
def test_one_cancelled_item_makes_the_order_neither_open_nor_cancelled(tmp_path, rows):
    content = "No,Mail,Progress,Cancelled\n" + "".join(f"7,ida@home.example,{x}\n" for x in rows)
    source = source_of(tmp_path / "orders", content, columns=COLUMNS, line_items=True)
    assert len(source.lookup("7")) == 2


@pytest.mark.parametrize(
    ("code", "language", "words"),
    [
        ("wc-processing", "en", "being prepared"),
        ("wc-pending", "de", "Zahlung ausstehend"),
        ("wc-on-hold", "fr", "en suspens"),
        ("on-hold", "nl", "in de wacht"),
        ("unfulfilled", "es", "aún no enviado"),
        ("PARTIALLY_FULFILLED", "it", "spedito in parte"),
        ("Awaiting Fulfilment", "pt", "em preparação"),
        ("pending_payment", "en", "awaiting payment"),
        ("holded", "en", "on hold"),
        ("shipped_partially", "de", "teilweise versandt"),
        ("PendingAvailability", "en", "waiting for stock"),
        ("completed_shipped", "nl", "verzonden"),
    ],
)
def test_a_shop_systems_code_gets_plain_words_in_the_customers_language(code, language, words):
    assert told(Record("1", code, ()), language) == words


@pytest.mark.parametrize(
    "code",
    [
        *(
            "wc-checkout-draft",
            "wc-engraving",
            "awaiting-stock",
            "AWAITING_QC",
            "InvoiceUnconfirmed",
        ),
        *("4", "S20", "ST-04", "P", "WIP", "SHPD", "order.held", "fraud", "trash", "TRUE"),
    ],
)
def test_an_unknown_code_stops_and_no_saved_reply_states_it(code):
    record, replies = Record("1", code, (), "Ida"), Replies(DeskSettings(mailbox="m", records="r"))
    assert told(record) is STOPS
    with pytest.raises(MissingFact, match="has no wording"):
        replies.fill("It is {status}.", record, "en")
    assert replies.fill("Thanks, {name}.", record, "en") == "Thanks, Ida."


@pytest.mark.parametrize(
    "words",
    [
        *("shipped", "Processing", "On hold", "SHIPPED", "NEW", "OK", "back-ordered", "pre-order"),
        *(
            "Ready-to-ship",
            "with DHL",
            "Week 12",
            "step 2 of 5",
            "50%",
            "Versandt",
            "prêt-à-livrer",
        ),
        *("Cancelled, sorry", "signed-off", "in review"),
    ],
)
def test_a_status_in_a_businesss_words_is_quoted_exactly(column, words):
    (record, *_) = column(words, "processing", "at the engraver")
    assert {told(record, language) for language in LANGUAGES} == {words}


@pytest.mark.parametrize("others", [("processing",), ("wc-on-hold", "wc-engraving"), ("holded",)])
def test_an_everyday_word_is_a_code_in_a_column_of_codes(column, others):
    (record, *_) = column("completed", *others)
    assert (told(record, "de"), told(record, "en")) == ("abgeschlossen", "completed")


@pytest.mark.parametrize("code", ["readyToShip", "OnHold", "InProgress", "AWAITING_PROCESSING"])
def test_a_code_with_a_short_word_in_it_gets_words_too(code):
    assert told(Record("1", code, (), "Ida"), "de") not in (code, STOPS)


def test_what_sayso_adds_to_a_status_is_in_the_customers_language(beside):
    assert told(beside({"Cancelled": "yes"}), "fr") == "annulé"
    record = beside({"Payment status": "partially_refunded"}, status="Unterwegs")
    assert told(record, "de") == "Unterwegs, teilweise erstattet"


def test_the_businesss_wording_and_manual_statuses_win():
    known, unknown = Record("1", "wc-processing", ()), Record("1", "wc-engraving", ())
    wording = {"wc-processing": {"en": "in the kiln"}, "wc-engraving": {"en": "being engraved"}}
    assert told(known, status_wording=wording) == "in the kiln"
    assert told(known, "de", status_wording=wording) == "in Vorbereitung"
    assert told(unknown, "de", status_wording=wording) == "being engraved"
    assert told(known, status_wording={"being prepared": {"en": "{status} now"}}) == (
        "being prepared now"
    )
    for name in ("wc-processing", "Being prepared"):
        assert told(known, status_wording=wording, manual_statuses=name) is STOPS
    assert told(Record("1", "held, partly refunded", ()), manual_statuses="held") is STOPS


def test_every_known_status_has_words_in_every_language():
    for meaning, entry in statuses._table().items():
        assert {"en", *entry} >= set(LANGUAGES), meaning
        assert {statuses.meaning_of(code) for code in entry.get("codes", [meaning])} == {meaning}
