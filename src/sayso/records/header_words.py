"""Compares a column's header with the groups of words in header_words.toml."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from sayso.records.rows.currencies import split_header
from sayso.text import unaccented

_LONGEST_WORD = 40


def has_form(header: str, form: str) -> bool:
    """Tell whether a header has a form such as "refunded amount|total, day".

    It has a word of each group before the comma, and any others are of the groups behind it.
    """
    needed, _, allowed = (part.split() for part in form.partition(","))
    known = _words_in("|".join(("filler", *needed, *allowed)))
    return known.issuperset(_words_of(header)) and all(says(header, each) for each in needed)


def says(header: str, groups: str) -> bool:
    """Tell whether a header has a word of one of the groups, as in "day|eta"."""
    return not _words_in(groups).isdisjoint(_words_of(header))


@lru_cache(maxsize=1000)
def _words_of(header: str) -> frozenset[str]:
    """Split a header into words. A number is one too, unless it counts an address's lines."""
    text = re.sub(r"\( ?-", " less ", split_header(header)[0])  # As in "Total (- Refund)".
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[°º]", " ", text)
    found = re.findall(r"[^\W\d_]+|\d+|#", unaccented(spaced))
    words = frozenset(part for word in found for part in _parts_of(word) or [word])
    is_line = words & _words_in("street") - _words_in("item")
    return words - {"1", "2", "3"} if is_line else words


@lru_cache(maxsize=1000)
def _parts_of(word: str) -> tuple[str, ...]:
    """Split a compound such as `erstattungsbetrag` into known words, if all of it is known."""
    known = _words_in("|".join(_groups()))
    if word in known:
        return (word,)
    for cut in range(len(word) - 2, 2, -1) if len(word) <= _LONGEST_WORD else ():
        first, rest = word[:cut], word[cut:]
        if first in known and (parts := _parts_of(rest) or _parts_of(rest.removeprefix("s"))):
            return (first, *parts)
    return ()


@cache
def _words_in(groups: str) -> frozenset[str]:
    return frozenset(word for name in groups.split("|") for word in _groups()[name].split())


@cache
def _groups() -> dict[str, str]:
    return tomllib.loads((files("sayso.records") / "header_words.toml").read_text(encoding="utf-8"))
