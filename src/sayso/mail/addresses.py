"""Mail addresses: reading them from headers, checking them for sending, and comparing them."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from email import errors, policy

import idna

from sayso.mail.message import Address
from sayso.mail.mime import clean_line, decode_words

# --- Reading

MAX_HEADER_CHARS = 8_000  # The library takes seconds for more.

# The library finds defects in ordinary names: "Doe, Jo" unquoted, or encoded words in quotes.
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_NAME_AND_ADDRESS = re.compile(
    rf'(?P<name>(?:[^"<>()]|{_QUOTED.pattern}|\([^"<>()]*+\))*+)(?P<address><[^<>]*+>)'
)
_ADDRESS_IN_A_NAME = re.compile(r"(?<![^\s,;(])[^\s,;(@]++@[^\s,;).]++\.[^\s,;)]++")
_ADDRESS = re.compile(r'(?:[^\s"<>(),;:@\\]{1,200}|"[^"\\]{1,200}")@[^\s"<>(),;:@\\]{1,255}')
# The library decodes these even inside an address, which no server does.
_ENCODED_ADDRESS = re.compile(r"\?=\s*+@|@\s*+=\?")
_HARMLESS = (errors.ObsoleteHeaderDefect, errors.NonASCIILocalPartDefect)

# --- Sending

MAX_ADDRESS_CHARS = 254

# No quoted names, comments or lists, and no % or !, with which old servers route elsewhere.
_ATOM = r"[A-Za-z0-9#$&'*+/=?^_`{|}~-]+"
_LABEL = r"[a-z0-9_](?:[a-z0-9_-]*[a-z0-9])?"
_DELIVERABLE = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@{_LABEL}(?:\.{_LABEL})*")

# --- Comparing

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


def parse_addresses(value: str, *, strict: bool = True) -> tuple[Address, ...]:
    """The addresses that a header names. If `strict`, a header with any defect names none.

    A display name or a comment never passes for the address.
    """
    if (strict and len(value) > MAX_HEADER_CHARS) or _ENCODED_ADDRESS.search(value):
        return ()
    name, rest = _split_off_name(value[:MAX_HEADER_CHARS])
    try:
        header = policy.default.header_factory("to", rest)
    except Exception:  # The library raises assorted errors on malformed headers.
        return ()
    found = [
        Address(normal_address(each.addr_spec), name or clean_line(each.display_name))
        for each in header.addresses
    ]
    is_sound = all(isinstance(defect, _HARMLESS) for defect in header.defects)
    if strict and not (is_sound and all(each.address for each in found)):
        return ()
    return tuple(each for each in found if each.address)


def normal_address(text: str) -> str:
    """The address in lower case, with an ASCII domain. Empty if the text is no address."""
    # The Kelvin sign would turn into a plain "k", and so into someone else's address.
    if not _ADDRESS.fullmatch(text) or not text.isprintable() or "\u212a" in text:
        return ""
    local_part, _, domain = text.lower().rpartition("@")
    return f"{local_part}@{ascii_domain(domain)}"


def ascii_domain(domain: str) -> str:
    """A domain with letters beyond ASCII in its "xn--" form. Look-alike letters are not mapped."""
    if not domain.isascii():
        with suppress(UnicodeError):
            return idna.encode(unicodedata.normalize("NFC", domain)).decode()
    return domain


def deliverable_address(text: str) -> str:
    """Check that the text is one bare address that is safe to put on an envelope.

    Returns it with its domain in lower-case ASCII, or raises ValueError.
    """
    local, _, domain = text.strip(" ").rpartition("@")
    try:
        domain = domain.lower() if domain.isascii() else idna.encode(domain, uts46=True).decode()
    except UnicodeError:
        domain = ""
    address = f"{local}@{domain}"
    # Clients decode "=?...?=" even in an address, and would show another one.
    if len(address) > MAX_ADDRESS_CHARS or "=?" in address or not _DELIVERABLE.fullmatch(address):
        raise ValueError("write one plain address, such as name@example.com")
    return address


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def is_public(domain: str) -> bool:
    """Whether anyone can get an address at this domain, as at gmail.com."""
    return bool(_PUBLIC.fullmatch(domain))


def is_in_house(address: str, own: Collection[str]) -> bool:
    """Whether the address shares a company's domain with one of `own`."""
    domain = domain_of(address)
    return not is_public(domain) and domain in map(domain_of, own)


def everyone_at(domain: str) -> str:
    """The contact entry that stands for every address at a domain."""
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


def _split_off_name(value: str) -> tuple[str, str]:
    """Split "Name <address>" in two, unless the name holds a different address."""
    if match := _NAME_AND_ADDRESS.fullmatch(value):
        name, address = match["name"], match["address"]
        in_name = _ADDRESS_IN_A_NAME.findall(_QUOTED.sub(" ", name.lower()))
        if all(f"<{each}>" == address.lower() for each in in_name):
            unquoted = _QUOTED.sub(lambda quoted: re.sub(r"\\(.)", r"\1", quoted[1]), name)
            return decode_words(unquoted), address
    return "", value
