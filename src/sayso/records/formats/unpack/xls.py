"""An xls sheet's number formats."""

import sys

import xlrd

from sayso.records.formats.unpack import Position, Refusal
from sayso.records.formats.unpack.number_formats import Formatter, formatter_of


def open_book(data: bytes) -> xlrd.Book:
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


def formatters(book: xlrd.Book, name: str) -> dict[Position, Formatter]:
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
