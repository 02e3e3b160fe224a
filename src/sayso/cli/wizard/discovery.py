"""Finds a mailbox's servers from its address: by provider, DNS, autoconfig or their usual names.

Each step has a time limit, and none sends a name or a password to a server.
"""

import imaplib
import ipaddress
import smtplib
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from threading import Thread
from typing import Any, TypeVar
from urllib.parse import urlsplit

import dns.exception
import dns.resolver
import httpx2
from lxml import etree

from sayso.channels.imap import Endpoint
from sayso.cli.wizard.servers import (
    Protocol,
    Provider,
    Servers,
    provider_of_domain,
    provider_of_mx_host,
    server_url,
    usual_urls,
)
from sayso.mail.addresses import domain_of
from sayso.net import http

TIMEOUT_SECONDS = 5.0

Item = TypeVar("Item")
Result = TypeVar("Result")

# RFC 6186 and RFC 8314, with TLS from the first byte preferred.
_SERVICES: list[tuple[Protocol, str, bool]] = [
    ("imap", "_imaps", True),
    ("imap", "_imap", False),
    ("smtp", "_submissions", True),
    ("smtp", "_submission", False),
]

MAX_AUTOCONFIG_BYTES = 200_000
MAX_REDIRECTS = 3

_ELEMENTS = {"imap": "incomingServer", "smtp": "outgoingServer"}


class Dns:
    """Looks up a domain's mail records. A failure counts as no record.

    `server` is an IP address, perhaps with a port. By default the system's resolver is asked.
    """

    def __init__(self, server: str | None = None) -> None:
        self._resolver = dns.resolver.Resolver(configure=False)
        if server is None:
            with suppress(dns.exception.DNSException):
                self._resolver = dns.resolver.Resolver()
        else:
            address, self._resolver.port = _address_and_port(server)
            self._resolver.nameservers = [address]

    def mx_hosts(self, domain: str) -> list[str]:
        """Returns the MX hosts of the best preference. A backup is often somebody else's."""
        records = self._records(domain, "MX")
        best = min((each.preference for each in records), default=0)
        hosts = (each.exchange.to_text().lower() for each in records if each.preference == best)
        return sorted(host.removesuffix(".") for host in hosts if host != ".")

    def services(self, domain: str) -> dict[Protocol, str]:
        """Returns the servers that SRV records name."""
        names = [f"{service}._tcp.{domain}" for _, service, _ in _SERVICES]
        answers = _in_parallel(lambda name: self._records(name, "SRV"), names)
        found: dict[Protocol, str] = {}
        for (protocol, _, implicit_tls), records in zip(_SERVICES, answers, strict=True):
            for each in sorted(records or (), key=lambda each: (each.priority, -each.weight)):
                host = each.target.to_text()
                if url := server_url(protocol, host, each.port, implicit_tls=implicit_tls):
                    found.setdefault(protocol, url)
        return found

    def exists(self, host: str) -> bool:
        return bool(self._records(host, "A") or self._records(host, "AAAA"))

    def _records(self, name: str, kind: str) -> list[Any]:
        try:
            return list(self._resolver.resolve(f"{name}.", kind, lifetime=TIMEOUT_SECONDS))
        except (dns.exception.DNSException, OSError):
            return []


class Discovery:
    def __init__(self, address: str, resolver: Dns, tls: ssl.SSLContext) -> None:
        self._address = address
        self._domain = domain_of(address)
        self._dns = resolver
        self._tls = tls

    def servers(self) -> Servers | None:
        """Tries each way in turn, and returns the first pair of servers that is found."""
        return (
            _servers_of(provider_of_domain(self._domain), "Sayso's list of providers")
            # Before autoconfig: a web host often serves that file for mail that has moved away.
            or self._by_mx_host()
            or self._by_autoconfig()
            or self._by_service_records()
            or self._by_autoconfig_of_mx_host()
            or self._by_usual_names()
        )

    @cached_property
    def _mx_host(self) -> str:
        return next(iter(self._dns.mx_hosts(self._domain)), "")

    def _by_mx_host(self) -> Servers | None:
        return _servers_of(provider_of_mx_host(self._mx_host), f"the MX record of {self._domain}")

    def _by_autoconfig(self) -> Servers | None:
        return self._first_at([*_autoconfig_urls(self._domain), _ispdb_url(self._domain)])

    def _by_service_records(self) -> Servers | None:
        urls = self._dns.services(self._domain)
        return self._by_dns(urls.get("imap"), urls.get("smtp"), "the SRV records")

    def _by_autoconfig_of_mx_host(self) -> Servers | None:
        labels = self._mx_host.split(".")
        parents = [".".join(labels[-count:]) for count in (3, 2) if len(labels) >= count]
        found = self._first_at([_ispdb_url(each) for each in parents])
        if found is None:
            return None
        source = f"{found.source}, by the MX record of {self._domain}"
        return replace(found, source=source, is_verified=False)

    def _by_usual_names(self) -> Servers | None:
        hosts = [*(f"{each}.{self._domain}" for each in ("imap", "smtp", "mail")), self._domain]
        hosts = list(dict.fromkeys(filter(None, [*hosts, self._mx_host])))
        answers = _in_parallel(self._dns.exists, hosts)
        hosts = [host for host, exists in zip(hosts, answers, strict=True) if exists]
        imap = self._answering("imap", hosts)
        return self._by_dns(imap, imap and self._answering("smtp", hosts), "the usual host names")

    def _answering(self, protocol: Protocol, hosts: list[str]) -> str | None:
        other = f"{'smtp' if protocol == 'imap' else 'imap'}.{self._domain}"
        urls = [url for host in hosts if host != other for url in usual_urls(protocol, host)]
        return _best_server(urls, self._tls)

    def _first_at(self, urls: list[str]) -> Servers | None:
        found = _in_parallel(partial(_read_autoconfig, address=self._address), urls)
        return next(filter(None, found), None)

    def _by_dns(self, imap: str | None, smtp: str | None, how: str) -> Servers | None:
        """Returns the pair, which is verified only if both hosts lie within the domain.

        Such a host proves itself by its certificate. Any other needs a person's confirmation (RFC
        6186, section 6).
        """
        if not (imap and smtp):
            return None
        hosts = (Endpoint.parse(url).host for url in (imap, smtp))
        are_within = all(f".{host}".endswith(f".{self._domain}") for host in hosts)
        return Servers(imap, smtp, f"{how} of {self._domain}", is_verified=are_within)


def is_untrusted(url: str, tls: ssl.SSLContext) -> bool:
    """Whether the server answers with a certificate that fails verification."""
    (outcome,) = _in_parallel(partial(_probe, tls), [url])
    return outcome == "untrusted"


def first_with_tls(urls: Sequence[str], tls: ssl.SSLContext) -> str | None:
    """Returns the first server that speaks TLS, whether or not it is trusted."""
    outcomes = _in_parallel(partial(_probe, tls), urls)
    return next((url for url, outcome in zip(urls, outcomes, strict=True) if outcome), None)


def _best_server(urls: Sequence[str], tls: ssl.SSLContext) -> str | None:
    """Returns the first server with a trusted certificate, or else the first with any."""
    untrusted = None
    for url, outcome in zip(urls, _in_parallel(partial(_probe, tls), urls), strict=True):
        if outcome == "trusted":
            return url
        if outcome == "untrusted":
            untrusted = untrusted or url
    return untrusted


def _probe(tls: ssl.SSLContext, url: str) -> str | None:
    """Greets a server over TLS. Returns "trusted", "untrusted", or None if it does not answer."""
    try:
        (_greet_imap if url.startswith("imap") else _greet_smtp)(Endpoint.parse(url), tls)
    except ssl.SSLCertVerificationError:
        return "untrusted"
    except (OSError, imaplib.IMAP4.error, UnicodeError):
        return None
    return "trusted"


def _greet_imap(server: Endpoint, tls: ssl.SSLContext) -> None:
    if server.implicit_tls:
        imaplib.IMAP4_SSL(
            server.host, server.port, ssl_context=tls, timeout=TIMEOUT_SECONDS
        ).shutdown()
        return
    client = imaplib.IMAP4(server.host, server.port, TIMEOUT_SECONDS)
    try:
        client.starttls(tls)
    finally:
        with suppress(OSError):  # A failed handshake has closed it.
            client.shutdown()


def _greet_smtp(server: Endpoint, tls: ssl.SSLContext) -> None:
    where = (server.host, server.port, "localhost")  # Without a name, smtplib looks ours up.
    if server.implicit_tls:
        smtplib.SMTP_SSL(*where, timeout=TIMEOUT_SECONDS, context=tls).close()
        return
    with closing(smtplib.SMTP(*where, timeout=TIMEOUT_SECONDS)) as client:
        client.starttls(context=tls)


def _autoconfig_urls(domain: str) -> list[str]:
    return [
        f"https://autoconfig.{domain}/mail/config-v1.1.xml",
        f"https://{domain}/.well-known/autoconfig/mail/config-v1.1.xml",
    ]


def _ispdb_url(domain: str) -> str:
    return f"https://autoconfig.thunderbird.net/v1.1/{domain}"


def _read_autoconfig(url: str, address: str) -> Servers | None:
    """Reads a Thunderbird autoconfig file, from the domain itself or from Mozilla's ISPDB."""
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
    """Downloads over HTTPS only, or anyone on the way could choose who gets the password."""
    with http.new_client(url, TIMEOUT_SECONDS) as client:
        for _ in range(MAX_REDIRECTS + 1):
            with client.stream("GET", url) as response:
                if response.status_code == 200:
                    return http.read_at_most(response, MAX_AUTOCONFIG_BYTES)
                if not response.next_request or response.next_request.url.scheme != "https":
                    break
                url = str(response.next_request.url)
    return b""


def _offers(root: etree._Element, protocol: Protocol, address: str) -> Iterator[tuple[str, str]]:
    """Yields the URL and the username of each server that has TLS, best first."""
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


def _servers_of(provider: Provider | None, source: str) -> Servers | None:
    return Servers(provider.imap, provider.smtp, source) if provider else None


def _address_and_port(server: str) -> tuple[str, int]:
    with suppress(ValueError):
        return str(ipaddress.ip_address(server)), 53
    with suppress(ValueError):
        parts = urlsplit(f"//{server}")
        return str(ipaddress.ip_address(parts.hostname or "")), parts.port or 53
    raise ValueError("write an IP address, such as 10.0.0.2 or 10.0.0.2:53")


def _in_parallel(
    look_up: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result | None]:
    """Runs look-ups under one time limit. Yields results in order, with None for a late one."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    for future in [_start_thread(look_up, item) for item in items]:
        try:
            yield future.result(max(0, deadline - time.monotonic()))
        except TimeoutError:
            yield None


def _start_thread(look_up: Callable[[Item], Result], item: Item) -> Future[Result]:
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(look_up(item))
        except Exception as error:
            future.set_exception(error)

    # Not a pool's thread, for which Python would wait at exit and after Ctrl-C.
    Thread(target=run, daemon=True).start()
    return future
