"""`kind: file`: CSV, TSV, xlsx, xls or ods, on disk or in OneDrive or SharePoint."""

import io
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from sayso.channels.oauth.app import OAuthApp
from sayso.channels.oauth.microsoft import microsoft_app
from sayso.channels.oauth.settings import Tenant
from sayso.channels.setting_types import SecureAddress
from sayso.config.section import LocalPath, mistake
from sayso.desk.record import SourceUnavailable
from sayso.records.clock import SYSTEM_CLOCK, Clock
from sayso.records.file.disk import OnDisk
from sayso.records.file.max_age import Age
from sayso.records.formats.parser import Parser
from sayso.records.sign_in import SignInSettings
from sayso.records.tables.polling import Polled, Quota
from sayso.records.tables.source import Copy, WholeSource
from sayso.text import duration

if TYPE_CHECKING:
    from sayso.channels.mailbox import Grants

_SCOPES = ("https://graph.microsoft.com/Files.Read.All",)
_LOOKS_PER_MINUTE = 240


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
            raise mistake("a file has a `path` or a `link`. Remove one of the two.", "link")
        if not self.path and not self.link:
            raise mistake("this key is missing. Add it, or a `link` to OneDrive.", "path")
        for key in ("account", "client_id"):
            if self.link and not getattr(self, key):
                raise mistake("this key is missing. A `link` needs it to sign in.", key)
        return self

    def app(self) -> OAuthApp | None:
        if self.link and self.client_id and self.account:
            return microsoft_app(self, self.client_id, "read", self.account, _SCOPES)
        return None


class Source(WholeSource):
    def __init__(
        self, settings: Settings, grants: "Grants | None" = None, clock: Clock = SYSTEM_CLOCK
    ) -> None:
        super().__init__(self._unless_stale)
        self._max_age = settings.max_age
        parser = Parser(settings, settings.sheet, settings.encoding)
        if settings.path:
            self._copy: Callable[[bool], Copy] = OnDisk(settings.path, parser).current
        else:
            self._copy = _by_link(settings, parser, grants, clock).current

    def _unless_stale(self, fresh: bool) -> Copy:
        copy = self._copy(fresh)
        if self._max_age and copy.saved_at:
            age = datetime.now(UTC) - copy.saved_at
            if age > self._max_age:
                raise SourceUnavailable(
                    f"{copy.table.where} was saved {duration(age)} ago, which is past `max_age`. "
                    "Export it again, or raise `max_age`."
                )
        return copy


def _by_link(settings: Settings, parser: Parser, grants: "Grants | None", clock: Clock) -> Polled:
    from sayso.records.file.onedrive import InDrive

    app = settings.app()
    if not (settings.link and app and grants):
        raise ValueError("A file that is read by its link needs its grants.")
    drive = InDrive(settings.link, parser, settings.api_url, app, grants, settings.timeout_seconds)
    return Polled(drive.read, settings.refresh_seconds, Quota(_LOOKS_PER_MINUTE, clock), clock)
