"""Tells a contact form's mail from other mail, and finds the visitor who filled it in."""

import re
from collections.abc import Iterable, Iterator

from sayso.mail.addresses import domain_of, is_in_house, normal_address
from sayso.mail.message import Headers, MailboxContext
from sayso.mail.notices import is_a_notice, is_routine
from sayso.mail.phrases import any_phrase, folded, speaks_as_a_customer
from sayso.mail.subjects import has_forward_prefix, is_reply

_SEARCHED_CHARS = 5_000
_EMAIL_FIELD = re.compile(
    r"^\W{0,3}(?:\w{2,12} ){0,2}(?:e-?mail|mail|courriel|correo)[\w -]{0,15}\W{1,12}"
    r"(?:mailto:)?([\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})",
    re.IGNORECASE | re.MULTILINE,
)
_MESSAGE_FIELD = re.compile(
    r"^[*_ ]{0,3}(?:(?:your|ihre|deine|votre|tu|su|il tuo|sua|uw|je) )?"
    r"(?:message(?: body)?|body|comments?|[ei]nquiry|question|nachricht|mitteilung|anliegen"
    r"|kommentar|commentaire|mensaje|consulta|coment[aá]rios?|messaggio|richiesta|mensagem"
    r"|bericht|vraag)[*_ ]{0,3}(?::|$)",
    re.IGNORECASE | re.MULTILINE,
)
_NAME_FIELD = re.compile(
    r"^[*_ ]{0,3}(?:\w{2,12} )?(?:name|nom|nombre|nome|naam)[*_ ]{0,3}:",
    re.IGNORECASE | re.MULTILINE,
)
_PHONE_FIELD = re.compile(r"^[*_ ]{0,3}(?:phone|t[eé]l)\w{0,12}[*_ ]{0,3}:", re.I | re.MULTILINE)
_UNLABELLED_ADDRESS = re.compile(r"^[\w.+'-]{1,64}@[\w.-]{4,200}$", re.MULTILINE)
_FORM_WORDS = any_phrase(
    r"(?:contact|[ei]nquiry|web(?:site)?|feedback)[- ]?form\b|form (?:submission|entry|response)",
    r"new submission|submitted (?:a|the|your) form|(?:kontakt|anfrage)formular",
    r"formulaire de contact|formulario de contac?to|modulo (?:di )?contatt|contactformulier",
)


def is_known_form(headers: Headers, context: MailboxContext) -> bool:
    """Whether the headers alone show a web form.

    It comes from one of `form_senders`, or from and to the mailbox with a customer in Reply-To.
    """
    sender = headers.sender.address
    if _is_our_own(headers, context):
        return False
    names_customer = any(not context.owns(each.address) for each in headers.reply_to)
    is_listed = any(sender == form.lower() for form in context.form_senders)
    return is_listed or (context.owns(sender) and names_customer)


def looks_like_a_form(
    headers: Headers, text: str, context: MailboxContext, *, is_automated: bool
) -> bool:
    """Whether its words and fields are those of a web form.

    `is_automated` says that a program sent it, and not in bulk.
    """
    subject, start, sender = headers.subject, text[:_SEARCHED_CHARS], headers.sender.address
    cites_a_mail = (is_reply(headers) or has_forward_prefix(subject)) and not is_automated
    if cites_a_mail or _is_our_own(headers, context):
        return False
    visitor, has_message = visitor_of(headers, start), bool(_MESSAGE_FIELD.search(start))
    # A customer may mention the form in a mail of their own.
    is_a_sites = is_automated or context.owns(sender) or is_in_house(sender, context.own_addresses)
    is_laid_out = other_reply_address(headers) or (is_a_sites and (visitor or has_message))
    if is_laid_out and _FORM_WORDS.search(folded(f"{subject} {start}")):
        return True
    # A shop's notice of a new order names its customer in the same ways.
    if any(map(str.isdigit, subject)) and is_routine(subject) and not speaks_as_a_customer(start):
        return False
    # Each site names its own field for the message, or has none.
    has_details = has_message or _PHONE_FIELD.search(start)
    if _NAME_FIELD.search(start) and (visitor or (is_a_sites and has_details)):
        return True
    is_our_sites = is_in_house(sender, context.own_addresses)
    if is_our_sites and any(_outsiders(headers, _UNLABELLED_ADDRESS.findall(start))):
        return True
    if context.owns(sender) and (visitor or has_message):  # Or it is ignored as our own mail.
        return True
    if has_message:
        return bool(visitor) or is_automated
    return is_automated and bool(other_reply_address(headers)) and not is_a_notice(subject, start)


def visitor_of(headers: Headers, text: str) -> str:
    """The address that a form gives for its visitor, in Reply-To or in a field. Else empty."""
    typed = map(normal_address, _EMAIL_FIELD.findall(text[:_SEARCHED_CHARS]))
    return other_reply_address(headers) or next(_outsiders(headers, typed), "")


def other_reply_address(headers: Headers) -> str:
    """A Reply-To that is neither the sender's nor a recipient's. Else empty."""
    return next(_outsiders(headers, (each.address for each in headers.reply_to)), "")


def shows_its_reply_address(headers: Headers, text: str) -> bool:
    """Whether the text repeats an outsider's address that Reply-To gives."""
    address = other_reply_address(headers)
    return bool(address) and address in text[:_SEARCHED_CHARS].lower()


def _is_our_own(headers: Headers, context: MailboxContext) -> bool:
    """Whether it is our mail to a customer that has come back to us."""
    if not context.owns(headers.sender.address):
        return False
    to = [each.address for each in headers.to]
    is_to_a_colleague = any(is_in_house(each, context.own_addresses) for each in to)
    return not (any(map(context.owns, to)) or (is_to_a_colleague and other_reply_address(headers)))


def _outsiders(headers: Headers, addresses: Iterable[str]) -> Iterator[str]:
    """The addresses that belong neither to the mail's parties nor to their companies."""
    parties = {each.address for each in (headers.sender, *headers.to)}
    # A firm sends from "mail.firm.example", and takes replies at "firm.example".
    parent = domain_of(headers.sender.address).partition(".")[2]
    for address in addresses:
        if address not in parties and not is_in_house(address, [*parties, f"@{parent}"]):
            yield address
