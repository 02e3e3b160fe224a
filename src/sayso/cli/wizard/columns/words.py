"""The words of headers, in lower case and without accents, in the desk's seven languages."""

import re

from sayso.desk import id_words
from sayso.text import unaccented


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RECORD = id_words.RECORD | _words("bestell bestel ticket repair job reparatur reserva rma")
NUMBER = id_words.NUMBER_SIGN | _words("""
    id ref reference referenz referencia riferimento referentie kenmerk code codigo codice
    increment
""")
INVOICE = id_words.INVOICE
SMALL = id_words.SMALL | _words("your")
CUSTOMER = _words("""
    customer client buyer purchaser billing bill contact requester kunde kunden kaufer kaufers
    besteller acheteur facturation cliente comprador solicitante acquirente klant klanten koper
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
OTHER_NUMBER = id_words.OTHER_THING.union(CUSTOMER, STAFF, ITEM, PAYMENT, AMOUNT) | _words("""
    user listing parent sendung sendungs suivi seguimiento rastreio row line
""")

STATUS = _words("status statut etat estatus stand fortschritt progress stage situacao voortgang")
STATUS_OR_REGION = _words("state estado stato staat")
FULFILMENT = _words("""
    fulfillment fulfilment shipping shipment delivery dispatch versand liefer livraison expedition
    envio entrega spedizione consegna verzend verzending levering lever
""")
# What stands in a column of statuses.
PROGRESS = id_words.PROGRESS | _words("""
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


def words_of(text: str) -> frozenset[str]:
    """`OrderID`, `order_id` and `Bestellnummer` are two words each."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[°º]", " ", text))
    found = re.findall(r"[^\W\d_]+|#", unaccented(spaced))
    return frozenset(part for word in found for part in _parts(word))


def _parts(word: str) -> tuple[str, ...]:
    for cut in range(3, min(len(word) - 1, 20)):
        if word[:cut] in _STEMS and word[cut:] in _KNOWN:
            return word[:cut], word[cut:]
    return (word,)
