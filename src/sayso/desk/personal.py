"""Finds what a text says of one customer, before it is kept for others to read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from sayso.desk import words
from sayso.desk.postal_countries import country_named
from sayso.desk.postal_lines import ENGLISH_STREET
from sayso.desk.record import Record
from sayso.text import fold, one_line


class Kind(StrEnum):
    """What a flag is about, in the words that the editor shows."""

    NAME = "name"
    MAIL = "mail address"
    ADDRESS = "address"
    ORDER = "order number"
    TRACKING = "tracking"
    ITEM = "item"
    NUMBER = "phone or other number"


Detail = tuple[Kind, str]

_CAPITALISED = r"[A-ZÀ-Þ][\w'’-]{1,40}"
_STREET_FIRST = (
    "rue|avenue|boulevard|chemin|allée|impasse|calle|avenida|plaza|via|viale|piazza|corso|rua"
)
_JOINED_WORDS = rf"(?:(?:{'|'.join(sorted(words.NAME_PARTICLE))}) ){{0,2}}{_CAPITALISED}"
_TITLES = (title.capitalize() + gap for title in sorted(words.TITLE) for gap in (" ", r"\. "))
_AFTER_A_TITLE = "(?:" + "|".join(rf"(?<=\b{each})" for each in _TITLES) + ")"
_POSTCODE = r"\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|\b\d{4} ?[A-Z]{2}\b"
# What looks personal whoever it belongs to, since no record need have it.
_SHAPES = (
    (Kind.NAME, rf"{_AFTER_A_TITLE}{_JOINED_WORDS}"),
    (Kind.MAIL, r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
    (Kind.ADDRESS, rf"\b\d{{1,5}}[a-z]?,? (?:{_CAPITALISED} ){{1,3}}(?i:{ENGLISH_STREET})\b"),
    (
        Kind.ADDRESS,
        rf"\b(?:{_CAPITALISED} ?)?(?i:{'|'.join(words.STREET_ENDINGS)}|straße)\.? \d+\w?\b",
    ),
    (Kind.ADDRESS, rf"\b\d{{1,4}},? (?i:{_STREET_FIRST})(?: {_JOINED_WORDS}){{1,3}}"),
    (Kind.ADDRESS, rf"\b(?i:{_STREET_FIRST})(?: {_JOINED_WORDS}){{1,3}},? \d{{1,4}}\b"),
    (Kind.ADDRESS, rf"{_POSTCODE}|\b\d{{5}} {_CAPITALISED}"),
    (Kind.NUMBER, r"(?<![\w+])(?:\+|[A-Z\d]{0,10}?)\(?\d(?:[ ()/-]{0,2}\d){6,30}[A-Z]{0,2}\b"),
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/-]\d\d?[/-]\d{4}")
_VARIANT = re.compile(r" [(–—/-]|,")  # What follows it in an item's name is a size or a colour.


@dataclass(frozen=True)
class Flag:
    """Words of a text that may be about the customer."""

    kind: Kind
    words: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.words)


@dataclass(frozen=True)
class Customer:
    """What is known of the customer, and the shop's own words, in which nothing is personal."""

    details: tuple[Detail, ...] = ()
    public: str = ""

    def flags_in(self, text: str) -> list[Flag]:
        """The flags in order. Of two that overlap, the first and longest stands."""
        found = (*self._known_in(text), *self._shapes_in(text))
        flags: list[Flag] = []
        for flag in sorted(found, key=lambda each: (each.start, -each.end)):
            if not flags or flag.start >= flags[-1].end:
                flags.append(flag)
        return flags

    def _known_in(self, text: str) -> Iterator[Flag]:
        plain = _plain(text)
        for kind, detail in self.details:
            pattern = r"\s+".join(map(re.escape, _plain(detail).split()))
            ending = "s?" if kind in (Kind.NAME, Kind.ITEM) else ""
            for found in re.finditer(rf"(?<!\w){pattern}{ending}(?!\w)", plain) if pattern else ():
                yield Flag(kind, text[found.start() : found.end()], found.start())

    def _shapes_in(self, text: str) -> Iterator[Flag]:
        public = one_line(self.public).casefold()
        for kind, shape in _SHAPES:
            for found in re.finditer(shape, text):
                if found[0].casefold() not in public and not _DATE.fullmatch(found[0]):
                    yield Flag(kind, found[0], found.start())


def pieces_of(text: str, flags: Iterable[Flag]) -> Iterator[tuple[str, Flag | None]]:
    """The text in pieces, each with its flag."""
    at = 0
    for flag in flags:
        yield from ((text[at : flag.start], None), (flag.words, flag))
        at = flag.end
    yield text[at:], None


def details_of_record(record: Record) -> Iterator[Detail]:
    yield from details_of_name(record.name)
    yield from details_of_id(record.id)
    yield from ((Kind.MAIL, contact) for contact in record.contacts)
    yield from details_of_address(record.details.address)
    for parcel in record.details.parcels:
        yield from ((Kind.TRACKING, parcel.tracking_number), (Kind.TRACKING, parcel.tracking_url))
    for item in record.details.items:
        yield from ((Kind.ITEM, item.name), (Kind.ITEM, _VARIANT.split(item.name)[0]))


def details_of_name(name: str) -> Iterator[Detail]:
    """The whole name, and each part that could stand for the person."""
    yield Kind.NAME, name
    for part in re.findall(r"[^\W\d_]{2,}", name):
        if fold(part) not in words.JOINING | words.TITLE:
            yield Kind.NAME, part


def details_of_id(record_id: str) -> Iterator[Detail]:
    yield Kind.ORDER, record_id
    yield from ((Kind.ORDER, digits) for digits in re.findall(r"\d{3,}", record_id)[-1:])


def details_of_address(address: str) -> Iterator[Detail]:
    """Each line of an address, also without its number or postcode. A country tells of nobody."""
    for line in map(str.strip, re.split(r"[,\n]", address)):
        place = one_line(re.sub(rf"{_POSTCODE}|\S*\d\S*", "", line))
        parts = (line, place, *re.findall(rf"{_POSTCODE}|\d{{4,5}}", line))
        yield from ((Kind.ADDRESS, p) for p in parts if len(p) > 2 and not country_named(p))


def _plain(text: str) -> str:
    """The text folded letter by letter, so that each position stays."""
    return "".join((fold(each) or " ")[0] for each in text)
