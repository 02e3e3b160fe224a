"""Whether an address is one of a record's contacts, and which domains belong to nobody."""

import re
from collections.abc import Collection
from contextlib import suppress

import idna

_GMAIL = ("gmail.com", "googlemail.com")
# Anyone can have an address here, so sharing the domain says nothing. No such list is complete.
_PUBLIC = re.compile(
    r"""
    (gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|gmx|yandex|proton|protonmail|zoho
      |fastmail|tutanota|tuta)\.(co\.|com\.)?[a-z]{2,3}
    |(icloud|me|mac|mail|email|hey|qq|163|126|naver|btinternet|sky|virginmedia|bigpond)\.com
    |(comcast|att|verizon|sbcglobal|cox|charter|bellsouth|daum)\.net
    |(web|t-online|freenet|posteo|arcor|mail)\.de|mailbox\.org|bluewin\.ch|pm\.me|mail\.ru
    |(orange|wanadoo|free|sfr|neuf|bbox)\.fr|laposte\.net|(telenet|skynet)\.be
    |(libero|virgilio|alice|tiscali|tin)\.it|(ziggo|kpnmail|planet|xs4all|home|hetnet)\.nl
    |sapo\.pt|(uol|bol|terra)\.com\.br|telefonica\.net
    """,
    re.VERBOSE,
)


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def is_public(domain: str) -> bool:
    return bool(_PUBLIC.fullmatch(domain))


def is_in_house(address: str, own: Collection[str]) -> bool:
    domain = domain_of(address)
    return not is_public(domain) and domain in map(domain_of, own)


def everyone_at(domain: str) -> str:
    return f"*@{domain}"


def mailbox_key(address: str) -> str:
    """The form in which lower-case addresses are compared: equal if they reach one mailbox.

    Gmail has two domains, and ignores dots and a "+tag". Elsewhere these may be other people's.
    """
    local, _, domain = address.rpartition("@")
    if domain not in _GMAIL:
        return address
    return f"{local.partition('+')[0].replace('.', '')}@{_GMAIL[0]}"


def spellings_of(address: str) -> list[str]:
    """The likely ways in which a source writes this address, for a search by text."""
    local, _, domain = address.rpartition("@")
    spellings = [address]
    if domain in _GMAIL:
        spellings += [f"{local.partition('+')[0]}@{each}" for each in _GMAIL]
        spellings.append(mailbox_key(address))
    elif "xn--" in domain:
        with suppress(UnicodeError):
            spellings.append(f"{local}@{idna.decode(domain)}")
    return list(dict.fromkeys(spellings))


def is_named_in(address: str, contacts: Collection[str]) -> bool:
    """Whether this very mailbox is listed, in any of its spellings."""
    return address in contacts or mailbox_key(address) in map(mailbox_key, contacts)


def is_among(address: str, contacts: Collection[str]) -> bool:
    """Whether the mailbox is listed, or its whole domain."""
    everyone = everyone_at(domain_of(address))
    return is_named_in(address, contacts) or ("@" in address and everyone in contacts)
