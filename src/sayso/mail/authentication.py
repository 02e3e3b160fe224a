"""The receiving server's verdict on DMARC.

Any sender can write an Authentication-Results header, but only our server can write the topmost.
"""

import re

from sayso.mail.contacts import domain_of
from sayso.mail.fields import Fields
from sayso.mail.message import Authentication, ReadingContext

_TOKEN = re.compile(r'\\.|"(?:[^"\\]|\\.)*+"?|[();]|[^\\"();]++')
_DMARC = re.compile(r"dmarc(?:/\d)?=(\w+)")
_FROM_DOMAIN = re.compile(r'\sheader\.from="?(?:[^\s@]*+@)?([^\s"]+)')


def read_authentication(fields: Fields, sender: str, context: ReadingContext) -> Authentication:
    clauses = _clauses(fields.first("authentication-results"))
    results = _dmarc_results(clauses)
    # A group checks the customer's mail, and then sends it on under its own name.
    before_group = _dmarc_results(_clauses(fields.first("x-original-authentication-results")))
    if any(result == "fail" for result, _ in results + before_group):
        return Authentication.FAIL
    if sender and _is_ours(clauses[0], context) and results == [("pass", domain_of(sender))]:
        return Authentication.PASS
    return Authentication.UNKNOWN


def _is_ours(first_clause: str, context: ReadingContext) -> bool:
    if first_clause.startswith("spf="):
        return context.microsoft
    server = first_clause.partition(" ")[0].strip('"')
    return bool(server) and server == (context.authserv_id or "").lower()


def _dmarc_results(clauses: list[str]) -> list[tuple[str, str]]:
    results = []
    for clause in clauses:
        if dmarc := _DMARC.match(clause):
            domain = _FROM_DOMAIN.search(clause)
            results.append((dmarc[1], domain[1] if domain else ""))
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
