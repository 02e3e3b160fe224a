"""Record sources that `sayso connect` signs in."""

from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from sayso.channels.oauth.app import OAuthApp
from sayso.channels.oauth.settings import ClientId
from sayso.channels.setting_types import SecureAddress, Timeout
from sayso.config import Config
from sayso.config.records import RecordSettings
from sayso.config.section import EmailAddress

if TYPE_CHECKING:
    from sayso.channels.oauth.vault import Vault
    from sayso.store import Database


class SignInSettings(RecordSettings):
    account: EmailAddress | None = None
    """The person who signs in, with `sayso connect`."""
    client_id: ClientId | None = None
    """The OAuth client or app."""
    authorize_url: SecureAddress | None = None
    """The provider's sign-in page, if it is not the usual one."""
    token_url: SecureAddress | None = None
    """Where tokens are fetched, if it is not the usual place."""
    refresh_seconds: float = Field(default=30, ge=1, le=3600)
    """How old the copy behind a waiting card may be. Drafting and sending always ask again."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    def app(self) -> OAuthApp | None:
        """None if these settings need nobody's consent."""
        raise NotImplementedError


class StoredGrants:
    def __init__(self, config: Config, name: str, database: "Database | None") -> None:
        self._config = config
        self._name = name
        self._database = database

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        return self.vault.token(app, rejected)

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        self.vault.pause(app, seconds, this_job_only=this_job_only)

    @cached_property
    def vault(self) -> "Vault":
        from sayso.channels.oauth.vault import RecordsVault
        from sayso.runtime.keys import Keys
        from sayso.store.migrate import open_database

        database = self._database or open_database(self._config.database_url)
        return RecordsVault(database, Keys(self._config.state_dir), self._name)
