"""Tells a system's status codes from a business's own words, and puts codes in plain words."""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Any

from sayso.config.schema import LANGUAGES
from sayso.mail.phrases import word_set
from sayso.text import unaccented

PARTLY_REFUNDED = ", partly refunded"  # May follow any status.

_CODE = re.compile(
    r"[\w.:/-]*_[\w.:/-]*"  # awaiting_stock
    r"|[A-Za-z]*[a-z]{2}[A-Z][a-z]+"  # PendingAvailability
    r"|[A-Za-z][a-z]+(?:[A-Z][a-z]+){2,}|(?:[Ii]n|[Oo]n|[Tt]o)[A-Z][a-z]+"  # readyToShip, OnHold
    r"|[A-Za-z]{0,12}[ .:-]?(?<![a-z] )(?<![A-Z]{4} )\d+[A-Za-z]{0,3}"  # 4, S20, ST 7; not Week 12
    r"|[a-z0-9]+(?:[.:-][a-z0-9]+)+|[A-Z0-9]+(?:[.:-][A-Z0-9]+)+"  # wc-on-hold, order.held
    r"|[A-Za-z]|[A-Z]{2,3}|[B-DF-HJ-NP-TV-XZ]+|(?i:true|false)",  # P, WIP, SHPD
    re.ASCII,
)
# Spelled like codes, but by people.
_WORDS = re.compile(
    r"ok|new|neu|due|out|won|bad|off|yes|no|ja|oui|non|si|sim|nee|fin|af"
    r"|(?:pre|re|e|back|non|un)-[a-z]+|[a-z]+-(?:up|in|out|off)|[\d.-]{8,10}",
    re.IGNORECASE,
)
# Spelled like words, but only by shop systems.
_JARGON = re.compile(
    r"(?:un|not |partially )?fulfilled|(?:awaiting|pending) fulfill?ment|unfulfillable"
    r"|unshipped|holded|restocked|(?:suspected )?fraud|trash|canc|pend|proc",
    re.IGNORECASE,
)
# All that an export of WooCommerce or Magento may hold for months.
_PLAIN_CODES = word_set(
    "pending processing complete completed closed canceled cancelled refunded failed"
)
_LONGEST_CODE = 100
# "Order shipped", "wurde versandt am 3.1."
_FILLER = word_set("""
    order is was has been on bestellung ist wurde am commande le pedido el ordine il encomenda em
    bestelling op
""")
_GENDER = re.compile(r"(?<=\w{3})(?:ee|[aeo])$")


def is_code(status: str) -> bool:
    """Whether its spelling alone shows that it is not meant for a customer."""
    if len(status) > _LONGEST_CODE or _WORDS.fullmatch(status):
        return False
    return bool(_CODE.fullmatch(status) or _JARGON.fullmatch(status))


def are_codes(statuses: Collection[str]) -> bool:
    """Whether a system filled this column, so that "completed" in it is a code too."""
    if "processing" in statuses and _PLAIN_CODES.issuperset(statuses):
        return True
    has_known_code = any(is_code(each) and meaning_of(each) for each in statuses)
    return has_known_code and all(is_code(each) or meaning_of(each) for each in statuses)


def meaning_of(code: str) -> str | None:
    """The English words for a code, or None if it is unknown."""
    key = _key(code.removesuffix(PARTLY_REFUNDED))
    meaning = _meanings().get(key) or _meanings().get(key.removeprefix("wc "))
    if meaning and code.endswith(PARTLY_REFUNDED):
        return meaning + PARTLY_REFUNDED
    return meaning


def sense_of(status: str) -> str | None:
    """The English words for a code, or for an owner's words in any language. None if unknown."""
    status = status.removesuffix(PARTLY_REFUNDED)
    found = (_senses(language).get(_stem(status)) for language in LANGUAGES)
    return meaning_of(status) or next(filter(None, found), None)


def translated(status: str, language: str) -> str | None:
    """Our words for a status that the owner typed in another language. None if it can stay."""
    stage = status.removesuffix(PARTLY_REFUNDED)
    sense = sense_of(stage)
    if not sense or _stem(stage) in _senses(language) or any(map(str.isdigit, stage)):
        return None
    return in_words(sense + status.removeprefix(stage), language)


def stage_name(sense: str | None) -> str | None:
    """How far an order has come, going only by what `sense_of` gave."""
    return _table()[sense].get("stage") if sense else None


def in_words(meaning: str, language: str) -> str:
    """Translate what `meaning_of` gave into a language."""
    return ", ".join(_table()[part].get(language, part) for part in meaning.split(", "))


def _key(code: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_.:/-]", " ", code)
    return " ".join(spaced.lower().replace("fulfilment", "fulfillment").split())


def _stem(status: str) -> str:
    words = re.findall(r"[^\W\d_]+", unaccented(status[:_LONGEST_CODE]))
    return " ".join(_GENDER.sub("", word) for word in words if word not in _FILLER)


@cache
def _senses(language: str) -> dict[str, str]:
    return {
        _stem(words): meaning
        for meaning, entry in _table().items()
        if not entry.get("only_as_a_code")
        for words in (in_words(meaning, language), *_also(entry, language))
    }


def _also(entry: dict[str, Any], language: str) -> list[str]:
    return list(filter(None, entry.get("also", {}).get(language, "").split(",")))


@cache
def _table() -> dict[str, dict[str, Any]]:
    return tomllib.loads((files("sayso.desk") / "statuses.toml").read_text(encoding="utf-8"))


@cache
def _meanings() -> dict[str, str]:
    return {
        _key(code): meaning
        for meaning, entry in _table().items()
        for code in (meaning, *entry.get("codes", ()))
    }
