"""A file or a Google Sheet, read before any of its columns is declared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sayso.cli.wizard.columns import REQUIRED
from sayso.cli.wizard.columns.sheet import Sheet
from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.paths import existing_file
from sayso.cli.wizard.plan import RECORDS, Plan
from sayso.errors import SaysoError
from sayso.records import google_sheet
from sayso.records.formats.parser import refuse_if_large, rows_by_sheet
from sayso.records.rows.layout import Row

_KEY = Question(
    "--service-account-file",
    "The key's file",
    "Sayso reads a Google Sheet as a service account. At https://console.cloud.google.com, enable "
    "the Google Sheets API, make a service account and download its JSON key. Share the sheet "
    "with that account's address, as a viewer.",
    is_kept=True,
)
_TAB = Question("--sheet", "The name of the tab with the orders", is_kept=True)


@dataclass(frozen=True)
class Source:
    settings: dict[str, Any]  # All but the columns and the sheet.
    sheets: list[Sheet]
    names_sheet: bool = False


def open_source(dialogue: Dialogue, plan: Plan, typed: str) -> Source:
    if typed.startswith("https://docs.google.com/"):
        return _google_sheet(dialogue, plan, typed)
    if typed.startswith(("https://", "http://")):
        raise ValueError("only a Google Sheet can be given by its link. Download the file")
    return _file(dialogue, plan, existing_file(typed))


def _file(dialogue: Dialogue, plan: Plan, file: Path) -> Source:
    # Each is for one file. If it is at fault, the next try goes without it.
    sheet, encoding = (dialogue.flags.pop(flag, None) for flag in ("--sheet", "--encoding"))
    settings = {"kind": "file", "path": plan.path(file), "encoding": encoding}
    _validated(plan, settings)
    try:
        refuse_if_large(file.stat().st_size, str(file))
        rows = rows_by_sheet(file.read_bytes(), sheet, encoding, str(file))
    except OSError as error:
        raise SaysoError(f"Cannot read {file}: {error.strerror}.") from None
    return Source(settings, _sheets(rows), names_sheet=len(rows) > 1 or bool(sheet and any(rows)))


def _google_sheet(dialogue: Dialogue, plan: Plan, link: str) -> Source:
    settings = {"kind": "google_sheet", "spreadsheet": link, "range": "A1"}
    _validated(plan, settings | {"service_account_file": "key.json"})  # Before more is asked.
    settings["service_account_file"] = plan.path(dialogue.ask(_KEY, existing_file))
    tab = dialogue.ask(_TAB, partial(_range_of, plan, settings))
    rows = google_sheet.whole_rows(_validated(plan, settings | {"range": tab}))
    return Source(settings | {"range": tab}, _sheets({"": rows}))


def _range_of(plan: Plan, settings: dict[str, str], tab: str) -> str:
    _validated(plan, settings | {"range": tab})
    return tab


def _validated(plan: Plan, settings: Mapping[str, Any]) -> Any:
    any_columns = {"columns": {part: part for part in REQUIRED}}
    return plan.trial(records={RECORDS: {**settings, **any_columns}}).records[RECORDS]


def _sheets(rows: Mapping[str, Iterable[Row]]) -> list[Sheet]:
    sheets = [sheet for name in rows if (sheet := Sheet.of(name, rows[name])).columns]
    if not sheets:
        raise ValueError(
            "no row there names three columns or more. Sayso needs a header row, with columns "
            "for the order's number, its status and the customer's address"
        )
    return sheets
