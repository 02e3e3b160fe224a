"""Whom we have written to before, and the warnings for anyone else."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import idna
from sqlalchemy import Connection, bindparam, select

from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import acquaintances

_MAX_LENGTH = 500
_SHORTEST_NAME = 5  # Shorter names are a letter apart by chance.
_LOOKS_LIKE = str.maketrans("01i5асеһіјкорѕухαικνορυɡ", "ollsacehljkopsyxalkvopug")
_KNOWN = Compiled(
    select(acquaintances.c.domain).filter_by(
        channel=bindparam("channel"), recipient=bindparam("recipient")
    )
)


def remember(transaction: Transaction, channel: str, recipients: Iterable[str]) -> None:
    for recipient in {each for each in recipients if 0 < len(each) <= _MAX_LENGTH}:
        if not is_acquaintance(transaction.connection, channel, recipient):
            row = {"channel": channel, "recipient": recipient, "domain": _domain(recipient)}
            transaction.connection.execute(acquaintances.insert().values(row))


def warnings(
    connection: Connection, channel: str, recipients: Iterable[str], own_addresses: Collection[str]
) -> Iterator[str]:
    new = [
        each for each in dict.fromkeys(recipients) if not is_acquaintance(connection, channel, each)
    ]
    if not new:
        return
    yield f"This is the first message to {', '.join(new)}."
    known = {*connection.scalars(select(acquaintances.c.domain).distinct())}
    known = known.union(map(_domain, own_addresses)) - {""}
    for domain in sorted({*map(_domain, new)} - known - {""}):
        if twin := next((each for each in sorted(known) if looks_like(domain, each)), None):
            yield f"{domain} looks like {twin}, which you know, but it is another domain."


def looks_like(domain: str, known: str) -> bool:
    """A typo away, the same to the eye, under another ending, or starting as the known one."""
    if domain.endswith(f".{known}") or known.endswith(f".{domain}"):
        return False
    if domain.startswith((f"{known}.", f"{known}-")):
        return True
    name, known_name = (_skeleton(each.rpartition(".")[0]) for each in (domain, known))
    is_long = max(len(name), len(known_name)) >= _SHORTEST_NAME
    return name == known_name or (is_long and _one_slip_apart(name, known_name))


def _skeleton(name: str) -> str:
    with suppress(UnicodeError):
        name = idna.decode(name)
    bare = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return bare.replace("rn", "m").replace("vv", "w").replace("-", "").translate(_LOOKS_LIKE)


def _one_slip_apart(one: str, other: str) -> bool:
    """One letter added, dropped or changed, or two swapped."""
    pairs = enumerate(zip(one, other, strict=False))
    at = next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
    a, b = one[at:], other[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[:2][::-1] and a[2:] == b[2:])


def _domain(recipient: str) -> str:
    address = re.fullmatch(r"[^@\s]+@([^@\s]+\.[^@\s]+)", recipient)
    return address[1] if address else ""


def is_acquaintance(connection: Connection, channel: str, recipient: str) -> bool:
    return bool(_KNOWN.rows(connection, {"channel": channel, "recipient": recipient}))
