"""What every provider that speaks HTTP relies on."""

import gzip
import re
import socket
import threading
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from unittest.mock import Mock

import httpx2
import pytest
from pydantic import TypeAdapter, ValidationError

from sayso.channels import http
from sayso.gate.outcome import CLAIM_LOST
from sayso.net.http import retry_after


@contextmanager
def one_connection(serve):
    """Gives the port. When the block has ended, so has `serve`."""

    def accept():
        with suppress(OSError), listener.accept()[0] as connection:
            serve(connection)

    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        server = threading.Thread(target=accept, daemon=True)
        server.start()
        yield listener.getsockname()[1]
        server.join(60)


def post(url, still_claimed=lambda: True):
    return http.post_once(
        url,
        b"{}",
        {},
        provider="The shop",
        timeout=60,
        still_claimed=still_claimed,
        refusal=lambda _: None,
    )


def test_once_the_claim_is_lost_not_even_the_head_of_a_request_leaves():
    """An endpoint may act on `DELETE /orders/7` without waiting for the body."""
    arrived = []
    with one_connection(lambda connection: arrived.append(connection.recv(1000))) as port:
        assert post(f"http://127.0.0.1:{port}/orders/7", lambda: False) == CLAIM_LOST
    assert arrived == [b""]


def test_an_endless_answer_is_read_only_to_the_limit(monkeypatch):
    def never_end(connection):
        connection.recv(1000)
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            connection.sendall(bytes(1000))

    monkeypatch.setattr(http, "MAX_CONFIRMATION_BYTES", 10)
    with one_connection(never_end) as port:
        assert len(post(f"http://127.0.0.1:{port}").content) == 11


def test_a_packed_answer_is_unpacked_once():
    def answer(connection):
        while not connection.recv(1000).endswith(b"{}"):
            pass
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n")
        connection.sendall(gzip.compress(b'{"id": 7}'))

    with one_connection(answer) as port:
        assert post(f"http://127.0.0.1:{port}").json() == {"id": 7}


def test_an_untrusted_certificate_is_named_with_its_fix(mail_servers):
    def shake_hands(connection):
        mail_servers.server_tls().wrap_socket(connection, server_side=True)

    with one_connection(shake_hands) as port:
        outcome = post(f"https://127.0.0.1:{port}")
    assert outcome.retryable
    assert re.search("an untrusted certificate.*SSL_CERT_FILE", outcome.reason)


def test_a_host_without_an_address_is_named_with_its_fix(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", Mock(side_effect=socket.gaierror))
    assert post("http://localhost").reason == (
        "Cannot talk to The shop (no such host). Check the network and `api_url`."
    )


@pytest.mark.parametrize(
    ("stated", "seconds"),
    [
        *(("2.5", 2.5), ("9" * 400, 900), ("nan", 0), ("-1", 0), ("", 0)),
        *(("Sat, 01 Jan 2000 00:00:00 GMT", 0), ("Wed, 01 Jan 2200 00:00:00 GMT", 900)),
    ],
)
def test_a_pause_is_read_from_seconds_or_a_date_and_is_bounded(stated, seconds):
    assert retry_after(httpx2.Response(429, headers={"Retry-After": stated})) == seconds


@pytest.mark.parametrize("place", ["api..example", "example.com:port", "example.com:99999"])
@pytest.mark.parametrize(
    ("kind", "key", "scheme"),
    [
        *(("channels.imap", "imap", "imaps"), ("channels.imap", "smtp", "smtp")),
        *(("channels.gmail", "api_url", "https"), ("channels.gmail", "token_url", "https")),
        *(("channels.telegram", "api_url", "https"), ("records.woocommerce", "url", "https")),
    ],
)
def test_an_address_that_no_socket_takes_is_a_mistake_in_the_config(kind, key, scheme, place):
    field = import_module(f"sayso.{kind}").Settings.model_fields[key]
    with pytest.raises(ValidationError, match="Check its host and port"):
        TypeAdapter(field.rebuild_annotation()).validate_python(f"{scheme}://{place}")
