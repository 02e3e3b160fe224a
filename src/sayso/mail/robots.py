"""Whether a program wrote a mail.

A customer taken for a robot gets no answer, so words that a person might write never suffice alone.
"""

import re

from sayso.mail.bounces import has_null_return_path
from sayso.mail.fields import Fields
from sayso.mail.message import Headers, ReadingContext
from sayso.mail.mime import Part

_AUTO_REPLY = "It is an automatic reply."
_REPORTS = {
    "feedback-report": "It is a feedback report from a mail provider.",
    "disposition-notification": "It is a read receipt.",
}
_AUTO_REPLY_FIELDS = ("x-autoreply", "x-autorespond", "x-autoresponder", "x-autoreply-from")
_LIST_SERVER_FIELDS = ("x-list-administrivia", "x-mlserver")
_COMPLAINT_FIELDS = ("x-hmxmroriginalrecipient", "x-apple-unsubscribe", "x-arf", "x-xarf")

_NO_REPLY = re.compile(
    r"(?:^|[-_.+])(?:no[-_.]?reply|do[-_.]?not[-_.]?(?:reply|respond)|dont[-_.]?reply"
    r"|ne[-_.]?pas[-_.]?repondre|nicht[-_.]?antworten|keine[-_.]?antwort|no[-_.]?respond[ae]r?"
    r"|non[-_.]?rispondere|nao[-_.]?respond[ae]r?|niet[-_.]?(?:be)?antwoorden"
    r"|auto[-_.]?(?:reply|responder))(?:$|[-_.+\d])"
)
_LIST_SERVER = re.compile(r".+-(?:admin|owner|request|bounces|ctl)|owner-.+|majordomo|listserv")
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
    r"|abwesen|nicht im (?:büro|haus)|außer haus|im urlaub|\babsen(?:te?|ce)\b"
    r"|en (?:congés?|vacances)"
    r"|fuera de (?:la )?oficina|de vacaciones|\bausen(?:te|cia)|fuori (?:sede|ufficio)|\bassen[tz]"
    r"|in ferie|fora do escritório|de férias|ausência|afwezig|niet (?:aanwezig|op kantoor)",
    re.IGNORECASE,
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
# An absence notice asks for nothing and has ordered nothing.
_CUSTOMER_TALK = re.compile(
    r"[?¿]|\b(?:my|our|mein\w*|unser\w*|m(?:a|on)|notre|mi|mi[oa]|m(?:eu|inha)|mijn|onze) "
    r"(?:order|request|case|parcel|bestell|antrag|paket|commande|dossier|colis|pedido|solicitud"
    r"|ordine|pratica|encomenda|aanvraag|pakket)"
    r"|\b(?:cancel|refund|storn|annul|anula|rembours|reembols|rimbors|parcel|neighbou?r|nachbar)"
    r"|\b(?:deliver|ship|send|hold|leave) (?:it|them|the|order|#?\d)",
    re.IGNORECASE,
)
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
_LONGEST_NOTICE = 2_000


def report(root: Part) -> str | None:
    report_type = root.parameters.get("report-type", "").lower()
    if report_type or root.content_type == "multipart/report":
        return _REPORTS.get(report_type, "It is a report from a mail server.")
    if any(name in root.fields for name in _COMPLAINT_FIELDS):
        return _REPORTS["feedback-report"]
    return None


def marked_auto_reply(fields: Fields) -> str | None:
    is_marked = (
        _keyword(fields, "auto-submitted") == "auto-replied"
        or "auto_reply" in (_keyword(fields, "precedence"), _keyword(fields, "x-precedence"))
        or any(_keyword(fields, name) not in ("", "no", "false") for name in _AUTO_REPLY_FIELDS)
    )
    return _AUTO_REPLY if is_marked else None


def worded_auto_reply(headers: Headers, own_text: str) -> str | None:
    if _AUTO_REPLY_SUBJECT.match(headers.subject):
        return _AUTO_REPLY
    if len(own_text) > _LONGEST_NOTICE or _CUSTOMER_TALK.search(own_text):
        return None
    if _DECLARES_ITSELF.search(own_text[:_OPENING_CHARS]):
        return "It says that it was sent automatically."
    return "It is an absence notice." if _is_absence_notice(headers, own_text) else None


def machine_sender(root: Part, headers: Headers, context: ReadingContext) -> str | None:
    local_part = headers.sender.local_part
    submitted = _keyword(root.fields, "auto-submitted")
    # Exchange marks a person's mail "auto-generated" when one of our inbox rules redirects it.
    is_redirected = context.owns(_keyword(root.fields, "x-ms-exchange-inbox-rules-loop"))
    if submitted not in ("", "no", "auto-forwarded") and not is_redirected:
        return "Its headers say that a program sent it."
    if has_null_return_path(root):
        return "It has an empty return address, as automatic mail does."
    if _NO_REPLY.search(local_part):
        return "It comes from a no-reply address."
    if _LIST_SERVER.fullmatch(local_part) and any(f in root.fields for f in _LIST_SERVER_FIELDS):
        return "It is a notice from a mailing list's server."
    return None


def list_mail(fields: Fields) -> str | None:
    if "list-id" in fields:
        return "It comes from a mailing list."
    # Some people's sales tools add List-Unsubscribe to all that they write, replies included.
    is_campaign = "list-unsubscribe" in fields and "in-reply-to" not in fields
    if is_campaign or _keyword(fields, "precedence") in ("bulk", "junk", "list"):
        return "It is bulk mail."
    return None


def _is_absence_notice(headers: Headers, own_text: str) -> bool:
    title, colon, _ = headers.subject.removeprefix("AUTO: ").partition(":")
    if not _AWAY.search(title) or "?" in title:
        return False
    # Gmail and Exchange put the notice's title before the subject that it answers.
    is_prefix = colon and len(title) < 40 and (headers.in_reply_to or _AWAY.search(own_text))
    return bool(is_prefix or headers.subject.startswith("AUTO: ") or _NOTICE.search(own_text))


def _keyword(fields: Fields, name: str) -> str:
    return re.split(r"[\s;(]", fields.first(name).lower(), maxsplit=1)[0]
