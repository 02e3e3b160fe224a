"""Reads whether an order was cancelled or refunded from the columns beside its status.

Shop systems go on calling such an order open or unfulfilled, and note its end elsewhere. All
patterns are for text in lower case and without accents, in the desk's seven languages.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from sayso.desk.record import Details, Refund
from sayso.desk.stages import Stage, stage_in
from sayso.desk.statuses import PARTLY_REFUNDED, is_code, meaning_of
from sayso.records.rows.dates import is_date
from sayso.text import unaccented

_LONGEST_HEADER = 80
_LONGEST_CELL = 500


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()))


# The patterns for part of a word also find it in a compound, such as "Stornodatum".
_CANCEL = _any_of(r"""
    cancel \bcanc\b \bcncl \bcxl \bvoid (?<!\be)storn abgebrochen abbruch widerruf annul \banul
    \bdisdett withdrawn restocked zur(?:u|ue)ckgezogen \bdesist \brinunci ingetrokken
    retractation \brecesso\b herroep
""")
# "Contra reembolso" and "rembours" mean cash on delivery.
_REFUND = _any_of(r"""
    refund charge.?back credit.?(?:memo|note) money.back erstatt gutschrift gutgeschrieben
    r(?:u|ue)ckzahl zur(?:u|ue)ckgezahlt r(?:u|ue)ckbuch reintegr \bestorn
    (?<!contre.)rembourse (?<!contra.)\breembols
    rimbors terugbeta teruggestort terugstort restitu gecrediteerd \bavoir\b devol devuelt
    geld.(?:zur(?:u|ue)ck|terug) r(?:u|ue)ck(?:u|ue)berw riaccredit
""")
_RETURN = _any_of(r"""
    \breturn(?:ed)?\b retour zuruckgesendet rucksend \bres[oi]\b
""")
_FAILURE = _any_of(r"""
    fail declin reject denied revers disput fraud trash delet abandon expired
    fehlgeschlagen abgelehnt geloscht refus echou echec rejet supprim rechaz fallid rifiut fallit
    respint recusad rejeit falh mislukt geweigerd afgewezen verwijderd vervallen
""")

_NOT_YET = _any_of(r"""
    pend request await \bdue\b \bopen\b \bowed\b processing progress \bto.be\b \bto.do\b approved
    offen ausstehend angefordert beantragt bearbeitung attente demand en.cours solicit
    richiest attesa in.corso aguard aangevraagd behandeling afwachting
""")

# Whole words.
_CANCELLED = _any_of("""
    cancell?ed void(?:ed)? storno storniert abgebrochen annulee? cancelad[oa] anulad[oa]
    annullat[oa] cancellat[oa] stornat[oa] geannuleerd
""")
_REFUNDED = _any_of("""
    refunded (?:r(?:u|ue)ck|zur(?:u|ue)ck|teil)?erstattet zur(?:u|ue)ckgezahlt remboursee?
    reembolsad[oa] estornad[oa] rimborsat[oa] terugbetaald teruggestort
""")
_PARTLY = _any_of(r"""
    partial(?:ly)? partly teil\w* partiel\w* parcial\w* parzial\w* gedeeltelijk deels
""")
_FILLER = _any_of(r"""
    wc is was has been the order fully full in by customer buyer seller bestellung auftrag vom
    kunden? vollstandig komplett commande par le la client pedido orden por el pelo cliente
    totalmente ordine dal dell encomenda bestelling door klant volledig
""")
_OF_A_FLAG = _any_of(r"""
    at on of date time utc flag yes no y n true false status state (?:storno|stornierungs)?datum
    stornierung am um uhrzeit zeitpunkt ja nein j d de du heure oui non statut etat annulation
    cancell?ation fecha hora y del si estado cancelacion anulacion data ora di il stato
    annullamento cancellazione e em do da sim nao cancelamento anulacao op van nee annulering
    annulerings?datum annuleerdatum
""")
_NOT = _any_of("not no none non nicht keine? pas aucune? sin nessuno? nao sem niet geen")
_YES = _any_of("yes y true 1 x ja j wahr oui vrai si s verdadero vero sim verdadeiro waar")
_NO = _any_of("""
    no n false nein falsch non faux falso nao nee onwaar none n.?[ad] keine? aucune? ningun[oa]
    nessun[oa] nenhuma? geen n.?v.?t active no(?:t|ne).(?:applicable|requested) f null nil nan nat
""")
# What databases and spreadsheets write for "never", with the year first or last.
_NO_YEAR = "(?:0001|1753|1899|1900|1970|9999)"
_NEVER = re.compile(rf"{_NO_YEAR}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]{_NO_YEAR}")
_TICKS = frozenset("✓✔☑✅☒")

# Of headers.
_STATE = _any_of(r"""
    stat(?:us|ut|o|e)\b \betat\b estado situa[cz] \bstand\b zustand \bstage\b \bphase\b \bfase\b
    progress fortschritt voortgang outcome
""")
_OWN_STATE = re.compile(f"(?:bestell?|auftrags|order|current)?(?:{_STATE.pattern})|current$")
_OR_REGION = re.compile("state|estado|stato|[eé]tat", re.IGNORECASE)
_PAYMENT = _any_of(r"""
    payment financ \bpaid\b zahlung bezahl zahlstat paiement \bpaye reglement \bpag[oa] betaa?l
    \bcobr(?:o|ado)\b
""")
_RECEIVED = _any_of("receiv erhalten eingegangen recu recibid ricevut recebid ontvangen")
_DELIVERY = _any_of(r"""
    fulfil ship deliver dispatch versand liefer livr expedi envio entreg spedi consegn verzend lever
""")
# Where people type "cancelled" for want of a column of its own.
_SPARE = _any_of(r"sonstig \bdivers\b \bmisc \bdone\b erledigt tracking sendungs suivi rastreio")
_NOTE = _any_of(r"""
    \bnot(?:es?|as?|iz|izen|ities?)\b comment remark \bmemo\b \btags?\b bemerkung anmerkung
    kommentar remarque observa osservaz comentari opmerking
    \binfo hinweis vermerk \blabels?\b \bflags?\b decisi entscheid \bresult ergebnis \baction\b
""")
# What may happen, or what is left of a total, says nothing about this order.
_NO_EVENT = _any_of(r"""
    able\b \bcan\b \bmay\b allow eligib policy terms until deadline period window \bfree\b
    \blink \burl\b address cancel.b(?:y|efore) \bnet\b after.refund \bless\b minus \bexcl
    bar\b frist \bbis\b recht belehrung moglich abzuglich limite delai jusqu politi hasta plazo
    \bentro\b scadenza bile\b avel\b prazo \bate\b termijn \btot\b beleid
""")
_LESS_REFUNDS = re.compile(r"\( ?- ?\w")  # WooCommerce's "Order Total Amount (- Refund)".
_RETURNED = _any_of(r"\breturned\b \bretouren?\b retournier geretourneerd \bretourne \breso\b")


class Kind(Enum):
    """What a column holds."""

    CANCELLED = auto()  # Yes or no, or the day.
    REFUNDED = auto()  # Yes or no, the day or the amount.
    OF_A_CANCELLATION = auto()  # A reason, a request or a quantity.
    OF_A_REFUND = auto()
    ORDER_STATE = auto()
    PAYMENT_STATE = auto()
    OTHER_STATE = auto()  # Of the delivery or an item, which may be cancelled alone.
    NOTE = auto()


class Sign(StrEnum):
    """What one cell shows. Of several, the first in this order counts."""

    CANCELLED = "cancelled"
    REFUNDED = "refunded"
    VOIDED = "payment cancelled"
    EXPIRED = "payment expired"
    UNCLEAR = "unclear"
    PARTLY_REFUNDED = "partly refunded"
    SOME_REFUND = "some refund"  # Unclear, unless another column says how much.


STATES = (Kind.ORDER_STATE, Kind.PAYMENT_STATE, Kind.OTHER_STATE)
EVENTS = (Kind.CANCELLED, Kind.REFUNDED, Kind.OF_A_CANCELLATION, Kind.OF_A_REFUND)
_ENDS = (Sign.CANCELLED, Sign.REFUNDED, Sign.VOIDED, Sign.EXPIRED)


@dataclass(frozen=True)
class SideColumn:
    name: str
    kind: Kind
    is_declared: bool = False


Cells = Sequence[tuple[SideColumn, str]]


def kind_of(header: str) -> Kind | None:
    """Tell by its header what a column holds. None if it has no bearing on the status."""
    if len(header) > _LONGEST_HEADER or _LESS_REFUNDS.search(header):
        return None
    words = _words(header)
    text = " ".join(words)
    subject = [word for word in _unfilled(words) if not _OF_A_FLAG.fullmatch(word)]
    if _CANCEL.search(text) or _REFUND.search(text) or _RETURNED.search(text):
        return None if _NO_EVENT.search(text) else _kind_of_event(text, subject)
    if _NOTE.search(text):
        return Kind.NOTE
    if _STATE.search(text):
        about = [word for word in subject if not _OWN_STATE.match(word)]
        if not about:
            return Kind.ORDER_STATE
        return Kind.PAYMENT_STATE if all(map(_PAYMENT.search, about)) else Kind.OTHER_STATE
    if len(subject) == 1 and _PAYMENT.search(text):
        return Kind.PAYMENT_STATE
    if len(subject) == 2 and _PAYMENT.search(text) and _RECEIVED.search(text):
        return Kind.PAYMENT_STATE
    if _SPARE.search(text):
        return Kind.OTHER_STATE
    return Kind.OTHER_STATE if len(subject) == 1 and _DELIVERY.search(text) else None


def _kind_of_event(header: str, subject: list[str]) -> Kind:
    if _REFUND.search(header):
        is_plain = all(_REFUNDED.fullmatch(each) and not _PARTLY.match(each) for each in subject)
        return Kind.REFUNDED if is_plain else Kind.OF_A_REFUND
    return Kind.CANCELLED if all(map(_CANCELLED.fullmatch, subject)) else Kind.OF_A_CANCELLATION


def status_beside(status: str, cells: Cells, details: Details) -> str:
    """Return the status to report, given the cells beside it.

    Where they are unclear, it names their column. No reply has words for that, so the mail stops.
    """
    if not (signs := _signs(cells)):
        return status
    sign, own = next(each for each in Sign if each in signs), _in_state(_words(status))
    if sign in _ENDS:
        return status if own in _ENDS and not signs[sign].is_declared else sign.value
    if sign is Sign.UNCLEAR:
        is_told = own not in (None, Sign.PARTLY_REFUNDED)
    else:  # An order's later rows may have its refund, and leave the status to the first.
        is_told = bool(own) or not status
    if is_told:
        return status
    if sign is Sign.SOME_REFUND and details.refunded and details.total:
        is_whole = details.refunded.amount >= details.total.amount
        return Sign.REFUNDED.value if is_whole else status + PARTLY_REFUNDED
    if sign is Sign.PARTLY_REFUNDED:
        return status + PARTLY_REFUNDED
    # A reply states such a refund. Before dispatch, it may stand for a cancellation.
    has_left = details.shipped_on or stage_in(status) in (Stage.SHIPPED, Stage.DELIVERED)
    if sign is Sign.SOME_REFUND and (details.refunded or details.refunded_on) and has_left:
        return status
    return f"unclear: see the column '{signs[sign].name}'"


def refund_beside(status: str, cells: Cells, details: Details) -> Refund:
    """Return the refund that the cells show, where neither the status nor the details do."""
    is_stated = _in_state(_words(status)) is Sign.REFUNDED or status.endswith(PARTLY_REFUNDED)
    is_read = details.refunded or details.refunded_on or "refunded" in details.unreadable
    if is_stated or is_read:
        return ""
    signs = _signs(cells)
    if Sign.PARTLY_REFUNDED in signs:
        return "in part"
    if Sign.REFUNDED in signs:
        return "in full"
    return "unclear" if Sign.SOME_REFUND in signs and not is_refund_pending(status, cells) else ""


def is_refund_pending(status: str, cells: Cells) -> bool:
    """Tell whether a status says that a refund is only asked for, or has failed."""

    def says_so(header: str, cell: str) -> bool:
        text = " ".join(_words(cell))
        is_of_a_refund = _REFUND.search(header) or _REFUND.search(text)
        return bool(is_of_a_refund and (_NOT_YET.search(text) or _FAILURE.search(text)))

    headed = ((" ".join(_words(column.name)), cell) for column, cell in cells if cell)
    return says_so("", status) or any(says_so(*each) for each in headed if _STATE.search(each[0]))


def _signs(cells: Cells) -> dict[Sign, SideColumn]:
    signs = {sign: column for column, text in cells if (sign := _sign(column, text))}
    if Sign.PARTLY_REFUNDED in signs and Sign.REFUNDED in signs:
        signs[Sign.UNCLEAR] = signs.pop(Sign.REFUNDED)
    return signs


def _sign(column: SideColumn, cell: str) -> Sign | None:
    if not cell:
        return None
    kind, words = column.kind, _words(cell)
    if kind is Kind.NOTE:
        if any(map(_CANCELLED.fullmatch, words)):
            return Sign.UNCLEAR
        return Sign.SOME_REFUND if any(map(_REFUNDED.fullmatch, words)) else None
    if kind in STATES:
        is_of_the_order = kind is Kind.ORDER_STATE and not _OR_REGION.fullmatch(column.name)
        is_unknown = is_of_the_order and is_code(cell) and not meaning_of(cell)
        return _of_a_state(kind, words) or (Sign.UNCLEAR if is_unknown else None)
    return None if says_no(cell) else _of_an_event(kind, cell, words)


def _of_a_state(kind: Kind, words: list[str]) -> Sign | None:
    if kind is Kind.PAYMENT_STATE and words in (["voided"], ["expired"]):
        return Sign.VOIDED if words == ["voided"] else Sign.EXPIRED
    if (sign := _in_state(words)) is None:
        has_failed = kind is not Kind.OTHER_STATE and _FAILURE.search(" ".join(words))
        return Sign.UNCLEAR if has_failed else None
    # A payment that is "cancelado" has been made, in much of Latin America.
    if kind is Kind.OTHER_STATE or (kind is Kind.PAYMENT_STATE and sign is Sign.CANCELLED):
        return Sign.UNCLEAR
    return sign


def _of_an_event(kind: Kind, cell: str, words: list[str]) -> Sign:
    if kind is Kind.OF_A_CANCELLATION:
        return Sign.UNCLEAR
    if kind is Kind.OF_A_REFUND:
        return Sign.SOME_REFUND
    if sign := _in_state(words):
        return sign
    is_yes = says_yes(cell)
    if kind is Kind.CANCELLED:
        return Sign.CANCELLED if is_yes or is_date(cell) else Sign.UNCLEAR
    return Sign.REFUNDED if is_yes and words != ["1"] else Sign.SOME_REFUND  # 1 may be an amount.


def says_yes(cell: str) -> bool:
    return cell[:1] in _TICKS or bool(_YES.fullmatch(" ".join(_words(cell))))


def says_no(cell: str) -> bool:
    """Tell whether a cell means no: the word, a dash, zero, or a database's date for "never"."""
    words = _words(cell)
    if digits := re.sub(r"e ?\d+$|\D", "", " ".join(words)):
        is_zero = not digits.strip("0") and sum(map(str.isalpha, cell)) <= 3
        return is_zero or bool(_NEVER.match(cell))
    if not words:
        return not cell.strip("-–—./☐ $€£")
    return bool(_NO.fullmatch(" ".join(words))) or _is_denied(words)


def _in_state(words: list[str]) -> Sign | None:
    """Read a status cell, such as "Partially refunded"."""
    if _is_denied(words) or not _tells_of_an_end(words):
        return None
    said = _unfilled(words)
    if all(map(_CANCELLED.fullmatch, said)):
        return Sign.CANCELLED
    if any(map(_PARTLY.fullmatch, said)):
        is_refund = all(_PARTLY.fullmatch(each) or _REFUND.search(each) for each in said)
        return (
            Sign.PARTLY_REFUNDED if is_refund and any(map(_REFUND.search, said)) else Sign.UNCLEAR
        )
    return Sign.REFUNDED if all(map(_REFUNDED.fullmatch, said)) else Sign.UNCLEAR


def _tells_of_an_end(words: list[str]) -> bool:
    text = " ".join(word for word in words if not _NO_EVENT.search(word))
    return bool(_CANCEL.search(text) or _REFUND.search(text) or _RETURN.search(text))


def _is_denied(words: list[str]) -> bool:
    """Tell whether the words deny an end: "not refunded" does, "not paid, cancelled" does not."""
    return len(words) == 2 and bool(_NOT.fullmatch(words[0])) and _tells_of_an_end(words[1:])


def _unfilled(words: list[str]) -> list[str]:
    return [word for word in words if not _FILLER.fullmatch(word)]


def _words(text: str) -> list[str]:
    """Split text into plain words. `isCancelled` and `is_cancelled` are two words each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:_LONGEST_CELL])
    return re.findall(r"[^\W_]+", unaccented(spaced))
