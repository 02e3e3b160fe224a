"""A mailbox as a carrier: its sender, and its readers for what a send depends on."""

from collections.abc import Callable

from sayso import plugins
from sayso.channels import email
from sayso.channels.channel import Carrier
from sayso.channels.mailbox import Grants, MailboxDown, Sender
from sayso.channels.opening import open_grants, open_reader
from sayso.config.sources import MailboxSettings
from sayso.core import Core
from sayso.gate import queries
from sayso.gate.conditions import Conditions
from sayso.gate.draft import Draft
from sayso.gate.outcome import Outcome, Outgoing, Sent
from sayso.inbound import stored
from sayso.inbound.intake import Intake
from sayso.store.tables import approvals


def open_sender(core: Core, name: str) -> Sender:
    return sender_of(core.config.mailboxes[name], open_grants(core, name))


def sender_of(mailbox: MailboxSettings, grants: Grants) -> Sender:
    sender: Sender = plugins.load(plugins.MAILBOXES, mailbox.kind, "send").Sender(mailbox, grants)
    return sender


class MailCarrier(Carrier):
    def __init__(
        self, core: Core, account: str, intake: Intake, await_sorting: Callable[[int], bool]
    ) -> None:
        self._core = core
        self._account = account
        self._intake = intake
        self._await_sorting = await_sorting
        # One each, since sending and searching run side by side.
        self._reader, self._searcher = open_reader(core, account), open_reader(core, account)
        self._sender = open_sender(core, account)

    def check(self) -> None:
        self._sender.check()

    def accepts(self, draft: Draft) -> bool:
        own_addresses = self._core.config.mailboxes[self._account].own_addresses
        return draft.details.get("from_address") in own_addresses

    def catch_up(self, conditions: Conditions) -> str | None:
        """Read the mailbox, so that the thread is judged as it is now."""
        if conditions.thread is None:
            return None
        try:
            if not self._intake.read(self._reader):
                return "A new message in the mailbox could not be fetched yet."
        except MailboxDown as error:
            return str(error)
        with self._core.database.read() as connection:
            unsorted = stored.newest_unsorted(connection, self._account)
        if unsorted is not None and not self._await_sorting(unsorted):
            return "New mail has come, and the server has not read it yet."
        return None

    def send(self, outgoing: Outgoing, still_claimed: Callable[[], bool]) -> Outcome:
        return self._sender.send(outgoing, still_claimed)

    def find_sent(self, outgoing: Outgoing) -> Sent | None:
        return self._searcher.find_sent(outgoing, by_mark_only=self._has_a_twin(outgoing))

    def file_copy(self, outgoing: Outgoing) -> None:
        self._sender.file_copy(outgoing)

    def close(self) -> None:
        self._reader.close()
        self._searcher.close()

    def _has_a_twin(self, outgoing: Outgoing) -> bool:
        """Whether a copy with the same words and a fitting date could be another approval's."""
        with self._core.database.read() as connection:
            twins = queries.find(
                connection,
                approvals.c.id != outgoing.approval_id,
                approvals.c.account == self._account,
                approvals.c.recipient_id == outgoing.draft.recipient_id,
                approvals.c.message_text == outgoing.draft.message_text,
                approvals.c.attempted_at >= outgoing.attempted_at - email.FILING_TIME,
                limit=1,
            )
        return bool(twins)
