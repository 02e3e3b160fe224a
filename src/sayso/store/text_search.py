"""Turns texts into the entries of the search index, and queries into conditions on them.

An entry has a head, in which any part of a word is found, and words, which are found by their
start. Plain SQL says what matches. The index, FTS5 or GIN, only narrows the search, and so both
databases give the same results. It knows the head by each run of three characters.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import ColumnElement, Connection, and_, text

from sayso.store.tables import search_entries
from sayso.text import storable, unaccented

MAX_ENTRY = 200_000  # Characters. PostgreSQL indexes at most a megabyte of one row.

_LONGEST_WORD = 60
_SHORTEST_PREFIX = 3
_GRAM = 3
# Unicode does not take these for a letter with an accent.
_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_UNSEEN = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, where each sign counts as a word.
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w.-]*\w")
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]+(?:['’-][^\W_]+)+")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})
_NO_LETTER = re.compile(r"[\W_]")
# Both indexes take these for letters, and no word has them.
_GRAM_MARK, _PUNCTUATION_MARK = "§", "·"


class Entry(NamedTuple):
    head: str
    words: str  # Each has a space on both sides.

    @classmethod
    def of(cls, heads: Iterable[str], texts: Iterable[str]) -> Self:
        prose = " ".join(texts)
        head, body = _folded(" ".join(dict.fromkeys(heads))), _folded(prose)
        grams = (gram for part in head.split() for gram in _grams(part))
        addresses = map(_whole, _ADDRESS.findall(body))
        known_by = (*grams, *_words_in(body), *addresses, *_other_spellings(prose))
        words = " ".join(dict.fromkeys(known_by))
        return cls(head, f" {words[:MAX_ENTRY].strip()} ")


class _Term(NamedTuple):
    word: str
    is_prefix: bool


@dataclass(frozen=True)
class QueryWord:
    """What stands between two spaces of a query. No character in it has a special meaning."""

    folded: str
    terms: tuple[_Term, ...]  # An entry's words must hold them all, unless its head holds it.

    @classmethod
    def all_in(cls, query: str) -> list[Self]:
        """Split a query. A sign on its own, as in "Smith & Sons", counts only if that is all."""
        parts = list(dict.fromkeys(_folded(query).split()))
        return [cls(each, _terms_of(each)) for each in list(filter(_WORD.search, parts)) or parts]

    @property
    def matches(self) -> ColumnElement[bool]:
        """The condition on `search_entries`."""
        in_head = search_entries.c.head.contains(self.folded, autoescape=True)
        spaced = (f" {word}{'' if is_prefix else ' '}" for word, is_prefix in self.terms)
        in_words = [search_entries.c.words.contains(each) for each in spaced]
        return in_head | and_(*in_words) if in_words else in_head

    @property
    def ways(self) -> list[Sequence[_Term]]:
        """The sets of terms by which the index may know a match."""
        grams = list(_grams(self.folded))
        in_head = [_Term(each, False) for each in dict.fromkeys(grams[: 1 - _GRAM])]
        return list(filter(None, (in_head or [_Term(grams[0], True)], self.terms)))


def spans_in(prose: str, query: Sequence[QueryWord]) -> Iterator[tuple[int, int]]:
    """Yield where each word of a text that a query asks for starts and ends."""
    terms = [term for each in query for term in each.terms]
    whole = {word for word, _ in terms}
    starts = tuple(word for word, is_prefix in terms if is_prefix)
    for found in _WORD.finditer(prose):
        if (word := _folded(found[0])) in whole or word.startswith(starts):
            yield found.span()


def candidates(
    connection: Connection, query: Sequence[QueryWord], before: int, limit: int
) -> Sequence[int]:
    """Return the `seq` of the newest entries below `before` that may match, from the index."""
    if connection.dialect.name == "sqlite":
        asked = _spelled(query, '"{}"', '"{}"*', " AND ", " OR ")
        statement = (
            "SELECT rowid FROM search_index WHERE search_index MATCH :asked AND rowid < :before "
            "ORDER BY rowid DESC LIMIT :limit"
        )
    else:
        # The planner guesses badly here, and a wrong guess would work through every entry.
        connection.exec_driver_sql("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
        asked = _spelled(query, "'{}'", "'{}':*", " & ", " | ")
        statement = (
            "SELECT seq FROM search_entries WHERE "
            "array_to_tsvector(string_to_array(btrim(words), ' ')) @@ CAST(:asked AS tsquery) "
            "AND seq + 0 < :before ORDER BY seq + 0 DESC LIMIT :limit"
        )
    values = {"asked": asked, "before": before, "limit": limit}
    return connection.scalars(text(statement), values).all()


def _spelled(query: Sequence[QueryWord], whole: str, prefix: str, both: str, either: str) -> str:
    """Write a query in an index's syntax. Terms hold no punctuation, so none needs escaping."""

    def all_of(terms: Sequence[_Term]) -> str:
        return both.join((prefix if is_prefix else whole).format(word) for word, is_prefix in terms)

    return both.join(f"({either.join(map(all_of, each.ways))})" for each in query)


def _folded(prose: str) -> str:
    """Return a text in lower case and without accents, as both entries and queries have it."""
    return unaccented(_UNSEEN.sub("", storable(prose))).lower().translate(_LETTERS)


def _words_in(folded: str) -> list[str]:
    return [each[:_LONGEST_WORD] for each in _WORD.findall(folded)]


def _other_spellings(prose: str) -> list[str]:
    """Return "obrien" for O'Brien, "tshirt" for T-shirt, and "mueller" for Müller."""
    joined = (_NO_LETTER.sub("", each) for each in _COMPOUND.findall(prose))
    return _words_in(_folded(" ".join((*joined, prose.lower().translate(_UMLAUTS)))))


def _terms_of(folded: str) -> tuple[_Term, ...]:
    if address := _ADDRESS.search(folded):  # Its parts would be found in many other mails.
        return (_Term(_whole(address[0]), True),)
    is_a_handle = folded.rfind("@") == 0 and "." not in folded
    words = _words_in(folded) if "@" not in folded or is_a_handle else []
    is_open = bool(words) and folded[-1].isalnum() and len(words[-1]) >= _SHORTEST_PREFIX
    return tuple(_Term(each, is_open and at == len(words)) for at, each in enumerate(words, 1))


def _whole(address: str) -> str:
    return _NO_LETTER.sub(_PUNCTUATION_MARK, address)[:_LONGEST_WORD]


def _grams(part: str) -> Iterator[str]:
    """Yield the next three characters from each place on. The last two are shorter."""
    masked = _NO_LETTER.sub(_PUNCTUATION_MARK, part)
    return (_GRAM_MARK + masked[at : at + _GRAM] for at in range(len(masked)))
