"""Asks for the records, shows how they are understood, and takes corrections."""

import io
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sayso.cli.record_report import describe_source
from sayso.cli.sign_in import ask_for_grant
from sayso.cli.wizard import oauth, shop
from sayso.cli.wizard.dialogue import Dialogue, GoBack, Question, existing_file, missing
from sayso.cli.wizard.plan import DESK, MAILBOX, RECORDS, Plan
from sayso.config import Config
from sayso.config.section import did_you_mean
from sayso.desk.record import Record
from sayso.errors import SaysoError
from sayso.records import google_sheet, open_sources
from sayso.records.column_guessing import REQUIRED, Column, Sheet, guess_columns, has_line_items
from sayso.records.detail_guessing import guess_details
from sayso.records.rows.layout import Row, column_key
from sayso.records.sign_in import LazyTokenStore
from sayso.records.tables.parser import refuse_if_large, rows_by_sheet
from sayso.text import visible

_KEY = Question(
    "--service-account-file",
    "A service account's key file, or me to sign in as yourself",
    "Sayso reads a Google Sheet either as you, or as a service account, whose keys many Workspace "
    "organisations forbid. For a key, enable the Google Sheets API at "
    "https://console.cloud.google.com, make a service account and download its JSON key. Share "
    "the sheet with that account's address, as a viewer.",
    remembers=True,
)
_TAB = Question("--sheet", "The name of the tab with the orders", remembers=True)

_SAMPLE_ROWS = 4
_NONE = "none"
_RECORDS = Question(
    "--records",
    f"The spreadsheet, {', '.join(shop.KINDS)}, or {_NONE}",
    'To answer "where is my order?", Sayso needs your orders. Drag a CSV, Excel or ods file into '
    "this window, paste a Google Sheet's link, or type your kind of shop. If you have none, or "
    f"want only the gate for an AI agent, type {_NONE}.",
    remembers=True,
)
_MEANINGS = {
    "id": "the number that customers cite",
    "status": "the status",
    "contacts": "the customer's address",
    "name": "the name for the greeting",
    "date": "the day of the order",
}
_DETAILS = {
    "shipped_on": "the day on which the order left",
    "delivered_on": "the day on which it really arrived",
    "estimated_on": "the day by which it should arrive",
    "cancelled_on": "the day on which it was cancelled",
    "refunded_on": "the day of a refund",
    "carrier": "the carrier",
    "tracking_number": "the tracking number",
    "tracking_url": "the tracking link",
    "items": "the items",
    "quantity": "the quantity of the row's item",
    "item_status": "the shipping status of the row's item",
    "total": "the whole order's total",
    "refunded": "the amount that was refunded",
    "currency": "the currency",
    "address": "the delivery address (several with commas)",
    "invoice": "the invoice's link or PDF",
}
_NO_ADDRESSES = (
    "no column holds mail addresses, and Sayso answers only an address that is on the order. "
    "Add such a column, or export again with it. Etsy's own export has none"
)


def ask_for_records(dialogue: Dialogue, plan: Plan) -> None:
    """Adds the records and their desk to the plan, unless only the gate is wanted."""

    def read(typed: str) -> _Source | None:
        """Returns a table whose columns are still to be chosen, if that is what was given."""
        if typed.lower() in shop.KINDS:
            shop.ask_for_shop(dialogue, plan, typed.lower())
            return None
        return None if typed.lower() == _NONE else _open_source(dialogue, plan, typed)

    while True:
        try:
            source = dialogue.ask(_RECORDS, read)
            if source is None or _ColumnQuestions(dialogue, plan, source).ask_all():
                return
        except GoBack:
            continue
        except ValueError as error:
            dialogue.reject(_RECORDS.flag, error)


@dataclass(frozen=True)
class _Source:
    """A file or a Google Sheet, read before any of its columns is declared."""

    settings: dict[str, Any]  # All but the columns and the sheet.
    sheets: list[Sheet]
    names_sheet: bool = False


class _ColumnQuestions:
    """Shows the guessed columns of one source, and lets a person change them."""

    def __init__(self, dialogue: Dialogue, plan: Plan, source: _Source) -> None:
        self._dialogue = dialogue
        self._plan = plan
        self._source = source
        self._sheet = self._choose_sheet()
        self._chosen = {part: [column] for part, column in guess_columns(self._sheet).items()}
        self._doubtful: dict[str, Column] = {}
        self._has_listed = False

    def ask_all(self) -> bool:
        """Adds the records and their desk to the plan. Returns False if another file is wanted."""
        if self._sheet.has_rows and not any(c.share_of_addresses for c in self._sheet.columns):
            raise ValueError(_NO_ADDRESSES)
        for part in REQUIRED:
            if part not in self._chosen or _flag(part) in self._dialogue.flags:
                self._ask_for(part)
        self._guess_the_rest()
        for part in _MEANINGS:
            if _flag(part) in self._dialogue.flags:
                self._ask_for(part)
        while (answer := self._confirm()) not in ("yes", "file"):
            for part in {"no": _MEANINGS, "details": _DETAILS}.get(answer, [answer]):
                self._ask_for(part)
        if answer == "yes":
            self._plan.add(**self._sections())
        return answer == "yes"

    def _guess_the_rest(self) -> None:
        """Guesses the details first, or "Carrier name" might be taken for the customer's."""
        required = {part: self._chosen[part] for part in REQUIRED}
        details = guess_details(self._sheet, {part: each[0] for part, each in required.items()})
        taken = [column for columns in details.columns.values() for column in columns]
        rest = replace(self._sheet, columns=[c for c in self._sheet.columns if c not in taken])
        others = {part: [column] for part, column in guess_columns(rest).items()}
        self._chosen = others | required | details.columns
        self._doubtful = details.doubtful

    def _choose_sheet(self) -> Sheet:
        sheets = self._source.sheets
        likely = [each for each in sheets if guess_columns(each).keys() >= set(REQUIRED)] or sheets
        if len(likely) == 1:
            return likely[0]
        names = [each.name for each in likely]
        self._dialogue.say(f"Several sheets may hold the orders: {', '.join(names)}.")

        def read(text: str) -> Sheet:
            for sheet in sheets:
                if sheet.name.strip().casefold() == text.casefold():
                    return sheet
            raise ValueError(f"there is no such sheet.{did_you_mean(text, names)}")

        # One may be an archive, so a script must say which.
        default = names[0] if self._dialogue.is_interactive else None
        return self._dialogue.ask(Question("--sheet", "Which one", default=default), read)

    def _confirm(self) -> str:
        try:
            self._show()
        except SaysoError as error:
            self._dialogue.reject(_RECORDS.flag, error)
            prompt = "Mend the file and press Enter, or type columns or file"
            answer = self._dialogue.choose(
                Question("", prompt, default="again"), "again", "columns", "file"
            )
            return self._confirm() if answer == "again" else answer.replace("columns", "no")
        changes = (*_MEANINGS, "details", "file")
        prompt = f"Is that right? (yes, no, or what to change: {', '.join(changes)})"
        choices = ("yes", "no", *changes, *_DETAILS)
        return self._dialogue.choose(Question("", prompt, default="yes"), *choices)

    def _show(self) -> None:
        config = self._plan.validate(**self._sections())
        sources = open_sources(config)
        lines = describe_source(config, sources, RECORDS, replies=1, left_out=self._doubtful)
        self._dialogue.show("\n".join(["", *lines, ""]))
        if records := list(islice(sources[RECORDS].sample(), _SAMPLE_ROWS)):
            self._dialogue.show(_table(records))

    def _ask_for(self, part: str) -> None:
        dialogue, flag = self._dialogue, _flag(part)
        if flag not in dialogue.flags and not self._has_listed:
            self._has_listed = True
            dialogue.show("\n".join(_listed(self._sheet)))
        if flag not in dialogue.flags and not dialogue.is_interactive:
            raise missing(f"{flag}, for {_MEANINGS[part]}")
        now = ", ".join(each.name for each in self._chosen.get(part, ()))
        is_optional = part not in REQUIRED
        meaning = (_MEANINGS | _DETAILS)[part]
        prompt = f"Which column has {meaning}" + (f", or {_NONE}" if is_optional else "")
        question = Question(flag, prompt, default=now or (_NONE if is_optional else None))
        self._chosen[part] = dialogue.ask(question, partial(self._columns_named, part))
        chosen = self._chosen[part]
        self._doubtful = {k: c for k, c in self._doubtful.items() if k != part and c not in chosen}

    def _columns_named(self, part: str, text: str) -> list[Column]:
        if part not in REQUIRED and text.lower() == _NONE:
            return []
        is_one = part not in ("contacts", "address") or column_key(text) in self._by_name
        found = list(map(self._column_named, [text] if is_one else text.split(",")))
        for column in found if part == "contacts" else ():
            if column.filled and not column.share_of_addresses:
                raise ValueError(f"'{column.name}' holds no mail addresses. Choose another")
        return found

    @property
    def _by_name(self) -> dict[str, Column]:
        return {column_key(each.name): each for each in self._sheet.columns}

    def _column_named(self, text: str) -> Column:
        numbered = {str(number): each for number, each in enumerate(self._sheet.columns, 1)}
        if column := (numbered | self._by_name).get(column_key(text)):
            return column
        hint = did_you_mean(text, (each.name for each in self._sheet.columns), 0.5)
        raise ValueError(f"there is no such column. Give its name or its number.{hint}")

    def _sections(self) -> dict[str, Any]:
        parts = _MEANINGS | _DETAILS
        names = {part: [each.name for each in self._chosen.get(part, ())] for part in parts}
        settings = self._source.settings | {
            "sheet": self._sheet.name if self._source.names_sheet else None,
            "columns": {
                p: each[0] if len(each) == 1 else each or None for p, each in names.items()
            },
            "line_items": has_line_items(self._sheet, self._chosen["id"][0]) or None,
        }
        desk = {"mailbox": MAILBOX, "records": RECORDS}
        return {"records": {RECORDS: settings}, "desks": {DESK: desk}}


def _flag(part: str) -> str:
    return f"--{part}-column"


def _listed(sheet: Sheet) -> Iterable[str]:
    yield "\nThe columns are:"
    for number, column in enumerate(sheet.columns, 1):
        examples = ", ".join(islice(dict.fromkeys(column.filled), 2))
        yield f"{number:>4}  {column.name[:30]:<30}  {examples[:40]}".rstrip()


def _table(records: list[Record]) -> str:
    table = Table(*_MEANINGS, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 2))
    for each in records:
        cells = (each.id, each.status, ", ".join(each.contacts), each.name, each.made_on or "")
        table.add_row(*(Text(visible(str(cell))[:60]) for cell in cells))
    drawn = io.StringIO()
    Console(file=drawn, width=shutil.get_terminal_size().columns, color_system=None).print(table)
    return drawn.getvalue()


def _open_source(dialogue: Dialogue, plan: Plan, typed: str) -> _Source:
    if typed.startswith("https://docs.google.com/"):
        return _open_google_sheet(dialogue, plan, typed)
    if typed.startswith(("https://", "http://")):
        raise ValueError("only a Google Sheet can be given by its link. Download the file")
    return _open_file(dialogue, plan, existing_file(typed))


def _open_file(dialogue: Dialogue, plan: Plan, file: Path) -> _Source:
    # These flags count for one try only, since either may be what is wrong.
    sheet, encoding = (dialogue.flags.pop(flag, None) for flag in ("--sheet", "--encoding"))
    settings = {"kind": "file", "path": plan.path(file), "encoding": encoding}
    _validated(plan, settings)
    try:
        refuse_if_large(file.stat().st_size, str(file))
        rows = rows_by_sheet(file.read_bytes(), sheet, encoding, str(file))
    except OSError as error:
        raise SaysoError(f"Cannot read {file}: {error.strerror}.") from None
    return _Source(settings, _sheets(rows), names_sheet=len(rows) > 1 or bool(sheet and any(rows)))


def _open_google_sheet(dialogue: Dialogue, plan: Plan, link: str) -> _Source:
    settings = {"kind": "google_sheet", "spreadsheet": link, "range": "A1"}
    _validated(plan, settings | {"service_account_file": "key.json"})  # Before more is asked.
    question = replace(_KEY, default="me") if dialogue.is_interactive else _KEY
    token_store = None
    if key := dialogue.ask(question, partial(_key_file, dialogue)):
        settings["service_account_file"] = plan.path(key)
    else:
        settings |= oauth.sheet_settings(dialogue, plan)
        token_store = _sign_in(plan, settings)
    tab = dialogue.ask(_TAB, partial(_range_of, plan, settings))
    rows = google_sheet.whole_rows(_validated(plan, settings | {"range": tab}), token_store)
    return _Source(settings | {"range": tab}, _sheets({"": rows}))


def _key_file(dialogue: Dialogue, text: str) -> Path | None:
    return None if dialogue.is_interactive and text.lower() == "me" else existing_file(text)


def _sign_in(plan: Plan, settings: Mapping[str, Any]) -> LazyTokenStore:
    """Signs in for a sheet. Until the files are written, the grant is in the scratch folder."""
    plan.sheet_grant = ask_for_grant(_validated(plan, settings).app())
    config = _config_with(plan, settings)
    oauth.store_sheet_grant(plan, config)
    return LazyTokenStore(config, RECORDS, None)


def _range_of(plan: Plan, settings: dict[str, str], tab: str) -> str:
    _validated(plan, settings | {"range": tab})
    return tab


def _validated(plan: Plan, settings: Mapping[str, Any]) -> Any:
    return _config_with(plan, settings).records[RECORDS]


def _config_with(plan: Plan, settings: Mapping[str, Any]) -> Config:
    any_columns = {"columns": {part: part for part in REQUIRED}}
    return plan.validate(records={RECORDS: {**settings, **any_columns}})


def _sheets(rows: Mapping[str, Iterable[Row]]) -> list[Sheet]:
    sheets = [sheet for name in rows if (sheet := Sheet.of(name, rows[name])).columns]
    if not sheets:
        raise ValueError(
            "no row there names three columns or more. Sayso needs a header row, with columns "
            "for the order's number, its status and the customer's address"
        )
    return sheets
