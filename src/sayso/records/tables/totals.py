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
_NUMBER = re.compile(r"[^\w]{0,3}[\d., '’]+[^\w]{0,3}")


def is_totals(row: Row, record_id: Cell = "", status: Cell = "") -> bool:
    """Whether a row sums up others. It may have a count or a sum under the id and the status."""
    cells = [text for cell in row if cell != "" and (text := _plain(cell))]
    others = [each for each in cells if not _LABEL.fullmatch(each)]
    if any("@" in each for each in others):
        return False
    state = _plain(status)
    if len(others) == len(cells):
        return len(cells) > 1 and not state and all(map(_NUMBER.fullmatch, cells))
    if _LABEL.fullmatch(_plain(record_id)) or _LABEL.fullmatch(state):
        return True
    # A customer or a product may be called Total, and then the row has a status in words.
    return not state[:1].isalpha() or bool(re.fullmatch(rf"(?:grand )?(?:{_TOTAL})\W*", cells[0]))


def _plain(cell: Cell) -> str:
    return unaccented(text_of(cell)[:_LONGEST])
