"""In these tests no name resolves but those that a test routes to a server on loopback."""

import os
import socket
from contextlib import closing
from functools import cache

import dns.resolver
import httpx2
import pytest

from sayso.cli.wizard import discovery, plan
from sayso.cli.wizard.dialogue import SECRETS
from tests.cli.wizard import stubs
from tests.cli.wizard.newcomer import Newcomer

LOOPBACK = ("127.0.0.1", "localhost")

_schema_made_once = cache(plan.json_schema)  # Making it would be half of these tests' time.


@pytest.fixture(autouse=True)
def names(monkeypatch):
    with closing(stubs.Dns()) as stub:

        def use_the_stub(resolver, *_):
            resolver.port, resolver.nameservers = stub.port, ["127.0.0.1"]

        for method in ("read_resolv_conf", "read_registry"):
            monkeypatch.setattr(dns.resolver.BaseResolver, method, use_the_stub)
        yield stub


@pytest.fixture(autouse=True)
def routes(monkeypatch):
    """A port on loopback, by host and port."""
    found, look_up = {}, socket.getaddrinfo

    def look_up_locally(host, port, *arguments, **options):
        if host not in LOOPBACK and (host, port) not in found:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return look_up("127.0.0.1", found.get((host, port), port), *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up_locally)
    return found


@pytest.fixture(autouse=True)
def web(monkeypatch):
    """Takes each request for another machine, unless `emulated` has a URL for its host."""
    send = httpx2.HTTPTransport.handle_request
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    with closing(stubs.Web()) as stub:
        stub.emulated = {}

        def send_locally(transport, request):
            asked = request.url
            if asked.host not in LOOPBACK:
                local = httpx2.URL(stub.emulated.get(asked.host, stub.url))
                request.url = asked.copy_with(scheme="http", host=local.host, port=local.port)
            try:
                return send(transport, request)
            finally:
                request.url = asked

        monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", send_locally)
        yield stub


@pytest.fixture(autouse=True)
def _long_timeouts_for_a_loaded_machine(monkeypatch):
    monkeypatch.setattr(discovery, "TIMEOUT_SECONDS", 30)


@pytest.fixture
def fronts(mail_servers, tmp_path_factory, routes, monkeypatch):
    """Dovecot and Postfix under the names of hosts, with a certificate that the system trusts."""
    hosts = ("imap.gmail.com", "smtp.gmail.com", "mail.shop.example", "mx.hoster.example")
    with closing(stubs.Fronts(mail_servers, tmp_path_factory.mktemp("tls"), hosts)) as running:
        for host in hosts:
            routes |= {(host, 993): running.imap.port, (host, 465): running.smtp.port}
        monkeypatch.setenv("SSL_CERT_FILE", str(running.certificate))
        yield running


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plan, "json_schema", _schema_made_once)
    monkeypatch.setenv("TZ", "Europe/Lisbon")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr("webbrowser.open", lambda _: False)  # Or it would open a provider's page.
    for secret in SECRETS:
        monkeypatch.delenv(secret.variable, raising=False)
    return Newcomer(tmp_path)
