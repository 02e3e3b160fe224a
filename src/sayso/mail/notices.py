"""What an automated mail is about: something to act on, routine, or marketing."""

from sayso.mail.asking import is_conditional, speaks_as_a_customer
from sayso.mail.phrases import any_phrase, folded, sentences

_DISPUTE = any_phrase(
    r"disput|charge-? ?back|retrieval request|fraud (?:warning|alert)|a-to-z",
    r"payment (?:was )?revers",
    r"(?:opened|filed|raised|escalated) an? (?:\w+ )?(?:claim|case|complaint|inquiry)",
    r"(?:claim|case|complaint|inquiry) (?:has been |was )?(?:opened|filed|raised)",
    r"contest(?:ed|e|a|ou|o)\b|contesta(?:t|z|c|d)|ruckbuchung|rucklastschrift|zuruckgebucht",
    r"kauferschutz(?:antrag|fall)|(?:zahlungs)?(?:streitfall|konflikt|anfechtung|reklamation)",
    r"angefochten|beanstand|widersprochen|litige|retrofacturation|contracargo|reclamacion|impugn",
    r"controversia|storno (?:di|del)|riaddebito|estorno|reclamacao|geschil|terugboeking|betwist",
    r"gestorneerd",
)
_FAILED_DELIVERY = any_phrase(
    r"(?:could ?n.t|could not|cannot|can't|unable to|n.t able to|failed to|tried to"
    r"|attempted to) (?:be )?(?:deliver|collect|complete (?:the |your )?delivery)",
    r"(?:delivery|collection) (?:attempt |has |was )*(?:fail|unsuccessful|exception|problem"
    r"|refused|attempted)",
    r"(?:failed|unsuccessful|missed|attempted) deliver|undeliver|(?:not|n't) (?:been )?delivered",
    r"return(?:ed|ing)? to (?:the )?(?:sender|shipper|you)|held (?:at|by|in) customs|customs hold",
    r"address (?:is |was )?(?:incomplete|incorrect|invalid|not found)",
    r"(?:incomplete|incorrect) address",
    r"(?:parcel|package|shipment) .{0,40}(?:lost|damaged|refused|on hold|unclaimed)",
    r"nicht (?:\w+ )?(?:zugestellt|zustell|angetroffen|abgeholt)|unzustellbar|annahme verweigert",
    r"zustell\w+ .{0,30}(?:fehlgeschlagen|gescheitert|erfolglos|nicht moglich)",
    r"erfolglose\w* zustell|zuruck an den absender|an den absender zuruck",
    r"zoll\w* .{0,30}(?:festgehalten|zuruckgehalten)",
    r"pas (?:pu )?(?:etre )?(?:livre|distribu|remis)|echec de (?:la )?(?:livraison|distribution)",
    r"non (?:livre|distribu)|livraison .{0,30}(?:echou|impossible|infructueuse)",
    r"(?:retour\w*|renvoy\w*) a l'expediteur|bloque en douane|no (?:se )?(?:\w+ ){1,3}entrega[rd]",
    r"entrega (?:fallida|no realizada)|incidencia en (?:la entrega|el envio)",
    r"dev(?:uelto|olvid[oa]|olucion) ao? ?l? rem[ie]tente|retenid[oa] en (?:la )?aduana",
    r"mancat[ao] (?:consegna|recapito)|consegna (?:non riuscita|fallita)|giacenza|al mittente",
    r"(?:non (?:\w+ ){1,4}|impossibile )(?:consegna(?:re|t)|recapita)|fermo in dogana",
    r"nao (?:\w+ ){0,3}entreg(?:ar|ue)|(?:falha|insucesso) (?:na|de) entrega",
    r"entrega (?:falh|nao |sem sucesso)|niet (?:\w+ ){0,2}(?:bezorg|afgeleverd|afleveren)",
    r"bezorg\w+ .{0,30}(?:mislukt|niet gelukt)|mislukte (?:bezorg|aflever)|onbestelbaar",
    r"(?:retour|terug) (?:naar )?(?:de )?afzender",
)
_MONEY_OR_ACCOUNT = any_phrase(
    r"(?:pay(?:ment|out)|transfer|debit|refund|card|renewal)s? .{0,40}(?:failed|declined"
    r"|rejected|on hold)",
    r"failed pay|overdue|past due|final (?:notice|demand|reminder)|unable to (?:charge|process)",
    r"(?:account|store|shop|listing|payout|domain|licen[cs]e)s? .{0,40}(?:suspend|restrict"
    r"|limited|frozen|paused|deactivat|will be closed|expires|will expire)",
    r"(?:(?:aus)?zahlung|lastschrift|uberweisung) .{0,40}(?:fehlgeschlagen|abgelehnt)|mahnung",
    r"uberfallig|konto .{0,40}(?:gesperrt|eingeschrankt)",
    r"(?:paiement|virement|prelevement) .{0,40}(?:echou|refus|rejet)",
    r"echec d[ue] (?:paiement|virement)|impaye|mise en demeure",
    r"compte .{0,40}(?:suspendu|restreint|bloque)",
    r"(?:pago|pagamento|transferencia|bonifico) .{0,40}(?:fall[iao]|falh|rechaz|recusad"
    r"|rifiutat|non riuscit)",
    r"impagad|sollecito|em atraso",
    r"(?:cuenta|conta|conto|account) .{0,40}(?:suspen|sospes|bloquead|bloccat)",
    r"(?:uit)?betaling .{0,40}(?:mislukt|geweigerd)|aanmaning",
    r"(?:account|rekening) .{0,40}(?:geblokkeerd|opgeschort)",
)
_IN_TIME = (
    r"(?:\b(?:by|before|until|no later than|bis|spatestens|avant|d'ici|au plus tard|antes del?"
    r"|hasta"
    r"|entro|ate|uiterlijk|voor)\b [^.]{0,20}?(?:\d|[a-z]+day\b)"
    r"|\b(?:within|innerhalb|binnen|sous|dans (?:un delai|les)|dentro de)\b[^.]{0,25}"
    r"(?:days|weeks|hours|tage|woche|monat|jours|mois|dias|dagen|weken))"
)
_DO = (
    r"(?:respond\b|submit\b|provide\b|upload\b|appeal\b|attend\b|must\b|required to|(?:please"
    r"|not) (?:reply|send|pay|file|confirm|sign)"
    r"|reichen sie|(?:ein|nach)(?:zu)?reichen|vor(?:zu)?legen|mussen|(?:senden|antworten"
    r"|ubermitteln) sie|stellung"
    r"|fournir|transmettre|repondre|devez|veuillez|aport(?:e|ar)\b|present(?:e|ar|are)\b|subsan"
    r"|respond[ae]r?\b|deber?a?\b"
    r"|inviare|fornire|trasmettere|rispond(?:ere|a|i)\b|d(?:eve|ovra)\b|apresent(?:e|ar)\b"
    r"|envi[ea]r?\b|devera"
    r"|reageer|reageren|aanleveren|indienen|moet\b|dient\b|stuur\b)"
)
_DEADLINE = any_phrase(
    rf"{_DO}.{{0,120}}{_IN_TIME}|{_IN_TIME}.{{0,120}}\b{_DO}",
    r"deadline|time limit|(?:action|response|attention|signature) (?:is )?(?:required|needed)",
    r"summons|hearing\b",
    r"request for (?:further |additional |more )?(?:evidence|information|documents)",
    r"notice of intent",
    r"(?:documents?|evidence|information) (?:is |are )?(?:required|needed|missing|requested)",
    r"missing documents",
    r"(?:application|permit|visa|case|claim) .{0,40}(?:refused|rejected|denied|incomplete"
    r"|will be closed)",
    r"(?:\w*(?:abgabe|antwort|spruchs|nach))?frist(?:ablauf|setzung|ende)?\b|handlungsbedarf",
    r"(?:aktion|handeln) erforderlich|nachforderung|fehlende unterlagen|anhorung|vorladung",
    r"bescheid (?:liegt|wurde)|date limite|delai (?:de reponse|imparti|expire)|action requise",
    r"pieces? (?:manquante|complementaire)|convocation|fecha limite",
    r"plazo(?! de (?:entrega|envio|devolucion))\b|requerimiento|accion (?:requerida|necesaria)",
    r"scadenza|termine (?:ultimo|perentorio)|azione (?:richiesta|necessaria)",
    r"(?:richiesta di )?integrazione document|data[- ]limite",
    r"prazo(?! de (?:entrega|envio|devolucao))\b|acao necessaria|documentos em falta|intimacao",
    r"(?:reactie|herstel|bezwaar)?termijn\b|uiterste datum|actie (?:vereist|nodig)",
    r"ontbrekende (?:stukken|documenten)",
)
_CUSTOMERS_REQUEST = any_phrase(
    r"(?:return|refund|cancell?ation) request",
    r"(?:requested|wants|asked) (?:an? |to |for an? )(?:return|refund|cancel)",
    r"(?:message|question|[ei]nquiry) from (?:an? |the |your )?(?:\w+ )?(?:buyer|customer)",
    r"sent you a message|(?:ruckgabe|rucksende|stornierungs|erstattungs)(?:anfrage|antrag)",
    r"(?:nachricht|frage) (?:vo[nm]|eines) (?:\w+ )?(?:kaufer|kunde)",
    r"demande d[e'] ?(?:retour|remboursement|annulation)",
    r"message d[eu'] ?(?:un |l'|votre )?(?:acheteur|client)",
    r"(?:solicitud|pedido|solicitacao) de (?:devolu|reembolso|cancela)",
    r"mensa[jg]em? d\w{1,2} (?:u[nm] )?(?:comprador|cliente)",
    r"richiesta di (?:reso|rimborso|annullamento)",
    r"messaggio d\w{1,3}[ '](?:un )?(?:acquirente|cliente)",
    r"(?:retour|annulerings)(?:verzoek|aanvraag)",
    r"(?:bericht|vraag) van (?:een |de )?(?:koper|klant)|klantvraag",
)
_KINDS = (
    (_DISPUTE, "It tells of a dispute."),
    (_FAILED_DELIVERY, "It tells of a delivery that failed."),
    (_MONEY_OR_ACCOUNT, "It tells of trouble with a payment or an account."),
    (_CUSTOMERS_REQUEST, "It passes on a customer's request."),
    (_DEADLINE, "It sets a deadline, or asks for action."),
)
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
    r"(?:shop|buy|order|register) now|last chance|tips\b|discover",
    r"new (?:collection|range|arrivals)|how to (?:prevent|reduce|avoid|win)|rabatt|sonderangebot",
    r"gutschein|entdecken|jetzt (?:kaufen|bestellen|sichern)|halben preis|tipps|soldes",
    r"offre (?:speciale|exclusive)|decouvrez|profitez|rebajas|oferta|descuento|descubr[ea]|saldi",
    r"offert[ae]|scont[oi]|scopri|saldos|desconto|aanbieding|korting|uitverkoop|ontdek\b",
)
_ROUTINE = any_phrase(
    r"new (?:customer )?order|order .{0,30}(?:confirm|placed|received|shipped|dispatched)",
    r"you made a sale|payment (?:of .{0,20})?received|received a payment|receipt|payout",
    r"your (?:invoice|statement|parcel|shipment)|label\b",
    r"(?:daily|weekly|monthly) (?:report|summary|digest)|new (?:review|subscriber|follower|user)",
    r"neue bestellung|bestellbestatigung|zahlungseingang|zahlung erhalten|versandbestatigung",
    r"ihre rechnung|nouvelle commande|confirmation de commande|paiement recu|votre facture",
    r"nuevo pedido|pago recibido|nuovo ordine|pagamento ricevuto|nov[oa] (?:pedido|encomenda)",
    r"pagamento recebido|nieuwe bestelling|betaling ontvangen",
)


def action_needed(subject: str, text: str, *, is_bulk: bool) -> str | None:
    """Why the business must act on an automated mail, in plain words. None if it need not."""
    if is_marketing(subject) or (is_bulk and is_marketing(text)):
        return None
    stated = [each for each in sentences(text) if not is_conditional(each)]
    if any(map(_ALL_IS_WELL.search, stated)):
        stated = []
    for pattern, reason in _KINDS:
        if any(map(pattern.search, (folded(subject), *stated))):
            return reason
    if not is_routine(subject) and speaks_as_a_customer(text) and not is_marketing(text):
        return "It reads like a customer's request."
    return None


def is_a_notice(subject: str, text: str) -> bool:
    """Whether it reads as a business's notice of any kind, and not as a customer's words."""
    return not speaks_as_a_customer(text) and bool(
        is_routine(subject) or is_marketing(subject) or action_needed(subject, text, is_bulk=False)
    )


def is_marketing(text: str) -> bool:
    return bool(_MARKETING.search(folded(text)))


def is_routine(subject: str) -> bool:
    return bool(_ROUTINE.search(folded(subject)))
