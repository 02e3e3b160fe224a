"""Guesses which column of a table holds which part of a record, from its header and its cells.

Each `_score_as_...` gives a column points for one part. The column with the most is taken, if it
has more than none.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Self

from sayso.desk import words as desk_words
from sayso.desk.ids import id_key
from sayso.desk.stages import Stage, stage_in
from sayso.desk.statuses import sense_of
from sayso.records.header_words import has_form, says
from sayso.records.rows.cancellations import EVENTS, STATES, kind_of, says_no, says_yes
from sayso.records.rows.cells import contacts_in, record_id, text_of
from sayso.records.rows.dates import is_date
from sayso.records.rows.layout import Row, column_key
from sayso.records.tables.header import MAX_ROWS_ABOVE, is_totals
from sayso.text import unaccented


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The words of headers, in lower case and without accents, in the desk's seven languages.
RECORD = desk_words.RECORD | _words("bestell bestel ticket repair job reparatur reserva rma")
NUMBER = desk_words.NUMBER_SIGN | _words("""
    id ref reference referenz referencia riferimento referentie kenmerk code codigo codice
    increment
""")
INVOICE = desk_words.INVOICE
SMALL = desk_words.SMALL | _words("your")
CUSTOMER = _words("""
    customer client buyer purchaser billing bill contact requester kunde kunden kaufer kaufers
    besteller acheteur facturation cliente comprador solicitante acquirente klant klanten koper
    applicant antragsteller demandeur richiedente requerente aanvrager
""")
STAFF = _words("""
    agent assignee assigned staff employee seller vendor supplier owner manager sales rep by
    bearbeiter mitarbeiter verkaufer lieferant vendeur fournisseur responsable vendedor proveedor
    venditore fornitore responsabile responsavel fornecedor medewerker verkoper leverancier
""")
ITEM = _words("""
    item lineitem product sku article variant quantity qty artikel produkt menge produit quantite
    producto articulo cantidad prodotto articolo quantita produto artigo quantidade aantal
""")
PAYMENT = _words("""
    payment financial paid transaction tax refund zahlung zahlungs bezahl paiement pago pagamento
    betaling betaal
""")
AMOUNT = _words("""
    total subtotal value net amount price discount items betrag summe wert montant prix importe
    precio importo totale valor bedrag totaal
""")
PLACE = _words("""
    address street city country province zip postcode postal billing ship adresse ort plz ville
    pays ciudad provincia citta cidade morada endereco plaats land
""")
OTHER_NUMBER = desk_words.OTHER_THING.union(CUSTOMER, STAFF, ITEM, PAYMENT, AMOUNT) | _words("""
    user listing parent sendung sendungs suivi seguimiento rastreio row line
""")

STATUS = _words("status statut etat estatus stand fortschritt progress stage situacao voortgang")
STATUS_OR_REGION = _words("state estado stato staat")
FULFILMENT = _words("""
    fulfillment fulfilment shipping shipment delivery dispatch versand liefer livraison expedition
    envio entrega spedizione consegna verzend verzending levering lever
""")
# What stands in a column of statuses.
PROGRESS = desk_words.PROGRESS | _words("""
    fulfilled unfulfilled pending processing completed complete open closed new cancelled canceled
    hold packed progress waiting offen bearbeitung abgeschlossen storniert cours attente annulee
    terminee expediee pendiente entregado preparacion cancelado procesando lavorazione consegnato
    annullato attesa pendente entregue andamento behandeling geleverd afgerond geannuleerd
""")

EMAIL = _words("email mail emailadresse mailadresse emailadres courriel mel correo correio posta")
NAME = _words("name nom nombre nome naam")
FIRST_NAME = _words("firstname vorname prenom voornaam first given primeiro")
NO_GREETING = _words("""
    last surname lastname nachname apellido apellidos cognome sobrenome apelido achternaam company
    firma societe entreprise empresa azienda bedrijf user username login method coupon note notes
    type group status city country province street address shop store
""")

DATE = _words("date datum fecha data at am le op")
MADE = RECORD | _words("""
    created ordered placed sale purchase erstellt bestellt eingang creation creado creacion
    creato criado aangemaakt besteld
""")
LATER = FULFILMENT | PAYMENT | _words("shipped fulfilled updated modified cancelled due birth")

_KNOWN = NUMBER | STATUS | EMAIL | NAME | _words("datum date")
_STEMS = RECORD | INVOICE | CUSTOMER | FULFILMENT | PAYMENT | ITEM | STAFF | OTHER_NUMBER

MAX_ROWS = 500
MAX_COLUMNS = 500

_LONGEST_CELL = 500
_ID = re.compile(r"#? ?(?=\D*\d)\w+([-/. ,']\w+){0,4}|[A-Z]{6,12}")
_DECIMALS = re.compile(r"\d+[.,]\d\d?")
_OF_HEADERS = (RECORD, NUMBER, STATUS, EMAIL, NAME, CUSTOMER)

REQUIRED = ("id", "status", "contacts")

_PREFIXED = re.compile(r"(#|[A-Z]+-?)\d{3}")
_LONGEST_CITED_NUMBER = 11  # A longer one is a database's own key.


@dataclass(frozen=True)
class Column:
    """A header and the cells below it. Each `share_of_...` is a share of the filled cells."""

    name: str
    cells: Sequence[str]

    @cached_property
    def words(self) -> frozenset[str]:
        return _words_of(self.name)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def share_of_addresses(self) -> float:
        return self.share(lambda cell: "@" in cell and contacts_in(cell))

    @cached_property
    def share_of_dates(self) -> float:
        # A spreadsheet's own count of days is a date only under a header that says so.
        return self.share(partial(_is_date, may_be_digits=self.says(DATE)))

    @cached_property
    def share_of_ids(self) -> float:
        return self.share(_is_id)

    @cached_property
    def share_of_words(self) -> float:
        return self.share(lambda cell: not re.search(r"[\d@]", cell))

    @cached_property
    def share_of_progress(self) -> float:
        return self.share(lambda cell: _words_of(cell) & PROGRESS)

    @cached_property
    def share_of_stages(self) -> float:
        return self.share(lambda cell: stage_in(cell) is not Stage.UNKNOWN)

    @cached_property
    def marks_dispatch(self) -> bool:
        """Whether it is a column such as "Shipped", with a day or a yes once an order left."""
        # A "Ship date" that every order has may be a plan.
        is_named = has_form(self.name, "shipped, day") or (
            has_form(self.name, "shipping day,") and self.fullness < 1
        )
        return is_named and self.share(lambda x: says_no(x) or says_yes(x) or _is_date(x)) == 1

    @property
    def variety(self) -> float:
        """The share of distinct values: 1 if no two are alike."""
        return len(set(self.filled)) / len(self.filled) if self.filled else 0

    @property
    def fullness(self) -> float:
        return len(self.filled) / len(self.cells) if self.cells else 0

    def share(self, fits: Callable[[str], object]) -> float:
        return sum(bool(fits(cell)) for cell in self.filled) / max(len(self.filled), 1)

    def says(self, *vocabularies: frozenset[str]) -> bool:
        """Whether the header has a word of any of these vocabularies."""
        return any(self.words & each for each in vocabularies)

    def points(self, points: float, *vocabularies: frozenset[str]) -> float:
        """Returns `points` if the header has a word of these vocabularies, and else 0."""
        return points if self.says(*vocabularies) else 0


@dataclass(frozen=True)
class Sheet:
    """The top of a table, as named columns."""

    name: str
    columns: Sequence[Column]

    @classmethod
    def of(cls, name: str, rows: Iterable[Row]) -> Self:
        """Finds the header among the first rows. Without one, the sheet has no columns."""
        top = [
            [text_of(cell)[:_LONGEST_CELL] for cell in row[:MAX_COLUMNS]]
            for row in islice(rows, MAX_ROWS_ABOVE + MAX_ROWS)
        ]
        scores = [_score_as_header(row) for row in top[: MAX_ROWS_ABOVE + 1]]
        if not any(scores):
            return cls(name, ())
        header, *below = top[scores.index(max(scores)) :]
        below = [row for row in below if row != header and _is_record(row)]
        columns = [
            Column(title, [row[place] if place < len(row) else "" for row in below])
            for place, title in enumerate(header)
        ]
        return cls(name, [each for each in columns if column_key(each.name)])

    @property
    def has_rows(self) -> bool:
        return any(column.cells for column in self.columns)


def guess_columns(sheet: Sheet) -> dict[str, Column]:
    """Returns the best column for each key of the config's `columns`, where one fits."""
    found: dict[str, Column] = {}
    for part, score in _SCORES.items():
        free = [each for each in sheet.columns if each not in found.values()]
        if free and score(best := max(free, key=score)) > 0:
            found[part] = best
    if marks := _dispatch_as_status(sheet, found.get("status")):
        found["status"] = marks
    return found


def _dispatch_as_status(sheet: Sheet, status: Column | None) -> Column | None:
    """Finds the "Shipped" column of a sheet in which no status tells whether an order has left."""
    lists_items = any(each.says(ITEM) for each in sheet.columns)
    for column in sheet.columns:
        if column.marks_dispatch and (lists_items or not says(column.name, "sent")):
            # Days can serve beside a status such as "paid", and ticks cannot.
            is_needed = not status or (_is_about_payment(status) and not column.share_of_dates)
            return column if is_needed else None
    return None


def _is_about_payment(status: Column) -> bool:
    return status.says(PAYMENT) or status.share(lambda cell: sense_of(cell) == "paid") >= 0.5


def has_line_items(sheet: Sheet, ids: Column) -> bool:
    """Whether an order can span several rows, even if none has had a second item yet."""
    keys = list(filter(None, map(id_key, ids.filled)))
    lists_items = any(each.says(ITEM) for each in sheet.columns)
    return lists_items or len(set(keys)) < len(keys)


def _score_as_contacts(column: Column) -> float:
    # Whoever stands here may ask about the record, so a colleague's column is never guessed.
    is_staff = column.says(STAFF) and not column.says(CUSTOMER, RECORD)
    holds_addresses = column.share_of_addresses >= 0.5 if column.cells else column.says(EMAIL)
    if is_staff or not holds_addresses:
        return 0
    named = column.points(1, CUSTOMER) + column.points(1, EMAIL)
    return 1 + named + column.variety + column.fullness


def _score_as_id(column: Column) -> float:
    if column.says(OTHER_NUMBER) or column.share_of_dates > 0.5:
        return 0
    if not column.cells:
        return _score_header_as_id(column)
    if column.share_of_ids < 0.7:
        return 0
    # Bare digits could be any number, but SO-2041 speaks for itself.
    named = _score_header_as_id(column) or column.share(_PREFIXED.match)
    if not named:
        return 0
    counts_rows = 0 if column.says(RECORD) else column.share(lambda cell: len(cell) < 3)
    is_long = column.share(lambda cell: cell.isdigit() and len(cell) > _LONGEST_CITED_NUMBER)
    return named + column.variety + column.fullness - counts_rows - is_long


def _score_header_as_id(column: Column) -> float:
    if column.words and column.words <= NAME:  # Shopify calls an order's number its name.
        return 4 if column.filled and column.share_of_words < 0.3 else 0
    # An export that has an id and also a number shows its customers the number.
    numbered = column.points(1, NUMBER) - column.points(0.5, frozenset({"id"}))
    if column.says(RECORD):
        return 4 + numbered - 2 * len(column.words - RECORD - NUMBER - SMALL)
    if column.says(INVOICE):
        return 1
    return 1 + numbered if numbered else 0


def _score_as_status(column: Column) -> float:
    if column.share_of_addresses + column.share_of_dates > 0.5:
        return 0
    if kind_of(column.name) not in (None, *STATES):  # A refund's status is not the order's.
        return 0
    progress = column.share_of_progress
    if column.says(STATUS):
        named = 4
    elif column.says(STATUS_OR_REGION) and not column.says(PLACE, CUSTOMER):
        is_region = column.share(lambda cell: len(cell) == 2) > 0.5
        named = 0 if is_region else 2
    else:
        named = 0
    if not named and progress < 0.5:
        return 0
    about = column.points(1, FULFILMENT, RECORD) - column.points(2, PAYMENT, ITEM)
    # Of "Order status" and "Fulfillment status", the one that tells whether it has left.
    return named + about + 2 * progress + column.share_of_stages


def _score_as_name(column: Column) -> float:
    others = (NO_GREETING, ITEM, STAFF, PAYMENT, EMAIL, NUMBER)
    if column.says(*others) or (column.cells and column.share_of_words < 0.7):
        return 0
    if column.says(FIRST_NAME):
        named = 3.0
    elif column.says(NAME):
        named = 2
    else:
        named = 1 if column.words <= CUSTOMER else -2
    return named + column.points(0.5, CUSTOMER) + column.fullness


def _score_as_date(column: Column) -> float:
    if column.share_of_dates < 0.7 or column.says(LATER) or kind_of(column.name) in EVENTS:
        return 0
    return column.points(2, MADE) + column.points(1, DATE)


def _words_of(text: str) -> frozenset[str]:
    """Splits a header into words: `OrderID`, `order_id` and `Bestellnummer` are two each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[°º]", " ", text))
    found = re.findall(r"[^\W\d_]+|#", unaccented(spaced))
    return frozenset(part for word in found for part in _split_compound(word))


def _split_compound(word: str) -> tuple[str, ...]:
    for cut in range(3, min(len(word) - 1, 20)):
        if word[:cut] in _STEMS and word[cut:] in _KNOWN:
            return word[:cut], word[cut:]
    return (word,)


def _score_as_header(row: list[str]) -> int:
    """Scores a row: a header has well-known words, a record values, and a title few cells."""
    names = list(filter(None, row))
    values = sum(not re.search(r"[^\W\d_]|#$", name) or _is_date(name) for name in names)
    if len(names) < 3 or 2 * values > len(names) or any(map(contacts_in, names)):
        return 0
    said = frozenset[str]().union(*map(_words_of, names))
    return len(names) - values + MAX_COLUMNS * sum(bool(said & each) for each in _OF_HEADERS)


def _is_record(row: list[str]) -> bool:
    """Whether the row is a record, and not a line such as "Page 2" or a row of totals."""
    return sum(map(bool, row)) > 2 and not is_totals(row)


def _is_date(cell: str, may_be_digits: bool = False) -> bool:
    return (may_be_digits or not cell.isdigit()) and is_date(cell)


def _is_id(cell: str) -> bool:
    text = record_id(cell)
    is_shaped = len(text) <= 40 and text.count(" ") < 2 and _ID.fullmatch(text)
    return bool(is_shaped and not _DECIMALS.fullmatch(text) and not _is_date(text))


# In the order in which the parts choose their columns.
_SCORES: dict[str, Callable[[Column], float]] = {
    "contacts": _score_as_contacts,
    "id": _score_as_id,
    "status": _score_as_status,
    "name": _score_as_name,
    "date": _score_as_date,
}
