"""Single cells, as people fill them in and as spreadsheets, databases and APIs type them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal

from sayso.mail.addresses import deliverable_address, domain_of, is_public
from sayso.text import one_line, storable

Cell = object  # Text, a number, a date, None, or a list of them.
Row = Sequence[Cell]  # The cells of `declared_columns`, in that order.

MAX_LENGTH = 2000  # Of a fact or a link.
EXACT_BELOW = 1e15  # Spreadsheets keep 15 digits.

_BETWEEN_ADDRESSES = re.compile(r"""[\s,;:<>()\[\]"|]+|(?<=[a-zA-Z]{2})/(?=\S+@)""")
_WHOLE_NUMBER_AS_FLOAT = re.compile(r"(\d+)[.,]0{1,2}")
_FORCED_TEXT = re.compile(r"""="(.*)"|'(.*)""")  # How spreadsheets keep leading zeros.
# With a failed formula's text in the desk's languages, and a column too narrow for its number.
_NO_VALUE = re.compile(
    r"null|nan|\\n|err:\d{3}|#{3,}|loading\.\.\.|#(n/[ad]|nv|n/b|getting_data)"
    r"|#[¡¿]?(ref|value|name|num|null|spill|calc|error|div/0|deel/0|bezug|wert|zahl|valeur|nom"
    r"|nombre|valor|valore|nome|rif|waarde|naam|verw|getal)[!?]",
    re.IGNORECASE,
)
_LINK = re.compile(r"""https?://[^\s/?#@\\<>"]+(?:[/?#][^\s<>"]*)?""", re.IGNORECASE)


class Unreadable(ValueError):
    """A cell makes no sense as what it is declared to be. The text finishes "It ..."."""


def text_of(cell: Cell) -> str:
    """Return a cell as one line of text. A placeholder such as NULL or #N/A becomes empty."""
    text = one_line(storable(_spelled(cell)))
    return "" if _NO_VALUE.fullmatch(text) else text


def lines_of(cell: Cell) -> list[str]:
    """Return the filled lines of a cell, or the entries of a list."""
    entries = cell if isinstance(cell, list | tuple) else [cell]
    lines = (line for entry in entries for line in _spelled(entry).splitlines())
    return list(filter(None, map(text_of, lines)))


def is_link(text: str) -> bool:
    """Tell whether text is one web address, with no login and nothing unseen in it."""
    return len(text) <= MAX_LENGTH and text.isprintable() and bool(_LINK.fullmatch(text))


def record_id(cell: Cell) -> str:
    """Return a cell as an id, without the marks and decimals that a spreadsheet adds."""
    if isinstance(cell, str) and cell.isalnum():
        return cell
    text = text_of(cell)
    if forced := _FORCED_TEXT.fullmatch(text):
        text = forced[1] or forced[2] or ""
    number = _WHOLE_NUMBER_AS_FLOAT.fullmatch(text)
    return number[1] if number else text.strip()


def contacts_in(cell: Cell) -> set[str]:
    """Return the addresses in a cell, apart from a wildcard for a public mail domain."""
    found = set()
    for word in _BETWEEN_ADDRESSES.split(_spelled(cell)):
        with suppress(ValueError):
            found.add(deliverable_address(word.strip("'.")).lower())
    return {each for each in found if not (each.startswith("*@") and is_public(domain_of(each)))}


def exact(number: float | Decimal) -> Decimal:
    """Convert a number to a Decimal, at the 15 digits that a spreadsheet shows."""
    return Decimal(f"{number:.15g}") if isinstance(number, float) else Decimal(number)


def _spelled(cell: Cell) -> str:
    match cell:
        case str():
            return cell
        case None | dict():  # An object may hold fields that nobody declared.
            return ""
        case bool():
            return str(cell).lower()
        case float() | Decimal():
            return f"{exact(cell):f}"
        case datetime() if cell.time() == time():
            return cell.date().isoformat()
        case date():
            return str(cell)
        case bytes():
            return cell.decode(errors="replace")
        case list() | tuple():
            return ", ".join(dict.fromkeys(filter(None, map(_spelled, cell))))
    return str(cell)
