"""Whether a program wrote a mail, and whether a person must see it all the same.

A customer taken for a robot gets no answer, so words that a person might write never suffice alone.
"""

import re
from dataclasses import dataclass

from sayso.mail import notices
from sayso.mail.asking import asks_for_something, speaks_as_a_customer, tells_of_their_own_case
from sayso.mail.auto_replies import marked_auto_reply, tells_of_an_absence, worded_auto_reply
from sayso.mail.bounces import has_null_return_path
from sayso.mail.contacts import is_in_house
from sayso.mail.fields import Fields
from sayso.mail.message import Headers, ReadingContext
from sayso.mail.mime import Part
from sayso.mail.origin import is_from_own_group
from sayso.mail.phrases import any_phrase, folded
from sayso.mail.subjects import is_reply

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
class Robot:
    sign: str  # Why the mail is taken for a robot's, in plain words.
    action_needed: str | None = None  # Why a person must see it all the same.


def find_robot(root: Part, headers: Headers, text: str, context: ReadingContext) -> Robot | None:
    """None if a person wrote the mail. `text` is the sender's own words."""
    if sign := _report(root, headers):
        return Robot(sign)
    is_invitation = any(map(_is_invitation, root.parts()))
    if not is_invitation and (sign := worded_auto_reply(headers, text)):
        return Robot(marked_auto_reply(root) or sign)
    auto_reply = marked_auto_reply(root)
    if auto_reply and _answers_a_mail(headers, text):  # Some systems mark their notices so too.
        return Robot(auto_reply)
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
        return Robot(sign)
    if bulk and _NEWSLETTER_SENDER.search(headers.sender.local_part):
        return Robot(sign)
    if is_invitation and not bulk:
        return Robot(sign, "It is a calendar invitation.")
    is_doubtful = bool(bulk or auto_reply)
    return Robot(sign, notices.action_needed(headers.subject, text, is_doubtful=is_doubtful))


def is_sent_by_a_program(root: Part, headers: Headers) -> bool:
    return bool(_marked_as_generated(root) or _machine_sender(root, headers))


def has_list_headers(fields: Fields) -> bool:
    return "list-id" in fields or "list-unsubscribe" in fields


def _report(root: Part, headers: Headers) -> str | None:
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
    return is_reply(headers) or tells_of_an_absence(words) or tells_of_their_own_case(words)


def _is_invitation(part: Part) -> bool:
    is_calendar = part.content_type in ("text/calendar", "application/ics")
    return is_calendar and bool(
        part.parameter("method") == "request" or _INVITATION.search(part.body, 0, 10_000)
    )


def _is_redirected(fields: Fields, headers: Headers, context: ReadingContext) -> bool:
    """By a rule of some mailbox on the way. A stranger's rule that answers us names its owner."""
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
    """Alias services and sales tools add List-Unsubscribe to all that a person writes."""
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
