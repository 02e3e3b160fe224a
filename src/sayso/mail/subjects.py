"""What programs add to a subject: reply and forward prefixes, ticket tags, a shop's wording."""

import re

from sayso.mail.message import Headers
from sayso.mail.quoting import client_words as words
from sayso.text import one_line

# Gateways and lists put tags such as "[EXTERNAL]" first.
_GATEWAY_TAGS = r"(?:(?:\[[^\]:]{1,40}\]|\*{2,3}\w{1,20}\*{2,3}|EXT(?:ERNAL|ERN)?:) ?){0,3}\[?"
_COLON = r"(?:\[\d+\]|\(\d+\))?\.? ?[:：]"
REPLY = re.compile(_GATEWAY_TAGS + words.REPLY_PREFIX + _COLON, re.IGNORECASE)
_FORWARD = re.compile(_GATEWAY_TAGS + words.FORWARD_PREFIX + _COLON, re.IGNORECASE)
DOUBTFUL_FORWARD = re.compile(_GATEWAY_TAGS + words.DOUBTFUL_FORWARD_PREFIX + _COLON, re.IGNORECASE)
# "Ref: 1042" is a reference that the sender typed, not a prefix.
_REPLY_PREFIXES = re.compile(
    rf"(?:(?:\[[^\]]{{1,40}}\] ?){{0,3}}(?!R[eé]f\b){words.REPLY_PREFIX}{_COLON} ?)+", re.IGNORECASE
)

# Narrower than the patterns above. The classifier's input depends on it.
_ANY_PREFIXES = re.compile(
    r"^(?:\s*(?:\[[^\]\d]{1,20}\]\s*)?(?:re|aw|antw|r|res|rif|réf|sv|fwd?|wg|tr|rv|enc|i)"
    r"\s?(?:\[\d+\])?:)+\s*",
    re.IGNORECASE,
)
_TICKET = r"(?:ticket|tkt|incident|incidencia|issue|chamado|melding)"
_NUMBERED = (
    rf"{_TICKET}[ -]?(?:id|n[or°º]|number|nummer)?[ .:#]{{0,4}}[a-z]{{0,5}}-?\d[\w-]{{0,30}}"
)
_TICKET_TAG = re.compile(
    # [Ticket #8841], [#8841], [HELP-8841], {8841}; but a shop's own [Order #1042] is no tag.
    r"\[(?![^\]]{0,60}(?:order|bestel|auftrag|commande|pedido|ordine|encomenda|application|antrag"
    r"|dossier|expediente|pratica|aanvraag))"
    r"(?=[^\]\d]{0,60}\d)[^\[\]]{1,80}\]"
    r"|\{[^{}\d]{0,20}\d[^{}]{0,30}\}|##[ \w:-]{1,30}##"
    rf"|\((?:{_NUMBERED}|(?:case|ref)[ .:#]{{1,3}}\d{{1,20}}|#\d{{1,20}}"
    r"|(?-i:[A-Z]{2,10})-\d{1,10})\)"
    rf"|\b{_NUMBERED}(?= ?[:|–-]|$)|\b(?-i:INC|RITM|REQ)\d{{6,10}}\b",
    re.IGNORECASE,
)
_PART_OF_TAG = re.compile(
    rf"\S*[\d.]\S*|#|:|\b(?:{_TICKET}|case|request|ref|id|n[or°º]|number|nummer)\b|[\[\](){{}}]",
    re.IGNORECASE,
)
_TICKET_IN_TEXT = re.compile(rf"\b{_NUMBERED}", re.IGNORECASE)
_DIGITS = re.compile(r"\d+")
# The business speaks: it says "your", thanks, or confirms.
_CONFIRMATION = re.compile(
    r"\b(?:your|we|thanks?|ihre?[nmrs]?|deine?[nmrs]?|danke?|votre|merci|[ts]u|gracias|[ts]u[oa]"
    r"|grazie|seu|obrigad[oa]|je|jouw|uw|bedankt)\b"
    r"|confirm|bestätig|conferm|bevestig|receipt|eingegangen|recebemos|recibido|ricevuto",
    re.IGNORECASE,
)
_PAID = re.compile(
    r"\b(?:payment|zahlung|paiement|pago|pagamento|betaling) (?:received|confirmed|approved"
    r"|erhalten|eingegangen|bestätigt|reçu|accepté|confirmé|recibido|aprobado|confirmado|ricevuto"
    r"|confermato|aprovado|recebido|ontvangen)\b(?!\s?\?)",
    re.IGNORECASE,
)
_AND_INVOICE = re.compile(
    r" (?:and|und|et|y|e|en|&|/|\+) (?:invoice|rechnung|facture|factura|fattura|fatura|factuur"
    r"|receipt|ricevuta(?: di pagamento)?|recibo)\b",
    re.IGNORECASE,
)
_ORDER_CONFIRMATION = re.compile(
    r"\b(?:order confirmation|(?:auftrags|bestell|order)(?:bestätigung|bevestiging)"
    r"|bestelbevestiging|(?:confirma(?:tion|ción|ção)|conferma) (?:\w+['’ ]){0,2}"
    r"(?:order|commande|pedido|encomenda|ordine))\b",
    re.IGNORECASE,
)


def is_reply(headers: Headers) -> bool:
    """Whether the threading headers or the subject mark the mail as a reply."""
    return bool(headers.in_reply_to or headers.references or REPLY.match(headers.subject))


def bare_subject(subject: str) -> str:
    """The subject without "Re:" in any language and in lower case, for comparing subjects."""
    start = 0
    while prefix := REPLY.match(subject, start):
        start = prefix.end() + subject.startswith(" ", prefix.end())
    return subject[start:].casefold()


def without_reply_prefixes(subject: str) -> str:
    """Remove the reply prefixes, to build the subject of our own reply.

    Tags stay, since a help desk finds its ticket by one.
    """
    prefixes = _REPLY_PREFIXES.match(subject)
    end = prefixes.end() if prefixes else 0
    tags = dict.fromkeys(re.findall(r"(?<!\w)\[[^\]]*\]", subject[:end]))
    return " ".join([*tags, subject[end:]]).strip()


def has_forward_prefix(subject: str) -> bool:
    return bool(_FORWARD.match(subject))


def without_prefixes(subject: str) -> str:
    """Remove reply and forward prefixes, to get the words that the desk reads."""
    return _ANY_PREFIXES.sub("", subject)


def without_tags(subject: str, text: str = "") -> tuple[str, str]:
    """Remove a help desk's tag from the subject, and its ticket number from the text."""
    numbers = {number for tag in _TICKET_TAG.findall(subject) for number in _DIGITS.findall(tag)}
    if not numbers:
        return subject, text

    def unless_repeated(ticket: re.Match[str]) -> str:
        return "" if numbers.issuperset(_DIGITS.findall(ticket[0])) else ticket[0]

    def other_words(tag: re.Match[str]) -> str:
        """Keep a tag's ordinary words, which may be the sender's: "[Address change 1042]"."""
        words = one_line(_PART_OF_TAG.sub(" ", tag[0])).strip("- ")
        return f" [{words}] " if words else " "

    bare = one_line(_TICKET_TAG.sub(other_words, subject)).lstrip(":|–- ").rstrip("|–- ")
    return bare, _TICKET_IN_TEXT.sub(unless_repeated, text)


def without_paperwork(subject: str) -> str:
    """Reduce a shop's "Order confirmation and invoice" to "Order".

    A reply that inherits such a subject is not about the confirmation, the invoice or the payment.
    """
    subject = _PAID.sub("", subject)
    subject = _AND_INVOICE.sub("", subject) if is_confirmation(subject) else subject
    return _ORDER_CONFIRMATION.sub("Order", subject)


def is_confirmation(subject: str) -> bool:
    """Whether it reads like a subject that the business wrote."""
    return bool(_CONFIRMATION.search(subject))
