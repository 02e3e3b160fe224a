"""Adds the server's keys to the services. All that acts in a reviewer's name starts here."""

from collections.abc import Collection
from datetime import timedelta
from functools import partial

from sayso.config import Config
from sayso.gate import keys
from sayso.gate.actor import CONSOLE
from sayso.gate.decisions import Decisions
from sayso.gate.tokens import Kind, Token, Tokens
from sayso.inbox import edits
from sayso.inbox.classify import Dealer
from sayso.inbox.colleagues import Colleagues
from sayso.inbox.corrections import Corrections
from sayso.inbox.refunds import Refunds
from sayso.inbox.services import Services
from sayso.inbox.settings.invitations import Seals
from sayso.inbox.stops import Stops
from sayso.inbox.team import Team
from sayso.store.database import Clock, system_clock

SIGN_IN_LIFETIME = timedelta(minutes=15)


class ServerServices(Services):
    """The services, and what needs a key: tokens, and decisions on cards."""

    def __init__(self, config: Config, clock: Clock = system_clock) -> None:
        self.keys = keys.Keys(config.state_dir)
        signing_key = self.keys.signing_key()
        self.tokens = Tokens(self.keys.token_key())
        seals = Seals(self.tokens, self.keys)
        super().__init__(config, clock, seals)
        self.colleagues = Colleagues(self, self.tokens, seals)
        self.colleagues.remove_namesakes()
        self.decisions = Decisions(
            self.database,
            self.state_machine,
            self.policy,
            self.checks,
            signing_key,
            partial(edits.revise, self),
        )
        self.stops = Stops(self)
        self.team = Team(self, self.stops)
        self.refunds = Refunds(self, self.stops)
        self.corrections = Corrections(self)
        self.dealer = Dealer(self)

    def identify(self, text: str, kinds: Collection[Kind]) -> Token | None:
        """Return the active token with this value. None too if its reviewer has left the config."""
        with self.database.read() as connection:
            self.settings.refresh(connection)
            token = self.tokens.identify(connection, text, kinds, self.database.now())
        has_left = token and token.person and token.person not in self.config.reviewers
        return None if has_left else token

    def issue_token(
        self,
        kind: Kind,
        holder: str,
        lifetime: timedelta | None = None,
        made_with: str | None = None,
    ) -> str:
        with self.database.write() as transaction:
            return self.tokens.issue(transaction, kind, holder, CONSOLE, lifetime, made_with)

    def sign_in_link(self, reviewer: str, made_with: str | None = None) -> str:
        token = self.issue_token("signin", reviewer, SIGN_IN_LIFETIME, made_with)
        return f"{self.config.server.url}/signin/{token}"

    def hand_out_tokens(self) -> None:
        """Write the agent process's token files: one as the worker, and one per built-in agent."""
        played = [name for name, agent in self.config.agents.items() if agent.responder]
        for name in (None, *played):
            kind: Kind = "agent" if name else "worker"
            path = self.keys.token_file_of(name)
            if self.identify(keys.read(path) or "", [kind]) is None:
                self.keys.write(path, self.issue_token(kind, name or "agent"))
