"""Finds a mailbox's servers from its address. Each step has its time limit, and none signs in."""

import ssl
from dataclasses import replace
from functools import cached_property, partial

from sayso.channels.imap import Endpoint
from sayso.cli.wizard.servers import autoconfig, probe
from sayso.cli.wizard.servers.found import Protocol, Servers, usual_urls
from sayso.cli.wizard.servers.names import Names
from sayso.cli.wizard.servers.patience import at_once
from sayso.cli.wizard.servers.providers import Provider, provider_of_domain, provider_of_exchanger
from sayso.mail.contacts import domain_of


class Discovery:
    def __init__(self, address: str, names: Names, tls: ssl.SSLContext) -> None:
        self._address = address
        self._domain = domain_of(address)
        self._names = names
        self._tls = tls

    def servers(self) -> Servers | None:
        return (
            _of(provider_of_domain(self._domain), "Sayso's list of providers")
            # Before autoconfig: a web host often serves that file for mail that has moved away.
            or self._of_a_known_exchanger()
            or self._published()
            or self._by_service_records()
            or self._published_for_the_exchanger()
            or self._under_usual_names()
        )

    @cached_property
    def _exchanger(self) -> str:
        return next(iter(self._names.exchangers(self._domain)), "")

    def _of_a_known_exchanger(self) -> Servers | None:
        return _of(provider_of_exchanger(self._exchanger), f"the MX record of {self._domain}")

    def _published(self) -> Servers | None:
        return self._first_at(
            [*autoconfig.own_urls(self._domain), autoconfig.ispdb_url(self._domain)]
        )

    def _by_service_records(self) -> Servers | None:
        urls = self._names.services(self._domain)
        return self._by_dns(urls.get("imap"), urls.get("smtp"), "the SRV records")

    def _published_for_the_exchanger(self) -> Servers | None:
        labels = self._exchanger.split(".")
        parents = [".".join(labels[-count:]) for count in (3, 2) if len(labels) >= count]
        found = self._first_at([autoconfig.ispdb_url(each) for each in parents])
        if found is None:
            return None
        source = f"{found.source}, by the MX record of {self._domain}"
        return replace(found, source=source, is_vouched_for=False)

    def _under_usual_names(self) -> Servers | None:
        hosts = [*(f"{each}.{self._domain}" for each in ("imap", "smtp", "mail")), self._domain]
        hosts = list(dict.fromkeys(filter(None, [*hosts, self._exchanger])))
        answers = at_once(self._names.exists, hosts)
        hosts = [host for host, exists in zip(hosts, answers, strict=True) if exists]
        imap = self._answering("imap", hosts)
        return self._by_dns(imap, imap and self._answering("smtp", hosts), "the usual host names")

    def _answering(self, protocol: Protocol, hosts: list[str]) -> str | None:
        other = f"{'smtp' if protocol == 'imap' else 'imap'}.{self._domain}"
        urls = [url for host in hosts if host != other for url in usual_urls(protocol, host)]
        return probe.best_of(urls, self._tls)

    def _first_at(self, urls: list[str]) -> Servers | None:
        found = at_once(partial(autoconfig.servers_at, address=self._address), urls)
        return next(filter(None, found), None)

    def _by_dns(self, imap: str | None, smtp: str | None, how: str) -> Servers | None:
        """A host within the domain proves itself by its certificate. Another needs a person's
        word (RFC 6186, section 6)."""
        if not (imap and smtp):
            return None
        hosts = (Endpoint.parse(url).host for url in (imap, smtp))
        are_within = all(f".{host}".endswith(f".{self._domain}") for host in hosts)
        return Servers(imap, smtp, f"{how} of {self._domain}", is_vouched_for=are_within)


def _of(provider: Provider | None, source: str) -> Servers | None:
    return Servers(provider.imap, provider.smtp, source) if provider else None
