"""`kind: telegram`: a bot that people write to, also on behalf of a business account."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sayso.channels.channel import Details
from sayso.channels.setting_types import SendToken, Timeout
from sayso.config.accounts import AccountSettings
from sayso.config.section import WebAddress
from sayso.net.setting_types import requestable

API_URL = "https://api.telegram.org"

# One person can write both to the bot and to the business account, under the same chat id.
BUSINESS = "business:"

MAY_NOT_REPLY = "The bot may not reply in your business chats."
REPLY_FIX = "In Telegram, let it reply to messages under Settings, Telegram Business, Chatbots."


class Settings(AccountSettings):
    token: SendToken
    """The token of a bot that is not the review bot. Only the courier gets it."""
    api_url: Annotated[WebAddress, AfterValidator(requestable)] = API_URL
    """Where the Bot API is."""
    business_owner_id: int | None = None
    """Your Telegram id, once the bot is connected to your Telegram Business account."""
    timeout_seconds: Timeout = 30
    """How long to wait for each answer of the provider."""


class Options(Details):
    """The details that an agent may set."""

    formatting: Literal["plain", "html", "markdown"] = "plain"
    reply_to: int | None = Field(default=None, gt=0, lt=2**53, description="A message's id")
    link_preview: bool = False


class Payload(Options):
    """The `details` of a draft: the options, and the way that the message takes."""

    api_url: str = API_URL
    business_connection: str | None = None
