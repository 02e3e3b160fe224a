"""Matches words and phrases in a mail, and tells whether a text asks something of us.

The patterns cover the desk's seven languages. They only keep a mail from being ignored or cut, so a
wrong match costs no more than a stop.
"""

import re

from sayso.text import fold, one_line

MAX_SEARCHED_CHARS = 10_000

_SENTENCE_END = re.compile(
    r"(?<=[^\d\s][.!?])\s+|(?<=\d{3}[.!?])\s+|\n\s*\n|\n(?=[A-Z][a-z]* [a-z])"
)


def folded(text: str) -> str:
    """The start of a text as `fold` gives it, on one line."""
    return fold(one_line(text[:MAX_SEARCHED_CHARS]))


def sentences(text: str) -> list[str]:
    """Split the start of a text into folded sentences.

    The full stop in "4. Januar" ends no sentence, and nor does a wrapped line.
    """
    return [folded(each) for each in _SENTENCE_END.split(text[:MAX_SEARCHED_CHARS]) if each.strip()]


def any_word(*patterns: str) -> re.Pattern[str]:
    """Compile patterns that match whole words of unfolded text, in any case."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b", re.IGNORECASE)


def word_set(text: str) -> frozenset[str]:
    """A set of words, written with white space between them."""
    return frozenset(text.split())


def any_phrase(*patterns: str) -> re.Pattern[str]:
    """Compile patterns that match `folded` text at the start of a word. Use no accents."""
    return re.compile(rf"\b(?:{'|'.join(patterns)})")


# --- Questions and requests

_MINE = (
    r"(?:my|meine?[mnrs]?|m(?:a|on|es)|mis?|mi[oae]|meus?|minhas?|mijn)"
    r" (?:[a-z]{2,12} )?"
)
_CASE = (
    r"(?:order|purchase|parcel|package|delivery|shipment|refund|money|invoice|case|application"
    r"|bestell|paket|lieferung|geld|rechnung|antrag|commande|colis|livraison|argent|dossier"
    r"|factur|pedido|paquete|envio|dinero|solicitud|ordine|pacco|soldi|fattura|pratica|encomenda"
    r"|dinheiro|fatura|pakket|levering|factuur|aanvraag)"
)
# A notice's buttons speak for its reader: "Track my order", "Meine Bestellung ansehen".
_BUTTON = any_phrase(
    rf"(?:track|view|manage|suivre|voir|ver|seguir|segui il|volg|bekijk) {_MINE}{_CASE}\w*",
    rf"{_MINE}{_CASE}\w* (?:ansehen|anzeigen|verfolgen|bekijken|volgen)",
    rf"{_MINE}(?:account|konto|compte|cuenta|conta|orders|bestellungen|commandes|pedidos)\b",
)
_OWN_CASE = any_phrase(
    _MINE + _CASE,
    r"where(?:'s| is| are) (?:our |the )?(?:order|parcel|it\b|#?\d)|wo (?:ist|bleibt)\b",
    r"ou (?:en )?est\b|donde esta\b|dov'e\b|onde esta\b|waar (?:is|blijft)\b|i(?: would|'d) like",
    r"i (?:want|need|wish|ordered|bought|paid|received|never|no longer)\b",
    r"i(?: have|'ve) (?:just )?(?:moved|changed|ordered|been charged)|i was (?:charged|sent)",
    r"i (?:have not|haven't|did not|didn't|still haven't) (?:receive|g[eo]t|order)",
    r"ich (?:mochte|will|brauche|benotige|hatte gern)|(?:mochte|brauche|benotige) ich",
    r"je (?:veux|voudrais|souhaite)|j'(?:aimerais|ai commande|ai demenage|ai recu|ai besoin)",
    r"quiero|quisiera|necesito|me gustaria|me he mudado|vorrei|voglio",
    r"ho (?:ordinato|ricevuto|bisogno)|quero|queria|gostaria|preciso de|encomendei",
    r"ik (?:wil|zou graag)|wil ik|(?:ben|ik ben) verhuisd",
    r"(?:please|kindly|also|and|just|you) (?:also )?(?:cancel|refund|change|replace|resend"
    r"|exchange)\b",
    r"(?:cancel|refund|hold|change) (?:it|me|them|this order|the order|order|#?\d+)\b",
    r"bitte\b.{0,60}\b(?:stornier|erstatt|andern|umtausch)|(?:stornieren|erstatten|andern) sie\b",
    r"(?:merci d[e']|veuillez) ?(?:annuler|(?:me )?rembourser|changer|modifier)|annulez|remboursez",
    r"(?:cancel|anul|cambi|reembols|devuelv)(?:en|ad|e[nm]?l[oa]|em)\b",
    r"por favor,? (?:cancel|anul|cambi|alter)|(?:annull|rimbors|cambi)ate(?:l[oa]|mi)?\b|annuleer",
    r"graag\b.{0,60}\b(?:annuleren|wijzigen)",
    r"(?:came|arrived|is|was|are|were) (?:\w+ )?(?:broken|damaged|cracked|faulty)",
    r"(?:ist|kam|war) .{0,30}kaputt|(?:est|sont) (?:arrive\w* )?(?:casse|abime)",
    r"(?:llego|llegado|arrivat[oa]|chegou|veio) (?:rot|partid|quebrad)|(?:is|kwam) .{0,30}kapot",
    r"(?:is|are|was|were) (?:wrong|missing)\b|(?:charged|billed|paid) (?:me )?twice",
    r"wrong (?:size|colou?r|address|item)|falsche\w? (?:grosse|farbe|adresse|artikel)",
    r"doppelt (?:ab|be)|mauvaise (?:taille|couleur|adresse)|(?:debite|preleve)e? deux fois",
    r"cobrad[oa] (?:dos veces|duas vezes)|(?:talla|direccion) (?:equivocada|incorrecta)",
    r"(?:taglia|indirizzo) sbagliat|addebitat[oa] due volte|(?:tamanho|morada|endereco) errad",
    r"verkeerde? (?:maat|kleur|adres)|dubbel afgeschreven",
)
_ASKS_THE_READER = any_phrase(
    r"(?:can|could|would) you\b|do you (?:have|ship|sell|offer|deliver)|(?:pouvez|pourriez)-vous",
    r"(?:konnt?en sie|pueden|podrian|potete|potreste|podem|kunt u|kunnen jullie) .{0,80}\?",
)
_REQUEST = any_phrase(
    r"please|pls\b|kindly|bitte|veuillez|merci d[e']|s'il vous plait|svp\b|por favor|ruego",
    r"se faz favor|per favore|per cortesia|(?:si|vi) preg|graag|alstublieft|a\.?u\.?b\b|gelieve",
)
_QUESTION = re.compile(r"\?(?!\w)|¿")
# What a notice asks of its reader: to turn to someone else, to wait, or to look after their mail.
_REFERRAL = any_phrase(
    r"contact|contat|conta[ck]t|kontakt|call\b|phone|ring\b|reach|refer|urgen|dringend|colleague",
    r"wenden|rufen|kolleg|joindre|appel|adress(?:ez|er)|collegu|llam|dirij|escrib|companer|chiam",
    r"rivolg|scriv|collega|lig(?:ue|ar)\b|colega|bel(?:len)?\b|terecht|e-?mail|mail\b|messag",
    r"nachricht|mensa[jg]e|correo|courriel|bericht|administra|postmaster|recipient|note\b|expect",
    r"allow|patien|verstandnis|geduld|excus|disculp|do not reply|not respond|try again|spelling",
    r"(?:find|quote|see|visit|click)\b|environment|umwelt|in error|irrtumlich|confidential",
)
# "Si" and "se" also open plain statements: "Si invita", "Se ha abierto".
_CONDITIONAL = re.compile(
    r"\W*(?:if|should|in case|in the event|to (?:dispute|report|learn)|falls|wenn|sollten?|en cas"
    r"|s[ie](?! (?:invita|prega|comunica|informa|richiede|h[ae]n?|l[ea]s?|requiere|solicita)\b)"
    r"|(?:in|en|em) caso|caso (?:tenha|nao|queira|precise)|als|indien|mocht)\b"
)


def tells_of_their_own_case(text: str) -> bool:
    """Whether it has words that a customer writes and a business's notice does not."""
    return bool(_OWN_CASE.search(without_buttons(folded(text))))


def speaks_as_a_customer(text: str) -> bool:
    """Whether it tells of the writer's own case, or asks "can you" or "do you have"."""
    return tells_of_their_own_case(text) or bool(_ASKS_THE_READER.search(folded(text)))


def asks_for_something(text: str) -> bool:
    """Whether it holds a question or request that no absence notice or bounce makes."""
    return speaks_as_a_customer(text) or any(
        _QUESTION.search(sentence) or is_request(sentence) for sentence in sentences(text)
    )


def without_buttons(folded_text: str) -> str:
    """Remove the labels of a notice's buttons, such as "Track my order"."""
    return _BUTTON.sub("", folded_text)


def is_request(folded_sentence: str) -> bool:
    """Whether it says "please", and does not just refer the reader elsewhere."""
    return bool(_REQUEST.search(folded_sentence)) and not is_referral(folded_sentence)


def is_conditional(folded_sentence: str) -> bool:
    """Whether it opens with "if" or the like."""
    return bool(_CONDITIONAL.match(folded_sentence))


def is_referral(folded_sentence: str) -> bool:
    """Whether it tells the reader to turn to someone else, to wait, or to check their mail."""
    return bool(_REFERRAL.search(folded_sentence))
