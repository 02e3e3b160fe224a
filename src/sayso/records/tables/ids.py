"""Ids that a spreadsheet took for numbers: restored where that is safe, else refused."""

import re
from datetime import date, time, timedelta
from decimal import Decimal

from sayso.records.rows.cells import Cell, record_id

_EXACT_BELOW = 1e15  # Spreadsheets keep 15 digits.
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+)[eE]\+?|[eE]\+)(\d{1,3})")
_GROUPED = re.compile(r"([1-9]\d{0,2}([,.'’ ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,]0+)?")
_ZERO_DECIMALS = re.compile(r"(\d{4,})[.,]0+")


class SpoiltId(ValueError):
    """Its words finish the sentence "The id ..."."""


def saved_id(cell: Cell) -> str:
    if isinstance(cell, date | time | timedelta):
        raise SpoiltId("was turned into a date")
    if isinstance(cell, float | int) and abs(cell) >= _EXACT_BELOW:
        raise SpoiltId("is stored as a number, which keeps only 15 digits")
    text = record_id(cell)
    if not text[:1].isdigit() or text.isalnum():
        return text
    if match := _SCIENTIFIC.fullmatch(text):
        first, decimals, exponent = match.groups("")
        if len(decimals) < int(exponent):
            raise SpoiltId(f"{text} has lost digits to scientific notation")
        return saved_id(float(Decimal(f"{first}.{decimals}0e{exponent}")))
    if match := _GROUPED.fullmatch(text):
        return match[1].replace(match[2], "")
    return match[1] if (match := _ZERO_DECIMALS.fullmatch(text)) else text
