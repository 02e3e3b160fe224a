"""The mailboxes that a question names, in any of our languages."""

import re
from collections.abc import Mapping

from sayso.config.sources import MailboxSettings

_BOX = (
    r"(?:mail ?box(?:es)?|inbox(?:es)?|postfach|posteingang|bo[îi]te(?: e?-?mail| de r[ée]ception)?"
    r"|messagerie|buz[oó]n|bandeja(?: de entrada)?|casella(?: di posta)?"
    r"|caixa(?: de (?:correio|entrada|e-?mail))?|postvak|postbus)"
)
_MY = r"(?:my|our|mein\w{0,2}|unser\w{0,2}|m[ao]n?|notre|mi[ao]?|meu|minha|mijn|onze)"
_IN = r"(?:in|im|dans|en|em|n[ao]|nell?a?)"
# What is sought in a mailbox. "A delay in orders" is not.
_MAIL = (
    r"(?:anything|what|new|look|search|find|check|e?-?mails?|messages?|was|neu\w*|nachricht\w*"
    r"|quoi|neuf|qué|nuevo|mensaje\w*|cosa|nuovo|messagg\w+|novo|mensage\w+|wat|nieuw|bericht\w*)"
)
_QUOTE = "[\"'`“”„‘’«»]"
_ADDRESS = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"
# A name may be an everyday word, such as "billing", so it counts only where it stands for a place.
_AS_A_PLACE = (
    rf"{_QUOTE}?NAME(?:['’]s)?{_QUOTE}?[ -]?(?:e?-?mail )?{_BOX}",
    rf"{_BOX}:? (?:(?:of|called|named|von|d[eiao]l?|van) )?{_QUOTE}?NAME{_QUOTE}?",
    rf"{_MY} NAME (?:e?-?mails?|account)",
    rf"{_IN} the NAME account",
    rf"{_MAIL}(?: \w+){{0,3}} {_IN} (?:{_MY} |the )?{_QUOTE}?NAME{_QUOTE}?(?=\s*(?:[,.?!:;]|$)|"
    r" (?:for|about|from|with|and|or|that|this|last|please|today|yesterday"
    r"|nach|von|mit|heute|de|sobre|van|over)\b)",
)
_WROTE_IT = re.compile(r"\b(?:from|by|sender|von|d[ea]|van):? <?\Z", re.IGNORECASE)


def named_in(question: str, mailboxes: Mapping[str, MailboxSettings]) -> list[str]:
    """Those that it names by name, address or provider, and any other address called a mailbox."""
    named = [name for name, box in mailboxes.items() if _names(question, name, box)]
    known = {address for box in mailboxes.values() for address in box.own_addresses}
    called = re.findall(rf"\b{_BOX}:? (?:of )?({_ADDRESS})|({_ADDRESS}) {_BOX}\b", question, re.I)
    addresses = ((one or other).lower() for one, other in called)
    return [*named, *(each for each in addresses if each not in known)]


def _names(question: str, name: str, mailbox: MailboxSettings) -> bool:
    short_names = (name, mailbox.address.partition("@")[0])
    spellings = ["[-_ ]".join(map(re.escape, re.split("[-_ ]", each))) for each in short_names]
    spellings += map(re.escape, mailbox.own_addresses)
    if mailbox.kind in ("gmail", "outlook"):
        spellings.append(mailbox.kind)
    places = "|".join(_AS_A_PLACE).replace("NAME", f"(?:{'|'.join(spellings)})")
    if re.search(rf"(?<![\w@-])(?:{places})(?![\w@-])", question, re.IGNORECASE):
        return True
    return any(
        match[0].lower() in mailbox.own_addresses
        and not _WROTE_IT.search(question[max(0, match.start() - 12) : match.start()])
        for match in re.finditer(_ADDRESS, question)
    )
