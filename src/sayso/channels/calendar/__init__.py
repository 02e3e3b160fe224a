"""`kind: calendar`: an invitation from a Google calendar."""

from typing import Annotated

from pydantic import Field, SecretStr

from sayso.channels.oauth_settings import OAuthAccountSettings
from sayso.channels.setting_types import SecureAddress, Timeout
from sayso.config.section import EmailAddress, HeldBy
from sayso.net.oauth.app import OAuthApp, google_app
from sayso.net.setting_types import ClientId
from sayso.roles import Role

_SCOPE = "https://www.googleapis.com/auth/calendar.events"


class Settings(OAuthAccountSettings):
    address: EmailAddress
    """The Google account that signs in and invites."""
    calendar_id: str = Field(default="primary", pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+@-]{0,253}$")
    """A calendar whose events it may change."""
    client_id: ClientId
    """The OAuth client."""
    client_secret: Annotated[SecretStr, HeldBy(Role.COURIER)]
    """Its secret, which only the courier gets."""
    api_url: SecureAddress = "https://www.googleapis.com"
    """Where the Calendar API is."""
    authorize_url: SecureAddress | None = None
    """The provider's sign-in page, if it is not the usual one."""
    token_url: SecureAddress | None = None
    """Where tokens are fetched, if it is not the usual place."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    @property
    def origin(self) -> dict[str, str]:
        """What the config adds to a draft's `details`."""
        return {"api_url": self.api_url, "address": self.address, "calendar_id": self.calendar_id}

    def app(self) -> OAuthApp:
        """Return the one OAuth app. Writing events means inviting, so it is the courier's."""
        return google_app(self, "send", self.address, (_SCOPE,))
