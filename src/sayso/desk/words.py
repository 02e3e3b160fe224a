"""The desk's word lists, and how it cuts a text into words and sentences.

The lists here mix English, German, French, Spanish, Italian, Portuguese and Dutch, in lower case
and without accents. Those that differ by language are in `vocabulary.toml`.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.resources import files

from sayso.mail.phrases import word_set
from sayso.text import fold

# --- Words around a number, which tell what it is.

# "Order 1042": whatever number follows is cited as an id.
RECORD = word_set("""
    order orders request requests case cases claim claims application applications booking
    bookings bestellung bestellungen auftrag auftrage auftrags antrag antrags antrage anfrage
    anfragen vorgang vorgangs vorgange bestellnummer bestellnr auftragsnummer auftragsnr
    vorgangsnummer antragsnummer commande commandes cde demande demandes dossier dossiers pedido
    pedidos solicitud solicitudes expediente expedientes orden ordine ordini pratica pratiche
    richiesta richieste encomenda encomendas processo processos solicitacao protocolo bestelling
    bestellingen aanvraag aanvragen ordernummer ordernr bestelnummer bestelnr dossiernummer
    aanvraagnummer zaaknummer
""")
# "I would like to order 1200" cites no id.
WISH = word_set("like want wanted wish need needed going meant tried trying able")
# These also introduce other people's numbers, so the number must look like one of ours.
REFERENCE = word_set("""
    ref refs reference references id ticket tickets job jobs file matter repair quote rma enquiry
    inquiry reservation confirmation az aktenzeichen akte referenz fall buchung reparatur
    referencia caso casos reserva tramite rif riferimento domanda prenotazione chamado kenmerk
    referentie zaak
""")
NUMBER_SIGN = word_set("""
    # no nos nr nrs n num nro number numbers nummer nummern nummers numero numeros numeri
""")
# Between the noun and the number: "my order number is 1042", "Bestellung mit der Nr. 1042".
LINK = word_set("is was are ist lautet war est es era e sont son sao zijn")
LINK_BEFORE_SIGN = word_set("""
    with the under mit der unter avec le sous con el il col com o met het onder
""")

# "Customer number 1042", "room 1042": the number belongs to something else.
OTHER_THING = word_set("""
    company reg registration registered charity licence license steuernummer payment zahlung
    phone telephone tel mobile mob cell fax ext extension call whatsapp dd telefon handy mobil
    telefonnummer rufnummer durchwahl portable poste telefono movil cellulare cell telefone
    telemovel celular ramal telefoon telefoonnummer gsm zip postcode postal plz postleitzahl cp
    cap cep box postfach postbus bp apartado house apt apartment flat suite unit room floor
    building haus hausnummer zimmer wohnung appartement chambre piso habitacion civico interno
    apartamento sala huisnummer kamer customer client account member membership kundennummer
    kundennr kunden konto compte cliente cuenta conto conta klantnummer klantnr vat tva iva ust
    btw kvk hrb siret siren nif cif cpf cnpj iban tracking sendungsnummer po pin card ending
    endend serial model modell modele modelo modello sku item article artikel artikelnummer
    articulo articolo artigo part version size error form page total sum amount price paid pay
    charged cost costs fee deposit balance betrag summe preis kostet montant prix paye importe
    precio pagado pague importo prezzo totale pagato valor preco paguei bedrag prijs totaal qty
    quantity menge anzahl quantite cantidad quantita quantidade aantal x
""")
# An invoice's number is often the order's, and often not.
INVOICE = word_set("invoice rechnung rechnungsnummer facture factura fattura fatura factuur")
OF = word_set("of about von de di van")
CURRENCY = word_set("""
    € $ £ ¥ eur euro euros usd gbp chf brl mxn cad aud dollar dollars dolares dollari pound pounds
    quid franken francs reais pesos
""")
UNIT = word_set("""
    % x pcs pc piece pieces unit units item items copies boxes pack packs stuck stk exemplare
    unites exemplaires unidades uds piezas pezzi pz unita pecas stuks mm cm m km kg g gr ml l lb
    lbs oz w kw watt v mah gb mb rpm px hrs h uhr uur heures horas ore hours am pm days tage tagen
    jours dias giorni dagen times mal fois veces volte vezes keer
""")
# "At 1030", "ordered 1050", "since 2019": a time, quantity or year follows.
MEASURE = word_set("""
    at by until till before after since around approx than only ordered bought need needs want
    order received got year born um bis seit gegen ca circa etwa jahr brauche brauchen depuis vers
    environ annee achete desde hasta las ano unos compre necesito dal alle anno ordinato comprato
    ate as comprei encomendei sinds om tot rond jaar ongeveer ©
""")
MONTH = word_set("""
    january february march april may june july august september october november december jan feb
    mar apr jun jul aug sep sept oct nov dec januar februar marz mai juni juli oktober dezember
    okt dez janvier fevrier mars avril juin juillet aout septembre octobre novembre decembre enero
    febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre gennaio
    febbraio aprile maggio giugno luglio settembre ottobre dicembre janeiro fevereiro marco maio
    junho julho setembro outubro novembro dezembro januari februari maart mei augustus
""")
STREET = word_set("""
    street st road rd avenue ave av avda lane drive boulevard blvd bd way highway rue chemin route
    chaussee allee place calle avenida paseo plaza carrera via viale corso piazza rua travessa
    estrada alameda praca
""")
STREET_ENDINGS = tuple(
    word_set("strasse str weg platz gasse allee damm straat laan plein gracht kade dijk")
)
NAME_PARTICLE = word_set("de del della di da do das dos du des la le los las van der")

AND = word_set("and or also plus und oder sowie et ou y o e ed en of & + / - –")
# "Any news on 1042", "wo bleibt 1042": one of these, then at most a few small words.
ASKING = word_set("""
    status update updates news word progress latest eta where wheres about regarding re happening
    check checking look looking chase chasing track stand sachstand neues neuigkeiten wo bleibt
    statut etat nouvelles avancement suivi concernant estado novedades noticias donde sobre stato
    novita notizie aggiornamenti aggiornamento dove novidades situacao onde cade nieuws waar
    blijft
""")
SMALL = word_set("""
    s is of on for with at into up the my our ist von zu zur zum mit der die das mein meine de du
    sur pour la le en est ou del el mi esta di della dell su sul sulla il do da o a meu van over
    mijn het
""")
# Words that say how an order is doing: "has 2031 shipped?"
PROGRESS = word_set("""
    status shipped dispatched despatched sent arrived delivered ready coming going doing due
    approved finished done progressing verschickt versendet versandt unterwegs fertig geliefert
    raus expedie expediee livree prete enviado llegado listo spedito arrivato pronto chegou
    verzonden verstuurd onderweg klaar
""")
# Words that can follow an id, and are not a thing being counted.
_FUNCTION_WORDS = word_set("""
    hasn isn wasn didn hasnt isnt not never should nicht n no nao niet
    is was has have had will been be got get gets getting ship ships arrive arrives still yet now
    already too as please pls plz thanks thx cheers regards on in at to for from with that which i
    we it this my the a but so if when any last yesterday today update seems says shows appears
    ist war wurde wird hat schon noch denn auch bitte danke vom von aus an bei ich inzwischen
    bereits est sera svp merci du de s je qui que pas passee depuis aussi dans es esta ha fue ya
    por gracias del sigue llega tambien pues si non gia grazie per che anche risulta arriva foi ja
    ainda obrigado obrigada do da tambem mas pois mais al nog ook graag bedankt alvast van staat
    wordt werd heeft ik is
""")
AFTER_ID = PROGRESS | AND | _FUNCTION_WORDS

# --- Words around a person's name.

# The last word of a greeting, before the name.
GREETING = word_set("""
    hi hello hey hiya dear morning afternoon evening attn hallo moin servus liebe lieber geehrte
    geehrter tag morgen abend bonjour bonsoir salut cher chere hola estimado estimada querido
    querida dias tardes buenas ciao salve buongiorno buonasera gentile egregio caro cara ola oi
    prezado prezada dia tarde beste geachte hoi dag goedemorgen goedemiddag goedenavond
""")
# Ends a greeting that has no comma: "Hi Olena where is it".
OPENS_QUESTION = word_set("where any has have could can just wo wann gibt ou donde dove onde waar")
CLOSING = word_set("""
    thanks thank thx cheers regards best sincerely faithfully wishes yours warmly danke dank gruss
    grusse grussen gruesse gruessen lg vg mfg merci cordialement salutations cdlt amicalement
    gracias saludo saludos atentamente cordialmente grazie saluti obrigado obrigada cumprimentos
    atenciosamente abraco abracos bedankt groet groeten groetjes mvg hoogachtend
""")
TITLE = word_set("""
    mr mrs ms miss mx dr prof herr herrn frau monsieur madame mme mlle sr sra srta senor senora sig
    signor signora dott senhor senhora dhr mevr heer meneer mevrouw
""")
# Given names that the model reads as a request or a threat when they stand alone.
GIVEN_NAME = word_set("sue skip cash will bill rob chase")
# In lower case between the parts of one name, or between two people who sign together.
JOINING = NAME_PARTICLE | word_set("von den ten ter bin ibn binti al el y e and und et en")
INTRODUCTION = re.compile(
    r"\b(?:name is|this is|i am|i'm|name ist|ich bin|ich heisse|hier ist|m'appelle|je suis|nom est"
    r"|soy|llamo|nombre es|sono|chiamo|sou|chamo(?:-me)?|nome e|ik ben|ik heet|naam is) $"
)
# Words that ask for something. They are never passed over as a name or as a form's own text.
REQUEST = re.compile(
    r"\b(?:(?:cancel|storn|annul|anul|refund|erstatt|ruckerstatt|rembours|reembols|rimbors"
    r"|terugbet|return|retour|devol|widerruf|umtausch|exchang|invoic|rechnung|factur|fattur|fatur"
    r"|complain|beschwerd|reklam|reclam|klacht|urgent|dringend|damag|beschadig|defe[ck]t|chargeback"
    r")\w*|wrong|broken|missing|kaputt?|kapot|falsche?|verkeerde?|scam|fraud|asap|spoed)\b"
)
# The mailbox of a department, whose writer is seldom the person on the record.
DEPARTMENT = word_set("""
    hr rh rrhh people personal personalabteilung personnel personale personeel mobility
    immigration relocation payroll
""")

# --- Cutting a text into words and sentences

_TOKEN = r"['’]s\b|(?<=s)['’](?!\w)|[^\W_]+(?:['’]t\b)?|[?.!,;:()&]"
_IN_EVERY_LANGUAGE = (
    ASKING
    | PROGRESS
    | RECORD
    | REFERENCE
    | NUMBER_SIGN
    | MONTH
    | GREETING
    | CLOSING
    | TITLE
    | word_set("dhl ups dpd gls fedex usps hermes evri postnl bpost ctt brt seur ok ps")
)

_BREAK = re.compile(r"\n[^\S\n]*\n|(?<=[.!?…。？！])[\"'”»)]?\s")
# A full stop after a very short word is mostly "Mr.", "no." or "P.S."; joining is the safe error.
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d]|mrs?|ms|dr|st|n[or°º]|n[uú]m|ref|réf|sra?|sig|dott|dhr|mevr|ca|bzw|etc)"
    r"|\w(?:nr|str)|\s\d{1,2})\.$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Word:
    plain: str  # In lower case and without accents. A listed phrase is one word, joined by "_".
    is_capitalised: bool


@dataclass(frozen=True)
class Vocabulary:
    """One language's words by which a mail points to a record. The TOML file explains each list."""

    definite: frozenset[str]
    indefinite: frozenset[str]
    mine: frozenset[str]
    theirs: frozenset[str]
    owner: frozenset[str]
    place: frozenset[str]
    about: frozenset[str]
    one: frozenset[str]
    record: frozenset[str]
    records: frozenset[str]
    other: frozenset[str]
    newer: frozenset[str]
    no_record: frozenset[str]
    both: frozenset[str]
    count: frozenset[str]
    joining: frozenset[str]
    too: frozenset[str]
    person: frozenset[str]
    gift: frozenset[str]
    verb: frozenset[str]
    ordering: frozenset[str]
    taking: frozenset[str]
    adjective: frozenset[str]
    season: frozenset[str]
    dated: frozenset[str]
    day: frozenset[str]
    plain: frozenset[str]

    @cached_property
    def ordinary(self) -> frozenset[str]:
        """All words that name no thing and no person."""
        naming = ("person", "gift")
        lists = (getattr(self, each.name) for each in fields(self) if each.name not in naming)
        return _IN_EVERY_LANGUAGE.union(*lists)

    def words(self, text: str) -> Iterator[Word]:
        """Cut a text into words and punctuation. A listed phrase comes as one word."""
        typed = re.findall(_TOKEN, text)
        plain = list(map(_plain, typed))
        at = 0
        while at < len(plain):
            phrases = ("_".join(plain[at : at + length]) for length in (4, 3, 2))
            word = next((each for each in phrases if each in self.ordinary), plain[at])
            yield Word(word, typed[at].istitle() and len(word) > 1)
            at += word.count("_") + 1


@cache
def vocabulary_of(language: str) -> Vocabulary:
    """A language's vocabulary, or that of all languages for one that the desk lacks."""
    if lists := _lists().get(language):
        return Vocabulary(**{name: word_set(words) for name, words in lists.items()})
    return in_any_language()


@cache
def in_any_language() -> Vocabulary:
    """The vocabularies of all languages as one."""
    joined = {
        each.name: " ".join(lists[each.name] for lists in _lists().values())
        for each in fields(Vocabulary)
    }
    return Vocabulary(**{name: word_set(words) for name, words in joined.items()})


def sentences(text: str) -> Iterator[str]:
    """Cut a text into sentences, as they were typed.

    A single line break does not cut: it may be a wrap, and a signature reads best whole.
    """
    start = 0
    for gap in _BREAK.finditer(text):
        before = text[max(start, gap.start() - 8) : gap.start()]
        if gap.group() == " " and _ABBREVIATION.search(before):
            continue
        if sentence := text[start : gap.end()].strip():
            yield sentence
        start = gap.end()
    if sentence := text[start:].strip():
        yield sentence


def _plain(typed: str) -> str:
    if typed[0] in "'’":
        return "'s"
    # In Italian and Portuguese, only the accent tells "is" from "and".
    return "é" if typed.lower() in ("é", "è") else fold(typed)


@cache
def _lists() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("sayso.desk") / "vocabulary.toml").read_text(encoding="utf-8"))
