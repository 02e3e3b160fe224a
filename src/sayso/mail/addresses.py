"""Address headers, read so that a name or a comment never passes for the address."""

import re
import unicodedata
from contextlib import suppress
from email import errors, policy

import idna

from sayso.mail.decoding import clean_line, decode_words
from sayso.mail.message import Address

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


def parse_addresses(value: str, *, strict: bool = True) -> tuple[Address, ...]:
    """The addresses that a header names. If `strict`, a header with any defect names none."""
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
    """In lower case, and with its domain as records hold it. Empty if it is no address."""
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


def _split_off_name(value: str) -> tuple[str, str]:
    """The name before one address in brackets, and the rest. A name holds no other address."""
    if match := _NAME_AND_ADDRESS.fullmatch(value):
        name, address = match["name"], match["address"]
        in_name = _ADDRESS_IN_A_NAME.findall(_QUOTED.sub(" ", name.lower()))
        if all(f"<{each}>" == address.lower() for each in in_name):
            unquoted = _QUOTED.sub(lambda quoted: re.sub(r"\\(.)", r"\1", quoted[1]), name)
            return decode_words(unquoted), address
    return "", value
