"""Tables saved as spreadsheets save them, and what else the tests of whole sources share."""

import csv
import io
import os
import re
import sys
import time
from dataclasses import dataclass
from datetime import date
from functools import cache
from unittest.mock import patch

import openpyxl
import xlwt
from odf import table, text
from odf.opendocument import OpenDocumentSpreadsheet

from sayso.desk.record import Record
from sayso.records import file
from sayso.records.clock import Clock
from tests.support.commands import sayso_command
from tests.support.mailboxes import consent_in_a_browser

COLUMNS = {"id": "request_id", "status": "status", "contacts": "email", "name": "customer"}
HEADER = ["request_id", "customer", "email", "status"]
ZOE_ROW = [1042, "Zoë Example", "zoe@customer.example", "in review"]
ZOE = Record("1042", "in review", ("zoe@customer.example",), "Zoë Example")


@dataclass
class Formatted:
    value: float
    code: str
    shown: str


class SteppedTime(Clock):
    def __init__(self):
        self.seconds = 0.0

    def now(self):
        return self.seconds

    def sleep(self, seconds):
        self.advance(seconds)

    def advance(self, seconds):
        self.seconds += seconds


def save(path, content, age=60):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    os.utime(path, (int(time.time()) - age,) * 2)


def source_of(path, content=None, **settings):
    if content is not None:
        save(path, content)
    return file.Source(file.Settings(kind="file", path=path, **{"columns": COLUMNS} | settings))


def connect(site, name, *options):
    """Signs in as a person would whose browser is on another machine."""

    def paste():
        return consent_in_a_browser(re.findall(r"http\S+/authorize\S+", sys.stderr.getvalue())[-1])

    with patch("builtins.input", paste):
        return sayso_command(site, "connect", name, "--no-browser", *options)


def as_csv(rows, **dialect):
    written = io.StringIO()
    csv.writer(written, **dialect).writerows(rows)
    return written.getvalue()


def as_xlsx(rows=None, *, hidden=(), merged=(), far_cell=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, its_rows in (sheets or {"Sheet1": rows}).items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row, column, value in _cells(its_rows):
            cell = sheet.cell(row + 1, column + 1, getattr(value, "value", value))
            if isinstance(value, Formatted):
                cell.number_format = value.code
        for cells in merged:
            sheet.merge_cells(cells)
        if far_cell:
            sheet[far_cell] = "x"
    return _bytes(book)


def as_xls(rows):
    book = xlwt.Workbook()
    book.add_sheet("Empty")
    sheet = book.add_sheet("Übersicht")
    for row, column, value in _cells(rows):
        code = "DD/MM/YY" if isinstance(value, date) else getattr(value, "code", "General")
        sheet.write(row, column, getattr(value, "value", value), _xls_style(code))
    return _bytes(book)


def as_ods(rows, repeated=1):
    book, sheet = OpenDocumentSpreadsheet(), table.Table(name="Sheet1")
    for values in rows:
        row = table.TableRow(numberrowsrepeated=repeated)
        for value in values or [None]:
            cell = table.TableCell(numbercolumnsrepeated=repeated, **_typed(value))
            if value is not None:
                cell.addElement(text.P(text=getattr(value, "shown", str(value))))
            row.addElement(cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    return _bytes(book)


@cache
def _xls_style(code):
    return xlwt.easyxf(num_format_str=code)


def _typed(value):
    if isinstance(value, date):
        return {"valuetype": "date", "datevalue": value.isoformat()}
    if isinstance(value, int | float | Formatted):
        kind = "percentage" if "%" in getattr(value, "code", "") else "float"
        return {"valuetype": kind, "value": getattr(value, "value", value)}
    return {} if value is None else {"valuetype": "string"}


def _cells(rows):
    for row, values in enumerate(rows):
        yield from ((row, column, each) for column, each in enumerate(values) if each is not None)


def _bytes(book):
    written = io.BytesIO()
    book.save(written)
    return written.getvalue()
