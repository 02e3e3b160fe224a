"""Builds what the server, the courier and the commands all work with."""

from collections.abc import Mapping
from datetime import date, timedelta
from functools import partial

from sqlalchemy import Connection

from sayso.channels.chats import record_reply
from sayso.config import Config
from sayso.config.load import Keys
from sayso.desk.decision import Desk
from sayso.gate.actor import Actor
from sayso.gate.approval import Approval
from sayso.gate.policy import Policy
from sayso.gate.restores import flag_possible_repeat
from sayso.gate.state_machine import StateMachine
from sayso.gate.status import Status
from sayso.inbox import absences, filing, known_recipients, search_index
from sayso.inbox.checks import StoredChecks
from sayso.inbox.drafters import open_drafters
from sayso.inbox.reopen import follow_approval
from sayso.inbox.settings import Settings, Value
from sayso.inbox.settings.invitations import Seals
from sayso.records import open_sources
from sayso.records.row_counts import RowCountGuard
from sayso.store import Transaction
from sayso.store.database import Clock, system_clock
from sayso.store.migrate import open_database


class Services:
    """The database, the policy, the record sources, the desks and the drafters of one config.

    `config` and `desks` hold the live settings as of the last `settings.refresh()`, which each
    request and each send starts with, and which the server repeats after any write. So keep
    neither for longer than one request or one step of a job.
    """

    def __init__(
        self, config: Config, clock: Clock = system_clock, seals: Seals | None = None
    ) -> None:
        self.config = config
        self.database = open_database(config.database_url, clock)
        self.policy = Policy(config)
        self.state_machine = StateMachine(
            [
                follow_approval,
                search_index.follow_approval,
                partial(filing.note_answered, config),
                record_reply,
                flag_possible_repeat,
                self._remember_recipients,
            ]
        )
        self.sources = {
            name: source
            if config.records[name].may_shrink
            else RowCountGuard(source, name, self.database)
            for name, source in open_sources(config, self.database).items()
        }
        self.desks = {  # By mailbox.
            settings.mailbox: Desk(name, config, self.sources)
            for name, settings in config.desks.items()
        }
        self.checks = StoredChecks(self, self.sources, self.desks)
        self.drafters = open_drafters(self)
        self.settings = Settings(config, self.database, self._follow, seals)
        self.settings.refresh()

    def desk_with(self, name: str, values: Mapping[Keys, Value]) -> Desk:
        """Return a desk as it would be with these settings, for a preview. Nothing is saved."""
        return Desk(name, self.settings.trying(values), self.sources)

    def today(self) -> date:
        """Return the day that it is in the business's time zone."""
        return self.config.working_hours.day_of(self.database.now())

    def lifetime_of(self, connection: Connection, account: str, creator: Actor) -> timedelta:
        """Return how long a new card waits. An agent's time starts once someone can see it."""
        now, lifetime = self.database.now(), self.policy.lifetime(None)
        if creator.kind != "agent":
            return lifetime
        return (
            absences.first_seen_at(self.config, connection, account, creator, now) - now + lifetime
        )

    def _follow(self, config: Config) -> None:
        for name, settings in config.desks.items():
            if settings != self.config.desks[name]:
                self.desks[settings.mailbox] = Desk(name, config, self.sources)
        self.policy.follow(config)
        self.config = config

    def _remember_recipients(self, transaction: Transaction, approval: Approval) -> None:
        draft = approval.draft
        if approval.status is Status.SENT and draft.account in self.drafters:
            recipients = self.drafters[draft.account].recipients(draft)
            known_recipients.remember(transaction, draft.channel, recipients, draft.account)
