"""The words by which a mail points to a record, from `vocabulary.toml`, and a text in them."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cache, cached_property
from importlib.resources import files

from sayso.desk import id_words, name_words
from sayso.text import unaccented

_TOKEN = r"['’]s\b|(?<=s)['’](?!\w)|[^\W_]+(?:['’]t\b)?|[?.!,;:()&]"
_IN_EVERY_LANGUAGE = (
    id_words.ASKING
    | id_words.PROGRESS
    | id_words.RECORD
    | id_words.REFERENCE
    | id_words.NUMBER_SIGN
    | id_words.MONTH
    | name_words.GREETING
    | name_words.CLOSING
    | name_words.TITLE
    | id_words.word_set("dhl ups dpd gls fedex usps hermes evri postnl bpost ctt brt seur ok ps")
)


@dataclass(frozen=True)
class Word:
    plain: str  # In lower case and without accents. A listed phrase is one word, joined by "_".
    is_capitalised: bool


@dataclass(frozen=True)
class Vocabulary:
    """One language's lists. The file says what each holds."""

    definite: frozenset[str]
    indefinite: frozenset[str]
    mine: frozenset[str]
    theirs: frozenset[str]
    owner: frozenset[str]
    place: frozenset[str]
    about: frozenset[str]
    one: frozenset[str]
    record: frozenset[str]
    records: frozenset[str]
    other: frozenset[str]
    newer: frozenset[str]
    no_record: frozenset[str]
    both: frozenset[str]
    count: frozenset[str]
    joining: frozenset[str]
    too: frozenset[str]
    person: frozenset[str]
    gift: frozenset[str]
    verb: frozenset[str]
    ordering: frozenset[str]
    taking: frozenset[str]
    adjective: frozenset[str]
    season: frozenset[str]
    dated: frozenset[str]
    day: frozenset[str]
    plain: frozenset[str]

    @cached_property
    def ordinary(self) -> frozenset[str]:
        """All words that name no thing and no person."""
        naming = ("person", "gift")
        lists = (getattr(self, each.name) for each in fields(self) if each.name not in naming)
        return _IN_EVERY_LANGUAGE.union(*lists)

    def words(self, text: str) -> Iterator[Word]:
        typed = re.findall(_TOKEN, text)
        plain = list(map(_plain, typed))
        at = 0
        while at < len(plain):
            phrases = ("_".join(plain[at : at + length]) for length in (4, 3, 2))
            word = next((each for each in phrases if each in self.ordinary), plain[at])
            yield Word(word, typed[at].istitle() and len(word) > 1)
            at += word.count("_") + 1


def _plain(typed: str) -> str:
    if typed[0] in "'’":
        return "'s"
    # In Italian and Portuguese, only the accent tells "is" from "and".
    return "é" if typed.lower() in ("é", "è") else unaccented(typed).replace("’", "'")


@cache
def vocabulary_of(language: str) -> Vocabulary:
    """For a language that the desk lacks, that of all languages."""
    if lists := _lists().get(language):
        return Vocabulary(**{name: id_words.word_set(words) for name, words in lists.items()})
    return in_any_language()


@cache
def in_any_language() -> Vocabulary:
    joined = {
        each.name: " ".join(lists[each.name] for lists in _lists().values())
        for each in fields(Vocabulary)
    }
    return Vocabulary(**{name: id_words.word_set(words) for name, words in joined.items()})


@cache
def _lists() -> dict[str, dict[str, str]]:
    return tomllib.loads((files("sayso.desk") / "vocabulary.toml").read_text(encoding="utf-8"))
