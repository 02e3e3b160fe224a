"""Tells a spreadsheet's rows of totals from its records."""

import re

from sayso.records.rows.cells import Cell, text_of
from sayso.records.rows.layout import Row
from sayso.text import unaccented

_LONGEST = 100
_TOTAL = (
    r"(?:sub|sous|sotto|eind)?[ -]?tota(?:l[es]?|les|li|is|ux|al|len)|sum|count|average"
    r"|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|(?:ins)?gesamt(?:betrag|anzahl)?|anzahl"
    r"|somme|somma|suma|soma|som|aantal"
)
_LABEL = re.compile(rf"\W*(?:{_TOTAL})\b.*|.* (?:{_TOTAL})\W*")  # "Total March", "Shipped total".
_BARE_LABEL = re.compile(rf"(?:grand )?(?:{_TOTAL})\W*")
_NUMBER = re.compile(r"[^\w]{0,3}[\d., '’]{1,30}[^\w]{0,3}")


def is_totals(row: Row, record_id: Cell = "", status: Cell = "") -> bool:
    """Whether a row sums up others. It may have a count or a sum under the id and the status."""
    if any("@" in str(cell) and not _is_label(cell) for cell in row):
        return False
    if _is_label(record_id) or _is_label(status):
        return True
    cells = list(filter(None, map(text_of, row)))
    if text_of(status)[:1].isalpha():  # A customer or a product may be called "Total Wines".
        return bool(_BARE_LABEL.fullmatch(_plain(cells[0])))
    is_all_numbers = len(cells) > 1 and all(map(_NUMBER.fullmatch, cells))
    return any(map(_is_label, cells)) or (is_all_numbers and not text_of(status))


def _is_label(cell: Cell) -> bool:
    return bool(_LABEL.fullmatch(_plain(cell)))


def _plain(cell: Cell) -> str:
    return unaccented(text_of(cell)[:_LONGEST])
