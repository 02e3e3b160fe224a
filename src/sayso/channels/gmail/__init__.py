"""`kind: gmail`: the Gmail API, with one grant that only reads and one that sends."""

from typing import Literal
from urllib.parse import quote

from sayso.channels.oauth_settings import OAuthSettings
from sayso.channels.setting_types import SecureAddress
from sayso.config.section import WebAddress
from sayso.net.oauth.app import Purpose

_SCOPES = {"read": "gmail.readonly", "send": "gmail.send"}


class Settings(OAuthSettings):
    oauth: Literal["google"] = "google"
    api_url: SecureAddress = "https://gmail.googleapis.com"
    """Where the Gmail API is."""
    web_url: WebAddress = "https://mail.google.com"
    """Where Gmail's pages are, for links on cards."""

    @property
    def trusted_authserv_id(self) -> str | None:
        return self.authserv_id or "mx.google.com"

    def scopes(self, purpose: Purpose) -> tuple[str, ...]:
        names = [_SCOPES[purpose]]
        if purpose == "send" and self.answered_mail != "leave":
            names.append("gmail.modify")  # It can send too, so the server's grant must not have it.
        return tuple(f"https://www.googleapis.com/auth/{each}" for each in names)

    def thread_url(
        self, thread_id: str | None, message_id: str | None, provider_id: str | None = None
    ) -> str | None:
        mailbox = f"{self.web_url}/mail/?authuser={quote(self.login)}"
        if message_id:  # A link by thread id can fail in a fresh tab.
            return f"{mailbox}#search/{quote('rfc822msgid:' + message_id.strip('<>'), safe='')}"
        return f"{mailbox}#all/{quote(thread_id, safe='')}" if thread_id else None
