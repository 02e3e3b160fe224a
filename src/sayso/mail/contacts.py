"""Whether an address is one of a record's contacts, and which domains belong to nobody."""

import re
from collections.abc import Collection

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


def is_among(address: str, contacts: Collection[str]) -> bool:
    return address in contacts or ("@" in address and everyone_at(domain_of(address)) in contacts)
