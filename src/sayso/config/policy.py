"""The keys that bound what is sent: `outbound_messages`, `agents`, `limits` and `retention`.

A value that would weaken a promise is refused.
"""

import re
from collections.abc import Iterable
from decimal import Decimal
from hashlib import sha256
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sayso.config.section import Name, Names, Section, Texts, config_error, did_you_mean

Minutes = Annotated[float, Field(gt=0, le=366 * 24 * 60)]

_REQUIRED_BINDS = ("channel", "recipient_id", "message_text", "attachments")
_ALSO_BOUND = ("account", "subject", "thread", "cc", "bcc")

OperationName = Literal[
    "list_approvals",
    "read_statistics",
    "create_token",
    "rotate_token",
    "start_connection",
    "start_enrolment",
]

_CAPPED = re.compile(r"\{[\w-]+\}|([^.\[\]{}]+|\[\])(\.[^.\[\]{}]+|\[\])*")


def _capped_argument(name: str) -> str:
    if not _CAPPED.fullmatch(name):
        raise ValueError("name an argument such as amount, payment.total or items[].quantity")
    return name


_Caps = dict[Annotated[str, AfterValidator(_capped_argument)], Annotated[Decimal, Field(ge=0)]]


def _always(expected: object, why: str) -> AfterValidator:
    """A validator for a key that may have only one value."""

    def check(value: object) -> object:
        if value != expected:
            raise ValueError(f"this must be {str(expected).lower()}: {why}")
        return value

    return AfterValidator(check)


class StandingRule(Section):
    """The owner's approval, in advance, of what one agent sends to one recipient."""

    agent: Name
    """The agent whose drafts it approves."""
    channel: Name
    """The channel, such as `email`."""
    recipient: str = Field(min_length=1, max_length=500)
    """One exact recipient. The message may have no other."""
    account: Name | None = None
    """The account that sends. Required if that has `owners`."""
    max_per_hour: int = Field(ge=1)
    """Further drafts wait for a person as usual."""

    @field_validator("recipient")
    @classmethod
    def _is_exact(cls, recipient: str) -> str:
        if "*" in recipient or "?" in recipient:
            raise ValueError("name one exact recipient: a wildcard would approve mail to anyone")
        return recipient

    @property
    def name(self) -> str:
        """The rule's name in the audit log. It is a hash, since that log holds no address."""
        rule = f"{self.channel}\n{self.account}\n{self.recipient.lower()}"
        return f"{self.agent}/{sha256(rule.encode()).hexdigest()[:8]}"


class AutoSend(Section):
    enabled: bool = False
    """Whether the `rules` count."""
    rules: tuple[StandingRule, ...] = ()
    """Each approves, in advance, what one agent sends to one recipient."""

    @model_validator(mode="after")
    def _is_an_allowlist(self) -> Self:
        if self.enabled and not self.rules:
            raise config_error(
                "add `rules`: any other message needs a person's approval.", "enabled"
            )
        return self


class AuditLog(Section):
    enabled: Annotated[bool, _always(True, "an approval counts only once it is recorded")] = True
    """Must be true."""
    redact_credentials: Annotated[bool, _always(True, "no credential may reach a log")] = True
    """Must be true."""


class OutboundPolicy(Section):
    default_mode: Annotated[
        str, _always("require_approval", "nothing is sent without an approval")
    ] = "require_approval"
    """Must be `require_approval`."""
    approvers: Names | None = Field(default=None, min_length=1)
    """Who may decide, if they also own the account. By default all, or a draft's own person."""
    approval_ttl_minutes: Minutes = 30
    """How long a card waits for a decision."""
    send_within_minutes: Minutes = 60
    """How long an approved message may take to leave."""
    reconcile_minutes: Minutes = 5
    """How long an unknown send is searched for before it can be called unsent."""
    approval_binds: tuple[str, ...] = _REQUIRED_BINDS
    """What an approval covers. It cannot be less than the default."""
    edit_invalidates_approval: Annotated[
        bool, _always(True, "an edited message is one that nobody approved")
    ] = True
    """Must be true."""
    reject_is_terminal: Annotated[
        bool, _always(True, "a rejected message must never be sent later")
    ] = True
    """Must be true."""
    auto_send: AutoSend = AutoSend()
    """Standing rules, which approve without a card."""
    audit_log: AuditLog = AuditLog()
    """The record of every decision. It cannot be switched off."""

    @field_validator("approval_binds")
    @classmethod
    def _binds_everything(cls, binds: tuple[str, ...]) -> tuple[str, ...]:
        known = _REQUIRED_BINDS + _ALSO_BOUND
        if unknown := [name for name in binds if name not in known]:
            raise ValueError(
                f"'{unknown[0]}' is no part of a message.{did_you_mean(unknown[0], known)}"
            )
        if missing := [name for name in _REQUIRED_BINDS if name not in binds]:
            raise ValueError(
                f"add {', '.join(missing)}: what an approval does not bind could change after it"
            )
        return binds


class ResponderSettings(Section):
    instructions: str = Field(max_length=50_000)
    """What it may say, and how."""
    replies_per_hour: int = Field(default=120, ge=1)
    """Bounds what strangers can make the model cost. Further chats wait."""


class AgentSettings(Section):
    """What one agent may do. A permission that is left out sets no bound."""

    accounts: Names | None = None
    """The accounts that it may draft from. By default all; with `mailboxes`, no other mailbox."""
    channels: Names | None = None
    """The channels that it may draft on. By default all."""
    recipients: Texts | None = None
    """Patterns that every recipient must fit, in which `*` stands for anything."""
    caps: dict[Name, dict[str, _Caps]] = {}
    """By account, tool or endpoint, and argument: the largest number that it may propose."""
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
        """Whether it may draft from this account, when it acts for `person`."""
        if self.channels is not None and channel not in self.channels:
            return False
        if self.accounts is not None:
            return account in self.accounts
        if channel != "email" or not self.mailboxes:
            return True
        granted = [self.mailboxes[person]] if person in self.mailboxes else self.mailboxes.values()
        return any(account in names for names in granted)

    def forbidden_among(self, recipients: Iterable[str]) -> str | None:
        """The first of these recipients that it may not write to."""
        if self.recipients is None:
            return None
        patterns = [re.escape(each).replace(r"\*", ".*") for each in self.recipients]
        allowed = re.compile("|".join(patterns) or "(?!)", re.IGNORECASE)
        return next((each for each in recipients if not allowed.fullmatch(each)), None)


class Limits(Section):
    mail_megabytes: float = Field(default=25, gt=0, le=200)
    """A larger incoming mail stops as `too_large`."""
    drafts_per_minute: int = Field(default=600, ge=1)
    """How many drafts each API caller may propose."""
    model_mails_per_day: int = Field(default=500, ge=1)
    """How many mails all desks together give to the LLM."""
    turn_tool_calls: int = Field(default=20, ge=1, le=200)
    """The most tool calls in one turn of an assistant."""
    turn_tokens: int = Field(default=200_000, ge=1)
    """The most tokens in one turn."""
    turn_seconds: float = Field(default=120, gt=0, le=3600)
    """The longest that one turn may take."""
    turns_per_minute: int = Field(default=30, ge=1)
    """How many questions one person may ask."""

    @property
    def mail_bytes(self) -> int:
        return int(self.mail_megabytes * 1024 * 1024)


class RetentionSettings(Section):
    erase_after_days: float | None = Field(default=None, ge=1, le=36_500)
    """When the text of finished mail and drafts is erased. By default never."""
