"""`kind: imap`: IMAP to read and SMTP to send, both over verified TLS."""

import ssl
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from sayso.channels.mailbox import MailboxDown
from sayso.channels.oauth.app import Purpose
from sayso.channels.oauth.settings import OAuthSettings
from sayso.config.section import HeldBy, LocalPath
from sayso.roles import Role

_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_GOOGLE = (".gmail.com", ".googlemail.com")
_MICROSOFT = (".office365.com", ".outlook.com")
_MICROSOFT_SCOPES = {"read": "IMAP.AccessAsUser.All", "send": "SMTP.Send"}


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    implicit_tls: bool  # Otherwise STARTTLS, which is never optional.

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        parts = urlsplit(url)
        return cls(
            parts.hostname or "", parts.port or _PORTS[parts.scheme], parts.scheme[-1] == "s"
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def unreachable(self, error: Exception, key: str) -> MailboxDown:
        if isinstance(error, ssl.SSLCertVerificationError):
            fix = "Check the host name, or name the issuer's certificate in `ca_file`."
            return MailboxDown(
                f"{self} has an untrusted certificate ({error.verify_message}). {fix}"
            )
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None)
        cause = cause or ("timed out" if isinstance(error, TimeoutError) else "no usable answer")
        return MailboxDown(
            f"Cannot talk to {self} ({cause}). Check `{key}`: scheme, host and port."
        )


def _url_for(protocol: str) -> AfterValidator:
    def check(url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in (protocol, f"{protocol}s") or not parts.hostname or parts.username:
            raise ValueError(
                f"write {protocol}s://host:port, or {protocol}://host:port for STARTTLS"
            )
        Endpoint.parse(url)
        return url

    return AfterValidator(check)


class Settings(OAuthSettings):
    password: Annotated[SecretStr | None, HeldBy(Role.SERVER, Role.COURIER)] = None
    """For IMAP, and for SMTP unless `smtp_password` is set."""
    smtp_password: Annotated[SecretStr | None, HeldBy(Role.COURIER)] = None
    """A password for sending, which only the courier gets."""
    imap: Annotated[str, _url_for("imap")]
    """The server that is read, such as imaps://mail.example.com:993."""
    smtp: Annotated[str, _url_for("smtp")]
    """The server that sends: smtp://host:587 with STARTTLS, or smtps://host:465."""
    ca_file: LocalPath | None = None
    """The certificates to trust, in place of the system's."""
    folder: str = "INBOX"
    """The folder that is read."""
    sent_folder: str | None = None
    """The folder of sent mail. By default it is found."""
    sent_copy: Literal["auto", "server"] = "auto"
    """`server` if the server files its own copy of what is sent."""
    idle: bool = True
    """Whether the server may announce new mail. Without it, Sayso only polls."""

    def scopes(self, purpose: Purpose) -> tuple[str, ...]:
        if self.oauth == "google":  # Its only scope for IMAP and SMTP.
            return ("https://mail.google.com/",)
        return (f"https://outlook.office.com/{_MICROSOFT_SCOPES[purpose]}",)

    def xoauth2(self, token: str) -> bytes:
        # At Microsoft this names the mailbox, which may be a shared one; the token names the user.
        user = self.address if self.oauth == "microsoft" else self.login
        return f"user={user}\x01auth=Bearer {token}\x01\x01".encode()

    def password_to(self, purpose: Purpose) -> str:
        secret = (self.smtp_password if purpose == "send" else None) or self.password
        return secret.get_secret_value() if secret else ""

    def sign_in_fix(self, purpose: Purpose) -> str:
        if self.oauth:
            return f"Check that {'IMAP' if purpose == 'read' else 'SMTP AUTH'} is on for it."
        key = "smtp_password" if purpose == "send" and self.smtp_password else "password"
        return f"Check `username` and `{key}`."

    @property
    def hosted_by_microsoft(self) -> bool:
        return Endpoint.parse(self.imap).host.endswith(_MICROSOFT)

    @property
    def trusted_authserv_id(self) -> str | None:
        at_google = Endpoint.parse(self.imap).host.endswith(_GOOGLE)
        return self.authserv_id or ("mx.google.com" if at_google else None)

    @property
    def server_files_copies(self) -> bool:
        known = Endpoint.parse(self.smtp).host.endswith(_GOOGLE + _MICROSOFT)
        return known or self.sent_copy == "server"

    @cached_property
    def tls(self) -> ssl.SSLContext:
        # Without a context of ours, imaplib and smtplib verify nothing.
        try:
            return ssl.create_default_context(cafile=self.ca_file)
        except OSError:
            raise MailboxDown(f"{self.ca_file} is no PEM certificate. Check `ca_file`.") from None

    def advice(self) -> list[str]:
        if self.oauth == "google":
            return [
                "Google's one scope for IMAP also sends and deletes, so the server process holds "
                "a way to send. `kind: gmail` keeps reading and sending apart."
            ]
        if self.smtp_password or self.oauth:
            return []
        return [
            "One password both reads and sends, so the server process holds a way to send. "
            "Set `smtp_password` if your provider can give each job its own."
        ]
