"""The sentences that replies are made of: ours, or the owner's in their place."""

import configparser
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from babel.dates import format_date
from babel.lists import format_list
from babel.numbers import format_currency, format_decimal

from sayso.desk.record import Fact, Item, Money
from sayso.errors import ConfigError

Value = str | int | date | Money | Sequence[Item]

_LOCALES = {"pt": "pt_PT"}  # Babel's "pt" is Brazil's, and our sentences are Portugal's.
# Italian drops an article's vowel before "otto" and "undici".
_BEFORE_A_VOWEL = re.compile(r"\b(il|al) (?=(?:8|11) [a-z]+ \d{4})")


def parse_phrases(text: str, place: str) -> dict[str, str]:
    """The phrases of a file, each under a key such as `return.inside`."""
    parser = configparser.ConfigParser(
        interpolation=None, delimiters="=", comment_prefixes="#", default_section=""
    )
    try:
        parser.read_string(text, place)
    except configparser.ParsingError as error:
        line = getattr(error, "lineno", None) or error.errors[0][0]
        fix = "Write `name = text` under a heading such as [return], and indent further lines."
        raise ConfigError(f"{place}, line {line}: this is no phrase. {fix}") from None
    except (configparser.DuplicateSectionError, configparser.DuplicateOptionError) as error:
        raise ConfigError(f"{place}, line {error.lineno}: this stands twice. Keep one.") from None
    return {
        f"{section.strip().lower()}.{name}": words.strip()
        for section in parser.sections()
        for name, words in parser[section].items()
    }


def written(value: Value | Fact, language: str) -> str:
    """A value as it is written in this language."""
    locale = _LOCALES.get(language, language)
    match value:
        case str() | int():
            return str(value)
        case date():
            day = format_date(value, "long", locale)
            return re.sub(r"^1 ", {"fr": "1er ", "it": "1º "}.get(language, "1 "), day)
        case Money(amount, ""):
            return format_decimal(amount, "#,##0.00", locale)
        case Money(amount, currency):
            return format_currency(amount, currency, locale=locale)
        case Fact():
            return _declared(value, language)
        case _:
            return format_list(list(map(with_quantity, value)), locale=locale)


def with_elisions(sentence: str, language: str) -> str:
    """Mend the articles that stand before a date which was filled in."""
    if language != "it":
        return sentence
    return _BEFORE_A_VOWEL.sub(lambda found: "l’" if found[1] == "il" else "all’", sentence)


def _declared(fact: Fact, language: str) -> str:
    if fact.kind == "date":
        return written(date.fromisoformat(fact.value), language)
    if fact.kind == "number":
        digits, space, unit = fact.value.partition(" ")
        decimals = "0" * len(digits.partition(".")[2])
        pattern = f"#,##0.{decimals}".removesuffix(".")
        return format_decimal(Decimal(digits), pattern, language) + space + unit
    return fact.value


def with_quantity(item: Item) -> str:
    return f"{item.quantity} × {item.name}" if item.quantity > 1 else item.name
