"""Automatic replies, known by their headers or, with care, by their words."""

import re
from itertools import takewhile

from sayso.mail.asking import asks_for_something, is_referral
from sayso.mail.fields import Fields
from sayso.mail.message import Headers
from sayso.mail.phrases import any_phrase, folded, sentences

ABSENCE_NOTICE = "It is an absence notice."  # By its words alone.

_AUTO_REPLY = "It is an automatic reply."
_AUTO_REPLY_FIELDS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from")
_AUTO_REPLY_SUBJECT = re.compile(
    r"(?:\[[^\]]{1,30}\] ?)?\W{0,3}(?:auto(?:matic|mated)?[- ]?(?:reply|response|answer)"
    r"|out of (?:the )?office auto[- ]?reply|automatische antwort|abwesenheitsnotiz"
    r"|abwesenheitsnachricht|réponse automatique|message d'absence|respuesta automática"
    r"|risposta automatica|resposta automática|automatisch antwoord|afwezigheidsbericht"
    r"|automatiskt? svar|autosvar|automaattinen vastaus|odpowiedź automatyczna"
    r"|automatická odpověď|automatikus válasz|otomatik yanıt|автоматический ответ|автоответ"
    r"|自动回复|自動回覆|自動応答|自動返信|자동 회신) ?(?:[:：\])(*]|- |$)",
    re.IGNORECASE,
)
_AWAY = re.compile(
    r"out of (?:the |my )?office|away from (?:the |my )|on (?:vacation|holiday|(?:annual )?leave)"
    r"|abwesen|nicht im (?:buro|haus)|ausser haus|im urlaub|\babsen(?:te?|ce)\b"
    r"|en (?:conges?|vacances)"
    r"|fuera de (?:la )?oficina|de vacaciones|\bausen(?:te|cia)|fuori (?:sede|ufficio)|\bassen[tz]"
    r"|in ferie|fora do escritorio|de ferias|afwezig|niet (?:aanwezig|op kantoor)"
    r"|op vakantie"
)
_NOTICE = re.compile(
    r"(?:respond|reply|answer|get back to you).{0,60}(?:return|back)|(?:limited|no) access to"
    r"|(?:urgent|immediate).{0,60}contact|dringenden fällen|nicht weitergeleitet"
    r"|nach meiner rückkehr|en cas d'urgence"
    r"|répondrai.{0,60}retour|(?:asuntos?|casos?|assuntos?) urgentes?"
    r"|responderé|per (?:le )?urgenze|risponderò|responderei"
    r"|dringende (?:zaken|vragen)|na mijn terugkomst",
    re.IGNORECASE | re.DOTALL,
)
# An absence notice has ordered nothing. "Your order" and "e-mail address" are its own words.
_GOODS = any_phrase(
    r"(?<!your )(?<!in )order\b|parcel|package|deliver|courier|neighbou?r",
    r"(?<!mail )(?<!this )address\b|cancel|refund",
    r"(?:ship|send|hold|leave|keep) (?:it|them|the|everything|#?\d)|moved|moving|bestellung\b",
    r"paket|liefer|zustell|nachbar|anschrift|(?<!mail-)(?<!mail )adresse\b|storn|umgezogen",
    r"commande\b|colis|livr|voisin|annul|rembours|demenag|pedido\b|paquete|entreg|vecin",
    r"direccion(?! de correo)|anula|reembols|ordine\b|pacco|consegn|spedi|vicin",
    r"indirizzo(?! e-?mail)|rimbors|encomenda\b|vizinh|morada|endereco(?! de e-?mail)|bestelling\b",
    r"pakket|bezorg|buren|(?:aflever)?adres\b|verhuis",
    r"packstation|locker|point relais|[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}\b",
    r"(?:better|rather|lieber|besser|plutot|mejor|meglio|melhor|liever) (?:after|later|danach"
    r"|spater|apres|despues|dopo|depois|daarna)",
)
_SEND = any_phrase(
    r"send|ship|dispatch|post\b|schick|(?:ver)?senden|envoy|expedi|envi[ae]|mand[ae]|invia",
    r"(?:op|ver)?stuur",
)
_STREET = re.compile(
    r"\d (?:\w+ ){1,3}(?:street|st|road|rd|lane|avenue|drive|way|close)\b|\d,? (?:rue|avenue"
    r"|chemin)\b"
    r"|(?:strasse|str\.|weg|platz|gasse|allee|straat|laan|gracht|plein) \d"
    r"|\b(?:calle|avenida|plaza|via|piazza|corso|rua) (?:\w+ ){0,3}\w+,? \d"
)
_ABSENCE_TALK = any_phrase(
    r"away|back|return|until|office|closed|repl|respond|answer|thank|sorry|apolog|inbox|access",
    r"zuruck|wieder|bis\b|buro|erreichbar|(?:be)?antwort|dank|retour|jusqu|bureau|repond|merci",
    r"v[uo]e?l[tv]|regres|hasta|oficina|gracias|rientr|torn|fino\b|ufficio|rispond|grazie|ate\b",
    r"escritorio|obrigad|terug|weer\b|tot\b|kantoor|bereikbaar|bedankt|vakantie|urlaub|ferie",
)
_SIGN_OFF = re.compile(
    r"-- |(?:\w+ ){0,3}(?:regards|wishes|sincerely|gru(?:ss|e)\w*|cordialement|saludos?|saluti"
    r"|cumprimentos|atenciosamente|atentamente|groet\w*)\b"
)
_LONGEST_GREETING_WORDS = 3
_LONGEST_NOTICE = 2_000


def marked_auto_reply(fields: Fields) -> str | None:
    is_marked = (
        fields.keyword("auto-submitted") == "auto-replied"
        or "auto_reply" in (fields.keyword("precedence"), fields.keyword("x-precedence"))
        or any(fields.keyword(name) not in ("", "no", "false") for name in _AUTO_REPLY_FIELDS)
    )
    return _AUTO_REPLY if is_marked else None


def worded_auto_reply(headers: Headers, own_text: str) -> str | None:
    """Words alone never make a robot of a mail that asks for something."""
    if _AUTO_REPLY_SUBJECT.match(headers.subject):
        return None if _wants_something(own_text) else _AUTO_REPLY
    if _is_titled_as_an_absence(headers, own_text) and _only_tells_of_an_absence(own_text):
        return ABSENCE_NOTICE
    return None


def tells_of_an_absence(text: str) -> bool:
    return bool(_AWAY.search(folded(text)))


def _wants_something(text: str) -> bool:
    return asks_for_something(text) or any(
        _GOODS.search(sentence) or (_SEND.search(sentence) and not is_referral(sentence))
        for sentence in sentences(text)
    )


def _is_titled_as_an_absence(headers: Headers, own_text: str) -> bool:
    title, colon, rest = headers.subject.removeprefix("AUTO: ").partition(":")
    # Gmail and Exchange put the notice's title before the subject that it answers.
    typed = title if headers.in_reply_to else f"{title}. {rest}"
    if not tells_of_an_absence(title) or asks_for_something(typed):
        return False
    is_prefix = colon and len(title) < 40 and (headers.in_reply_to or tells_of_an_absence(own_text))
    return bool(is_prefix or headers.subject.startswith("AUTO: ") or _NOTICE.search(own_text))


def _only_tells_of_an_absence(text: str) -> bool:
    """A person may give a mail such a title too, so each sentence must be one of a notice."""
    if len(text) > _LONGEST_NOTICE or _wants_something(text):
        return False
    lines = takewhile(lambda line: not _SIGN_OFF.match(folded(line) + " "), text.split("\n"))
    return all(map(_is_absence_talk, sentences("\n".join(lines))))


def _is_absence_talk(sentence: str) -> bool:
    return not _STREET.search(sentence) and bool(
        len(sentence.split()) <= _LONGEST_GREETING_WORDS
        or _AWAY.search(sentence)
        or _ABSENCE_TALK.search(sentence)
        or is_referral(sentence)
    )
