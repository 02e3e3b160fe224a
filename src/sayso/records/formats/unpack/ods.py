"""An ods sheet's numbers that are shown as more than their value. The file holds that text."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from sayso.records.formats.unpack import MAX_CELLS, Position, Refusal
from sayso.records.formats.unpack.number_formats import Formatter

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_PLAIN_NUMBER = re.compile(r"[1-9][\d\s'’]*|0|.*[.,]\d.*|-.*")


def formatters(archive: ZipFile, sheet: str) -> dict[Position, Formatter]:
    found: dict[Position, Formatter] = {}
    for name, rows, columns, cell in _filled_cells(archive):
        if name == sheet and (shown := _shown(cell)):
            found.update(dict.fromkeys(product(rows, columns), partial(_instead, shown)))
    return found


def refuse_if_large(archive: ZipFile) -> None:
    """A few bytes can say that a cell is repeated a million times each way."""
    if any(rows.stop * columns.stop > MAX_CELLS for _, rows, columns, _ in _filled_cells(archive)):
        raise Refusal("large")


def _filled_cells(archive: ZipFile) -> Iterator[tuple[str | None, range, range, Element]]:
    """Each with its sheet's name, and the rows and columns over which it is repeated."""
    name, rows = None, range(0)
    for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag == f"{_TABLE}table":
            name, rows = element.get(f"{_TABLE}name"), range(0)
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            rows, columns = _after(rows, element, "rows"), range(0)
            for cell in element:
                columns = _after(columns, cell, "columns")
                if cell.get(f"{_OFFICE}value-type"):
                    yield name, rows, columns, cell
            element.clear()


def _after(last: range, element: Element, what: str) -> range:
    return range(last.stop, last.stop + int(element.get(f"{_TABLE}number-{what}-repeated", 1)))


def _shown(cell: Element) -> str | None:
    kind = cell.get(f"{_OFFICE}value-type")
    if kind not in ("float", "percentage"):
        return None
    text = "".join(part for line in cell.iterfind("{*}p") for part in line.itertext())
    if kind == "percentage":
        return text.replace(",", ".").replace("\xa0", "").replace(" ", "")
    value = float(cell.get(f"{_OFFICE}value", "nan"))
    if not value.is_integer() or value >= 1e15 or _PLAIN_NUMBER.fullmatch(text):
        return None
    return text if re.sub(r"\D", "", text).endswith(str(int(value))) else None


def _instead(shown: str, _: object) -> object:
    return shown
