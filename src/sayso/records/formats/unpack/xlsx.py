"""An xlsx sheet's number formats, and its formulas that have no result.

With openpyxl, which needs two passes for this, a large sheet took over twenty times as long.
"""

import posixpath
import re
from xml.etree.ElementTree import fromstring
from xml.parsers import expat
from zipfile import ZipFile

from sayso.records.formats.unpack import UNCALCULATED, Position
from sayso.records.formats.unpack.number_formats import Formatter, formatter_of

_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")
_BUILT_IN = {9: "0%", 10: "0.00%"}
_STEP = 1 << 20


def formatters(archive: ZipFile, sheet: str) -> dict[Position, Formatter]:
    part, styles = _part_of(archive, sheet), _styles(archive)
    cells = _Cells(styles)
    if styles or _has_formulas(archive, part):
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = cells.start, cells.end
        parser.CharacterDataHandler = cells.text
        parser.ParseFile(archive.open(part))
    return cells.found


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
    codes = _BUILT_IN | {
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
            if _FORMULA.search(tail + chunk):
                return True
            tail = chunk[-20:]
    return False


class _Cells:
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


def _uncalculated(_: object) -> object:
    return UNCALCULATED


def _column_of(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789").upper():
        number = number * 26 + ord(letter) - ord("@")
    return number - 1
