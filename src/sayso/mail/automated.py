"""Tells whether a program wrote a mail, and whether a person must see it all the same.

A customer who is taken for a program gets no answer. So words that a person might write are never
enough alone.
"""

import re
from dataclasses import dataclass
from itertools import takewhile

from sayso.mail import notices
from sayso.mail.addresses import is_in_house
from sayso.mail.bounces import has_null_return_path
from sayso.mail.headers import is_from_own_group
from sayso.mail.message import Headers, MailboxContext
from sayso.mail.mime import Fields, Part
from sayso.mail.phrases import (
    any_phrase,
    asks_for_something,
    folded,
    is_referral,
    sentences,
    speaks_as_a_customer,
    tells_of_their_own_case,
)
from sayso.mail.subjects import is_reply

# --- Automatic replies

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
_ABSENCE_PHRASE = re.compile(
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

# --- Reports, lists and other automated mail

_REPORTS = {
    "feedback-report": "It is a feedback report from a mail provider.",
    "disposition-notification": "It is a read receipt.",
}
_LIST_SERVER_FIELDS = ("x-list-administrivia", "x-mlserver")
_COMPLAINT_FIELDS = ("x-hmxmroriginalrecipient", "x-apple-unsubscribe", "x-arf", "x-xarf")
# Not Feedback-ID, which Fastmail adds to personal mail too.
_CAMPAIGN_FIELD = re.compile(r"x-.*(?:campaign|mailchimp|mailing|csa-).*|x-mc-user", re.I)
_REDIRECT_FIELDS = ("x-ms-exchange-inbox-rules-loop", "x-ms-exchange-forwardingloop", "resent-from")

_NO_REPLY = re.compile(
    r"(?:^|[-_.+])(?:no[-_.]?reply|do[-_.]?not[-_.]?(?:reply|respond)|dont[-_.]?reply"
    r"|ne[-_.]?pas[-_.]?repondre|nicht[-_.]?antworten|keine[-_.]?antwort|no[-_.]?respond[ae]r?"
    r"|non[-_.]?rispondere|nao[-_.]?respond[ae]r?|niet[-_.]?(?:be)?antwoorden"
    r"|auto[-_.]?(?:reply|responder))(?:$|[-_.+\d])"
)
_LIST_SERVER = re.compile(r".+-(?:admin|owner|request|bounces|ctl)|owner-.+|majordomo|listserv")
_DECLARES_ITSELF = re.compile(
    r"(?:^|[.!] )[\W_]{0,9}(?:this (?:is an? |(?:e-?mail|message) (?:is|was|has been) (?:an? )?)"
    r"(?:auto(?:matic|mated)?[- ]?(?:reply|response|message|e-?mail|notification)"
    r"|auto(?:matically)?[- ]generated|(?:generated|created) automatically)"
    r"|dies ist eine automatisch|ceci est une? (?:message|réponse) automatique"
    r"|est[ea] es una? (?:mensaje|respuesta) automátic"
    r"|quest[oa] è una? (?:messaggio|risposta) automatic"
    r"|est[ea] é uma? (?:mensagem|resposta) automátic|dit is een automatisch)",
    re.IGNORECASE | re.MULTILINE,
)
_OPENING_CHARS = 200
_FOOTER_CHARS = 2_000
_NEWSLETTER_SENDER = re.compile(
    r"(?:^|[-_.+])(?:e?news\w*|marketing|offers?|promo\w*|deals|mailings?|digest|nieuws\w*"
    r"|angebote|offres|ofertas|offerte|novedades|novidades)(?:$|[-_.+\d])"
)
_NOTICE_SENDER = re.compile(r"(?:^|[-_.+])(?:updates?|notif\w+)(?:$|[-_.+\d])")
_FIRM_SENDER = re.compile(r"info|hello|hallo|hi|team|shop|store|sales|contact|service|support|mail")
_UNSUBSCRIBE = any_phrase(
    r"unsubscribe(?! me\b)|opt[- ]out|in (?:your |a )?browser|abmelden|abbestellen",
    r"desinscri|desabonn",
    r"darse de baja|darte de baja|disiscriv|cancelar (?:a )?(?:subscri|inscri)|afmelden",
    r"uitschrijven",
)
_INVITATION = re.compile(rb"^METHOD:(?:REQUEST|CANCEL|COUNTER)", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class Automated:
    """The verdict that a program wrote a mail."""

    sign: str  # Why the mail counts as automated, in plain words.
    action_needed: str | None = None  # Why a person must see it all the same.


def detect_automated(
    root: Part, headers: Headers, text: str, context: MailboxContext
) -> Automated | None:
    """Judge a mail by its headers and its reply text. None if a person wrote it."""
    if sign := _report(root, headers):
        return Automated(sign)
    is_invitation = any(map(_is_invitation, root.parts()))
    if not is_invitation and (sign := _worded_auto_reply(headers, text)):
        return Automated(marked_auto_reply(root) or sign)
    auto_reply = marked_auto_reply(root)
    if auto_reply and _answers_a_mail(headers, text):  # Some systems mark their notices so too.
        return Automated(auto_reply)
    bulk = None if is_from_own_group(root, context) else _list_mail(root, headers, text)
    # A calendar marks the invitation that it sends for a person, and Exchange a redirected mail.
    is_relayed = is_invitation or _is_redirected(root, headers, context)
    sign = (
        auto_reply
        or (None if is_relayed else _marked_as_generated(root))
        or _machine_sender(root, headers)
        or bulk
        or _says_it_is_automatic(text)
    )
    if not sign:
        return None
    if context.owns(headers.sender.address):  # Our digest cites the subjects of stops.
        return Automated(sign)
    if bulk and _NEWSLETTER_SENDER.search(headers.sender.local_part):
        return Automated(sign)
    if is_invitation and not bulk:
        return Automated(sign, "It is a calendar invitation.")
    is_doubtful = bool(bulk or auto_reply)
    return Automated(sign, notices.action_needed(headers.subject, text, is_doubtful=is_doubtful))


def marked_auto_reply(fields: Fields) -> str | None:
    """The reason to give, if the headers mark it as an automatic reply."""
    is_marked = (
        fields.keyword("auto-submitted") == "auto-replied"
        or "auto_reply" in (fields.keyword("precedence"), fields.keyword("x-precedence"))
        or any(fields.keyword(name) not in ("", "no", "false") for name in _AUTO_REPLY_FIELDS)
    )
    return _AUTO_REPLY if is_marked else None


def is_sent_by_a_program(root: Part, headers: Headers) -> bool:
    """Whether its headers or its sender's address show that a program sent it."""
    return bool(_marked_as_generated(root) or _machine_sender(root, headers))


def has_list_headers(fields: Fields) -> bool:
    return "list-id" in fields or "list-unsubscribe" in fields


def _worded_auto_reply(headers: Headers, own_text: str) -> str | None:
    """The reason to give, if it is worded as an automatic reply and asks for nothing."""
    if _AUTO_REPLY_SUBJECT.match(headers.subject):
        return None if _wants_something(own_text) else _AUTO_REPLY
    if _is_titled_as_an_absence(headers, own_text) and _only_tells_of_an_absence(own_text):
        return ABSENCE_NOTICE
    return None


def _tells_of_an_absence(text: str) -> bool:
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
    if not _tells_of_an_absence(title) or asks_for_something(typed):
        return False
    is_prefix = (
        colon and len(title) < 40 and (headers.in_reply_to or _tells_of_an_absence(own_text))
    )
    return bool(
        is_prefix or headers.subject.startswith("AUTO: ") or _ABSENCE_PHRASE.search(own_text)
    )


def _only_tells_of_an_absence(text: str) -> bool:
    """Whether every sentence is one that an absence notice would have."""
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


def _report(root: Part, headers: Headers) -> str | None:
    """The reason to give, if it is a read receipt, a complaint or a list server's notice."""
    report_type = root.parameter("report-type")
    if report_type or root.content_type == "multipart/report":
        return _REPORTS.get(report_type, "It is a report from a mail server.")
    if any(name in root for name in _COMPLAINT_FIELDS):
        return _REPORTS["feedback-report"]
    is_list_server = _LIST_SERVER.fullmatch(headers.sender.local_part)
    if is_list_server and any(name in root for name in _LIST_SERVER_FIELDS):
        return "It is a notice from a mailing list's server."
    return None


def _answers_a_mail(headers: Headers, text: str) -> bool:
    words = f"{headers.subject}\n\n{text}"
    return is_reply(headers) or _tells_of_an_absence(words) or tells_of_their_own_case(words)


def _is_invitation(part: Part) -> bool:
    is_calendar = part.content_type in ("text/calendar", "application/ics")
    return is_calendar and bool(
        part.parameter("method") == "request" or _INVITATION.search(part.body, 0, 10_000)
    )


def _is_redirected(fields: Fields, headers: Headers, context: MailboxContext) -> bool:
    """Whether a rule of some mailbox on the way passed it on.

    A stranger's rule that answers us does not count. It names the sender as its owner.
    """
    sender = headers.sender.address
    rule_owners = " ".join(value for name in _REDIRECT_FIELDS for value in fields.all(name)).lower()
    if not rule_owners:
        source = fields.first("x-ms-exchange-generated-message-source").lower()
        return "rule" in source and not is_reply(headers)
    is_senders_rule = sender in re.split(r"[\s<>;,]+", rule_owners)
    return not is_senders_rule or context.owns(sender) or is_in_house(sender, context.own_addresses)


def _marked_as_generated(fields: Fields) -> str | None:
    is_marked = fields.keyword("auto-submitted") not in ("", "no", "auto-forwarded")
    return "Its headers say that a program sent it." if is_marked else None


def _machine_sender(root: Part, headers: Headers) -> str | None:
    if has_null_return_path(root):
        return "It has an empty return address, as automatic mail does."
    if _NO_REPLY.search(headers.sender.local_part):
        return "It comes from a no-reply address."
    return None


def _list_mail(fields: Fields, headers: Headers, text: str) -> str | None:
    if "list-id" in fields:
        return "It comes from a mailing list."
    if fields.keyword("precedence") in ("bulk", "junk", "list") or (
        "list-unsubscribe" in fields and _is_campaign(fields, headers, text)
    ):
        return "It is bulk mail."
    return None


def _is_campaign(fields: Fields, headers: Headers, text: str) -> bool:
    """Whether a mail with List-Unsubscribe shows further signs of bulk mail.

    That header alone is no proof: alias services and sales tools add it to personal mail.
    """
    if "in-reply-to" in fields:
        return False
    local_part, words = headers.sender.local_part, f"{headers.subject}\n\n{text}"
    signs = (
        any(map(_CAMPAIGN_FIELD.fullmatch, fields.keys())),
        _NEWSLETTER_SENDER.search(local_part) or _NOTICE_SENDER.search(local_part),
        _UNSUBSCRIBE.search(folded(text[-_FOOTER_CHARS:])),
    )
    # A customer also writes from info@, and about a discount or a receipt.
    hints = (
        _FIRM_SENDER.fullmatch(local_part) and not asks_for_something(words),
        notices.is_marketing(words) or notices.is_routine(headers.subject),
    )
    needed = 2 if speaks_as_a_customer(words) else 1
    return all(hints) or (any(signs) and sum(map(bool, (*signs, *hints))) >= needed)


def _says_it_is_automatic(text: str) -> str | None:
    if _DECLARES_ITSELF.search(text[:_OPENING_CHARS]) and not asks_for_something(text):
        return "It says that it was sent automatically."
    return None
