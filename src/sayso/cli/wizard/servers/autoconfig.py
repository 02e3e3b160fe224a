"""Thunderbird's autoconfig: a file that a domain serves, or that Mozilla's ISPDB has for it."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urlsplit

import httpx2
from lxml import etree

from sayso.cli.wizard.servers import patience
from sayso.cli.wizard.servers.found import Protocol, Servers, server_url
from sayso.net import http

MAX_BYTES = 200_000
MAX_REDIRECTS = 3

_ELEMENTS = {"imap": "incomingServer", "smtp": "outgoingServer"}


def own_urls(domain: str) -> list[str]:
    return [
        f"https://autoconfig.{domain}/mail/config-v1.1.xml",
        f"https://{domain}/.well-known/autoconfig/mail/config-v1.1.xml",
    ]


def ispdb_url(domain: str) -> str:
    return f"https://autoconfig.thunderbird.net/v1.1/{domain}"


def servers_at(url: str, address: str) -> Servers | None:
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        root = etree.fromstring(_download(url), parser)
    except (httpx2.HTTPError, httpx2.InvalidURL, etree.XMLSyntaxError, ValueError):
        return None
    imap, smtp = (next(_offers(root, each, address), None) for each in ("imap", "smtp"))
    if not (imap and smtp):
        return None
    username = imap[1] if imap[1] not in ("", address) and imap[1].isprintable() else None
    return Servers(imap[0], smtp[0], f"{urlsplit(url).hostname}", username)


def _download(url: str) -> bytes:
    """Over HTTPS alone, or anyone on the way could choose who gets the password."""
    with http.new_client(url, patience.SECONDS) as client:
        for _ in range(MAX_REDIRECTS + 1):
            with client.stream("GET", url) as response:
                if response.status_code == 200:
                    return http.read_at_most(response, MAX_BYTES)
                if not response.next_request or response.next_request.url.scheme != "https":
                    break
                url = str(response.next_request.url)
    return b""


def _offers(root: etree._Element, protocol: Protocol, address: str) -> Iterator[tuple[str, str]]:
    """The address and the username of each server that has TLS, best first."""
    for server in root.iterfind(f"emailProvider/{_ELEMENTS[protocol]}[@type='{protocol}']"):
        host, port, security, username = (
            _filled_in(server.findtext(tag) or "", address)
            for tag in ("hostname", "port", "socketType", "username")
        )
        with suppress(ValueError):
            url = server_url(protocol, host, int(port), implicit_tls=security.upper() == "SSL")
            if url and security.upper() in ("SSL", "STARTTLS"):
                yield url, username


def _filled_in(text: str, address: str) -> str:
    local, _, domain = address.rpartition("@")
    for name, value in (("ADDRESS", address), ("LOCALPART", local), ("DOMAIN", domain)):
        text = text.replace(f"%EMAIL{name}%", value)
    return text.strip()
