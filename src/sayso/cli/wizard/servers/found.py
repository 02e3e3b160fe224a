"""A pair of mail servers, and how their addresses are spelled."""

import re
from dataclasses import dataclass
from typing import Literal

from sayso.channels.imap import USUAL_PORTS

Protocol = Literal["imap", "smtp"]

_HOST = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")


@dataclass(frozen=True)
class Servers:
    imap: str
    smtp: str
    source: str  # Finishes "These are from ...".
    username: str | None = None
    is_vouched_for: bool = True  # False if a forged DNS answer could have chosen the hosts.


def server_url(protocol: Protocol, host: str, port: int, *, implicit_tls: bool) -> str | None:
    """None unless a stranger's words are a plain host and a port."""
    host = host.lower().removesuffix(".")
    if _HOST.fullmatch(host) and 0 < port < 65536:
        return f"{protocol}{'s' * implicit_tls}://{host}:{port}"
    return None


def usual_urls(protocol: Protocol, host: str) -> list[str]:
    usual = _usual_ports(protocol)
    urls = (server_url(protocol, host, usual[way], implicit_tls=way) for way in usual)
    return list(filter(None, urls))


def typed_urls(protocol: Protocol, text: str) -> list[str]:
    """What a person may mean by a host, a host and a port, or a whole address."""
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
    """By whether TLS is implicit, which comes first."""
    return {True: USUAL_PORTS[f"{protocol}s"], False: USUAL_PORTS[protocol]}
