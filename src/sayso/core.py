"""What the server, the courier and the console all stand on, put together in one place."""

from sayso.config import Config
from sayso.desk.decision import Desk
from sayso.gate.approval import Approval
from sayso.gate.ledger import Ledger
from sayso.gate.policy import Policy
from sayso.gate.restores import note_doubt
from sayso.gate.status import Status
from sayso.inbound.checks import StoredChecks
from sayso.inbound.conversations import follow_reply
from sayso.inbound.returns import follow_approval
from sayso.outbound import acquaintance
from sayso.outbound.drafters import open_drafters
from sayso.records import open_sources
from sayso.records.shrinkage import Guarded
from sayso.store import Transaction
from sayso.store.database import Clock, system_clock
from sayso.store.migrate import open_database


class Core:
    def __init__(self, config: Config, clock: Clock = system_clock) -> None:
        self.config = config
        self.database = open_database(config.database_url, clock)
        self.policy = Policy(config)
        self.ledger = Ledger([follow_approval, follow_reply, note_doubt, self._remember_recipients])
        self.sources = {
            name: source
            if config.records[name].may_shrink
            else Guarded(source, name, self.database)
            for name, source in open_sources(config, self.database).items()
        }
        self.checks = StoredChecks(self.sources)
        self.desks = {  # By mailbox.
            settings.mailbox: Desk(name, config, self.sources)
            for name, settings in config.desks.items()
        }
        self.drafters = open_drafters(self)

    def _remember_recipients(self, transaction: Transaction, approval: Approval) -> None:
        draft = approval.draft
        if approval.status is Status.SENT and draft.account in self.drafters:
            recipients = self.drafters[draft.account].recipients(draft)
            acquaintance.remember(transaction, draft.channel, recipients, draft.account)
