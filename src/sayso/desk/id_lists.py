"""Further ids of which only the end is typed, as in "VA-2026-0104, 0105 and 0106"."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from sayso.desk.id_context import Context
from sayso.desk.id_shapes import NO_WORD_AFTER

_MOST_SPELLINGS = 5
_MOST_TRIED = 200
_DIGITS = re.compile(r"\d+")
_AND = r"and|or|plus|und|oder|sowie|et|ou|y|o|e|ed|en|of"
_UP_TO = r"to|through|thru|bis|à|au|a|al|hasta|até|t/m|tot(?: en met)?"
_LISTED = (
    rf"(?P<gap>,? (?:{_AND}|{_UP_TO})\s|\s?[,;&+/–-]\s?)"
    rf"(?:(?:la|le|el|il|o|a|die|der|de) )?[#…./-]{{0,3}}(?P<end>\d+(?:[-/]\d+)?){NO_WORD_AFTER}"
)


def shortened_ids(
    text: str, key: str, spellings: Iterable[str], exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """The numbers that stand for other ids like the one with this key: as typed, and their keys."""
    for typed in islice(spellings, _MOST_SPELLINGS):
        runs = _DIGITS.findall(typed)
        if not runs or not key.endswith(runs[-1]):
            continue
        # A plain number that is typed in full is found like any other.
        longest = len(runs[-1]) - (len(runs) == 1)
        yield from _listed_after(text, typed, key, longest, exists)
        if len(runs) > 1 and len(runs[-1]) >= 3:
            yield from _anywhere(text, key, len(runs[-1]), exists)


def _listed_after(
    text: str, typed: str, key: str, length: int, exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    for match in islice(re.finditer(re.escape(typed) + _LISTED, text, re.IGNORECASE), _MOST_TRIED):
        year, _, end = match["end"].replace("/", "-").rpartition("-")
        is_date = bool(year) and year not in key[:-length]
        other, gap = _with_end(key, end), match["gap"]
        if is_date or len(end) > length or other == key or not _may_end_an_id(text, match):
            continue
        # "1042, 3 of them" is no list; "1042/3" and "1042, 43" are.
        is_count = len(end) == 1 and gap.strip() in ",;-–" and " " in gap
        is_padded = len(end) == length > 2 and end.startswith("0")
        if is_padded or (not is_count and exists(other)):
            yield end, other


def _anywhere(
    text: str, key: str, length: int, exists: Callable[[str], bool]
) -> Iterator[tuple[str, str]]:
    """A serial number without its prefix and year: "And has 0105 been decided?"."""
    serial = rf"(?<![\w/.-])(?<!\d )(?P<end>\d{{{length}}}){NO_WORD_AFTER}(?![-/]\d)"
    for match in islice(re.finditer(serial, text), _MOST_TRIED):
        other = _with_end(key, match["end"])
        if other != key and _may_end_an_id(text, match) and exists(other):
            yield match["end"], other


def _with_end(key: str, end: str) -> str:
    return key[: -len(end)] + end


def _may_end_an_id(text: str, match: re.Match[str]) -> bool:
    return Context(text, *match.span("end"), fits=lambda _: False).may_end_an_id()
