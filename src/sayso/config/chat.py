"""Reviewers, and the chats in which they review."""

import re
from importlib.util import find_spec
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, model_validator

from sayso.config.section import EmailAddress, HeldBy, Scope, Section, WebAddress, mistake
from sayso.errors import how_to_install
from sayso.roles import Role


def _shaped(pattern: str, fix: str) -> AfterValidator:
    def check(value: str | SecretStr | None) -> str | SecretStr | None:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if text and not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(fix)
        return value

    return AfterValidator(check)


_SERVER = HeldBy(Role.SERVER)
_TOKEN = _shaped(r"[\w:.-]{1,500}", "this is not a token. Copy it again, without spaces")
_SECRET = _shaped(r"[\w-]{16,256}", "write 16 to 256 letters, digits, _ and -")
_MEMBER = _shaped(r"[UW][A-Z0-9]{2,30}", "write a member ID, such as U012AB3CD, not a name")
_CHANNEL = _shaped(r"[CG][A-Z0-9]{2,30}", "write a channel ID, such as C012AB3CD, not a name")


class ReviewerSettings(Section):
    telegram_id: int | None = Field(default=None, gt=0)
    """Their numeric Telegram id, in place of `sayso enrol`."""
    slack_id: Annotated[str | None, _MEMBER] = None
    """Their Slack member ID, such as U012AB3CD, in place of `sayso enrol`."""
    email: EmailAddress | None = None
    """Where their daily digest is mailed."""


class ChatSettings(Section):
    digest_minutes: float = Field(default=60, gt=0, le=7 * 24 * 60)
    """How long mail that can wait is collected before the chat lists it."""
    summary_above: int = Field(default=5, ge=1, le=1000)
    """With more open cards and stop notices than this, the chat shows one summary."""


class TelegramSettings(ChatSettings):
    token: Annotated[SecretStr, _SERVER, _TOKEN]
    """The review bot's token, from BotFather."""
    api_url: WebAddress = "https://api.telegram.org"
    """Where the Bot API is."""
    group_id: int | None = Field(default=None, lt=0)
    """A team group that gets the cards. It is a negative number."""
    webhook_url: WebAddress | None = None
    """Where Telegram posts updates. Without it, Sayso asks for them."""
    webhook_secret: Annotated[SecretStr | None, _SERVER, _SECRET] = None
    """Proves that a post to `webhook_url` is Telegram's."""

    @model_validator(mode="after")
    def _a_webhook_has_a_secret(self, info: ValidationInfo) -> Self:
        sees_secret = isinstance(info.context, Scope) and info.context.role is Role.SERVER
        if sees_secret and bool(self.webhook_url) != bool(self.webhook_secret):
            raise mistake("a webhook needs 'webhook_url' and 'webhook_secret'. Set both.")
        return self


class SlackSettings(ChatSettings):
    bot_token: Annotated[SecretStr, _SERVER, _TOKEN]
    """The review app's bot token, which starts with xoxb-."""
    app_token: Annotated[SecretStr, _SERVER, _TOKEN]
    """Its app-level token for Socket Mode, which starts with xapp-."""
    api_url: WebAddress = "https://slack.com/api"
    """Where the Web API is."""
    channel_id: Annotated[str | None, _CHANNEL] = None
    """A team channel that gets the cards, such as C012AB3CD."""

    @model_validator(mode="after")
    def _the_extra_is_installed(self) -> Self:
        if find_spec("slack_sdk") is None:
            raise mistake(f"this needs the `slack` extra. {how_to_install('slack')}")
        return self
