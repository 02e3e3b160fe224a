"""Finds the currency in an amount, a cell of its own or a header."""

import re
from functools import cache

from babel.numbers import list_currencies

_SIGNS = {
    **dict.fromkeys(("€", "EURO", "EUROS"), "EUR"),
    "£": "GBP",
    "₹": "INR",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "SFR": "CHF",
    "US$": "USD",
    "C$": "CAD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "R$": "BRL",
    "MX$": "MXN",
}
SHARED_SIGNS = ("$", "¥", "kr")  # Each stands for several currencies.

_MARK = re.compile(r"(?:\b[A-Z]{1,2} ?)?\$|[€£¥₹]|[^\W\d_]{2,5}\.?")


def currency_of(mark: str) -> str | None:
    """Return the ISO code for a code or a sign, or the sign itself if it has several."""
    mark = mark.replace(" ", "").removesuffix(".")
    if mark.lower() in SHARED_SIGNS:
        return mark.lower()
    return mark.upper() if mark.upper() in _codes() else _SIGNS.get(mark.upper())


def split_amount(text: str) -> tuple[str, list[str]]:
    """Split "US $12.50" into what is left of it and the currencies that it names."""
    named = [currency for mark in _MARK.findall(text) if (currency := currency_of(mark))]
    rest = _MARK.sub(lambda mark: "" if currency_of(mark[0]) else mark[0], text)
    return rest.strip(), named


def split_header(header: str) -> tuple[str, list[str]]:
    """Do the same for "Total (EUR)". Only at its end, since many codes are also words."""
    last = re.search(r"(?:[ _(\[]+([A-Z]{3}|eur|usd|gbp|chf|Euros?)|[ (\[]*([€£$]))[)\]]?$", header)
    currency = last and currency_of(last[1] or last[2])
    return (header[: last.start()], [currency]) if last and currency else (header, [])


@cache
def _codes() -> set[str]:
    return list_currencies()
