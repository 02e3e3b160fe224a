"""The recipients that an account has written to before, and a card's warnings for any other."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress

import idna
from sqlalchemy import Connection, bindparam, select

from sayso.config import Config
from sayso.gate.actor import Actor
from sayso.gate.draft import Draft
from sayso.store import Transaction
from sayso.store.compiled import Compiled
from sayso.store.tables import acquaintances

_MAX_LENGTH = 500
_SHORTEST_NAME = 5  # Shorter names are a letter apart by chance.
_LOOKS_LIKE = str.maketrans("01i5асеһіјкорѕухαικνορυɡ", "ollsacehljkopsyxalkvopug")
_KNOWN = Compiled(
    select(acquaintances.c.account).filter_by(
        channel=bindparam("channel"), recipient=bindparam("recipient")
    )
)


def remember(
    transaction: Transaction, channel: str, recipients: Iterable[str], account: str
) -> None:
    for recipient in {each for each in recipients if 0 < len(each) <= _MAX_LENGTH}:
        if account not in _accounts_knowing(transaction.connection, channel, recipient):
            row = {"channel": channel, "recipient": recipient, "domain": _domain(recipient)}
            transaction.connection.execute(acquaintances.insert().values(**row, account=account))


def is_known_recipient(connection: Connection, channel: str, recipient: str) -> bool:
    return bool(_accounts_knowing(connection, channel, recipient))


def warnings_for(
    connection: Connection,
    config: Config,
    draft: Draft,
    creator: Actor | None,
    recipients: Iterable[str],
) -> Iterator[str]:
    """Yield warnings about new recipients and look-alike domains.

    They draw only on accounts that everyone who is shown the card may read.
    """
    accounts = _open_to_readers_of(config, draft.account)
    new = [
        each
        for each in dict.fromkeys(recipients)
        if accounts.isdisjoint(_accounts_knowing(connection, draft.channel, each))
    ]
    if not new:
        return
    yield f"This is the first {'call of' if draft.is_action else 'message to'} {', '.join(new)}."
    domains = select(acquaintances.c.domain).where(acquaintances.c.account.in_(accounts))
    mailboxes = (box for name, box in config.mailboxes.items() if name in accounts)
    own = (_domain(address) for box in mailboxes for address in box.own_addresses)
    known = {*connection.scalars(domains.distinct()), *own} - {""}
    is_private = creator and _is_shown_beyond_its_readers(config, draft.account, creator)
    for domain in sorted({*map(_domain, new)} - known - {""}):
        if twin := next((each for each in sorted(known) if looks_like(domain, each)), None):
            named = "a domain that this mailbox knows" if is_private else f"{twin}, which you know"
            yield f"{domain} looks like {named}, but it is another domain."


def _is_shown_beyond_its_readers(config: Config, account: str, creator: Actor) -> bool:
    """Say whether people who may not read a personal mailbox are shown an agent's draft from it."""
    if creator.kind != "agent" or not config.is_personal(account):
        return False
    has_group = (config.telegram and config.telegram.group_id) or (
        config.slack and config.slack.channel_id
    )
    deciders = config.approvers_of(account, None, creator.name, creator.person)
    return bool(deciders - config.owners_of(account) or (has_group and not creator.person))


def looks_like(domain: str, known: str) -> bool:
    """Say whether a domain could be taken for a known one.

    It is one typo away, looks the same, has another ending, or starts with the known one.
    """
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
    """Say whether one letter was added, dropped or changed, or two were swapped."""
    pairs = enumerate(zip(one, other, strict=False))
    at = next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))
    a, b = one[at:], other[at:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[:2][::-1] and a[2:] == b[2:])


def _domain(recipient: str) -> str:
    address = re.fullmatch(r"[^@\s]+@([^@\s]+\.[^@\s]+)", recipient)
    return address[1] if address else ""


def _accounts_knowing(connection: Connection, channel: str, recipient: str) -> set[str]:
    rows = _KNOWN.rows(connection, {"channel": channel, "recipient": recipient})
    return {row["account"] for row in rows}


def _open_to_readers_of(config: Config, account: str) -> set[str]:
    """Return the accounts that everyone may read who is shown this account's cards."""

    def is_open(other: str) -> bool:
        if config.has_owners(account):
            return config.owners_of(account) <= config.owners_of(other)
        return not (config.has_owners(other) or config.is_personal(other))

    accounts = {account, *filter(is_open, config.channels)}
    # A contact whose account is not known could be any account's.
    return accounts | {""} if accounts.issuperset(config.channels) else accounts
