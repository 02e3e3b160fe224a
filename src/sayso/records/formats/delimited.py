"""Finds the table in a CSV or TSV file, however it was saved."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TextIO

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.formats.encodings import AS_WINDOWS_1252
from sayso.records.tables.header import MAX_ROWS_ABOVE, Header, Numbered

MAX_LINE = 4_000_000  # Characters, also of one cell.

_DELIMITERS = ",;\t|"
_HEAD = 200_000
_MARKUP = re.compile(r"\s*(<(!doctype|\?xml|!--|html|head|meta|body|table|style|div)|MIME-V)", re.I)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_ZEROS = str.maketrans("123456789", "0" * 9)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # The module has no limit per reader.


class Delimited:
    """Iterate once. After that, `ends_open` and `open_column` tell how the file ended."""

    def __init__(self, data: bytes, encoding: str, wanted: Sequence[str], where: str) -> None:
        self._text = _decoded(data, encoding)
        self._where = where
        self._delimiter, self.header = _find_header(_head(self._text, where), wanted)
        self._places = self.header.places(where)
        self._width = len(self.header.names)
        self.ends_open = False  # No line break follows the last row.
        self.open_column: int | None = None  # Which of the wanted the very last cell is under.

    def __iter__(self) -> Iterator[Numbered]:
        width = self._width
        rows = csv.reader(
            self._lines(), delimiter=self._delimiter, skipinitialspace=True, strict=True
        )
        line, row = 0, self.header.names
        odd_rows = _OddRows(width, self._delimiter, self._where)
        try:
            for _ in islice(rows, self.header.rows_above + 1):
                line = rows.line_num
            for row in rows:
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
        readline, last = self._text.readline, "\n"
        while line := readline(MAX_LINE):
            if len(line) == MAX_LINE:
                problem = f"has a line of over {MAX_LINE:,} characters"
                raise SourceMisconfigured(f"{self._where} {problem}. Leave out its longest column.")
            if "\0" in line or "\x1a" in line:  # Padding, and the end of a file under DOS.
                line = line.replace("\0", "").replace("\x1a", "")
            last = line or last
            yield line
        self.ends_open = last[-1] not in "\r\n"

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


def first_rows(data: bytes, encoding: str, where: str) -> list[list[str]]:
    """With no column declared, the delimiter is the one that fills the most cells."""
    head = _head(_decoded(data, encoding), where)
    readings = (list(_leniently(head, each)) for each in _delimiters(head))
    return max(readings, key=_cells_in_even_rows)


def _cells_in_even_rows(rows: list[list[str]]) -> int:
    """A comma inside names or amounts splits rows too, but not the header to match."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    named = {len(row) for row in rows[: MAX_ROWS_ABOVE + 1] if not any("@" in c for c in row)}
    return max((width * widths[width] for width in named), default=0)


def _decoded(data: bytes, encoding: str) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(data), encoding, AS_WINDOWS_1252, newline="")


def _head(text: TextIO, where: str) -> str:
    head = text.read(_HEAD).replace("\0", "")
    text.seek(0)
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
    headers = [(each, Header.among(_leniently(head, each), wanted)) for each in _delimiters(head)]
    return max(headers, key=lambda pair: (pair[1].found, len(pair[1].names)))


def _leniently(head: str, delimiter: str) -> Iterable[list[str]]:
    lines = io.StringIO(head, newline="")
    with suppress(csv.Error):
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
