"""What an automated mail is about: something to act on, routine, or marketing.

Notices are worded in too many ways to list. So unless its subject is routine, a notice needs
only a word of trouble, a demand or a time limit to count.
"""

import re
from collections.abc import Mapping

from sayso.mail.phrases import (
    any_phrase,
    folded,
    is_conditional,
    sentences,
    speaks_as_a_customer,
    tells_of_their_own_case,
)

_OPENING_SENTENCES = 20  # Below these comes small print, which names every kind of trouble.
_FIRST_SENTENCES = 3  # Marketing shows itself in these. A notice may advertise further down.

# Each of these counts alone.
_ALARMS = {
    "It tells of a dispute.": any_phrase(
        r"disput(?:e|ed|a)\b|charge-? ?back|retrieval request|ruckbuchung|rucklastschrift",
        r"(?:zahlungs)?(?:streitfall|konflikt|anfechtung)|angefochten|litige|retrofacturation",
        r"contest(?:ed|ation|azione|at[oa]|acao)\b|contracargo|controversia|geschil|terugboeking",
        r"betwist",
    ),
    "It tells of a delivery that failed.": any_phrase(
        r"undeliver|missed you|(?:failed|missed) deliver|unzustellbar|zustellversuch",
        r"avis de passage|intento de entrega|giacenza|tentativ[oa] d[ie] (?:consegna|entrega)",
        r"onbestelbaar|bezorgpoging",
    ),
    "It passes on a customer's request.": any_phrase(
        r"(?:return|refund|cancell?ation) request|sent you a message",
        r"(?:requested|wants|asked) (?:an? |to |for an? )(?:return|refund|cancel)",
        r"(?:message|question|[ei]nquiry) from (?:\w+ ){0,2}(?:buyer|customer)",
        r"(?:ruckgabe|rucksende|stornierungs|erstattungs)(?:anfrage|antrag)",
        r"(?:nachricht|frage) (?:vo[nm]|eines) (?:\w+ )?(?:kaufer|kunde)",
        r"demande d[e'] ?(?:retour|remboursement|annulation)",
        r"(?:solicitud|pedido|solicitacao) de (?:devolu|reembolso|cancela)",
        r"richiesta di (?:reso|rimborso|annullamento)",
        r"me[ns]sa[jg]\w+ d\w{0,3}[ '](?:un?m? |l')?(?:acheteur|client|comprador|acquirente)",
        r"(?:retour|annulerings)(?:verzoek|aanvraag)|klantvraag",
        r"(?:bericht|vraag) van (?:een |de )?(?:koper|klant)",
    ),
    "It sets a deadline, or asks for action.": any_phrase(
        r"deadline|(?:action|response|attention|signature) (?:is )?(?:required|needed)|overdue",
        r"final (?:notice|demand|reminder)|summons|product recall|request for evidence",
        r"(?:abgabe|antwort|\w+spruchs|nach)?frist(?:ablauf|setzung|ende)?\b|handlungsbedarf",
        r"(?:aktion|handeln) erforderlich|nachforderung|anhorung|vorladung|mahnung|ruckruf\b",
        r"date limite|action requise|mise en demeure|convocation|fecha limite|requerimiento",
        r"accion (?:requerida|necesaria)|scadenza|azione (?:richiesta|necessaria)|sollecito",
        r"data[- ]limite|acao necessaria|intimacao|(?:reactie|herstel|bezwaar)termijn|aanmaning",
        r"uiterste datum|actie (?:vereist|nodig)",
    ),
}
_CASE = any_phrase(
    r"case\b|claim|applica|file\b|document|evidence|appeal|permit|visa\b|licen[cs]e|tax|vat\b",
    r"submit|respon[ds]|hearing|appointment|registration|antrag|akte|az\b|unterlagen|nachweis",
    r"bescheid|vorgang|verfahren|steuer|dossier|demande|justificati|pieces?\b|declara|impot",
    r"expediente|solicitud|tramite|pratica|domanda|istanza|process?o|requerimento|zaak|aanvraag",
    r"stukken|gegevens|aangifte|reageer",
)
# What the trouble or the time limit is about.
_MATTERS = {
    "It tells of trouble with a delivery.": any_phrase(
        r"parcel|package|shipment|consign|deliver|recipient|driver|courier|customs|sendung|paket",
        r"zustell|zugestellt|empfanger|zoll|colis|livr|destinata|douane|envio|paquete|entreg|aduana",
        r"pacco|spedizion|consegn|dogana|encomenda|alfandega|pakket|zending|bezorg|aflever",
    ),
    "It tells of trouble with a payment or an account.": any_phrase(
        r"pay|transaction|charge|funds|balance|card|bank|buyer|account|invoice|\w*zahlung|betrag",
        r"transaktion|kaufer|konto|rechnung|lastschrift|paiement|virement|acheteur|compte|factu",
        r"pago|cargo|compra|cuenta|pagament|acquirente|cont[oa]\b|fat+ura|\w*betaling|koper",
        r"rekening",
    ),
    "It sets a deadline, or asks for something in a case.": _CASE,
}
_NEGATION = any_phrase(
    r"(?:not|cannot|\w+n't|no one|nobody|never|nicht|niemand|nie|keine?[nr]?|pas|personne"
    r"|jamais)\b",
    r"(?:aucune?|nadie|nunca|non|nessuno|nao|ninguem|niet|nooit|geen)\b",
    r"no (?:se|ha|hemos|pudo|pudimos|fue|esta\w*|reconoce|existe|consta)\b",
)
_TROUBLE = any_phrase(
    r"unable|fail|unsuccess|refus|reject",
    r"declin|denied|revers|unknown|missing|incomplete|incorrect|invalid|lost|damag|exception",
    r"problem|held\b|on hold|returned|sent back|suspen|restrict|frozen|fraud|question(?:ed|s th)",
    r"complain|opened a|must\b|required|due\b|expir|laps|penalt|withdrawn|unauthori[sz]ed|awaiting",
    r"fehl|gescheitert|erfolglos|abgelehnt|verweiger|unbekannt|unvollstandig|zuruck|gesperrt",
    r"beschadigt|verloren|beanstand|widersproch|reklam|benotig|muss|fallig|echou|echec|rejet|absen",
    r"inconnu|manqu|impossible|retourn|renvoy|bloqu|impaye|devez|doit|conteste (?:un|le|ce)",
    r"fall[io]|rechaz|ausente|desconocid|falta|incidencia|devuelt|retenid|reclam|impugn|debe",
    r"sin exito|plazo(?! de (?:entrega|envio))|rifiut|assente|sconosciut|manca|impossibile|sospes",
    r"blocca|mittente|dev(?:e|ono)\b|falh|recus|insucesso|sem sucesso|devolvid|retid|estorn",
    r"contestou|prazo(?! de (?:entrega|envio))|mislukt|geweigerd|afgewezen|onbekend|ontbre|missen",
    r"onvolledig|retour\b|teruggeb|geblokkeerd|gestorneerd|moet|dient\b",
    r"back to (?:you|(?:the )?sender)|opposition|disconosc",
    r"issuer|cardholder|karteninhaber|titula(?:ire|r)\b|titolare",
    r"kaarthouder",
)
_DEMAND = any_phrase(
    r"(?:upload|submit|provide|respond|correct|verify|attend|rebook|appeal|send us|we need)\b",
    r"(?:reichen|laden|senden|bestatigen|prufen) sie|(?:ein|nach)zureichen|vorzulegen|fourni[rs]",
    r"transmett",
    r"(?:aporte|aportar|subsan\w+|presente|presentar|fornisca|fornire|produrre|apresent(?:e|ar))\b",
    r"aanleveren|aan te (?:leveren|vullen)|reageer",
)
_TIME_LIMIT = any_phrase(
    r"(?:by|before|no later than|bis|spatestens|avant|d'ici|au plus tard|antes del?|hasta|entro"
    r"|ate|uiterlijk|voor) (?:(?:the|zum|am|le|el|il|ao|dia|op|\w+day,?) ){0,2}"
    r"(?:\d|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w* \d|\w+day\b)",
    r"(?:within|you have|innerhalb|binnen|sous|delai de|disposez de|dispone de|tiene|dentro de|tem"
    r"|entro|heeft) (?:\w+ ){1,3}(?:days|weeks|hours|tage|woche|monat|jours|mois|dias|giorni|dagen"
    r"|weken)",
)
# A date in a promise sets no limit, and "do not reply" tells of no trouble.
_PROMISE = any_phrase(
    r"(?:will|we'll|aim to) (?:respond|reply|get back)",
    r"will (?:be|arrive|reach|appear)|should (?:be in|reach you)|arriv|expected deliver|estimat",
    r"delivery (?:by|within)|voraussichtlich|kommt|geliefert|zugestellt|gutgeschrieben|prevu",
    r"sera (?:livre|verse)|previst|llegara|chegara|verwacht|wordt .{0,40}(?:bezorgd|gestort)",
)
_ABOUT_ITSELF = any_phrase(
    r"automati|unsubscribe|monitor|this (?:mailbox|inbox|address|e-?mail|message)",
    r"not (?:reply|share)|diese[rs]? (?:e-?mail|nachricht|postfach)|nicht antworten",
    r"pas (?:y )?repondre|ce (?:message|courriel)|este (?:correo|mensaje|e-?mail)",
    r"quest[oa] (?:e-?mail|messaggio)|non rispond|nao respond|niet (?:be)?antwoord",
    r"(?:dit|deze) (?:bericht|e-?mail)",
)
# What stands under every notice of a sender: warnings of phishing, and data protection.
_FOOTER = any_phrase(
    r"phishing|fraudulent e-?mails|never ask|nie(?:mals)? .{0,40}fragen",
    r"demander\w* jamais",
    r"nunca (?:te |le |lhe )?(?:ped|solicit)|chieder\w* mai|vraa?g\w* (?:je |u )?nooit",
    r"droits? d'acces|derechos de acceso|automatisch bericht",
)
_ANSWER = any_phrase(r"(?:respond|reply|update|antworten|repondez|responda|rispondi|reageer)\b")
_ALL_IS_WELL = any_phrase(
    r"no (?:further )?action (?:is )?(?:required|needed|necessary)|(?:not|n't) need to do anything",
    r"nichts (?:weiter )?(?:zu )?tun|kein\w* (?:weitere\w* )?(?:aktion|handlungsbedarf)",
    r"aucune action|ninguna accion|nessuna azione|nenhuma acao|geen (?:verdere )?actie",
    r"hoeft niets te doen",
)
_MARKETING = any_phrase(
    r"\d+ ?% ?(?:off|rabatt|de (?:reduction|remise|descuento|desconto)|di sconto|korting)",
    r"half price|(?:winter|summer|spring|autumn|flash|big|our|on) sale|sale (?:ends|now|starts)",
    r"black friday|(?:special|limited|exclusive) offer|offer ends|discount",
    r"promo(?:tion|cion|cao|zione)?\b|coupon|voucher|newsletter|webinar|e-?book|blog\b|free trial",
    r"(?:shop|buy|order|register) now|order by|last chance|tips\b|discover (?!card)",
    r"new (?:collection|range|arrivals)|how to (?:prevent|reduce|avoid|win)|rabatt|sonderangebot",
    r"gutschein|entdecken|jetzt (?:kaufen|bestellen|sichern)|halben preis|tipps|soldes",
    r"offre (?:speciale|exclusive)|decouvrez|profitez|rebajas|oferta|descuento|descubr[ea]|saldi",
    r"offert[ae]|scont[oi]|scopri|saldos|desconto|aanbieding|korting|uitverkoop|ontdek\b",
)
_ROUTINE = any_phrase(
    r"new (?:\w+ )?(?:order|sale|review|subscriber|follower|user|sign-?in|login)|you made a sale",
    r"order .{0,30}(?:confirm|placed|received)|payment (?:of .{0,20})?received|received a payment",
    r"receipt|paid\b|shipped|dispatched|delivered|on (?:its|the) way|out for delivery|label\b",
    r"welcome|(?:daily|weekly|monthly) (?:report|summary|digest)",
    r"(?:security|verification|sign-in) code|neue bestellung",
    r"(?:bestell|versand|zahlungs)bestatigung|zahlungseingang|zahlung erhalten|zugestellt",
    r"unterwegs|versandt|quittung|nouvelle commande|confirmation de commande|recu\b|livre\b",
    r"expediee?\b|nuevo pedido|recibi?d?o\b|entregado|en camino|nuovo ordine|ricevut[oa]",
    r"consegnato|spedito|nov[oa] (?:pedido|encomenda)|recebido|entregue|a caminho",
    r"nieuwe bestelling|betaling ontvangen|bezorgd|onderweg",
)


def action_needed(subject: str, text: str, *, is_doubtful: bool) -> str | None:
    """Why the business must act on an automated mail, in plain words. None if it need not.

    A doubtful mail, such as one sent in bulk, must also name a payment, a parcel or a case.
    """
    title = folded(subject)
    stated = [each for each in sentences(text) if not _is_small_print(each)]
    # A subject may look harmless for the name of a product, or a "receipt number".
    if any(map(_sets_a_deadline, stated[:_OPENING_SENTENCES])) and not is_doubtful:
        return "It sets a deadline, or asks for action."
    if is_marketing(title):
        return None
    if alarm := _first_named(_ALARMS, title):
        return alarm
    if is_routine(title):
        return None
    if any(map(_ALL_IS_WELL.search, stated)):
        return None
    opening = [each for each in stated if not each.endswith("?")][:_OPENING_SENTENCES]
    if is_marketing(" ".join(opening[:_FIRST_SENTENCES])):
        return None
    if alarm := _first_named(_ALARMS, " ".join(opening)):
        return alarm
    if any(map(_is_pressing, (title, *opening))):
        matter = _first_named(_MATTERS, " ".join((title, *opening)))
        if matter or not is_doubtful:
            return matter or "It tells of trouble, or asks for action."
    return "It reads like a customer's request." if tells_of_their_own_case(text) else None


def is_a_notice(subject: str, text: str) -> bool:
    """Whether it reads as a business's notice, and not as a customer's words."""
    title = folded(subject)
    is_titled = is_routine(title) or is_marketing(title) or _first_named(_ALARMS, title)
    return bool(is_titled) and not speaks_as_a_customer(text)


def is_marketing(text: str) -> bool:
    return bool(_MARKETING.search(folded(text)))


def is_routine(subject: str) -> bool:
    """Whether the subject announces an everyday event, such as a new order, and no trouble."""
    title = folded(subject)
    return bool(_ROUTINE.search(title)) and not any(
        pattern.search(title) for pattern in (_TROUBLE, _NEGATION, _CASE)
    )


def _sets_a_deadline(sentence: str) -> bool:
    is_demand = _DEMAND.search(sentence) or _ANSWER.match(sentence)
    is_timed = is_demand and _TIME_LIMIT.search(sentence) and not _PROMISE.search(sentence)
    return bool(is_timed) or "response is due" in sentence


def _is_pressing(sentence: str) -> bool:
    """Whether a sentence tells of trouble, makes a demand or sets a time limit."""
    is_promise = _PROMISE.search(sentence)
    if _TIME_LIMIT.search(sentence) and not is_promise:
        return True
    if _TROUBLE.search(sentence):
        return True
    is_hinted = _NEGATION.search(sentence) or (_DEMAND.search(sentence) and not is_promise)
    return bool(is_hinted) and not _ABOUT_ITSELF.search(sentence)


def _is_small_print(sentence: str) -> bool:
    """Whether it is a standard footer, or only tells what would happen.

    "If you do not respond by Friday" is a demand, though.
    """
    if _FOOTER.search(sentence) and not _TIME_LIMIT.search(sentence):
        return True
    return is_conditional(sentence) and not (
        _TIME_LIMIT.search(sentence) and _NEGATION.search(sentence)
    )


def _first_named(patterns: Mapping[str, re.Pattern[str]], words: str) -> str | None:
    """The reason whose pattern is the first to match."""
    return next((reason for reason, pattern in patterns.items() if pattern.search(words)), None)
