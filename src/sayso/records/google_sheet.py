"""`kind: google_sheet`: a range of a Google spreadsheet, with its cells as they are shown."""

import re
from contextlib import closing
from functools import cache
from hashlib import sha256
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import AfterValidator, Field, SecretStr, ValidationError, model_validator

from sayso.config.section import HeldBy, LocalPath, config_error
from sayso.desk.record import SourceMisconfigured, SourceUnavailable
from sayso.net.api import Api, ApiResponse, Refused
from sayso.net.oauth.app import OAuthApp, TokenStore, google_app
from sayso.net.oauth.endpoint import ServiceAccount
from sayso.net.setting_types import SecureAddress
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.rows.layout import declared_columns
from sayso.records.sign_in import SignInSettings
from sayso.records.tables.header import Header
from sayso.records.tables.source import Poller, Quota, Snapshot, TableSource, refuse_if_emptied
from sayso.records.tables.table import Table
from sayso.roles import Role

MAX_BYTES = 50 * 1024 * 1024

_SCOPES = ("https://www.googleapis.com/auth/spreadsheets.readonly",)
_AS_SHOWN = {"majorDimension": "ROWS", "valueRenderOption": "FORMATTED_VALUE"}
_WITH_ITS_TAB = re.compile(r"'.+'|.+![$A-Z\d]+(:[$A-Z\d]+)?", re.IGNORECASE)
_ONE_CELL = re.compile(r"[A-Z]{1,3}\d+|R\d+C\d+", re.IGNORECASE)
_FIXES = {
    "INVALID_ARGUMENT": "Check `range`: its tab may have been renamed.",
    "FAILED_PRECONDITION": "If it is an Excel file in Drive, save it as a Google Sheet.",
    "NOT_FOUND": "Check `spreadsheet`.",
    "PERMISSION_DENIED": "Share the spreadsheet with the account that Sayso reads as, and enable "
    "the Google Sheets API in its Cloud project.",
}


def _spreadsheet_id(given: str) -> str:
    link = r"https://docs\.google\.com/spreadsheets/(?:u/\d+/)?d/([\w-]{10,200})(?:[/?#].*)?"
    match = re.fullmatch(rf"{link}|([\w-]{{10,200}})", given, re.ASCII)
    if match is None:
        raise ValueError("paste the spreadsheet's address from the browser, or its id")
    return match[1] or match[2]


class Settings(SignInSettings):
    spreadsheet: Annotated[str, AfterValidator(_spreadsheet_id)]
    """Its address or its id."""
    range: str = Field(min_length=1, max_length=200)
    """A tab's name, or A1 notation. It includes the header."""
    service_account_file: LocalPath | None = None
    """The JSON key of a service account, in place of a person's sign-in."""
    client_secret: Annotated[SecretStr | None, HeldBy(Role.SERVER, Role.COURIER, Role.CONSOLE)] = (
        None
    )
    """The secret of the OAuth client."""
    # Google allows an account 60, which the server and the courier share with any command.
    reads_per_minute: int = Field(default=25, ge=2, le=100_000)
    """For each process, over all the sources that one account reads."""
    api_url: SecureAddress = "https://sheets.googleapis.com"
    """Where the Sheets API is."""

    @model_validator(mode="after")
    def _signs_in_one_way(self) -> Self:
        for key in ("account", "client_id", "client_secret"):
            if self.service_account_file and getattr(self, key):
                raise config_error(
                    "a service account needs no such key. Remove one of the two.", key
                )
            if not self.service_account_file and not getattr(self, key):
                raise config_error("this key is missing. Add it, or `service_account_file`.", key)
        return self

    def app(self) -> OAuthApp | None:
        return google_app(self, "read", self.account, _SCOPES) if self.account else None


class Source(TableSource):
    def __init__(
        self, settings: Settings, token_store: TokenStore | None = None, clock: Clock = SYSTEM_CLOCK
    ) -> None:
        reader = f"{settings.api_url} {settings.service_account_file or settings.account}"
        quota = _quota_of(reader, settings.reads_per_minute, clock)
        read = _Range(settings, token_store, clock).read
        super().__init__(Poller(read, settings.refresh_seconds, quota, clock).current)


def whole_rows(
    settings: Settings, token_store: TokenStore | None = None
) -> list[list[str | float]]:
    """Read the range with all its columns, so that the owner can choose among them."""
    return _Range(settings, token_store, SYSTEM_CLOCK).whole_rows()


def _notations(given: str) -> list[str]:
    """List what `range` may mean in A1 notation, a tab first.

    Without quotes, Google takes Q4 for a cell of the first tab, and prefers a named range to the
    tab of that name.
    """
    if _WITH_ITS_TAB.fullmatch(given):
        return [given]
    tab = "'" + given.replace("'", "''") + "'"
    return [tab] if _ONE_CELL.fullmatch(given) else [tab, given]


@cache
def _quota_of(_reader: str, per_minute: int, clock: Clock) -> Quota:
    """Return the one quota that all sources of a Google account share."""
    return Quota(per_minute, clock)


class _Values(ApiResponse):
    range: str
    values: list[list[str | float]] = []  # noqa: RUF012


class _Range:
    def __init__(self, settings: Settings, token_store: TokenStore | None, clock: Clock) -> None:
        if settings.service_account_file:
            token_store = ServiceAccount(settings.service_account_file, clock.now)
        if token_store is None:
            raise ValueError("A sheet that is read by OAuth needs a token store.")
        app = google_app(settings, "read", settings.account or "", _SCOPES)
        base_url = f"{settings.api_url}/v4/spreadsheets/{settings.spreadsheet}"
        timeout = settings.timeout_seconds
        self._api = Api("Google Sheets", base_url, app, token_store, timeout=timeout, fixes=_FIXES)
        self._settings = settings
        self._where = f"The Google sheet '{settings.range}'"
        self._notations = _notations(settings.range)
        self._digest = b""
        self._table: Table | None = None

    def read(self) -> Snapshot:
        body = self._download()
        digest = sha256(body).digest()
        if self._table is None or digest != self._digest:
            table = self._parse(body)
            refuse_if_emptied(table, self._table)
            self._table, self._digest = table, digest
        return Snapshot(self._table)

    def _download(self) -> bytes:
        try:
            with closing(self._api):  # Google would close an idle connection first.
                body = self._values(*self._notations)
        except Refused as error:
            kind = SourceMisconfigured if error.code in _FIXES else SourceUnavailable
            raise kind(str(error)) from None
        if len(body) > MAX_BYTES:
            raise SourceMisconfigured(
                f"{self._where} is over {MAX_BYTES >> 20} MB. Narrow `range`."
            )
        return body

    def _values(self, notation: str, *others: str) -> bytes:
        try:
            path = f"values/{quote(notation, safe='')}"
            body = self._api.download(path, _AS_SHOWN, MAX_BYTES + 1)
        except Refused as error:
            if others and error.code == "INVALID_ARGUMENT":
                return self._values(*others)
            raise
        self._notations = [notation]
        return body

    def whole_rows(self) -> list[list[str | float]]:
        return self._rows_in(self._download())

    def _parse(self, body: bytes) -> Table:
        rows = self._rows_in(body)
        header = Header.among(rows, declared_columns(self._settings))
        return Table(self._settings, header.below(rows, self._where), self._where)

    def _rows_in(self, body: bytes) -> list[list[str | float]]:
        try:
            rows = _Values.model_validate_json(body).values
        except ValidationError:
            fix = "Check the network and `api_url`."
            raise SourceUnavailable(f"Google Sheets gave an unreadable answer. {fix}") from None
        if not rows:
            raise SourceUnavailable(f"{self._where} is empty. Check `range`.")
        return rows
