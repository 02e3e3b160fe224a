"""A workbook's cells: values from calamine, and from the file itself what calamine leaves out."""

import io
import marshal
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from functools import partial
from itertools import chain, islice, repeat
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from sayso.memory import limit_memory
from sayso.records.tables import unpack
from sayso.records.tables.unpack import MAX_MEMORY_BYTES, Position, Refusal, Sheet, number_formats
from sayso.records.tables.unpack.number_formats import Formatter

_MAX_PARTS = 10_000
_MAX_OUTPUT_BYTES = 200 * 1024 * 1024  # One shared string can fill a million cells.
_ROWS_PER_CHUNK = 200

Formatters = Mapping[Position, Formatter]


def sheets_in(data: bytes, wanted: str) -> Iterator[Sheet]:
    """Yield the worksheets. If one is `wanted`, the others come without their rows."""
    formatters_of = _inspect(data)
    book, size = _open(data), 0
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = Sheet(about.name, about.visible != SheetVisibleEnum.Visible, [])
        if not wanted or unpack.is_named(about.name, wanted):
            rows = _rows(book.get_sheet_by_name(about.name), partial(formatters_of, about.name))
            while chunk := list(islice(rows, _ROWS_PER_CHUNK)):
                sheet.chunks.append(marshal.dumps(chunk))
                size += len(sheet.chunks[-1])
                if size > _MAX_OUTPUT_BYTES:
                    raise Refusal("large")
        yield sheet


def _output(data: bytes, sheet: str) -> bytes:
    try:
        return marshal.dumps([tuple(each) for each in sheets_in(data, sheet)])
    except Refusal as refusal:
        word = str(refusal)
    except MemoryError:
        word = "large"
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in calamine is no Exception.
        word = "large" if "exceed" in str(error).lower() else "damaged"
    return marshal.dumps(word)


def _open(data: bytes) -> CalamineWorkbook:
    try:
        return CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:  # Whatever the cause, it says that it cannot tell the format.
        if data.startswith(unpack.ZIP):
            number_formats.refuse_large_ods(ZipFile(io.BytesIO(data)))
        raise


def _inspect(data: bytes) -> Callable[[str], Formatters]:
    """Refuse an unsafe or locked file, and return what finds a sheet's formatters in it."""
    if data.startswith(unpack.OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Refusal("password")
        return partial(number_formats.xls_formatters, number_formats.open_xls(data))
    archive = ZipFile(io.BytesIO(data))
    parts, names = archive.infolist(), set(archive.namelist())
    if len(parts) > _MAX_PARTS or sum(each.file_size for each in parts) > unpack.MAX_UNPACKED_BYTES:
        raise Refusal("unpacks")
    if any(each.flag_bits & 1 for each in parts) or "encrypted-package" in names:
        raise Refusal("password")
    # This stops at each part's stated size, so a size that lies fails its checksum.
    if archive.testzip() is not None:
        raise Refusal("damaged")
    if "xl/workbook.xml" in names:
        return partial(number_formats.xlsx_formatters, archive)
    if "content.xml" in names:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise Refusal("password")
        return partial(number_formats.ods_formatters, archive)
    raise Refusal("archive")


def _rows(sheet: CalamineSheet, formatters: Callable[[], Formatters]) -> Iterator[list[object]]:
    if sheet.start is None or sheet.end is None:
        return
    height, width = sheet.end[0] + 1, sheet.end[1] + 1
    if height * width > unpack.MAX_CELLS:
        raise Refusal("large")
    by_row: dict[int, list[tuple[int, Formatter]]] = defaultdict(list)
    for (number, column), formatter in formatters().items():
        by_row[number].append((column, formatter))
    merged, above = _merged_downwards(sheet, height, width), [""] * width
    for number, cells in enumerate(_from_a1(sheet, height, width, max(by_row, default=0))):
        row = [cell if isinstance(cell, str) else _for_the_pipe(cell) for cell in cells]
        for column, formatter in by_row.pop(number, ()):
            if column < width:
                row[column] = formatter(row[column])
        for column in merged.pop(number, ()):
            row[column] = above[column]
        yield row
        above = row  # type: ignore[assignment]


def _from_a1(
    sheet: CalamineSheet, height: int, width: int, last_formatted: int
) -> Iterable[list[object]]:
    """Pad the rows: calamine leaves out empty columns on the left, and rows of bare formulas."""
    rows: Iterator[list[object]] = ([*[""] * (width - len(row)), *row] for row in sheet.iter_rows())
    return chain(rows, repeat([""] * width, max(0, last_formatted + 1 - height)))


def _merged_downwards(sheet: CalamineSheet, height: int, width: int) -> dict[int, list[int]]:
    """Return, for each row, the columns in which it shows the cell above."""
    columns = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if left < width:
            for number in range(top + 1, min(bottom + 1, height)):
                columns[number].append(left)
    return columns


def _for_the_pipe(cell: object) -> object:
    if isinstance(cell, bool):
        return str(cell).upper()  # As a spreadsheet writes it into CSV.
    if isinstance(cell, date | time | timedelta):
        return str(cell).removesuffix(" 00:00:00").encode()
    return float(cell) if isinstance(cell, int) else cell


if __name__ == "__main__":
    limit_memory(MAX_MEMORY_BYTES)  # calamine fills in every cell up to the farthest one.
    sys.stdout.buffer.write(_output(sys.stdin.buffer.read(), sys.argv[1]))
