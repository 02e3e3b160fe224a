"""Makes a table of a saved file's bytes, by what they are and not by the file's name."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from sayso.config.records import RecordSettings
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.rows.layout import Row, declared_columns
from sayso.records.tables import workbook
from sayso.records.tables.delimited import Delimited, TextFile, cut_off, first_rows
from sayso.records.tables.header import Body
from sayso.records.tables.source import refuse_if_emptied
from sayso.records.tables.table import Table

MAX_BYTES = 200 * 1024 * 1024

_NO_TABLES = {
    b"%PDF": "a PDF",
    b"\x1f\x8b": "a gzip archive",
    b"SQLite format": "an SQLite database, which `kind: sql` reads",
    b"{\\rtf": "rich text",
}


@dataclass(frozen=True)
class ParsedFile:
    table: Table
    is_text: bool = False  # Text has no checksum, so a part of it can pass for the whole.
    ends_open: bool = False


@dataclass(frozen=True)
class Parser:
    settings: RecordSettings
    sheet: str | None
    code_page: str | None

    def parse(self, data: bytes, where: str, before: ParsedFile | None) -> ParsedFile:
        """Make the table. `before`, the last good version, may show that this one is not whole."""
        if data.startswith(workbook.SIGNATURES):
            rows, where = workbook.read(data, self.settings, self.sheet, where)
            saved = ParsedFile(Table(self.settings, rows, where))
        else:
            saved = self._parse_text(data, where, before)
        refuse_if_emptied(saved.table, before.table if before else None)
        return saved

    def _parse_text(self, data: bytes, where: str, before: ParsedFile | None) -> ParsedFile:
        rows = Delimited(
            _text_of(data, self.code_page, where), declared_columns(self.settings), where
        )
        table = Table(self.settings, Body(rows.header, rows), where)
        if rows.ends_open and table and _looks_cut(table, rows.open_column, before):
            raise cut_off(where)
        return ParsedFile(table, is_text=True, ends_open=rows.ends_open)


def rows_by_sheet(
    data: bytes, sheet: str | None, code_page: str | None, where: str
) -> dict[str, Iterable[Row]]:
    """Read whole rows from the top, for choosing columns. A text file is one unnamed sheet."""
    if data.startswith(workbook.SIGNATURES):
        return {each.name: each.rows() for each in workbook.sheets_in(data, sheet, where)}
    return {"": first_rows(_text_of(data, code_page, where), where)}


def refuse_if_large(size: int, where: str) -> None:
    if size > MAX_BYTES:
        fix = "Export fewer rows or columns."
        raise SourceMisconfigured(f"{where} is over {MAX_BYTES >> 20} MB. {fix}")


def _text_of(data: bytes, code_page: str | None, where: str) -> TextFile:
    for signature, what in _NO_TABLES.items():
        if data.startswith(signature):
            raise SourceMisconfigured(f"{where} is {what}. Export the records as CSV or xlsx.")
    if data.endswith(bytes(8)):  # A copy sets the size first, and fills it in afterwards.
        raise SourceUnavailable(f"{where} ends in zeros. It may be in the middle of a save.")
    return TextFile(data, code_page)


def _looks_cut(table: Table, column: int | None, before: ParsedFile | None) -> bool:
    """Tell whether a last row without a line break was cut short, or is just saved that way."""
    last = table.rows[len(table) - 1]
    if before and before.is_text and not before.ends_open and len(table) < len(before.table):
        return True
    if column is None:
        return False
    earlier = before.table.rows_of(str(last[0])) if before else []
    if before and before.table and column == 0:  # Half an id finds no earlier row.
        earlier.append(before.table.rows[len(before.table) - 1])
    cell, known = str(last[column]), {str(row[column]) for row in earlier}
    if column == table.status_place and cell:
        known.update(str(row[column]) for row in islice(table.rows, len(table) - 1))
    return cell not in known and any(each.startswith(cell) for each in known)
