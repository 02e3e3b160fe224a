"""Chooses a workbook's sheet. Another process unpacks it, since a bad one can abort the reader."""

import marshal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from datetime import date

from sayso.config.records import RecordSettings
from sayso.config.section import did_you_mean
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.records.errors import Interrupted
from sayso.records.rows.layout import declared_columns, essential_columns
from sayso.records.tables import unpack
from sayso.records.tables.header import Body, Header, Numbered
from sayso.records.tables.unpack import Sheet

SIGNATURES = (unpack.ZIP, unpack.OLE)
MAX_SECONDS = 120

_UNPACK = (sys.executable, "-P", "-m", unpack.__name__)
_SMALLER = "Delete any stray cell far from the table, name the `sheet`, or save that sheet as CSV."
_PROBLEMS: dict[str, tuple[type[SourceUnavailable], str]] = {
    "password": (SourceMisconfigured, "is protected by a password. Save a copy without one."),
    "archive": (SourceMisconfigured, "is no xlsx, xls or ods workbook. Export it as one."),
    "damaged": (SourceUnavailable, "is damaged, or in the middle of a save. Save it again."),
    "unpacks": (
        SourceMisconfigured,
        f"unpacks to over {unpack.MAX_UNPACKED_BYTES >> 20} MB. Save its sheet as CSV.",
    ),
    "large": (SourceMisconfigured, f"spans too many cells to be read. {_SMALLER}"),
}


def read(data: bytes, settings: RecordSettings, sheet: str | None, where: str) -> tuple[Body, str]:
    """Return the rows below the header, and how a message names their sheet."""
    sheets, wanted = _unpacked(data, sheet, where), declared_columns(settings)
    chosen = _named(sheets, sheet, where) if sheet else _with_the_columns(sheets, wanted, where)
    where = f"{where} (sheet '{chosen.name}')"
    body = Header.among(chosen.rows(), wanted).below(chosen.rows(), where)
    return Body(body.header, _checked(body, essential_columns(settings), where)), where


def sheets_in(data: bytes, sheet: str | None, where: str) -> list[Sheet]:
    """Return the sheet that is named, or else the visible ones."""
    sheets = _unpacked(data, sheet, where)
    return [_named(sheets, sheet, where)] if sheet else [s for s in sheets if not s.is_hidden]


def _unpacked(data: bytes, sheet: str | None, where: str) -> list[Sheet]:
    try:
        done = subprocess.run(
            [*_UNPACK, sheet or ""], input=data, capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Interrupted(f"{where} takes over {MAX_SECONDS} seconds to read. {_SMALLER}") from None
    except OSError as error:
        problem = f"Cannot start a process to read {where}: {error.strerror}."
        raise Interrupted(f"{problem} Check the machine's limits, or save it as CSV.") from None
    if done.returncode and b"memory allocation" not in done.stderr:
        fix = "Check the machine's memory, or save its sheet as CSV."
        raise Interrupted(f"The process that reads {where} ended with {done.returncode}. {fix}")
    answer = "large" if done.returncode else marshal.loads(done.stdout)
    if isinstance(answer, str):
        kind, problem = _PROBLEMS[answer]
        raise kind(f"{where} {problem}")
    return [Sheet(*each) for each in answer]


def _named(sheets: list[Sheet], name: str, where: str) -> Sheet:
    alike = [each for each in sheets if unpack.is_named(each.name, name)]
    if len(found := [each for each in alike if each.name == name] or alike) == 1:
        return found[0]
    hint = did_you_mean(name, (each.name for each in sheets), 0.5)
    raise SourceMisconfigured(
        f"{where} has no sheet '{name}'.{hint} Set `sheet` to one of: {_names(sheets)}."
    )


def _with_the_columns(sheets: list[Sheet], wanted: Sequence[str], where: str) -> Sheet:
    """Choose the visible sheet that has most of the wanted columns.

    A sheet that lacks just one may be the right one with that column renamed, so it is never passed
    over for an archive that has them all.
    """
    found = {each.name: Header.among(each.rows(), wanted).found for each in sheets}
    whole = [each for each in sheets if found[each.name] == len(wanted)]
    shown = [each for each in sheets if not each.is_hidden]
    likely = [each for each in shown if found[each.name] >= len(wanted) - 1]
    if whole and len(likely) > 1:
        problem = "has several sheets that may hold the records"
        raise SourceMisconfigured(f"{where} {problem}. Set `sheet` to one of: {_names(likely)}.")
    if whole and not likely:
        problem = "has the columns only on a hidden sheet"
        raise SourceMisconfigured(f"{where} {problem}. Set `sheet` to one of: {_names(whole)}.")
    if not shown:
        raise SourceMisconfigured(
            f"{where} shows no sheet of cells. Check that it is the right file."
        )
    return max(shown, key=lambda each: found[each.name])


def _checked(body: Body, essential: Sequence[str], where: str) -> Iterator[Numbered]:
    places = body.header.places(where)
    for number, row in body.rows:
        for column, place in zip(body.header.wanted, places, strict=True):
            if row[place] is unpack.UNCALCULATED and column in essential:
                raise SourceMisconfigured(
                    f"{where}, row {number}: the formula under '{column}' was saved without its "
                    "result. Open the workbook in a spreadsheet and save it."
                )
        cells = [cell.decode() if isinstance(cell, bytes) else cell for cell in row]
        for place in (*places, *body.header.further):
            if cells[place] is unpack.UNCALCULATED:
                cells[place] = "?"  # It may have said "cancelled".
        if isinstance(row[places[0]], bytes):
            cells[places[0]] = date.min  # Any date: the table refuses an id that has become one.
        yield number, cells


def _names(sheets: list[Sheet]) -> str:
    return ", ".join(
        f"'{each.name[:40]}' (hidden)" if each.is_hidden else f"'{each.name[:40]}'"
        for each in sheets[:30]
    )
