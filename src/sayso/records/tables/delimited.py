"""Finds the table in a CSV or TSV file, however it was saved."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING, Literal

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.tables.header import MAX_ROWS_ABOVE, Header, Numbered

if TYPE_CHECKING:
    from _csv import Reader

MAX_LINE = 4_000_000  # Characters, also of one cell.

_DELIMITERS = ",;\t|"
_HEAD = 200_000
_MARKUP = re.compile(r"\s*(<(!doctype|\?xml|!--|html|head|meta|body|table|style|div)|MIME-V)", re.I)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')
_ZEROS = str.maketrans("123456789", "0" * 9)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # The module has no limit per reader.


class Delimited:
    """Its rows. Once they are read, `open_column` tells under which the file ended."""

    def __init__(self, text: str, wanted: Sequence[str], where: str) -> None:
        # Padding, and the end of a file under DOS.
        self._text = text.replace("\0", "").replace("\x1a", "")
        self._where = where
        self._delimiter, self.header = _find_header(_head(self._text, where), wanted)
        self._places = self.header.places(where)
        self._width = len(self.header.names)
        self.ends_open = not self._text.endswith(
            ("\r", "\n")
        )  # No line break follows the last row.
        self.open_column: int | None = None  # Which of the wanted the very last cell is under.

    def __iter__(self) -> Iterator[Numbered]:
        width = self._width
        is_literal = _has_literal_quotes(self._text, self._delimiter)
        rows = _reader(self._lines(), self._delimiter, is_literal=is_literal, strict=True)
        line, row = 0, self.header.names
        odd_rows = _OddRows(width, self._delimiter, self._where)
        try:
            for _ in islice(rows, self.header.rows_above + 1):
                line = rows.line_num
            for cells in rows:
                row = list(map(_unquoted, cells)) if is_literal else cells
                first, line = line + 1, rows.line_num
                if line != first:
                    self._refuse_swallowed_rows(row, first, line)
                if len(row) == width:
                    odd_rows.has_even_row = True
                    yield first, row
                elif odd_rows.is_filled(row, first):
                    yield first, row + [""] * width
        except csv.Error as error:
            raise self._bad_quotes(str(error), line + 1) from None
        odd_rows.check(row if self.ends_open else None, line)
        if self.ends_open and len(row) - 1 in self._places:
            self.open_column = self._places.index(len(row) - 1)

    def _lines(self) -> Iterator[str]:
        for line in _lines_of(self._text):
            if len(line) >= MAX_LINE:
                problem = f"has a line of over {MAX_LINE:,} characters"
                raise SourceMisconfigured(f"{self._where} {problem}. Leave out its longest column.")
            yield line

    def _bad_quotes(self, cause: str, line: int) -> SourceUnavailable:
        where = f"{self._where}, line {line}:"
        if "end of data" in cause:
            fix = "Close them, or finish the save."
            return SourceUnavailable(f"{where} the file ends inside quotes. {fix}")
        if "field limit" in cause:
            problem = f"a cell has over {MAX_LINE:,} characters"
            return SourceUnavailable(f"{where} {problem}. Look for a quote that is not closed.")
        fix = 'Remove the stray quote, or put the whole cell in quotes and write "" inside it.'
        return SourceUnavailable(f"{where} text follows a closing quote in this row. {fix}")

    def _refuse_swallowed_rows(self, row: list[str], first: int, last: int) -> None:
        """Two stray quotes make valid CSV, with all the rows between them in one cell."""
        for place, cell in enumerate(row):
            if cell.count(self._delimiter) < max(self._places[:2]) or not _LINE_BREAK.search(cell):
                continue
            lines = [line.split(self._delimiter) for line in _LINE_BREAK.split(cell)]
            is_status = place == self._places[1] and cell.count(self._delimiter) >= self._width - 1
            lines[0][:0] = row[:place]
            lines[-1] += row[place + 1 :]
            if is_status or self._are_rows(lines):
                raise SourceUnavailable(
                    f"{self._where}, lines {first} to {last}: one cell in quotes seems to hold "
                    "whole rows. Remove the stray quotes on those two lines."
                )

    def _are_rows(self, lines: list[list[str]]) -> bool:
        """Several are as wide as a row, and have ids of one form or addresses in one column."""
        signs: Counter[object] = Counter()
        for cells in lines:
            if max(self._places) < len(cells) <= self._width:
                form = cells[self._places[0]].strip().translate(_ZEROS)
                signs.update([form] * ("0" in form))
                signs.update(place for place in set(self._places) if "@" in cells[place])
        return any(count > 1 for count in signs.values())


class _OddRows:
    """Rows with more or fewer cells than the header. Some programs write all of them so."""

    def __init__(self, width: int, delimiter: str, where: str) -> None:
        self._width = width
        self._delimiter = delimiter
        self._where = where
        self.has_even_row = False
        self._first_long: int | None = None
        self._first_short: int | None = None

    def is_filled(self, row: list[str], line: int) -> bool:
        if not "".join(row).strip():
            return False
        if "".join(row[self._width :]).strip():
            raise self._too_long(line)
        if len(row) > self._width:
            self._first_long = self._first_long or line
        elif len(row) > 1:
            self._first_short = self._first_short or line
        return True

    def check(self, open_row: Sequence[str] | None, line: int) -> None:
        if self._first_long and self.has_even_row:  # An empty last cell hid the shift.
            raise self._too_long(self._first_long)
        if open_row and len(open_row) < self._width and self._first_short in (None, line):
            is_footnote = len(open_row) == 1 and " " in open_row[0].strip()
            if "".join(open_row).strip() and not is_footnote:
                raise cut_off(self._where)

    def _too_long(self, line: int) -> SourceUnavailable:
        return SourceUnavailable(
            f"{self._where}, line {line}: there are more cells than headers. "
            f"Put quotes around a cell that holds {self._delimiter!r}."
        )


def cut_off(where: str) -> SourceUnavailable:
    fix = "Finish the save. If the file is complete, end its last row with a line break."
    return SourceUnavailable(f"{where} seems to be cut off in the middle of a row. {fix}")


def first_rows(text: str, where: str) -> list[list[str]]:
    """With no column declared, the delimiter is the one that fills the most cells."""
    head = _head(text, where)
    readings = (list(_leniently(head, each)) for each in _delimiters(head))
    return max(readings, key=_cells_in_even_rows)


def _cells_in_even_rows(rows: list[list[str]]) -> int:
    """A comma inside names or amounts splits rows too, but not the header to match."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    named = {len(row) for row in rows[: MAX_ROWS_ABOVE + 1] if not any("@" in c for c in row)}
    return max((width * widths[width] for width in named), default=0)


def _head(text: str, where: str) -> str:
    head = text[:_HEAD].replace("\0", "")
    if not head.strip():
        raise SourceUnavailable(f"{where} is empty. It may be in the middle of a save.")
    if _MARKUP.match(head):
        fix = "Open it in a spreadsheet and save it as xlsx or CSV."
        raise SourceMisconfigured(f"{where} is HTML or XML, whatever its name. {fix}")
    return head


def _delimiters(head: str) -> Iterable[str]:
    declared = re.match(r'"?sep=([^\w\r\n"])', head, re.IGNORECASE)
    return dict.fromkeys((declared[1] if declared else "") + _DELIMITERS)


def _find_header(head: str, wanted: Sequence[str]) -> tuple[str, Header]:
    # `csv.Sniffer` misses the delimiter below title rows, and after a "sep=" line.
    headers = [(each, Header.among(_leniently(head, each), wanted)) for each in _delimiters(head)]
    return max(headers, key=lambda pair: (pair[1].found, len(pair[1].names)))


def _leniently(head: str, delimiter: str) -> Iterable[list[str]]:
    is_literal = _has_literal_quotes(head, delimiter)
    with suppress(csv.Error):
        for row in _reader(_lines_of(head), delimiter, is_literal=is_literal, strict=False):
            yield list(map(_unquoted, row)) if is_literal else row


def _lines_of(text: str) -> Iterator[str]:
    """With their line breaks. A `StringIO` would copy the text, at four bytes a character."""
    return map(itemgetter(0), _LINE.finditer(text))


def _reader(lines: Iterable[str], delimiter: str, *, is_literal: bool, strict: bool) -> "Reader":
    quoting: Literal[0, 3] = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict
    )


def _has_literal_quotes(text: str, delimiter: str) -> bool:
    """Whether quotes are part of the cells' text, as in Amazon's tab-separated reports.

    They are unless one seems to hold a delimiter or a line break: it has no partner in its cell,
    and its line is not as wide as the others.
    """
    if delimiter not in "\t|" or '"' not in text:
        return False
    widths = Counter(filter(None, (line.count(delimiter) for line in _lines_of(text[:_HEAD]))))
    usual = max(widths, key=widths.__getitem__, default=0)
    odd_lines = (line for line in _lines_of(text) if line.count(delimiter) != usual)
    return not any(cell.count('"') % 2 for line in odd_lines for cell in line.split(delimiter))


def _unquoted(cell: str) -> str:
    """A spreadsheet puts some cells in quotes also where none needs it."""
    quoted = _QUOTED.fullmatch(cell) if cell.endswith('"') else None
    return quoted[1].replace('""', '"') if quoted else cell
