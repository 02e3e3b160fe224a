"""Reads what calamine leaves out: number formats such as 00000, "SO-"0000 and 0%.

Each kind of workbook has a function that maps a sheet's cells to their formatters.
"""

import posixpath
import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from xml.parsers import expat
from zipfile import ZipFile

import xlrd

from sayso.records.tables.unpack import MAX_CELLS, UNCALCULATED, Position, Refusal

Formatter = Callable[[object], object]  # From a cell's value to what its owner sees.

_TOKEN = re.compile(r'"([^"]*)"|\\(.)|[_*].|\[[^\]$]*\]|\[\$([^\]-]*)[^\]]*\]|(.)')
_PERCENT = re.compile(r"[#,0]+(?:\.(0+))?(?:\\? )?%")
_DIGIT = None

_XLSX_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_XLSX_BUILT_IN = {9: "0%", 10: "0.00%"}
_STEP = 1 << 20

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_PLAIN_NUMBER = re.compile(r"[1-9][\d\s'’]*|0|.*[.,]\d.*|-.*")


def formatter_of(code: str) -> Formatter | None:
    """Parse a format's code. None if it leaves a number as it is, or only rounds or groups it."""
    code = code.partition(";")[0]
    if percent := _PERCENT.fullmatch(code):
        return partial(_as_percent, len(percent[1] or ""))
    parts: list[str | None] = []
    for quoted, escaped, currency, bare in _TOKEN.findall(code):
        if bare and bare not in "0#-/ ()+:":
            return None
        parts += [_DIGIT] if bare in ("0", "#") else [quoted + escaped + currency + bare]
    zeros = sum(bare == "0" for *_, bare in _TOKEN.findall(code))
    has_text = "".join(filter(None, parts)).strip()
    return partial(_filled, parts, zeros) if _DIGIT in parts and (zeros > 1 or has_text) else None


def xlsx_formatters(archive: ZipFile, sheet: str) -> dict[Position, Formatter]:
    """Find an xlsx sheet's formatted cells, and its formulas that have no result.

    It reads the XML itself. With openpyxl, which needs two passes for this, a large sheet took over
    twenty times as long.
    """
    part, styles = _part_of(archive, sheet), _styles(archive)
    cells = _XlsxCells(styles)
    if styles or _has_formulas(archive, part):
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = cells.start, cells.end
        parser.CharacterDataHandler = cells.text
        parser.ParseFile(archive.open(part))
    return cells.found


class _XlsxCells:
    def __init__(self, styles: dict[str, Formatter]) -> None:
        self.found: dict[Position, Formatter] = {}
        self._styles = styles
        self._row = self._column = -1
        self._cell: dict[str, str] = {}
        self._inside = ""
        self._has_formula = self._has_value = False

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._inside = name = name.rpartition(":")[2]
        if name == "c":
            self._cell, self._has_formula, self._has_value = attributes, False, False
            self._column = _column_of(attributes["r"]) if "r" in attributes else self._column + 1
        elif name == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif name == "f":
            self._has_formula = True
        elif name in ("v", "is") and self._cell.get("t") in ("str", "inlineStr"):
            self._has_value = True  # Empty text is a result too.

    def text(self, _: str) -> None:
        self._has_value |= self._inside == "v"

    def end(self, name: str) -> None:
        self._inside = ""
        if name.rpartition(":")[2] != "c":
            return
        if self._has_formula and not self._has_value:
            self.found[self._row, self._column] = _uncalculated
        elif self._has_value and (formatter := self._styles.get(self._cell.get("s", "0"))):
            self.found[self._row, self._column] = formatter


def open_xls(data: bytes) -> xlrd.Book:
    try:
        return xlrd.open_workbook(
            file_contents=data,
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,  # Some shop systems write sectors that overlap.
            logfile=sys.stderr,  # Standard output carries the sheets.
        )
    except xlrd.XLRDError as error:
        raise Refusal("password" if "encrypted" in str(error) else "damaged") from None


def xls_formatters(book: xlrd.Book, name: str) -> dict[Position, Formatter]:
    """Find an xls sheet's formatted numbers."""
    codes = {key: each.format_str or "" for key, each in book.format_map.items()}
    styles = [formatter_of(codes.get(each.format_key, "")) for each in book.xf_list]
    if not any(styles):
        return {}
    sheet = book.sheet_by_name(name)
    return {
        (row, column): formatter
        for row in range(sheet.nrows)
        for column, kind in enumerate(sheet.row_types(row))
        if kind == xlrd.XL_CELL_NUMBER and (formatter := styles[sheet.cell_xf_index(row, column)])
    }


def ods_formatters(archive: ZipFile, sheet: str) -> dict[Position, Formatter]:
    """Find an ods sheet's numbers that are shown as more than their value, from its own text."""
    found: dict[Position, Formatter] = {}
    for name, rows, columns, cell in _ods_cells(archive):
        if name == sheet and (shown := _shown(cell)):
            found.update(dict.fromkeys(product(rows, columns), partial(_instead, shown)))
    return found


def refuse_large_ods(archive: ZipFile) -> None:
    """Refuse too many cells. A few bytes can repeat one a million times each way."""
    if any(rows.stop * columns.stop > MAX_CELLS for _, rows, columns, _ in _ods_cells(archive)):
        raise Refusal("large")


def _as_percent(decimals: int, value: object) -> object:
    return f"{value:.{decimals}%}" if isinstance(value, float) else value


def _filled(parts: list[str | None], zeros: int, value: object) -> object:
    if not (isinstance(value, float) and value.is_integer() and 0 <= value < 1e15):
        return value
    digits, first = list(str(int(value)).zfill(zeros)), parts.index(_DIGIT)
    shown = []
    for place, part in reversed(list(enumerate(parts))):
        if place == first:  # It takes all the digits that are left.
            shown.append("".join(digits))
        elif part is _DIGIT:
            shown.append(digits.pop() if digits else "")
        else:
            shown.append(part)
    return "".join(reversed(shown))


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    entry = next(each for each in sheets if each.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    path = posixpath.normpath(posixpath.join("/xl", target))[1:].lower()
    return next(name for name in archive.namelist() if name.lower() in (path, path[3:]))


def _styles(archive: ZipFile) -> dict[str, Formatter]:
    if "xl/styles.xml" not in archive.namelist():
        return {}
    root = fromstring(archive.read("xl/styles.xml"))
    codes = _XLSX_BUILT_IN | {
        int(each.attrib["numFmtId"]): each.get("formatCode", "")
        for each in root.iterfind("{*}numFmts/{*}numFmt")
    }
    return {
        str(number): formatter
        for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
        if (formatter := formatter_of(codes.get(int(style.get("numFmtId", 0)), "")))
    }


def _has_formulas(archive: ZipFile, part: str) -> bool:
    with archive.open(part) as file:
        tail = b""
        while chunk := file.read(_STEP):
            if _XLSX_FORMULA.search(tail + chunk):
                return True
            tail = chunk[-20:]
    return False


def _uncalculated(_: object) -> object:
    return UNCALCULATED


def _column_of(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = number * 26 + ord(letter) - ord("@")
    return number - 1


def _ods_cells(archive: ZipFile) -> Iterator[tuple[str | None, range, range, Element]]:
    """Yield each filled cell with its sheet's name, and the rows and columns that it covers."""
    name, rows = None, range(0)
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_ODS_TABLE}table":
            name, rows = element.get(f"{_ODS_TABLE}name"), range(0)
        elif event == "end" and element.tag == f"{_ODS_TABLE}table-row":
            rows, columns = _after(rows, element, "rows"), range(0)
            for cell in element:
                columns = _after(columns, cell, "columns")
                if cell.get(f"{_ODS_OFFICE}value-type"):
                    yield name, rows, columns, cell
            element.clear()


def _after(last: range, element: Element, what: str) -> range:
    return range(last.stop, last.stop + int(element.get(f"{_ODS_TABLE}number-{what}-repeated", 1)))


def _shown(cell: Element) -> str | None:
    kind = cell.get(f"{_ODS_OFFICE}value-type")
    if kind not in ("float", "percentage"):
        return None
    text = "".join(part for line in cell.iterfind("{*}p") for part in line.itertext())
    if kind == "percentage":
        return text.replace(",", ".").replace("\xa0", "").replace(" ", "")
    value = float(cell.get(f"{_ODS_OFFICE}value", "nan"))
    if not value.is_integer() or value >= 1e15 or _PLAIN_NUMBER.fullmatch(text):
        return None
    return text if re.sub(r"\D", "", text).endswith(str(int(value))) else None


def _instead(shown: str, _: object) -> object:
    return shown
