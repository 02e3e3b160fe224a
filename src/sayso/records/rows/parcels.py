"""Reads an order's parcels from the cells for carrier, tracking number and link."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from sayso.desk.record import Parcel
from sayso.records.rows.cancellations import says_no
from sayso.records.rows.cells import EXACT_BELOW, Cell, Unreadable, is_link, lines_of, record_id
from sayso.records.rows.dates import is_date

MAX_PARCELS = 50

_BETWEEN = re.compile(r"[,;|]| (?:[/+&]|and|und|et|en) ")
_LINK = re.compile(r"(?i)(https?://\S+?)(?=[,;|]*(?:\s|$)|[,;|]https?://)")
_NUMBER = re.compile(r"(?=.*\d)[A-Z\d][A-Z\d ./_:-]{2,58}[A-Z\d]", re.IGNORECASE)
_SCIENTIFIC = re.compile(r"\d[.,]\d+E\+?\d\d?\b|\dE\+\d", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(?=.*\d)\w{8,}")
_LONGEST_CARRIER = 60
_CARRIER_WORDS = {
    word.lower(): word
    for word in (
        *("BRT", "CTT", "DHL", "DPD", "EMS", "GLS", "MRW", "SDA", "SEUR", "TNT", "UPS", "USPS"),
        *("FedEx", "InPost", "PostNL", "PostNord", "UK", "US"),
    )
}


def read_parcels(entries: Iterable[Sequence[Cell]]) -> tuple[Parcel, ...]:
    """Read parcels from entries of a carrier, a number and a link. Raises Unreadable.

    Each cell may list several. An entry that only repeats another, or a part of it, adds nothing.
    """
    found = [parcel for entry in entries for parcel in _parcels_in(*entry)]
    carriers = {each.carrier for each in found} - {""}
    if len(carriers) == 1 and Parcel(*carriers) in found:  # eBay names it on a row of its own.
        found = [replace(each, carrier=min(carriers)) for each in found]
    kept = {parcel: set(vars(parcel).values()) - {""} for parcel in found}
    if len(kept) > MAX_PARCELS:
        raise Unreadable(f"lists over {MAX_PARCELS} parcels")
    return tuple(each for each in kept if not any(kept[each] < other for other in kept.values()))


def carrier_name(stored: str) -> str:
    """Turn a carrier's slug, such as royal-mail, into its name."""
    if not re.fullmatch(r"[a-z0-9_-]+", stored):
        return stored
    words = () if stored == "other" else re.findall(r"[a-z0-9]+", stored)
    return " ".join(_CARRIER_WORDS.get(word) or word.capitalize() for word in words)


def _parcels_in(carrier: Cell, number: Cell, link: Cell) -> list[Parcel]:
    if isinstance(number, float) and number >= EXACT_BELOW:
        raise Unreadable("has a tracking number that a spreadsheet has rounded")
    links, rest = _links_in(link)
    if rest:
        raise Unreadable("has a tracking link that is no http or https address")
    more_links, rest = _links_in(number)  # A link is a link under either header.
    numbers = list(dict.fromkeys(each for line in rest for each in _numbers_in(line)))
    links = list(dict.fromkeys(links + more_links))
    pairs, carriers = _paired(numbers, links), _carriers_in(carrier)
    if not pairs:
        return list(map(Parcel, carriers))
    if len(carriers) != len(pairs):  # One for all, or nothing shows who has which.
        carriers = [carriers[0] if len(set(carriers)) == 1 else ""] * len(pairs)
    return [Parcel(name, *pair) for name, pair in zip(carriers, pairs, strict=True)]


def _is_tracking_number(text: str) -> bool:
    if not _NUMBER.fullmatch(text) or (not text.isdigit() and is_date(text)):
        return False
    # With spaces, only many digits tell it from a note such as "ask on day 3".
    return " " not in text or sum(map(str.isdigit, text)) >= 8


def _links_in(cell: Cell) -> tuple[list[str], list[str]]:
    """Split a cell into its links and the text around them."""
    parts = [part.strip(" ,;|") for line in lines_of(cell) for part in _LINK.split(line)]
    rest = [part for part in parts if not (is_link(part) or says_no(part))]
    return list(filter(is_link, parts)), rest


def _numbers_in(line: str) -> list[str]:
    if _SCIENTIFIC.match(line):
        raise Unreadable("has a tracking number that a spreadsheet has rounded")
    numbers: list[str] = []
    for part in filter(None, map(str.strip, _BETWEEN.split(record_id(line)))):
        # One number may be written in groups, as in "1Z 999 AA1".
        words = re.split("[ /]", part)
        numbers += words if all(map(_WHOLE_NUMBER.fullmatch, words)) else [part.removeprefix("#")]
    if not all(map(_is_tracking_number, numbers)):
        raise Unreadable("has something else in place of a tracking number")
    return numbers


def _paired(numbers: list[str], links: list[str]) -> list[tuple[str, str]]:
    """Give each number the link that holds it. If none does, they go by their order."""
    own = {number: next((each for each in links if number in each), "") for number in numbers}
    spare = [each for each in links if each not in own.values()]
    if not numbers or len(spare) == len(links) == len(numbers):
        return list(zip_longest(numbers, spare, fillvalue=""))
    return [*own.items(), *(("", each) for each in spare)]


def _carriers_in(cell: Cell) -> list[str]:
    names = [part.strip() for line in lines_of(cell) for part in re.split("[,;|]", line)]
    names = [each for each in names if not says_no(each) and each.lower() != "other"]
    for name in names:
        if len(name) > _LONGEST_CARRIER or "://" in name or not any(map(str.isalpha, name)):
            raise Unreadable("has something else in place of a carrier")
    return list(map(carrier_name, names))
