"""The settings of a mailbox or an account that signs in with Google or Microsoft."""

from typing import Annotated, Any, Literal, Self

from pydantic import SecretStr, model_validator

from sayso.channels.setting_types import SecureAddress, Timeout
from sayso.config.accounts import AccountSettings
from sayso.config.section import HeldBy, config_error
from sayso.config.sources import MailboxSettings
from sayso.net.oauth.app import OAuthApp, Purpose, google_app, microsoft_app
from sayso.net.setting_types import ClientId, Tenant
from sayso.roles import Role

_NEEDED = {
    "google": ("client_id", "client_secret"),
    "microsoft": ("client_id", "send_client_id"),
}


class OAuthAccountSettings(AccountSettings):
    """An account, of a channel other than mail, that `sayso connect` signs in."""

    def app(self) -> OAuthApp:
        raise NotImplementedError


class OAuthSettings(MailboxSettings):
    oauth: Literal["google", "microsoft"] | None = None
    """Whose sign-in the mailbox uses, in place of a password."""
    username: str | None = None
    """The account that signs in. By default `address`."""
    client_id: ClientId | None = None
    """The OAuth client. At Microsoft, the app that reads."""
    client_secret: Annotated[SecretStr | None, HeldBy(Role.SERVER, Role.COURIER)] = None
    """The secret of Google's OAuth client."""
    send_client_id: ClientId | None = None
    """At Microsoft, the second app, which sends."""
    tenant: Tenant = "common"
    """At Microsoft, the directory's id or domain. Apps for one organisation need it."""
    authorize_url: SecureAddress | None = None
    """The provider's sign-in page, if it is not the usual one."""
    token_url: SecureAddress | None = None
    """Where tokens are fetched, if it is not the usual place."""
    device_url: SecureAddress | None = None
    """Where Microsoft's sign-in by code begins, if it is not the usual place."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""

    @model_validator(mode="before")
    @classmethod
    def _has_its_providers_keys(cls, given: Any) -> Any:
        # Checked as written, since most roles never see a secret.
        if isinstance(given, dict):
            provider = given.get("oauth") or cls.model_fields["oauth"].default
            needed = _NEEDED.get(str(provider), ()) if provider else ("password",)
            misspelt = given.keys() - cls.model_fields.keys()
            for key in needed:
                if given.get(key) is None and not misspelt:
                    raise config_error("this key is missing. Add it.", key)
        return given

    @model_validator(mode="after")
    def _apps_differ(self) -> Self:
        if self.oauth == "microsoft" and self.client_id == self.send_client_id:
            problem = "Microsoft lets a token do all that its app may, so sending needs its own."
            raise config_error(f"{problem} Register a second app.", "send_client_id")
        return self

    @property
    def login(self) -> str:
        return self.username or self.address

    def scopes(self, purpose: Purpose) -> tuple[str, ...]:
        raise NotImplementedError

    def app(self, purpose: Purpose) -> OAuthApp:
        """Return the OAuth app that reads, or the one that sends."""
        if self.scopes(purpose) == self.scopes("read"):  # Then one grant does both jobs.
            purpose = "read"
        if self.oauth == "google":
            return google_app(self, purpose, self.login.lower(), self.scopes(purpose))
        client_id = (self.client_id if purpose == "read" else self.send_client_id) or ""
        return microsoft_app(self, client_id, purpose, self.login.lower(), self.scopes(purpose))

    def apps(self) -> list[OAuthApp]:
        """List one app for each grant that the mailbox needs."""
        both = (self.app("read"), self.app("send")) if self.oauth else ()
        return list({app.purpose: app for app in both}.values())

    def checklist(self) -> list[str]:
        """List what an administrator must have done, for `sayso connect` to print."""
        if self.oauth != "microsoft":
            return []
        read, send = (
            " and ".join(each.rpartition("/")[2] for each in self.scopes(purpose))
            for purpose in ("read", "send")
        )
        mailbox, user = self.address, self.login
        return [
            f"Consent: grant {read} to app {self.client_id}, and {send} to app "
            f"{self.send_client_id}. Give neither app any other mail permission.",
            f"For a shared mailbox, Full Access: Add-MailboxPermission {mailbox} -User {user} "
            "-AccessRights FullAccess",
            f"For a shared mailbox, Send As: Add-RecipientPermission {mailbox} -Trustee {user} "
            "-AccessRights SendAs",
            "Copy delegates' replies to its Sent folder, or a colleague's answer is invisible and "
            f"the customer gets two: Set-Mailbox {mailbox} -MessageCopyForSentAsEnabled $true "
            "-MessageCopyForSendOnBehalfEnabled $true",
        ]
