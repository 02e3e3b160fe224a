"""What each agent may do. An agent that is not named may draft, and nothing else."""

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from sayso.config.section import Name, Names, Section, Texts

OperationName = Literal[
    "list_approvals",
    "read_statistics",
    "create_token",
    "rotate_token",
    "start_connection",
    "start_enrolment",
]


class ResponderSettings(Section):
    instructions: str = Field(max_length=50_000)
    """What it may say, and how."""
    replies_per_hour: int = Field(default=120, ge=1)
    """Bounds what strangers can make the model cost. Further chats wait."""


class AgentSettings(Section):
    """A grant that is left out sets no bound."""

    accounts: Names | None = None
    """The accounts that it may draft from. By default all; with `mailboxes`, no other mailbox."""
    channels: Names | None = None
    """The channels that it may draft on. By default all."""
    recipients: Texts | None = None
    """Patterns that every recipient must fit, in which `*` stands for anything."""
    approvers: Names | None = Field(default=None, min_length=1)
    """Who decides on its drafts. By default the person for whom it acts, if they may approve."""
    drafts_per_minute: int | None = Field(default=None, ge=1)
    """Further drafts are refused. By default as in `limits`."""
    sends_per_hour: int | None = Field(default=None, ge=1)
    """Further approved messages wait their turn. By default there is no cap."""
    conversations: Names = ()
    """The accounts whose incoming chat messages it may read."""
    responder: ResponderSettings | None = None
    """Makes Sayso itself play this agent, and answer its `conversations`."""
    instructions: str = Field(default="", max_length=50_000)
    """How it answers as an assistant."""
    mailboxes: dict[Name, Names] = {}
    """By person: the mailboxes that they have connected for this agent."""
    operations: tuple[OperationName, ...] = ()
    """Those of Sayso's own operations that it may call."""

    def may_use(self, account: str, channel: str, person: str | None) -> bool:
        if self.channels is not None and channel not in self.channels:
            return False
        if self.accounts is not None:
            return account in self.accounts
        if channel != "email" or not self.mailboxes:
            return True
        granted = [self.mailboxes[person]] if person in self.mailboxes else self.mailboxes.values()
        return any(account in names for names in granted)

    def forbidden_among(self, recipients: Iterable[str]) -> str | None:
        if self.recipients is None:
            return None
        patterns = [re.escape(each).replace(r"\*", ".*") for each in self.recipients]
        allowed = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)
        return next((each for each in recipients if not allowed.fullmatch(each)), None)
