"""The addresses of IMAP and SMTP servers, and a list of well-known mail providers."""

import re
from dataclasses import dataclass
from typing import Literal

from sayso.channels.imap import USUAL_PORTS, Endpoint

Protocol = Literal["imap", "smtp"]

_HOST = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")

_ANY_COUNTRY = r"\.(com|(com?\.)?[a-z]{2})"
_APP_PASSWORD = "{} takes only an app password. Make one {}."
_ALLOW_IMAP = "First allow IMAP in the settings of {}'s web mail."


@dataclass(frozen=True)
class Servers:
    """A mailbox's IMAP and SMTP servers, and how they were found."""

    imap: str
    smtp: str
    source: str  # Finishes "These are from ...".
    username: str | None = None
    is_verified: bool = True  # False if a forged DNS answer could have chosen the hosts.


@dataclass(frozen=True)
class Provider:
    name: str
    imap: str
    smtp: str
    domains: str  # A regex for its own domains.
    mx_hosts: str = "(?!)"  # A regex for the MX hosts of its customers. By default, none.
    advice: str = ""
    oauth: Literal["google", "microsoft"] | None = None

    @property
    def takes_passwords(self) -> bool:
        return self.oauth != "microsoft"


PROVIDERS = [
    Provider(
        "Gmail",
        "imaps://imap.gmail.com:993",
        "smtps://smtp.gmail.com:465",
        r"(gmail|googlemail)\.com",
        r"(google|googlemail)\.com",
        "Google takes only an app password, not your usual one. Turn on 2-Step Verification, "
        "make one at https://myaccount.google.com/apppasswords and paste it, spaces and all.",
        oauth="google",
    ),
    Provider(
        "Microsoft",
        "imaps://outlook.office365.com:993",
        "smtp://smtp.office365.com:587",
        rf"(outlook|hotmail|live|msn){_ANY_COUNTRY}|.+\.onmicrosoft\.com",
        r"outlook\.com|mx\.microsoft",
        oauth="microsoft",
    ),
    Provider(
        "Yahoo",
        "imaps://imap.mail.yahoo.com:993",
        "smtps://smtp.mail.yahoo.com:465",
        rf"(?!.*\.jp)yahoo{_ANY_COUNTRY}|(ymail|rocketmail)\.com",  # Japan's is another company.
        advice=_APP_PASSWORD.format("Yahoo", "on your account's security page"),
    ),
    Provider(
        "AOL",
        "imaps://imap.aol.com:993",
        "smtps://smtp.aol.com:465",
        r"aol\.com",
        advice=_APP_PASSWORD.format("AOL", "on your account's security page"),
    ),
    Provider(
        "iCloud",
        "imaps://imap.mail.me.com:993",
        "smtp://smtp.mail.me.com:587",
        r"(icloud|me|mac)\.com",
        r"mail\.icloud\.com",
        _APP_PASSWORD.format("Apple", "at https://account.apple.com under Sign-In and Security"),
    ),
    Provider(
        "Fastmail",
        "imaps://imap.fastmail.com:993",
        "smtps://smtp.fastmail.com:465",
        r"fastmail\.(com|fm)",
        r"messagingengine\.com",
        _APP_PASSWORD.format("Fastmail", "in its settings, under Privacy & Security"),
    ),
    Provider(
        "GMX",
        "imaps://imap.gmx.net:993",
        "smtp://mail.gmx.net:587",
        r"gmx\.(de|net|at|ch)",
        advice=_ALLOW_IMAP.format("GMX"),
    ),
    Provider(
        "WEB.DE",
        "imaps://imap.web.de:993",
        "smtp://smtp.web.de:587",
        r"web\.de",
        advice=_ALLOW_IMAP.format("WEB.DE"),
    ),
]


def provider_of_domain(domain: str) -> Provider | None:
    return next((each for each in PROVIDERS if re.fullmatch(each.domains, domain)), None)


def provider_of_mx_host(host: str) -> Provider | None:
    fitting = (each for each in PROVIDERS if re.fullmatch(rf"(.+\.)?({each.mx_hosts})", host))
    return next(fitting, None)


def provider_of_server(imap: str) -> Provider | None:
    host = Endpoint.parse(imap).host
    return next((each for each in PROVIDERS if Endpoint.parse(each.imap).host == host), None)


def server_url(protocol: Protocol, host: str, port: int, *, implicit_tls: bool) -> str | None:
    """Builds a server's URL from untrusted parts.

    Returns None unless they are a host and a port.
    """
    host = host.lower().removesuffix(".")
    if _HOST.fullmatch(host) and 0 < port < 65536:
        scheme = f"{protocol}s" if implicit_tls else protocol
        return f"{scheme}://{host}:{port}"
    return None


def usual_urls(protocol: Protocol, host: str) -> list[str]:
    """Returns the host's URLs at the standard ports, implicit TLS first."""
    usual = _usual_ports(protocol)
    urls = (server_url(protocol, host, usual[way], implicit_tls=way) for way in usual)
    return list(filter(None, urls))


def typed_urls(protocol: Protocol, text: str) -> list[str]:
    """Returns the URLs that a person may mean by a host, a host and a port, or a whole URL."""
    match = re.fullmatch(rf"(?:{protocol}(s?)://)?([^:/]+)(?::([0-9]{{1,5}}))?/?", text.lower())
    urls: list[str | None] = []
    if match:
        secure, host, port = match.groups()
        usual = _usual_ports(protocol)
        ways = [True, False] if secure is None else [bool(secure)]
        if port and secure is None:
            ways = [way for way in ways if usual[way] == int(port)] or ways
        urls = [server_url(protocol, host, int(port or usual[w]), implicit_tls=w) for w in ways]
    if not any(urls):
        raise ValueError(
            f"write a host such as mail.example.com, or {protocol}s://host:port, "
            f"or {protocol}://host:port for STARTTLS"
        )
    return list(filter(None, urls))


def _usual_ports(protocol: Protocol) -> dict[bool, int]:
    """Returns the standard ports by whether TLS is implicit, the preferred one first."""
    return {True: USUAL_PORTS[f"{protocol}s"], False: USUAL_PORTS[protocol]}
