"""`kind: github`: a comment on an issue or a pull request."""

from pydantic import Field

from sayso.channels.setting_types import LookupToken, SecureAddress, SendToken, Timeout
from sayso.config.accounts import AccountSettings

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
        """What the config adds to a draft's `details`."""
        return {"api_url": self.api_url, "login": self.login.lower()}
