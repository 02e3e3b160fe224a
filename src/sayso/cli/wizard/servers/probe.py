"""Whether a server speaks its protocol over TLS. No name and no password is sent."""

import imaplib
import smtplib
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

from sayso.channels.imap import Endpoint
from sayso.cli.wizard.servers import patience


def is_untrusted(url: str, tls: ssl.SSLContext) -> bool:
    (outcome,) = patience.at_once(partial(_probe, tls), [url])
    return outcome == "untrusted"


def first_with_tls(urls: Sequence[str], tls: ssl.SSLContext) -> str | None:
    outcomes = patience.at_once(partial(_probe, tls), urls)
    return next((url for url, outcome in zip(urls, outcomes, strict=True) if outcome), None)


def best_of(urls: Sequence[str], tls: ssl.SSLContext) -> str | None:
    """The first with a trusted certificate, or else the first that has one at all."""
    untrusted = None
    for url, outcome in zip(urls, patience.at_once(partial(_probe, tls), urls), strict=True):
        if outcome == "trusted":
            return url
        if outcome == "untrusted":
            untrusted = untrusted or url
    return untrusted


def _probe(tls: ssl.SSLContext, url: str) -> str | None:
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
            server.host, server.port, ssl_context=tls, timeout=patience.SECONDS
        ).shutdown()
        return
    client = imaplib.IMAP4(server.host, server.port, patience.SECONDS)
    try:
        client.starttls(tls)
    finally:
        with suppress(OSError):  # A failed handshake has closed it.
            client.shutdown()


def _greet_smtp(server: Endpoint, tls: ssl.SSLContext) -> None:
    where = (server.host, server.port, "localhost")  # Without a name, smtplib looks ours up.
    if server.implicit_tls:
        smtplib.SMTP_SSL(*where, timeout=patience.SECONDS, context=tls).close()
        return
    with closing(smtplib.SMTP(*where, timeout=patience.SECONDS)) as client:
        client.starttls(context=tls)
