"""Finds a mailbox's `authserv_id` in its recent mail, for `init` and `doctor`.

Where a server adds no Authentication-Results, the topmost one is whatever the sender wrote. So an
id counts only if it heads nearly all mail from outside, and that from several domains, so
that it is no one sender's own. An id under the mailbox's domain needs only several mails.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sayso.channels.mailbox import FetchFailed
from sayso.channels.opening import PastFolder, reader_of
from sayso.config.sources import MailboxSettings
from sayso.mail.addresses import domain_of
from sayso.mail.headers import sole_address, topmost_results
from sayso.mail.mime import Fields, read_fields
from sayso.net.oauth.app import TokenStore
from sayso.text import counted

RECENT = timedelta(days=90)
MAX_MAILS = 60
FEWEST_WITNESSES = 3
NEARLY_ALL = 0.9

_HEAD_BYTES = 32_000
_SERVER_ID = re.compile(r"[a-z0-9][a-z0-9._-]{0,252}")


@dataclass(frozen=True)
class Arrival:
    """One mail from outside, and its topmost Authentication-Results."""

    domain: str  # Its sender's.
    server: str  # Empty if it has no such header.
    has_dmarc: bool


@dataclass(frozen=True)
class Evidence:
    """What a mailbox's recent mail shows of its server."""

    arrivals: tuple[Arrival, ...]
    own_domains: frozenset[str]

    @property
    def is_enough(self) -> bool:
        return self._witnesses(self.arrivals) >= FEWEST_WITNESSES

    @property
    def authserv_id(self) -> str | None:
        """The id that can be trusted, if there is one."""
        server = self._usual_server()
        has_dmarc = any(each.has_dmarc for each in self.arrivals if each.server == server)
        return server if has_dmarc else None

    def why_none(self) -> str:
        """Says why no id can be trusted, and what would change that."""
        if not self.is_enough:
            return (
                "The inbox has too little recent mail to tell your server's `authserv_id`. Run "
                f"`sayso doctor` once it holds mail from {FEWEST_WITNESSES} other domains."
            )
        fix = "Ask your mail host to check DMARC, and to add that header to every mail."
        if server := self._usual_server():
            return f"The Authentication-Results of {server} say nothing of DMARC. {fix}"
        mails = counted(len(self.arrivals), "recent mail")
        return f"No one server's Authentication-Results head nearly all of {mails}. {fix}"

    def _usual_server(self) -> str | None:
        if not self.is_enough:
            return None
        ((server, count),) = Counter(each.server for each in self.arrivals).most_common(1)
        witnesses = self._witnesses([each for each in self.arrivals if each.server == server])
        is_usual = count >= NEARLY_ALL * len(self.arrivals) and witnesses >= FEWEST_WITNESSES
        return server if is_usual and _SERVER_ID.fullmatch(server) else None

    def _witnesses(self, arrivals: Sequence[Arrival]) -> int:
        """Counts each mail that names a server of our own, and the others once per domain."""
        ours = tuple(f".{domain}" for domain in self.own_domains)
        others = [each.domain for each in arrivals if not f".{each.server}".endswith(ours)]
        return len(arrivals) - len(others) + len(set(others))


def knows_its_server(mailbox: MailboxSettings) -> bool:
    """Whether Google or Microsoft hosts it, whose ids Sayso knows."""
    return mailbox.hosted_by_microsoft or mailbox.trusted_authserv_id != mailbox.authserv_id


def read_evidence(mailbox: MailboxSettings, token_store: TokenStore) -> Evidence:
    """Reads the headers of the inbox's newest mail, and marks none as read. Raises MailboxDown."""
    # Mail from the own domain often comes by a way that no filter sees.
    own = frozenset(map(domain_of, mailbox.own_addresses))
    arrivals = (
        Arrival(domain_of(sole_address(fields, "from").address), *topmost_results(fields))
        for fields in _recent_headers(mailbox, token_store)
    )
    return Evidence(tuple(each for each in arrivals if each.domain not in {"", *own}), own)


def doubt_about(name: str, configured: str | None, evidence: Evidence) -> str | None:
    """Says what is wrong with a mailbox's `authserv_id`, or with the lack of one, and the fix."""
    found = evidence.authserv_id
    fix = (
        f"Write `authserv_id: {found}` under `mailboxes.{name}`." if found else evidence.why_none()
    )
    if not configured:
        return f"No sender can be proven by DMARC, so each must first answer a mailed code. {fix}"
    if found == configured.lower() or not evidence.is_enough:
        return None
    if found:
        return f"Recent mail is checked by {found}, not {configured}, so no sender is proven. {fix}"
    return (
        f"Recent mail does not bear out `authserv_id: {configured}`. Unless your server writes "
        f"that header on every mail, a sender can forge it, so remove the key. {fix}"
    )


def _recent_headers(mailbox: MailboxSettings, token_store: TokenStore) -> Iterator[Fields]:
    recent = mailbox.model_copy(update={"since": datetime.now(UTC) - RECENT})
    with closing(reader_of(recent, token_store)) as reader:
        for provider_id in PastFolder("Inbox", "inbox", reader).ids()[-MAX_MAILS:]:
            with suppress(FetchFailed):
                if fetched := reader.fetch("inbox", provider_id, _HEAD_BYTES):
                    yield read_fields(fetched.raw)
