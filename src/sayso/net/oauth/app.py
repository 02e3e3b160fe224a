"""An OAuth app at Google or Microsoft, and the protocol of the stores that keep its tokens."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from pydantic import SecretStr

from sayso.net.http import ProviderDown

Purpose = Literal["read", "send"]

HOW_TO_PUBLISH = (
    "Give a home page and a privacy policy under Branding (your shop's own will do), "
    "then press Publish app under Audience."
)


@dataclass(frozen=True)
class OAuthApp:
    """An OAuth client as it is used for one purpose: to read, or to send."""

    provider: str
    purpose: Purpose
    account: str  # Who must sign in.
    client_id: str
    client_secret: str | None = field(repr=False)
    scopes: tuple[str, ...]  # For the mail or the records themselves.
    sign_in_scopes: tuple[str, ...]  # To learn who signed in, and to stay signed in.
    authorize_url: str
    authorize_params: Mapping[str, str]
    token_url: str
    device_url: str | None
    redirect_host: str
    narrowing: str  # How to take back a permission that is too wide.

    @property
    def scope(self) -> str:
        return " ".join((*self.scopes, *self.sign_in_scopes))


class GrantLapsed(ProviderDown):
    """The grant no longer works, and a person must run `sayso connect` again."""


class TokenStore(Protocol):
    """Hands out the access tokens of one mailbox, account or record source."""

    def token(self, app: OAuthApp, rejected: str | None = None) -> str:
        """Return an access token that is valid now and is not `rejected`. Raises ProviderDown."""

    def pause(self, app: OAuthApp, seconds: float, *, this_job_only: bool = False) -> None:
        """Hand out no token for that long. `this_job_only` spares the app's other purpose."""


class GoogleClient(Protocol):
    """The settings that name an OAuth client at Google."""

    @property
    def client_id(self) -> str | None: ...
    @property
    def client_secret(self) -> SecretStr | None: ...
    @property
    def authorize_url(self) -> str | None: ...
    @property
    def token_url(self) -> str | None: ...


def google_app(
    client: GoogleClient, purpose: Purpose, account: str, scopes: tuple[str, ...]
) -> OAuthApp:
    """Describe a sign-in at Google, for a mailbox, a calendar or a spreadsheet."""
    return OAuthApp(
        provider="Google",
        purpose=purpose,
        account=account,
        client_id=client.client_id or "",
        client_secret=client.client_secret.get_secret_value() if client.client_secret else None,
        scopes=scopes,
        sign_in_scopes=("openid", "email"),
        authorize_url=client.authorize_url or "https://accounts.google.com/o/oauth2/v2/auth",
        # Never include_granted_scopes, which would merge the grants.
        authorize_params={"access_type": "offline", "prompt": "consent"},
        token_url=client.token_url or "https://oauth2.googleapis.com/token",
        device_url=None,
        redirect_host="127.0.0.1",
        narrowing="Remove the app under the Google account's third-party connections",
    )


class MicrosoftDirectory(Protocol):
    """The settings that say where to sign in at Microsoft."""

    @property
    def tenant(self) -> str: ...
    @property
    def authorize_url(self) -> str | None: ...
    @property
    def token_url(self) -> str | None: ...
    @property
    def device_url(self) -> str | None: ...


def microsoft_app(
    directory: MicrosoftDirectory,
    client_id: str,
    purpose: Purpose,
    account: str,
    scopes: tuple[str, ...],
) -> OAuthApp:
    """Describe a sign-in at Microsoft, for a mailbox or a file."""
    base = f"https://login.microsoftonline.com/{directory.tenant}/oauth2/v2.0"
    return OAuthApp(
        provider="Microsoft",
        purpose=purpose,
        account=account,
        client_id=client_id,
        client_secret=None,
        scopes=scopes,
        sign_in_scopes=("openid", "email", "profile", "offline_access"),
        authorize_url=directory.authorize_url or f"{base}/authorize",
        authorize_params={"prompt": "select_account"},
        token_url=directory.token_url or f"{base}/token",
        device_url=directory.device_url or f"{base}/devicecode",
        redirect_host="localhost",
        narrowing="Remove that permission from the app and revoke its consent",
    )
