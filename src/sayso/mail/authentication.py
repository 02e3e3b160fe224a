"""The receiving server's verdict on DMARC.

Any sender can write an Authentication-Results header, but only our server can write the topmost.
So only that one can pass a mail.
"""

import re

from sayso.mail.addresses import ascii_domain
from sayso.mail.contacts import domain_of
from sayso.mail.fields import Fields
from sayso.mail.message import Authentication, ReadingContext

_UNNAMED = "(unnamed)"
_MICROSOFT = {_UNNAMED, "mx.microsoft.com"}
_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"?|[();]|[^\\"();]++')
_DMARC = re.compile(r"dmarc(?:/\d)?=(\w+)")
_FROM_DOMAIN = re.compile(r'\sheader\.from="?(?:[^\s@]*+@)?([^\s"]+)')


def read_authentication(fields: Fields, sender: str, context: ReadingContext) -> Authentication:
    topmost, *lower = map(_clauses, fields.all("authentication-results") or [""])
    server, trusted = _server(topmost), _trusted_servers(context)
    # Each filter of a server adds its own header. A failure can only stop a mail, so it counts.
    ours = {server, *trusted, *map(domain_of, context.own_addresses)}
    also_ours = [each for each in lower if _is_one_of(_server(each), ours)]
    # A group checks the customer's mail, and then sends it on under its own name.
    before_group = _clauses(fields.first("x-original-authentication-results"))
    for clauses in (topmost, *also_ours, before_group):
        if any(result == "fail" for result, _ in _dmarc_results(clauses)):
            return Authentication.FAIL
    if sender and server in trusted and _dmarc_results(topmost) == [("pass", domain_of(sender))]:
        return Authentication.PASS
    return Authentication.UNKNOWN


def _server(clauses: list[str]) -> str:
    """Microsoft writes its header with its id or, starting at "spf=", without."""
    return _UNNAMED if clauses[0].startswith("spf=") else clauses[0].partition(" ")[0].strip('"')


def _trusted_servers(context: ReadingContext) -> set[str]:
    configured = {context.authserv_id.lower()} if context.authserv_id else set()
    return configured | (_MICROSOFT if context.microsoft else set())


def _is_one_of(server: str, servers: set[str]) -> bool:
    """Also a host of the same domain: "mx2.host.example" for "mx1.host.example"."""
    return _site(server) in map(_site, servers)


def _site(server: str) -> str:
    host = server.partition("/")[0]  # OpenDMARC can add the mail's queue id.
    return host.partition(".")[2] if host.count(".") > 1 else host


def _dmarc_results(clauses: list[str]) -> list[tuple[str, str]]:
    results = []
    for clause in clauses:
        if dmarc := _DMARC.match(clause):
            domain = _FROM_DOMAIN.search(clause)
            results.append((dmarc[1], ascii_domain(domain[1]) if domain else ""))
    return results


def _clauses(value: str) -> list[str]:
    """Split at semicolons outside comments and quotes, where servers echo the sender's text."""
    clauses: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(value.lower()):
        if token in ("(", ")"):
            depth = depth + 1 if token == "(" else max(depth - 1, 0)
            clauses[-1].append(" ")
        elif depth == 0 and token == ";":
            clauses.append([])
        elif depth == 0:
            clauses[-1].append(token)
    return [re.sub(r" ?= ?", "=", " ".join("".join(each).split())) for each in clauses]
