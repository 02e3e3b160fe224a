"""`kind: github`: a comment on an issue or a pull request."""

from pydantic import Field

from sayso.channels.setting_types import LookupToken, SendToken
from sayso.config.accounts import AccountSettings
from sayso.net.setting_types import SecureAddress, Timeout

LOGIN = r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}"


class Settings(AccountSettings):
    token: SendToken
    """A personal access token that may write issues. Only the courier gets it."""
    login: str = Field(pattern=f"^{LOGIN}$")
    """Whose token it is."""
    lookup_token: LookupToken = None
    """A token that may only read, with which cards give an issue's title."""
    api_url: SecureAddress = "https://api.github.com"
    """For Enterprise Server, https://HOST/api/v3."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    @property
    def origin(self) -> dict[str, str]:
        """A draft's `details`."""
        return {"api_url": self.api_url, "login": self.login.lower()}
