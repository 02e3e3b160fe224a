"""Finds a table's header among its first rows, and tells its rows of totals from its records."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Self

from sayso.config.section import did_you_mean
from sayso.desk.record import SourceMisconfigured
from sayso.records.rows.cancellations import kind_of
from sayso.records.rows.cells import Cell, text_of
from sayso.records.rows.layout import Row, column_key
from sayso.text import unaccented

MAX_ROWS_ABOVE = 50

Numbered = tuple[int, Row]  # With the number that its owner's editor shows for it.

_LONGEST_NAME = 500

_LONGEST_LABEL = 100
_TOTAL = (
    r"(?:sub|sous|sotto|eind)?[ -]?tota(?:l[es]?|les|li|is|ux|al|len)|sum|count|average"
    r"|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|(?:ins)?gesamt(?:betrag|anzahl)?|anzahl"
    r"|somme|somma|suma|soma|som|aantal"
)
_LABEL = re.compile(rf"\W*(?:{_TOTAL})\b.*|.* (?:{_TOTAL})\W*")  # "Total March", "Shipped total".
_BARE_LABEL = re.compile(rf"(?:grand )?(?:{_TOTAL})\W*")
_NUMBER = re.compile(r"[^\w]{0,3}[\d., '’]{1,30}[^\w]{0,3}")


@dataclass(frozen=True)
class Body:
    """A table's rows with all their cells, and at least as many as the header has."""

    header: "Header"
    rows: Iterable[Numbered]


@dataclass(frozen=True)
class Header:
    """The row that has most of the wanted names. It may lack some."""

    wanted: Sequence[str]
    names: Sequence[str]
    rows_above: int
    found: int

    @classmethod
    def among(cls, rows: Iterable[Row], wanted: Sequence[str]) -> Self:
        """Find the header among the first rows."""
        best = cls(wanted, (), 0, 0)
        for above, row in enumerate(islice(rows, MAX_ROWS_ABOVE + 1)):
            names = [text_of(cell)[:_LONGEST_NAME] for cell in row]
            present = set(map(column_key, names))
            found = sum(column_key(name) in present for name in wanted)
            if found > best.found or (not best.found and _filled(names) > _filled(best.names)):
                best = cls(wanted, names, above, found)
            if best.is_whole:
                break
        return best

    @property
    def is_whole(self) -> bool:
        return self.found == len(self.wanted)

    def places(self, where: str) -> list[int]:
        """Return the place of each wanted column. Raises SourceMisconfigured if one has none."""
        return [self._place_of(name, where) for name in self.wanted]

    @cached_property
    def further(self) -> dict[int, str]:
        """The other columns that bear on the status, by their place."""
        wanted = set(map(column_key, self.wanted))
        return {
            place: name
            for place, name in enumerate(self.names)
            if name and column_key(name) not in wanted and kind_of(name)
        }

    def below(self, rows: Iterable[Row], where: str) -> Body:
        """Return the rows below the header, padded. `rows` start at the top of the table again."""
        self.places(where)
        width, numbered = len(self.names), islice(enumerate(rows, 1), self.rows_above + 1, None)
        return Body(self, ((n, [*row, *[""] * (width - len(row))]) for n, row in numbered))

    def _place_of(self, name: str, where: str) -> int:
        places = [
            place for place, cell in enumerate(self.names) if column_key(cell) == column_key(name)
        ]
        if len(places) > 1:
            raise SourceMisconfigured(f"{where} has two columns named '{name}'. Rename one.")
        if places:
            return places[0]
        shown = [cell[:40] for cell in self.names[:30] if cell]
        if not self.found and (not shown or re.search(r"[\d@]", "".join(shown))):
            # It may well be a record, whose cells are not for a message.
            raise SourceMisconfigured(
                f"{where} has no column '{name}', nor any other that is declared, in its first "
                f"{MAX_ROWS_ABOVE} rows. Add a header row, or correct `columns`."
            )
        raise SourceMisconfigured(
            f"{where} has no column '{name}'.{did_you_mean(name, shown, 0.5)} "
            f"Its columns are: {', '.join(shown)}. Correct `columns`, or the header."
        )


def is_totals(row: Row, record_id: Cell = "", status: Cell = "") -> bool:
    """Tell whether a row sums up others. It may have a count or a sum as its id and status."""
    if any("@" in str(cell) and not _is_label(cell) for cell in row):
        return False
    if _is_label(record_id) or _is_label(status):
        return True
    cells = list(filter(None, map(text_of, row)))
    if text_of(status)[:1].isalpha():  # A customer or a product may be called "Total Wines".
        return bool(_BARE_LABEL.fullmatch(_plain(cells[0])))
    is_all_numbers = len(cells) > 1 and all(map(_NUMBER.fullmatch, cells))
    return any(map(_is_label, cells)) or (is_all_numbers and not text_of(status))


def _filled(names: Sequence[str]) -> int:
    return sum(map(bool, names))


def _is_label(cell: Cell) -> bool:
    return bool(_LABEL.fullmatch(_plain(cell)))


def _plain(cell: Cell) -> str:
    return unaccented(text_of(cell)[:_LONGEST_LABEL])
