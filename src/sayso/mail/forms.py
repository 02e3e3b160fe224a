"""What a contact form writes around a visitor's words, and who that visitor is."""

import re
from collections.abc import Iterable, Iterator

from sayso.mail.addresses import normal_address
from sayso.mail.contacts import is_in_house
from sayso.mail.message import Headers

_SEARCHED_CHARS = 5_000
_EMAIL_FIELD = re.compile(
    r"^\W{0,3}(?:\w{2,12} ){0,2}(?:e-?mail|mail|courriel|correo)[\w -]{0,15}\W{1,12}"
    r"(?:mailto:)?([\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})",
    re.IGNORECASE | re.MULTILINE,
)


def visitor_of(headers: Headers, text: str) -> str:
    """The address that a form gives for its visitor, in Reply-To or in a field. Else empty."""
    typed = map(normal_address, _EMAIL_FIELD.findall(text[:_SEARCHED_CHARS]))
    return other_reply_address(headers) or next(_outsiders(headers, typed), "")


def other_reply_address(headers: Headers) -> str:
    """A Reply-To that is neither the sender's nor a recipient's. Else empty."""
    return next(_outsiders(headers, (each.address for each in headers.reply_to)), "")


def _outsiders(headers: Headers, addresses: Iterable[str]) -> Iterator[str]:
    parties = {each.address for each in (headers.sender, *headers.to)}
    return (each for each in addresses if each not in parties and not is_in_house(each, parties))
