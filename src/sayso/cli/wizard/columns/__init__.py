"""Guesses which column holds which part of a record, from its header and from its cells.

Each `_as_...` gives points. A column needs more than none, and the one with the most is taken.
"""

import re
from collections.abc import Callable

from sayso.cli.wizard.columns import words
from sayso.cli.wizard.columns.sheet import Column, Sheet
from sayso.desk.ids import id_key
from sayso.records.rows.endings import EVENTS, STATES, kind_of

REQUIRED = ("id", "status", "contacts")

_PREFIXED = re.compile(r"(#|[A-Z]+-?)\d{3}")
_LONGEST_CITED_NUMBER = 11  # A longer one is a database's own key.


def guess(sheet: Sheet) -> dict[str, Column]:
    """By the keys of `columns` in the config. A part for which nothing fits is left out."""
    found: dict[str, Column] = {}
    for part, points_for in _PARTS.items():
        free = [each for each in sheet.columns if each not in found.values()]
        if free and points_for(best := max(free, key=points_for)) > 0:
            found[part] = best
    return found


def has_line_items(sheet: Sheet, ids: Column) -> bool:
    """Also if no order has had a second item yet."""
    keys = list(filter(None, map(id_key, ids.filled)))
    lists_items = any(each.says(words.ITEM) for each in sheet.columns)
    return lists_items or len(set(keys)) < len(keys)


def _as_contacts(column: Column) -> float:
    # Whoever stands here may ask about the record, so a colleague's column is never guessed.
    is_staff = column.says(words.STAFF) and not column.says(words.CUSTOMER, words.RECORD)
    holds_addresses = column.share_of_addresses >= 0.5 if column.cells else column.says(words.EMAIL)
    if is_staff or not holds_addresses:
        return 0
    named = column.says(words.CUSTOMER) + column.says(words.EMAIL)
    return 1 + named + column.variety + column.fullness


def _as_id(column: Column) -> float:
    if column.says(words.OTHER_NUMBER) or column.share_of_dates > 0.5:
        return 0
    if not column.cells:
        return _named_as_id(column)
    if column.share_of_ids < 0.7:
        return 0
    # Bare digits could be any number, but SO-2041 speaks for itself.
    named = _named_as_id(column) or column.share(_PREFIXED.match)
    counts_rows = not column.says(words.RECORD) and column.share(lambda cell: len(cell) < 3)
    is_long = column.share(lambda cell: cell.isdigit() and len(cell) > _LONGEST_CITED_NUMBER)
    return named and named + column.variety + column.fullness - counts_rows - is_long


def _named_as_id(column: Column) -> float:
    if column.words and column.words <= words.NAME:  # Shopify calls an order's number its name.
        return 4 if column.filled and column.share_of_words < 0.3 else 0
    # An export that has an id and also a number shows its customers the number.
    numbered = column.says(words.NUMBER) - 0.5 * ("id" in column.words)
    if column.says(words.RECORD):
        return 4 + numbered - 2 * len(column.words - words.RECORD - words.NUMBER - words.SMALL)
    return 1 if column.says(words.INVOICE) else numbered and 1 + numbered


def _as_status(column: Column) -> float:
    if column.share_of_addresses + column.share_of_dates > 0.5:
        return 0
    if kind_of(column.name) not in (None, *STATES):  # A refund's status is not the order's.
        return 0
    progress = column.share(lambda cell: words.words_of(cell) & words.PROGRESS)
    if column.says(words.STATUS):
        named = 4
    elif column.says(words.STATUS_OR_REGION) and not column.says(words.PLACE, words.CUSTOMER):
        is_region = column.share(lambda cell: len(cell) == 2) > 0.5
        named = 0 if is_region else 2
    else:
        named = 0
    if not named and progress < 0.5:
        return 0
    about = column.says(words.FULFILMENT, words.RECORD) - 2 * column.says(words.PAYMENT, words.ITEM)
    return named + about + 2 * progress


def _as_name(column: Column) -> float:
    others = (words.NO_GREETING, words.ITEM, words.STAFF, words.PAYMENT, words.EMAIL, words.NUMBER)
    if column.says(*others) or (column.cells and column.share_of_words < 0.7):
        return 0
    if column.says(words.FIRST_NAME):
        named = 3.0
    elif column.says(words.NAME):
        named = 2
    else:
        named = 1 if column.words <= words.CUSTOMER else -2
    return named + 0.5 * column.says(words.CUSTOMER) + column.fullness


def _as_date(column: Column) -> float:
    if column.share_of_dates < 0.7 or column.says(words.LATER) or kind_of(column.name) in EVENTS:
        return 0
    return 2 * column.says(words.MADE) + column.says(words.DATE)


_PARTS: dict[str, Callable[[Column], float]] = {
    "contacts": _as_contacts,
    "id": _as_id,
    "status": _as_status,
    "name": _as_name,
    "date": _as_date,
}
