"""What DNS says of a domain's mail. A failure is the same as no record."""

import ipaddress
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import dns.exception
import dns.resolver

from sayso.cli.wizard.servers import patience
from sayso.cli.wizard.servers.found import Protocol, server_url

# RFC 6186 and RFC 8314, with TLS from the first byte preferred.
_SERVICES: list[tuple[Protocol, str, bool]] = [
    ("imap", "_imaps", True),
    ("imap", "_imap", False),
    ("smtp", "_submissions", True),
    ("smtp", "_submission", False),
]


class Names:
    def __init__(self, server: str | None = None) -> None:
        """`server` is an IP address, perhaps with a port. By default the system's is asked."""
        self._resolver = dns.resolver.Resolver(configure=False)
        if server is None:
            with suppress(dns.exception.DNSException):
                self._resolver = dns.resolver.Resolver()
        else:
            address, self._resolver.port = _address_and_port(server)
            self._resolver.nameservers = [address]

    def exchangers(self, domain: str) -> list[str]:
        """Those of the best preference alone, since a backup is often somebody else's."""
        records = self._records(domain, "MX")
        best = min((each.preference for each in records), default=0)
        hosts = (each.exchange.to_text().lower() for each in records if each.preference == best)
        return sorted(host.removesuffix(".") for host in hosts if host != ".")

    def services(self, domain: str) -> dict[Protocol, str]:
        names = [f"{service}._tcp.{domain}" for _, service, _ in _SERVICES]
        answers = patience.at_once(lambda name: self._records(name, "SRV"), names)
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
            return list(self._resolver.resolve(f"{name}.", kind, lifetime=patience.SECONDS))
        except (dns.exception.DNSException, OSError):
            return []


def _address_and_port(server: str) -> tuple[str, int]:
    with suppress(ValueError):
        return str(ipaddress.ip_address(server)), 53
    with suppress(ValueError):
        parts = urlsplit(f"//{server}")
        return str(ipaddress.ip_address(parts.hostname or "")), parts.port or 53
    raise ValueError("write an IP address, such as 10.0.0.2 or 10.0.0.2:53")
