"""Finds the table in a CSV or TSV file, however it was saved."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Literal

from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.tables.header import MAX_ROWS_ABOVE, Header, Numbered
from sayso.text import decode_saved_file

if TYPE_CHECKING:
    from _csv import Reader

MAX_LINE = 4_000_000  # Characters, also of one cell.

_DELIMITERS = ",;\t|"
_HEAD = 200_000
_PIECE = 1_000_000
_MARKUP = re.compile(r"\s*(<(!doctype|\?xml|!--|html|head|meta|body|table|style|div)|MIME-V)", re.I)
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n")
_QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')
_ZEROS = str.maketrans("123456789", "0" * 9)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # The module has no limit per reader.


class TextFile:
    """A file's text, in pieces of whole lines. It can be iterated many times.

    UTF-8 is decoded piece by piece, since a large file's text would double the memory in use.
    """

    def __init__(self, data: bytes, code_page: str | None = None) -> None:
        self._data = data
        self._decoded = None if _is_utf8(data) else decode_saved_file(data, code_page)

    def __iter__(self) -> Iterator[str]:
        pieces = _utf8_pieces(self._data) if self._decoded is None else [self._decoded]
        for piece in pieces:
            # Padding, and the end of a file under DOS.
            yield piece.replace("\0", "").replace("\x1a", "")


class Delimited:
    """A file's rows. Once they are read, `ends_open` and `open_column` tell how it ended."""

    def __init__(self, text: TextFile, wanted: Sequence[str], where: str) -> None:
        self._text = text
        self._where = where
        self._delimiter, self.header = _find_header(_head(text, where), wanted)
        self._places = self.header.places(where)
        self._width = len(self.header.names)
        self.ends_open = False  # No line break follows the last row.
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
        line = ""
        for line in _lines_of(self._text):
            if len(line) >= MAX_LINE:
                problem = f"has a line of over {MAX_LINE:,} characters"
                raise SourceMisconfigured(f"{self._where} {problem}. Leave out its longest column.")
            yield line
        self.ends_open = not line.endswith(("\r", "\n"))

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
        """Raise if a cell holds whole rows, as two stray quotes make it do in valid CSV."""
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
        """Tell whether several lines look like rows, by the form of their ids or an address."""
        signs: Counter[object] = Counter()
        for cells in lines:
            if max(self._places) < len(cells) <= self._width:
                form = cells[self._places[0]].strip().translate(_ZEROS)
                if "0" in form:
                    signs[form] += 1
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


def first_rows(text: TextFile, where: str) -> list[list[str]]:
    """Read the first rows with no column declared, by the delimiter that fills the most cells."""
    head = _head(text, where)
    readings = (list(_leniently(head, each)) for each in _delimiters(head))
    return max(readings, key=_cells_in_even_rows)


def _cells_in_even_rows(rows: list[list[str]]) -> int:
    """Count the cells in rows that are as wide as a possible header.

    A comma inside names or amounts splits rows too, but not the header to match.
    """
    widths = Counter(len(row) for row in rows if len(row) > 1)
    named = {len(row) for row in rows[: MAX_ROWS_ABOVE + 1] if not any("@" in c for c in row)}
    return max((width * widths[width] for width in named), default=0)


def _is_utf8(data: bytes) -> bool:
    try:
        for _ in _utf8_pieces(data):
            pass
    except UnicodeDecodeError:
        return False
    return True


def _utf8_pieces(data: bytes) -> Iterator[str]:
    file = io.BytesIO(data)
    if data.startswith(codecs.BOM_UTF8):
        file.seek(len(codecs.BOM_UTF8))
    while piece := file.read(_PIECE) + file.readline():
        yield piece.decode()


def _first_characters(text: Iterable[str]) -> str:
    return next(iter(text), "")[:_HEAD]


def _head(text: TextFile, where: str) -> str:
    """Return the start of the file, in which the header is looked for. Raises if it is no table."""
    head = _first_characters(text)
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
    """Choose the delimiter with which a row has most of the wanted names, and that row.

    `csv.Sniffer` is not used, since it misses the delimiter below title rows and after a "sep="
    line.
    """

    headers = [(each, Header.among(_leniently(head, each), wanted)) for each in _delimiters(head)]
    return max(headers, key=lambda pair: (pair[1].found, len(pair[1].names)))


def _leniently(head: str, delimiter: str) -> Iterable[list[str]]:
    is_literal = _has_literal_quotes([head], delimiter)
    with suppress(csv.Error):
        for row in _reader(_lines_of([head]), delimiter, is_literal=is_literal, strict=False):
            yield list(map(_unquoted, row)) if is_literal else row


def _lines_of(text: Iterable[str]) -> Iterator[str]:
    """Yield the lines with their line breaks. A `StringIO` would take four bytes a character."""
    return (line[0] for piece in text for line in _LINE.finditer(piece))


def _reader(lines: Iterable[str], delimiter: str, *, is_literal: bool, strict: bool) -> "Reader":
    quoting: Literal[0, 3] = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=strict
    )


def _has_literal_quotes(text: Iterable[str], delimiter: str) -> bool:
    """Tell whether quotes are part of the cells' text, as in Amazon's tab-separated reports.

    They are unless one seems to hold a delimiter or a line break: it has no partner in its cell,
    and its line is not as wide as the others.
    """
    if delimiter not in "\t|" or not any('"' in piece for piece in text):
        return False
    first_lines = _lines_of([_first_characters(text)])
    widths = Counter(filter(None, (line.count(delimiter) for line in first_lines)))
    usual = max(widths, key=widths.__getitem__, default=0)
    odd_lines = (line for line in _lines_of(text) if line.count(delimiter) != usual)
    return not any(cell.count('"') % 2 for line in odd_lines for cell in line.split(delimiter))


def _unquoted(cell: str) -> str:
    """Take off the quotes that a spreadsheet puts around some cells even where none are needed."""
    quoted = _QUOTED.fullmatch(cell) if cell.endswith('"') else None
    return quoted[1].replace('""', '"') if quoted else cell
