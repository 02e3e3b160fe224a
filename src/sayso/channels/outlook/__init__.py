"""`kind: outlook`: Microsoft Graph, with one app that only reads and one that sends."""

from typing import Literal, Self
from urllib.parse import quote

from pydantic import model_validator

from sayso.channels.oauth_settings import OAuthSettings
from sayso.channels.setting_types import SecureAddress
from sayso.config.section import WebAddress, config_error
from sayso.net.oauth.app import Purpose

_SCOPES = {"read": "Mail.Read", "send": "Mail.Send"}
_TO_WEB_ID = str.maketrans("-_", "/+")  # Graph and the web client spell base64 differently.


class Settings(OAuthSettings):
    oauth: Literal["microsoft"] = "microsoft"
    shared: bool = False
    """Whether `address` is a shared mailbox to which `username` has access."""
    send_from_alias_enabled: bool = False
    """Your word that Exchange keeps an alias in From. `aliases` needs it."""
    api_url: SecureAddress = "https://graph.microsoft.com"
    """Where Microsoft Graph is."""
    web_url: WebAddress = "https://outlook.office.com"
    """Where Outlook's pages are, for links on cards."""

    @model_validator(mode="after")
    def _sends_as_it_says(self) -> Self:
        if self.shared and not self.username:
            raise config_error(
                "nobody signs in as a shared mailbox. Name a member here.", "username"
            )
        # Graph cannot be asked whether it would, so the owner must say.
        if self.aliases and not self.send_from_alias_enabled:
            raise config_error(
                "Exchange would put the main address in place of an alias. Have "
                "SendFromAliasEnabled switched on and set `send_from_alias_enabled: true`, "
                "or list these under `groups`.",
                "aliases",
            )
        return self

    @property
    def hosted_by_microsoft(self) -> bool:
        return True

    def scopes(self, purpose: Purpose) -> tuple[str, ...]:
        names = [_SCOPES[purpose]]
        if purpose == "send" and self.answered_mail != "leave":
            names.append("Mail.ReadWrite")
        return tuple(f"{each}.Shared" if self.shared else each for each in names)

    def thread_url(
        self, thread_id: str | None, message_id: str | None, provider_id: str | None = None
    ) -> str | None:
        # The web client opens a thread by one of its messages, and not by the conversation's id.
        if provider_id is None:
            return None
        item = quote(provider_id.partition("/")[2].translate(_TO_WEB_ID), safe="")
        mailbox = f"{quote(self.address, safe='@')}/" if self.shared else ""
        return f"{self.web_url}/owa/{mailbox}?ItemID={item}&exvsurl=1&viewmodel=ReadMessageItem"
