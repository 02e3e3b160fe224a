"""Signing in with Google, for a mailbox, a calendar or a spreadsheet."""

from typing import Protocol

from pydantic import SecretStr

from sayso.channels.oauth.app import OAuthApp, Purpose

HOW_TO_PUBLISH = (
    "Give a home page and a privacy policy under Branding (your shop's own will do), "
    "then press Publish app under Audience."
)


class Client(Protocol):
    @property
    def client_id(self) -> str | None: ...
    @property
    def client_secret(self) -> SecretStr | None: ...
    @property
    def authorize_url(self) -> str | None: ...
    @property
    def token_url(self) -> str | None: ...


def google_app(client: Client, purpose: Purpose, account: str, scopes: tuple[str, ...]) -> OAuthApp:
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
