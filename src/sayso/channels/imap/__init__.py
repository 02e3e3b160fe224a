"""`kind: imap`: IMAP to read and SMTP to send, both over verified TLS."""

import socket
import ssl
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import httpx2
from pydantic import AfterValidator, SecretStr

from sayso.channels.mailbox import MailboxDown, SignInFailed
from sayso.channels.oauth_settings import OAuthSettings
from sayso.config.section import HeldBy, LocalPath
from sayso.config.sources import MailboxSettings
from sayso.net.oauth.app import Purpose
from sayso.net.setting_types import require_host_and_port
from sayso.roles import Role

USUAL_PORTS = {"imaps": 993, "imap": 143, "smtps": 465, "smtp": 587}
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # By the release of OpenSSL.
_GOOGLE = (".gmail.com", ".googlemail.com")
_GOOGLE_SMTP = ("smtp.gmail.com", "smtp.googlemail.com")  # Its relay leaves From alone.
_APP_PASSWORDS = "https://myaccount.google.com/apppasswords"
_MICROSOFT = (".office365.com", ".outlook.com")
_MICROSOFT_SCOPES = {"read": "IMAP.AccessAsUser.All", "send": "SMTP.Send"}


@dataclass(frozen=True)
class Endpoint:
    """The address of an IMAP or SMTP server."""

    host: str
    port: int
    implicit_tls: bool  # Otherwise STARTTLS, which is never optional.

    @classmethod
    def parse(cls, url: str) -> "Endpoint":
        parts = urlsplit(url)
        return cls(
            parts.hostname or "", parts.port or USUAL_PORTS[parts.scheme], parts.scheme[-1] == "s"
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def unreachable(self, error: Exception, key: str) -> MailboxDown:
        """Describe a failed connection and its fix. `key` is `imap` or `smtp`."""
        if isinstance(error, ssl.SSLCertVerificationError):
            why = getattr(error, "verify_message", "not valid")
            fix = "Check the host name, or name the issuer's certificate in `ca_file`."
            return MailboxDown(f"{self} has an untrusted certificate ({why}). {fix}")
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None)
        cause = cause or ("timed out" if isinstance(error, TimeoutError) else "no usable answer")
        return MailboxDown(f"Cannot talk to {self} ({cause}). {self._fix_for(error, key)}")

    def _fix_for(self, error: Exception, key: str) -> str:
        if isinstance(error, socket.gaierror):
            return f"Check the network, and the host's name in `{key}`."
        other_scheme = key if self.implicit_tls else f"{key}s"
        speaks_no_tls = self.implicit_tls and getattr(error, "reason", "") in _NOT_TLS
        if speaks_no_tls or self.port == USUAL_PORTS[other_scheme]:
            return f"This port seems to need {other_scheme}://. Write that in `{key}`."
        return f"Check `{key}`: scheme, host and port, and that no firewall blocks the port."


class SignInRefused(SignInFailed):
    def __init__(self, endpoint: Endpoint, settings: "Settings", purpose: Purpose) -> None:
        self.purpose = purpose
        self.problem = f"{endpoint} refused the sign-in of {settings.login}."
        super().__init__(f"{self.problem} {settings.sign_in_fix(purpose)}")


def tls_trusting(ca_file: Path | None) -> ssl.SSLContext:
    """Make a TLS context that trusts `ca_file`, or else the system's certificates."""
    # Without a context of ours, imaplib and smtplib verify nothing.
    if ca_file is None and sys.platform in ("darwin", "win32"):
        return httpx2.create_ssl_context()  # It asks the system. Python's may know no issuer.
    try:
        return ssl.create_default_context(cafile=ca_file)
    except FileNotFoundError:
        raise MailboxDown(f"There is no file {ca_file}. Check `ca_file`.") from None
    except OSError:
        raise MailboxDown(f"{ca_file} is no PEM certificate. Check `ca_file`.") from None


def _url_for(protocol: str) -> AfterValidator:
    def check(url: str) -> str:
        require_host_and_port(url)
        parts = urlsplit(url)
        if parts.scheme not in (protocol, f"{protocol}s") or not parts.hostname or parts.username:
            raise ValueError(
                f"write {protocol}s://host:port, or {protocol}://host:port for STARTTLS"
            )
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
    skip_folders: tuple[str, ...] = ()
    """Folders whose mail is not for the desk, with those below them."""
    send_from_alias_enabled: bool = False
    """At Gmail, your word that `address` and `aliases` work under "Send mail as"."""
    sent_copy: Literal["auto", "server"] = "auto"
    """`server` if the server files its own copy of what is sent."""
    idle: bool = True
    """Whether the server may announce new mail. Without it, Sayso only polls."""

    def scopes(self, purpose: Purpose) -> tuple[str, ...]:
        if self.oauth == "google":  # Its only scope for IMAP and SMTP.
            return ("https://mail.google.com/",)
        return (f"https://outlook.office.com/{_MICROSOFT_SCOPES[purpose]}",)

    @property
    def reads_inbox(self) -> bool:
        return self.folder.upper() == "INBOX"

    def beside(self, others: Iterable[MailboxSettings]) -> Self:
        """Return these settings, skipping the folders that other mailboxes of the account read."""
        theirs = [
            each.folder
            for each in others
            if isinstance(each, Settings) and each._account == self._account
            if not (each.reads_inbox or self.folder.startswith(each.folder))
        ]
        return self.model_copy(update={"skip_folders": (*self.skip_folders, *theirs)})

    @property
    def _account(self) -> tuple[str, str]:
        # At Microsoft this names the mailbox, which may be a shared one; the token names the user.
        user = self.address if self.oauth == "microsoft" else self.login
        return Endpoint.parse(self.imap).host, user

    def replaced_sender(self, addresses: Iterable[str]) -> str | None:
        """Say why one of them cannot be sent from, if so.

        Gmail's SMTP puts the account's address in place of one that it does not know, and cannot
        be asked which it knows.
        """
        if Endpoint.parse(self.smtp).host not in _GOOGLE_SMTP or self.send_from_alias_enabled:
            return None
        account = (self.login if "@" in self.login else f"{self.login}@gmail.com").lower()
        alias = next((each for each in addresses if each != account), None)
        return alias and (
            f'Gmail may send as {account} in place of {alias}. If "Send mail as" has that address '
            "and it is one of Google's, set `send_from_alias_enabled: true`. Otherwise use IMAP "
            "and SMTP at its own host."
        )

    def xoauth2(self, token: str) -> bytes:
        _, user = self._account
        return f"user={user}\x01auth=Bearer {token}\x01\x01".encode()

    def password_to(self, purpose: Purpose) -> str:
        secret = (self.smtp_password if purpose == "send" else None) or self.password
        return secret.get_secret_value() if secret else ""

    def sign_in_fix(self, purpose: Purpose) -> str:
        if self.oauth:
            return f"Check that {'IMAP' if purpose == 'read' else 'SMTP AUTH'} is on for it."
        key = "smtp_password" if purpose == "send" and self.smtp_password else "password"
        if self.hosted_by_microsoft:
            return "Microsoft takes no password over IMAP. Use `kind: outlook`, or set `oauth`."
        if self._is_hosted_by_google:
            return f"Put an app password from {_APP_PASSWORDS} in `{key}`, and check `username`."
        return f"Check `username` and `{key}`. Many providers take only an app password."

    @property
    def hosted_by_microsoft(self) -> bool:
        return Endpoint.parse(self.imap).host.endswith(_MICROSOFT)

    @property
    def _is_hosted_by_google(self) -> bool:
        return Endpoint.parse(self.imap).host.endswith(_GOOGLE)

    @property
    def trusted_authserv_id(self) -> str | None:
        return self.authserv_id or ("mx.google.com" if self._is_hosted_by_google else None)

    @property
    def server_files_copies(self) -> bool:
        known = Endpoint.parse(self.smtp).host.endswith(_GOOGLE + _MICROSOFT)
        return known or self.sent_copy == "server"

    @cached_property
    def tls(self) -> ssl.SSLContext:
        return tls_trusting(self.ca_file)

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
