"""The top of a table as named columns, with what their cells look like."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Self

from sayso.cli.wizard.columns import words
from sayso.records.rows.cells import contacts_in, record_id, text_of
from sayso.records.rows.dates import is_date
from sayso.records.rows.layout import Row, column_key
from sayso.records.tables.header import MAX_ROWS_ABOVE
from sayso.records.tables.totals import is_totals

MAX_ROWS = 500
MAX_COLUMNS = 500

_LONGEST_CELL = 500
_ID = re.compile(r"#? ?(?=\D*\d)\w+([-/. ,']\w+){0,4}|[A-Z]{6,12}")
_DECIMALS = re.compile(r"\d+[.,]\d\d?")
_OF_HEADERS = (words.RECORD, words.NUMBER, words.STATUS, words.EMAIL, words.NAME, words.CUSTOMER)


@dataclass(frozen=True)
class Column:
    """Each `share_of_...` is of the filled cells."""

    name: str
    cells: Sequence[str]

    @cached_property
    def words(self) -> frozenset[str]:
        return words.words_of(self.name)

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def share_of_addresses(self) -> float:
        return self.share(lambda cell: "@" in cell and contacts_in(cell))

    @cached_property
    def share_of_dates(self) -> float:
        # A spreadsheet's own count of days is a date only under a header that says so.
        return self.share(partial(_is_date, may_be_digits=self.says(words.DATE)))

    @cached_property
    def share_of_ids(self) -> float:
        return self.share(_is_id)

    @cached_property
    def share_of_words(self) -> float:
        return self.share(lambda cell: not re.search(r"[\d@]", cell))

    @property
    def variety(self) -> float:
        """1 if no two are alike."""
        return len(set(self.filled)) / len(self.filled) if self.filled else 0

    @property
    def fullness(self) -> float:
        return len(self.filled) / len(self.cells) if self.cells else 0

    def share(self, fits: Callable[[str], object]) -> float:
        return sum(bool(fits(cell)) for cell in self.filled) / max(len(self.filled), 1)

    def says(self, *vocabularies: frozenset[str]) -> bool:
        return any(self.words & each for each in vocabularies)


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: Sequence[Column]

    @classmethod
    def of(cls, name: str, rows: Iterable[Row]) -> Self:
        """It has no columns if no row could be its header."""
        top = [
            [text_of(cell)[:_LONGEST_CELL] for cell in row[:MAX_COLUMNS]]
            for row in islice(rows, MAX_ROWS_ABOVE + MAX_ROWS)
        ]
        merits = [_merit_as_header(row) for row in top[: MAX_ROWS_ABOVE + 1]]
        if not any(merits):
            return cls(name, ())
        header, *below = top[merits.index(max(merits)) :]
        below = [row for row in below if row != header and _is_record(row)]
        columns = [
            Column(title, [row[place] if place < len(row) else "" for row in below])
            for place, title in enumerate(header)
        ]
        return cls(name, [each for each in columns if column_key(each.name)])

    @property
    def has_rows(self) -> bool:
        return any(column.cells for column in self.columns)


def _merit_as_header(row: list[str]) -> int:
    """A record has values, a title has few cells, and a header has well-known words."""
    names = list(filter(None, row))
    values = sum(not re.search(r"[^\W\d_]|#$", name) or _is_date(name) for name in names)
    if len(names) < 3 or 2 * values > len(names) or any(map(contacts_in, names)):
        return 0
    said = frozenset[str]().union(*map(words.words_of, names))
    return len(names) - values + MAX_COLUMNS * sum(bool(said & each) for each in _OF_HEADERS)


def _is_record(row: list[str]) -> bool:
    """Not a line such as "Page 2", nor a row of totals."""
    return sum(map(bool, row)) > 2 and not is_totals(row)


def _is_date(cell: str, may_be_digits: bool = False) -> bool:
    return (may_be_digits or not cell.isdigit()) and is_date(cell)


def _is_id(cell: str) -> bool:
    text = record_id(cell)
    is_shaped = len(text) <= 40 and text.count(" ") < 2 and _ID.fullmatch(text)
    return bool(is_shaped and not _DECIMALS.fullmatch(text) and not _is_date(text))
