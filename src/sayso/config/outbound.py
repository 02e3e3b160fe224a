"""The `outbound_messages` policy. A value that would weaken a promise is refused."""

from hashlib import sha256
from typing import Annotated, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from sayso.config.section import Name, Names, Section, mistake, nearest

Minutes = Annotated[float, Field(gt=0, le=366 * 24 * 60)]

_REQUIRED_BINDS = ("channel", "recipient_id", "message_text", "attachments")
_ALSO_BOUND = ("account", "subject", "thread", "cc", "bcc")


def _always(expected: object, why: str) -> AfterValidator:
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
        """For the audit log, which holds no address."""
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
            raise mistake("add `rules`: any other message needs a person's approval.", "enabled")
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
            raise ValueError(f"'{unknown[0]}' is no part of a message.{nearest(unknown[0], known)}")
        if missing := [name for name in _REQUIRED_BINDS if name not in binds]:
            raise ValueError(
                f"add {', '.join(missing)}: what an approval does not bind could change after it"
            )
        return binds
