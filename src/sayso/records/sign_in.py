"""Record sources that `sayso connect` signs in."""

from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from sayso.config import Config
from sayso.config.records import RecordSettings
from sayso.config.section import EmailAddress
from sayso.net.oauth.app import OAuthApp
from sayso.net.setting_types import ClientId, SecureAddress, Timeout

if TYPE_CHECKING:
    from sayso.net.oauth.token_store import DatabaseTokenStore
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
        """Return the OAuth app, or None if these settings need nobody's consent."""
        raise NotImplementedError


class LazyTokenStore:
    """A record source's `TokenStore`, which opens the database only when it is first used."""

    def __init__(self, config: Config, name: str, database: "Database | None") -> None:
        self._config = config
        self._name = name
        self._database = database

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        return self.token_store.token(app, rejected)

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        self.token_store.pause(app, seconds, this_job_only=this_job_only)

    @cached_property
    def token_store(self) -> "DatabaseTokenStore":
        from sayso.gate.keys import Keys
        from sayso.net.oauth.token_store import RecordsTokenStore
        from sayso.store.migrate import open_database

        database = self._database or open_database(self._config.database_url)
        return RecordsTokenStore(database, Keys(self._config.state_dir), self._name)
