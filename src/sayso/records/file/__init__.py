"""`kind: file`: CSV, TSV, xlsx, xls or ods, on disk or in OneDrive or SharePoint."""

import io
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sayso.config.section import LocalPath, config_error
from sayso.desk.record import SourceUnavailable
from sayso.net.oauth.app import OAuthApp, TokenStore, microsoft_app
from sayso.net.setting_types import SecureAddress, Tenant
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.file.disk import DiskFile
from sayso.records.sign_in import SignInSettings
from sayso.records.tables.parser import Parser
from sayso.records.tables.source import Poller, Quota, Snapshot, TableSource
from sayso.text import duration

_SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_AGE_UNIT = r"w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_AGE_PART = rf"(\d{{1,6}}(?:\.\d{{1,3}})?) ?({_AGE_UNIT}) ?"

_SCOPES = ("https://graph.microsoft.com/Files.Read.All",)
_READS_PER_MINUTE = 240


def _as_timedelta(given: Any) -> Any:
    """Read a length of time as `max_age` gives it, such as 90m or "1 day 2 hours"."""
    if isinstance(given, timedelta):
        return given
    text = str(given).strip().lower()
    if re.fullmatch(rf"(?:{_AGE_PART}){{1,3}}", text):
        seconds = sum(
            float(count) * _SECONDS_IN[unit[0]] for count, unit in re.findall(_AGE_PART, text)
        )
        if seconds:
            return timedelta(seconds=seconds)
    raise ValueError("write a length of time with its unit, such as 90m, 26h or 2d")


Age = Annotated[timedelta, BeforeValidator(_as_timedelta)]


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(b"text"), name).read()
    except (LookupError, ValueError):
        raise ValueError("name a code page, such as cp1250, mac_roman or shift_jis") from None
    return name


def _sharing_link(link: str) -> str:
    if not link.startswith("https://"):
        raise ValueError("paste what Copy link gives in OneDrive or SharePoint")
    return link


def _year_as_text(name: object) -> object:
    return str(name) if isinstance(name, int) else name


SheetName = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$"), BeforeValidator(_year_as_text)]


class Settings(SignInSettings):
    path: LocalPath | None = None
    """A CSV, TSV, xlsx, xls or ods file."""
    link: Annotated[str, Field(max_length=2000), AfterValidator(_sharing_link)] | None = None
    """In place of `path`: the file's link in OneDrive or SharePoint."""
    sheet: SheetName | None = None
    """A workbook's sheet. By default, the one visible sheet that has the columns."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    """The code page of a text file that is not Unicode. By default Windows-1252."""
    max_age: Age | None = None
    """Lookups fail once the last save is older than this, such as 90m, 26h or 2d."""
    tenant: Tenant = "common"
    """With `link`: the Microsoft directory's id or domain."""
    device_url: SecureAddress | None = None
    """Where Microsoft's sign-in by code begins, if it is not the usual place."""
    api_url: SecureAddress = "https://graph.microsoft.com/v1.0"
    """Where Microsoft Graph is."""

    @model_validator(mode="after")
    def _is_in_one_place(self) -> Self:
        if self.path and self.link:
            raise config_error("a file has a `path` or a `link`. Remove one of the two.", "link")
        if not self.path and not self.link:
            raise config_error("this key is missing. Add it, or a `link` to OneDrive.", "path")
        for key in ("account", "client_id"):
            if self.link and not getattr(self, key):
                raise config_error("this key is missing. A `link` needs it to sign in.", key)
        return self

    def invoice_folder(self) -> Path | None:
        return self.invoices or (self.path.parent if self.path else None)

    def app(self) -> OAuthApp | None:
        if self.link and self.client_id and self.account:
            return microsoft_app(self, self.client_id, "read", self.account, _SCOPES)
        return None


class Source(TableSource):
    def __init__(
        self,
        settings: Settings,
        token_store: TokenStore | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> None:
        super().__init__(self._unless_stale)
        self._max_age = settings.max_age
        parser = Parser(settings, settings.sheet, settings.encoding)
        if settings.path:
            self._snapshot: Callable[[bool], Snapshot] = DiskFile(settings.path, parser).current
        else:
            self._snapshot = _by_link(settings, parser, token_store, clock).current

    def _unless_stale(self, fresh: bool) -> Snapshot:
        snapshot = self._snapshot(fresh)
        if self._max_age and snapshot.saved_at:
            age = datetime.now(UTC) - snapshot.saved_at
            if age > self._max_age:
                raise SourceUnavailable(
                    f"{snapshot.table.where} was saved {duration(age)} ago, which is past "
                    "`max_age`. Export it again, or raise `max_age`."
                )
        return snapshot


def _by_link(
    settings: Settings, parser: Parser, token_store: TokenStore | None, clock: Clock
) -> Poller:
    from sayso.records.file.onedrive import DriveFile

    app = settings.app()
    if not (settings.link and app and token_store):
        raise ValueError("A file that is read by its link needs a token store.")
    drive = DriveFile(
        settings.link, parser, settings.api_url, app, token_store, settings.timeout_seconds
    )
    return Poller(drive.read, settings.refresh_seconds, Quota(_READS_PER_MINUTE, clock), clock)
