"""A file or a Google Sheet, read before any of its columns is declared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from sayso.cli.connect import ask_for_grant
from sayso.cli.wizard import oauth
from sayso.cli.wizard.columns import REQUIRED
from sayso.cli.wizard.columns.sheet import Sheet
from sayso.cli.wizard.dialogue import Dialogue, Question
from sayso.cli.wizard.paths import existing_file
from sayso.cli.wizard.plan import RECORDS, Plan
from sayso.config import Config
from sayso.errors import SaysoError
from sayso.records import google_sheet
from sayso.records.formats.parser import refuse_if_large, rows_by_sheet
from sayso.records.rows.layout import Row
from sayso.records.sign_in import StoredGrants

_KEY = Question(
    "--service-account-file",
    "A service account's key file, or me to sign in as yourself",
    "Sayso reads a Google Sheet either as you, or as a service account, whose keys many Workspace "
    "organisations forbid. For a key, enable the Google Sheets API at "
    "https://console.cloud.google.com, make a service account and download its JSON key. Share "
    "the sheet with that account's address, as a viewer.",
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
    question = replace(_KEY, default="me") if dialogue.has_person else _KEY
    grants = None
    if key := dialogue.ask(question, partial(_key_file, dialogue)):
        settings["service_account_file"] = plan.path(key)
    else:
        settings |= oauth.sheet_settings(dialogue, plan)
        grants = _sign_in(plan, settings)
    tab = dialogue.ask(_TAB, partial(_range_of, plan, settings))
    rows = google_sheet.whole_rows(_validated(plan, settings | {"range": tab}), grants)
    return Source(settings | {"range": tab}, _sheets({"": rows}))


def _key_file(dialogue: Dialogue, text: str) -> Path | None:
    return None if dialogue.has_person and text.lower() == "me" else existing_file(text)


def _sign_in(plan: Plan, settings: Mapping[str, Any]) -> StoredGrants:
    """Until the files are written, the grant lies in the state folder of trials."""
    plan.sheet_grant = ask_for_grant(_validated(plan, settings).app())
    config = _trial(plan, settings)
    oauth.store_sheet_grant(plan, config)
    return StoredGrants(config, RECORDS, None)


def _range_of(plan: Plan, settings: dict[str, str], tab: str) -> str:
    _validated(plan, settings | {"range": tab})
    return tab


def _validated(plan: Plan, settings: Mapping[str, Any]) -> Any:
    return _trial(plan, settings).records[RECORDS]


def _trial(plan: Plan, settings: Mapping[str, Any]) -> Config:
    any_columns = {"columns": {part: part for part in REQUIRED}}
    return plan.trial(records={RECORDS: {**settings, **any_columns}})


def _sheets(rows: Mapping[str, Iterable[Row]]) -> list[Sheet]:
    sheets = [sheet for name in rows if (sheet := Sheet.of(name, rows[name])).columns]
    if not sheets:
        raise ValueError(
            "no row there names three columns or more. Sayso needs a header row, with columns "
            "for the order's number, its status and the customer's address"
        )
    return sheets
